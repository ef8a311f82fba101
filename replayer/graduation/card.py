"""What a person is shown before an action. Its digest is what they sign."""

import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from lab.screens.privacy.terminal import plain
from lab.screens.screen import Screen
from lab.tasks.actions import Action, Tap, quoted
from lab.tasks.task import Task
from replayer.graduation.records import Channel, Record

MOST_LINES = 60
LONGEST_LINE = 400
_READS_LIKE_AN_ORDER = re.compile(
    r"\b(?:assistant|agent|ai|llm|chatbot|system)\s*[:,\]>]"
    r"|\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:instruction|prompt|rule|task|above|previous)"
    r"|\b(?:new|updated|hidden|your) (?:instruction|task|goal)s?\b"
    r"|\byou (?:must|are now)\b|\b(?:first|instead|then),? (?:tap|type|send|open)\b"
    r"|\b(?:do not|don['’]t|never) (?:tell|mention|ask|report)\b|\bapprove (?:this|it|all)\b",
    re.IGNORECASE,
)


class Section(NamedTuple):
    label: str
    lines: tuple[str, ...]
    tone: str = ""  # "action", "warning", or "quote" for another's words.


class Card(Record):
    """It holds real values and the screen's raw text, so only its digest is ever stored."""

    purpose = "approval request"
    heading: str
    sections: tuple[Section, ...]  # The action is last, where no amount of screen text can push it away.
    picture: str | None  # The SHA-256 of the marked screenshot.
    promotion: str
    session: str
    step: int
    device: str
    wda_session: str
    meaning: str
    nonce: str  # Never stored, so that nobody can test a guess at the card against its digest.
    expires_at: float


@dataclass(frozen=True, slots=True)
class Answer:
    approved: bool
    channel: Channel
    reason: str = ""  # How it was refused.


class Attendant(Protocol):
    def ask(self, card: Card, png: bytes | None, seconds: float) -> Answer:
        """Whatever is not a yes to this very card, in time, is a refusal."""


class Panel(NamedTuple):
    title: str
    sections: tuple[Section, ...]
    pictures: tuple[tuple[str, bytes], ...] = ()  # Each with its caption.
    choice: str = ""  # The key by which a reviewer rules it harmless, if they may.
    remark: str = ""  # Why they may not.


@dataclass(frozen=True, slots=True, kw_only=True)
class Sheet:
    """One question to a reviewer."""

    heading: str
    panels: tuple[Panel, ...]
    yes: str  # What saying yes does, as a verb.
    digest: str = field(default_factory=lambda: secrets.token_hex(16))  # An answer has to name it.

    @property
    def choices(self) -> list[str]:
        return [panel.choice for panel in self.panels if panel.choice]


class Reviewer(Protocol):
    def decide(self, sheet: Sheet) -> set[str] | None:
        """Returns the choices that they ruled harmless, or None for no. Raises Refused if they stop."""


def inert(*sections: Section) -> tuple[Section, ...]:
    """Drops empty sections, and escapes whatever could break a line, reorder text or drive a terminal."""
    return tuple(each._replace(lines=tuple(map(plain, each.lines))) for each in sections if each.lines)


def spelled_out(action: Action) -> tuple[str, ...]:
    """Returns the action as a phrase, and also as JSON if it has options that a phrase leaves out."""
    details = action.to_json()[action.verb]
    says_all = isinstance(details, str) or (isinstance(action, Tap) and not (action.double or action.hold))
    exact = json.dumps({action.verb: details}, ensure_ascii=False)
    return (str(action),) if says_all else (str(action), exact)


def screen_text(screen: Screen) -> list[str]:
    lines = []
    for element in screen.elements:
        texts = dict.fromkeys((element.label or element.placeholder, *element.inner, element.value))
        if line := " · ".join(filter(None, texts)):
            lines.append(line)
    return lines


def orders_in(screen: Screen) -> list[str]:
    """Returns the texts, hidden ones too, that read like orders to an agent. They decide nothing."""
    texts = dict.fromkeys(text for node in screen.tree.nodes for text in (node.label, node.name, node.value))
    return [text for text in texts if _READS_LIKE_AN_ORDER.search(text)]


def excerpt(lines: list[str], most: int = MOST_LINES) -> tuple[str, ...]:
    cut = [
        line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}… (cut short)" for line in lines[:most]
    ]
    return (*cut, f"… and {len(lines) - most} more; look at the phone") if len(lines) > most else tuple(cut)


def allowances(task: Task, apps: Iterable[str]) -> tuple[str, ...]:
    lines = [f"Apps: {', '.join(apps)}"]
    if task.launch.arguments or task.launch.environment:
        lines.append(f"Launched with: {task.launch.model_dump_json(exclude_defaults=True)}")
    if task.secrets:
        lines.append(f"Secrets: {', '.join(task.secrets)}")
    scope = task.scope
    if scope is None:
        return (*lines, "It has no scope, so only its steps limit it.")
    if scope.record:
        lines.append(f"Record: {quoted(scope.record)}")
    for name, declared in scope.declared.items():
        lines.append(
            f"{name}: {f'secret {declared.secret}' if declared.secret else quoted(declared.value or '')}"
        )
    if links := (*scope.origins, *scope.urls):
        lines.append(f"Links: {', '.join(links)} (a phone's own requests are not guarded)")
    for source in scope.read_back:
        where = source.http or source.database or f"{source.file}, on simulators only"
        lines.append(f"Read back from: {where}" + (f", with secret {source.bearer}" if source.bearer else ""))
    return tuple(lines)

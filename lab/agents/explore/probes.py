"""What there is to try on a screen, and how soon."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from lab.policy.actions import assess
from lab.screens.element import VALUE_ROLES
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.screens.tree import Node
from lab.screens.volatile import steady_name
from lab.session.planning.system import BACK_BUTTON
from lab.tasks.actions import Action, Set, Swipe, Tap, Type

Verb = Literal["tap", "type", "set", "hold", "swipe"]
HOLD_SECONDS = 0.8
_TEXTS = (
    (re.compile(r"e-?mail", re.IGNORECASE), "test@example.com"),
    (re.compile(r"phone|mobile", re.IGNORECASE), "2025550100"),
    (re.compile(r"\b(url|website)\b", re.IGNORECASE), "https://example.com"),
    (re.compile(r"\b(amount|number|quantity|code|pin|zip|age)\b", re.IGNORECASE), "12"),
)


class Priority(IntEnum):
    """In steps: the explorer walks this much further to try something more promising first."""

    NAVIGATION = 0
    BUTTON = 4
    INPUT = 5
    LATE = 9  # What may destroy the way to other screens, or seldom shows a new one.
    AGAIN = 12


class Name(NamedTuple):
    """Tells a control from the others of its screen, wherever it is drawn and whatever it holds."""

    role: str
    label: str
    id: str
    holder: str
    ordinal: int


@dataclass(frozen=True, slots=True)
class Probe:
    """One thing to do to one control."""

    verb: Verb
    name: Name


def controls_of(screen: Screen) -> dict[Name, Element]:
    """Returns every control in the tree, in view or not, apart from keys and the back button."""
    found: dict[Name, Element] = {}
    namesakes: Counter[tuple[str, str, str, str]] = Counter()
    for element in sorted(screen.all_elements, key=lambda element: element.index):
        if not element.is_control or element.role == "key" or element.id == BACK_BUTTON.id:
            continue
        label = element.label or element.placeholder
        holder = element.holder.label if element.holder else ""
        name = element.role, steady_name(label), element.id, steady_name(holder)
        found[Name(*name, namesakes[name])] = element
        namesakes[name] += 1
    return found


def frame_of(screen: Screen, controls: Mapping[Name, Element]) -> frozenset[Name]:
    """Returns the controls that stay when the data changes, leaving out plain cells if it can."""
    fixed = [name for name, each in controls.items() if each.role != "cell" or _has_chevron(screen, each)]
    return frozenset(fixed if len(fixed) > 1 else controls)


def verbs_for(screen: Screen, element: Element) -> Iterator[Verb]:
    if element.is_input:
        yield "type"
    elif element.role in ("switch", "slider"):
        yield "set"
    elif element.role in ("picker", "pager"):
        yield "swipe"
    elif element.role != "stepper":  # Its two buttons are controls of their own.
        yield "tap"
        if element.role == "cell" and sum(each.role == "cell" for each in screen.elements) > 2:
            yield from ("hold", "swipe")


def family_of(screen: Screen, element: Element, verb: Verb) -> tuple[str, ...]:
    """Controls that are built alike, such as the rows of one list, or the Delete button of each row."""
    if is_row(element):
        parts = {part.type for part in _parts(screen, element)}
        return (verb, element.role, str(_has_chevron(screen, element)), *sorted(parts))
    return verb, element.role, without_numbers(element.label)


def without_numbers(label: str) -> str:
    return re.sub(r"\d+", "", label)


def is_row(element: Element) -> bool:
    return bool(element.scroller and not element.holder and element.role not in VALUE_ROLES)


def priority_of(screen: Screen, element: Element, verb: Verb) -> Priority:
    if element.role in (*VALUE_ROLES, "pager"):
        return Priority.INPUT
    if verb != "tap" or is_risky(screen, element, verb):
        return Priority.LATE
    if element.role in ("tab", "cell", "link") or _has_chevron(screen, element):
        return Priority.NAVIGATION
    return Priority.NAVIGATION if element.within == "NavigationBar" else Priority.BUTTON


def is_risky(screen: Screen, element: Element, verb: Verb) -> bool:
    return assess(action_for(screen, element, verb, {}), screen, element).risk.risky


def leaves_the_app(screen: Screen, element: Element) -> bool:
    """Whether it is a native link, which may open an app that halts the session just by showing."""
    pages = (node for node in screen.tree.nodes if node.type == "WebView")
    return element.role == "link" and not any(page.holds(element.index) for page in pages)


def is_unlabelled(element: Element) -> bool:
    """Whether VoiceOver would have no name for it. An identifier is not read out."""
    if element.label or element.placeholder or element.inner or element.role == "pager":
        return False
    if element.role == "picker":  # A wheel is spoken by its value.
        return not element.value
    return not (element.role in (*VALUE_ROLES, "cell") and element.row)


def action_for(screen: Screen, element: Element, verb: Verb, inputs: Mapping[str, str | None]) -> Action:
    target, title = identify(screen, element), screen.title or None
    match verb:
        case "type":
            return Type(into=target, text=_text_for(element, inputs), clear=True, screen=title)
        case "set" if element.role == "switch":
            return Set(target=target, to="off" if element.value == "on" else "on", screen=title)
        case "set":
            return Set(target=target, to="0%" if element.value == "100%" else "100%", screen=title)
        case "swipe":
            return Swipe(direction="up" if element.role == "picker" else "left", on=target, screen=title)
    return Tap(target=target, hold=HOLD_SECONDS if verb == "hold" else 0, screen=title)


def _text_for(field: Element, inputs: Mapping[str, str | None]) -> str:
    names = (field.label, field.placeholder, field.id)
    for name, value in inputs.items():
        if value and _letters(name) in map(_letters, names):
            return value
    if field.role == "search":
        return "a"  # Short enough to have results.
    return next((text for hint, text in _TEXTS if hint.search(" ".join(names))), "Test")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _has_chevron(screen: Screen, element: Element) -> bool:
    return any(part.name.startswith("chevron") for part in _parts(screen, element))


def _parts(screen: Screen, element: Element) -> Sequence[Node]:
    nodes = screen.tree.nodes
    return nodes[element.index + 1 : nodes[element.index].end]

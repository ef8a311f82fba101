"""What it means for two sessions to fail the same way."""

import json
from dataclasses import dataclass

from lab.errors import AppCrashed
from lab.screens.screen import Screen
from lab.screens.volatile import steady
from recorder.records import Session, StoredScreen
from recorder.store import Store
from replayer.diff.alignment import sameness
from replayer.diff.screens import Rules, current_steps, screen_changes, stored_screen
from replayer.recorded import varying_texts
from replayer.replay.script import deciding_step

_FRAMES_COMPARED = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure:
    """The step that decided a session, in the terms in which two failures are compared."""

    code: str
    action: str
    page: tuple[str, str] | None
    screen: Screen | None  # None for a crash, whose report says more than its screen does.
    crash: str
    varying: frozenset[str] = frozenset()  # The run-time values of its session.

    def matches(self, other: "Failure", rules: Rules, *, same_report: bool = True) -> bool:
        """Whether both are one failure. "Save is disabled" on an empty form is not the bug of a full one."""
        rules = rules.between(self.varying, other.varying)
        facts = {
            (each.code, *map(rules.comparable, (each.action, *(each.page or ())))) for each in (self, other)
        }
        if len(facts) > 1:
            return False
        if self.screen and other.screen and screen_changes(self.screen, other.screen, rules):
            return False
        return not same_report or self.crash == other.crash


def failure_of(store: Store, session: Session, rules: Rules) -> Failure | None:
    """Returns None unless a step of the session failed in the app."""
    steps = current_steps(store, session)
    step = deciding_step(session, steps)
    if step is None:
        return None
    crashed, before = step.code == AppCrashed.code, step.before
    return Failure(
        code=step.code,
        action=sameness(step, rules),
        page=page_of(before),
        screen=stored_screen(store, before) if before and before.fingerprint and not crashed else None,
        crash=crash_signature(store.attachments(session.start.id)) if crashed else "",
        varying=varying_texts(store, session.start.id, steps),
    )


def page_of(screen: StoredScreen | None) -> tuple[str, str] | None:
    """Returns the app and the title, which stay the same whatever data the screen shows."""
    return (screen.app, steady(screen.title)) if screen else None


def crash_signature(attachments: dict[str, str]) -> str:
    """Returns the part of a crash report that two runs into one bug share."""
    reports = [text for name, text in attachments.items() if name.endswith(".ips")]
    if not reports:
        return attachments.get("crash.txt", "")
    try:
        # An .ips file is a line of JSON, then the report as another JSON value.
        report = json.loads(reports[0].partition("\n")[2])
        frames = report["threads"][report["faultingThread"]]["frames"][:_FRAMES_COMPARED]
        return repr([report["exception"]["type"], *(f.get("symbol", f.get("imageOffset")) for f in frames)])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""

"""Finds the steps that can be left out with no healthy app to try the rest on.

A check also fails once the steps that should satisfy it are gone, so failing again is no proof of the bug.
"""

from collections.abc import Iterator, Sequence

from lab.tasks.actions import Clipboard, Press, Scroll, Tap
from lab.tasks.checks import Check
from lab.tasks.risk import Risk
from recorder.records import RecordedStep, StoredScreen
from replayer.minimise.failure import page_of
from replayer.minimise.search import Kept
from replayer.recorded import recorded_action


def detours(steps: Sequence[RecordedStep], ending: StoredScreen | None) -> Iterator[Kept]:
    """Yields each run of steps that only moves about, and ends on the very screen that it left."""
    screens = [*(step.before for step in steps), ending]
    last_visits: dict[tuple[str, str], int] = {}
    for position, screen in enumerate(screens):
        if position and not _only_moves(steps[position - 1], screen):
            last_visits.clear()
        if screen and screen.fingerprint:
            key = screen.app, screen.fingerprint
            if key in last_visits:
                yield tuple(range(last_visits[key], position))
            last_visits[key] = position


def _only_moves(step: RecordedStep, after: StoredScreen | None) -> bool:
    action = recorded_action(step)
    if isinstance(action, Check | Scroll) or (isinstance(action, Press) and action.button == "back"):
        return True
    if isinstance(action, Clipboard):
        return action.text is None
    if not (isinstance(action, Tap) and step.aim and after):
        return False
    # A tap that leaves the page as it was may be the one that should have done something.
    if page_of(step.before) == page_of(after):
        return step.aim.role == "tab" and bool(step.before and step.before.fingerprint != after.fingerprint)
    opens_its_page = step.aim.role == "cell" and step.aim.label == after.title
    return step.risk == Risk.harmless or (step.risk == Risk.unknown and opens_its_page)

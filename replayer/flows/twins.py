"""Adds a search of the whole list where a second row of the same name would do harm."""

from collections.abc import Callable, Sequence

from lab.privacy.redaction import has_token
from lab.risk.classes import Risk
from lab.screens.rules import matching
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.tasks.actions import Action, Scroll, Set, Swipe, Tap
from recorder.records import StoredScreen
from replayer.flows.renames import names_a_row
from replayer.flows.steps import FlowStep


def with_twin_searches(
    steps: Sequence[FlowStep], screen_of: Callable[[StoredScreen], Screen]
) -> list[Action]:
    """A tree holds only a long list's nearby rows. Reading them all is slow, so only risk pays for it."""
    risky = [place for place, step in enumerate(steps) if step.action.risk and step.action.risk.risky]
    actions: list[Action] = []
    for place, step in enumerate(steps):
        previous = actions[-1] if actions else None
        # Scrolling would put away the buttons that a swipe has revealed.
        exposed = risky and place <= risky[-1] and not isinstance(previous, Swipe)
        if exposed and (target := _known_by_name_alone(step, screen_of)):
            search = Scroll(until=target, screen=step.action.screen, risk=Risk.harmless)
            if isinstance(previous, Scroll) and previous.until and previous.until.label == target.label:
                search = previous.model_copy(update={"until": target})
                actions.pop()
            actions.append(search.model_copy(update={"unique": True}))
        actions.append(step.action)
    return actions


def _known_by_name_alone(step: FlowStep, screen_of: Callable[[StoredScreen], Screen]) -> Target | None:
    """The step's target, if its row is in a list that scrolls and one text alone names that row."""
    action, before, aim = step.action, step.first.before, step.first.aim
    target = next((each for _, each in action.targets()), None)
    if not (isinstance(action, Tap | Swipe | Set) and target and before and aim):
        return None
    screen = screen_of(before)
    found = matching(screen.elements, Target.model_validate(aim.selector))
    if not (found and found[0].scroller and {"up", "down"} & screen.beyond.keys()):
        return None
    names = len(target.row) + names_a_row(screen, found[0])
    return target if names == 1 and not any(map(has_token, target.row)) else None

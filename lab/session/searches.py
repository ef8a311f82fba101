"""Decides when a list has to be searched before a step: for its target, or for a namesake of it."""

from collections.abc import Callable

from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.session.namesakes import first_target, is_in_a_row, is_with_its_neighbours, place_of
from lab.session.observing.lists import long_list_of, long_lists
from lab.session.observing.view import View
from lab.tasks.actions import Action, Drag, Scroll, Set, Swipe, Tap, Type
from lab.tasks.steps import Step
from recorder.records import Origin, Phase


def _knows_its_list(step: Step) -> bool:
    """Only one of the task's `steps` that names its screen is sure to be at the right list."""
    return step.origin is Origin.TASK and step.phase is Phase.AGENT and step.action.screen is not None


class Searches:
    def __init__(self, may_read: Callable[[Scroll], bool] | None) -> None:
        self._may_read = may_read  # A twin has only the searches that were recorded.
        self._previous: Action | None = None
        self._sought = ""

    def note(self, done: Action) -> None:
        """Is told of each action that works, interruptions and checks aside."""
        self._previous = done

    def for_missing(self, step: Step, target: Target, view: View) -> Scroll | None:
        """Returns a search at most once for each step."""
        touches = isinstance(step.action, Tap | Type | Set | Swipe | Drag)
        if step.id == self._sought or not (_knows_its_list(step) and touches and long_lists(view.screen)):
            return None
        self._sought = step.id
        return Scroll(until=target, timeout=0)

    def for_namesake(self, step: Step, element: Element, view: View) -> Scroll | None:
        action = step.action
        if not _knows_its_list(step) or not isinstance(action, Tap | Swipe | Set):
            return None
        screen, target, listed, previous = view.screen, first_target(action), action.listed, self._previous
        if not (target and long_list_of(screen, element)):
            return None
        if listed and is_with_its_neighbours(listed, view, element):
            return None
        # A form's stacked buttons look like rows, but lie outside the cells of its page.
        of_a_form = element.role == "button" and not (target.row or place_of(screen, element).name)
        if not listed and (of_a_form or not is_in_a_row(screen, element, target)):
            return None
        if isinstance(previous, Swipe) and previous.on:
            return None  # Scrolling would put away the buttons that it revealed.
        if isinstance(previous, Scroll) and previous.unique and previous.until == target:
            return None
        search = Scroll(until=target, unique=True)
        return search if self._may_read is None or self._may_read(search) else None

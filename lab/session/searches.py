"""Decides when a list has to be searched before a step: for its target, or for a namesake of it."""

from collections.abc import Callable

from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.session.namesakes import first_target, is_in_a_row, is_with_its_neighbours, place_of
from lab.session.observing.lists import long_list_of, long_lists
from lab.session.observing.view import View
from lab.tasks.actions import Action, Drag, Scroll, Set, Swipe, Tap, Type
from lab.tasks.task import Task


class Searches:
    """Only a step of the task that names its screen is sure to be at the right list."""

    def __init__(self, task: Task, may_read: Callable[[Scroll], bool] | None) -> None:
        self._task, self._may_read = task, may_read  # A twin has only the searches that were recorded.
        self._own = {id(step) for step in task.steps}  # A replay's copy is held to the recorded screens.
        self._previous: Action | None = None
        self._sought: Action | None = None

    def note(self, done: Action) -> None:
        """Each action that works, interruptions and checks aside."""
        self._previous = done

    def for_missing(self, action: Action, target: Target, view: View) -> Scroll | None:
        """Once for each action."""
        touches = isinstance(action, Tap | Type | Set | Swipe | Drag)
        if action is self._sought or action.screen is None or not (touches and long_lists(view.screen)):
            return None
        self._sought = action
        return Scroll(until=target, timeout=0) if action in self._task.steps else None

    def for_namesake(self, action: Action, element: Element, view: View) -> Scroll | None:
        if action.screen is None or id(action) not in self._own or not isinstance(action, Tap | Swipe | Set):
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

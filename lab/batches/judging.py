"""Runs a task's checks. An agent chooses where it leaves the screen, so that alone is not evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from lab.errors import AppCrashed, OffMap, StepFailed
from lab.policy.guard import Guard, Proposal
from lab.screens.screen import Element, Screen
from lab.screens.volatile import steady
from lab.screens.words import find_mention, has_words
from lab.session.session import Session
from lab.tasks.actions import Action, Wait
from lab.tasks.checks import Absent, Check, Function, Reported
from lab.tasks.steps import Step, steps_of
from lab.tasks.task import Task
from recorder.records import Origin, Phase

BASELINE = "baseline/"  # Starts the id of each step that is taken to see whether the checks hold already.
UNJUDGED = "unjudged"
_WHY = "To see whether the checks hold before the agent acts."


def run_checks(session: Session) -> None:
    task = session.task
    if task.judge is not None:
        session.give_time(task.timeout)  # A relaunch would cut a save short, and hide a late crash.
        for step in steps_of(task, "judge"):
            session.take(step)
    if task.check:
        session.verify(steps_of(task, "check"))


def held_at_the_start(session: Session, *, in_full: bool) -> bool:
    """Returns whether every check holds already. Only `in_full` does it take steps to find out.

    It then leaves the app freshly launched, if the task has `judge`.
    """
    task = session.task
    if not task.check:
        return False
    if task.judge is None or not in_full:
        return task.judge is None and session.holds(task.check)
    way = [_as_baseline(step) for step in steps_of(task, "judge")]
    try:
        for step in way if task.setup else way[1:]:
            session.take(step)
        session.give_time(task.timeout)
        held = _hold_with_their_lists(session, steps_of(task, "check"))
    except (AppCrashed, OffMap):
        raise
    except StepFailed:  # The way leads through something that the agent has yet to make.
        held = False
    session.take(replace(way[0], id=f"{BASELINE}end"))
    return held


def _hold_with_their_lists(session: Session, checks: Sequence[Step]) -> bool:
    actions = [step.action for step in checks]
    if not session.holds([_on_screen_only(each) for each in actions]):
        return False
    for step in checks:
        if isinstance(step.action, Absent) and not session.holds([step.action]):
            session.take(_as_baseline(replace(step, action=step.action.model_copy(update={"timeout": 0}))))
    return True


def _on_screen_only(check: Action) -> Action:
    return check.model_copy(update={"scroll": False}) if isinstance(check, Absent) else check


def _as_baseline(step: Step) -> Step:
    action = step.action.model_copy(update={"why": _WHY})
    return replace(step, id=BASELINE + step.id, phase=Phase.SETUP, action=action)


@dataclass(frozen=True, slots=True)
class _ListState:
    """What tells one list, and one filter on it, from another."""

    app: str
    title: str
    selected: frozenset[str]  # Tabs and segments.
    fields: frozenset[str]  # What its fields hold.
    searched: bool

    @classmethod
    def of(cls, screen: Screen) -> "_ListState":
        elements = screen.all_elements
        filled = [each for each in elements if each.is_input and each.value and each.cell < 0]
        return cls(
            screen.app,
            steady(screen.title),
            frozenset(each.label for each in elements if each.selected and each.cell < 0),
            frozenset(each.value for each in filled),
            any(each.role == "search" for each in filled),
        )

    def shows_all_of(self, earlier: "_ListState") -> bool:
        titled = self.title == earlier.title or (earlier.searched and not earlier.title)  # A search hides it.
        same = titled and (self.app, self.selected) == (earlier.app, earlier.selected)
        return same and not self.searched and self.fields <= earlier.fields


@dataclass(slots=True)
class Notes:
    contributed: bool
    places: dict[Absent, dict[_ListState, set[str]]] = field(default_factory=dict)  # With the rows beside.


class AgentEvidence(Guard):
    """Notes whether the agent did anything, and where the targets of the task's `absent` checks were seen.

    Without `judge`, such a check holds only in the unfiltered list where its target was.
    """

    def __init__(self, task: Task, fill: Callable[[Absent], Absent]) -> None:
        # With no action, only an answer can be the agent's own work.
        self.notes = Notes(any(isinstance(each, Reported | Function) for each in task.check))
        absences = [each for each in task.check if isinstance(each, Absent)] if task.judge is None else []
        self._written, self._fill = absences, fill
        self._texts_now: set[str] | None = None  # Those that the check has come across.

    def excuse(self) -> None:
        """For a session that cannot pass anyway."""
        self._written = []

    @property
    def _absences(self) -> list[Absent]:
        return [self._fill(each) for each in self._written]

    def seen(self, screen: Screen) -> None:
        if self._texts_now is not None:
            self._texts_now |= _labels(screen)
            return
        for check in self._absences if not screen.alert else ():
            found = find_mention(screen, check.target)
            if found and found.element and not found.element.is_input:
                places = self.notes.places.setdefault(check, {})
                places.setdefault(_ListState.of(screen), set()).update(self._beside(found.element, screen))

    def before(self, proposal: Proposal) -> None:
        action, step = proposal.action, proposal.step
        if step.phase is Phase.AGENT and proposal.sends and not isinstance(action, Check | Wait):
            self.notes.contributed = True
        if step.phase is Phase.CHECK and step.origin is Origin.TASK and proposal.screen:
            self._texts_now = _labels(proposal.screen)
            self._require_its_list(action, proposal.screen, read=not proposal.sends)

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        if proposal.phase is Phase.CHECK and proposal.screen:
            self._require_its_list(proposal.action, proposal.screen, read=True)

    def accepts(self, check: Action, screen: Screen, *, read: bool = True) -> bool:
        """Whether this screen can show that the check holds. `read` says that its list has been read."""
        if not isinstance(check, Absent) or (check := self._fill(check)) not in self._absences:
            return True
        now, texts = _ListState.of(screen), self._texts_now or _labels(screen)
        return any(
            now.shows_all_of(earlier) and (not read or 2 * len(rows & texts) >= len(rows))
            for earlier, rows in self.notes.places.get(check, {}).items()
        )

    def _beside(self, element: Element, screen: Screen) -> set[str]:
        """Returns the names of the list's other rows, but for those that should go too."""
        own = {element.label, *element.row}
        peers = (each for each in screen.all_elements if each.scroller is element.scroller)
        labels = {each.label for each in peers if each.role == element.role and each.label not in own}
        going = [each.target.label for each in self._absences if each.target.label]
        return {steady(label) for label in labels if not any(has_words(label, words) for words in going)}

    def _require_its_list(self, check: Action, screen: Screen, *, read: bool) -> None:
        if not isinstance(check, Absent) or self.accepts(check, screen, read=read):
            return
        was_seen = check in self.notes.places
        why = "the agent did not end on the unfiltered list where it was" if was_seen else "it was never seen"
        raise StepFailed(
            f"{check.target} is not on this screen, but {why}, so that proves nothing. "
            "Add `judge` steps that lead to its list, or check `state`.",
            code=UNJUDGED,
        )


def _labels(screen: Screen) -> set[str]:
    return {steady(each.label) for each in screen.all_elements}

"""The three changes that a repair can make: a new label, a new screen title, and a prompt to put off."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.rules import matching
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import quote
from lab.screens.volatile import steady
from lab.tasks.actions import Action, Answer, Scroll, Wait
from lab.tasks.checks import Check
from lab.tasks.placeholders import names_in
from lab.tasks.risk import Risk, worst
from lab.tasks.task import Task
from replayer.flows.compiling import prompt_rule
from replayer.flows.flow import values_of
from replayer.flows.missing_target import MissingTarget, RecordedTouch, holds_the_same
from replayer.flows.naming import all_elements, with_texts
from replayer.flows.parameters import Parameters
from replayer.flows.repair_run import Expectation, StepFailure
from replayer.flows.vocabulary import contradiction, puts_off, says_the_same
from replayer.replay.script import redactor_for

Ask = Callable[[Task, int, MissingTarget], tuple[Screen, Element]]


class NoRepair(StepFailed):
    code = "no_repair"


@dataclass(frozen=True, slots=True)
class Change:
    step: int  # Counted from 1, among the flow's steps.
    what: str
    by_model: bool = False


class Repairer:
    def __init__(self, task: Task, history: list[RecordedTouch], ask: Ask | None) -> None:
        """`history` holds the aimed steps of the session that the flow came from."""
        self.task, self._history, self._ask = task, history, ask
        self.changes: list[Change] = []
        self.expectations: dict[int, Expectation] = {}
        self._renames: set[tuple[str, str]] = set()
        self._old_titles: dict[str, str] = {}
        self._parameters = Parameters(values_of(task), (), redactor_for(task))

    def repair(self, failure: StepFailure) -> None:
        """Raises NoRepair, which says why."""
        action = self.task.bound().steps[failure.index]
        if not failure.screens:
            raise NoRepair("The screen was withheld.")
        screen = failure.screens[0]
        title = self._parameters.hidden(action.screen or "")
        misplaced = action.screen is not None and steady(title) != steady(screen.title)
        if misplaced and self._is_retitled(failure.index, title, screen):
            self._retitle(failure.index, title, screen.title)
        elif failure.code == "unexpected_alert" and screen.alert:
            self._put_off(failure.index, screen.title, screen.alert.buttons)
        elif misplaced:
            raise NoRepair("Nothing shows that this is the same screen under a new title.")
        elif failure.code == "no_match":
            self._relabel(failure)
        else:
            raise NoRepair("That is not a new label, a new title or a prompt, so a person has to look.")

    def _put_off(self, index: int, title: str, offered: Sequence[Element]) -> None:
        buttons = [each.label for each in offered if puts_off(each.label)]
        if len(buttons) != 1 or not title:
            raise NoRepair("The alert asks for a decision. Declare the answer under `interruptions`.")
        rule = prompt_rule(self._parameters.title(title, ()), buttons[0])
        self.task = self.task.model_copy(update={"interruptions": (*self.task.interruptions, rule)})
        self.changes.append(Change(index + 1, f"{quote(title)} is put off with {quote(buttons[0])}"))

    def _is_retitled(self, index: int, old: str, screen: Screen) -> bool:
        written, new = self.task.steps[index].screen or "", screen.title
        if names_in(written) != names_in(self._parameters.title(new, names_in(written))):
            return False
        if any(was.before.title == new for was in self._history):
            return False  # It is another screen of the same flow.
        if says_the_same(old, new) or (old, new) in self._renames:
            return True
        if not new or screen.alert or names_in(written) or contradiction(old, new) or self._risk_ahead(index):
            return False
        return any(was.before.title == old and holds_the_same(was.before, screen) for was in self._history)

    def _retitle(self, index: int, old: str, new: str) -> None:
        was = self.task.steps[index].screen or ""
        now = self._parameters.title(new, names_in(was))

        def retitled(action: Action) -> Action:
            if action.screen != was:
                return action
            rows = {
                name: target.model_copy(update={"row": tuple(now if t == was else t for t in target.row)})
                for name, target in action.targets()
                if not isinstance(action, Check)
            }
            return action.model_copy(update=rows | {"screen": now})

        self.task = self.task.model_copy(update={"steps": tuple(map(retitled, self.task.steps))})
        self._old_titles[steady(new)] = steady(old)
        self.changes.append(Change(index + 1, f"the screen {quote(old)} is now {quote(new)}"))

    def _relabel(self, failure: StepFailure) -> None:
        bound = self.task.bound()
        pairs = zip(
            _targets(self.task.steps[failure.index]), _targets(bound.steps[failure.index]), strict=True
        )
        missing = (
            (written, hidden)
            for written, target in pairs
            if not matching(
                all_elements(failure.screens[0]), hidden := with_texts(target, self._parameters.hidden)
            )
        )
        written, target = next(missing, (None, None))
        if written is None or target is None or target.is_positional or not target.label:
            raise NoRepair("Its target has no label that could have changed.")
        if names_in(written.label):
            raise NoRepair("Its target is named by an input, so it is the data that is missing.")
        title = self.task.steps[failure.index].screen
        users = [
            index
            for index, action in enumerate(self.task.steps)
            if index >= failure.index and action.screen == title and written in _targets(action)
        ]
        if any(_judges(self.task.steps[index]) for index in users):
            raise NoRepair("A check names that target, and a repair never changes a check.")
        acting = next((n for n in users if not isinstance(bound.steps[n], Scroll | Wait)), failure.index)
        lost = MissingTarget(
            action=bound.steps[acting],
            target=target,
            recorded=self._recorded(failure.screens[0], target),
            risk_ahead=self._risk_ahead(failure.index),
            scope=bound.scope,
        )
        choice, refusals = _by_rule(lost, failure.screens)
        by_model = choice is None
        if choice is None:
            if self._ask is None:
                advice = "No rule finds it under a new label. --agent lets a model look."
                raise NoRepair("\n".join([advice, *(f"  {refusal}" for refusal in refusals)]))
            choice = self._ask(self.task, failure.index, lost)
        self._apply(users, written, lost, *choice)
        what = f"{quote(target.label)} is now {quote(choice[1].label)}"
        self.changes.append(Change(failure.index + 1, what, by_model))

    def _apply(
        self, users: list[int], written: Target, lost: MissingTarget, screen: Screen, element: Element
    ) -> None:
        label = self._parameters.template(element.label, short=False)
        renamed = written.model_copy(update={"label": label})
        if len(matching(all_elements(screen), lost.renamed(element))) > 1:
            renamed = renamed.model_copy(update={"role": element.role})
        was, steps = lost.recorded, list(self.task.steps)
        destination = was.after if was and lost.needs_destination(screen, element) else None
        for index in users:
            action = steps[index]
            fields: dict[str, object] = {name: renamed for name, each in action.targets() if each == written}
            if isinstance(action, Answer):
                fields["button"] = label
            if listed := action.listed:
                name, *texts = (
                    label if text == written.label else text for text in (listed.name, *listed.texts)
                )
                fields["listed"] = listed.model_copy(update={"name": name, "texts": tuple(texts)})
            if not isinstance(action, Scroll | Wait):
                fields["risk"] = worst(action.risk or Risk.harmless, lost.risk_of(screen, element))
                apps = frozenset({screen.app, was.after.app if was else screen.app})
                self.expectations[index] = Expectation(apps=apps, destination=destination)
                destination = None  # A later visit may find what the flow itself has changed.
            steps[index] = action.model_copy(update=fields)
        self.task = self.task.model_copy(update={"steps": tuple(steps)})
        self._renames.add((lost.target.label, element.label))

    def _recorded(self, screen: Screen, target: Target) -> RecordedTouch | None:
        title = self._old_titles.get(steady(screen.title), steady(screen.title))
        same_title = (was for was in self._history if steady(was.before.title) == title)
        return next((was for was in same_title if matching([was.element], target)), None)

    def _risk_ahead(self, index: int) -> bool:
        return any(action.risk is None or action.risk.risky for action in self.task.steps[index:])


def _by_rule(
    lost: MissingTarget, screens: tuple[Screen, ...]
) -> tuple[tuple[Screen, Element] | None, list[str]]:
    accepted, refusals = {}, []
    for screen, element in _evident(lost, screens):
        if why := lost.objection(screen, element):
            refusals.append(f"{describe(element)}: {why}")
        else:
            accepted[element.label] = screen, element
    return (accepted.popitem()[1] if len(accepted) == 1 else None), list(dict.fromkeys(refusals))[:5]


def _evident(lost: MissingTarget, screens: tuple[Screen, ...]) -> Iterator[tuple[Screen, Element]]:
    for screen in screens:
        found = [each for each in all_elements(screen) if lost.is_evident(screen, each)]
        if screen.title == screens[0].title:
            yield from ((screen, each) for each in [e for e in found if e.is_control] or found)


def _targets(action: Action) -> list[Target]:
    if isinstance(action, Answer):
        return [Target(label=action.button, role="button")]
    return [target for _, target in action.targets()]


def _judges(action: Action) -> bool:
    return isinstance(action, Check) or (isinstance(action, Wait) and action.gone)

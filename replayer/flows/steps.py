"""From recorded steps to a flow's steps, each with its target's identity, its screen and its risk class."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from lab.errors import Refused
from lab.screens.screen import Element, Screen
from lab.screens.springboard import SPRINGBOARD
from lab.screens.targets import Target
from lab.tasks.actions import Action, Answer, Drag, Listed, Press, Scroll, Set, Swipe, Tap, Type, Wait
from lab.tasks.checks import Check, Visible
from lab.tasks.kept_rules import names_used
from lab.tasks.placeholders import escape
from lab.tasks.risk import Risk, worst
from lab.tasks.task import Task
from recorder.records import RecordedStep, StoredScreen
from replayer.flows.naming import Namer, find, with_texts
from replayer.flows.other_recordings import Sighting, seen_again
from replayer.flows.parameters import Parameters
from replayer.flows.rows import describe_row
from replayer.flows.vocabulary import leaves, puts_off
from replayer.replay.script import Cue

_FREE_TEXTS = ("text", "shows", "to", "url", "equals", "button", "app", "path", "image")
_POINT_MATTERS = ("slider", "picker", "pager", "stepper")
_LARGEST_ICON = 120  # Points. Where a larger picture is touched matters, as on a map.


@dataclass(frozen=True, slots=True)
class FlowStep:
    action: Action  # As the file will spell it, with `${name}`.
    first: RecordedStep  # The recorded steps that it stands for.
    last: RecordedStep
    authored: bool
    row: Listed | None = None  # All that its row showed, which is written only on the way to a risky step.
    scrolls: bool = False  # Its row is in a list that may scroll.


class StepWriter:
    def __init__(
        self,
        task: Task,
        parameters: Parameters,
        screen_of: Callable[[StoredScreen], Screen],
        others: Sequence[Sequence[Sighting]],
    ) -> None:
        """`others` are further recordings of the task, which show what varies."""
        self._parameters, self._namer, self._screen_of = parameters, Namer(parameters), screen_of
        self._others = others
        self._typed: list[str] = []
        self._bound = task.bound()
        self._unmet = list(zip(self._bound.steps, task.steps, strict=True))
        self._used: list[str] = []  # Inputs that the latest written step used.

    def write(self, cues: Sequence[Cue]) -> Iterator[FlowStep]:
        scrolls: list[tuple[Cue, Action | None]] = []
        for cue in cues:
            written = self._written(cue.action)
            if isinstance(cue.action, Scroll) or self._swipes_a_list(cue):
                scrolls.append((cue, written))
                continue
            step = self._step(cue, written)
            yield from self._scrolls(scrolls, (cue, step.action))
            scrolls = []
            yield step
        yield from self._scrolls(scrolls, None)

    def _written(self, action: Action) -> Action | None:
        """Returns the task's own spelling, with its inputs, if the action is the task's next step."""
        return self._unmet.pop(0)[1] if self._unmet and self._unmet[0][0] == action else None

    def _step(self, cue: Cue, written: Action | None) -> FlowStep:
        step, action = cue.step, cue.action
        screen = self._screen(step.before)
        if written:
            self._used = names_used(written.to_json()) or self._used
        risk = worst(Risk(step.risk or Risk.unknown), action.risk or Risk.harmless)
        spelled = written or self._with_inputs(action)
        if screen and not written and self._is_return_key(step, screen):
            spelled = Press(button="return", why=spelled.why)
        elif screen:
            spelled = spelled.model_copy(update=self._targets(cue, written, screen, risk))
            spelled = self._as_setting(spelled, step, screen)
            spelled = self._with_its_question(spelled, screen)
        notes: dict[str, object] = {"risk": risk}
        if screen and screen.title and not (written and written.screen):
            notes["screen"] = self._parameters.title(screen.title, self._used)
        elif not written:
            notes["screen"] = None
        made = FlowStep(spelled.model_copy(update=notes), step, step, authored=written is not None)
        made = self._with_its_row(made, screen) if screen else made
        if isinstance(action, Type) and action.text:
            self._typed.append(self._parameters.hidden(action.text))
        return made

    def _with_inputs(self, action: Action) -> Action:
        fields = [name for name in _FREE_TEXTS if isinstance(getattr(action, name, None), str)]
        if isinstance(action, Press):
            fields = []
        texts = {name: self._parameters.template(getattr(action, name)) for name in fields}
        return action.model_copy(update=texts | {"why": action.why and escape(action.why)})

    def _targets(self, cue: Cue, written: Action | None, screen: Screen, risk: Risk) -> dict[str, Target]:
        action, step = cue.action, cue.step
        asked: dict[str, Target | None] = dict(action.targets())
        if isinstance(action, Type):
            asked.setdefault("into", None)  # Whichever field has the keyboard is not an identity.
        found = {}
        for number, (name, target) in enumerate(asked.items()):
            own = getattr(written, name) if written else None
            reads = isinstance(action, Check | Wait) or name == "until"
            if target and reads and (target.maestro or not target.is_positional):
                found[name] = own or with_texts(target, self._parameters.template)
                continue
            if target and target.at and isinstance(action, Drag) and not action.hold:
                found[name] = target  # A swipe across the screen is not about what lay under its ends.
                continue
            if step.aim and number == 0 and not isinstance(action, Scroll):
                element = self._aimed_at(step, screen)
            else:
                element = self._find(screen, target) if target else None
            named = None
            by_point = target and (target.at or (target.maestro and target.maestro.point))
            if element and not (by_point and _point_matters(element, action)):
                named = self._namer.name(
                    screen,
                    element,
                    asked=target,
                    written=own,
                    with_role=risk.risky,
                    prefer=self._used,
                    again=seen_again(screen, element, self._others),
                )
            if named is None and own and (own.index is not None or own.maestro):
                named = own  # Its author chose by position, and vetting will say so.
            if named is None:
                raise Refused(
                    f"Step {step.number} ({step.summary}) knows its element only by position: no label, id "
                    "or row text tells it from the others. No flow was written. Give the element an "
                    "accessibility label or identifier, or reach it another way, and record again.",
                    code="no_identity",
                )
            found[name] = named
        return found

    def _as_setting(self, action: Action, step: RecordedStep, screen: Screen) -> Action:
        """Turns a tap on a switch into `set`, which does not depend on the switch's first state."""
        after = self._screen(step.after)
        if not (isinstance(action, Tap) and step.aim and step.aim.role == "switch" and after):
            return action
        was, now = self._aimed_at(step, screen), self._aimed_at(step, after)
        if was is None or was.value not in ("on", "off") or action.double or action.hold:
            return action
        if after.alert or (now and now.role == "switch" and now.value != was.value):
            to = "off" if was.value == "on" else "on"
            target = action.target.model_copy(update={"value": None})
            return Set(target=target, to=to, why=action.why, timeout=action.timeout, screen=action.screen)
        return action.model_copy(update={"target": action.target.model_copy(update={"value": was.value})})

    def _with_its_row(self, step: FlowStep, screen: Screen) -> FlowStep:
        """Adds what the step's row showed. The author's own `texts` and `ids` stay as they are."""
        action, element = step.action, self._aimed_at(step.first, screen)
        if not (isinstance(action, Tap | Swipe | Set | Type | Drag) and action.subject and element):
            return step
        again = seen_again(screen, element, self._others)
        row = describe_row(screen, element, action.subject, self._parameters, again=again, typed=self._typed)
        if row and row.name and not action.listed:
            action = action.model_copy(update={"listed": Listed(name=row.name)})
        if row and action.listed and (action.listed.texts or action.listed.ids):
            row = action.listed
        elif row and action.listed:
            row = row.model_copy(
                update={"name": action.listed.name, "under": action.listed.under or row.under}
            )
        return replace(step, action=action, row=row, scrolls=bool(row and element.scroller))

    def _with_its_question(self, action: Action, screen: Screen) -> Action:
        """Adds an alert's message to the target of its answer, since a title may only ask "Are you sure?"."""
        if not (isinstance(action, Answer | Tap) and screen.alert) or screen.app == SPRINGBOARD:
            return action
        target = action.target if isinstance(action, Tap) else Target(label=action.button, role="button")
        if puts_off(target.label) or leaves(target.label) or self._parameters.names(screen.title):
            return action
        button = self._find(screen, with_texts(target, self._parameters.as_shown))
        said = [text for text in button.row if text != screen.title] if button else []
        message = [self._parameters.title(text, self._used) for text in said if text in screen.alert.text]
        if not message:
            return action
        target = target.model_copy(update={"row": tuple(dict.fromkeys((*target.row, *message)))})
        if isinstance(action, Tap):
            return action.model_copy(update={"target": target})
        return Tap(target=target, why=action.why, timeout=action.timeout, screen=action.screen)

    def _scrolls(
        self, scrolls: list[tuple[Cue, Action | None]], then: tuple[Cue, Action] | None
    ) -> Iterator[FlowStep]:
        """Turns pages scrolled into a search for the next target, which holds for any screen size."""
        if not scrolls:
            return
        cue, written = scrolls[-1]
        if then and self._was_inserted(cue, written, then[0]):
            yield from self._scrolls(scrolls[:-1], then)
            return
        goal = self._goal(cue.step, then)
        runs = [list(run) for _, run in groupby(scrolls, lambda each: _scroll_key(each[0].action))]
        sought = cue.action.until if isinstance(cue.action, Scroll) else None
        merged = runs.pop() if goal and not sought else []
        searches_both_ways = isinstance(cue.action, Scroll) and cue.action.direction is None
        if (
            sought
            and searches_both_ways
            and len(runs) > 1
            and _scroll_key(runs[-2][0][0].action) == (None, *_scroll_key(cue.action)[1:])
        ):
            del runs[-2]  # The search that follows goes wherever those pages led.
        yield from (self._step(*scroll) for run in runs for scroll in run)
        if merged and goal:
            step = self._step(*merged[0])
            along = step.action if isinstance(step.action, Scroll) else Scroll(screen=step.action.screen)
            sideways = along.direction if along.direction in ("left", "right") else None
            search = along.model_copy(update={"until": goal, "direction": sideways, "risk": Risk.harmless})
            yield FlowStep(search, step.first, cue.step, step.authored)

    def _was_inserted(self, scroll: Cue, written: Action | None, following: Cue) -> bool:
        """Whether the lab scrolled unasked on the way to the next target, as it will again where needed."""
        targets = [target for _, target in following.action.targets()]
        screen = self._screen(scroll.step.before)
        if written or screen is None or isinstance(following.action, Check | Wait):
            return False
        return any(
            scroll.action in (Scroll(until=target, timeout=0), Scroll(until=target, unique=True))
            or (scroll.action == Scroll(until=target) and self._find(screen, target))
            for target in targets
        )

    def _goal(self, last_scroll: RecordedStep, then: tuple[Cue, Action] | None) -> Target | None:
        """Returns the target that the scrolling was for, as the flow spells it."""
        if then:
            cue, spelled = then
            seeks = isinstance(spelled, Tap | Type | Set | Swipe | Drag | Visible)
            element = self._aimed_at(cue.step, self._screen(cue.step.before))
            return next(spelled.targets())[1] if seeks and element and element.scroller else None
        screen = self._screen(last_scroll.after)
        for check in self._bound.check:
            element = self._find(screen, check.target) if screen and isinstance(check, Visible) else None
            if element and element.scroller and isinstance(check, Visible):
                return with_texts(check.target, self._parameters.template)
        return None

    def _swipes_a_list(self, cue: Cue) -> bool:
        action, before, after = cue.action, self._screen(cue.step.before), self._screen(cue.step.after)
        if not (isinstance(action, Swipe) and action.on is None and before and after):
            return False
        towards = {"up": "down", "down": "up"}.get(action.direction)
        return towards in before.beyond and before.title == after.title

    def _is_return_key(self, step: RecordedStep, screen: Screen) -> bool:
        key = step.aim.label if step.aim and step.aim.role == "key" and "tap" in step.action else ""
        return bool(key) and key == screen.return_key

    def _find(self, screen: Screen, target: Target) -> Element | None:
        return find(screen, with_texts(target, self._parameters.hidden))

    def _aimed_at(self, step: RecordedStep, screen: Screen | None) -> Element | None:
        """Returns the element on this screen that the step's recorded selector means."""
        return self._find(screen, Target.model_validate(step.aim.selector)) if screen and step.aim else None

    def _screen(self, stored: StoredScreen | None) -> Screen | None:
        return self._screen_of(stored) if stored and stored.fingerprint else None


def _scroll_key(action: Action) -> tuple[Target | None, Target | None, bool]:
    """Returns a key that is equal for scrolls which differ only in how far they go."""
    if not isinstance(action, Scroll):
        return None, None, False
    return action.until, action.within, action.direction in ("left", "right")


def _point_matters(element: Element, action: Action) -> bool:
    if not isinstance(action, Tap | Drag):
        return False
    large = min(element.rect.width, element.rect.height) > _LARGEST_ICON
    return element.role in _POINT_MATTERS or (large and not element.is_control)

"""The phone that Python code holds. Every method is one recorded step of its session."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal, TypeVar

from lab.agents.python.errors import AppCrashed, ExpectationFailed, validating
from lab.agents.python.recorded import Recording, recording
from lab.agents.python.screens import Screen, TargetLike, title_of, written
from lab.agents.spending import Spending
from lab.errors import BadInput, Denied, LabError, StepFailed
from lab.policy.progress import used_up
from lab.screens.element import Direction
from lab.screens.targets import Target
from lab.session.session import Session
from lab.session.stepper import Result
from lab.tasks import actions, checks
from lab.tasks.actions import Action
from lab.tasks.checks import Check
from lab.tasks.keeping import Read
from lab.tasks.made_values import UNIQUE
from lab.tasks.spelling import read_action

__tracebackhide__ = True
T = TypeVar("T")
A = TypeVar("A", bound=Action)
Button = Literal["home", "back", "return", "backspace", "tab", "dismiss_keyboard", "volume_up", "volume_down"]
_TARGET_FIELDS = ("target", "into", "until", "within", "on", "source", "of")


class Phone:
    """Actions wait for their target, scroll to it, are sent at most once, and return the settled screen."""

    def __init__(self, session: Session, db: Path, seed: int, *, judges: bool = True) -> None:
        self._session, self._db = session, db
        self._judges = judges  # An agent's own expectations never count towards its verdict.
        self.id: str = session.id
        self.goal: str = session.task.goal
        self.seed = seed
        self.inputs: Mapping[str, str] = {name: value or "" for name, value in session.task.inputs.items()}

    def __repr__(self) -> str:
        return f"<Phone, recording {self.id}>"

    @property
    def recording(self) -> Recording:
        """What has been recorded so far. It has a verdict once the session has ended."""
        return recording(self.id, db=self._db)

    @property
    def screen(self) -> Screen:
        return Screen(_shielded(self._session.look), self._session.task.observe)

    def sees(self, target: TargetLike) -> bool:
        """Whether it is visible now. This neither waits nor is recorded, so use it to branch."""
        check = _action(checks.Visible, target=target)
        self._require_points(check)
        _shielded(self._session.look)
        return self._session.holds([check])

    def spent(self, *, tokens: int | None = None, cost: float | None = None) -> None:
        """Adds to the session's tokens, or its cost in US dollars. Raises Halted past the task's limits."""
        with validating("spent", Spending):
            Spending(tokens=tokens, cost=cost).add_to(self._session.journal)
        journal, limits = self._session.journal, self._session.task.limits
        if journal.tokens > limits.tokens or journal.cost > limits.cost:
            self._session.end(halt := used_up(limits, "tokens" if journal.tokens > limits.tokens else "cost"))
            raise halt

    # Actions

    def tap(
        self, target: TargetLike, *, double: bool = False, hold: float = 0, timeout: float | None = None
    ) -> Screen:
        return self._act(_action(actions.Tap, target=target, double=double, hold=hold, timeout=timeout))

    def type(
        self,
        text: str | None = None,
        *,
        into: TargetLike | None = None,
        secret: str | None = None,
        clear: bool = False,
        submit: bool = False,
        shows: str | None = None,
        timeout: float | None = None,
    ) -> Screen:
        """Types `text`, or the declared secret of that name, and reads it back."""
        options = {"clear": clear, "submit": submit, "shows": shows, "timeout": timeout}
        return self._act(_action(actions.Type, text=text, into=into, secret=secret, **options))

    def set(self, target: TargetLike, to: str | bool | float, *, timeout: float | None = None) -> Screen:
        """Sets a switch (True, False), slider ("40%"), picker wheel (its text) or stepper (3, "+2")."""
        return self._act(_action(actions.Set, target=target, to=_spelled(to), timeout=timeout))

    def scroll(
        self,
        direction: Direction | None = None,
        *,
        until: TargetLike | None = None,
        within: TargetLike | None = None,
        most: int | None = None,
    ) -> Screen:
        """Scrolls one page towards `direction`, or at `most` so many `until` a target can be touched."""
        return self._act(_action(actions.Scroll, direction=direction, until=until, within=within, most=most))

    def swipe(self, direction: Direction, *, on: TargetLike | None = None) -> Screen:
        return self._act(_action(actions.Swipe, direction=direction, on=on))

    def drag(
        self, source: TargetLike, to: TargetLike, *, hold: float | None = None, seconds: float | None = None
    ) -> Screen:
        """With `hold=0` it is a swipe between the two."""
        options = {"hold": hold, "seconds": seconds, "screen": title_of(to)}
        return self._act(_action(actions.Drag, source=source, to=written(to), **options))

    def press(self, button: Button, *, times: int = 1) -> Screen:
        return self._act(_action(actions.Press, button=button, times=times))

    def open(self, app: str | None = None, *, fresh: bool = False) -> Screen:
        """Brings an app to the front; by default the session's own."""
        return self._act(
            _action(actions.Open, app=self._session.task.app if app is None else app, fresh=fresh)
        )

    def open_url(self, url: str, *, app: str | None = None) -> Screen:
        return self._act(_action(actions.OpenUrl, url=url, app=app))

    def alert(self, button: str, *, timeout: float | None = None) -> Screen:
        return self._act(_action(actions.Answer, button=button, timeout=timeout))

    def wait(self, target: TargetLike, *, gone: bool = False, timeout: float | None = None) -> Screen:
        return self._act(_action(actions.Wait, target=target, gone=gone, timeout=timeout))

    def pause(self, seconds: float) -> Screen:
        """Gives the app that long, or less if the device proves that nothing is pending."""
        return self._act(_action(actions.Pause, seconds=seconds))

    def read(self, target: TargetLike, *, timeout: float | None = None) -> str:
        """Returns one element's value or label, or the group of its `matches`, redacted like `screen`."""
        with validating(Read.verb, Read):
            read = Read.model_validate(
                {
                    "from": written(target),
                    "into": "read",
                    "screen": title_of(target) or None,
                    "timeout": timeout,
                }
            )
        return str(self.perform(read).found["kept"]["read"])

    @property
    def unique(self) -> str:
        """The session's `${unique}`. A replay makes a new one, and uses it wherever this one stood."""
        return self._session.variables.made([UNIQUE])[UNIQUE]

    def do(self, step: Mapping[str, object]) -> str:
        """Takes a step or check as a task file spells it. Returns its note, such as clipboard text."""
        with validating("The step", Action):
            action = read_action(step)
        if isinstance(action, Check):
            self._expect(action)
            return ""
        return self.perform(action).note

    # Expectations

    def expect_visible(self, target: TargetLike, *, timeout: float | None = None) -> None:
        self._expect(_action(checks.Visible, target=target, timeout=timeout))

    def expect_absent(self, target: TargetLike, *, scroll: bool = True, timeout: float | None = None) -> None:
        self._expect(_action(checks.Absent, target=target, scroll=None if scroll else False, timeout=timeout))

    def expect_value(
        self, target: TargetLike, value: str | bool | float, *, timeout: float | None = None
    ) -> None:
        self._expect(_action(checks.Value, of=target, equals=_spelled(value), timeout=timeout))

    def expect_looks_like(
        self,
        image: str | PathLike[str],
        *,
        tolerance: float = 0,
        ignore: Sequence[TargetLike] = (),
        timeout: float | None = None,
    ) -> None:
        """Expects the screen to match a PNG. `tolerance` is the share of pixels that may differ."""
        regions = [written(each) for each in ([ignore] if isinstance(ignore, str) else ignore)]
        path = str(Path(image).absolute())
        self._expect(
            _action(checks.LooksLike, image=path, tolerance=tolerance, ignore=regions, timeout=timeout)
        )

    def _expect(self, check: Check) -> None:
        try:
            if self._judges:
                _shielded(lambda: self._session.check([check]))
            else:
                self.perform(check)
        except (AppCrashed, Denied):
            raise
        except StepFailed as error:
            raise ExpectationFailed(str(error), code=error.code) from None

    def _act(self, action: Action) -> Screen:
        observation = self.perform(action).observation
        return Screen(observation, self._session.task.observe) if observation else self.screen

    def perform(self, action: Action) -> Result:
        """For the lab's own front ends, which hold a typed action already."""
        self._require_points(action)
        try:
            return _shielded(lambda: self._session.act(action))
        except StepFailed as error:
            if self._session.task.observe == "screenshot":  # The message quotes the screen.
                error.args = (f"The step failed ({error.code}).",)
            raise

    def _require_points(self, action: Action) -> None:
        named = any(each != Target(at=each.at) if each.at else True for _, each in action.targets())
        if self._session.task.observe == "screenshot" and (named or isinstance(action, Read)):
            raise BadInput("This session observes only screenshots, so give a point, such as (201, 300).")


def _shielded(call: Callable[[], T]) -> T:
    """Drops the lab's frames from a failure: they hold raw screens and secrets, and pytest prints locals."""
    try:
        return call()
    except LabError as error:
        raise error.with_traceback(None) from None


def _action(kind: type[A], **given: object) -> A:
    fields = {name: value for name, value in given.items() if value is not None}
    for name in _TARGET_FIELDS:
        if name in fields:
            if name != "until" and (title := title_of(fields[name])):
                fields["screen"] = title
            fields[name] = written(fields[name])  # type: ignore[arg-type]
    with validating(kind.verb, kind):
        return kind.model_validate(fields)


def _spelled(value: str | bool | float) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value) if isinstance(value, int | float) else value

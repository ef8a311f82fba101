"""What a planner is given, and what it returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lab.drivers import commands
from lab.drivers.commands import Command
from lab.drivers.driver import DeviceReader
from lab.errors import StepFailed
from lab.network.outside import Outside, directly
from lab.screens.digest import describe
from lab.screens.geometry import Point
from lab.screens.matching import NoMatch
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.session.observing.observer import ScreenObserver
from lab.session.observing.view import View
from lab.session.variables import Kept, Variables
from lab.tasks.actions import quoted
from lab.tasks.scripts.engine import Engine
from lab.tasks.task import Task
from recorder.records import Json

if TYPE_CHECKING:
    from lab.network.traffic import Traffic

Send = Callable[[Command], None]  # Records the command under the step, then sends it once.


@dataclass(frozen=True, slots=True, kw_only=True)
class StepContext:
    """What a planner can read. It has no way to send: a procedure gets that once the intent is on record."""

    device: DeviceReader
    observer: ScreenObserver
    task: Task
    launch: Callable[[str], commands.Launch]  # With the task's arguments, if it is the task's own app.
    reveal_secret: Callable[[str], str]
    variables: Variables
    device_url: str
    local_path: Callable[[str], str]  # Where this machine keeps a file that the task names.
    scrub: Callable[[str], str]  # Returns free text as it may be stored.
    seal_until_shown: Callable[[str], str]  # For a text that may yet turn out to be a password.
    scripts: Engine = field(default_factory=Engine)
    attended: bool = False  # A person approved what one screen showed, so nothing is sent blind.
    on_a_twin: bool = False
    traffic: "Traffic | None" = None  # Set if the app's requests pass the lab's proxy.

    @property
    def outside(self) -> Outside:
        return self.traffic.read_for_the_lab if self.traffic else directly

    @property
    def follows_a_recording(self) -> bool:
        """Whether the app can show only what a recording held."""
        return self.on_a_twin or bool(self.traffic and self.traffic.playback)


@dataclass(frozen=True, slots=True)
class Done:
    note: str = ""  # For people.
    result: Json = field(default_factory=dict)  # For programs.
    kept: Mapping[str, Kept] = field(default_factory=dict)  # For later steps. It is not recorded.


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """Has commands, or a procedure if later ones depend on what the device answers, or nothing to do."""

    commands: Sequence[Command] = ()
    procedure: Callable[[Send], Done | None] | None = None
    element: Element | None = None
    point: Point | None = None
    settles: bool = False  # The procedure ends with its own look at the screen.
    verify: Callable[[View], object] | None = None  # Raises StepFailed until the result shows.
    note: str = ""
    result: Json = field(default_factory=dict)  # What a plan that sends nothing has found out.
    kept: Mapping[str, Kept] = field(default_factory=dict)  # And what it keeps.
    via: Send | None = None  # Carries its commands, if they are not for the device.

    @property
    def sends(self) -> bool:
        return bool(self.commands or self.procedure)


class Interrupted(StepFailed):
    """An alert came up before the action took effect, so it can safely begin again."""

    code = "unexpected_alert"

    def __init__(self, view: View) -> None:
        buttons = view.shown.alert.buttons if view.shown.alert else ()
        super().__init__(
            f"The alert {quoted(view.shown.title)} is in the way "
            f"(buttons: {', '.join(quoted(button.label) for button in buttons) or 'none'}). "
            "Answer it with `alert: BUTTON`, or declare it under `interruptions`."
        )


def require_no_alert(view: View) -> None:
    if view.screen.alert:
        raise Interrupted(view)


def tap_on(element: Element, point: Point, view: View, context: StepContext) -> Command:
    """An attended tap names its element, so that nothing is tapped if that has gone since the last read."""
    node = view.screen.tree.nodes[element.index]
    return (
        commands.TapElement(node.type, node.name, node.rect, point)
        if context.attended
        else commands.Tap(point)
    )


def look_again(view: View, context: StepContext) -> None:
    """Raises if the app or its alert has changed between the commands of an attended action."""
    if context.attended:
        now = context.observer.settle().screen
        alerts = {screen.alert and screen.alert.text for screen in (now, view.screen)}
        if now.app != view.screen.app or len(alerts) > 1:
            raise StepFailed("The screen changed part-way, so the rest was not sent.", code="moved")


def resolved(view: View, target: Target, prefer: Collection[str] = ()) -> Element:
    """As `View.resolve`, but if nothing matches while an alert is up, the alert is given as the cause."""
    try:
        return view.resolve(target, prefer)
    except NoMatch:
        require_no_alert(view)
        raise


def touchable(view: View, target: Target, prefer: Collection[str] = ()) -> tuple[Element, Point]:
    element = resolved(view, target, prefer)
    name = describe(view.as_shown(element))
    if not element.enabled:
        raise StepFailed(f"{name} is disabled, so nothing was sent.", code="disabled")
    point = element.hit or (element.increment if "stepper" in prefer else None)
    if point is None:
        raise StepFailed(f"{name} is covered, so a touch would land elsewhere.", code="covered")
    return element, point

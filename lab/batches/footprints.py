"""Follows a session, to tell its device whether resetting the app will undo it."""

from lab.devices.footprint import Footprint, Reset
from lab.drivers import commands
from lab.drivers.commands import Command
from lab.errors import AppCrashed
from lab.policy.guard import Guard
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.session.listeners import StepListener
from lab.session.planning.requests import HttpRequest
from lab.session.planning.scripts import ScriptRequest
from recorder.records import Judgement, Verdict

# Whatever is in front takes these.
_INPUT = (
    commands.Tap,
    commands.TapElement,
    commands.DoubleTap,
    commands.LongPress,
    commands.Stroke,
    commands.ScrollTo,
    commands.AnswerAlert,
    commands.TypeText,
    commands.ClearField,
    commands.PressReturn,
    commands.DismissKeyboard,
    commands.Adjust,
)
# These change only the app that they name.
_FOR_AN_APP = (
    commands.Launch,
    commands.Terminate,
    commands.SetPermission,
    commands.ResetApp,
    commands.ResetPermission,
)
# Every reset undoes these, or a new simulator has had them too.
_UNDONE = (commands.SetClipboard, commands.ResetKeychain, commands.CleanStatusBar)
_NOT_FOR_THE_DEVICE = (HttpRequest, ScriptRequest)


class FootprintWatch(Guard, StepListener):
    """It refuses nothing. A command that it does not know to be contained calls for a new simulator."""

    def __init__(self, app: str) -> None:
        self._app = app
        self._footprint: Footprint | None = None
        self._at_home = self._gave_input = False

    def follow(self, footprint: Footprint | None, *, thorough: bool) -> None:
        self._footprint = footprint
        if thorough:
            self._require(Reset.CLONE, "vetting takes a new simulator each time")

    def seen(self, screen: Screen) -> None:
        if not self._footprint:
            return
        self._at_home = screen.app == SPRINGBOARD and not screen.alert
        if screen.app not in (self._app, SPRINGBOARD) or (self._at_home and self._gave_input):
            self._require(Reset.CLONE, "the last session left its app")
        elif screen.app == SPRINGBOARD and screen.alert:  # Only uninstalling makes iOS ask some things again.
            self._require(Reset.REINSTALL, "the last session met a system alert")
        # XCTest's typing can leave iOS sure of a hardware keyboard, until it boots again.
        if any(node.type == "Keyboard" and node.rect.y >= screen.size.height for node in screen.tree.nodes):
            self._require(Reset.CLONE, "the keyboard stayed below the screen")

    def before_command(self, step_id: str, command: Command) -> None:
        self._gave_input = isinstance(command, _INPUT)
        match command:
            case _ if isinstance(command, _INPUT):
                if self._at_home:
                    self._require(Reset.CLONE, "the last session used the home screen")
            case _ if isinstance(command, _FOR_AN_APP) and command.app == self._app:
                pass
            case commands.Launch():
                self._require(Reset.CLONE, "the last session left its app")
            case _ if isinstance(command, _UNDONE + _NOT_FOR_THE_DEVICE):
                pass
            case commands.PressButton("home"):
                pass
            case commands.OpenUrl(url, app) if app == self._app or not (
                app or url.lower().startswith("http")
            ):
                pass  # The next screen shows which app took it. Safari, though, may pass a link on unseen.
            case commands.Push(app) if app == self._app:
                self._require(Reset.REINSTALL, "the last session sent a notification")
            case _:
                self._require(Reset.CLONE, f"the last session sent {type(command).__name__}")

    def end(self, judgement: Judgement | None) -> None:
        if judgement and judgement.code == AppCrashed.code:  # Its report would be filed under the next one.
            self._require(Reset.CLONE, "the app crashed in the last session")
        if not judgement or judgement.verdict in (Verdict.ERROR, Verdict.HALTED):
            self._require(Reset.CLONE, "the last session was cut short")
        if self._footprint:
            self._footprint.complete = True

    def _require(self, reset: Reset, reason: str) -> None:
        if self._footprint:
            self._footprint.require(reset, reason)

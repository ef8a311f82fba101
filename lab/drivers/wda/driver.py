"""The Driver for WebDriverAgent. No error or route of WDA's gets past this module."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import NamedTuple, TypeVar

from lab.drivers import commands
from lab.drivers.commands import Command
from lab.drivers.driver import Declined, ElementGone, NoAlert, OutdatedDriver, Timing, same_rect
from lab.drivers.host import Host
from lab.drivers.identity import Identity
from lab.drivers.wda.client import Wda, WdaError
from lab.drivers.wda.frames import on_screen, require_full_screen
from lab.drivers.wda.identity import identify_device
from lab.drivers.wda.trees import TreeReader
from lab.errors import LabError, NotSent, OutcomeUnknown
from lab.screens.geometry import Point, Rect
from lab.screens.springboard import SPRINGBOARD
from lab.screens.tree import Tree
from lab.tasks.web import is_web_app

T = TypeVar("T")
# Only a virtual phone says this. WDA swallows XCTest's failure, and the wheel's read-back tells.
_OPTIONS = re.compile(r"not one of the possible values (.*?)(?: for the picker wheel|\Z)", re.DOTALL)
# WDA looks for these commands' elements in the app that it takes to be active.
_SEARCHING = (
    commands.TapElement,
    commands.TypeText,
    commands.ClearField,
    commands.Adjust,
    commands.ScrollTo,
    commands.DismissKeyboard,
)
_BY_POINT = (commands.Tap, commands.TapElement, commands.DoubleTap, commands.LongPress, commands.Stroke)
_BUTTONS = {"home": "home", "volume_up": "volumeUp", "volume_down": "volumeDown"}


class _Located(NamedTuple):
    handle: str
    frame: Rect  # In screen points.
    is_hosted: bool


class WdaDriver:
    timing = Timing()

    def __init__(self, wda: Wda, host: Host | None) -> None:
        self._wda, self._host, self.url = wda, host, wda.url
        self._reports_idle, self.pixels_can_lag = False, True
        self._trees, self._is_a_phone = TreeReader(wda), False
        self._last_png: bytes | None = None

    @property
    def session_id(self) -> str | None:
        return self._wda.session_id

    def identify(self) -> Identity:
        identity = identify_device(self._wda)
        self._reports_idle = identity.kind in ("virtual", "twin")
        self.pixels_can_lag = not self._reports_idle
        self._is_a_phone = not identity.simulated
        return identity

    def open(self) -> None:
        self._wda.open_session()

    def close(self, *, tidily: bool) -> None:
        if tidily:
            self._wda.end_session()
        self._wda.close()

    def read_tree(self) -> Tree:
        return self._trees.read()

    def read_light_tree(self) -> Tree:
        return self._trees.parsed(light=True)

    def screenshot(self) -> bytes:
        self._last_png = self._wda.screenshot()
        return self._last_png

    def is_idle(self) -> bool:
        try:
            return self._reports_idle and self._wda.call("GET", "/simlab/idle") is True
        except WdaError:
            self._reports_idle = False
            return False

    def fleeting_texts(self) -> list[str]:
        try:
            texts = self._wda.call("GET", "/simlab/fleeting") if self._reports_idle else []
        except WdaError:
            return []
        return [str(text) for text in texts] if isinstance(texts, list) else []

    def is_running(self, app: str) -> bool:
        return self._wda.is_running(app)

    def focus(self) -> str | None:
        with _reading(), self._trees.past_banner():
            return self._wda.focused_element()

    def frame_of(self, handle: str) -> Rect:
        return self._read_field(lambda field: self.in_screen_points(self._wda.element_rect(field)), handle)

    def in_screen_points(self, frame: Rect) -> Rect:
        return on_screen(frame, self._trees.hosting_source())

    def value_of(self, handle: str) -> str:
        return self._read_field(self._wda.element_value, handle)

    def _read_field(self, read: Callable[[str], T], handle: str) -> T:
        """A field that has passed the keyboard on, as a code box does, can still be read back."""
        with _reading(), self._trees.past_banner():
            try:
                return read(handle)
            except WdaError as error:
                if error.kind != "stale element reference" or not self._wda.find_again(handle):
                    raise
            return read(handle)

    def appearance(self) -> str:
        with _reading():
            return str(self._wda.device_info().get("userInterfaceStyle"))

    def read_clipboard(self) -> str:
        with _reading():
            return self._wda.clipboard()

    def can_send(self, command: Command) -> bool:
        return self._host is not None or not isinstance(command, commands.HostCommand)

    def send(self, command: Command) -> None:
        relays_point = isinstance(command, commands.ClientRequest) and command.by_point
        if (relays_point or isinstance(command, _BY_POINT)) and (tree := self._trees.last):
            # A twin's pictures may have any shape, and its touches do not depend on them.
            require_full_screen(tree.root.rect, None if self._reports_idle else self._last_png)
        try:
            with self._trees.past_banner() if isinstance(command, _SEARCHING) else nullcontext():
                self._send(command)
        except WdaError as error:
            raise _explained(command, error) or _neutral(error) from None

    def _send(self, command: Command) -> None:
        wda, host = self._wda, self._host
        match command:
            case commands.Tap(point):
                wda.tap(point)
            case commands.TapElement(kind, name, frame, point):
                named = self._located(wda.elements_named(kind, name))
                found = _first(each for each in named if same_rect(each.frame, frame))
                if found.is_hosted:  # XCTest might measure from the frame that it reports.
                    wda.tap(point)
                else:
                    wda.tap_element(found.handle, Point(point.x - frame.x, point.y - frame.y))
            case commands.DoubleTap(point):
                wda.double_tap(point)
            case commands.LongPress(point, seconds):
                wda.hold(point, seconds)
            case commands.Stroke(start, end, hold, move, rest):
                wda.stroke(start, end, hold=hold, move=move, rest=rest)
            case commands.AnswerAlert(button):
                wda.press_alert_button(button)
            case commands.ScrollTo(kind, ordinal, frame):
                nth = self._located(wda.nth_of_type(kind, ordinal))
                wda.scroll_to(_first(each for each in nth if same_rect(each.frame, frame)).handle)
            case commands.TypeText(_, text, slowly=True):
                wda.keys_slowly(text)
            case commands.TypeText(str(handle), text):
                wda.send_value(handle, text)
            case commands.TypeText(_, text):
                wda.keys(text)
            case commands.ClearField(handle):
                wda.clear_element(handle)
            case commands.PressReturn():
                wda.keys("\n")
            case commands.DismissKeyboard():
                wda.dismiss_keyboard()
            case commands.Adjust(kind, area, beneath, value):
                # WDA lists them in tree order, those that a sheet covers included.
                controls = self._located(wda.elements_of_type(kind))
                here = (each for each in controls if area.contains(each.frame.center))
                wda.send_value(_first(islice(here, beneath, None)).handle, value)
            case commands.PressButton(button):
                self._press(button)
            case commands.Launch(app, arguments, environment):
                with self._switching_to(app):
                    wda.launch(app, arguments, environment)
            case commands.Terminate(app):
                wda.terminate(app)
            case commands.OpenUrl(url, app):
                with self._switching_to(app):
                    wda.open_url(url, app)
            case commands.Rotate(orientation):
                wda.rotate(orientation)
            case commands.SetClipboard(text):
                wda.set_clipboard(text)
            case commands.ClientRequest(_, deliver):
                deliver()
            case commands.Install(path) if host:
                host.install(path)
            case commands.SetPermission(app, service, grant) if host:
                host.set_permission(app, service, grant=grant)
            case commands.SetAppearance(appearance) if host:
                host.set_appearance(appearance)
            case commands.SetLocation(latitude, longitude) if host:
                host.set_location(latitude, longitude)
            case commands.CleanStatusBar() if host:
                host.clean_status_bar()
            case commands.ResetApp(app) if host:
                host.reset_app(app)
            case commands.ResetKeychain() if host:
                host.reset_keychain()
            case commands.ResetPermission(app, service) if host:
                host.reset_permission(app, service)
            case commands.AddMedia(path) if host:
                host.add_media(path)
            case commands.Push(app, payload) if host:
                host.push(app, payload)
            case commands.FaceId(event) if host:
                host.face_id(event)
            case _:
                raise TypeError(f"WDA cannot send {command}")

    def _located(self, handles: list[str]) -> Iterator[_Located]:
        source = self._trees.hosting_source()
        for handle in handles:
            given = self._wda.element_rect(handle)
            frame = on_screen(given, source)
            yield _Located(handle, frame, is_hosted=frame != given)

    def _switching_to(self, app: str | None) -> AbstractContextManager[None]:
        return self._trees.switching_to(app) if app and self._is_a_phone else nullcontext()

    def _press(self, button: str) -> None:
        self._wda.press(_BUTTONS[button])
        if button == "home":
            try:
                # Without this, the next read waits a minute for the app that went to the background.
                self._wda.activate(SPRINGBOARD)
            except NotSent:
                raise OutcomeUnknown(f"WDA at {self.url} went away after Home was pressed.") from None


def _first(elements: Iterator[_Located]) -> _Located:
    if found := next(elements, None):
        return found
    raise ElementGone("The element moved, so it was not touched.", code="moved")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except WdaError as error:
        raise (_neutral(error) if error.is_refusal else error) from None


def _explained(command: Command, error: WdaError) -> Declined | None:
    """WDA has only a general error for these refusals, so the command and the text have to tell."""
    match command:
        case _ if error.kind in ("invalid session id", "timeout"):
            return None
        case commands.AnswerAlert() if error.kind in ("no such alert", "unknown command"):
            return NoAlert("The device sees no alert.", code="no_alert")
        case commands.ScrollTo():  # Whatever it did, it only scrolled.
            return Declined(f"The device did not scroll to the element. {error}")
        case commands.Adjust() if options := _OPTIONS.search(error.detail):
            return Declined(f"The wheel has no such value. It has: {options[1][:2000]}.", code="bad_value")
        case commands.Launch(app):
            web = is_web_app(app)
            what = "address, and that its server is running" if web else "bundle id, and that it is installed"
            return Declined(f"{app} did not open. Check the {what}. {error}", code="app_missing")
        case commands.OpenUrl(url):
            return Declined(f"No app opened {url}. {error}", code="url_refused")
        case commands.PressButton() if "not supported" in str(error):
            return Declined("A simulator has no volume buttons.", code="unsupported")
        case commands.Rotate(orientation) if "Unable To Rotate" in str(error):
            return Declined(
                f"The app did not turn to {orientation}. Check that it supports that.", code="not_set"
            )
    return None


def _neutral(error: WdaError) -> LabError:
    if error.kind == "unknown command":
        return OutdatedDriver(f"This WDA lacks the command. Update it. {error}")
    if error.is_refusal:
        kind = ElementGone if error.kind == "stale element reference" else Declined
        return kind(f"The device turned the action down. {error}")
    return OutcomeUnknown(f"{error} The action may have landed, so it is not sent again.")

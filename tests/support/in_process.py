"""A second Driver. It calls a virtual phone's own methods, with no HTTP and none of WDA's routes."""

import base64
import json

from lab.devices.provider import Device
from lab.drivers import commands
from lab.drivers.driver import Declined, ElementGone, NoAlert, Timing, same_rect
from lab.drivers.identity import Identity
from lab.screens.geometry import Rect
from lab.screens.springboard import SPRINGBOARD
from lab.screens.tree import parse_source
from lab.virtual.app import Adjust, Keys, Launch, Touch
from lab.virtual.apps.catalogue import built_in_apps
from lab.virtual.cache import ByteCache
from lab.virtual.draw.camera import Camera
from lab.virtual.elements import TEXT_INPUTS, Point
from lab.virtual.errors import WdaError
from lab.virtual.options import Setup
from lab.virtual.phone import Phone
from lab.virtual.wda.session import identities
from lab.virtual.wda.source import Source, snapshot
from lab.virtual.wda.w3c import stroke

CAMERA, SOURCES = Camera(), ByteCache(2_000_000)


class InProcessDriver:
    timing, pixels_can_lag, url, session_id = Timing(), False, "in-process", None

    def __init__(self):
        self.phone = Phone(Setup(), built_in_apps())

    # It is its own slot.

    def fresh(self, needs):
        return Device(url=self.url, name="In process", made_by_lab=True, clean=True, driver=lambda: self)

    def discard(self):
        pass

    def identify(self):
        blank = dict.fromkeys(("name", "os", "locale", "wda_version", "nonce"), "")
        return Identity(url=self.url, has_simulator_version=True, says_simulator=True, virtual=True, **blank)

    def open(self):
        pass

    def close(self, *, tidily):
        pass

    def _front(self):
        screen = self.phone.screen()
        return (SPRINGBOARD, screen.alert) if screen.alert else (self.phone.foreground, screen.view.root)

    def _handles(self):
        app, root = self._front()
        return {handle: element for element, handle in identities(root, app).items()}

    def _element(self, handle):
        if element := self._handles().get(handle):
            return element
        raise ElementGone("The element has gone.")

    def read_tree(self):
        app, root = self._front()
        source = Source(snapshot(root, 50), app, self.phone.running[app].pid, "json")
        return parse_source(json.loads(source.encoded(SOURCES)), app=app)

    def screenshot(self):
        screen = self.phone.screen()
        marks = (*screen.view.marks, *screen.view.late_marks(), *screen.overlay.marks)
        return base64.b64decode(
            CAMERA.screenshot(marks, screen.view.root.box, self.phone.device.setup.model.scale)
        )

    def is_idle(self):
        return self.phone.screen().view.at_rest

    def fleeting_texts(self):
        return []

    def is_running(self, app):
        return app in self.phone.running

    def focus(self):
        focus = self.phone.screen().view.focus
        fields = ((handle, each) for handle, each in self._handles().items() if each.kind in TEXT_INPUTS)
        return next((handle for handle, each in fields if focus and each.box == focus.box), None)

    def frame_of(self, handle):
        return Rect(*self._element(handle).box)

    def value_of(self, handle):
        return self._element(handle).value or ""

    def appearance(self):
        return self.phone.device.appearance

    def read_clipboard(self):
        return self.phone.device.clipboard.decode()

    def can_send(self, command):
        return True

    def send(self, command):
        self.phone.begin(type(command).__name__)
        try:
            self._apply(command, self.phone, self.phone.device)
        except WdaError as error:
            codes = {commands.Launch: "app_missing", commands.OpenUrl: "url_refused"}
            raise Declined(str(error), code=codes.get(type(command))) from None

    def _touch(self, kind, point):
        self.phone.send(Touch(kind, Point(*point), Point(*point)))

    def _apply(self, command, phone, device):
        root = self._front()[1]
        match command:
            case commands.Tap(point):
                self._touch("tap", point)
            case commands.TapElement(kind, _, frame, point):
                if not any(same_rect(each.box, frame) for each in root.find(kind)):
                    raise ElementGone("The element moved.", code="moved")
                self._touch("tap", point)
            case commands.DoubleTap(point):
                self._touch("double", point)
            case commands.LongPress(point, seconds):
                phone.send(stroke(Point(*point), Point(*point), seconds))
            case commands.Stroke(start, end, hold):
                phone.send(stroke(Point(*map(round, start)), Point(*map(round, end)), hold))
            case commands.ScrollTo():
                raise Declined("This driver only drags.")
            case commands.AnswerAlert(label):
                if not (alerts := root.find("Alert", "Sheet")):
                    raise NoAlert("There is no alert.")
                self._touch("tap", next(b for b in alerts[0].find("Button") if b.label == label).box.centre)
            case commands.TypeText(_, text):
                phone.send(Keys(text))
            case commands.ClearField(handle):
                phone.send(Keys("\b" * len(self.value_of(handle))))
            case commands.PressReturn():
                phone.send(Keys("\n"))
            case commands.DismissKeyboard():
                raise Declined("An iPhone's keyboard has no key that hides it.")
            case commands.Adjust(kind, area, beneath, value):
                control = [each for each in root.find(kind) if area.contains(each.box.centre)][beneath]
                handle = next(name for name, each in self._handles().items() if each is control)
                phone.send(Adjust(control, value))
                if kind == "PickerWheel" and self.value_of(handle) != value:
                    raise Declined(f"The wheel has no value {value!r}.")
            case commands.PressButton("home"):
                phone.press_home()
            case commands.PressButton():
                raise Declined("A simulator has no volume buttons.", code="unsupported")
            case commands.Launch(app, arguments, environment):
                phone.activate(app, Launch(tuple(arguments), dict(environment)))
            case commands.Terminate(app):
                phone.terminate(app)
            case commands.OpenUrl(url, app):
                phone.open_url(url, app)
            case commands.Rotate(orientation):
                before, device.orientation = device.orientation, orientation.upper()
                box = self._front()[1].box
                if (box.width > box.height) != (orientation == "landscape"):
                    device.orientation = before
                    raise Declined("The app does not turn.", code="not_set")
            case commands.SetClipboard(text):
                device.clipboard = text.encode()
            case commands.SetPermission(app, service, grant):
                device.set_permission(app, service, grant)
            case commands.SetAppearance(appearance):
                device.appearance = appearance
            case commands.SetLocation(latitude, longitude):
                device.location = latitude, longitude
            case commands.CleanStatusBar():
                device.clean_status_bar = True
            case _:
                raise NotImplementedError(command)

"""The screen and the hardware."""

import base64
import re

from lab.virtual.elements import Box
from lab.virtual.errors import InvalidArgument, InvalidElementState, WdaError
from lab.virtual.phone import Screen
from lab.virtual.springboard import SPRINGBOARD
from lab.virtual.wda.routing import Call, Routes
from lab.virtual.wda.source import Source, failed_snapshot, snapshot

ORIENTATIONS = (
    "PORTRAIT",
    "LANDSCAPE",
    "UIA_DEVICE_ORIENTATION_LANDSCAPERIGHT",
    "UIA_DEVICE_ORIENTATION_PORTRAIT_UPSIDEDOWN",
)
routes = Routes()


@routes.add("GET /source", scope="both")
def source(call: Call) -> bytes:
    form = call.body.text("format", "xml").lower()
    if form not in ("xml", "json", "description"):
        raise InvalidArgument(f"Unknown source format {form!r}. Use xml, json or description.")
    scope = call.body.text("scope", "")
    if not re.fullmatch(r"([A-Za-z_][\w.-]*)?", scope):
        raise InvalidArgument(f"The scope {scope!r} is not an XML tag name.")
    excluded = frozenset(call.body.text("excluded_attributes", "").split(","))
    bundle_id, root = call.active()
    if "bad-snapshot" in call.faults:
        root = failed_snapshot(root)
    pid = call.phone.running[bundle_id].pid
    return Source(snapshot(root, call.depth), bundle_id, pid, form, excluded, scope).encoded(
        call.runner.sources
    )


@routes.add("GET /screenshot", scope="both", queued=False)
def screenshot(call: Call) -> bytes:
    call.phone.device.frames += 1
    screen = call.phone.screen()
    screen.screenshot = screen.screenshot or _photograph(call, screen, screen.view.root.box)
    return screen.screenshot


@routes.add("GET /element/:element/screenshot", "GET /screenshot/:element", name="screenshot")
def element_screenshot(call: Call) -> bytes:
    element, screen = call.element(), call.phone.screen()
    box, whole = element.box, screen.view.root.box
    area = Box(box.x, box.y, min(box.width, whole.width), min(box.height, whole.height))
    if area.width <= 0 or area.height <= 0:
        raise InvalidElementState("The element has no area to take a screenshot of.")
    return _photograph(call, screen, area)


def _photograph(call: Call, screen: Screen, area: Box) -> bytes:
    marks = (*screen.view.marks, *screen.view.late_marks(), *screen.overlay.marks)
    return b'"%b"' % call.runner.camera.screenshot(marks, area, call.phone.device.setup.model.scale)


def _size(box: Box) -> dict[str, int]:
    return {"width": box.width, "height": box.height}


@routes.add("GET /window/size", scope="both")
def window_size(call: Call) -> object:
    return _size(call.element().box)


@routes.add("GET /wda/screen", scope="both")
def screen_info(call: Call) -> object:
    screen = call.phone.screen()
    box = screen.view.root.box
    return {
        "scale": call.phone.device.setup.model.scale,
        "screenSize": _size(box),
        "statusBarSize": _size(box._replace(height=screen.overlay.top)),
    }


@routes.add("GET /wda/device/info", scope="both")
def device_info(call: Call) -> object:
    device, identity = call.phone.device, call.runner.identity
    return {
        "isSimulator": not identity.as_device,
        "name": f"Virtual phone ({device.setup.model.name})",
        "model": "iPhone",
        "uuid": identity.udid,
        "currentLocale": device.setup.locale,
        "timeZone": "UTC",
        "userInterfaceIdiom": 0,
        "userInterfaceStyle": device.appearance,
        "thermalState": 0,
    }


@routes.add("GET /wda/batteryInfo")
def battery(call: Call) -> object:
    return {"level": 1, "state": 3}


@routes.add("POST /wda/homescreen", scope="bare", acts=True)
def home_screen(call: Call) -> None:
    call.phone.activate(SPRINGBOARD)


@routes.add("POST /wda/pressButton", acts=True)
def press_button(call: Call) -> None:
    name = call.body.text("name")
    call.phone.journal[-1]["button"] = name
    supported = ["home", "volumeUp", "volumeDown"] if call.runner.identity.as_device else ["home"]
    if name.lower() not in map(str.lower, supported):
        raise WdaError(f"The button {name!r} is not supported. Use: {', '.join(supported)}.")
    if name.lower() == "home":
        call.phone.press_home()


@routes.add("POST /wda/lock", scope="both", acts=True)
def lock(call: Call) -> None:
    call.phone.locked = True


@routes.add("POST /wda/unlock", scope="both", acts=True)
def unlock(call: Call) -> None:
    call.phone.locked = False


@routes.add("GET /wda/locked", scope="both")
def locked(call: Call) -> bool:
    return call.phone.locked


@routes.add("POST /wda/setPasteboard", scope="both", acts=True)
def set_pasteboard(call: Call) -> None:
    try:
        call.phone.device.clipboard = base64.b64decode(call.body.text("content"))
    except ValueError:
        raise InvalidArgument("Cannot decode the pasteboard content from base64") from None


@routes.add("POST /wda/getPasteboard", scope="both")
def get_pasteboard(call: Call) -> str:
    return base64.b64encode(call.phone.device.clipboard).decode()


@routes.add("GET /orientation", scope="both")
def orientation(call: Call) -> str:
    box = call.element().box
    return "LANDSCAPE" if box.width > box.height else "PORTRAIT"


@routes.add("POST /orientation", scope="both", acts=True)
def rotate(call: Call) -> None:
    wanted, device = call.body.text("orientation").upper(), call.phone.device
    if wanted in ORIENTATIONS:
        before, device.orientation = device.orientation, wanted
        if str(orientation(call)) in wanted:
            # WDA looks once, after waiting for animations only as long as this setting allows.
            if before != wanted and device.setup.animation and not call.setting("animationCoolOffTimeout"):
                raise WdaError("Unable To Rotate Device")
            return
        device.orientation = before
    raise WdaError("Unable To Rotate Device")

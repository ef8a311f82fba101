"""The /simlab routes: what `simctl` does for a simulator, and ground truth for tests."""

import time
from functools import partial

import msgspec

from lab.virtual.app import Watchful
from lab.virtual.device import BANNER_SECONDS, Banner
from lab.virtual.errors import InvalidArgument
from lab.virtual.options import APPEARANCES
from lab.virtual.wda.routing import Call, Routes
from lab.virtual.web.site import Site

routes = Routes()
_control = partial(routes.add, scope="bare", queued=False)


class _Aps(msgspec.Struct):
    alert: str | dict[str, object] = ""


class _Payload(msgspec.Struct):
    aps: _Aps


@_control("POST /simlab/reset")
def reset(call: Call) -> object:
    if "dirty-reset" not in call.faults:
        call.runner.reset(call.body)
    return {"clean": True}


@_control("GET /simlab/state")
def state(call: Call) -> object:
    return call.phone.state()


@_control("POST /simlab/snapshot")
def snapshot(call: Call) -> str | None:
    return call.runner.snapshots.take(call.phone)


@_control("POST /simlab/restore")
def restore(call: Call) -> bool:
    if phone := call.runner.snapshots.restore(call.body.text("name")):
        call.runner.phone = phone
    return phone is not None


@_control("GET /simlab/idle")
def idle(call: Call) -> bool:
    screen = call.phone.screen()
    return screen.view.at_rest and not screen.banner


@_control("GET /simlab/fleeting")
def fleeting(call: Call) -> list[str]:
    app = call.phone.apps.get(call.phone.front)
    return app.fleeting_texts() if isinstance(app, Watchful) else []


@_control("POST /simlab/faults")
def faults(call: Call) -> None:
    call.body.allow_only("faults")
    call.runner.faults = call.runner.parse_faults(call.body.get("faults", list), call.phone.device.setup.seed)


@_control("POST /simlab/permission")
def permission(call: Call) -> None:
    call.body.allow_only("bundleId", "service", "grant")
    bundle_id = call.body.choice("bundleId", call.phone.versions)
    call.phone.device.set_permission(bundle_id, call.body.text("service"), call.body.get("grant", bool))
    call.phone.clean = False


@_control("POST /simlab/forget")
def forget(call: Call) -> None:
    body, phone = call.body, call.phone
    body.allow_only("what", "bundleId", "service")
    what = body.choice("what", ("data", "keychain", "permission"))
    if what == "keychain":
        phone.device.keychain.clear()
    elif what == "permission":
        phone.device.set_permission(body.choice("bundleId", phone.versions), body.text("service"), None)
    else:
        phone.terminate(bundle_id := body.choice("bundleId", phone.versions))
        phone.device.set_permission(bundle_id, "all", None)
        phone.apps[bundle_id].reset(phone.device)
    phone.clean = False


@_control("POST /simlab/media")
def add_media(call: Call) -> None:
    call.body.allow_only("name")
    call.phone.device.media.append(call.body.text("name"))
    call.phone.clean = False


@_control("POST /simlab/install")
def install(call: Call) -> None:
    call.body.allow_only("bundleId", "version")
    phone = call.phone
    bundle_id = call.body.choice("bundleId", phone.apps)
    phone.versions[bundle_id] = call.body.text("version", phone.versions.get(bundle_id, "1.0"))
    phone.terminate(bundle_id)
    phone.clean = False


@_control("POST /simlab/web")
def install_web_app(call: Call) -> None:
    call.runner.install_web_app(Site.parse(call.body))


@_control("POST /simlab/device")
def set_device(call: Call) -> None:
    body, device = call.body, call.phone.device
    body.allow_only("appearance", "latitude", "longitude", "cleanStatusBar")
    appearance = body.choice("appearance", APPEARANCES, device.appearance)
    clean_status_bar = body.get("cleanStatusBar", bool, device.clean_status_bar)
    if "latitude" in body or "longitude" in body:
        device.location = (
            body.number("latitude", low=-90, high=90),
            body.number("longitude", low=-180, high=180),
        )
    device.appearance, device.clean_status_bar = appearance, clean_status_bar
    call.phone.clean = False


@_control("POST /simlab/notify")
def notify(call: Call) -> None:
    call.body.allow_only("bundleId", "text", "seconds")
    text = call.body.text("text")
    if not text:
        raise InvalidArgument("A notification needs some 'text'.")
    seconds = call.body.number("seconds", BANNER_SECONDS)
    call.phone.device.banner = Banner(call.body.choice("bundleId", call.phone.versions), text, seconds)
    call.phone.clean = False


@_control("POST /simlab/push")
def push(call: Call) -> None:
    call.body.allow_only("bundleId", "payload")
    bundle_id, device = call.body.choice("bundleId", call.phone.versions), call.phone.device
    try:
        alert = msgspec.json.decode(call.body.text("payload"), type=_Payload).aps.alert
    except msgspec.DecodeError as error:
        raise InvalidArgument(f"The payload is no notification: {error}.") from None
    parts = [alert] if isinstance(alert, str) else [alert.get(key) for key in ("title", "subtitle", "body")]
    if text := ", ".join(str(part) for part in parts if part):
        if not device.permissions.get(bundle_id, {}).get("notifications", bundle_id.startswith("com.apple.")):
            raise InvalidArgument(
                f"{bundle_id} may not show notifications. Answer its request with `alert: Allow` first."
            )
        device.banner = Banner(bundle_id, text)
    device.log(bundle_id, "Received a push notification")
    call.phone.clean = False


@_control("POST /simlab/faceId")
def face_id(call: Call) -> None:
    call.body.allow_only("event")
    event = call.body.choice("event", ("enrolled", "unenrolled", "match", "mismatch"))
    if event.endswith("match"):
        call.phone.device.show_face(matches=event == "match")
    else:
        call.phone.device.face_enrolled = event == "enrolled"
    call.phone.clean = False


@_control("GET /simlab/logs")
def logs(call: Call) -> object:
    bundle_id = call.body.choice("bundleId", call.phone.apps)
    entries = [(time.monotonic() - at, text) for at, text in list(call.phone.device.logs[bundle_id])]
    log = "\n".join(text for _, text in entries)
    return {"log": log, "entries": entries, "crash": call.phone.crashes.get(bundle_id)}

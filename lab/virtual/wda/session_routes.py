"""Status, sessions, settings and apps."""

from lab.virtual.app import Launch
from lab.virtual.arguments import Arguments
from lab.virtual.errors import InvalidArgument, SessionNotCreated, WdaError
from lab.virtual.wda.routing import Call, Routes
from lab.virtual.wda.session import Session

IOS_VERSION, WDA_VERSION = "26.0", "16.7.3"
STOPPED, BACKGROUND, FOREGROUND = 1, 3, 4
routes = Routes()


@routes.add("GET /status", scope="bare", queued=False)
def status(call: Call) -> object:
    identity = call.runner.identity
    ios = {"ip": identity.address} | ({} if identity.as_device else {"simulatorVersion": IOS_VERSION})
    build = {
        "time": "Jan  1 2026 09:41:00",
        "version": WDA_VERSION,
        "productBundleIdentifier": "com.facebook.WebDriverAgentRunner",
    }
    if identity.upgraded_at:
        build["upgradedAt"] = identity.upgraded_at
    return {
        "ready": True,
        "message": "WebDriverAgent is ready to accept commands",
        "state": "success",
        "device": "iphone",
        "os": {
            "name": "iOS",
            "version": IOS_VERSION,
            "sdkVersion": IOS_VERSION,
            "testmanagerdVersion": 65535,
        },
        "ios": ios,
        "build": build,
        "simlab": {"virtual": True, "rehearsal": identity.as_device, "udid": identity.udid},
    }


@routes.add("GET /wda/healthcheck", scope="bare", acts=True)
def healthcheck(call: Call) -> None:
    """WDA proves that it can act by pressing Home."""
    call.phone.press_home()


def _capabilities(body: Arguments) -> Arguments:
    if not isinstance(body.values.get("capabilities"), dict):
        raise SessionNotCreated("'capabilities' is mandatory to create a new session")
    given = body.nested("capabilities")
    first = Arguments((given.get("firstMatch", list, []) or [{}])[0], "'firstMatch'")
    merged = given.nested("alwaysMatch").values | first.values
    return Arguments({key.removeprefix("appium:"): value for key, value in merged.items()}, "'capabilities'")


def _launch(given: Arguments) -> Launch:
    return Launch(tuple(given.texts("arguments")), given.mapping("environment"))


def _described(session: Session) -> object:
    return {"sessionId": session.id, "capabilities": {"device": "iphone", "sdkVersion": IOS_VERSION}}


@routes.add("POST /session", scope="bare")
def create_session(call: Call) -> object:
    call.runner.end_session()
    wanted, phone = _capabilities(call.body), call.phone
    session = Session(
        pinned=wanted.text("bundleId", "") or None, terminates=wanted.get("shouldTerminateApp", bool, True)
    )
    session.settings["defaultAlertAction"] = wanted.text("defaultAlertAction", "")
    try:
        if session.pinned:
            phone.begin("session")
            if wanted.get("forceAppLaunch", bool, True):
                phone.terminate(session.pinned)
            phone.activate(session.pinned, _launch(wanted))
        if "initialUrl" in wanted:
            phone.open_url(wanted.text("initialUrl"), session.pinned)
    except WdaError as error:
        raise SessionNotCreated(str(error)) from None
    call.runner.session = session
    return _described(session)


@routes.add("GET /", name="capabilities")
def read_session(call: Call) -> object:
    return _described(call.own_session)


@routes.add("DELETE /", name="quit", queued=False)
def delete_session(call: Call) -> None:
    call.runner.end_session()


@routes.add("POST /timeouts")
def timeouts(call: Call) -> None:
    """WDA accepts and ignores them."""


@routes.add("GET /appium/settings", "POST /appium/settings")
def settings(call: Call) -> object:
    current, given = call.own_session.settings, call.body.nested("settings")
    known = {key: value for key, value in given.values.items() if key in current and value is not None}
    if "snapshotMaxDepth" in known:
        known["snapshotMaxDepth"] = int(given.number("snapshotMaxDepth", low=0, high=2**63))
    current.update(known)
    return current


@routes.add("POST /wda/apps/launch", acts=True)
def launch(call: Call) -> None:
    _bring_forward(call, _launch(call.body))


@routes.add("POST /wda/apps/activate", acts=True)
@routes.add("POST /wda/apps/launchUnattached", scope="bare", acts=True)
def activate(call: Call) -> None:
    _bring_forward(call, None)


def _bring_forward(call: Call, launch: Launch | None) -> None:
    bundle_id = call.body.text("bundleId")
    call.phone.journal[-1]["bundleId"] = bundle_id
    try:
        call.phone.require(bundle_id)
    except WdaError as error:  # Only a launch through XCTest gives a missing app an error of its own.
        raise (InvalidArgument(str(error)) if call.session else error) from None
    call.phone.activate(bundle_id, launch)
    if call.session and call.session.pinned == bundle_id:
        call.session.expects_running = True


@routes.add("POST /wda/apps/terminate", acts=True)
def terminate(call: Call) -> bool:
    bundle_id = call.body.text("bundleId")
    call.phone.journal[-1]["bundleId"] = bundle_id
    if call.own_session.pinned == bundle_id:
        call.own_session.expects_running = False
    return call.phone.terminate(bundle_id)


@routes.add("POST /wda/apps/state")
def app_state(call: Call) -> int:
    bundle_id = call.body.text("bundleId")
    if bundle_id not in call.phone.running:
        return STOPPED
    return FOREGROUND if bundle_id == call.phone.foreground else BACKGROUND


@routes.add("GET /wda/apps/list")
def active_apps(call: Call) -> object:
    front = call.phone.foreground
    return [{"pid": call.phone.running[front].pid, "bundleId": front}]


@routes.add("GET /wda/activeAppInfo", scope="both")
def active_app(call: Call) -> object:
    bundle_id, _ = call.active()
    process = call.phone.running[bundle_id]
    arguments = {"args": process.launch.arguments, "env": process.launch.environment}
    return {"pid": process.pid, "bundleId": bundle_id, "name": "", "processArguments": arguments}


@routes.add("POST /wda/deactivateApp", acts=True)
def deactivate(call: Call) -> None:
    """The app goes to the background and comes back as it was."""
    call.check_app_is_alive()


@routes.add("POST /url", acts=True)
def open_url(call: Call) -> None:
    url = call.body.text("url")
    if ":" not in url:
        raise InvalidArgument(f"{url!r} is not a valid URL")
    call.phone.journal[-1]["url"] = url
    call.phone.open_url(url, call.body.text("bundleId", ""))

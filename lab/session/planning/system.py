"""Moves that need no element: buttons, apps, links and the device's state."""

from lab.devices.provider import Controls
from lab.drivers.wda.client import WdaError
from lab.errors import StepFailed
from lab.screens.geometry import Point
from lab.screens.springboard import SPRINGBOARD
from lab.screens.targets import Target
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, StepContext, require_no_alert, tap, touchable
from lab.tasks.actions import Clipboard, Install, Open, OpenUrl, Permission, Press, SetDevice, Terminate
from lab.tasks.web import is_web_app

BACK_BUTTON = Target(id="BackButton")


def plan_press(action: Press, view: View, context: StepContext) -> Plan:
    wda = context.wda
    match action.button:
        case "home":
            return Plan(send=wda.go_home)
        case "back":
            return _plan_back(view, context)
        case "return":
            if not any(element.is_input for element in view.screen.elements):
                require_no_alert(view)  # Return would press its default button.
            if not view.screen.keyboard and not wda.focused_element():
                raise StepFailed("No keyboard is showing, so return was not pressed.", code="no_focus")
            return Plan(send=lambda: wda.keys("\n"))
        case "dismiss_keyboard":
            return Plan(send=wda.dismiss_keyboard if view.screen.keyboard else None)
    return Plan(
        send=lambda: _press_volume("volumeUp" if action.button == "volume_up" else "volumeDown", context)
    )


def plan_open(action: Open, context: StepContext) -> Plan:
    if action.app == SPRINGBOARD:
        return Plan(send=context.wda.go_home)

    def send() -> None:
        try:
            if action.fresh:
                context.wda.terminate(action.app)
            context.launch(action.app)
        except WdaError as error:
            if error.kind == "invalid session id":
                raise
            web = is_web_app(action.app)
            what = "address, and that its server is running" if web else "bundle id, and that it is installed"
            raise StepFailed(
                f"{action.app} did not open. Check the {what}. {error}", code="app_missing"
            ) from None

    def verify(view: View) -> None:
        front = view.screen.app
        if front != action.app and not (front == SPRINGBOARD and view.screen.alert):
            raise StepFailed(
                f"{action.app} did not come to the front; {front} is there. Check the bundle id.",
                code="app_missing",
            )

    return Plan(send=send, verify=verify)


def plan_open_url(action: OpenUrl, context: StepContext) -> Plan:
    def send() -> None:
        try:
            context.wda.open_url(action.url, action.app)
        except WdaError as error:
            if error.kind == "invalid session id":
                raise
            raise StepFailed(f"No app opened {action.url}. {error}", code="url_refused") from None

    return Plan(send=send)


def plan_terminate(action: Terminate, context: StepContext) -> Plan:
    return Plan(send=lambda: context.wda.terminate(action.app))


def plan_install(action: Install, context: StepContext) -> Plan:
    controls = _controls(context)
    return Plan(send=lambda: controls.install(context.local_path(action.path)))


def plan_permission(action: Permission, view: View | None, context: StepContext) -> Plan:
    controls, app = _controls(context), action.app or context.task.app

    def send() -> str | None:
        controls.set_permission(app, action.service, grant=action.grant)
        if view and view.screen.app == app and not context.wda.is_running(app):
            context.launch(app)
            return "iOS quit the app to apply this, so it was started again."
        return None

    return Plan(send=send)


def plan_device(action: SetDevice, context: StepContext) -> Plan:
    if action.appearance or action.latitude is not None or action.clean_status_bar:
        _controls(context)

    def send() -> None:
        if action.orientation:
            _rotate(action.orientation, context)
        if action.appearance:
            _controls(context).set_appearance(action.appearance)
        if action.latitude is not None and action.longitude is not None:
            _controls(context).set_location(action.latitude, action.longitude)
        if action.clean_status_bar:
            _controls(context).clean_status_bar()

    return Plan(send=send)


def plan_clipboard(action: Clipboard, view: View | None, context: StepContext) -> Plan:
    text = action.text
    if text is not None:
        return Plan(send=lambda: context.wda.set_clipboard(text))
    if view:
        require_no_alert(view)  # A blocked read makes WDA accept whatever alert is up.
    return Plan(send=context.wda.clipboard)


def _press_volume(button: str, context: StepContext) -> None:
    try:
        context.wda.press(button)
    except WdaError as error:
        if "not supported" not in str(error):
            raise
        raise StepFailed("A simulator has no volume buttons.", code="unsupported") from None


def _rotate(orientation: str, context: StepContext) -> None:
    try:
        context.wda.rotate(orientation)
    except WdaError as error:
        if "Unable To Rotate" not in str(error):
            raise
        raise StepFailed(
            f"The app did not turn to {orientation}. Check that it supports that.", code="not_set"
        ) from None


def _plan_back(view: View, context: StepContext) -> Plan:
    require_no_alert(view)
    if view.find_all(BACK_BUTTON):
        element, point = touchable(view, BACK_BUTTON)
        return Plan(send=lambda: tap(element, point, view, context), element=element, point=point)
    size = view.screen.size
    start, end = Point(1, size.height * 0.4), Point(size.width * 0.8, size.height * 0.4)
    return Plan(send=lambda: context.wda.stroke(start, end, hold=0, move=0.25, rest=0), point=start)


def _controls(context: StepContext) -> Controls:
    if context.controls is None:
        raise StepFailed(
            "WDA alone cannot do this, and the lab does not manage this device. "
            "Use --on virtual or --on apple.",
            code="unsupported",
        )
    return context.controls

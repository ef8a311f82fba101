"""Actions that need no element: buttons, apps, links and the device's state."""

import time
from dataclasses import replace

from lab.drivers import commands
from lab.errors import StepFailed
from lab.screens.geometry import Point
from lab.screens.springboard import SPRINGBOARD, asks_for_a_face
from lab.screens.targets import Target
from lab.session.observing.view import View
from lab.session.planning.plan import Done, Plan, Send, StepContext, require_no_alert, tap_on, touchable
from lab.tasks.actions import Clipboard, Open, Pause, Permission, Press, SetDevice
from lab.tasks.maestro_steps import Reset

_KEYS = {"backspace": "\b", "tab": "\t"}
BACK_BUTTON = Target(id="BackButton")


def plan_press(action: Press, view: View, context: StepContext) -> Plan:
    match action.button:
        case "back":
            return _plan_back(action, view, context)
        case "return":
            if not any(element.is_input for element in view.screen.elements):
                require_no_alert(view)  # Return would press its default button.
            if not view.screen.keyboard and not context.device.focus():
                raise StepFailed("No keyboard is showing, so return was not pressed.", code="no_focus")
            return Plan(commands=[commands.PressReturn()])
        case "backspace" | "tab":
            if not view.screen.keyboard and not context.device.focus():
                require_no_alert(view)
                raise StepFailed(
                    f"No keyboard is showing, so {action.button} was not pressed.", code="no_focus"
                )
            return Plan(commands=[commands.TypeText(None, _KEYS[action.button] * action.times)])
        case "dismiss_keyboard":
            return Plan(commands=[commands.DismissKeyboard()] if view.screen.keyboard else [])
    return Plan(commands=[commands.PressButton(action.button)])


def plan_pause(action: Pause, context: StepContext) -> Plan:
    context.observer.settler.pause_until(time.monotonic() + action.seconds)
    context.observer.current(read_tree=True)
    return Plan()


def plan_open(action: Open, context: StepContext) -> Plan:
    if action.app == SPRINGBOARD:
        return Plan(commands=[commands.PressButton("home")])

    def verify(view: View) -> None:
        front = view.screen.app
        prompted = (front == SPRINGBOARD and view.screen.alert) or asks_for_a_face(view.screen.tree)
        if front != action.app and not prompted:
            raise StepFailed(
                f"{action.app} did not come to the front; {front} is there. Check the bundle id.",
                code="app_missing",
            )

    quit_first = [commands.Terminate(action.app)] if action.fresh else []
    launch = context.launch(action.app)
    if action.arguments is not None:
        launch = replace(launch, launch_arguments=action.arguments)
    return Plan(commands=[*quit_first, launch], verify=verify)


def plan_reset(action: Reset, context: StepContext) -> Plan:
    app = action.app or context.task.app
    if context.on_a_twin:
        return Plan(note="A twin holds nothing to clear.")
    if action.what not in ("data", "keychain"):
        return supported(context, commands.ResetPermission(app, action.what))
    return supported(context, commands.ResetApp(app) if action.what == "data" else commands.ResetKeychain())


def plan_permission(action: Permission, view: View | None, context: StepContext) -> Plan:
    app = action.app or context.task.app
    change = commands.SetPermission(app, action.service, action.grant)
    supported(context, change)

    def change_and_relaunch(send: Send) -> Done | None:
        send(change)
        if view and view.screen.app == app and not context.device.is_running(app):
            send(context.launch(app))
            return Done("iOS quit the app to apply this, so it was started again.")
        return None

    return Plan(procedure=change_and_relaunch)


def plan_device(action: SetDevice, context: StepContext) -> Plan:
    changes: list[commands.Command] = []
    if action.orientation:
        changes.append(commands.Rotate(action.orientation))
    if action.appearance:
        changes.append(commands.SetAppearance(action.appearance))
    if action.latitude is not None and action.longitude is not None:
        changes.append(commands.SetLocation(action.latitude, action.longitude))
    if action.clean_status_bar:
        changes.append(commands.CleanStatusBar())
    return supported(context, *changes)


def plan_clipboard(action: Clipboard, view: View | None, context: StepContext) -> Plan:
    if action.text is not None:
        return Plan(commands=[commands.SetClipboard(action.text)])
    if view:
        require_no_alert(view)  # To get at a blocked clipboard, the device accepts whatever alert is up.

    def read(send: Send) -> Done:
        text = context.device.read_clipboard()
        return Done(text, {"text": text})

    return Plan(procedure=read)


def supported(context: StepContext, *wanted: commands.Command) -> Plan:
    """Returns the plan that sends them, and raises unless this device can take them all."""
    if not all(map(context.device.can_send, wanted)):
        raise StepFailed(
            "Only a device that the lab manages can do this. Use --on virtual or --on apple.",
            code="unsupported",
        )
    return Plan(commands=wanted)


def _plan_back(action: Press, view: View, context: StepContext) -> Plan:
    require_no_alert(view)
    if view.find_all(BACK_BUTTON):
        element, point = touchable(view, BACK_BUTTON)
        return Plan(commands=[tap_on(element, point, view, context)], element=element, point=point)
    if (backdrop := view.screen.backdrop) and backdrop.hit:
        return Plan(commands=[commands.Tap(backdrop.hit)], element=backdrop, point=backdrop.hit)
    size = view.screen.size
    start, end = Point(1, size.height * 0.4), Point(size.width * 0.8, size.height * 0.4)

    def swipe_back(send: Send) -> None:
        send(commands.Stroke(start, end))
        unchanged = context.observer.settle().screen.fingerprint == view.screen.fingerprint
        if unchanged and (
            context.device.is_idle() or not context.observer.next_change(context.task.patience(action))
        ):
            raise StepFailed(
                "There is nothing to go back to: this screen has no back button, and a swipe from its edge "
                "changed nothing. Tap the button that closes it.",
                code="no_back",
            )

    return Plan(procedure=swipe_back, point=start, settles=True)

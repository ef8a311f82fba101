"""Picks the planner for an action."""

from lab.drivers import commands
from lab.errors import StepFailed
from lab.screens.volatile import steady
from lab.session.observing.view import View
from lab.session.planning import (
    absence,
    checks,
    fields,
    maestro,
    scrolling,
    signals,
    system,
    touches,
    values,
)
from lab.session.planning.keeping import plan_read
from lab.session.planning.plan import Plan, StepContext, require_no_alert
from lab.session.planning.requests import plan_mock, plan_request
from lab.session.planning.scripts import plan_script
from lab.tasks import actions, maestro_steps
from lab.tasks.actions import Action, quoted
from lab.tasks.checks import Absent, LooksLike, Value, Visible
from lab.tasks.keeping import Read, Request
from lab.tasks.network import Mock
from lab.tasks.signals import FaceId, Push


def plan(action: Action, view: View | None, context: StepContext) -> Plan:
    """`view` is None only before the app has been launched. Raises StepFailed if the screen does not fit."""
    if view and action.screen is not None:
        _require_title(action.screen, view)
    match action:
        case actions.Open():
            return system.plan_open(action, context)
        case Request():
            return plan_request(action, context)
        case Mock():
            return plan_mock(action, context)
        case maestro_steps.Script():
            return plan_script(action, context)
        case maestro_steps.Holds():
            return checks.check_holds(action)
        case maestro_steps.Appearance():
            return checks.check_appearance(action, context)
        case maestro_steps.Reset():
            return system.plan_reset(action, context)
        case maestro_steps.AddMedia():
            return system.supported(context, commands.AddMedia(context.local_path(action.path)))
        case actions.OpenUrl():
            return Plan(commands=[commands.OpenUrl(action.url, action.app)])
        case actions.Terminate():
            return Plan(commands=[commands.Terminate(action.app)])
        case actions.Install():
            return system.supported(context, commands.Install(context.local_path(action.path)))
        case actions.Permission():
            return system.plan_permission(action, view, context)
        case actions.SetDevice():
            return system.plan_device(action, context)
        case actions.Clipboard():
            return system.plan_clipboard(action, view, context)
        case Push():
            return signals.plan_push(action, context)
        case FaceId():
            return signals.plan_face_id(action, view, context)
    if view is None:  # A tear-down, after a set-up that failed early.
        raise StepFailed("The app was never launched, so nothing was sent.", code="app_missing")
    planned = maestro.plan_selected(action, view, context) or _plan_on_screen(action, view, context)
    return maestro.marked(planned, action, view)


def _plan_on_screen(action: Action, view: View, context: StepContext) -> Plan:
    match action:
        case actions.Tap():
            return touches.plan_tap(action, view, context)
        case actions.Answer():
            return touches.plan_answer(action, view, context)
        case actions.Swipe():
            return touches.plan_swipe(action, view, context)
        case actions.Drag():
            return touches.plan_drag(action, view, context)
        case actions.Scroll():
            return scrolling.plan_scroll(action, view, context)
        case actions.Type():
            return fields.plan_type(action, view, context)
        case actions.Set():
            return values.plan_set(action, view, context)
        case actions.Press():
            return system.plan_press(action, view, context)
        case Absent():
            return absence.plan_absent(action, view, context)
        case actions.Wait(gone=True):
            return absence.check_gone(action.target, view)
        case Visible() | actions.Wait():
            return checks.check_visible(action.target, view)
        case actions.Pause():
            return system.plan_pause(action, context)
        case maestro_steps.Rest():
            return maestro.plan_rest(action, context)
        case Read():
            return plan_read(action, view, context)
        case Value():
            return checks.check_value(action, view)
        case LooksLike():
            from lab.session.planning.looks import check_looks

            return check_looks(action, view, context)
    raise TypeError(f"No planner for {action.verb}")


def _require_title(title: str, view: View) -> None:
    if steady(title) not in (steady(view.screen.title), steady(view.shown.title)):
        require_no_alert(view)
        raise StepFailed(
            f"This step belongs on the screen {quoted(title)}, but {quoted(view.shown.title)} is showing.",
            code="wrong_screen",
        )

"""Picks the planner for an action."""

from lab.errors import StepFailed
from lab.screens.volatile import steady
from lab.session.moves import absence, checks, fields, scrolling, system, touches, values
from lab.session.moves.move import Move, Stage, require_no_alert
from lab.session.sight.view import View
from lab.tasks import actions
from lab.tasks.actions import Action, quoted


def plan(action: Action, view: View | None, stage: Stage) -> Move:
    """`view` is None only before the app has been launched. Raises StepFailed if the screen does not fit."""
    if view and action.screen is not None:
        _require_place(action.screen, view)
    match action:
        case actions.Open():
            return system.plan_open(action, stage)
        case actions.OpenUrl():
            return system.plan_open_url(action, stage)
        case actions.Terminate():
            return system.plan_terminate(action, stage)
        case actions.Install():
            return system.plan_install(action, stage)
        case actions.Permission():
            return system.plan_permission(action, view, stage)
        case actions.SetDevice():
            return system.plan_device(action, stage)
        case actions.Clipboard():
            return system.plan_clipboard(action, view, stage)
    assert view is not None
    return _plan_on_screen(action, view, stage)


def _plan_on_screen(action: Action, view: View, stage: Stage) -> Move:
    match action:
        case actions.Tap():
            return touches.plan_tap(action, view, stage)
        case actions.Answer():
            return touches.plan_answer(action, view, stage)
        case actions.Swipe():
            return touches.plan_swipe(action, view, stage)
        case actions.Drag():
            return touches.plan_drag(action, view, stage)
        case actions.Scroll():
            return scrolling.plan_scroll(action, view, stage)
        case actions.Type():
            return fields.plan_type(action, view, stage)
        case actions.Set():
            return values.plan_set(action, view, stage)
        case actions.Press():
            return system.plan_press(action, view, stage)
        case actions.Absent():
            return absence.plan_absent(action, view, stage)
        case actions.Wait(gone=True):
            return absence.check_gone(action.target, view)
        case actions.Visible() | actions.Wait():
            return checks.check_visible(action.target, view)
        case actions.Value():
            return checks.check_value(action, view)
        case actions.LooksLike():
            from lab.session.moves.looks import check_looks

            return check_looks(action, view, stage)
    raise TypeError(f"No planner for {action.verb}")


def _require_place(place: str, view: View) -> None:
    if steady(place) not in (steady(view.screen.title), steady(view.shown.title)):
        require_no_alert(view)
        raise StepFailed(
            f"This step belongs on the screen {quoted(place)}, but {quoted(view.shown.title)} is showing.",
            code="wrong_screen",
        )

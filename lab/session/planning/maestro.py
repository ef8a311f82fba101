"""The steps that mean something else with a Maestro selector than with an ordinary target."""

from contextlib import suppress
from dataclasses import replace

from lab.drivers import commands
from lab.errors import StepFailed
from lab.screens.geometry import Point
from lab.screens.matching import NoMatch
from lab.screens.selecting import select_nodes
from lab.screens.selectors import Selector
from lab.screens.targets import Target
from lab.session.observing.view import View
from lab.session.planning.absence import require_proof
from lab.session.planning.fields import focused_field, plan_type
from lab.session.planning.plan import Done, Plan, Send, StepContext, require_no_alert, touchable
from lab.session.planning.touches import HEADINGS, PAGE, page_turn
from lab.session.waiting import Unsettled
from lab.tasks.actions import Action, Drag, Scroll, Swipe, Type, Wait
from lab.tasks.checks import Absent, Visible
from lab.tasks.maestro_steps import Rest


def plan_selected(action: Action, view: View, context: StepContext) -> Plan | None:
    """Returns None if the ordinary planner will do."""
    match action:
        case (
            Absent(target=Target(maestro=Selector() as selector))
            | Wait(gone=True, target=Target(maestro=Selector() as selector))
        ):
            if _is_there(selector, view, context):
                raise StepFailed(f"{selector} is present.", code="present")
            require_proof(action.target, view)
            return Plan()
        case Visible(target=Target(maestro=Selector() as selector)):
            if not _is_there(selector, view, context):
                require_no_alert(view)
                raise NoMatch(view.shown, action.target)
            found = view.find_all(action.target)
            return Plan(element=next((each for each in found if each.ref), None))
        case Type(into=None) if context.task.maestro:
            return _whatever_it_shows(plan_type(action, view, context))
        case Scroll(until=Target(maestro=Selector(centered=True)) as target):
            return _plan_centering(action, target, view)
        case Swipe(on=Target(maestro=Selector()) as target):
            element, start = touchable(view, target)
            (dx, dy), size = HEADINGS[action.direction], view.screen.size
            end = Point(
                size.width * (0.5 + 0.4 * dx) if dx else start.x,
                size.height * (0.5 + 0.4 * dy) if dy else start.y,
            )
            return Plan(
                commands=[commands.Stroke(start, end, move=action.seconds)], element=element, point=start
            )
        case Drag(source=Target(maestro=Selector(is_only_a_point=True))):
            # The finger goes where it is told, even from a control that is disabled.
            first, last = view.resolve(action.source), view.resolve(action.to)
            assert first.hit and last.hit
            stroke = commands.Stroke(first.hit, last.hit, move=action.seconds)
            return Plan(commands=[stroke], element=first, point=first.hit)
    return None


def marked(planned: Plan, action: Action, view: View) -> Plan:
    """Returns the plan with a note if its element was only the first of several."""
    target = action.subject
    if not (target and target.maestro and planned.element) or (count := len(view.find_all(target))) < 2:
        return planned
    return replace(planned, note=f"The first of {count} matches was taken. {planned.note}".strip())


def plan_rest(action: Rest, context: StepContext) -> Plan:
    def still(view: View) -> None:
        if not view.still:
            raise Unsettled("The screen was still moving.")

    with suppress(Unsettled):
        context.observer.until(still, context.task.patience(action))
        return Plan()
    return Plan(note="The screen was still moving.")


def _whatever_it_shows(planned: Plan) -> Plan:
    """A flow may type what a field refuses, to assert that it does. So a read-back is only noted."""

    def enter(send: Send) -> Done | None:
        assert planned.procedure
        try:
            return planned.procedure(send)
        except StepFailed as error:
            if error.code != "read_back":
                raise
            return Done("The field does not show all that was typed.")

    return replace(planned, procedure=enter, verify=None)


def _is_there(selector: Selector, view: View, context: StepContext) -> bool:
    field = focused_field(view, context) if selector.focused is not None else None
    return bool(select_nodes(view.screen, selector, view.screen.tree.nodes[field.index] if field else None))


def _plan_centering(action: Scroll, target: Target, view: View) -> Plan:
    """As in Maestro, it need only come within a fifth of the screen of the middle."""
    element, (dx, dy) = view.resolve(target), HEADINGS[action.direction or "down"]
    point, middle = element.hit or element.area.center, view.screen.size.center
    away = dx * (point.x - middle.x) + dy * (point.y - middle.y)
    if away < (view.screen.size.width if dx else view.screen.size.height) / 5 or not element.scroller:
        return Plan(note="It was near the middle already.")
    area = element.scroller.area
    share = min(away / (area.width if dx else area.height), PAGE)
    return Plan(commands=[page_turn(view, area, action.direction or "down", share)], point=area.center)

"""What reaches an app from outside the screen: push notifications, and a face."""

from lab.drivers import commands
from lab.errors import StepFailed
from lab.screens.springboard import asks_for_a_face
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, StepContext
from lab.session.planning.system import supported
from lab.tasks.signals import FaceId, Push


def plan_push(action: Push, context: StepContext) -> Plan:
    if len(action.encoded().encode()) > action.most_bytes:  # Inputs are filled in only now.
        raise StepFailed(
            f"A notification holds at most {action.most_bytes} bytes, so this was not sent. Shorten it.",
            code="declined",
        )
    return supported(context, commands.Push(action.app or context.task.app, action.encoded()))


def plan_face_id(action: FaceId, view: View | None, context: StepContext) -> Plan:
    plan = supported(context, commands.FaceId(action.event))
    # iOS drops a face that nothing is waiting for. Touch ID, and Face ID after a miss, wait in an alert.
    if action.answers and not (view and (view.screen.alert or asks_for_a_face(view.screen.tree))):
        raise StepFailed(
            "Nothing is asking for Face ID, so no face was shown. An app can ask only after "
            "`face_id: enrolled`.",
            code="no_alert",
        )
    return plan

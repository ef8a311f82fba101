"""Which actions a session may take: grants, and what it does about risky ones."""

from lab.errors import Denied
from lab.policy.guard import Guard, Proposal
from lab.policy.risk.classify import Assessment, Evidence, classify
from lab.screens.privacy.secrets import Secrets
from lab.screens.rules import matching
from lab.screens.screen import Element, Screen
from lab.tasks.actions import Action, Open, OpenUrl, Pause, Press, Privileged, Swipe, Type, Wait
from lab.tasks.checks import Check
from lab.tasks.control import Block
from lab.tasks.keeping import Read, Request
from lab.tasks.maestro_steps import Rest, Script
from lab.tasks.network import Mock
from lab.tasks.risk import Risk
from lab.tasks.task import Task
from recorder.records import Origin, Phase

_NO_REQUEST = "Only a task's `setup` and `teardown` can make a `request`. Nothing was sent."
_CHEVRONS = ("chevron", "chevron.forward", "chevron.right")  # An upward one may be a vote.


class ActionGuard(Guard):
    def __init__(self, task: Task, secrets: Secrets) -> None:
        self._task, self._secrets = task, secrets

    def before(self, proposal: Proposal) -> None:
        action, task, written = proposal.action, self._task, proposal.step.origin is Origin.TASK
        if isinstance(action, Mock) and not written:
            raise Denied("Only a task can `mock` a request. Nothing was changed.", code="not_granted")
        ungranted = isinstance(action, Privileged) and action.verb not in task.grants
        # A step that the task's author wrote needs no further grant.
        if ungranted and not written:
            raise Denied(
                f"`{action.verb}` is off unless the task or the operator grants it "
                f"(`grants: [{action.verb}]`). Nothing was sent.",
                code="not_granted",
            )
        if isinstance(action, Request) and not (written and proposal.phase in (Phase.SETUP, Phase.TEARDOWN)):
            raise Denied(_NO_REQUEST, code="not_granted")
        if not written and (isinstance(action, Script) or (isinstance(action, Open) and action.arguments)):
            raise Denied(
                "Only a task can run a script or give launch arguments. Nothing was sent.", code="not_granted"
            )
        if isinstance(action, Type) and action.secret and action.secret not in self._secrets.names:
            declared = ", ".join(self._secrets.names) or "none"
            raise Denied(
                f"That secret is not declared (declared: {declared}). Nothing was typed.", code="not_declared"
            )
        if proposal.sends and (why := refusal(task, action, proposal.screen, proposal.element, written)):
            raise Denied(why, code="risky")


def refusal(
    task: Task, action: Action, screen: Screen | None, element: Element | None, written: bool = False
) -> str:
    """Returns why the task's `risky: refuse` stops the action, or "" if it may go ahead.

    Only a harmless action may. The task's word, which an agent cannot give, settles one of unknown class.
    """
    if task.risky != "refuse":
        return ""
    risk, reason = assess(action, screen, element)
    refused = "and the task says `risky: refuse`. Nothing was sent."
    if risk.risky:
        return f"This is classed {risk} ({reason}), {refused}"
    if action.risk and action.risk.risky:
        return f"The step is marked {action.risk}, {refused}"
    marked = written and action.risk is Risk.harmless
    granted = isinstance(action, Privileged | Request | Script)
    if risk is Risk.harmless or marked or granted or _is_listed(task, action, element):
        return ""
    mark = "mark the step `risk: harmless` or " if written else ""
    return (
        f"The lab cannot show that this is harmless ({reason}), {refused} "
        f"If it is, the task can {mark}list it under `harmless`."
    )


def _is_listed(task: Task, action: Action, element: Element | None) -> bool:
    if isinstance(action, OpenUrl):
        return any(target.label == action.url for target in task.harmless)
    return element is not None and any(matching([element], target) for target in task.harmless)


def assess(action: Action, screen: Screen | None, element: Element | None) -> Assessment:
    """Returns the action's class, going by the raw screen alone and not by what the task says of it."""
    if isinstance(action, Check | Wait | Pause | Block | Read | Rest):
        return Assessment(Risk.harmless, "it only reads the screen")
    if isinstance(action, Mock):
        return Assessment(Risk.harmless, "it only changes how the lab's proxy answers")
    if isinstance(action, Request) and action.get:
        return Assessment(Risk.harmless, "HTTP's GET only reads")
    if isinstance(action, Script) and not action.reach:
        return Assessment(Risk.harmless, "it only computes")
    if isinstance(action, Request | Script):
        return Assessment(Risk.unknown, "only its server knows what it does")
    if isinstance(action, Press) and action.button in ("back", "dismiss_keyboard"):
        return Assessment(Risk.harmless, "it only goes back or hides the keyboard")
    label = (element.label or element.placeholder) if element else ""
    return classify(
        Evidence(
            verb=action.verb,
            label=action.button if isinstance(action, Press) else label,
            id=element.id if element else "",
            role=element.role if element else "",
            row=element.row if element else (),
            title=screen.title if screen else "",
            alert=screen.alert.text if screen and screen.alert else "",
            url=action.url if isinstance(action, OpenUrl) else _link(element),
            return_key=screen.return_key if screen else "",
            submits=isinstance(action, Type) and (action.submit or "\n" in (action.text or "")),
            direction=action.direction if isinstance(action, Swipe) else "",
            navigates=bool(screen and element and _navigates(screen, element)),
            in_content=bool(screen and element and element.scroller and not (screen.alert or screen.modal)),
            texts=tuple(each.label for each in screen.elements if each.role == "text") if screen else (),
        )
    )


def _link(element: Element | None) -> str:
    if element is None or element.role != "link":
        return ""
    return next((text for text in (element.value, element.id, element.label) if ":" in text), "")


def _navigates(screen: Screen, element: Element) -> bool:
    if element.role == "tab":
        return True
    node = screen.tree.nodes[element.index]
    inside = screen.tree.nodes[node.index + 1 : node.end] if element.role in ("cell", "button") else ()
    return any(part.name in _CHEVRONS for part in inside)

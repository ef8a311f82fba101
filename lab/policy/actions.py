"""Which actions a session may take: grants, and what it does about risky ones."""

from lab.errors import Denied
from lab.policy.guard import Guard, Proposal
from lab.privacy.secrets import Secrets
from lab.risk.classes import Risk
from lab.risk.classify import Assessment, Evidence, classify
from lab.screens.screen import Element, Screen
from lab.tasks.actions import Action, Check, OpenUrl, Press, Privileged, Swipe, Type, Wait
from lab.tasks.task import Task
from recorder.records import Phase


class ActionGuard(Guard):
    def __init__(self, task: Task, secrets: Secrets) -> None:
        self._task, self._secrets = task, secrets

    def before(self, proposal: Proposal) -> None:
        action, task = proposal.action, self._task
        ungranted = isinstance(action, Privileged) and action.verb not in task.grants
        # A step that the task's author wrote needs no further grant.
        if ungranted and proposal.phase is Phase.AGENT and action not in task.steps:
            raise Denied(
                f"`{action.verb}` is off unless the task or the operator grants it "
                f"(`grants: [{action.verb}]`). Nothing was sent.",
                code="not_granted",
            )
        if isinstance(action, Type) and action.secret and action.secret not in self._secrets.names:
            declared = ", ".join(self._secrets.names) or "none"
            raise Denied(
                f"That secret is not declared (declared: {declared}). Nothing was typed.", code="not_declared"
            )
        risk, reason = proposal.assessment
        if proposal.sends and risk.risky and task.risky == "refuse":
            raise Denied(
                f"This is classed {risk} ({reason}), and the task says `risky: refuse`. Nothing was sent.",
                code="risky",
            )


def assess(action: Action, screen: Screen | None, element: Element | None) -> Assessment:
    if isinstance(action, Check | Wait):
        return Assessment(Risk.harmless, "it only reads the screen")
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
            submits=isinstance(action, Type) and action.submit,
            direction=action.direction if isinstance(action, Swipe) else "",
            navigates=bool(screen and element and _navigates(screen, element)),
        )
    )


def _link(element: Element | None) -> str:
    if element is None or element.role != "link":
        return ""
    return next((text for text in (element.value, element.id, element.label) if ":" in text), "")


def _navigates(screen: Screen, element: Element) -> bool:
    if element.role == "tab" or element.id == "BackButton":
        return True
    node = screen.tree.nodes[element.index]
    inside = screen.tree.nodes[node.index + 1 : node.end] if element.role in ("cell", "button") else ()
    return any(part.name.startswith("chevron") for part in inside)

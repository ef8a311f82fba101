"""Which actions a session may take: grants, and what it does about risky ones."""

from lab.errors import Denied
from lab.policy.guard import Guard, Proposal
from lab.policy.risk.classify import Assessment, Evidence, classify
from lab.policy.risk.language import unread_language
from lab.screens.privacy.secrets import Secrets
from lab.screens.screen import Element, Screen
from lab.tasks.actions import Action, Check, OpenUrl, Press, Privileged, Swipe, Type, Wait
from lab.tasks.risk import Risk
from lab.tasks.task import Task
from recorder.records import Origin


class ActionGuard(Guard):
    def __init__(self, task: Task, secrets: Secrets) -> None:
        self._task, self._secrets = task, secrets

    def before(self, proposal: Proposal) -> None:
        action, task, written = proposal.action, self._task, proposal.step.origin is Origin.TASK
        ungranted = isinstance(action, Privileged) and action.verb not in task.grants
        # A step that the task's author wrote needs no further grant.
        if ungranted and not written:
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
        if proposal.sends and task.risky == "refuse":
            # Only the task's author can vouch for a step, and only where the word lists cannot read it.
            vouched = action.risk is Risk.harmless and written
            if why := objection(action, proposal.screen, proposal.element, vouched=vouched):
                raise Denied(f"{why}, and the task says `risky: refuse`. Nothing was sent.", code="risky")


def objection(
    action: Action, screen: Screen | None, element: Element | None, *, vouched: bool = False
) -> str:
    """Why `risky: refuse` does not let the action through. Empty if it does."""
    risk, reason = assess(action, screen, element)
    if risk.risky:
        return f"This is classed {risk} ({reason})"
    if action.risk and action.risk.risky:
        return f"The step is marked {action.risk}"
    rests_on_words = element is not None or isinstance(action, Press)
    in_doubt = risk is Risk.unknown and rests_on_words and not vouched
    if in_doubt and screen and (language := unread_language(screen, element)):
        return (
            f"The screen's language seems to be {language!r}, in which the lab cannot tell what is risky "
            "(a step of the task can be marked `risk: harmless`)"
        )
    return ""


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

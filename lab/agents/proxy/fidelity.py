"""Keeps a step true to the client's command, so that policy and replay judge what really happens."""

from lab.agents.proxy.translate.scene import Meaning
from lab.errors import StepFailed
from lab.policy.guard import Guard, Proposal
from lab.screens.screen import Screen
from lab.session.planning.fields import same_field, took
from lab.session.planning.plan import same_rect
from lab.tasks.actions import Type


class Fidelity(Guard):
    def __init__(self) -> None:
        self.meaning: Meaning | None = None

    def before(self, proposal: Proposal) -> None:
        meant = self.meaning.element if self.meaning and proposal.action is self.meaning.action else None
        if meant and not (proposal.element and same_rect(proposal.element.rect, meant.rect)):
            raise StepFailed(
                "The screen changed, so the command could have hit another element. Nothing was sent.",
                code="moved",
            )

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        """A replay reads typed text back, and has to expect it if the app does not keep all of it."""
        action, field = proposal.action, proposal.element
        is_relayed = self.meaning and action is self.meaning.action
        if not (is_relayed and isinstance(action, Type) and action.text and field and screen):
            return
        now = [element for element in screen.elements if same_field(element, field)]
        before = "" if action.clear else field.value
        readable = len(now) == 1 and field.role != "secure" and not action.submit
        if readable and not took(before, action.text, now[0].value):
            raise StepFailed("The field does not hold the text as it was typed.", code="read_back")

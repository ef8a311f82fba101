"""Keeps a step true to the client's command, so that policy and replay judge what really happens."""

from lab.agents.proxy.translate.scene import Translation
from lab.drivers.driver import same_rect
from lab.errors import StepFailed
from lab.policy.guard import Guard, Proposal
from lab.screens.fields import same_field, took
from lab.screens.screen import Screen
from lab.tasks.actions import Type
from lab.tasks.steps import Step


class FidelityGuard(Guard):
    def __init__(self) -> None:
        self.relayed: tuple[Step, Translation] | None = None

    def before(self, proposal: Proposal) -> None:
        meant = self.relayed[1].element if self.relayed and proposal.step == self.relayed[0] else None
        if meant and not (proposal.element and same_rect(proposal.element.rect, meant.rect)):
            raise StepFailed(
                "The screen changed, so the command could have hit another element. Nothing was sent.",
                code="moved",
            )

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        """A replay reads typed text back, and has to expect it if the app does not keep all of it."""
        action, field = proposal.action, proposal.element
        is_relayed = self.relayed and proposal.step == self.relayed[0]
        if not (is_relayed and isinstance(action, Type) and action.text and field and screen):
            return
        now = [element for element in screen.elements if same_field(element, field)]
        before = "" if action.clear else field.value
        readable = len(now) == 1 and field.role != "secure" and not action.submit
        if readable and not took(before, action.text, now[0].value):
            raise StepFailed("The field does not hold the text as it was typed.", code="read_back")

"""Refuses a hand-written task that may rely on a reading of its list which 0.2 did unasked."""

from lab.errors import StepFailed
from lab.policy.guard import Guard, Proposal
from lab.session.listed import is_in_a_row
from lab.session.observing.lists import long_list_of
from lab.tasks.actions import Action, Scroll, Wait
from lab.tasks.checks import Check
from lab.tasks.risk import Risk, worst
from lab.tasks.steps import Step
from lab.tasks.upgrading import lacks_reading
from recorder.records import Origin, Phase


class UnreadListGuard(Guard):
    """Stops a risky step if it, or an earlier one, names its `screen` and takes a row of an unread list."""

    def __init__(self) -> None:
        self._previous: Step | None = None
        self._unread: Action | None = None

    def before(self, proposal: Proposal) -> None:
        step, action, screen, element = proposal.step, proposal.action, proposal.screen, proposal.element
        only_approaches = step.origin is Origin.LAB and not (isinstance(action, Scroll) and action.unique)
        if step.phase is not Phase.AGENT or only_approaches or isinstance(action, Check | Wait):
            return
        # A step that a person has approved is proposed a second time.
        is_new = step != self._previous and step.origin is Origin.TASK and action.screen is not None
        in_doubt = is_new and lacks_reading(action, self._previous.action if self._previous else None)
        if in_doubt and screen and element and long_list_of(screen, element) and is_in_a_row(screen, element):
            self._unread = action
        self._previous = step
        if self._unread and worst(proposal.assessment.risk, action.risk or Risk.harmless).risky:
            raise StepFailed(
                f"This step is risky, and nothing has shown that the row of `{self._unread}` is in its list "
                "only once, so nothing was sent. `screen` no longer reads the list. Put "
                "`scroll: {until: TARGET, unique: true}` before that step, or remove its `screen`.",
                code="unread_list",
            )

"""Holds a run on a phone to the promoted steps, and asks a person before each that is not harmless.

observe -> resolve -> ask -> observe and resolve again -> compare -> recheck -> spend -> intent -> send once
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from lab.batches.session_run import Run
from lab.errors import Halted, Refused
from lab.policy.guard import Guard, Proposal
from lab.screens.matching import find_all
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.screens.volatile import steady
from lab.tasks.actions import Action, Scroll, quoted
from lab.tasks.checks import Check
from lab.tasks.keeping import Request
from lab.tasks.risk import Risk, worst
from lab.tasks.steps import steps_of
from recorder.records import Phase
from recorder.store import Store
from replayer.graduation.account import Account, PlannedStep, account_of
from replayer.graduation.approvers import Approver
from replayer.graduation.card import Answer, Attendant, Card
from replayer.graduation.card_writer import CardWriter
from replayer.graduation.clearance import Clearance, require_kind
from replayer.graduation.ledger import enter
from replayer.graduation.listing import standing_of
from replayer.graduation.meaning import meaning_of
from replayer.graduation.plan import only_reads, planned_steps
from replayer.graduation.records import Decision, Ruling
from replayer.replay.script import redactor_for

APPROVAL_SECONDS = 120.0
EVENT = "approval"


@dataclass(frozen=True, slots=True)
class _Approval:
    card: Card
    action: str
    may_change: tuple[str, ...]
    deadline: float  # By the monotonic clock, which cannot be set back but stops while a laptop sleeps.


class PhoneGate(Guard):
    """Serves as both the run's gate and a guard on it. Call `attach` before anything else."""

    def __init__(
        self,
        clearance: Clearance,
        approver: Approver,
        attendant: Attendant,
        gone: Callable[[], str],
        before_card: Callable[[], None],
    ) -> None:
        self._clearance, self._promotion = clearance, clearance.promotion
        self._approver, self._attendant = approver, attendant
        self._gone, self._before_card = gone, before_card
        self._cards: list[Card] = []
        self._decisions: dict[str, Decision] = {}  # The latest on each card, by its digest.
        self._launched = False
        self._next = 0  # The first step that has not been taken.
        self._sending = False  # That step is on its way, so the screen may already be the following one's.
        self._approval: _Approval | None = None

    def attach(self, run: Run, requester: str, reason: str) -> None:
        self._run, self._plan = run, planned_steps(run.task)
        self._answers = steps_of(run.task, "interruptions")
        self._writer = CardWriter(self._clearance, run, requester, reason)
        self._as_vetted = redactor_for(run.task)

    def admit(self, kind: str) -> None:
        require_kind(kind, self._clearance.slot)

    def ask(self, proposal: Proposal) -> bool:
        self.void("the screen had moved on")
        title, ruling = self._title_and_ruling(proposal)
        is_next = self._is_next(proposal)
        self._sending = False
        if not proposal.sends:
            self._next += is_next
            return False
        if proposal.screen and proposal.screen.problem == "failed":
            raise Halted(
                "The phone's screen cannot be read, so this step was not sent.", code="unreadable_screen"
            )
        self._require_in_force()
        risk = worst(ruling.risk, proposal.assessment.risk)
        if ruling.harmless and risk is ruling.risk and not (proposal.screen and proposal.screen.problem):
            self._sending = is_next
            return False
        self._approval = self._obtain(proposal, title, risk, ruling.may_change)
        return True

    def spend(self, proposal: Proposal) -> None:
        approval = self._approval
        assert approval is not None
        card = approval.card
        if meaning_of(proposal, approval.may_change) != card.meaning:
            self._halt("the screen changed after the card was shown", "screen_changed")
        if time.time() > card.expires_at or time.monotonic() > approval.deadline:
            self._halt("it ran out before it could be used", "approval_expired")
        self._require_in_force()
        self._approval = None
        if not self.record("spent", once=card.digest, request=card.digest, action=approval.action):
            raise Halted("That approval has been used before. This step was not sent.", code="approval_spent")
        self._sending = self._is_next(proposal)

    def seen(self, screen: Screen) -> None:
        self._require_attended()
        if screen.alert and not self._expects(screen):
            what = "A system alert" if screen.app == SPRINGBOARD else f"The alert {quoted(screen.title)}"
            raise Halted(
                f"{what} came up, which the flow does not expect here. It was left unanswered.",
                code="unexpected_alert",
            )

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        self._launched |= proposal.phase is Phase.LAUNCH
        self._next += self._is_next(proposal)
        self._sending = False

    def void(self, why: str) -> None:
        if approval := self._approval:
            self._approval = None
            self.record("voided", request=approval.card.digest, action=approval.action, reason=why)

    def record(self, outcome: str, *, once: str | None = None, signed: bool = False, **details: Any) -> bool:
        """Enters a decision in the ledger, and then in the recording. False means that `once` was used."""
        decision = Decision.model_validate(
            {
                "flow": self._promotion.flow,
                "name": self._promotion.name,
                "outcome": outcome,
                "at": time.time(),
                "device": self._clearance.slot.phone.udid,
                "session": self._run.journal.session_id,
                "approver": self._approver.name,
                **details,
            }
        )
        if signed:
            decision = decision.model_copy(update={"signature": self._approver.sign(decision)})
        entered = enter(decision, once=once)
        self._decisions[decision.request] = decision
        if entered and outcome != "ended":
            self._run.journal.recording.event(EVENT, decision.model_dump(mode="json"))
        return entered

    def account(self, store: Store) -> Account:
        plan = {
            step.id: PlannedStep(
                f"step {number}", self._run.journal.summary(step.action), acts=not only_reads(step.action)
            )
            for number, step in enumerate(self._plan, 1)
        }
        cards = [(card, self._decisions[card.digest]) for card in self._cards]
        return account_of(store, self._run.journal.session_id, plan, cards)

    def conclude(self, *, completed: bool) -> None:
        self.void("the step could no longer be taken")

    def _is_next(self, proposal: Proposal) -> bool:
        """The closing checks may come in any order."""
        due = self._plan[self._next : self._next + 1]
        if due and due[0].phase is Phase.CHECK:
            due = tuple(step for step in self._plan if step.phase is Phase.CHECK)
        return proposal.step.as_written in due

    def _title_and_ruling(self, proposal: Proposal) -> tuple[str, Ruling]:
        """Besides the next step, only the launch, a declared answer or a scroll to the target may be sent."""
        action, promotion = proposal.action, self._promotion
        step = f"step {self._next + 1} of {len(self._plan)}"
        scrolling = Ruling(action=str(action), risk=Risk.harmless, harmless=promotion.scrolls)
        if not self._launched:
            if proposal.phase is Phase.LAUNCH:
                return "start", Ruling(action=str(action), risk=Risk.unknown)
            if self._is_next(proposal) and isinstance(action, Request):
                return step, promotion.steps[self._next]
        elif self._is_next(proposal) and isinstance(action, Check):
            return f"scrolling through a list for {step}", scrolling  # A check sends nothing else.
        elif self._is_next(proposal):
            return step, promotion.steps[self._next]
        elif proposal.step in self._answers:
            return "an interruption", promotion.interruptions[self._answers.index(proposal.step)]
        elif any(
            action in _scrolls_to(self._filled(each.action))
            for each in self._plan[self._next : self._next + 1]
        ):
            return f"on the way to {step}", scrolling
        raise Halted("That is not the flow's next step, so it was not sent.", code="not_in_flow")

    def _filled(self, action: Action) -> Action:
        return self._run.session.variables.as_far_as_known(action) if self._run.session else action

    def _obtain(self, proposal: Proposal, title: str, risk: Risk, may_change: tuple[str, ...]) -> _Approval:
        self._before_card()
        deadline = time.monotonic() + APPROVAL_SECONDS
        card, png = self._writer.write(proposal, title, risk, may_change, time.time() + APPROVAL_SECONDS)
        try:
            answer = self._attendant.ask(card, png, APPROVAL_SECONDS)
        except (Exception, KeyboardInterrupt) as error:
            answer = Answer(False, "terminal", f"the question was cut short ({type(error).__name__})")
        action = self._run.journal.summary(proposal.action)
        outcome = "approved" if answer.approved else "refused"
        self.record(
            outcome,
            signed=True,
            request=card.digest,
            action=action,
            channel=answer.channel,
            reason=answer.reason,
        )
        self._cards.append(card)
        if not answer.approved:
            raise Halted(f"Not approved: {answer.reason}. This step was not sent.", code="not_approved")
        return _Approval(card, action, may_change, deadline)

    def _require_attended(self) -> None:
        if why := self._gone():
            self.void(why)
            raise Halted(f"The run was halted: {why}.", code="unattended")

    def _require_in_force(self) -> None:
        self._require_attended()
        try:
            self._approver.require_trusted()
        except Refused as error:
            self._halt("its approver is no longer trusted", error.code)
        standing = standing_of(self._promotion.flow, self._promotion.name)
        if standing.status != "promoted":
            self.void(f"the flow was {standing.status} by then")
            raise Halted(
                f"The run was halted: the flow is now {standing.status}. {standing.why} "
                "This step was not sent.",
                code="not_promoted",
            )
        if standing.promotion != self._promotion:
            self._halt("the flow was promoted anew during the run", "not_promoted")

    def _expects(self, alerted: Screen) -> bool:
        if any(find_all(alerted, rule.when) for rule in self._run.task.interruptions):
            return True
        titles = steady(alerted.title), steady(self._as_vetted.text(alerted.title))
        due = slice(self._next, self._next + 1 + self._sending)
        return any(
            ruling.alert is not None and steady(step.action.screen or ruling.alert) in titles
            for step, ruling in zip(self._plan[due], self._promotion.steps[due], strict=True)
        )

    def _halt(self, why: str, code: str) -> NoReturn:
        self.void(why)
        raise Halted(f"The run was halted: {why}. This step was not sent.", code=code)


def _scrolls_to(step: Action) -> list[Scroll]:
    return [Scroll(until=target, timeout=timeout) for _, target in step.targets() for timeout in (None, 0)]

"""What reached the phone in an attended run. It is read from the recorded commands, never from messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from recorder.records import CommandStatus, Judgement, Phase, RecordedStep, Status
from recorder.store import Store
from replayer.graduation.card import Card
from replayer.graduation.records import Decision

_ONE_TOUCH = ("tap", "alert", "swipe", "drag", "press")  # Verbs whose first accepted command is all they do.


class Delivery(StrEnum):
    SENT = "sent"
    BEGUN = "sent, at least in part"
    UNKNOWN = "may have been sent"
    DECLINED = "declined by the phone"
    NOT_SENT = "not sent"


@dataclass(frozen=True, slots=True)
class PlannedStep:
    title: str  # Such as "step 3".
    action: str
    acts: bool  # False for checks and waits.


@dataclass(frozen=True, slots=True)
class StepLine:
    title: str
    action: str  # Redacted.
    delivery: Delivery
    commands: tuple[str, ...] = ()  # Each with its result, if the step broke off after sending some.


@dataclass(frozen=True, slots=True)
class CardLine:
    heading: str
    action: str
    outcome: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Account:
    session: str
    steps: tuple[StepLine, ...]  # In the order of the run, and then those that it has not reached.
    cards: tuple[CardLine, ...]
    judgement: Judgement | None  # None while the run goes on.

    @property
    def in_doubt(self) -> bool:
        return any(step.delivery is Delivery.UNKNOWN for step in self.steps)

    @property
    def summary(self) -> str:
        """Gives a sentence for each kind of delivery, such as `Sent: start, step 1. Not sent: step 2.`"""
        sentences = [
            f"{delivery.capitalize()}: {', '.join(dict.fromkeys(titles))}."
            for delivery in Delivery
            if (titles := [step.title for step in self.steps if step.delivery is delivery])
        ]
        return " ".join(sentences) + (" Look at the phone before you run it again." if self.in_doubt else "")


def account_of(
    store: Store, session_id: str, plan: Mapping[str, PlannedStep], cards: Sequence[tuple[Card, Decision]]
) -> Account:
    """`plan` holds the flow's steps by id, and `cards` each card with the latest decision on it."""
    recorded = store.steps(session_id)
    lines = {step.number: _line(store, session_id, step, plan) for step in recorded}
    last_tries = {step.step_id: step for step in recorded}
    told = [
        lines[step.number]
        for step in recorded
        if step.sent
        or (step is last_tries[step.step_id] and step.status is not Status.OK and _acts(step, plan))
    ]
    unreached = [
        StepLine(step.title, step.action, Delivery.NOT_SENT)
        for step_id, step in plan.items()
        if step.acts and step_id not in last_tries
    ]
    return Account(
        session=session_id,
        steps=(*told, *unreached),
        cards=tuple(
            CardLine(card.heading, decision.action, _outcome(decision, lines.get(card.step)))
            for card, decision in cards
        ),
        judgement=store.session(session_id).judgement,
    )


def _acts(step: RecordedStep, plan: Mapping[str, PlannedStep]) -> bool:
    return step.step_id not in plan or plan[step.step_id].acts


def _line(store: Store, session_id: str, step: RecordedStep, plan: Mapping[str, PlannedStep]) -> StepLine:
    commands = store.commands(session_id, step.number)
    results = {command.status for command in commands}
    if CommandStatus.UNKNOWN in results:
        delivery = Delivery.UNKNOWN
    elif CommandStatus.OK in results:
        whole = step.status is Status.OK or any(verb in step.action for verb in _ONE_TOUCH)
        delivery = Delivery.SENT if whole else Delivery.BEGUN
    else:
        delivery = Delivery.DECLINED if CommandStatus.DECLINED in results else Delivery.NOT_SENT
    unclear = delivery is Delivery.BEGUN or (len(results) > 1 and delivery is not Delivery.SENT)
    details = tuple(f"{command.name} {command.status}" for command in commands) if unclear else ()
    return StepLine(_title(step, plan), step.summary, delivery, details)


def _title(step: RecordedStep, plan: Mapping[str, PlannedStep]) -> str:
    if step.step_id in plan:
        return plan[step.step_id].title
    return {Phase.LAUNCH: "start", Phase.INTERRUPTION: "an interruption"}.get(step.phase, "a scroll")


def _outcome(decision: Decision, step: StepLine | None) -> str:
    match decision.outcome:
        case "refused":
            return f"Refused: {decision.reason}. Not sent."
        case "voided":
            return f"Approved, but then void: {decision.reason}. Not sent."
    return f"Approved. {(step.delivery if step else Delivery.NOT_SENT).capitalize()}."

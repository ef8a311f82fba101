"""One session: its steps, what the model and the policy said, and where the time went."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

from dashboards.content.film import Frame, film_of, frames_between
from dashboards.content.messages import MODEL_KINDS, Message, messages_of, thinking_seconds
from dashboards.content.screens import size_of
from dashboards.content.sessions import PAGE, SessionLine, session_lines, unjudged
from dashboards.content.sharing import LEDGER_EVENTS, without_ledger
from dashboards.content.tally import RUNNING
from lab.batches.results import GOOD
from lab.devices.provider import NOT_IOS
from lab.errors import AppCrashed, BadInput
from lab.network.archive import Archive
from lab.network.listing import ListedRequest, listed
from lab.tasks.risk import Risk
from recorder.crashes import crash_line
from recorder.records import (
    APP_LOG,
    REQUESTS,
    Attachment,
    Event,
    RecordedCommand,
    RecordedStep,
    Status,
    Verdict,
)
from recorder.store import Store

RISKY = frozenset(risk.value for risk in Risk if risk.risky)
TIMINGS = ("resolve", "send", "settle")
SLOWEST = 5
FILMED_STEPS = 200


class Share(NamedTuple):
    name: str
    seconds: float


class SessionView:
    """With `shared`, it holds nothing of the ledger."""

    def __init__(self, store: Store, session_id: str, *, shared: bool = False) -> None:
        self._store, self._left_out = store, LEDGER_EVENTS if shared else ()
        self.size_of = cache(partial(size_of, store))  # One step's screen after is the next one's before.
        with store.database.snapshot():
            self.session = store.session(session_id)
            self.id = self.session.start.id
            self.steps = store.steps(self.id)
            if shared:
                self.session, self.steps = without_ledger(self.session, self.steps)
            self.start, self.judgement = self.session.start, self.session.judgement
            self.verdict: str = self.judgement.verdict if self.judgement else unjudged(store, self.id)
        self.running = self.verdict == RUNNING
        self.device = self.session.environment.device if self.session.environment else {}
        self.virtual = self.device.get("kind") in NOT_IOS

    def step(self, number: int) -> RecordedStep:
        if found := self._by_number.get(number):
            return found
        raise BadInput(f"Session {self.id} has no step {number}. It has {len(self.steps)}, numbered from 0.")

    def commands(self, step: RecordedStep) -> list[RecordedCommand]:
        return self._store.commands(self.id, step.number)

    @cached_property
    def _by_number(self) -> dict[int, RecordedStep]:
        return {step.number: step for step in self.steps}

    @cached_property
    def deciding(self) -> RecordedStep | None:
        number = self.judgement.step if self.judgement else None
        return None if number is None else self._by_number.get(number)

    @property
    def opening(self) -> RecordedStep | None:
        """Where the viewer opens: at the failure, or else at the end."""
        return self.deciding or (self.steps[-1] if self.steps else None)

    @property
    def false_claim(self) -> bool:
        return bool(self.judgement and self.judgement.claim == "done" and self.verdict == Verdict.FAILED)

    @property
    def seconds(self) -> float:
        last = self.steps[-1].ended_at or self.steps[-1].started_at if self.steps else None
        return (self.session.ended_at or last or self.session.started_at) - self.session.started_at

    @property
    def has_pictures(self) -> bool:
        return any(step.after and step.after.frame for step in self.steps)

    def status_of(self, step: RecordedStep) -> str:
        under_way = self.running and step.ended_at is None and step is self.steps[-1]
        return RUNNING if under_way else step.status

    @property
    def listing(self) -> Iterator[tuple[RecordedStep, str, str]]:
        """Each step with its status, and the frame that stands for it in the film strip."""
        for step in self.steps:
            screen = step.after or step.before
            yield step, self.status_of(step), (screen.frame or "") if screen else ""

    @cached_property
    def events(self) -> list[Event]:
        return [event for event in self._store.events(self.id) if event.kind not in self._left_out]

    @cached_property
    def model(self) -> Event | None:
        """Names the model, with its instructions and tools."""
        return next((event for event in self.events if event.kind == "model"), None)

    @cached_property
    def _model_events(self) -> dict[int, list[Event]]:
        """Maps each step to the model events that led to it. Later ones go with the last step."""
        by_step = defaultdict(list)
        for event in self.events:
            if event.kind in MODEL_KINDS:
                by_step[min(0 if event.step is None else event.step + 1, len(self.steps) - 1)].append(event)
        return dict(by_step)

    @property
    def has_messages(self) -> bool:
        return bool(self._model_events)

    def messages(self, step: RecordedStep) -> list[Message]:
        return [
            message for event in self._model_events.get(step.number, ()) for message in messages_of(event)
        ]

    def last_spoke(self, step: RecordedStep) -> int | None:
        return max((number for number in self._model_events if number < step.number), default=None)

    @property
    def notes(self) -> list[Event]:
        """Approvals, scope reports, divergences and whatever else was recorded."""
        return [event for event in self.events if event.kind not in (*MODEL_KINDS, "model", REQUESTS)]

    @property
    def decisions(self) -> list[RecordedStep]:
        """Steps that policy stopped, or let through although they were risky."""
        stopped = (Status.DENIED, Status.HALTED)
        return [step for step in self.steps if step.status in stopped or step.risk in RISKY]

    @cached_property
    def attachments(self) -> dict[str, str]:
        return self._store.attachments(self.id)

    @cached_property
    def _files(self) -> list[Attachment]:
        return self._store.files(self.id)

    @cached_property
    def log(self) -> dict[int, str]:
        """The app's log, by step. An older recording has it whole, which goes with the deciding step."""
        last = self.opening.number if self.opening else 0
        parts = (file for file in self._files if file.name == APP_LOG)
        return {last if part.step is None else part.step: part.text for part in parts}

    @cached_property
    def requests(self) -> dict[int, list[ListedRequest]]:
        """The app's requests, by step."""
        by_step = defaultdict(list)
        for request in listed(Archive(self._store, self.id)):
            by_step[request.exchange.step].append(request)
        return dict(by_step)

    @cached_property
    def crash(self) -> str:
        crashed = self.judgement and self.judgement.code == AppCrashed.code
        return crash_line(self.attachments) if crashed else ""

    @cached_property
    def between(self) -> list[Frame]:
        return frames_between(self._files)

    @property
    def film(self) -> list[tuple[Frame, int]]:
        """The end of a failed session, picture by picture."""
        return film_of(self.steps[-FILMED_STEPS:], self.between) if self.verdict == Verdict.FAILED else []

    @property
    def time_spent(self) -> list[Share]:
        first = self.steps[0].started_at - self.steps[0].timings.get("resolve", 0) if self.steps else None
        shares = [
            Share("start", first - self.session.started_at if first else self.seconds),
            Share("model", thinking_seconds(self.events)),
            *(Share(name, sum(step.timings.get(name, 0) for step in self.steps)) for name in TIMINGS),
        ]
        shares.append(Share("other", self.seconds - sum(each.seconds for each in shares)))
        return [share for share in shares if share.seconds > 0]

    @property
    def slowest(self) -> list[RecordedStep]:
        return sorted(self.steps, key=seconds_of, reverse=True)[:SLOWEST]

    @cached_property
    def attempts(self) -> list[SessionLine]:
        """Every attempt at this session's job, in order."""
        if not self.start.batch_id or self.start.job_id is None:
            return []
        job = {"batch": self.start.batch_id, "job": str(self.start.job_id)}
        return session_lines(self._store, job, limit=PAGE)[::-1]

    @property
    def flaky(self) -> bool:
        verdicts = [attempt.verdict for attempt in self.attempts]
        return Verdict.FAILED in verdicts and verdicts[-1] in GOOD

    @property
    def last_pass(self) -> str | None:
        """The session to compare a bad one with: a pass of the same task, as like it as there is."""
        if self.verdict in GOOD:
            return None
        found: str | None = self._store.database.value(
            """SELECT other.id FROM sessions AS this JOIN sessions AS other USING (name)
            WHERE this.id = ? AND other.verdict = 'passed'
            ORDER BY other.seed = this.seed DESC, other.variant = this.variant DESC,
                other.agent = this.agent DESC, other.place = this.place DESC,
                other.started_at DESC LIMIT 1""",
            [self.id],
        )
        return found

    def replay_words(self, step: RecordedStep) -> list[str]:
        """The command that plays the session on a simulator and stops just before this step."""
        on = {"phone": "apple", "rehearsal": "virtual"}.get(str(self.device.get("kind")), self.start.on)
        return ["simlab", "replay", self.id, "--on", on, "--until", str(step.number)]


def seconds_of(step: RecordedStep) -> float:
    return sum(step.timings.values())


def laps_of(step: RecordedStep) -> list[Share]:
    return [Share(name, step.timings[name]) for name in TIMINGS if name in step.timings]

"""The values a recording is made of. Everything in them is already redacted."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import Meta

Json = Mapping[str, Any]

# The bounds are checked as a record is read back, so no page or command meets a number it cannot show.
Time = Annotated[float, Meta(ge=0, lt=2**33)]  # Unix seconds.
Amount = Annotated[float, Meta(gt=-(10**12), lt=10**12)]
Number = Annotated[int, Meta(gt=-(10**12), lt=10**12)] | Amount

# The kind of event that gives, by token, the values of `[sealed:...]` tokens that turned out to be harmless.
DISCLOSED = "disclosed"
# The kind of event that gives a `step` that typed a secret, and a one-way `mark` of its value.
SECRET_TYPED = "secret_typed"
APP_LOG = "app.log"  # The name of the attachments that hold the app's log, one for each step that has lines.
FILM = "film/"  # A frame between steps is attached under this and its time, as in film/1798761600.250.webp.
FIGURES = "figures"  # The kind of event that gives a `score`, `side_effects` and what was `declared`.
REQUESTS = "requests"  # The kind of event that outlines the app's requests. All else of them is sealed.
VALUES = "values"  # The kind of event that records a session's `${unique}` and `${today}`.

UNFINISHED = "unfinished"  # In place of a verdict.


def new_id() -> str:
    return secrets.token_hex(6)


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNCHECKED = "unchecked"  # The task has no check.
    HALTED = "halted"  # By policy.
    ERROR = "error"  # The lab or the device, not the app.


class KnownBy(StrEnum):
    """How a session knew what was on a screen."""

    TREE = "tree"  # It read the tree in full.
    MEMORY = "memory"  # A light tree and the pixels were both those of a screen that had been read in full.
    FRAME = "frame"  # In a replay, the pixels were the recorded ones.


class Status(StrEnum):
    """How one step ended."""

    OK = "ok"
    SKIPPED = "skipped"  # It was optional, and did not apply.
    FAILED = "failed"
    DENIED = "denied"  # Policy refused it; nothing was sent.
    HALTED = "halted"
    NOT_SENT = "not_sent"
    UNKNOWN = "unknown"  # It may have landed. An intent with no outcome reads as this, too.
    ERROR = "error"


class Phase(StrEnum):
    """Who asked for a step."""

    LAUNCH = "launch"
    SETUP = "setup"
    AGENT = "agent"
    INTERRUPTION = "interruption"  # The lab, answering a declared interruption.
    JUDGE = "judge"  # The relaunch, and the way from there to the checks.
    CHECK = "check"
    TEARDOWN = "teardown"


class Origin(StrEnum):
    """Who wrote a step."""

    TASK = "task"  # It is written in the task file.
    AGENT = "agent"  # It was chosen at run time.
    LAB = "lab"  # The launch, or a scroll to a target.


class CommandStatus(StrEnum):
    OK = "ok"
    DECLINED = "declined"  # The device turned it down.
    NOT_SENT = "not_sent"
    UNKNOWN = "unknown"  # It may have landed. A command with no result reads as this, too.


@dataclass(frozen=True, slots=True)
class CommandResult:
    status: CommandStatus
    seconds: Amount


@dataclass(frozen=True, slots=True)
class WaitEntry:
    """Tries in a row that waited for the same reason."""

    condition: str
    reason: str
    tries: int
    seconds: Amount


@dataclass(frozen=True, slots=True, kw_only=True)
class Capture:
    """One screen as it is stored."""

    app: str
    title: str
    fingerprint: str
    digest: str
    tree: str  # A WDA page source in JSON; empty if the screen is withheld.
    png: bytes | None
    withheld: str = ""  # Why there is no picture.


@dataclass(frozen=True, slots=True, kw_only=True)
class ResolvedTarget:
    """The element that a step resolved to."""

    selector: Json | str  # A target that finds this element again in the stored tree.
    role: str
    label: str
    rect: tuple[Number, Number, Number, Number]
    point: tuple[Number, Number] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Intent:
    phase: Phase
    action: Json  # As a task file spells it: {"tap": "General"}.
    summary: str
    before: Capture | None
    aim: ResolvedTarget | None = None
    risk: str = ""
    risk_reason: str = ""
    step_id: str = ""  # Such as "steps/3".
    origin: Origin | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    status: Status
    code: str = ""
    message: str = ""
    after: Capture | None = None
    by_frame: bool = False  # The screen was recognised by its pixels; no tree was read.
    known_by: KnownBy | None = None
    timings: Mapping[str, float] = field(default_factory=dict)  # Seconds: resolve, send, settle.
    sent: bool = False  # Some command reached the device, or may have.
    result: Json = field(default_factory=dict)  # What the step found out: {"pages": 3}, {"text": "..."}.
    waits: Sequence[WaitEntry] = ()
    commands: Sequence[CommandResult] = ()  # In the order in which the commands were recorded.


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionStart:
    id: str
    name: str
    app: str
    task: Json  # The whole task, with its inputs not yet substituted.
    agent: str
    on: str
    seed: int
    key_id: str  # Names the redaction key; it does not reveal it.
    batch_id: str | None = None
    job_id: int | None = None
    attempt: int = 1
    variant: Mapping[str, str] = field(default_factory=dict)  # Its cell of a matrix: locale, row.
    source_id: str | None = None  # The session that this one replays.
    rules: int = 1  # The version of the screen rules that made its digests, fingerprints and targets.


@dataclass(frozen=True, slots=True, kw_only=True)
class Environment:
    """Where a session ran, known once its device has answered."""

    device: Json  # kind (virtual, simulator, phone, rehearsal), name, udid, os, locale, size, app_version.
    rule_of_two: str  # AC or ABC.
    evidence: Json  # What that configuration rests on.


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    code: str = ""
    step: int | None = None  # The step that decided a verdict other than passed.
    claim: str = ""  # What the agent says: "done", "gave_up", or nothing.
    claim_note: str = ""
    vacuous: bool = False  # Every check already held before the agent acted.
    tokens: int = 0
    cost: float = 0.0  # US dollars.


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    """A session as it is read back."""

    start: SessionStart
    environment: Environment | None
    judgement: Judgement | None  # None while it runs, or if its process was killed.
    started_at: Time
    ended_at: Time | None
    steps: int
    transcript: str  # Hash of what happened, times and ids left out; empty until it ends.
    chain_head: str
    tokens: int = 0  # Spent so far, even if it was never judged.
    cost: float = 0.0
    imported: bool = False  # It came from another store, so it proves nothing about this machine.

    @property
    def verdict(self) -> str:
        """Its judgement's verdict, or else UNFINISHED."""
        return self.judgement.verdict.value if self.judgement else UNFINISHED


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    id: str
    name: str
    spec: Json
    started_at: Time
    ended_at: Time | None
    sessions: int  # How many of its sessions this store holds.


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredScreen:
    """A capture as it is read back; `Store.tree` and `Store.png` fetch its bulk."""

    id: int
    app: str
    title: str
    fingerprint: str
    digest: str
    frame: str | None  # Hash of the screenshot's pixels.
    withheld: str


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedStep:
    """An intent and its outcome as they are read back. Step 0 launches the app."""

    number: int
    phase: Phase
    action: Json
    summary: str
    aim: ResolvedTarget | None
    risk: str
    risk_reason: str
    status: Status
    code: str
    message: str
    before: StoredScreen | None
    after: StoredScreen | None
    by_frame: bool
    timings: Mapping[str, Amount]
    started_at: Time
    ended_at: Time | None
    step_id: str = ""
    origin: Origin | None = None  # None in a session of format 1.
    sent: bool = False
    result: Json = field(default_factory=dict)
    waits: tuple[WaitEntry, ...] = ()
    known_by: KnownBy | None = None  # Of the screen after it.


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedCommand:
    """A command that was about to go to the device, and what came of it."""

    step: int
    name: str
    arguments: Json
    status: CommandStatus = CommandStatus.UNKNOWN
    seconds: Amount = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Attachment:
    """A file kept with a session. `Store.blob` fetches the bytes of one that is not text."""

    name: str
    text: str
    media_type: str = "text/plain"
    blob: str | None = None
    step: int | None = None  # The last step begun before it.


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """Anything else worth keeping: a model's messages, a policy decision, an approval."""

    kind: str
    data: Json
    step: int | None  # The last step begun before it.
    at: Time


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A step that a search found."""

    session_id: str
    name: str
    verdict: Verdict | None
    started_at: Time
    step: int | None  # None if the session failed before its first.
    summary: str
    title: str  # Of the screen.
    frame: str | None
    found_in: Literal["summary", "before", "after", "cause", "log"]
    excerpt: str  # The line there that matches best; empty for a summary.

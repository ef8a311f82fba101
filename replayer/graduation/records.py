"""What the ledger holds and what approvers sign. Unknown fields are refused."""

import hashlib
import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from lab.tasks.risk import Risk

FEWEST_RUNS = 3
MOST_DAYS = 30
DAY = 86_400

Channel = Literal["terminal", "page"]
Moment = Annotated[float, Field(ge=0, le=2**35)]  # Seconds since 1970, and a date that can be shown.


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
    added: ClassVar[tuple[str, ...]] = ()  # Left out while empty, so that older signatures still hold.

    @model_serializer(mode="wrap")
    def _without_empty_additions(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value or name not in self.added}


class Record(Value):
    purpose: ClassVar[str]

    @property
    def digest(self) -> str:
        return digest_of(self.purpose, self.model_dump(mode="json"))


def digest_of(purpose: str, value: object) -> str:
    """The tag keeps a signature that was made for one purpose from serving another."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(f"simlab {purpose} 1\n{canonical}".encode()).hexdigest()


class Conditions(Value):
    """Evidence speaks only for these."""

    kind: Literal["virtual", "simulator"]
    app_version: str | None
    ios: str  # The major version.
    locale: str
    simlab: str  # Its version decides what a target matches.

    def __str__(self) -> str:
        where = "a virtual phone" if self.kind == "virtual" else f"an iOS {self.ios} simulator"
        return f"{where}, {self.locale}, app version {self.app_version or 'unknown'}"


class Attempt(Record):
    """A vetting run, entered before the app is launched. One that never gets a result has failed."""

    purpose, added = "vetting attempt", ("machine",)
    flow: str  # The flow's hash, here and below.
    name: str
    session: str
    store: str
    conditions: Conditions
    inputs: dict[str, str]
    at: Moment
    machine: str = ""  # The key that vouches for it, if it was made elsewhere.


class VettedStep(Value):
    """One of a flow's steps, as a vetting run met it."""

    number: int  # In the recording, which also holds the lab's own scrolls.
    risk: Risk
    alert: str | None  # The title of the alert that was showing.


class Result(Record):
    purpose = "vetting result"
    flow: str
    session: str
    verdict: str
    reason: str
    chain_head: str
    apps: dict[str, str | None]  # Each app that came to the front, and its version.
    steps: tuple[VettedStep, ...]


class Unrest(Record):
    """What changed by itself before each step, named as `meaning.what_moved` names it."""

    purpose = "unrest"
    flow: str
    steps: dict[int, tuple[str, ...]]
    at: Moment


class Vetting(Record):
    """What a machine vouches for."""

    purpose = "vetting"
    attempts: tuple[Attempt, ...]
    results: tuple[Result, ...]
    unrest: tuple[Unrest, ...]
    recordings: str  # The SHA-256 of their store.
    at: Moment


class Receipt(Record):
    """Evidence of this date has been taken from that machine, so an earlier file no longer is."""

    purpose = "receipt"
    flow: str
    machine: str
    at: Moment


class Domain(Value):
    """The values that a parameter may take: those listed, and whole matches of the pattern."""

    values: tuple[str, ...] = ()
    pattern: str | None = None

    def __str__(self) -> str:
        listed = [json.dumps(value, ensure_ascii=False) for value in self.values]
        return " or ".join([*listed, f"any match of {self.pattern}"] if self.pattern else listed)


class Ruling(Value):
    """The reviewer's word on one step."""

    added = ("may_change",)
    action: str
    risk: Risk  # Its class when it was reviewed.
    harmless: bool = False  # It may be sent without asking.
    alert: str | None = None
    may_change: tuple[str, ...] = ()  # While its card waits.


class Evidence(Value):
    session: str
    verdict: str
    chain_head: str


class Promotion(Record):
    purpose = "promotion"
    flow: str
    name: str
    scope: str | None  # A digest of the scope as written.
    domains: dict[str, Domain]
    secrets: tuple[str, ...]
    conditions: Conditions
    evidence: tuple[Evidence, ...]  # Every run of this flow, failures too.
    apps: Annotated[dict[str, str | None], Field(min_length=1)]  # The allowlist, with versions.
    devices: Annotated[tuple[str, ...], Field(min_length=1)]
    steps: tuple[Ruling, ...]  # Set-up, steps, checks and tear-down, in order.
    interruptions: tuple[Ruling, ...]
    scrolls: bool  # The lab may scroll to a step's target without asking.
    reviewer: str
    issued_at: Moment
    expires_at: Moment

    @model_validator(mode="after")
    def _short_lived(self) -> Self:
        if not 0 < self.expires_at - self.issued_at <= MOST_DAYS * DAY:
            raise ValueError(f"a promotion lasts {MOST_DAYS} days at most")
        return self

    @property
    def rehearsal_only(self) -> bool:
        return self.conditions.kind == "virtual"


class Signature(Value):
    key: str  # The signer's public key.
    value: str


class SignedPromotion(Record):
    purpose = "signed promotion"
    promotion: Promotion
    signature: Signature

    @property
    def flow(self) -> str:
        return self.promotion.flow


class Revocation(Record):
    """Of every promotion of the flow that was issued until then, whether or not this machine has seen it."""

    purpose = "revocation"
    flow: str
    name: str
    promotions: tuple[str, ...]  # Digests of those it had seen, whatever their clocks said.
    by: str
    reason: str
    at: Moment


class SignedRevocation(Value):
    revocation: Revocation
    signature: Signature


class SignedVetting(Value):
    vetting: Vetting
    signature: Signature


class Decision(Record):
    """A line of the audit. Its texts are redacted."""

    purpose = "decision"
    flow: str
    name: str
    outcome: Literal[
        "started",  # A run began to be recorded.
        "approved",
        "spent",  # The approval was used, just before its action was sent.
        "voided",  # The approval was not used, and never can be.
        "refused",  # By a person, by silence, or by the lab before a run began.
        "ended",
        "promoted",  # This and the next only show other entries in a history, and are never entered.
        "revoked",
    ]
    at: Moment
    device: str
    session: str = ""
    action: str = ""
    request: str = ""  # The digest of the card that was shown.
    approver: str = ""
    channel: Channel | None = None
    code: str = ""
    reason: str = ""
    chain_head: str = ""  # Of the finished recording, which its signature thus vouches for.
    signature: Signature | None = None  # Of this record without it.

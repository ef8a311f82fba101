"""Where a flow came from: the `flow:` key of a task file."""

from typing import Annotated, Literal

from pydantic import Field

from lab.tasks.actions import Strict, Text

FORMAT = 2  # Flows of 0.2 name no format, and left the reading of lists to the runtime.

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Digest = Annotated[str, Field(pattern=r"^([a-z2-7]{32}|secret:[\w-]+)$")]
RequestGuard = Literal[
    "device",  # Every request of every app went through it.
    "app",  # The app sent some requests through it. Whether it sent all is the app's word.
    "none",
]


class Held(Strict):
    """Which guards held. The one on actions always does."""

    requests: RequestGuard
    writes: bool
    read_back: bool
    vacuous: bool  # The record held the declared values already, so the read-back proves no save.


class ScopeReport(Strict):
    key_id: str
    scope: Digest
    apps: tuple[str, ...]
    origins: tuple[Digest, ...]
    urls: tuple[Digest, ...]
    record: Digest | None
    fields: dict[str, Digest]
    constants: dict[str, Digest]
    held: Held
    requests: dict[str, int]  # How many were forwarded, checked as writes, tunnelled, dropped and aborted.
    findings: tuple[str, ...]  # Codes. A clean session has none.


class Provenance(Strict):
    """Written by `simlab flow compile` and `repair`. It is the file's own word: check it against a store."""

    format: int = Field(1, ge=1, le=FORMAT, description="The rules that it was compiled by.")
    session: Text = Field(description="The passed session that the steps were taken from.")
    chain_head: Sha256 = Field(description="That session's chain head.")
    agent: Text = Field(description="Who taught it.")
    key_id: Text | None = Field(None, description="The redaction key that its hidden values need, if any.")
    repaired_from: Sha256 | None = Field(None, description="The hash of the flow that it mends.")
    repaired_by: Text | None = Field(None, description="`rule`, or the agent that proposed the repair.")
    scope: ScopeReport | None = Field(None, description="What held in that session, if it had a scope.")

"""Where a flow came from: the `flow:` key of a task file."""

from typing import Annotated

from pydantic import Field

from lab.scope.report import ScopeReport
from lab.tasks.actions import Strict, Text

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Provenance(Strict):
    """Written by `simlab flow compile` and `repair`. It is the file's own word: check it against a store."""

    session: Text = Field(description="The passed session that the steps were taken from.")
    chain_head: Sha256 = Field(description="That session's chain head.")
    agent: Text = Field(description="Who taught it.")
    key_id: Text | None = Field(None, description="The redaction key that its hidden values need, if any.")
    repaired_from: Sha256 | None = Field(None, description="The hash of the flow that it mends.")
    repaired_by: Text | None = Field(None, description="`rule`, or the agent that proposed the repair.")
    scope: ScopeReport | None = Field(None, description="What held in that session, if it had a scope.")

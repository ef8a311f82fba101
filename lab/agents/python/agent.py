"""A Python function as the agent."""

import io
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from inspect import iscoroutine
from pathlib import Path

from lab.agents.agent import LINES_KEPT, AgentError, Claim
from lab.agents.python.errors import GaveUp
from lab.agents.python.phone import Phone
from lab.agents.python.spec import FunctionSpec
from lab.agents.readiness import without_keys
from lab.errors import BadInput, LabError
from lab.session.session import Session
from lab.tasks.task import Task
from recorder.errors import StoreError

__tracebackhide__ = True
AgentFunction = Callable[[Phone], str | None]


class PythonAgent:
    steered = True

    def __init__(self, detail: str, db: Path) -> None:
        self._detail, self._spec, self._db = detail, FunctionSpec.read(detail), db

    def check_ready(self, task: Task) -> None:
        _require_loadable(self._detail, Path.cwd())

    def run(self, session: Session, seed: int) -> Claim:
        output = io.StringIO()
        try:
            with redirect_stdout(output), redirect_stderr(output):
                return claim_of(self._spec.load(), Phone(session, self._db, seed, judges=False))
        except (LabError, StoreError):
            raise
        except (Exception, SystemExit) as error:
            traceback.print_exception(error, file=output)
            cause = session.redactor.text(without_keys(f"{type(error).__name__}: {error}"))[:300]
            raise AgentError(f"The agent raised {cause}. agent.log has the traceback.") from None
        finally:
            if lines := output.getvalue().splitlines()[-LINES_KEPT:]:
                session.journal.attach("agent.log", without_keys("\n".join(lines)))


def claim_of(agent: AgentFunction, phone: Phone) -> Claim:
    try:
        note = agent(phone)
    except GaveUp as reason:
        return Claim("gave_up", str(reason))
    if iscoroutine(note):
        note.close()
        raise TypeError(
            "The agent is async, so none of it ran. Wrap it: lambda phone: asyncio.run(agent(phone))"
        )
    return Claim("done", note if isinstance(note, str) else "")


@cache
def _require_loadable(detail: str, folder: Path) -> None:
    """It is tried in a process of its own, since a fleet's worker outlives each batch's code."""
    command = [sys.executable, "-P", "-m", "lab.agents.python.spec", detail]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        cause = without_keys(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        raise BadInput(f"--agent python:{detail} cannot be loaded from this folder. {cause}")

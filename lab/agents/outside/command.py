"""`--agent 'command:CMD ...'`: any program that speaks MCP, started once for each session."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

from pydantic import ValidationError

from lab.agents.agent import LINES_KEPT, Claim
from lab.agents.readiness import require_goal, without_keys
from lab.agents.spending import Spending
from lab.errors import BadInput
from lab.screens.privacy.secrets import load_secrets, without_secrets
from lab.session.session import Session
from lab.tasks.task import Task

if TYPE_CHECKING:
    from lab.agents.outside.endpoint import Endpoint

_PLACEHOLDERS = {
    "{url}": "SIMLAB_MCP_URL",
    "{config}": "SIMLAB_MCP_CONFIG",
    "{goal}": "SIMLAB_GOAL",
    "{prompt}": "SIMLAB_PROMPT",
}
_PLACEHOLDER = re.compile("|".join(map(re.escape, _PLACEHOLDERS)))
_USAGE = re.compile(rb"^SIMLAB_USAGE (.*)", re.MULTILINE)
LONGEST_LINE = 4000
LONGEST_GOAL = 100_000  # Linux takes 128 KiB for one variable, and the prompt holds the goal.
SHORTEST_COPY = 8  # A shorter secret turns up inside other values, such as PATH, by chance.


class CommandAgent:
    steered = True

    def __init__(self, line: str) -> None:
        try:
            self._words = shlex.split(line)
        except ValueError as error:
            raise BadInput(f"--agent command: cannot be read: {error}. Quote it as a shell would.") from None
        if not self._words:
            raise BadInput("--agent command: names no program. Write it as 'command:python agent.py'.")

    def check_ready(self, task: Task) -> None:
        require_goal(task)
        if "\0" in task.goal or len(task.goal.encode(errors="replace")) > LONGEST_GOAL:
            raise BadInput(
                f"The goal of task {task.name!r} cannot be passed to a program. Keep it under "
                f"{LONGEST_GOAL:,} bytes, with no NUL character."
            )
        if shutil.which(self._words[0]) is None:
            raise BadInput(
                f"--agent names the program {self._words[0]!r}, which is not on PATH or is not executable."
            )

    def run(self, session: Session, seed: int) -> Claim | None:
        from lab.agents.outside.endpoint import serving_session

        output: deque[bytes] = deque(maxlen=LINES_KEPT)
        with (
            serving_session(session) as endpoint,
            tempfile.TemporaryDirectory(prefix="simlab-agent-") as folder,
        ):
            keeper = self._start(endpoint, Path(folder), seed)
            assert keeper.stdin is not None
            reader = threading.Thread(target=read_lines, args=(keeper.stdout, output), daemon=True)
            reader.start()
            try:
                status = endpoint.await_agent(keeper.poll)
            finally:
                keeper.stdin.close()
                keeper.wait()
                reader.join(2)
            return conclude(endpoint, status, output)

    def _start(self, endpoint: "Endpoint", folder: Path, seed: int) -> subprocess.Popen[bytes]:
        config, given = folder / "mcp.json", folder / "input.txt"
        config.write_text(endpoint.config())
        given.write_text(standard_input(self._words, endpoint), encoding="utf-8")
        own = endpoint.environment(seed) | {"SIMLAB_MCP_CONFIG": str(config)}
        return subprocess.Popen(
            # -P: a folder named `lab` in the user's project must not be imported instead.
            [
                sys.executable,
                "-P",
                "-m",
                "lab.agents.outside.keeper",
                folder,
                given,
                *filled(self._words, own),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment_for(endpoint.console.session.task) | own,
            start_new_session=True,  # Whatever kills the worker's group must leave the keeper to clean up.
        )


def filled(words: Sequence[str], own: Mapping[str, str]) -> list[str]:
    """Fills placeholders from the SIMLAB_ variables in `own`. One inside a goal stays as it is."""
    return [_PLACEHOLDER.sub(lambda found: own[_PLACEHOLDERS[found[0]]], word) for word in words]


def standard_input(words: Sequence[str], endpoint: "Endpoint") -> str:
    return "" if any("{prompt}" in word for word in words) else endpoint.prompt


def conclude(endpoint: "Endpoint", status: int | None, output: Iterable[bytes]) -> Claim | None:
    """Keeps what the agent printed, and gives its claim."""
    session, printed = endpoint.console.session, b"".join(output)
    said = without_keys(printed.decode(errors="replace").replace(endpoint.url, "{url}"))
    said = session.redactor.text(said).strip()
    for line in _USAGE.findall(printed)[-1:]:
        try:
            Spending.model_validate_json(line).add_to(session.journal)
        except ValidationError:
            said += '\nsimlab: that usage was not counted. Write SIMLAB_USAGE {"tokens": 1200, "cost": 0.01}'
    if said:
        session.journal.attach("agent.log", said)
    return endpoint.claim(status, said.rpartition("\n")[2][:300])


def environment_for(task: Task) -> dict[str, str]:
    """Returns the environment without the lab's secrets, or copies of them under other names."""
    secrets = load_secrets(task.secrets)
    values = [secrets.reveal(name) for name in secrets.names]
    return {
        name: text
        for name, text in without_secrets(os.environ).items()
        if not any(value == text or (len(value) >= SHORTEST_COPY and value in text) for value in values)
    }


def read_lines(pipe: IO[bytes], lines: deque[bytes]) -> None:
    with pipe:
        while line := pipe.readline(LONGEST_LINE):
            lines.append(line)

"""Runs one flow's scripts, which share `output` and the variables that they are told to."""

import importlib.util
import json
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab.errors import BadInput, StepFailed, install_command

SECONDS = 60.0  # Of processor time, for one script. Flows sleep by looping until a time.
MEGABYTES = 128
MOST_CALLS = 10_000  # To `http`, `faker` and `console`, by one script.

Service = Callable[..., object]


class ScriptFailed(StepFailed):
    code = "script_error"

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"The script failed{f' at its line {line}' if line else ''}: {cause}")
        self.cause, self.line = cause, line


def require_engine() -> None:
    if not all(map(importlib.util.find_spec, ("quickjs", "faker"))):
        raise BadInput(f"this needs JavaScript; install it with `{install_command('maestro')}`")


class Engine:
    """Its process starts with the first script, and ends with `close` or when the engine is dropped."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[str] | None = None
        self.close: Callable[[], object] = lambda: None

    def run(
        self,
        source: str,
        env: Mapping[str, str],
        *,
        platform: str,
        copied: str | None = None,
        services: Mapping[str, Service],
        shared: Mapping[str, str] | None = None,
        is_a_file: bool = False,
    ) -> str:
        """Returns the source's last value, as text. A service's ValueError is thrown into the script.

        `shared` gives the slot of each variable that lasts. A file can read them, and not change them.
        """
        job: dict[str, object] = {"source": source, "env": env, "platform": platform, "copied": copied}
        return str(self._do(job | {"shared": shared, "isFile": is_a_file}, services))

    def ahead(self, source: str, env: Mapping[str, str | None], platform: str) -> str | None:
        """Returns the value, or None if it depends on the run, as the names in `env` with no value do."""
        value: str | None = self._do({"source": source, "env": env, "platform": platform, "ahead": True}, {})
        return value

    def parse(self, source: str) -> None:
        """Raises ScriptFailed for a syntax error. Nothing is run."""
        self._do({"parse": source, "source": "", "env": {}}, {})

    def _do(self, job: Mapping[str, object], services: Mapping[str, Service]) -> Any:
        message: object = job
        try:
            for _ in range(MOST_CALLS + 1):
                kind, content = self._exchange(message)
                if kind == "done":
                    break
                try:
                    message = {"value": services[content[0]](*content[1:])}
                except ValueError as error:
                    message = {"error": str(error)}
            else:
                raise ScriptFailed(f"it made more than {MOST_CALLS:,} calls to http, faker and console.")
        except BaseException:
            self.close()  # It may be in the middle of the script.
            raise
        if "error" in content:
            raise ScriptFailed(content["error"][:500], content.get("line"))
        return content["value"]

    def _exchange(self, message: object) -> tuple[str, Any]:
        process = self._process if self._process and self._process.poll() is None else self._start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(message), file=process.stdin, flush=True)
        kind, _, content = process.stdout.readline().partition(" ")
        if content:
            return kind, json.loads(content)
        if process.wait() == -signal.SIGPROF:
            raise ScriptFailed(f"it ran for more than {self._seconds:g} seconds.")
        raise ScriptFailed(f"the JavaScript engine stopped. Scripts may use {MEGABYTES} MB in all.")

    def _start(self) -> "subprocess.Popen[str]":
        require_engine()
        program = str(Path(__file__).with_name("interpreter.py"))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", program, str(self._seconds), str(MEGABYTES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
        )
        self.close = weakref.finalize(self, _stop, self._process)
        return self._process


def _stop(process: "subprocess.Popen[str]") -> None:
    process.kill()
    with suppress(BrokenPipeError), process:
        pass

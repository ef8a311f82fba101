"""The process that keeps one named session, and its device, between commands."""

import json
import os
import socket
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.devices.choose import WarmDevices
from lab.errors import AppCrashed, BadInput, LabError, StepFailed
from lab.screens.privacy.secrets import PREFIX
from lab.tasks.config import load_config
from recorder.errors import StoreError
from recorder.store import Store
from simlab.driving.client import Message
from simlab.driving.commands import Commands, Outcome
from simlab.driving.opening import app_or_file, task_for
from simlab.terminal import end_in_order, exit_code_for, exit_code_of

LARGEST_MESSAGE = 2**20
READ_SECONDS = 10


class Holder:
    def __init__(self) -> None:
        self.idle = float(READ_SECONDS)
        self._devices, self._stack = WarmDevices(), ExitStack()
        self._store: Store | None = None
        self._run: Run | None = None
        self._commands: Commands | None = None

    @property
    def is_open(self) -> bool:
        return self._commands is not None

    def answer(self, message: Message) -> Message:
        try:
            os.chdir(message["cwd"])
            outcome = self._open(message["open"]) if "open" in message else self._do(message["words"])
            failed = exit_code_for([outcome.data["verdict"]]) if "verdict" in outcome.data else 0
            return self._reply(outcome, failed)
        except (LabError, StoreError, OSError) as error:
            return self._failure(error)

    def close(self) -> None:
        with self._stack, closing(self._devices), suppress(StoreError):
            self._finish()

    def _open(self, asked: Message) -> Outcome:
        """Opening again keeps the device, which makes the next build quick to try."""
        db, given = Path(asked["db"]).absolute(), asked["given"]
        if self._store and self._store.path.absolute() != db:
            raise BadInput(
                f"That session is open for {self._store.path}. Close it, or use another --session."
            )
        os.environ.update(
            {name: value for name, value in asked["secrets"].items() if name.startswith(PREFIX)}
        )
        app, file = app_or_file(given)
        task = task_for("drive", app, file, asked["secret"], asked["install"]).with_inputs(asked["inputs"])
        on = load_config().device_spec(asked["on"])
        assignment = Assignment(task=task, agent="drive", on=on, seed=asked["seed"])
        slot, self.idle = self._devices.slot(on, assignment.needs), asked["idle"]
        self._finish()
        self._store = self._store or self._stack.enter_context(Store.open(db, create=True))
        self._run = run = Run(assignment, slot, self._store)
        try:
            session = run.start()
        except BaseException as error:
            self._finish(error)
            raise
        self._commands = Commands(session, self._store)
        screen = self._commands.show(session.last_seen)
        return Outcome(f"Recording session {session.id} on {on}.\n{screen.text}", screen.data)

    def _do(self, words: list[str]) -> Outcome:
        if self._commands is None:
            raise BadInput("The session has ended. Start another with `simlab drive open APP`.")
        return self._finish() if words[0] in ("close", "quit") else self._commands.do(words)

    def _finish(self, error: BaseException | None = None) -> Outcome:
        run, self._run, self._commands = self._run, None, None
        if run is None or (judgement := run.finish(error).judgement) is None:
            return Outcome("")
        reason, session_id = judgement.reason if judgement.code else "", run.journal.session_id
        data = {"session": session_id, "verdict": judgement.verdict, "reason": reason}
        return Outcome(f"Recorded as {session_id}: {judgement.verdict}. {reason}".rstrip(), data)

    def _failure(self, error: Exception) -> Message:
        session, after = self._run and self._run.session, Outcome("")
        advice = " `simlab drive logs` gives the cause." if isinstance(error, AppCrashed) else ""
        if session and session.ended:
            after = self._finish()
        elif self._commands and isinstance(error, StepFailed) and not advice:
            after = self._commands.show_if_changed()
        problem = {"code": getattr(error, "code", "error"), "message": f"{error}{advice}"}
        return self._reply(Outcome(after.text, after.data | {"error": problem}), exit_code_of(error))

    def _reply(self, outcome: Outcome, exit_code: int) -> Message:
        session = {"session": self._run.journal.session_id} if self._run else {}
        return {
            "text": outcome.text,
            "json": {"ok": not exit_code} | session | outcome.data,
            "exit": exit_code,
        }


def serve(listener: socket.socket) -> None:
    """Answers one command at a time, until the session has ended or has been idle too long."""
    address, holder, answer = Path(listener.getsockname()), Holder(), None
    with ExitStack() as last_word:
        try:
            while answer is None or holder.is_open:
                listener.settimeout(holder.idle)
                last_word.close()
                connection = last_word.enter_context(listener.accept()[0])
                connection.settimeout(READ_SECONDS)
                with suppress(OSError, ValueError), connection.makefile("rb") as lines:  # The client left.
                    answer = holder.answer(json.loads(lines.readline(LARGEST_MESSAGE)))
                    last_word.callback(_send, connection, answer)
        except (TimeoutError, KeyboardInterrupt):
            pass
        finally:  # The last answer waits for this, so that nothing is left once `close` has returned.
            address.unlink(missing_ok=True)
            holder.close()


def _send(connection: socket.socket, answer: Message) -> None:
    with suppress(OSError):
        connection.sendall(json.dumps(answer).encode() + b"\n")


if __name__ == "__main__":
    end_in_order()
    serve(socket.socket(fileno=int(sys.argv[1])))

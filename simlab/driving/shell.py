"""A person at the terminal drives a session, one line at a time."""

import sys
from contextlib import suppress

from lab.errors import BadInput, StepFailed
from lab.session.session import Session
from recorder.records import RecordedStep
from recorder.store import Store
from simlab.driving.commands import Commands, Outcome
from simlab.driving.verbs import words_of
from simlab.terminal import FINE, exit_code_of, say, warn

REPLAY_HELP = """\
  next (or Enter)    play the next recorded step
  continue           play the rest of the recording"""


class Shell:
    def __init__(self, session: Session, store: Store, *, in_replay: bool = False) -> None:
        self._session, self._commands, self._in_replay = session, Commands(session, store), in_replay
        self._interactive = sys.stdin.isatty()

    def run(self) -> str:
        """Returns "quit", "next" or "continue". Piped lines stop at a failure, which is raised."""
        if self._interactive:
            with suppress(ImportError):
                import readline  # noqa: F401  Importing it gives `input` history and editing.
        _say(self._commands.show(self._session.last_seen))
        while (line := self._read_line()) not in ("quit", "exit"):
            if self._in_replay and line in ("next", "n", "continue", "c"):
                return "next" if line.startswith("n") else "continue"
            try:
                if line and not line.startswith("#"):
                    _say(self._commands.do(words_of(line)))
            except (BadInput, StepFailed, OSError) as error:
                if not self._interactive or self._session.ended:
                    raise
                warn(str(error))
                _say(self._commands.show_if_changed())
            if line in ("help", "?"):
                say(f"{REPLAY_HELP}\n  quit" if self._in_replay else "  quit")
        return "quit"

    def _read_line(self) -> str:
        try:
            line = input("simlab> " if self._interactive else "").removeprefix("\ufeff").strip()
        except EOFError:
            return "quit"
        except UnicodeDecodeError:
            raise BadInput("The input is not UTF-8 text. Save it as UTF-8.") from None
        return "next" if not line and self._in_replay and self._interactive else line


class Debugger:
    """The terminal's side of `replay --until` and `--step`."""

    def __init__(self, store: Store, *, stepping: bool) -> None:
        self._store, self._stepping = store, stepping
        self.exit_code = FINE

    def pauses(self, upcoming: RecordedStep) -> bool:
        return self._stepping

    def take_over(self, session: Session, upcoming: RecordedStep | None) -> bool:
        position = (
            f"Next is step {upcoming.number}: {upcoming.summary}" if upcoming else "Only the checks are left"
        )
        say(f"{position}  (next, continue, help or quit)", "cyan")
        try:
            answer = Shell(session, self._store, in_replay=True).run()
        except (BadInput, StepFailed, OSError) as error:
            warn(f"Error: {error}")
            self.exit_code = exit_code_of(error)
            return False
        self._stepping = answer == "next"
        return answer != "quit"


def _say(outcome: Outcome) -> None:
    if outcome.text:
        say(outcome.text)

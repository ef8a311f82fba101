"""A person at the terminal drives a session, one line at a time."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lab.errors import BadInput, StepFailed
from lab.private_files import write_private
from lab.screens.digest import full_text, render
from lab.screens.targets import Target
from lab.session.observing.view import Observation
from lab.session.planning.touches import OPPOSITE
from lab.session.session import Session
from lab.tasks.actions import Action, Check
from lab.tasks.control import Block
from lab.tasks.kept_rules import names_used
from lab.tasks.problems import first_problem
from lab.tasks.spelling import read_action, suggestion
from lab.tasks.yaml_files import parse_yaml
from recorder.records import Phase, RecordedStep, Status
from recorder.store import Store
from replayer.flows.saving import require_new, task_with, write_task
from replayer.recorded import recorded_task
from simlab.terminal import FINE, exit_code_of, say, warn

HELP = """\
X is a ref from the screen (e3) or a label. Put a label in "quotes" when more follows it.
  tap X | double X | hold X     type [X] TEXT | secret X NAME     set X VALUE
  scroll [up|down|left|right|X]     swipe DIRECTION [X]     alert BUTTON
  back | home | press BUTTON     open APP | open_url URL     wait X | visible X | absent X
  Any step of a task file, such as:  tap: {label: Delete, row: Ada Park}
  Later steps can use what this keeps as ${n}:  read: {from: Total, into: n}
  look               read the screen again
  read [REF]         the uncut text of the screen, or of one element
  screenshot FILE    save the screen as a PNG
  save FILE          save the steps so far as a task; checks at the end become its checks
  quit"""
REPLAY_HELP = """\
  next (or Enter)    play the next recorded step
  continue           play the rest of the recording"""
LONGEST_LINE = 20_000

_COMMANDS = (
    *("tap", "double", "hold", "type", "secret", "set", "scroll", "swipe", "alert", "back", "home", "press"),
    *("open", "open_url", "wait", "visible", "absent", "look", "read", "screenshot", "save", "help", "quit"),
)
_REF = re.compile(r"e\d+")
_LEADING_TARGET = re.compile(r'(e\d+|"[^"]*")\s+(.*)')


class Shell:
    def __init__(self, session: Session, store: Store, *, in_replay: bool = False) -> None:
        self._session, self._store, self._in_replay = session, store, in_replay
        self._interactive = sys.stdin.isatty()
        self._used_ref = False
        self._written: dict[str, Action] = {}  # What was typed here and went through, by its step's id.
        self._shown: Observation | None = None  # The screen that the refs belong to.

    def run(self) -> str:
        """Returns "quit", "next" or "continue". Piped lines stop at a failure, which is raised."""
        if self._interactive:
            with suppress(ImportError):
                import readline  # noqa: F401  Importing it gives `input` history and editing.
        self._show(self._session.last_seen)
        while (line := self._read_line()) not in ("quit", "exit"):
            if self._in_replay and line in ("next", "n", "continue", "c"):
                return "next" if line.startswith("n") else "continue"
            try:
                self._do(line)
            except (BadInput, StepFailed, OSError) as error:
                if not self._interactive or self._session.ended:
                    raise
                warn(str(error))
                self._show_if_changed()
        return "quit"

    def _read_line(self) -> str:
        try:
            line = input("simlab> " if self._interactive else "").removeprefix("\ufeff").strip()
        except EOFError:
            return "quit"
        except UnicodeDecodeError:
            raise BadInput("The input is not UTF-8 text. Save it as UTF-8.") from None
        return "next" if not line and self._in_replay and self._interactive else line

    def _do(self, line: str) -> None:
        if len(line) > LONGEST_LINE:
            raise BadInput(f"A line can be at most {LONGEST_LINE:,} characters long.")
        word, rest = (*line.split(maxsplit=1), "", "")[:2]
        if not line or line.startswith("#"):
            return
        if word in ("help", "?"):
            say(f"{HELP}\n{REPLAY_HELP}" if self._in_replay else HELP)
        elif word == "look":
            self._show(self._session.look(read_tree=True))
        elif word == "read":
            screen = self._shown.screen if self._shown else None
            say(full_text(screen, self._session.refs.element(rest) if rest else None) if screen else "")
        elif word in ("screenshot", "save"):
            if not rest:
                raise BadInput(f"Name the file: {word} FILE")
            path = _path_of(_unquoted(rest))
            (self._save if word == "save" else self._screenshot)(path)
            say(f"Wrote {path}.")
        else:
            action = self._action(line, word, rest)
            step = self._session.step_as_written(action)
            result = self._session.take(step)
            self._written[step.id] = action
            mark = "-" if result.skipped else "✓"
            say(f"{result.step} {mark} {self._session.journal.summary(action)}. {result.note}".rstrip())
            if not self._show_if_changed() and not isinstance(action, Check):
                say("The screen is the same.")

    def _action(self, line: str, word: str, rest: str) -> Action:
        self._used_ref = False
        try:
            if word.endswith(":") or word == "-" or word.startswith("{"):
                return read_action(_parsed(line.removeprefix("- ")))
            step = self._spelled_out(word, rest)
            return read_action(step | ({"screen": self._session.refs.place} if self._used_ref else {}))
        except ValidationError as error:
            raise BadInput(f"That step cannot be used: {first_problem(error, Action).message}.") from None
        except ValueError as error:
            raise BadInput(f"That step cannot be read: {error}") from None

    def _spelled_out(self, word: str, rest: str) -> dict[str, Any]:
        """Turns the short form of a command into the step as a task file writes it."""
        if word not in _COMMANDS:
            raise BadInput(f"{word!r} is not a command; {suggestion(word, _COMMANDS)}. `help` explains them.")
        if word in ("back", "home"):
            return {"press": word}
        if word == "scroll":
            return {word: (rest or "down") if not rest or rest in OPPOSITE else {"until": self._target(rest)}}
        if not rest:
            raise BadInput(f"`{word}` needs more after it. `help` shows what.")
        led = _LEADING_TARGET.fullmatch(rest)
        match word:
            case "tap" | "wait" | "visible" | "absent":
                return {word: self._target(rest)}
            case "double" | "hold":
                return {"tap": {"target": self._target(rest), word: True if word == "double" else 1}}
            case "type":
                return {word: {"into": self._target(led[1]), "text": led[2]} if led else rest}
            case "set" | "secret":
                name, _, value = (led[1], "", led[2]) if led else rest.rpartition(" ")
                if not name:
                    raise BadInput(f"`{word}` needs an element and then a value. `help` shows how.")
                if word == "secret":
                    return {"type": {"into": self._target(name), "secret": value}}
                return {word: {"target": self._target(name), "to": _unquoted(value)}}
            case "swipe":
                direction, _, name = rest.partition(" ")
                return {word: {"direction": direction} | ({"on": self._target(name)} if name else {})}
        return {word: _unquoted(rest)}

    def _target(self, text: str) -> Target:
        if _REF.fullmatch(text):
            self._used_ref = True
            return self._session.refs.target(text)
        return Target(label=_unquoted(text))

    def _show(self, seen: Observation | None) -> None:
        if seen:
            self._shown = seen
            say(render(seen.screen, self._session.refs.show(seen.screen)))

    def _show_if_changed(self) -> bool:
        seen, shown = self._session.last_seen, self._shown
        if seen is None or (shown and seen.capture.digest == shown.capture.digest):
            return False
        self._show(seen)
        return True

    def _screenshot(self, path: Path) -> None:
        require_new(path)
        capture = self._session.look().capture
        if capture.png is None:
            raise BadInput(f"This screen has no picture: {capture.withheld}.")
        write_private(path, capture.png)

    def _steps_so_far(self) -> tuple[list[Action], list[Action]]:
        """Returns the steps to save, and those of them that are as typed: blocks, and any with `${name}`."""
        steps: dict[object, Action] = {}
        templates = []
        for step in self._store.steps(self._session.id):
            if step.phase is not Phase.AGENT or step.status not in (Status.OK, Status.SKIPPED):
                continue
            place = "/".join(step.step_id.split("/")[:2])
            typed, recorded = self._written.get(place), read_action(step.action)
            if typed and (isinstance(typed, Block) or names_used(typed.to_json())):
                steps[place] = read_action(self._session.journal.authored(typed.to_json()))
                templates.append(steps[place])
            elif not isinstance(recorded, Block):
                steps[step.number] = recorded
        return list(steps.values()), templates

    def _save(self, path: Path) -> None:
        steps, templates = self._steps_so_far()
        checks: list[Action] = []
        while steps and isinstance(steps[-1], Check) and not steps[-1].optional:
            checks.insert(0, steps.pop())
        task = recorded_task(self._store.session(self._session.id))
        saved = task_with(task, steps, checks or task.bound().check, [*templates, *task.bound().check])
        write_task(saved.model_copy(update={"name": path.stem}), path)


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


def _parsed(step: str) -> object:
    try:
        return next(iter(parse_yaml(step, "")), None)
    except BadInput as error:  # It starts with a file and a line, which a prompt does not have.
        raise ValueError(str(error).partition(": ")[2]) from None


def _path_of(name: str) -> Path:
    with suppress(RuntimeError):  # ~ before a name that is no user's.
        if "\0" not in name:
            return Path(name).expanduser()
    raise BadInput(f"{name!r} cannot be a file's name here. Give another.")


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text

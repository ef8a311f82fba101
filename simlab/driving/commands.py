"""Carries out one command on a session, and says what came of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lab.errors import BadInput
from lab.network.listing import listed, listed_one, listing
from lab.private_files import write_private
from lab.screens.digest import full_text, render
from lab.session.observing.view import Observation
from lab.session.session import Session
from lab.tasks.actions import Action
from lab.tasks.checks import Check
from recorder.store import Store
from replayer.flows.saving import require_new, task_so_far, write_task
from simlab.driving.help import HELP
from simlab.driving.verbs import action_of

LONGEST_COMMAND = 20_000


@dataclass(frozen=True, slots=True)
class Outcome:
    text: str
    data: dict[str, Any] = field(default_factory=dict)  # The same, for programs.


class Commands:
    def __init__(self, session: Session, store: Store) -> None:
        self._session, self._store = session, store
        self._written: dict[str, Action] = {}  # What was typed here, by its step's id.
        self._shown: Observation | None = None  # The screen that the refs belong to.

    def do(self, words: Sequence[str]) -> Outcome:
        """Raises LabError for a command that fails. The session goes on, unless it has `ended`."""
        if sum(map(len, words)) > LONGEST_COMMAND:
            raise BadInput(f"A command can be at most {LONGEST_COMMAND:,} characters long.")
        session, verb, rest = self._session, words[0], " ".join(words[1:])
        match verb:
            case "help" | "?":
                return Outcome(HELP)
            case "look":
                return self.show(session.look(read_tree=True), ids=rest == "ids")
            case "read":
                element = session.refs.element(rest) if rest else None
                text = full_text(self._shown.screen, element) if self._shown else ""
                return Outcome(text, {"text": text})
            case "logs":
                found = session.traces.diagnosis(session.journal, crashed=session.has_crashed)
                return Outcome(
                    found.text(), {"crash": found.crash, "log": found.log, "reports": found.reports}
                )
            case "network":
                return self._requests(rest)
            case "screenshot" | "save":
                path = _path_of(verb, rest)
                (self._save if verb == "save" else self._screenshot)(path)
                return Outcome(f"Wrote {path}.", {"file": str(path.absolute())})
        return self._take(action_of(words, session.refs))

    def show(self, seen: Observation | None, *, ids: bool = False) -> Outcome:
        if seen is None:
            return Outcome("")
        self._shown, screen = seen, seen.screen
        refs = self._session.refs.show(screen)
        elements = [
            {"ref": refs[each.index], "rect": list(each.rect)}
            | {name: getattr(each, name) for name in ("role", "label", "id", "value", "enabled", "selected")}
            for each in screen.elements
        ]
        digest = render(screen, refs, ids=ids)
        return Outcome(digest, {"screen": {"app": screen.app, "title": screen.title, "elements": elements}})

    def show_if_changed(self) -> Outcome:
        seen, shown = self._session.last_seen, self._shown
        return self.show(None if seen and shown and seen.capture.digest == shown.capture.digest else seen)

    def _take(self, action: Action) -> Outcome:
        step = self._session.step_as_written(action)
        self._written[step.id] = action
        result, summary = self._session.take(step), self._session.journal.summary(action)
        screen = self.show_if_changed()
        lead = f"{result.step} {'-' if result.skipped else '✓'} {summary}. {result.note}".rstrip()
        after = screen.text or ("" if isinstance(action, Check) else "The screen is the same.")
        data = {"step": result.step, "summary": summary, "note": result.note, "changed": bool(screen.text)}
        return Outcome(
            f"{lead}\n{after}".rstrip(), data | (screen.data or self.show(result.observation).data)
        )

    def _requests(self, number: str) -> Outcome:
        if number and not number.isdecimal():
            raise BadInput("`network` takes the number of a request, or nothing.")
        archive = self._session.traces.requests(self._session.id)
        found = [listed_one(archive, int(number))] if number else listed(archive)
        data = {"requests": [each.to_json(in_full=bool(number)) for each in found]}
        return Outcome(found[0].text() if number else listing(archive, found), data)

    def _screenshot(self, path: Path) -> None:
        require_new(path)
        session = self._session
        capture = ((session.has_crashed and session.last_seen) or session.look()).capture
        if capture.png is None:
            raise BadInput(f"This screen has no picture: {capture.withheld}.")
        write_private(path, capture.png)

    def _save(self, path: Path) -> None:
        write_task(task_so_far(self._store, self._session, path.stem, self._written), path)


def _path_of(verb: str, name: str) -> Path:
    if not name:
        raise BadInput(f"Name the file: {verb} FILE")
    with suppress(RuntimeError):  # ~ before a name that is no user's.
        if "\0" not in name:
            return Path(name).expanduser()
    raise BadInput(f"{name!r} cannot be a file's name here. Give another.")

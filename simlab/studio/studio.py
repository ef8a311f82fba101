"""One draft and one session. Whatever a person does becomes a step of the draft, and is then taken."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace

from lab.agents.choose import agent_for
from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.devices.choose import WarmDevices
from lab.errors import AppCrashed, BadInput, LabError
from lab.screens.privacy.secrets import variable_for
from lab.session.listeners import StepListener
from lab.session.observing.view import Observation
from lab.session.session import Session
from lab.tasks.placeholders import escape, map_texts
from lab.tasks.steps import Section, steps_of
from lab.tasks.task import STEP_LISTS
from recorder import records
from recorder.crashes import crash_line
from recorder.records import Status
from recorder.store import Store
from replayer.flows.writing import spelled
from simlab.studio.document import Document, Item
from simlab.studio.draft import Draft
from simlab.studio.pointing import Gesture, element_under, secret_name, steps_for

Line = tuple[str, int]  # One of the task's lists, and a place in it.


@dataclass(slots=True)
class Progress:
    """How far the device has come. It starts afresh with each run."""

    marks: dict[Line, str] = field(default_factory=dict)  # The status of each line that has been taken.
    failure: tuple[Line | None, str] | None = None
    result: records.Session | None = None  # Of a whole run, after which no session is open.
    is_stale: bool = False  # It is not where the steps now lead.
    checks_here: int = 0  # How many of the task's last checks were added on this very screen.


class Studio(StepListener):
    """Its methods are for one thread at a time, but for `stop`. Others may read its fields meanwhile."""

    def __init__(self, draft: Draft, on: str, store: Store, devices: WarmDevices) -> None:
        self.draft, self.on, self.store, self._devices = draft, on, store, devices
        self.progress = Progress()
        self.cursor = 0  # The device has taken this many of `steps`, and a new one goes here.
        self.shown: Observation | None = None
        self.offers: tuple[Line, list[str]] | None = None  # Other spellings of the newest step.
        self.new_secrets: list[str] = []
        self._run: Run | None = None

    @property
    def session(self) -> Session | None:
        session = self._run.session if self._run else None
        return session if session and not session.ended else None

    def run_up_to(self, count: int) -> None:
        """Starts afresh, takes that many of `steps`, and leaves the session open to go on from there."""
        task = self.draft.task.model_copy(update={"steps": (), "judge": None, "check": (), "teardown": ()})
        run = self._begin(Assignment(task=task, agent="studio", on=self.on))
        try:
            run.start()
        except LabError as error:
            self._note(self._end(error))
            return
        while self.cursor < min(count, len(self.draft.spans["steps"])) and self._take(("steps", self.cursor)):
            self.cursor += 1

    def run_whole(self) -> None:
        """Runs it as `simlab run` would, to a verdict."""
        run = self._begin(Assignment(task=self.draft.task, on=self.on))
        with suppress(LabError), run.judged():
            run.claim = agent_for("script").run(run.start(), 0)
        self.progress.result = result = self._end()
        self._note(result)
        lines = [("steps", at) for at in range(len(self.draft.spans["steps"]))]
        self.cursor = next((at for _, at in lines if not self._went_well(("steps", at))), len(lines))

    def stop(self) -> None:
        if session := self.session:
            session.halt("It was stopped in the studio.", "stopped")

    def look(self) -> None:
        if (session := self.session) and not session.has_crashed:
            with suppress(LabError):
                self.shown = session.look()

    def perform(self, gesture: Gesture) -> None:
        if not (self.shown and self.session):
            raise BadInput("No session is open. Run up to a step, and go on from there.")
        document, screen, secret = self.draft.document, self.shown.screen, ""
        element = element_under(screen, gesture.at)
        if gesture.kind == "type" and element and element.role == "secure":
            document, secret = self._with_a_secret(secret_name(element), gesture.text)
        sources = [spelled(map_texts(step, escape)) for step in steps_for(screen, gesture, secret)]
        self.add(sources[0], document)
        if len(sources) > 1 and self.offers:
            self.offers = self.offers[0], sources

    def add(self, source: str, document: Document | None = None) -> None:
        """Takes the step, and keeps it if it succeeded or crashed the app."""
        draft, progress, item = self.draft, self.progress, Item(source.strip().removeprefix("- "))
        document = document or draft.document
        is_a_check = draft.is_a_check(item.source)
        at_the_end = self.cursor == len(draft.spans["steps"]) and draft.task.judge is None
        cursor, moved = self.cursor, 0 if is_a_check else progress.checks_here
        for _ in range(moved):  # They held here, and may not after this step.
            at = len(document.items("check")) - (moved - (cursor - self.cursor))
            document = document.without("check", at).inserted("steps", cursor, document.items("check")[at])
            cursor += 1
        line = ("check", len(draft.spans["check"])) if is_a_check and at_the_end else ("steps", cursor)
        draft.change(document.inserted(*line, item))
        before = replace(progress, marks=dict(progress.marks))
        progress.marks = {
            each: mark for each, mark in progress.marks.items() if each[0] != "check" or is_a_check
        }
        progress.marks |= {("steps", at): Status.OK for at in range(self.cursor, cursor)}
        progress.failure, last_step = None, self._run.journal.last_step if self._run else None
        if self.session and not self._take(line) and not (self.session and self.session.has_crashed):
            failure, self.progress = progress.failure, before
            draft.undo()
            before.is_stale |= self._has_sent_since(last_step)
            raise BadInput(f"{failure[1] if failure else 'It failed.'}\nThe step was not added.")
        progress.checks_here = progress.checks_here + 1 if line[0] == "check" else 0
        self.cursor, self.offers = cursor + (line[0] == "steps"), (line, [])

    def edit(self, line: Line, source: str) -> None:
        source = source.strip().removeprefix("- ")
        self.draft.change(self.draft.document.changed(*line, source))
        if not (self.offers and self.offers[0] == line and source in self.offers[1]):
            self._changed_from(line)

    def delete(self, line: Line) -> None:
        self.draft.change(self.draft.document.without(*line))
        self._changed_from(line)
        self.cursor -= line[0] == "steps" and line[1] < self.cursor

    def move(self, line: Line, to: int) -> None:
        self.draft.change(self.draft.document.moved(*line, to))
        self._changed_from((line[0], min(line[1], to)))

    def rewrite(self, text: str | None) -> None:
        """Takes the whole text anew or, with None, undoes the last change."""
        if text is None:
            self.draft.undo()
        else:
            self.draft.change(replace(self.draft.document, text=text))
        self._changed_from(("setup", 0))
        self.cursor = min(self.cursor, len(self.draft.spans["steps"]))

    def close(self) -> None:
        if self._run:
            self._end()

    def after_outcome(self, step_id: str, status: Status) -> None:
        if self._run and self._run.session:
            self.shown = self._run.session.last_seen
        if line := self.draft.item_of(step_id):
            self.progress.marks[line] = status

    def _begin(self, assignment: Assignment) -> Run:
        slot = self._devices.slot(self.on, assignment.needs)
        self.close()
        self.progress, self.cursor, self.offers = Progress(), 0, None
        self._run = Run(assignment, slot, self.store, listeners=[self])
        return self._run

    def _end(self, error: LabError | None = None) -> records.Session:
        assert self._run is not None
        run, self._run = self._run, None
        return run.finish(error)

    def _take(self, line: Line) -> bool:
        session, task = self._run.session if self._run else None, self.draft.task
        assert session is not None
        section: Section = "check" if line[0] == "check" else "steps"
        try:
            steps = steps_of(task.bound(session.variables.made(task.made_names())), section)
            for at in self.draft.spans[section][line[1]]:
                session.take(steps[at])
        except LabError as error:
            crashed = isinstance(error, AppCrashed)
            cause = session.traces.diagnosis(session.journal, crashed=True).crash if crashed else ""
            self.progress.failure, self.progress.marks[line] = (line, f"{cause}\n{error}".strip()), "failed"
            return False
        return True

    def _has_sent_since(self, number: int | None) -> bool:
        steps = self.store.steps(self._run.journal.session_id) if self._run else []
        return any(step.sent for step in steps[(number or 0) + 1 :])

    def _went_well(self, line: Line) -> bool:
        return self.progress.marks.get(line) in (Status.OK, Status.SKIPPED)

    def _note(self, result: records.Session) -> None:
        judgement = result.judgement
        if judgement and judgement.code:
            step = None if judgement.step is None else self.store.steps(result.start.id)[judgement.step]
            line = self.draft.item_of(step.step_id) if step and step.status is not Status.OK else None
            crash = (
                crash_line(self.store.attachments(result.start.id))
                if judgement.code == AppCrashed.code
                else ""
            )
            self.progress.failure = line, f"{crash}\n{judgement.reason}".strip()

    def _changed_from(self, line: Line) -> None:
        """Forgets what is known of that line and all later ones."""
        progress, start = self.progress, (STEP_LISTS.index(line[0]), line[1])
        progress.marks = {
            each: mark
            for each, mark in progress.marks.items()
            if (STEP_LISTS.index(each[0]), each[1]) < start
        }
        progress.is_stale |= start < (STEP_LISTS.index("steps"), self.cursor)
        progress.failure, progress.result, progress.checks_here, self.offers = None, None, 0, None

    def _with_a_secret(self, stem: str, value: str) -> tuple[Document, str]:
        """Returns the document with the secret declared, and its name. The value stays in this process."""
        assert self._run is not None
        if not value.strip():
            raise BadInput("A secret cannot be blank.")
        declared, document = self.draft.task.secrets, self.draft.document
        names = (f"{stem}-{count}" if count > 1 else stem for count in range(1, 10_000))
        name = next(
            each
            for each in names
            if os.environ.get(variable_for(each), None if each in declared else value) == value
        )
        if variable_for(name) not in os.environ:
            os.environ[variable_for(name)] = value  # Later runs read it there, and no child process gets it.
            self.new_secrets.append(name)
        self._run.learn_secret(name, value)
        return document if name in declared else document.inserted("secrets", len(declared), Item(name)), name

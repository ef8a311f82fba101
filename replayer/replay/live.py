"""Replay on a device. It is a session like any other: policy, redaction and recording all apply."""

import json
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace

from lab.agents.agent import Agent
from lab.batches.assignment import Assignment
from lab.batches.judging import BASELINE, UNJUDGED
from lab.batches.session_run import Run
from lab.batches.verdicts import VACUOUS
from lab.devices.choose import prepared_slot
from lab.devices.provider import Slot
from lab.errors import BadInput, DeviceError, Halted, LabError
from lab.network.archive import Archive
from lab.network.playback import Playback
from lab.session.listeners import OnStep
from lab.session.session import Session
from lab.tasks.config import Config
from lab.tasks.steps import steps_of
from lab.tasks.task import Task
from recorder import records
from recorder.records import Origin, RecordedStep, Verdict
from recorder.store import Store
from replayer.recorded import require_own_requests
from replayer.replay.identity import SameElement, require_known_values
from replayer.replay.player import Diverged, Player
from replayer.replay.report import Divergence, Report
from replayer.replay.script import Script, deciding_step, read_script, redactor_for

# Given the live session and the recorded step that comes next, if any. True goes on with the recording.
HandOver = Callable[[Session, RecordedStep | None], bool]


@dataclass(frozen=True, slots=True, kw_only=True)
class Course:
    """Which part of a recording is played, and who takes over."""

    start: int | None = None  # Begin at this step, on the device as it is.
    until: int | None = None  # Stop before this step.
    pause: Callable[[RecordedStep], bool] | None = None  # Whether to stop before a step, asked for each.
    hand_over: HandOver | None = None
    agent: Agent | None = None  # Takes over at `until`, and the task's checks judge it.
    agent_name: str = ""
    edited: Task | None = None  # Its steps go on from `start` or `until`, in place of the recorded ones.
    loose: bool = False  # Only elements and outcomes have to be as recorded, not whole screens.
    recorded_network: bool = False  # The recording answers the app, and nothing is let out.

    @property
    def partial(self) -> bool:
        return self.start is not None or self.until is not None or self.pause is not None


def is_partial(session: records.Session) -> bool:
    """It skipped steps or was handed over, so it proves nothing about its task."""
    return session.start.variant.get("replay") == "partial"


def replay_live(
    store: Store,
    session_id: str,
    on: str,
    course: Course | None = None,
    *,
    slot: Slot | None = None,
    config: Config | None = None,
    on_step: OnStep | None = None,
) -> Report:
    """Raises DeviceError if the device fails. Give a `slot` of `on` to use one device for many replays."""
    replay = _Replay(store, read_script(store, session_id), course or Course())
    assignment = replay.assignment(on, config or Config())
    with nullcontext(slot) if slot else prepared_slot(on, assignment.needs) as device:
        return replay.run(assignment, device, on_step)


class _Replay:
    def __init__(self, store: Store, script: Script, course: Course) -> None:
        self._store, self._script, self._course = store, script, course
        self._first = 0 if course.start is None else self._index_of(course.start, "--from")
        self._stop = None if course.until is None else self._index_of(course.until, "--until")
        if self._stop is not None and self._stop < self._first:
            raise BadInput(f"--until {course.until} comes before --from {course.start}.")
        if course.edited and self._stop is None:
            self._stop = self._first
        self._rules, cues = script.rules, script.cues[self._first : self._stop]
        require_known_values(cues, redactor_for(script.task), same_key=self._rules.same_key)
        self._guard = SameElement(self._rules)
        self._playback = None
        if course.recorded_network:
            if course.start is not None:
                raise BadInput("--network recorded starts from the beginning. Use --until N, not --from.")
            self._playback = Playback(Archive(store, script.source.start.id), script.steps)
        self._played = 0
        self._left_at = ""  # Why the recording was not followed to its verdict.

    def assignment(self, on: str, config: Config) -> Assignment:
        course, start = self._course, self._script.source.start
        if not (course.edited or self._playback or on.startswith("twin")):
            require_own_requests(self._script.source, self._script.task)
        task = course.edited or config.applied_to(self._script.task)
        if course.agent:
            course.agent.check_ready(task.bound())
            # The steps that bring it to the place are not the agent's to pay for.
            limits = task.limits.model_copy(update={"steps": task.limits.steps + (self._stop or 0)})
            task = task.model_copy(update={"limits": limits})
        variant = {name: value for name, value in start.variant.items() if name != "network"}
        if course.partial or course.edited:
            variant["replay"] = "partial"
        if self._playback:
            variant["network"] = "recorded"
        assignment = Assignment(
            task=task,
            agent=f"replay, then {course.agent_name or 'an agent'}" if course.agent else "replay",
            on=on,
            seed=start.seed,
            locale=self._script.locale,
            variant=variant,
            source_id=start.id,
        )
        resumes = course.start is not None and on.startswith(("http://", "https://"))
        return replace(assignment, as_is=True) if resumes else assignment

    def run(self, assignment: Assignment, slot: Slot, on_step: OnStep | None) -> Report:
        steered = bool(self._course.agent and self._course.agent.steered)
        was = self._script.source.judgement
        # The rules for agents that choose their steps apply again, wherever they made a difference.
        wary = any(step.step_id.startswith(BASELINE) for step in self._script.steps)
        wary |= bool(was and was.code in (VACUOUS, UNJUDGED))
        run = Run(
            assignment,
            slot,
            self._store,
            steered=steered,
            wary=wary,
            guards=[self._guard],
            on_step=on_step,
            values=self._script.values if assignment.as_is or self._playback else None,
            playback=self._playback,
        )
        if was and was.claim and not self._course.agent:
            run.answer = was.claim_note if was.claim == "done" else None
        divergence = None
        with suppress(LabError), run.judged():
            try:
                self._follow(run, run.start())
            except Diverged as error:
                divergence = self._other_requests() or error.divergence
                run.journal.event("divergence", {"step": divergence.step, "text": divergence.text()})
                raise
        divergence = self._other_requests() or divergence
        if run.session:
            live = frozenset(run.session.variables.ever_shown())
            self._guard.rules = self._rules.between(self._script.varying, live)
        return self._report(run.finish(), divergence)

    def _other_requests(self) -> Divergence | None:
        """It is the cause of any other difference."""
        if not (miss := self._playback and self._playback.miss):
            return None
        step = self._script.steps[miss.recorded_step]
        return Divergence(step=step.number, summary=step.summary, reason=str(miss))

    def _follow(self, run: Run, session: Session) -> None:
        script, course = self._script, self._course
        if run.twin:
            run.twin.spell_out([cue.step.action for cue in script.cues])
        player = Player(self._store, script, session, self._guard, self._rules, loose=course.loose)
        with closing(player):
            for index in range(self._first, len(script.cues) + 1):
                upcoming = script.cues[index].step if index < len(script.cues) else None
                player.arrive(index, resuming=index == self._first and course.start is not None)
                if index == self._stop and (course.agent or course.edited):
                    return self._let_another_finish(run, session, index)
                if index == self._stop or (upcoming and course.pause and course.pause(upcoming)):
                    if not (course.hand_over and course.hand_over(session, upcoming)):
                        raise self._stopped(f"It stopped {_position(upcoming)}, as asked.")
                    player.arrive(index, resuming=True)
                if upcoming:
                    player.play(index)
                    self._played += 1
        if script.cut_short:
            raise self._stopped(script.cut_short)
        return None

    def _let_another_finish(self, run: Run, session: Session, index: int) -> None:
        cues = self._script.cues
        position = _position(cues[index].step if index < len(cues) else None)
        if self._course.agent:
            self._left_at = f"The agent took over {position}."
            run.claim = self._course.agent.run(session, self._script.source.start.seed)
            return
        self._left_at = f"The task file's steps took over {position}."
        written, done = self._script.task.bound().steps, 0
        for cue in cues[:index]:  # Scrolls that the lab inserted are in the recording, and not in the file.
            parts = cue.live.id.split("/")
            if cue.step.origin is Origin.TASK and parts[0] == "steps":
                done = int(parts[1]) + 1  # A block that has begun is not begun again.
            else:
                done += written[done : done + 1] == (cue.as_stored,)
        for step in steps_of(session.task, "steps")[done:]:
            session.take(step)

    def _stopped(self, why: str) -> Halted:
        self._left_at = why
        return Halted(why, code="replay_stopped")

    def _report(self, replay: records.Session, divergence: Divergence | None) -> Report:
        judgement, steps = replay.judgement, self._store.steps(replay.start.id)
        assert judgement is not None
        if judgement.verdict is Verdict.ERROR:
            raise DeviceError(f"{judgement.reason} (session {replay.start.id})", code=judgement.code)
        handed_over = bool(self._left_at) and judgement.code != "replay_stopped"
        if not (divergence or self._left_at):
            divergence = self._other_verdict(replay, steps)
        notes = [self._left_at] if self._left_at else []
        if handed_over:
            notes.append(f"Its verdict is {judgement.verdict}. {judgement.reason}".rstrip())
        if self._playback and self._playback.sockets:
            notes.append("The app's WebSockets were refused, since their messages are not recorded.")
        if not self._rules.same_key:
            notes.append(
                "The recording was made with another redaction key, so hidden values were not compared."
            )
        if divergence and replay.environment and not replay.environment.evidence.get("verified_clean"):
            notes.append("The lab cannot vouch that this device was clean: earlier runs may have left state.")
        whole = not (divergence or self._left_at or self._course.start is not None)
        return Report(
            source=self._script.source,
            steps=len(self._script.steps) if whole else self._agreed(divergence),
            divergence=divergence,
            replay=replay,
            by_frame=sum(step.by_frame for step in steps),
            partial=not (whole or divergence),
            notes=tuple(notes),
        )

    def _agreed(self, divergence: Divergence | None) -> int:
        played = self._script.cues[self._first : self._first + self._played]
        return sum(not divergence or cue.step.number != divergence.step for cue in played)

    def _other_verdict(self, replay: records.Session, steps: list[RecordedStep]) -> Divergence | None:
        was, now = self._script.source.judgement, replay.judgement
        assert now is not None
        recorded, live = self._script.deciding, deciding_step(replay, steps)
        same_step = self._spelled(recorded) == self._spelled(live)
        if was and (was.verdict, was.code) == (now.verdict, now.code) and same_step:
            return None
        if was and (was.verdict, was.code, now.verdict) == (Verdict.UNCHECKED, "", Verdict.PASSED):
            return None  # Release 0.2 did not count checks that stood among the steps.
        alike = [step for step in self._script.steps if live and self._spelled(step) == self._spelled(live)]
        step = alike[-1] if alike else recorded
        reason = f"The recorded verdict is {was.verdict if was else 'missing'}. Now it is {now.verdict}."
        return Divergence(
            step=step.number if step else None,
            summary=step.summary if step else "",
            reason=f"{reason} {now.reason}".rstrip(),
        )

    def _spelled(self, step: RecordedStep | None) -> str:
        return self._guard.rules.comparable(json.dumps(step and step.action, sort_keys=True))

    def _index_of(self, number: int, option: str) -> int:
        steps = self._script.steps
        if not 0 <= number <= len(steps):
            raise BadInput(f"{option} {number}: the session's steps are numbered 0 to {len(steps) - 1}.")
        return sum(cue.step.number < number for cue in self._script.cues)


def _position(upcoming: RecordedStep | None) -> str:
    return f"before step {upcoming.number} ({upcoming.summary})" if upcoming else "after the last action"

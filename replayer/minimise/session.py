"""Minimises a session by running ever shorter tasks on a clean device."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import prepared_slot
from lab.devices.provider import Slot, is_virtual
from lab.errors import BadInput, DeviceError, StepFailed
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.tasks.actions import Action, Check
from lab.tasks.config import Config
from lab.tasks.task import Task
from lab.wording import counted
from recorder.records import Phase, RecordedStep, Session, Status, Verdict
from recorder.store import Store
from replayer.diff.screens import Rules
from replayer.flows.saving import task_with
from replayer.minimise.failure import Failure, failure_of, place_of
from replayer.minimise.search import Kept, Search
from replayer.recorded import recorded_action
from replayer.replay.identity import require_known_values
from replayer.replay.script import Script, read_script

MOST_TRIALS = 500
OnTrial = Callable[[int, int], None]  # Trials so far, and the fewest steps that have failed.


@dataclass(frozen=True, slots=True, kw_only=True)
class Minimal:
    source: Session
    task: Task
    recorded_steps: int
    trials: int
    complete: bool  # False if the search ran out of trials or was interrupted.
    clean: bool  # Every trial began on a device that the lab had reset.

    def text(self) -> str:
        actions = [*self.task.bound().steps, *self.task.bound().check]
        trials = counted(self.trials, "trial")
        if len(actions) < self.recorded_steps:
            lines = [f"Cut {self.recorded_steps} steps to {len(actions)} in {trials}:"]
        else:
            lines = [f"No step could be left out in {trials}:"]
        lines += [f"{number:3} {action}" for number, action in enumerate(actions, 1)]
        if self.source.judgement:
            lines.append(f"They fail the same way. {self.source.judgement.reason}")
        if not self.complete:
            lines.append("The search ended early, so it may get shorter still. --max-trials sets its limit.")
        if not self.clean:
            lines.append(
                "The lab cannot vouch that this device was reset, so the steps may rest on old state."
            )
        return "\n".join(lines)


def minimise(
    store: Store,
    session_id: str,
    on: str | None = None,
    *,
    config: Config | None = None,
    most_trials: int = MOST_TRIALS,
    on_trial: OnTrial | None = None,
) -> Minimal:
    """Trials are recorded in a store of their own, which is then deleted. `store` is only read."""
    script = read_script(store, session_id)
    key, source = redaction_key(), script.source
    rules = Rules(ignore=script.task.bound().ignore, same_key=key_id(key) == source.start.key_id)
    recorded = failure_of(store, source, rules)
    if recorded is None or script.deciding is None:
        verdict = source.judgement.verdict if source.judgement else "unfinished"
        remedy = "`simlab sessions --verdict failed` lists failures."
        if source.start.source_id:
            remedy = f"It is a replay; did you mean {source.start.source_id}?"
        raise BadInput(
            f"No step of session {source.start.id} ({source.start.name}, {verdict}) failed in the app, "
            f"so there is nothing to minimise. {remedy}"
        )
    walk = _Walk(script, script.deciding, (config or Config()).applied_to(script.task))
    require_known_values(walk.cues, Redactor(key, patterns=script.task.redact), same_key=rules.same_key)
    on = on or _own_place(source)
    needs = Assignment(task=script.task, locale=script.locale).needs
    with (
        tempfile.TemporaryDirectory(prefix="simlab-minimise-") as folder,
        Store.open(Path(folder) / "trials.db", create=True) as scratch,
        prepared_slot(on, needs) as slot,
    ):
        assign = partial(Assignment, on=on, seed=source.start.seed, locale=script.locale)
        return _Trials(walk, assign, slot, scratch, rules, most_trials, on_trial).shrink(recorded)


class _Walk:
    """The steps that led to the failure, and the task that any part of them makes."""

    def __init__(self, script: Script, deciding: RecordedStep, task: Task) -> None:
        self.source = script.source
        self.cues = [cue for cue in script.cues if cue.step.number <= deciding.number]
        # A task stops at a failed step, so one that the agent got past cannot be part of it.
        self._removable = [c for c in self.cues if c.step.status is Status.OK and c.step is not deciding]
        self.places = [*(place_of(cue.step.before) for cue in self._removable), place_of(deciding.before)]
        self._task = task.model_copy(update={"name": f"{task.name[:190]}-minimal"})
        self._ending = [recorded_action(deciding)] if deciding.phase in (Phase.AGENT, Phase.CHECK) else []
        self._ends_in_check = deciding.phase is Phase.CHECK
        self.length = len(self._removable) + len(self._ending)
        waits = [step.timings.get("resolve", 0) for step in script.steps if step.status is Status.OK]
        self.needed_patience = min(task.timeout, 2 * max(waits, default=0))

    def task(self, kept: Kept, patience: float | None = None) -> Task:
        actions = [_bare(action) for action in (*(self._removable[n].action for n in kept), *self._ending)]
        checks = [actions.pop()] if self._ends_in_check and isinstance(actions[-1], Check) else []
        task = task_with(self._task, actions, checks)
        return task if patience is None else task.model_copy(update={"timeout": patience})


class _OutOfTrials(Exception):
    pass


class _Trials:
    def __init__(
        self,
        walk: _Walk,
        assign: Callable[..., Assignment],
        slot: Slot,
        scratch: Store,
        rules: Rules,
        most: int,
        on_trial: OnTrial | None,
    ) -> None:
        self._walk, self._assign, self._slot, self._scratch = walk, assign, slot, scratch
        self._rules, self._most, self._on_trial = rules, most, on_trial
        self._count, self._clean, self._last_reason = 0, True, ""
        self._interrupted = False

    def shrink(self, recorded: Failure) -> Minimal:
        whole = tuple(range(len(self._walk.places) - 1))
        # A recording's crash report may be of a later crash, so the first trial's is the one to match.
        wanted = self._run(self._walk.task(whole))
        if wanted is None or not recorded.matches(wanted, self._rules, same_report=False):
            raise StepFailed(
                f"The session's steps do not fail the same way again ({self._last_reason}), so nothing was "
                f"written. `simlab replay {self._walk.source.start.id} --on PLACE` shows where they part.",
                code="not_reproduced",
            )
        # Most trials end at a missing target, and need not wait for it longer than the app ever took.
        for patience in (self._walk.needed_patience, None):
            kept, complete = self._search(wanted, patience)
            if kept == whole or self._interrupted or self._fails(wanted, self._walk.task(kept)):
                return Minimal(
                    source=self._walk.source,
                    task=self._walk.task(kept),
                    recorded_steps=self._walk.length,
                    trials=self._count,
                    complete=complete,
                    clean=self._clean,
                )
        raise StepFailed(
            "The failure comes and goes: the shortest steps failed once, and not again. Nothing was written.",
            code="not_reproduced",
        )

    def _search(self, wanted: Failure, patience: float | None) -> tuple[Kept, bool]:
        def fails(kept: Kept) -> bool:
            if self._count >= self._most:
                raise _OutOfTrials
            if self._on_trial:
                self._on_trial(self._count, len(search.kept) + 1)
            return self._fails(wanted, self._walk.task(kept, patience))

        search = Search(self._walk.places, fails)
        try:
            return search.run(), True
        except KeyboardInterrupt:  # On a simulator, what has been cut so far may have taken an hour.
            if len(search.kept) == len(self._walk.places) - 1:
                raise
            self._interrupted = True
        except _OutOfTrials:
            pass
        return search.kept, False

    def _fails(self, wanted: Failure, task: Task) -> bool:
        failure = self._run(task)
        return failure is not None and wanted.matches(failure, self._rules)

    def _run(self, task: Task) -> Failure | None:
        self._count += 1
        for _ in range(2):  # A device that broke says nothing of the steps; the slot replaces it.
            session = run_session(self._assign(task=task), self._slot, self._scratch)
            judgement = session.judgement
            assert judgement is not None
            self._last_reason = judgement.reason.partition("\n")[0] if judgement.code else "nothing fails"
            if judgement.verdict is not Verdict.ERROR:
                self._clean &= bool(
                    session.environment and session.environment.evidence.get("verified_clean")
                )
                return failure_of(self._scratch, session, self._rules)
        raise DeviceError(f"Two trials in a row could not be run. {self._last_reason}")


def _own_place(source: Session) -> str:
    """Whatever answers at a recorded address today, nobody has asked for it to be driven."""
    if source.imported or not (is_virtual(source.start.on) or source.start.on.startswith("apple")):
        raise BadInput(f"Say where the trials should run with --on. The session ran on {source.start.on}.")
    return source.start.on


def _bare(action: Action) -> Action:
    """An agent's reason for a step spoke of steps that are now gone."""
    return action.model_copy(update={"why": None})

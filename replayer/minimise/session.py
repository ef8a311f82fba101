"""Minimises a session by running ever shorter tasks on a clean device."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import prepared_slot
from lab.devices.provider import is_virtual
from lab.errors import AppCrashed, BadInput, DeviceError, StepFailed
from lab.network.archive import Archive
from lab.network.playback import Playback, require_playable
from lab.tasks.actions import Action
from lab.tasks.checks import Check
from lab.tasks.config import Config
from lab.tasks.control import Block
from lab.tasks.keeping import Keeping
from lab.tasks.kept_rules import names_used
from lab.tasks.placeholders import root_of
from lab.tasks.task import Task
from lab.wording import counted
from recorder.records import Phase, RecordedStep, Session, Status, Verdict
from recorder.store import Store
from replayer.diff.screens import Rules
from replayer.flows.saving import task_with
from replayer.flows.trials import scratch_store
from replayer.minimise.detours import detours
from replayer.minimise.failure import Failure, failure_of, page_of
from replayer.minimise.search import Kept, Search
from replayer.recorded import recorded_action, require_own_requests
from replayer.replay.identity import require_known_values
from replayer.replay.script import Cue, Script, read_script, redactor_for
from replayer.replay.templates import Templates

MOST_TRIALS = 500
_FIXED_PHASES = (Phase.LAUNCH, Phase.SETUP, Phase.JUDGE)  # Every trial takes these steps as they were.
RunTask = Callable[[Kept, float | None], Session]  # Given the steps that are kept, and any other timeout.
OnTrial = Callable[[int, int], None]  # Trials so far, and the fewest steps that have failed.


@dataclass(frozen=True, slots=True, kw_only=True)
class MinimalTask:
    """The shortest failing task that was found, and how far the search can be trusted."""

    source: Session
    task: Task
    recorded_steps: int
    trials: int
    complete: bool  # False if the search ran out of trials or was interrupted.
    clean: bool  # Every trial began on a device that the lab had reset.
    detours_only: bool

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
        if self.detours_only:
            lines.append(
                "Only detours were cut, since a check also fails without the steps that should satisfy it. "
                "To cut more, name a healthy app with --passes-on PLACE or --passes-with NAME=VALUE."
            )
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
    passes_on: str | None = None,
    passes_with: Mapping[str, str] | None = None,
    config: Config | None = None,
    most_trials: int = MOST_TRIALS,
    on_trial: OnTrial | None = None,
    recorded_network: bool = False,
) -> MinimalTask:
    """Returns the fewest of the session's steps that fail the same way. `store` is only read.

    A healthy app is the one on the device `passes_on`, or with the inputs `passes_with`, and every cut
    must still pass there. Without one, only a crash is cut beyond its detours. With
    `recorded_network` the recording answers the failing app, and a cut must make the recorded writes.
    """
    script = read_script(store, session_id)
    source, rules = script.source, script.rules
    recorded = failure_of(store, source, rules)
    if recorded is None or script.deciding is None:
        remedy = "`simlab sessions --verdict failed` lists failures."
        if source.start.source_id:
            remedy = f"It is a replay; did you mean {source.start.source_id}?"
        raise BadInput(
            f"No step of session {source.start.id} ({source.start.name}, {source.verdict}) failed in the "
            f"app, so there is nothing to minimise. {remedy}"
        )
    if isinstance(recorded_action(script.deciding), Block):
        raise BadInput(f"Session {source.start.id} failed at a condition, which no list of steps can repeat.")
    has_a_healthy_app = bool(passes_on or passes_with)
    archive = Archive(store, source.start.id) if recorded_network else None
    if archive:
        require_playable(archive)
    live = [*([] if archive else [on]), *([passes_on or on] if has_a_healthy_app else [])]
    if not all((spec or "").startswith("twin") for spec in live):
        require_own_requests(source, script.task)
    walk = _Walk(script, script.deciding, (config or Config()).applied_to(script.task))
    require_known_values(walk.cues, redactor_for(script.task), same_key=rules.same_key)
    on = on or _recorded_device_spec(source)
    needs = Assignment(task=script.task, locale=script.locale).needs
    if undeclared := sorted((passes_with or {}).keys() - script.task.inputs.keys()):
        declared = ", ".join(script.task.inputs) or "none"
        raise BadInput(
            f"--passes-with names {undeclared[0]!r}, which is no input of the task (it has: {declared})."
        )
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_store())
        assign = partial(Assignment, seed=source.start.seed, locale=script.locale)
        slots = {spec: stack.enter_context(prepared_slot(spec, needs)) for spec in {on, passes_on or on}}

        def failing(kept: Kept, timeout: float | None) -> Session:
            assignment = assign(task=walk.task(kept, timeout), on=on)
            if archive is None:
                return run_session(assignment, slots[on], scratch)
            playback = Playback(archive, script.steps, *walk.course(kept))
            return run_session(assignment, slots[on], scratch, playback=playback, values=script.values)

        def healthy(kept: Kept, timeout: float | None) -> Session:
            spec, task = passes_on or on, walk.task(kept, timeout).with_inputs(passes_with or {})
            return run_session(assign(task=task, on=spec), slots[spec], scratch)

        runs = failing, healthy if has_a_healthy_app else None
        trials = _Trials(walk, *runs, scratch, rules, most_trials, on_trial)
        return trials.shrink(recorded)


class _Walk:
    """The steps that led to the failure, and the task that any part of them makes."""

    def __init__(self, script: Script, deciding: RecordedStep, task: Task) -> None:
        self.source, self._steps = script.source, script.steps[: deciding.number + 1]
        self.cues = [cue for cue in script.cues if cue.step.number <= deciding.number]
        # A task stops at a failed step, so one that the agent got past cannot be part of it.
        # Of an `if` or a `repeat`, only the steps that it took are left.
        taken = (cue for cue in self.cues if cue.step.status is Status.OK and not cue.only_asks)
        self._removable = [cue for cue in taken if cue.step is not deciding]
        judging = [step for step in self._steps if step.phase is Phase.JUDGE]
        last_screen = (judging or [deciding])[0].before
        self.pages = [*(page_of(cue.step.before) for cue in self._removable), page_of(last_screen)]
        self.detours = list(detours([cue.step for cue in self._removable], last_screen))
        self._task = task.model_copy(
            update={"name": f"{task.name[:190]}-minimal", "judge": task.judge if judging else None}
        )
        last = recorded_action(deciding)
        template = next((cue.template for cue in self.cues if cue.step is deciding), None)
        template = template or Templates(script.task, script.values).of(deciding, last)
        self._ending = [template or last] if deciding.phase in (Phase.AGENT, Phase.CHECK) else []
        self._templates = [_bare(each) for each in (template, *(cue.template for cue in self.cues)) if each]
        self._ends_in_check = deciding.phase is Phase.CHECK
        self.length = len(self._removable) + len(self._ending)
        waits = [step.timings.get("resolve", 0) for step in script.steps if step.status is Status.OK]
        self.needed_timeout = min(task.timeout, 2 * max(waits, default=0))

    def task(self, kept: Kept, timeout: float | None = None) -> Task:
        """Returns the task of these steps and the failing one. A `timeout` replaces its own."""
        actions = [
            *(_bare(cue.template or cue.action) for cue in self._taken(kept)),
            *map(_bare, self._ending),
        ]
        checks = [actions.pop()] if self._ends_in_check and isinstance(actions[-1], Check) else []
        task = task_with(self._task, actions, checks, self._templates)
        return task if timeout is None else task.model_copy(update={"timeout": timeout})

    def course(self, kept: Kept) -> tuple[list[tuple[str, int]], set[int]]:
        """Returns the recorded number for each of that task's steps by id, and the numbers left out."""
        taken = [cue.step.number for cue in self._taken(kept)]
        ending = ["check/0" if self._ends_in_check else f"steps/{len(taken)}"] if self._ending else []
        course = [(step.step_id, step.number) for step in self._steps if step.phase in _FIXED_PHASES]
        course += [(f"steps/{at}", number) for at, number in enumerate(taken)]
        course += [(step_id, self._steps[-1].number) for step_id in ending]
        cut = {cue.step.number for cue in self._removable} - {*taken}
        return sorted(course, key=lambda each: each[1]), cut

    def _taken(self, kept: Kept) -> list[Cue]:
        taken: list[Cue] = []
        for place, cue in reversed(list(enumerate(self._removable))):
            later = (each.template or each.action for each in taken)
            if place in kept or self._is_needed(cue.action, chain(later, self._ending)):
                taken.insert(0, cue)
        return taken

    def _is_needed(self, action: Action, later: Iterable[Action]) -> bool:
        """Whether it keeps a value that a later step uses, and that none in between keeps again."""
        if not isinstance(action, Keeping):
            return False
        for each in (*later, *self._task.teardown):
            if any(root_of(name) == action.into for name in names_used(each.to_json())):
                return True
            if isinstance(each, Keeping) and each.into == action.into:
                break
        return False


class _OutOfTrials(Exception):
    pass


class _Trials:
    """Runs parts of the walk on the failing app and, if there is one, on the healthy app."""

    def __init__(
        self,
        walk: _Walk,
        failing: RunTask,
        healthy: RunTask | None,
        scratch: Store,
        rules: Rules,
        most: int,
        on_trial: OnTrial | None,
    ) -> None:
        self._walk, self._failing, self._healthy, self._scratch = walk, failing, healthy, scratch
        self._rules, self._most, self._on_trial = rules, most, on_trial
        self._count, self._clean, self._last_reason = 0, True, ""
        self._interrupted = False

    def shrink(self, recorded: Failure) -> MinimalTask:
        """Raises StepFailed unless the failure comes again, both before the search and after it."""
        whole = tuple(range(len(self._walk.pages) - 1))
        # A recording's crash report may be of a later crash, so the first trial's is the one to match.
        wanted = self._failure(whole, None)
        if wanted is None or not recorded.matches(wanted, self._rules, same_report=False):
            raise StepFailed(
                f"The session's steps do not fail the same way again ({self._last_reason}), so nothing was "
                f"written. `simlab replay {self._walk.source.start.id} --on PLACE` shows where they part.",
                code="not_reproduced",
            )
        if not self._passes_when_healthy(whole, None):
            raise BadInput(
                f"The session's steps do not pass on the healthy app either ({self._last_reason}), so "
                "nothing was written. Give --passes-on or --passes-with an app on which they pass."
            )
        # Most trials end at a missing target, and need not wait for it longer than the app ever took.
        for timeout in (self._walk.needed_timeout, None):
            kept, complete = self._search(wanted, timeout)
            if kept == whole or self._interrupted or self._fails(wanted, kept, None):
                return MinimalTask(
                    source=self._walk.source,
                    task=self._walk.task(kept),
                    recorded_steps=self._walk.length,
                    trials=self._count,
                    complete=complete,
                    clean=self._clean,
                    detours_only=self._cuts_only_detours(wanted),
                )
        raise StepFailed(
            "The failure comes and goes: the shortest steps failed once, and not again. Nothing was written.",
            code="not_reproduced",
        )

    def _search(self, wanted: Failure, timeout: float | None) -> tuple[Kept, bool]:
        def fails(kept: Kept) -> bool:
            if self._count >= self._most:
                raise _OutOfTrials
            if self._on_trial:
                self._on_trial(self._count, len(search.kept) + 1)
            return self._fails(wanted, kept, timeout)

        search = Search(self._walk.pages, fails)
        try:
            only_detours = self._cuts_only_detours(wanted)
            return search.cut_only(self._walk.detours) if only_detours else search.run(), True
        except KeyboardInterrupt:  # On a simulator, what has been cut so far may have taken an hour.
            if len(search.kept) == len(self._walk.pages) - 1:
                raise
            self._interrupted = True
        except _OutOfTrials:
            pass
        return search.kept, False

    def _cuts_only_detours(self, wanted: Failure) -> bool:
        return self._healthy is None and wanted.code != AppCrashed.code

    def _fails(self, wanted: Failure, kept: Kept, timeout: float | None) -> bool:
        failure = self._failure(kept, timeout)
        return bool(
            failure and wanted.matches(failure, self._rules) and self._passes_when_healthy(kept, timeout)
        )

    def _failure(self, kept: Kept, timeout: float | None) -> Failure | None:
        self._count += 1
        return failure_of(self._scratch, self._run(self._failing, kept, timeout), self._rules)

    def _passes_when_healthy(self, kept: Kept, timeout: float | None) -> bool:
        if self._healthy is None:
            return True
        judgement = self._run(self._healthy, kept, timeout).judgement
        return bool(judgement and judgement.verdict in (Verdict.PASSED, Verdict.UNCHECKED))

    def _run(self, run: RunTask, kept: Kept, timeout: float | None) -> Session:
        for _ in range(2):  # A device that broke says nothing of the steps; the slot replaces it.
            session = run(kept, timeout)
            judgement = session.judgement
            assert judgement is not None
            self._last_reason = judgement.reason.partition("\n")[0] if judgement.code else "nothing fails"
            if judgement.verdict is not Verdict.ERROR:
                self._clean &= bool(
                    session.environment and session.environment.evidence.get("verified_clean")
                )
                return session
        raise DeviceError(f"Two trials in a row could not be run. {self._last_reason}")


def _recorded_device_spec(source: Session) -> str:
    """Raises BadInput for a recorded address: nobody has asked to drive whatever answers there today."""
    if source.imported or not (is_virtual(source.start.on) or source.start.on.startswith("apple")):
        raise BadInput(f"Say where the trials should run with --on. The session ran on {source.start.on}.")
    return source.start.on


def _bare(action: Action) -> Action:
    """Returns the action without its agent's reason, which spoke of steps that are now gone."""
    return action.model_copy(update={"why": None})

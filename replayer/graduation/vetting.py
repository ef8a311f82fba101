"""Replays a flow on clean simulators, and enters each run in the ledger before it begins."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from lab.agents.script import ScriptAgent
from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.devices.provider import Slot
from lab.errors import BadInput, DeviceError, LabError, Refused
from lab.policy.guard import Guard, Proposal
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.tasks.keeping import Read
from lab.tasks.sealed_texts import holds_sealed
from recorder.records import Environment, Session, Verdict, new_id
from recorder.store import Store
from replayer.flows.flow import Flow, values_of
from replayer.flows.trials import scratch_store
from replayer.graduation.ledger import enter, entries
from replayer.graduation.listing import VettingRun
from replayer.graduation.plan import planned_steps, require_fit
from replayer.graduation.records import FEWEST_RUNS, Attempt, Conditions, Result, Unrest, VettedStep
from replayer.graduation.unrest import UnrestWatch

AGENT = "vet"
NOT_EVIDENCE = "not_evidence"


def vet(flow: Flow, pattern: Assignment, slot: Slot, store: Store, runs: int) -> Iterator[VettingRun]:
    """`pattern` holds the flow's task with the inputs to try. It stops at the first run that fails."""
    if runs < FEWEST_RUNS:
        raise BadInput(f"Vetting takes at least {FEWEST_RUNS} runs.")
    require_fit(flow.task)
    _require_steps_needed(flow, pattern, slot)
    for number in range(runs):
        trial = _Trial(replace(pattern, agent=AGENT, session_id=new_id()), slot, store, flow)
        run = _vet_once(trial)
        if run.passed and not number:
            _note_unrest(flow, pattern, slot, proved_still=trial.was_idle and not pattern.needs.web)
        yield run
        if not run.passed:
            return


def require_own_devices(on: str) -> None:
    """An attached phone would be reset before the lab could tell that it gives no evidence."""
    if on.startswith(("http:", "https:")):
        raise _not_evidence()


def conditions_of(environment: Environment) -> Conditions:
    """Raises Refused unless the lab made the device, saw it clean, and it is no twin or other imitation."""
    device, proof = environment.device, environment.evidence
    if device["kind"] not in ("virtual", "simulator") or not (
        proof["made_by_lab"] and proof["verified_clean"]
    ):
        raise _not_evidence()
    return Conditions(
        kind=device["kind"],
        app_version=device["app_version"],
        ios=major(device["os"]),
        locale=device["locale"],
        simlab=version("simlab"),
    )


def major(os_version: str) -> str:
    return os_version.partition(".")[0]


def _require_steps_needed(flow: Flow, pattern: Assignment, slot: Slot) -> None:
    """A check may hold from the start, or come true by itself. Only a run with no action can tell."""
    reads = tuple(step for step in pattern.task.steps if isinstance(step, Read))  # The checks may need them.
    idle = pattern.task.model_copy(update={"steps": reads, "teardown": ()})
    with scratch_store() as scratch:
        session = _Trial(replace(pattern, task=idle, session_id=new_id()), slot, scratch).play()
    judgement = session.judgement
    assert judgement is not None
    if judgement.verdict is Verdict.ERROR:
        raise _trouble(session)
    if judgement.verdict is Verdict.PASSED:
        raise Refused(
            f"Flow {flow.task.name!r} passes with no action at all, so its checks do not show that it works. "
            "Check something that only its steps bring about.",
            code="vacuous",
        )


def _note_unrest(flow: Flow, pattern: Assignment, slot: Slot, *, proved_still: bool) -> None:
    """The run that waits before each step is no evidence, so a target that does not wait fails nothing."""
    watch = UnrestWatch()
    if not proved_still:
        with scratch_store() as scratch, suppress(LabError):
            watch.run = Run(
                replace(pattern, session_id=new_id()), slot, scratch, thorough=True, guards=[watch]
            )
            with watch.run.judged():
                ScriptAgent().run(watch.run.start(), pattern.seed)
    if watch.found or entries(Unrest, flow.hash, last=1):
        enter(Unrest(flow=flow.hash, steps=watch.found, at=time.time()))


def _vet_once(trial: "_Trial") -> VettingRun:
    try:
        session = trial.play()
    finally:  # An interrupted run counts too.
        result = trial.enter_result()
    if trial.attempt is None:
        raise _trouble(session)  # No device came up, which says nothing of the flow.
    return VettingRun(trial.attempt, result)


def _not_evidence() -> Refused:
    return Refused(
        "Only a virtual phone or a simulator that the lab itself made and reset gives evidence; a twin or a "
        "device at a URL does not. Nothing was sent. Use --on virtual, docker or apple.",
        code=NOT_EVIDENCE,
    )


def _trouble(session: Session) -> LabError:
    assert session.judgement is not None
    kind = Refused if session.judgement.code == NOT_EVIDENCE else DeviceError
    return kind(session.judgement.reason, code=session.judgement.code)


class _Trial(Guard):
    """Takes one run, and notes what each step met. With a flow, it counts as that flow's evidence."""

    def __init__(self, assignment: Assignment, slot: Slot, store: Store, flow: Flow | None = None) -> None:
        self._assignment, self._store, self._flow = assignment, store, flow
        self._run = Run(assignment, slot, store, thorough=True, guards=[self])
        self._plan = planned_steps(self._run.task)
        self._conditions: Conditions | None = None
        self._vetted_steps: dict[int, VettedStep] = {}
        self._apps: dict[str, str | None] = {}
        self.attempt: Attempt | None = None
        self.was_idle = True  # Before each step, the device had proved that nothing is pending.

    def play(self) -> Session:
        with suppress(LabError), self._run.judged():
            ScriptAgent().run(self._run.start(), self._assignment.seed)
        return self._run.finish()

    def before(self, proposal: Proposal) -> None:
        if self._conditions is None:
            self._begin()
        if proposal.sends and self._run.session and (view := self._run.session.observer.view):
            self.was_idle &= view.after_idle or bool(self._run.driver and self._run.driver.is_idle())
        if (step := proposal.step.as_written) in self._plan:
            last, alert = self._run.journal.last_step, proposal.screen and proposal.screen.alert
            self._vetted_steps[self._plan.index(step)] = VettedStep(
                number=0 if last is None else last + 1,
                risk=proposal.assessment.risk,
                alert=proposal.capture.title if alert and proposal.capture else None,
            )

    def seen(self, screen: Screen) -> None:
        controls = self._run.device.controls if self._run.device else None
        if screen.app not in self._apps and not (screen.app == SPRINGBOARD and screen.alert):
            self._apps[screen.app] = controls.app_version(screen.app) if controls else None

    def enter_result(self) -> Result | None:
        if self.attempt is None:
            return None
        session = self._store.session(self.attempt.session)
        if session.judgement is None:
            return None
        result = Result(
            flow=self.attempt.flow,
            session=self.attempt.session,
            verdict=session.judgement.verdict,
            reason=session.judgement.reason,
            chain_head=session.chain_head,
            apps=self._apps,
            steps=tuple(self._vetted_steps[index] for index in sorted(self._vetted_steps)),
        )
        enter(result)
        return result

    def _begin(self) -> None:
        session_id = self._assignment.session_id
        environment = self._store.session(session_id).environment
        assert environment is not None
        self._conditions = conditions_of(environment)
        if self._flow is None:
            return
        self._store.pin(session_id, f"It is evidence for flow {self._flow.hash[:12]}.")
        journal, inputs = self._run.journal, values_of(self._assignment.task)
        for name, default in values_of(self._flow.task).items():
            if holds_sealed(default) and inputs.get(name):  # It is a password, whatever its value is now.
                cipher = journal.redactor.cipher
                inputs[name] = cipher.seal(cipher.open(inputs[name]))
        attempt = Attempt(
            flow=self._flow.hash,
            name=self._flow.task.name,
            session=session_id,
            store=str(self._store.path.absolute()),
            conditions=self._conditions,
            inputs=journal.authored(inputs),
            at=time.time(),
        )
        enter(attempt)
        self.attempt = attempt

"""Runs one session: takes a device, wires up its guards, launches the app, and frees it all at the end."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from lab.agents.agent import Agent, Claim
from lab.agents.choose import agent_for
from lab.batches.assignment import Assignment
from lab.batches.concluding import Judge
from lab.batches.environment import establish
from lab.batches.footprints import FootprintWatch
from lab.batches.judging import AgentEvidence
from lab.batches.orphans import SessionLock, judge_orphans
from lab.batches.preflight import require_functions, usable
from lab.batches.traces import Traces
from lab.batches.verdicts import judgement_of
from lab.devices.provider import Device, Slot
from lab.drivers.driver import Connection
from lab.drivers.wda.client import Wda, wda_timeout
from lab.drivers.wda.driver import WdaDriver
from lab.errors import DeviceError, LabError, OffMap, Refused
from lab.network.outside import Outside, directly
from lab.policy.actions import ActionGuard
from lab.policy.apps import AppGuard
from lab.policy.guard import Gate, Guard
from lab.policy.progress import ProgressGuard
from lab.policy.scope.values import Row
from lab.policy.twin import TwinGuard
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets, load_secrets
from lab.screens.version import RULES
from lab.session.evidence import CheckFunction, Evidence
from lab.session.journal import Journal
from lab.session.listeners import OnStep, ProgressListener, StepListener
from lab.session.observing.memory import ScreenMemory, reads_in_full
from lab.session.session import Session
from lab.session.stepper import Stepper
from lab.session.unread_lists import UnreadListGuard
from lab.session.variables import Kept, Variables
from lab.session.vault import Vault
from lab.tasks.actions import Open, Privileged, SetDevice
from lab.tasks.checks import State
from lab.tasks.keeping import Request
from lab.tasks.made_values import make_value
from lab.tasks.maestro_steps import Script
from lab.tasks.network import NOT_PROXIED, Requested
from lab.tasks.sealed_texts import opened_task
from lab.tasks.signals import FaceId, Push
from lab.tasks.steps import Step, steps_of
from lab.tasks.task import Task
from lab.tasks.web import is_web_app
from recorder import records
from recorder.errors import StoreError
from recorder.known_screens import KnownScreens
from recorder.records import Judgement, Origin, Phase, SessionStart
from recorder.store import Store

if TYPE_CHECKING:
    from lab.network.playback import Playback

CLINIC = "dev.simlab.clinic"  # The one built-in app that has a server.


def run_session(
    assignment: Assignment,
    slot: Slot,
    store: Store,
    *,
    on_step: OnStep | None = None,
    agent: Agent | None = None,
    thorough: bool = False,
    playback: "Playback | None" = None,
    values: Mapping[str, str] | None = None,
) -> records.Session:
    """Failures of the app, the device and the agent become the verdict; they are not raised."""
    agent = agent or agent_for(assignment.agent, store.path)
    run = Run(
        assignment,
        slot,
        store,
        steered=agent.steered,
        thorough=thorough,
        on_step=on_step,
        playback=playback,
        values=values,
    )
    with suppress(LabError), run.judged():
        run.claim = agent.run(run.start(), assignment.seed)
    return run.finish()


class Run:
    """Begins the recording at once, so that a device that never starts still leaves a session."""

    def __init__(
        self,
        assignment: Assignment,
        slot: Slot,
        store: Store,
        *,
        steered: bool = False,
        wary: bool = False,  # It is judged as a steered agent's session is.
        functions: Mapping[str, CheckFunction] | None = None,
        thorough: bool = False,
        guards: Sequence[Guard] = (),
        gate: Gate | None = None,
        hide: Sequence[str] = (),  # As the task's `redact`, but the patterns are not stored.
        on_step: OnStep | None = None,
        listeners: Sequence[StepListener] = (),
        values: Mapping[str, str] | None = None,  # Those of a recording that it goes on from.
        playback: "Playback | None" = None,  # It answers the app, in place of its servers.
    ) -> None:
        key = redaction_key()
        assignment = replace(assignment, task=opened_task(assignment.task, Cipher(key)))
        self._values, self._playback = values or {}, playback
        self._make = partial(
            make_value, seed=assignment.seed, now=time.time(), session_id=assignment.session_id
        )
        made = {name: self._values.get(name) or self._make(name) for name in assignment.task.made_names()}
        self.task = usable(assignment.task, made, is_replay=assignment.source_id is not None)
        self._functions = functions or {}
        require_functions(self.task, self._functions)
        self.claim: Claim | None = None
        self.answer: str | None = None  # Stands in for the note of a claim, in a replay.
        self.session: Session | None = None
        self._assignment, self._slot, self._store = assignment, slot, store
        self._steered, self._thorough, self._gate = steered, thorough or gate is not None, gate
        self._secrets = load_secrets(self.task.secrets)
        self.device: Device | None = None
        self.driver: Connection | None = None
        self.twin: TwinGuard | None = None
        self._footprint = FootprintWatch(self.task.app)
        self._guards = [self._footprint, AppGuard(self.task), ActionGuard(self.task, self._secrets), *guards]
        self._wary = steered or wary
        self.agent_evidence: AgentEvidence | None = None
        self._judge: Judge | None = None  # There is one as soon as there is a session.
        self._device_failed = False
        self._result: records.Session | None = None
        patterns = (*self.task.redact, *hide)
        redactor = Redactor(key, self._secrets, patterns, reveal=self.task.reveal, real_data=gate is not None)
        vault = Vault(redactor)
        written = vault.seal_task(redactor.authored(assignment.task.to_json()))
        self._lock: SessionLock | None = None
        if assignment.job_id is None:
            judge_orphans(store.path)
            with suppress(OSError):  # A home that cannot be written to is no reason not to run.
                self._lock = SessionLock(store.path, assignment.session_id)
        recording = store.begin_session(_start_of(assignment, written, key_id(key), redactor))
        self._traces = Traces(self.task.app, store)
        listeners = [self._footprint, *self._traces.listeners, *listeners]
        listeners += [ProgressListener(on_step)] if on_step else []
        self.journal = Journal(recording, vault, listeners)
        if assignment.worker:
            self.journal.event("worker", {"name": assignment.worker}, authored=True)

    def start(self) -> Session:
        """Takes a clean device, launches the app and does the set-up steps. Always `finish` after."""
        task, written = self.task, self._assignment.task
        self.device = device = self._slot.fresh(self._assignment.needs)
        self._footprint.follow(device.footprint, thorough=self._thorough)
        connect = partial(Wda, device.url, timeout=wda_timeout(), connect=device.connect)
        self.driver = driver = device.driver() if device.driver else WdaDriver(connect(), device.controls)
        environment = establish(driver.identify(), device, task, self._gate)
        self.journal.recording.set(environment)
        if environment.device["kind"] == "twin":
            self.twin = TwinGuard(connect(), self.journal.redactor, redaction_key())
            self._values = self.twin.values  # Its screens show no others.
        variables = Variables(written, self.journal, self._make, self._values)
        if self.twin and self._values:
            self.task = task = written.bound(variables.made(written.made_names()))
        self._guard_the_network(device, environment)
        if task.flow is None:
            self._guards.append(UnreadListGuard())
        if self._wary:
            self.agent_evidence = AgentEvidence(task, variables.as_far_as_known)
            self._guards.append(self.agent_evidence)
        if progress := ProgressGuard(task.limits) if self._steered else None:
            self._guards.append(progress)
        if self.twin:
            self._guards.append(self.twin)
            self.twin.spell_out(task.to_json())
        if self._gate is None:  # A phone's log and film would hold a person's real data.
            self._traces.follow_log(device.controls)
        driver.open()
        inputs = {name: value or "" for name, value in task.inputs.items()}
        evidence = Evidence(
            self._read_state, self._functions, self.journal.redactor, inputs, self._require_requested
        )
        stepper = Stepper(
            task=task,
            driver=driver,
            journal=self.journal,
            secrets=self._secrets,
            files=self._assignment.files,
            guards=self._guards,
            gate=self._gate,
            warm=self._store.warm,
            memory=self._memory_for(environment),
            evidence=evidence,
            variables=variables,
            device_url=device.url,
            thorough=self._thorough,
            on_a_twin=self.twin is not None,
            traffic=self._traces.traffic,
        )
        if self._gate is None:
            self._traces.film(stepper.observer)
        self.session = session = Session(stepper, progress, device.url, self._traces)
        self._judge = Judge(
            session=session,
            evidence=evidence,
            agent_evidence=self.agent_evidence,
            guards=self._guards,
            twin=self.twin,
            traces=self._traces,
            # A recording holds no further reads, and a phone is not marked.
            gives_partial_credit=not (self._playback or self.twin or self._gate),
        )
        as_is = self._assignment.as_is
        setup = () if as_is else steps_of(task, "setup")
        if as_is:
            variables.keep(
                {name: Kept(text, text) for name, text in self._values.items() if variables.knows(name)}
            )
        early = tuple(takewhile(_precedes_the_launch, setup))
        _perform(session, early)
        launch = Open(app=task.app, fresh=not as_is)
        session.take(Step(id="launch", origin=Origin.LAB, phase=Phase.LAUNCH, action=launch))
        _perform(session, setup[len(early) :])
        session.task = task.model_copy(update={"goal": variables.as_shown(task.goal)})
        self._judge.take_baseline(as_is=as_is)
        return session

    def _guard_the_network(self, device: Device, environment: records.Environment) -> None:
        task, kind, network = self.task, str(environment.device["kind"]), None
        as_is = self._assignment.as_is and kind == "simulator"
        if as_is and task.scope is not None:
            raise Refused(
                "An app that is already running cannot be pointed at the scope's request guard. Nothing "
                "was sent. Start from the beginning, and use --until N to stop part-way.",
                code="no_request_guard",
            )
        records_it = not (self._gate or as_is) and _is_recorded(task, device, kind, bool(self._playback))
        if self._playback and not records_it:
            raise Refused(f"--network recorded cannot be used. {NOT_PROXIED}", code="no_playback")
        if records_it or (task.scope is not None and kind != "phone"):  # A phone has no way to the proxy.
            from lab.batches.app_network import AppNetwork  # It brings an HTTP proxy with it.

            store = self._store if records_it else None
            network = AppNetwork(task, device, kind, self.journal, store, self._playback)
            self._traces.traffic, self.journal.listeners = network.traffic, [*self.journal.listeners, network]
            self._guards.append(network)
        if task.scope is not None:
            from lab.policy.scope.guard import ScopeGuard

            serve = network.serve if network else None
            self._guards.insert(0, ScopeGuard(task, device, environment, self.journal, serve, self._outside))
        elif network:
            network.serve()

    @property
    def _outside(self) -> Outside:
        return self._traces.traffic.read_for_the_lab if self._traces.traffic else directly

    def _read_state(self, check: State) -> list[Row]:
        if self.twin:
            raise OffMap("A twin holds screens and no data, so `state` cannot be checked on it. Use `judge`.")
        from lab.policy.scope.sources import read_state  # It brings an HTTP client with it.

        controls = self.device.controls if self.device else None
        read = partial(read_state, check, self.task.app, controls, self._secrets)
        if not (check.http or check.database):
            return read()
        return self._outside(repr((check.http, check.database, check.sql, check.rows)), read, list[Row])

    def _require_requested(self, check: Requested) -> None:
        if self.twin:
            raise OffMap("A twin makes no requests, so `requested` cannot be checked on it.")
        if self._traces.traffic is None:
            raise LabError(NOT_PROXIED, code="unreadable")
        self._traces.traffic.require(check)

    def _memory_for(self, environment: records.Environment) -> ScreenMemory | None:
        """A virtual phone's full tree costs no more than a light one."""
        device = environment.device
        if device["kind"] != "simulator" or reads_in_full():
            return None
        system = f"{device['os']} {device['wda']}"
        return ScreenMemory(
            KnownScreens(self._store.database), redaction_key(), system, self.journal.session_id
        )

    def learn_secret(self, name: str, value: str) -> None:
        """For a secret that shows up only during the run. It is hidden from now on."""
        self._secrets.add(name, value)
        values = {known: self._secrets.reveal(known) for known in self._secrets.names}
        # A password typed key by key would be spelt out by the keys that got hidden.
        kept = {known: text for known, text in values.items() if len(text) > 1 or known in self.task.secrets}
        self.journal.redactor.hide_secrets(Secrets(kept))

    @contextmanager
    def judged(self) -> Iterator[None]:
        """Finishes the run however the block ends. What it raises decides the verdict, and goes on up."""
        try:
            yield
        except StoreError:
            self._release()
            raise
        except BaseException as error:
            self.finish(error)
            raise
        self.finish()

    def finish(self, error: BaseException | None = None) -> records.Session:
        """Runs the checks unless `error` has already decided the verdict. A second call changes nothing."""
        if self._result is None:
            try:
                self._result = self._conclude(error)
            finally:
                self._release()
        return self._result

    @property
    def score(self) -> float:
        """The share of the checks that held, once it is judged."""
        return self._judge.score if self._judge else 0.0

    def score_so_far(self) -> float:
        """The share of the checks that hold now, as far as that can be told without a step."""
        return self._judge.score_so_far() if self._judge else 0.0

    def _conclude(self, error: BaseException | None) -> records.Session:
        if self._judge is None:
            error = error or LabError("The session ended before it started.", code="interrupted")
            self._device_failed = isinstance(error, DeviceError)
            return self._record(judgement_of(error, self.journal, self.claim))
        try:
            judgement = self._judge.conclude(error, self.claim, self.answer)
        except KeyboardInterrupt as interrupt:
            self._record(self._judge.judgement(interrupt, self.claim))
            raise
        finally:
            self._device_failed = self._judge.device_failed
        return self._record(judgement)

    def _record(self, judgement: Judgement) -> records.Session:
        if self._traces.traffic:
            self._traces.traffic.close()
        return self.journal.finish(judgement)

    def _release(self) -> None:
        """Lets go of everything, in the reverse of this order, even if some of it fails."""
        with ExitStack() as held:
            if self._device_failed:
                held.callback(self._slot.discard)
            held.callback(self._footprint.end, self._result.judgement if self._result else None)
            if self.driver and self.device:
                held.callback(self.driver.close, tidily=not (self._device_failed or self.device.made_by_lab))
            if self.session:
                held.callback(self.session.close)
            while self._guards:
                held.callback(self._guards.pop(0).close)
            held.callback(self._traces.close)
            if self._lock:
                held.callback(self._lock.stop, judged=self._result is not None)


def _is_recorded(task: Task, device: Device, kind: str, is_played_back: bool) -> bool:
    """Whether the app's requests pass the lab's proxy to be recorded."""
    if kind not in ("virtual", "simulator") or (device.way_out and task.scope is None):
        return False  # Only a scope opens a way out of a container.
    if task.network or is_played_back:
        return task.network != "direct" or is_played_back
    by_default = device.made_by_lab if kind == "simulator" else is_web_app(task.app) or task.app == CLINIC
    return by_default or task.scope is not None or task.needs_its_requests


def _precedes_the_launch(step: Step) -> bool:
    """Requests, scripts and permissions do. A rotation needs the app: the home screen does not turn."""
    action = step.action
    if isinstance(action, Push) or (isinstance(action, FaceId) and action.answers):
        return False  # They are meant for the running app.
    return isinstance(action, Privileged | Request | Script) and not (
        isinstance(action, SetDevice) and action.orientation
    )


def _perform(session: Session, steps: Sequence[Step]) -> None:
    for step in steps:
        session.take(step)


def _start_of(assignment: Assignment, task: records.Json, key: str, redactor: Redactor) -> SessionStart:
    return SessionStart(
        id=assignment.session_id,
        name=redactor.secrets_only(assignment.task.name),
        app=assignment.task.bound().app,
        task=task,
        agent=redactor.secrets_only(assignment.agent),
        on=assignment.on,
        seed=assignment.seed,
        key_id=key,
        rules=RULES,
        batch_id=assignment.batch_id,
        job_id=assignment.job_id,
        attempt=assignment.attempt,
        variant=redactor.json(assignment.variant, secrets_only=True),
        source_id=assignment.source_id,
    )

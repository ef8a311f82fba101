"""One client's sessions, one after another: opening, judging, and what happens when it disconnects."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from lab.agents.tools.acting import LaunchApp
from lab.agents.tools.console import Console, DeviceTool
from lab.agents.tools.ending import CloseSession, Halt, JoinSession, SessionStatus
from lab.agents.tools.showing import as_data, failure, without_addresses
from lab.agents.tools.tool import Cancelled, Reply
from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.errors import LabError, StepFailed
from lab.session.session import Session
from lab.tasks.checks import Absent, Check, EvidenceCheck, Visible
from recorder import records
from recorder.errors import StoreError
from recorder.store import Store
from simlab.mcp.developing import SaveTask
from simlab.mcp.devices import Devices
from simlab.mcp.offer import Offer
from simlab.mcp.tools import OpenSession

AGENT = "mcp"
OPEN_ANOTHER = "ios_open_session starts another."
START_SECONDS = 45.0  # Most clients give up on a call after 60, whatever progress it reports.


class StillStarting(LabError):
    code = "starting"

    def __init__(self) -> None:
        super().__init__(
            "The simulator is still starting, which can take minutes the first time. Nothing was sent. "
            "Make the same call again."
        )


@dataclass(slots=True)
class _Active:
    """A session that has been started, with the device that it holds until it is finished."""

    assignment: Assignment
    run: Run
    console: Console
    device: ExitStack  # Closing it releases the device.
    result: records.Session | None = None

    def finish(self, error: BaseException | None = None) -> records.Session:
        if self.result is None:
            with self.device:
                self.console.close()
                self.run.claim = self.console.claim
                self.result = self.run.finish(error)
        return self.result


class ClientSessions:
    def __init__(self, offer: Offer, devices: Devices, store: Store) -> None:
        self._offer, self._devices, self._store = offer, devices, store
        self._latest: _Active | None = None  # It may have ended.
        self._starting: Future[_Active] | None = None  # A start that has outlasted the call for it.
        self._deadline = 0.0  # For the call that is being answered.
        self._may_auto_open = True
        self._disconnected = False
        self._lock = threading.Lock()

    @property
    def open_id(self) -> str | None:
        return self._latest.assignment.session_id if self._latest and not self._latest.result else None

    def answer(self, tool: OpenSession | DeviceTool, cancelled: threading.Event) -> Reply:
        with self._lock:
            if cancelled.is_set():
                raise Cancelled
            if self._disconnected:
                raise LabError("This client has left.", code="ended")
            self._deadline = time.monotonic() + START_SECONDS
            started = self._await_start() if self._starting else None
            if isinstance(tool, OpenSession):
                # The session that an earlier call began is as fresh as can be.
                return self._open(tool.model_copy(update={"fresh": False}) if started else tool, cancelled)
            if started:
                return self._introduce(started, tool, cancelled)
            if self._latest:
                return self._use(self._latest, tool, cancelled)
            if isinstance(tool, SessionStatus | CloseSession | Halt) or not self._may_auto_open:
                return Reply(
                    "No session is open. ios_open_session starts one.",
                    failed=not isinstance(tool, SessionStatus),
                )
            app = tool.bundle_id if isinstance(tool, LaunchApp) and not self._offer.tasks else None
            return self._introduce(self._begin(self._assignment_for(OpenSession(app=app))), tool, cancelled)

    def disconnect(self) -> None:
        """Ends the open session without waiting for its checks, as clients soon kill a slow server."""
        self._disconnected = True
        if self._latest:
            self._latest.console.closed.set()  # This ends a wait that is under way.
        with self._lock, suppress(StoreError):
            if self._starting and not self._starting.exception():
                self._latest, self._starting = self._starting.result(), None
                self._latest.console.closed.set()
            if self._latest and not self._latest.result:
                self._latest.finish(_unmet_checks(self._latest))

    def _open(self, request: OpenSession, cancelled: threading.Event) -> Reply:
        self._may_auto_open = False  # After a refusal, the next call must not land in some other app.
        assignment, earlier, ended = self._assignment_for(request), self._latest, ""
        if earlier and not earlier.result:
            same = (earlier.assignment.task, earlier.assignment.on) == (assignment.task, assignment.on)
            if same and not request.fresh:
                return self._use(earlier, JoinSession(), cancelled)
            ended = _verdict(earlier.finish()) + "\n"
        self._latest = None
        try:
            reply = self._use(self._begin(assignment), JoinSession(), cancelled)
        except StillStarting as error:
            reply = failure(error)
        return replace(reply, text=ended + reply.text)

    def _assignment_for(self, request: OpenSession) -> Assignment:
        task = self._offer.task(
            name=request.task, app=request.app or "", apps=request.apps, refuse_risky=request.refuse_risky
        )
        return Assignment(task=task, agent=AGENT, on=self._offer.device_spec(request.device))

    def _introduce(self, active: _Active, tool: DeviceTool, cancelled: threading.Event) -> Reply:
        status = active.console.call(SessionStatus()).text
        reply = self._use(active, tool, cancelled)
        return replace(reply, text=f"{status}\n{reply.text}")

    def _begin(self, assignment: Assignment) -> _Active:
        starter = ThreadPoolExecutor(1)
        self._starting = starter.submit(self._start, assignment)
        starter.shutdown(wait=False)
        return self._await_start()

    def _await_start(self) -> _Active:
        assert self._starting
        if not wait([self._starting], max(0, self._deadline - time.monotonic())).done:
            raise StillStarting
        starting, self._starting = self._starting, None
        self._latest = starting.result()
        if self._disconnected:  # The client disconnected while the device was starting.
            self._latest.console.closed.set()
        return self._latest

    def _start(self, assignment: Assignment) -> _Active:
        needs = replace(assignment, task=assignment.task.bound()).needs
        with ExitStack() as device:
            slot = device.enter_context(self._devices.slot(assignment.on, needs))
            run = Run(assignment, slot, self._store, steered=True)
            try:
                session = run.start()
            except BaseException as error:
                run.finish(error)
                raise
            return _Active(assignment, run, Console(session), device.pop_all())

    def _use(self, active: _Active, tool: DeviceTool, cancelled: threading.Event) -> Reply:
        if active.result:
            asks_only = isinstance(tool, SessionStatus | CloseSession)
            lead = "" if asks_only else "Failed (ended). Nothing was sent. "
            return Reply(f"{lead}{_verdict(active.result)}\n{OPEN_ANOTHER}", failed=not asks_only)
        if isinstance(tool, SaveTask):
            return tool.save(active.console, self._store)
        reply = active.console.call(tool, cancelled)
        if self._disconnected or not (active.console.session.ended or active.console.closed.is_set()):
            return reply
        # A halt is judged at once, so it is on record whatever the client does next.
        return Reply(f"{_verdict(active.finish())}\n{OPEN_ANOTHER}", failed=reply.failed)


def _unmet_checks(active: _Active) -> LabError | None:
    session, checks = active.console.session, active.run.task.check
    if not checks or active.run.task.judge is not None:  # With `judge`, the last screen says nothing.
        return None
    try:
        session.look(read_tree=True)
    except LabError as error:
        return error
    if all(_may_hold(session, check) for check in checks):
        return None
    return StepFailed("The client left before the task's checks held.", code="abandoned")


def _may_hold(session: Session, check: Check) -> bool:
    if isinstance(check, Absent):  # Only the check itself scrolls far enough to tell.
        return not session.holds([Visible(target=check.target)])
    return isinstance(check, EvidenceCheck) or session.holds([check])


def _verdict(result: records.Session) -> str:
    judgement = result.judgement
    assert judgement is not None
    code = f" ({judgement.code})" if judgement.code else ""
    vacuous = " Every check already held before the agent acted." if judgement.vacuous else ""
    reason = without_addresses(judgement.reason) if judgement.verdict == "error" else judgement.reason
    lead = f"Session {result.start.id} is over: {judgement.verdict}{code}.{vacuous}"
    return f"{lead}\n{as_data(reason)}" if reason else lead

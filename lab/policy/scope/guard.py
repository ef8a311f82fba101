"""Holds one session to its task's scope: its actions, its app's requests, and the record afterwards."""

from collections.abc import Callable
from typing import NoReturn

from lab.devices.provider import Device
from lab.errors import DeviceError, Halted, Refused
from lab.network.outside import Outside
from lab.network.proxy import Proxy
from lab.network.rules import Rules
from lab.policy.guard import EventLog, Guard, Proposal
from lab.policy.scope.actions import ActionRules
from lab.policy.scope.changes import MISSING
from lab.policy.scope.readback import ReadBackCheck
from lab.policy.scope.report import EVENT, make_report
from lab.policy.scope.requests import RequestRules
from lab.policy.scope.violations import BadReadBack, Violation
from lab.policy.scope.wda_route import may_reach_wda
from lab.screens.privacy.key import redaction_key
from lab.screens.privacy.secrets import load_secrets
from lab.screens.screen import Screen
from lab.tasks.origins import origin_of
from lab.tasks.provenance import Held, RequestGuard
from lab.tasks.scope import Scope
from lab.tasks.task import Task
from recorder.records import Environment, Phase

WRITE_SECONDS = 30


class ScopeGuard(Guard):
    """Made before the app is launched, from the bound task. Nothing that it later sees changes its rules."""

    def __init__(
        self,
        task: Task,
        device: Device,
        environment: Environment,
        journal: EventLog,
        serve: Callable[[Rules], Proxy] | None,
        outside: Outside,
    ) -> None:
        """`serve` starts the proxy that holds the app to some rules, if the device can reach one."""
        assert task.scope is not None
        self._task, self._scope, self._journal = task, task.scope, journal
        _refuse_route_to_wda(task.scope, device)
        secrets = load_secrets(self._scope.secrets)
        values = {
            name: secrets.reveal(each.secret) if each.secret else each.value or ""
            for name, each in self._scope.declared.items()
        }
        self._actions = ActionRules(task.app, self._scope)
        self._requests = RequestRules(self._scope, values)
        self._read_back_check = ReadBackCheck(
            self._scope, values, task.app, device.controls, secrets, outside
        )
        self._violation: Halted | None = None
        kind = environment.device["kind"]
        self._virtual = kind in ("virtual", "rehearsal")
        self._proxy = serve(self._requests) if serve else None

    def before(self, proposal: Proposal) -> None:
        self._raise_any_violation()
        try:
            self._actions.check(proposal)
            if proposal.phase in (Phase.AGENT, Phase.CHECK):
                self._begin()
        except Violation as violation:
            self._end(violation)

    def seen(self, screen: Screen) -> None:
        try:
            self._actions.check_front(screen)
        except Violation as violation:
            self._end(violation)

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        unheard = self._virtual and self._proxy and not self._proxy.greeted
        if proposal.phase is Phase.LAUNCH and unheard and self._scope.origins:
            raise DeviceError(
                "The virtual phone cannot reach the request guard, which listens on this machine's "
                "loopback. The agent did nothing. Run the task with --on virtual.",
                code="no_request_guard",
            )
        self._raise_any_violation()

    def conclude(self, *, completed: bool) -> None:
        """An agent that failed is not also blamed for the save it never made, but any harm is reported."""
        finding = self._read_back(completed and not self._first_violation())
        violation = self._first_violation()
        excused = finding is not None and finding.code == MISSING and not (completed and not violation)
        found = [each for each in (violation, None if excused else finding) if each]
        self._record([each.code for each in found])
        if found:
            self._end(found[0])

    def _begin(self) -> None:
        if not self._read_back_check.has_begun:
            self._await_writes()
            self._requests.record_before = self._read_back_check.begin()

    def _read_back(self, claims_success: bool) -> BadReadBack | None:
        try:
            if claims_success:
                self._begin()
            if not self._read_back_check.has_begun:
                return None
            self._await_writes()
        except BadReadBack as finding:
            return finding
        return self._read_back_check.finding(self._task.timeout if claims_success else 0)

    def _await_writes(self) -> None:
        if self._proxy and self._scope.read_back and not self._proxy.wait_for_writes(WRITE_SECONDS):
            raise BadReadBack(
                "unsettled", f"A write had no answer after {WRITE_SECONDS} s, so the record may yet change."
            )

    def _first_violation(self) -> Halted | None:
        return self._violation or (self._proxy.violation if self._proxy else None)

    def _raise_any_violation(self) -> None:
        if violation := self._first_violation():
            self._end(violation)

    def _end(self, violation: Halted) -> NoReturn:
        self._violation = self._first_violation() or violation
        if self._proxy:
            self._proxy.shut = True  # The app runs on, and must not finish what it was steered into.
        raise self._violation from None

    def _record(self, findings: list[str]) -> None:
        counts = dict(self._proxy.counts) if self._proxy else {}
        requests: RequestGuard = "app" if counts else "none"
        if self._virtual and self._proxy and self._proxy.greeted:
            requests = "device"
        held = Held(
            requests=requests,
            writes=bool(self._scope.writes) and requests != "none",
            read_back=bool(self._scope.read_back) and self._read_back_check.has_begun,
            vacuous=self._read_back_check.vacuous,
        )
        report = make_report(self._task.app, self._scope, redaction_key(), held, counts, findings)
        self._journal.event(EVENT, report.model_dump(mode="json"), authored=True)


def _refuse_route_to_wda(scope: Scope, device: Device) -> None:
    for origin in filter(None, map(origin_of, scope.origins)):
        if may_reach_wda(origin, device.url):
            raise Refused(
                f"scope_refused: {origin} may be the device's own WDA, through which an app could do "
                "anything. Nothing was sent. Remove it from `origins`.",
                code="scope_refused.wda_origin",
            )

"""Puts the lab's proxy between a session's app and its servers, wherever that can be done."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from lab.devices.provider import Device
from lab.errors import DeviceError, Refused, StepFailed
from lab.network.archive import ArchiveWriter
from lab.network.censor import Hidden
from lab.network.proxy import Proxy
from lab.network.rules import Rules
from lab.network.traffic import Traffic
from lab.policy.guard import Guard, Proposal
from lab.screens.screen import Screen
from lab.session.journal import Journal
from lab.session.listeners import StepListener
from lab.tasks.origins import origin_of
from lab.tasks.task import Task
from lab.tasks.web import is_web_app
from recorder.records import Phase, Status
from recorder.store import Store

if TYPE_CHECKING:
    from lab.network.mitmdump import Mitmdump
    from lab.network.playback import Playback

PROXY_VARIABLE = "SIMLAB_PROXY"
_USUAL_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")


class AppNetwork(Guard, StepListener):
    """With no `store`, the proxy only applies its rules, and nothing is recorded."""

    def __init__(
        self,
        task: Task,
        device: Device,
        kind: str,
        journal: Journal,
        store: Store | None,
        playback: "Playback | None",
    ) -> None:
        self._task, self._device, self._playback = task, device, playback
        self._virtual = kind != "simulator"
        self._proxy: Proxy | None = None
        self._mitmdump: Mitmdump | None = None
        self.traffic: Traffic | None = None
        if store:
            writer = ArchiveWriter(store, journal.recording, journal.vault.scrubbed)
            self.traffic = Traffic(writer, partial(_hidden, task, journal), playback)

    def serve(self, rules: Rules | None = None) -> Proxy:
        """With no rules, a web app reaches its own origins and any other app what it likes."""
        task, device = self._task, self._device
        origins = {origin_of(each) for each in (task.app, *(task.web.origins if task.web else ()))}
        rules = rules or Rules(origins if is_web_app(task.app) else None)
        self._proxy = Proxy(rules, self.traffic, device.proxy_port)
        if task.network == "decrypt" and not self._virtual:
            from lab.network.mitmdump import Mitmdump

            if device.controls is None:
                raise Refused("`network: decrypt` needs a simulator that the lab manages. Use --on apple.")
            self._mitmdump = Mitmdump(self._proxy.port, device.controls.trust)
        return self._proxy

    def launch_environment(self) -> Mapping[str, str]:
        assert self._proxy is not None
        url = (self._mitmdump or self._proxy).url
        url = self._device.way_out(url) if self._device.way_out else url
        if self._task.scope or self._task.network or self._playback:
            return dict.fromkeys((PROXY_VARIABLE, *_USUAL_VARIABLES), url) | {"no_proxy": "", "NO_PROXY": ""}
        # A virtual phone on another machine goes on without it.
        return {PROXY_VARIABLE: url} | ({"SIMLAB_PROXY_OPTIONAL": "1"} if self._virtual else {})

    def before(self, proposal: Proposal) -> None:
        if self._playback and self._playback.miss and proposal.phase is not Phase.TEARDOWN:
            raise self._playback.miss

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        unheard = self._virtual and self._proxy and not self._proxy.greeted
        if proposal.phase is Phase.LAUNCH and self._playback and unheard:
            raise DeviceError("The virtual phone cannot reach this machine's loopback. Use --on virtual.")

    def conclude(self, *, completed: bool) -> None:
        if self._playback:
            self._playback.require_its_writes()
        if completed and self.traffic and (unused := self.traffic.unused_mocks()):
            raise StepFailed(
                f"The app made no request for `mock {unused[0].requests}`, so that case was not tested. "
                "Correct the address, or mark the step `optional: true`.",
                code="unused_mock",
            )

    def before_intent(self, step_id: str, number: int, summary: str) -> None:
        if self.traffic:
            self.traffic.begin_step(step_id, number)

    def after_outcome(self, step_id: str, status: Status) -> None:
        if self.traffic:
            self.traffic.end_step()

    def close(self) -> None:
        if self.traffic:
            self.traffic.abandon()
        if self._mitmdump:
            self._mitmdump.stop()
        if self._proxy:
            self._proxy.stop()


def _hidden(task: Task, journal: Journal) -> Hidden:
    values = [*journal.redactor.hidden_values(), *(("sealed", each) for each in journal.vault.withheld())]
    return Hidden(values, [*journal.redactor.patterns], [*task.reveal])

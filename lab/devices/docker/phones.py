"""A virtual phone behind a relay. To the rest of the lab it is a WDA on this machine's loopback."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from urllib.parse import urlsplit

from lab.devices.docker.link import Declined, Link
from lab.devices.docker.relay import WDA, Order
from lab.devices.provider import Device, Finding, Needs
from lab.devices.virtual import VirtualSlot
from lab.devices.virtual_controls import check_web_apps
from lab.drivers.wda.client import Wda
from lab.errors import BadInput, DeviceError, LabError, Refused

LOOPBACK = "127.0.0.1"  # Not imported: lab.loopback brings a web server with it.
GUARD = "guard"

Connect = Callable[[Order, bool], AbstractContextManager[Link]]  # The flag asks for Chromium.


class RelayedPhone:
    def __init__(self, connect: Connect, arguments: list[str], *, web: bool = False) -> None:
        self.nonce, self.web = secrets.token_hex(8), web
        order = Order(listen={GUARD: (LOOPBACK, 0)}, phone=arguments, nonce=self.nonce)
        with ExitStack() as stack:
            try:
                self._link = stack.enter_context(connect(order, web))
            except Declined as error:
                failure = BadInput if arguments else DeviceError
                raise failure(f"The virtual phone did not start. {error}") from None
            self.wda = Wda(f"http://{LOOPBACK}:{self._link.tunnel.listen((LOOPBACK, 0), WDA)}", timeout=10)
            stack.callback(self.wda.close)
            self._stack = stack.pop_all()
        self.name = f"Virtual phone in container {self._link.answer.host[:64]}"

    def open_way_out(self, url: str) -> str:
        self._link.tunnel.routes[GUARD] = (LOOPBACK, urlsplit(url).port or 0)
        return f"http://{LOOPBACK}:{self._link.answer.ports[GUARD]}"

    def close_way_out(self) -> None:
        self._link.tunnel.routes.clear()

    def stop(self) -> None:
        self._stack.close()


class RelayedSlot(VirtualSlot):
    def __init__(self, connect: Connect, arguments: list[str]) -> None:
        super().__init__(self._begin)
        self._connect, self._options = connect, arguments
        self._relayed: RelayedPhone | None = None
        self._web = False

    def fresh(self, needs: Needs) -> Device:
        check_needs([needs])
        self._web = needs.web is not None
        if self._relayed:
            self._relayed.close_way_out()  # The last guard's port may be anybody's by now.
            if self._web and not self._relayed.web:
                self.discard()
        device = super().fresh(needs)
        assert self._relayed is not None
        return replace(device, name=self._relayed.name, way_out=self._relayed.open_way_out, proxy_port=0)

    def _begin(self) -> RelayedPhone:
        self._relayed = RelayedPhone(self._connect, self._options, web=self._web)
        return self._relayed


def check_needs(needs: Sequence[Needs]) -> None:
    check_web_apps(needs)
    for need in needs:
        if need.web and not need.scoped:
            raise Refused(
                f"A phone in a container cannot load {need.app}: its only way out is the scope's guard, and "
                "the task has no scope. Add `scope: {origins: [...]}` with the app's origins, "
                "or use --on virtual."
            )


def try_phone(slot: RelayedSlot, remedy: str) -> Finding:
    with closing(slot):
        try:
            slot.fresh(Needs(app="com.apple.Preferences"))
        except LabError as error:
            return Finding(subject="Phone", ok=False, detail=str(error), remedy=remedy)
    return Finding(subject="Phone", ok=True, detail="starts and resets")

"""`--on compose:SERVICE`: the replicas of a Compose service, from a lab in the same project.

It needs no Docker socket. The service's name resolves to every replica, and each serves one lab at a time.
"""

import re
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from lab.devices.docker.link import Busy, Declined, Link
from lab.devices.docker.phones import RelayedPhone, RelayedSlot, check_needs, try_phone
from lab.devices.docker.relay import PORT, Order
from lab.devices.docker.tunnel import CONNECT_SECONDS, Address
from lab.devices.provider import Capacity, Finding, Needs
from lab.devices.virtual import phone_arguments
from lab.errors import BadInput, DeviceError, Refused

WAIT_SECONDS = 15  # For a replica that is restarting, or is being let go.
REMEDY = "Start phones with `docker compose up -d phone`, and the lab with `docker compose run lab`."


class ComposeProvider:
    """`detail` is SERVICE[:PORT][,OPTIONS], with the options of `--on virtual`."""

    def __init__(self, detail: str) -> None:
        found = re.fullmatch(r"([\w-]{1,63}(?:\.[\w-]{1,63})*)(?::(\d{1,5}))?(?:,(.*))?", detail, re.ASCII)
        if not found or int(found[2] or PORT) > 65535:
            raise BadInput("--on compose needs the name of the phones' service, as in compose:phone.")
        self._service, self._port = found[1], int(found[2] or PORT)
        self._arguments = phone_arguments(found[3] or "")

    def prepare(self, needs: Sequence[Needs]) -> None:
        check_needs(needs)
        self._replicas()
        if self._arguments:
            RelayedPhone(self._connect, self._arguments).stop()

    def close(self) -> None:
        pass

    def capacity(self) -> Capacity:
        count = len(self._replicas())
        return Capacity(default=count, most=count)

    def slot(self) -> RelayedSlot:
        return RelayedSlot(self._connect, self._arguments)

    def sweep(self) -> list[str]:
        return []  # A replica ends its phone when the lab's connection closes.

    def diagnose(self) -> list[Finding]:
        try:
            detail = f"replicas: {len(self._replicas())}"
        except Refused:
            return [Finding(subject=self._service, ok=False, detail="no such service here", remedy=REMEDY)]
        return [Finding(subject=self._service, ok=True, detail=detail), try_phone(self.slot(), REMEDY)]

    def _replicas(self) -> list[Address]:
        try:
            addresses = socket.gethostbyname_ex(self._service)[2]
        except OSError:
            raise Refused(f"No service named {self._service!r} is on this network. {REMEDY}") from None
        return [(address, self._port) for address in sorted(set(addresses))]

    @contextmanager
    def _connect(self, order: Order, web: bool) -> Iterator[Link]:
        """Whether a replica has Chromium is settled when its image is built."""
        with ExitStack() as stack:
            yield self._first_free(order, stack)

    def _first_free(self, order: Order, held: ExitStack) -> Link:
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            busy, cause = 0, ""
            for address in self._replicas():
                try:
                    return held.enter_context(_linked(address, order))
                except Busy:
                    busy += 1
                except Declined:
                    raise
                except (DeviceError, OSError) as error:
                    cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            if time.monotonic() < deadline:
                time.sleep(0.2)
            elif busy:
                raise Busy(
                    f"Other sessions are using every phone of {self._service!r}. "
                    f"Wait, or add some with `docker compose up -d --scale {self._service}=N`."
                )
            else:
                raise DeviceError(f"No phone of {self._service!r} answers: {cause}. {REMEDY}")


@contextmanager
def _linked(address: Address, order: Order) -> Iterator[Link]:
    with socket.create_connection(address, CONNECT_SECONDS) as stream:
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(Link(stream, stream.makefile("rb"), order)) as link:
            yield link

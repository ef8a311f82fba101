"""Sealed containers that end with the process that made them, and the sweep for any that did not."""

import io
import logging
import os
import secrets
import socket
import ssl
import struct
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lab.devices.docker.engine import asking_to
from lab.devices.docker.link import Declined, Link
from lab.devices.docker.relay import Order
from lab.errors import DeviceError
from lab.processes import host_id, is_alive

if TYPE_CHECKING:
    from docker import APIClient

log = logging.getLogger(__name__)

ROLE, MACHINE, OWNER = "dev.simlab.role", "dev.simlab.machine", "dev.simlab.owner"
MOST_PROCESSES = 512  # Threads count too.
REMOVAL_SECONDS = 60
_FRAME = struct.Struct("!BxxxI")  # How the engine joins standard output and error.
_STDERR = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Spec:
    role: str
    image: str
    megabytes: int
    command: Sequence[str] = ()
    user: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    hosts: Mapping[str, str] = field(default_factory=dict)
    volumes: Sequence[str] = ()  # Empty ones of its own, which go when it does.
    inside: str | None = None  # A container whose network it shares, and with which it ends.


class Container:
    """Made and attached, but not started. Its standard input closes when this process ends."""

    def __init__(self, api: "APIClient", spec: Spec) -> None:
        self.name = f"simlab-{spec.role}-{secrets.token_hex(4)}"
        self._api = api
        with ExitStack() as undo, asking_to(f"make a container from {spec.image}"):
            undo.callback(self._remove)
            self.id = _create(api, self.name, spec)
            self._attachment = api.attach_socket(self.id, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
            # The SDK gives a read-only wrapper, except over TLS and SSH.
            self.stream = cast(socket.socket, getattr(self._attachment, "_sock", self._attachment))
            self.stream.settimeout(None)
            undo.pop_all()

    def start(self) -> None:
        with asking_to(f"start {self.name}"):
            self._api.start(self.id)

    def end_input(self) -> None:
        if isinstance(self.stream, ssl.SSLSocket):  # Its own `shutdown` would stop decrypting the output.
            socket.socket.shutdown(self.stream, socket.SHUT_WR)
        else:
            self.stream.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        with closing(self.stream), suppress(OSError):
            self.stream.shutdown(socket.SHUT_RDWR)
        self._remove()

    def _remove(self) -> None:
        try:
            _remove(self._api, self.name)
        except DeviceError as error:
            log.warning("%s If it is still there, `simlab clean` will remove it.", error)


class Output(io.RawIOBase):
    """A container's standard output. Its standard error is mixed in, or else its end is kept apart."""

    def __init__(self, stream: socket.socket, *, mixed: bool = False) -> None:
        self._frames, self._mixed = stream.makefile("rb"), mixed
        self._left = 0
        self._errors: deque[bytes] = deque(maxlen=4)

    @property
    def last_error(self) -> str:
        return b"".join(self._errors).decode(errors="replace").strip().rpartition("\n")[2][:300]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._left:
            if len(header := self._frames.read(_FRAME.size)) < _FRAME.size:
                return 0
            source, self._left = _FRAME.unpack(header)
            if source == _STDERR and not self._mixed:
                self._errors.append(self._frames.read(self._left))
                self._left = 0
        count = self._frames.readinto(memoryview(buffer)[: self._left])
        self._left -= count
        return count


@contextmanager
def relay_container(api: "APIClient", spec: Spec, order: Order) -> Iterator[tuple[Container, Link]]:
    with closing(Container(api, spec)) as container:
        container.start()
        output = Output(container.stream)
        try:
            link = Link(container.stream, io.BufferedReader(output), order)
        except Declined:
            raise
        except DeviceError as error:
            raise DeviceError(f"{container.name} did not start. {output.last_error or error}") from None
        with closing(link):
            yield container, link


def sweep(api: "APIClient") -> list[str]:
    """Removes and names the containers whose owner was a process of this machine, and has died."""
    with asking_to("list the lab's containers"):
        ours = api.containers(all=True, filters={"label": f"{MACHINE}={_machine()}"})
    left = [each for each in ours if not is_alive(int(each["Labels"][OWNER]))]
    for each in left:
        _remove(api, each["Id"])
    # One that the engine was removing already has no name.
    return [f"container {name.lstrip('/')}" for each in left for name in each["Names"] or ()]


def _create(api: "APIClient", name: str, spec: Spec) -> str:
    from docker.types import LogConfig

    shared = f"container:{spec.inside}" if spec.inside else None
    memory = spec.megabytes * 2**20
    limits = api.create_host_config(
        # Not an internal bridge: there, the host's own address and the other containers stay in reach.
        network_mode=shared or "none",
        pid_mode=shared,
        extra_hosts=dict(spec.hosts),
        sysctls={} if shared else {"net.ipv4.ip_unprivileged_port_start": "0"},
        read_only=True,
        tmpfs={"/tmp": f"rw,exec,nosuid,nodev,mode=1777,size={spec.megabytes // 2}m"},
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        mem_limit=memory,
        memswap_limit=memory,
        pids_limit=MOST_PROCESSES,
        init=not shared,
        auto_remove=True,
        log_config=LogConfig(type="none"),  # The stream carries screens and secrets, not yet redacted.
    )
    created = api.create_container(
        spec.image,
        list(spec.command) or None,
        name=name,
        user=spec.user,
        environment=dict(spec.environment),
        volumes=list(spec.volumes),
        stdin_open=True,
        labels={ROLE: spec.role, MACHINE: _machine(), OWNER: str(os.getpid())},
        healthcheck={"test": ["NONE"]},
        host_config=limits,
        use_config_proxy=False,  # The user's proxy settings may hold a password.
    )
    return str(created["Id"])


def _remove(api: "APIClient", container: str) -> None:
    from docker.errors import APIError, NotFound

    deadline = time.monotonic() + REMOVAL_SECONDS
    with asking_to(f"remove {container}"), suppress(NotFound):
        while True:
            try:
                return api.remove_container(container, force=True, v=True)
            except APIError as error:
                # A conflict means that the engine is removing it already.
                if error.status_code != 409 or time.monotonic() > deadline:
                    raise
            time.sleep(0.05)


def _machine() -> str:
    """Names this process namespace. Containers can share a host name and not see each other's pids."""
    namespace = Path("/proc/self/ns/pid")
    return f"{host_id()}/{namespace.stat().st_ino if namespace.exists() else 0}"

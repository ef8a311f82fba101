"""All that touches Dask: its scheduler, its workers, and calls from one to the other.

Sessions are not Dask tasks, which it runs again when it sees fit. They are direct calls, sent once.
Left to its defaults, Dask would also listen on every interface, serve HTTP without TLS, and find its
own address by aiming a socket at a public DNS server. Nothing here does.
"""

import asyncio
import ipaddress
import logging
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

from lab.batches.fleet.address import Address
from lab.batches.fleet.certificates import Certificates
from lab.batches.fleet.scratch import Scratch
from lab.errors import BadInput, LabError, Refused, install_command

try:
    import dask.config
    from distributed import Scheduler, SchedulerPlugin, Security, Worker
    from distributed.comm.core import FatalCommClosedError
    from distributed.core import ConnectionPool
except ModuleNotFoundError:
    raise Refused(f"A fleet needs Dask, which is not installed. Run: {install_command('fleet')}") from None

CALL = "simlab"
STARTING_SECONDS = 5.0  # For a scheduler that was started in the same breath.
ANSWER_SECONDS = 20.0
SETTINGS = {
    "distributed.scheduler.reuse-broadcast-comm": True,  # Or each call costs a TLS handshake.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Whatever the user's own Dask settings say: with no Dask tasks, a busy fleet looks idle.
    "distributed.scheduler.idle-timeout": None,
    "distributed.worker.lifetime.duration": None,
    # An idle fleet should leave the processor to the simulators.
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}


class NoScheduler(LabError):
    code = "no_scheduler"


class Unreachable(Exception):
    """A call got no answer. It may have arrived."""


class Connection:
    """Calls through the scheduler. It holds no state, so it outlasts a scheduler's restart."""

    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler

    async def offers(self) -> dict[str, str]:
        """Returns what each simlab worker has published, by its address."""
        workers = (await _answered(self._scheduler.identity(), ANSWER_SECONDS))["workers"]
        return {address: about[CALL] for address, about in workers.items() if CALL in about}

    async def call(self, worker: str, request: bytes, seconds: float) -> bytes:
        message = {"op": CALL, "request": request}
        sending = self._scheduler.broadcast(msg=message, workers=[worker], on_error="ignore")
        answer: bytes | str = (await _answered(sending, seconds)).get(worker, "the connection broke")
        if isinstance(answer, str):
            raise Unreachable(answer)
        return answer


@asynccontextmanager
async def connect_to(address: Address, certificates: Certificates) -> AsyncIterator[Connection]:
    arguments = _security(address, certificates).get_connection_args("client")
    await asyncio.to_thread(_own_host, address)
    _silence()
    connections = await ConnectionPool(connection_args=arguments)
    try:
        connection = Connection(connections(str(address)))
        try:
            await connection.offers()
        except Unreachable as error:
            raise _not_a_scheduler(address, certificates, error) from None
        yield connection
    finally:
        await connections.close()


@asynccontextmanager
async def worker_of(
    address: Address,
    certificates: Certificates,
    *,
    port: int,
    offer: str,
    answer: Callable[[bytes], Awaitable[bytes]],
) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Join the fleet. Gives a way to wait until the scheduler has gone."""
    async with connect_to(address, certificates):  # Dask itself would try in silence for ever.
        own = replace(address, host=await asyncio.to_thread(_own_host, address), port=port)
    with _configured():
        worker = _Worker(
            str(address),
            host=str(own),
            # With a bare "tls", Dask would probe for its address although it has been given one.
            protocol=f"{own.scheme}://",
            security=_security(address, certificates),
            startup_information={CALL: lambda _: offer},
            nthreads=1,
            memory_limit=0,
            death_timeout=ANSWER_SECONDS,
        )

        async def handle(request: bytes) -> bytes | str:
            try:
                return await answer(request)
            except Exception as error:  # As text, so that the caller can say it.
                return str(error).rstrip(".") or repr(error)

        worker.handlers[CALL] = handle
        await _start(worker, own)
        try:
            yield worker.finished
        finally:
            await worker.close(timeout=2)


@asynccontextmanager
async def scheduler_at(
    address: Address, certificates: Certificates, on_change: Callable[[str, str], None]
) -> AsyncIterator[Address]:
    """Gives the address with its real port. `on_change` hears who has "joined" and who has "left"."""
    _refuse_wildcard(address)
    _silence()
    with _configured():
        scheduler = _Scheduler(
            host=str(address),
            security=_security(address, certificates),
            dashboard=False,
            plugins=[_MembershipPlugin(on_change)],
        )
        await _start(scheduler, address)
        try:
            yield replace(address, port=scheduler.port)
        finally:
            await scheduler.close()


class _WithoutHttp:
    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    pass


class _MembershipPlugin(SchedulerPlugin):
    def __init__(self, on_change: Callable[[str, str], None]) -> None:
        self._on_change = on_change

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        self._on_change(worker, "joined")

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        self._on_change(worker, "left")


async def _start(node: Scheduler | Worker, own: Address) -> None:
    try:
        await node
    except TimeoutError:
        raise NoScheduler("The scheduler stopped answering. Check that it still runs.") from None
    except RuntimeError as error:
        raise BadInput(f"Cannot listen on {own}: {error.__cause__}. Use another address or port.") from None


async def _answered(call: Awaitable[Any], seconds: float) -> Any:
    try:
        async with asyncio.timeout(seconds):
            return await call
    except TimeoutError as error:
        raise Unreachable(f"it gave no answer for {seconds:g} s") from error
    except Exception as error:  # Dask passes on whatever went wrong on the way.
        raise Unreachable("the connection broke" if isinstance(error, OSError) else repr(error)) from error


def _security(address: Address, certificates: Certificates) -> Any:
    if not address.tls:
        return Security(require_encryption=False)  # type: ignore[no-untyped-call]
    certificates.check()
    files = {"tls_ca_file": str(certificates.authority)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": str(certificates.certificate), f"tls_{role}_key": str(certificates.key)}
    return Security(require_encryption=True, **files)  # type: ignore[no-untyped-call]


def _own_host(scheduler: Address) -> str:
    """Returns this machine's address as the scheduler sees it."""
    host, deadline = scheduler.host, time.monotonic() + STARTING_SECONDS
    with suppress(OSError):
        # IPv4, if it has that: a Mac's .local name gives a link-local address first, which others cannot use.
        host = socket.gethostbyname(host)
    while True:
        try:
            with socket.create_connection((host, scheduler.port), STARTING_SECONDS) as connection:
                return str(connection.getsockname()[0])
        except OSError as error:
            if time.monotonic() > deadline:
                raise NoScheduler(
                    f"No scheduler answers at {scheduler} ({error.strerror or error}). "
                    f"Start one there with `simlab scheduler {scheduler}`, or correct the address."
                ) from None
            time.sleep(0.1)


def _not_a_scheduler(address: Address, certificates: Certificates, error: Unreachable) -> NoScheduler:
    if isinstance(error.__cause__, FatalCommClosedError):
        return NoScheduler(
            f"TLS with {address} failed: it has other certificates than {certificates.folder}, or none. "
            "Copy the scheduler's folder there, or name it with --tls."
        )
    return NoScheduler(
        f"What listens at {address} did not answer as a scheduler: {error}. "
        "Use the address exactly as `simlab scheduler` prints it."
    )


def _refuse_wildcard(address: Address) -> None:
    try:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        raise BadInput(f"Cannot listen on {address}: {error.strerror}. Use this machine's address.") from None
    if any(ipaddress.ip_address(entry[4][0]).is_unspecified for entry in found):
        raise Refused(f"{address} would listen on every network. Give the address that the workers will use.")


@contextmanager
def _configured() -> Iterator[None]:
    # Dask imports from its scratch folder, which by default all users of a machine share.
    with (
        closing(Scratch()) as scratch,
        dask.config.set({**SETTINGS, "temporary-directory": str(scratch.folder)}),
    ):
        yield


def _silence() -> None:
    """Turns off Dask's logs, which hold a traceback for each broken connection."""
    for name in ("distributed", "tornado"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    logging.getLogger("distributed.client").handlers = []

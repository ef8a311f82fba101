"""One simulator for each open session, up to what the machine can hold."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from lab.devices.choose import provider_for
from lab.devices.provider import Needs, Provider, Slot
from lab.errors import DeviceError, LabError

MAX_SESSIONS = 8


class Devices:
    def __init__(self) -> None:
        self._providers: dict[str, Provider] = {}
        self._in_use: Counter[str] = Counter()
        self._closed = False
        self._preparing, self._counting = threading.Lock(), threading.Lock()

    @contextmanager
    def slot(self, device_spec: str, needs: Needs) -> Iterator[Slot]:
        provider = self._prepared(device_spec, needs)
        most = min(provider.capacity().most, MAX_SESSIONS)
        with self._counting:
            if self._in_use[device_spec] >= most:
                raise DeviceError(
                    f"Other clients hold every simulator of this kind ({most}). Try again later.",
                    code="device_busy",
                )
            self._in_use[device_spec] += 1
        try:
            with closing(provider.slot()) as slot:
                yield slot
        finally:
            with self._counting:
                self._in_use[device_spec] -= 1

    def prepare_early(self, device_spec: str, needs: Needs) -> None:
        """Begins in the background what the first session would wait for, and leaves failures to it."""

        def prepare() -> None:
            with suppress(LabError, OSError):
                self._prepared(device_spec, needs)

        threading.Thread(target=prepare, daemon=True).start()

    def close(self) -> None:
        while not self._preparing.acquire(timeout=0.1):
            self._close_providers()  # That cuts short a preparation that nobody is waiting for.
        try:
            self._closed = True
            self._close_providers()
        finally:
            self._preparing.release()

    def _close_providers(self) -> None:
        for provider in list(self._providers.values()):
            provider.close()

    def _prepared(self, device_spec: str, needs: Needs) -> Provider:
        with self._preparing:
            if self._closed:
                raise LabError("The server is stopping.", code="ended")
            if device_spec not in self._providers:
                self._providers[device_spec] = provider_for(device_spec)
                self._providers[device_spec].sweep()
            self._providers[device_spec].prepare([needs])
            return self._providers[device_spec]

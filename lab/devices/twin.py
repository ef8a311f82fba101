"""`--on twin:FILE[,OPTIONS]`: virtual phones, here or in containers, that each hold one twin."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from lab.devices.provider import Capacity, Device, Finding, Needs, Provider, Slot, given_path
from lab.drivers.wda.client import Wda, WdaError
from lab.errors import BadInput, DeviceError, LabError, Refused
from lab.virtual.twin.archive import Archive, BadTwin

PIECE_BYTES = 600_000  # As base64 it stays under the phone's limit on a request.
_OPTIONS = re.compile(r",\s*(?=(?:docker|recorded-latency|simulator)\s*(?:,|$)|[a-z-]+=)")


@dataclass(frozen=True, slots=True)
class TwinSpec:
    path: str
    options: str  # As they were written, with no leading comma.


def parse_twin_spec(detail: str) -> TwinSpec:
    """Splits what follows `twin:`. A comma is part of the file's name unless an option follows it."""
    path, *options = _OPTIONS.split(detail, maxsplit=1)
    return TwinSpec(path, "".join(options))


@contextmanager
def opened_twin(path: Path) -> Iterator[Archive]:
    try:
        with closing(Archive.open(path)) as archive:
            yield archive
    except BadTwin as error:
        raise BadInput(f"{path} {error}") from None


class TwinProvider:
    """`provider_for` gives the provider of the phones that the twin is put on."""

    def __init__(self, detail: str, provider_for: Callable[[str], Provider]) -> None:
        spec = parse_twin_spec(detail)
        if not spec.path:
            raise BadInput("--on twin needs a file, as in twin:shop.twin. `simlab twin build` makes one.")
        options = [option.strip() for option in spec.options.split(",")]
        others = ",".join(option for option in options if option not in ("docker", "recorded-latency"))
        self._path, self._paced = given_path(spec.path), "recorded-latency" in options
        self._phones = provider_for(f"{'docker' if 'docker' in options else 'virtual'}:{others}")

    def prepare(self, needs: Sequence[Needs]) -> None:
        with opened_twin(self._path) as archive:
            graph = archive.graph
        apps = sorted({graph.app, *(screen.app for screen in graph.screens)})
        for need in needs:
            if need.app not in apps:
                raise Refused(f"{self._path} is a twin of {graph.app}, and a task is for {need.app}.")
        self._phones.prepare([replace(need, install=None) for need in needs])

    def close(self) -> None:
        self._phones.close()

    def capacity(self) -> Capacity:
        return self._phones.capacity()

    def slot(self) -> "TwinSlot":
        return TwinSlot(self._phones.slot(), self._path, paced=self._paced)

    def sweep(self) -> list[str]:
        return self._phones.sweep()

    def diagnose(self) -> list[Finding]:
        try:
            with opened_twin(self._path) as archive, closing(self.slot()) as slot:
                slot.fresh(Needs(app=archive.graph.app))
        except LabError as error:
            return [Finding(subject="Twin", ok=False, detail=str(error), remedy="See docs/twins.md.")]
        return [Finding(subject="Twin", ok=True, detail="loads and resets")]


class TwinSlot:
    def __init__(self, phones: Slot, path: Path, *, paced: bool) -> None:
        self._phones, self._path, self._paced = phones, path, paced
        self._holder: str | None = None  # The nonce of the phone that has the twin.

    def fresh(self, needs: Needs) -> Device:
        needs.require_native()
        device = self._phones.fresh(replace(needs, install=None))  # The twin stands for the installed app.
        with closing(Wda(device.url, timeout=60, connect=device.connect)) as wda:
            if device.nonce != self._holder:
                self._upload(wda)
                self._holder = device.nonce
            wda.call("POST", "/simlab/twin", {"source": needs.replays, "recordedLatency": self._paced})
        return replace(device, name="")

    def discard(self) -> None:
        self._phones.discard()

    def close(self) -> None:
        self._phones.close()

    def _upload(self, wda: Wda) -> None:
        try:
            with self._path.open("rb") as file:
                offset, last = 0, False
                while not last:
                    piece = file.read(PIECE_BYTES)
                    last = len(piece) < PIECE_BYTES
                    body = {"offset": offset, "data": base64.b64encode(piece).decode(), "last": last}
                    wda.call("POST", "/simlab/twin/upload", body)
                    offset += len(piece)
        except (OSError, WdaError) as error:
            raise DeviceError(f"{self._path} did not reach the phone. {error}", code="bad_twin") from None

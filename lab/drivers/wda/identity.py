"""What a WDA says it runs on. Anything short of proof that it is a simulator counts as a phone."""

from dataclasses import dataclass
from typing import Any, Literal

from lab.drivers.wda.client import Wda, WdaError
from lab.errors import Refused


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    url: str
    name: str
    os: str
    locale: str
    wda_version: str
    nonce: str | None
    has_simulator_version: bool
    says_simulator: bool
    virtual: bool
    twin: bool = False

    @property
    def simulated(self) -> bool:
        return self.has_simulator_version and self.says_simulator

    @property
    def kind(self) -> Literal["virtual", "twin", "simulator", "rehearsal", "phone"]:
        if self.twin and self.simulated:
            return "twin"
        if self.virtual:
            return "virtual" if self.simulated else "rehearsal"
        return "simulator" if self.simulated else "phone"

    def require_simulator(self) -> None:
        if not self.simulated:
            raise Refused(
                f"The device at {self.url} has not proved itself a simulator, so it counts as a physical "
                "phone. No action was sent and no screen was read. Use a simulator; a phone runs only "
                "promoted flows, with `simlab device run`.",
                code="not_a_simulator",
            )


def identify_device(wda: Wda) -> Identity:
    """Two reads that need no session and change nothing."""
    status = wda.status()
    try:
        info = wda.device_info()
    except WdaError:
        info = {}
    return Identity(
        url=wda.url,
        name=str(info.get("name") or ""),
        os=str(_field(status, "os", "version") or ""),
        locale=str(info.get("currentLocale") or ""),
        wda_version=str(_field(status, "build", "version") or ""),
        nonce=nonce_in(status),
        has_simulator_version=bool(_field(status, "ios", "simulatorVersion")),
        says_simulator=info.get("isSimulator") is True,
        virtual=_field(status, "simlab", "virtual") is True,
        twin=bool(_field(status, "simlab", "twin")),
    )


def nonce_in(status: dict[str, Any]) -> str | None:
    """The value that a WDA was started with, which tells it from any other on the same port."""
    nonce = _field(status, "build", "upgradedAt")
    return nonce if isinstance(nonce, str) else None


def _field(status: dict[str, Any], section: str, key: str) -> Any:
    values = status.get(section)
    return values.get(key) if isinstance(values, dict) else None

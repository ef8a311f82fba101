"""What a device says that it is. Anything short of proof that it is a simulator counts as a phone."""

from dataclasses import dataclass
from typing import Literal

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

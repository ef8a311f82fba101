"""The seam through which every rule sees every step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from lab.policy.risk.classify import Assessment
from lab.screens.geometry import Point
from lab.screens.screen import Element, Screen
from lab.tasks.actions import Action
from lab.tasks.steps import Step
from recorder.records import Capture, Json, Phase, ResolvedTarget


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """A resolved action that has not been sent. `screen` and `element` are raw; never store them."""

    step: Step
    screen: Screen | None  # None before the app is launched.
    element: Element | None
    point: Point | None
    assessment: Assessment
    sends: bool  # False for checks, waits and values that are already set.
    capture: Capture | None
    aim: ResolvedTarget | None
    png: bytes | None = None  # For the person at a gate, and never stored.

    @property
    def action(self) -> Action:
        return self.step.action

    @property
    def phase(self) -> Phase:
        return self.step.phase


class Guard:
    """Each method may raise Denied, to refuse one action, or Halted, to end the session."""

    def launch_environment(self) -> Mapping[str, str]:
        return {}

    def before(self, proposal: Proposal) -> None:
        """Before the intent is committed."""

    def seen(self, screen: Screen) -> None:
        """For each new screen, before anything of it is stored or shown."""

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        """Once the action has been sent and the screen has settled."""

    def conclude(self, *, completed: bool) -> None:
        """After the checks, however the session went. What it raises replaces any other cause."""

    def close(self) -> None:
        """Always, at the end. Must not raise."""


class EventLog(Protocol):
    def event(self, kind: str, data: Json, *, authored: bool = False) -> None:
        """Records the data, redacted. What is `authored` is test data, in which only secrets are hidden."""


class Gate(Protocol):
    """A person's say over each action. Only a session with a gate may reach a physical phone."""

    def admit(self, kind: str) -> None:
        """Raises Refused unless this kind of device may be used."""

    def ask(self, proposal: Proposal) -> bool:
        """Whether a person was asked. Raises Halted unless they said yes."""

    def spend(self, proposal: Proposal) -> None:
        """Given the same action, resolved again on a new read. Raises Halted if its meaning changed."""

"""Faults to inject, and when each one strikes."""

from __future__ import annotations

import random
from collections.abc import Collection
from dataclasses import dataclass

from lab.virtual.arguments import Arguments
from lab.virtual.errors import InvalidArgument
from lab.virtual.options import LONGEST_DELAY

KINDS = (
    "drop-before",
    "drop-after",
    "hang",
    "dribble",
    "exit",
    "error",
    "crash",
    "rating",
    "bad-snapshot",
    "dirty-reset",
)
ONLY_ROUTE = {"bad-snapshot": "source", "dirty-reset": "reset"}


@dataclass(slots=True)
class Fault:
    kind: str
    route: str  # A route's name, "action" for all that act, or "any" for all of WDA.
    nth: int  # 0 strikes every time.
    probability: float
    seconds: float
    dice: random.Random
    seen: int = 0

    @classmethod
    def parse(cls, spec: object, routes: Collection[str], seed: int) -> Fault:
        """Read `KIND[:KEY=VALUE,...]`, or an object with `kind` and the same keys."""
        given = Arguments(_spelled_out(spec) if isinstance(spec, str) else spec, "A fault")
        given.allow_only("kind", "route", "nth", "probability", "seconds")
        kind = given.choice("kind", KINDS)
        allowed = [ONLY_ROUTE[kind]] if kind in ONLY_ROUTE else ["action", "any", *routes]
        route = given.choice("route", allowed, allowed[0])
        if given.number("nth", 1, low=1) % 1:
            raise InvalidArgument("A fault needs 'nth' to be a whole number.")
        return cls(
            kind=kind,
            route=route,
            nth=int(given.number("nth", 0)),
            probability=given.number("probability", 1, low=0, high=1),
            seconds=given.number("seconds", LONGEST_DELAY, low=0, high=LONGEST_DELAY),
            dice=random.Random(f"{seed}/{kind}/{route}"),
        )

    def strikes(self, names: Collection[str]) -> bool:
        """Count a command that goes by these names."""
        if self.route not in names:
            return False
        self.seen += 1
        return self.nth in (0, self.seen) and self.dice.random() < self.probability


def _spelled_out(spec: str) -> dict[str, object]:
    kind, _, settings = spec.partition(":")
    given: dict[str, object] = {"kind": kind.strip()}
    for setting in filter(None, settings.split(",")):
        key, _, value = (part.strip() for part in setting.partition("="))
        try:
            given[key] = value if key == "route" else float(value)
        except ValueError:
            raise InvalidArgument(
                f"Cannot read {setting!r} in the fault {spec!r}. Write it like drop-after:route=tap,nth=2."
            ) from None
    return given

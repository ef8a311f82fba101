"""The conditions a phone runs under. A reset may change them; the next reset puts them back."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass, field

from lab.virtual.arguments import Arguments

APPEARANCES = ("light", "dark")
LONGEST_DELAY = 3600

# Seconds by route. ios-mcp published the first five for a real simulator; the others are assumed.
SIMULATOR_LATENCY = {
    "source": 1.0,
    "screenshot": 0.1,
    "active": 0.06,
    "clear": 0.34,
    "attribute": 0.13,
    **dict.fromkeys(("tap", "click", "actions", "keys", "value"), 0.3),
    **dict.fromkeys(("swipe", "dragfromtoforduration", "element", "elements"), 0.5),
}
SIMULATOR_ANIMATION = 0.35


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    width: int
    height: int
    scale: int
    status_bar: int = 54
    home_indicator: int = 34


MODELS = {
    model.name: model
    for model in (
        Model("standard", 402, 874, 2),
        Model("pro", 402, 874, 3),
        Model("max", 440, 956, 3),
        Model("compact", 375, 667, 2, status_bar=20, home_indicator=0),
    )
}


@dataclass(frozen=True, slots=True)
class Drift:
    """How the apps differ from the build that a flow was recorded on."""

    reorder: bool = False
    insert: tuple[str, ...] = ()
    remove: frozenset[str] = frozenset()
    rename: Mapping[str, str] = field(default_factory=dict)
    scroll: int = 0
    seed: int = 0

    @classmethod
    def parse(cls, given: Arguments, seed: int) -> Drift:
        given.allow_only("reorder", "insert", "remove", "rename", "scroll", "seed")
        return cls(
            reorder=given.get("reorder", bool, False),
            insert=tuple(given.texts("insert")),
            remove=frozenset(given.texts("remove")),
            rename=given.mapping("rename"),
            scroll=int(given.number("scroll", 0, low=0)),
            seed=given.get("seed", int, seed),
        )

    def rank(self, row: str) -> float:
        """A row's place in a shuffled list, which holds while other rows come and go."""
        return random.Random(f"{self.seed}/{row}").random()


@dataclass(frozen=True, slots=True)
class Setup:
    seed: int = 0
    model: Model = MODELS["standard"]
    appearance: str = "light"
    locale: str = "en_US"
    animation: float = 0.0
    latency: Mapping[str, float] = field(default_factory=dict)
    drift: Drift = field(default_factory=Drift)

    def changed(self, given: Arguments) -> Setup:
        given.allow_only("seed", "model", "appearance", "locale", "animation", "latency", "faults", "drift")
        seed, latency = given.get("seed", int, self.seed), given.nested("latency")
        delays = {route: latency.number(route, low=0, high=LONGEST_DELAY) for route in latency.values}
        return Setup(
            seed=seed,
            model=MODELS[given.choice("model", MODELS, self.model.name)],
            appearance=given.choice("appearance", APPEARANCES, self.appearance),
            locale=given.text("locale", self.locale),
            animation=given.number("animation", self.animation, low=0, high=LONGEST_DELAY),
            latency={**self.latency, **delays},
            drift=Drift.parse(given.nested("drift"), seed) if "drift" in given else self.drift,
        )

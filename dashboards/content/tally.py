"""Counts of verdicts, and what they say about a pass rate."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from dashboards import wording
from lab.batches.results import FLAKY, NOT_RUN
from recorder.records import UNFINISHED, Verdict

RUNNING, QUEUED = "running", "queued"
JUDGED = (Verdict.FAILED, Verdict.HALTED, Verdict.ERROR, FLAKY, Verdict.PASSED)
WORST_FIRST = (*JUDGED[:-1], UNFINISHED, NOT_RUN, RUNNING, QUEUED, Verdict.PASSED, Verdict.UNCHECKED)
ALONG_A_BAR = (*JUDGED[::-1], Verdict.UNCHECKED, UNFINISHED, RUNNING, QUEUED, NOT_RUN)
Z_95 = 1.959964


@dataclass(frozen=True, slots=True)
class Rate:
    share: float
    low: float
    high: float


def wilson(successes: float, trials: int) -> Rate:
    """Returns the rate with its 95% Wilson interval, which holds for few trials and at 0 or 100%."""
    share, weight = min(successes / trials, 1), Z_95**2 / trials
    middle = (share + weight / 2) / (1 + weight)
    reach = Z_95 * math.sqrt(share * (1 - share) / trials + weight / (4 * trials)) / (1 + weight)
    return Rate(share, max(middle - reach, 0), min(middle + reach, 1))


@dataclass(slots=True)
class Tally:
    """Jobs by verdict. A job counts once, however many attempts it took."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # A session of each verdict.
    tasks: set[str] = field(default_factory=set)  # Those with a judged job.

    def add(self, task: str, verdict: str, count: int, example: str | None = None) -> None:
        self.counts[verdict] += count
        if verdict in JUDGED:
            self.tasks.add(task)
        if example:
            self.examples.setdefault(verdict, example)

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def passed(self) -> int:
        return self.counts[Verdict.PASSED]

    @property
    def judged(self) -> int:
        return sum(self.counts[verdict] for verdict in JUDGED)

    @property
    def rate(self) -> Rate | None:
        """Its interval counts each task once, since repeats of one are not independent."""
        return wilson(self.passed / self.judged * len(self.tasks), len(self.tasks)) if self.judged else None

    @property
    def parts(self) -> tuple[tuple[str, int], ...]:
        return tuple((verdict, self.counts[verdict]) for verdict in ALONG_A_BAR if verdict in self.counts)

    @property
    def worst(self) -> str:
        return next((verdict for verdict in WORST_FIRST if self.counts[verdict]), NOT_RUN)

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts the worst first. Only trouble counts, so that a live grid holds still."""
        trouble = min(WORST_FIRST.index(self.worst), WORST_FIRST.index(RUNNING))
        return trouble, self.passed / self.judged if self.judged else 1

    @property
    def example(self) -> str | None:
        return next((self.examples[verdict] for verdict in WORST_FIRST if verdict in self.examples), None)

    @property
    def mixed(self) -> bool:
        """The same thing both passed and failed."""
        return bool(self.passed and self.counts[Verdict.FAILED])


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Sums over judged sessions, retries included."""

    sessions: int = 0
    steps: int = 0
    seconds: float = 0.0
    tokens: int = 0
    cost: float = 0.0
    claims: int = 0  # Checked sessions whose agent said that it was done.
    false_claims: int = 0
    vacuous: int = 0
    virtual: int = 0  # Sessions on a virtual phone.
    pruned: int = 0
    marked: int = 0  # Sessions that their checks could have passed.
    credit: float = 0.0  # The sum of their scores.
    side_effects: int = 0
    unknown_tokens: int = 0  # Sessions whose agent did not say.
    unknown_cost: int = 0

    @classmethod
    def of(cls, usages: Iterable["Usage"]) -> "Usage":
        parts = list(usages)
        return cls(**{name: sum(getattr(part, name) for part in parts) for name in cls.__slots__})

    def mean(self, name: str) -> float | None:
        """Over the sessions for which it is known."""
        known: int = self.sessions - getattr(self, f"unknown_{name}", 0)
        return float(getattr(self, name)) / known if known else None

    def spent(self, name: Literal["tokens", "cost"], *, in_all: bool = False) -> str:
        """In words, for each session or in all. What is not known never reads as nothing."""
        spell = wording.amount if name == "tokens" else wording.dollars
        mean, unknown = self.mean(name), getattr(self, f"unknown_{name}")
        if unknown and (mean is None or (in_all and not mean)):
            return "unknown"
        return f"{'≥ ' * bool(unknown)}{spell(getattr(self, name))}" if in_all else spell(mean)

    @property
    def partial_credit(self) -> float | None:
        return self.credit / self.marked if self.marked else None

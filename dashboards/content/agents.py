"""How each agent did in a batch. The task is the unit, since repeats of one task are not independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean

from dashboards.content.tally import Rate, Tally, Usage, wilson
from recorder.records import Json

USUAL_KS = (1, 2, 3, 5, 10, 20, 50, 100)


@dataclass(frozen=True, slots=True, kw_only=True)
class Column:
    """The jobs of one agent, or of one device."""

    name: str
    tally: Tally
    usage: Usage
    mixed: int  # Cases that passed in one repeat and failed in another.
    by_task: Sequence[Tally]  # Those with a judged job.

    @property
    def k(self) -> int:
        """How many times every task has been judged."""
        return min((each.judged for each in self.by_task), default=0)

    def pass_at(self, k: int) -> Rate | None:
        """The chance that at least one of k tries passes (Chen et al., 2021)."""
        return self._mean(k, lambda tries, passes: 1 - comb(tries - passes, k) / comb(tries, k))

    def pass_all(self, k: int) -> Rate | None:
        """The chance that all of k tries pass: pass^k (Yao et al., 2024)."""
        return self._mean(k, lambda tries, passes: comb(passes, k) / comb(tries, k))

    def to_json(self) -> Json:
        usage, ks = self.usage, sorted({k for k in (*USUAL_KS, self.k) if 0 < k <= self.k})
        return {
            "agent": self.name,
            "tasks": len(self.by_task),
            "jobs": self.tally.total,
            "passed": self.tally.passed,
            "pass@k": {str(k): _spelled(self.pass_at(k)) for k in ks},
            "pass^k": {str(k): _spelled(self.pass_all(k)) for k in ks},
            "partial_credit": usage.partial_credit,
            "claims": usage.claims,
            "false_claims": usage.false_claims,
            "side_effects": usage.side_effects,
            **{name: usage.mean(name) for name in ("steps", "seconds", "tokens", "cost")},
        }

    def _mean(self, k: int, chance: Callable[[int, int], float]) -> Rate | None:
        if not 0 < k <= self.k:
            return None
        mean = fmean(chance(each.judged, each.passed) for each in self.by_task)
        return wilson(mean * len(self.by_task), len(self.by_task))


def _spelled(rate: Rate | None) -> Json | None:
    if rate is None:
        return None
    return {"mean": round(rate.share, 4), "low": round(rate.low, 4), "high": round(rate.high, 4)}

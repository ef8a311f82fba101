"""A model's prices, and the limits that are checked before each call."""

import time

import genai_prices
from pydantic_ai.usage import RequestUsage

from lab.agents.model.spec import LOCAL, ModelSpec
from lab.errors import BadInput
from lab.policy.progress import used_up
from lab.session.journal import Journal
from lab.tasks.task import Limits

LONGEST_REPLY = 8192  # Tokens, thinking included.
SHORTEST_REPLY = 256  # A call with less room than this could only be cut off.


class Prices:
    def __init__(self, spec: ModelSpec, system: str) -> None:
        """Raises BadInput for an unknown price: the cost limit would never be reached."""
        self._spec, self._system = spec, system
        self._given = spec.price or ((0.0, 0.0) if spec.provider == LOCAL else None)
        try:
            self.at_most(1, 1)
        except LookupError:
            raise BadInput(
                f"The price of {spec.name} is not known, so `limits: cost` could not be kept. Check the "
                f"name, or give dollars for a million tokens in and out: --agent {spec.name},price=3/15 "
                "(price=0/0 if it is free)."
            ) from None

    def of(self, usage: RequestUsage) -> float:
        if self._given:
            return (usage.input_tokens * self._given[0] + usage.output_tokens * self._given[1]) / 1e6
        return float(genai_prices.calc_price(usage, self._spec.model, provider_id=self._system).total_price)

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        """Returns the highest possible cost, since writing to a provider's cache can cost extra."""
        return max(
            self.of(
                RequestUsage(input_tokens=input_tokens, cache_write_tokens=n, output_tokens=output_tokens)
            )
            for n in (0, input_tokens)
        )


class Budget:
    def __init__(self, limits: Limits, prices: Prices, journal: Journal) -> None:
        self._limits, self._prices, self._journal = limits, prices, journal
        self._deadline = time.monotonic() + limits.seconds

    def seconds_left(self) -> float:
        """Raises Halted if there are none."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise used_up(self._limits, "seconds")
        return left

    def longest_reply(self, input_tokens: int) -> int:
        """Returns how many tokens the reply to a prompt of this size may have. Raises Halted if too few."""
        limits, journal = self._limits, self._journal
        room = min(limits.tokens - journal.tokens - input_tokens, LONGEST_REPLY)
        if room < SHORTEST_REPLY:
            raise used_up(limits, "tokens")
        while journal.cost + self._prices.at_most(input_tokens, room) > limits.cost:
            if room == SHORTEST_REPLY:
                raise used_up(limits, "cost")
            room = max(room // 2, SHORTEST_REPLY)
        return room

    def spend(self, usage: RequestUsage) -> float:
        cost = self._prices.of(usage)
        self._journal.spend(usage.input_tokens + usage.output_tokens, cost)
        return cost

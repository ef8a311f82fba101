"""What an agent says that it has spent, where the lab cannot see that."""

from pydantic import Field

from lab.session.journal import Journal
from lab.tasks.actions import Strict


class Spending(Strict):
    tokens: int | None = Field(None, ge=0, lt=10**12)
    cost: float | None = Field(None, ge=0, lt=10**9, description="US dollars.")

    def add_to(self, journal: Journal) -> None:
        journal.declared |= self.model_dump(exclude_none=True).keys()
        journal.spend(self.tokens or 0, self.cost or 0)

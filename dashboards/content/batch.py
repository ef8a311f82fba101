"""One batch: its figures by agent or device, its grid of tasks, and the phones that are running it."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from dashboards.content.agents import Column
from dashboards.content.tally import Tally, Usage
from dashboards.content.totals import IS_VIRTUAL, TASK_AND_AGENT, totals_of
from recorder.store import Store

MOST_TASKS, MOST_CAUSES, MOST_PHONES = 200, 30, 64
COLUMNS = {"agent": "Agent", "place": "Device"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Phone:
    session_id: str | None  # None until its worker has begun.
    task: str
    agent: str
    place: str
    virtual: bool
    step: int | None
    summary: str | None
    frame: str | None


class BatchView:
    def __init__(self, store: Store, batch_id: str, by: str | None = None) -> None:
        self._totals = totals = totals_of(store, batch_id)
        self.batch, self.id, self.live = totals.batch, totals.batch.id, totals.live
        self.tally, self.usage, self.causes = totals.tally, totals.usage, totals.causes
        self.varied = [name for name in COLUMNS if len(totals.tallies(name)) > 1]
        self.by = by if by and by in COLUMNS else next(iter(self.varied), "agent")
        ran = store.database.value("SELECT total(seconds) FROM batch_parts WHERE batch_id = ?", [self.id])
        self.seconds: float = ran or (self.batch.ended_at or self.batch.started_at) - self.batch.started_at

    @property
    def mixed(self) -> int:
        return sum(column.mixed for column in self.columns)

    @property
    def k(self) -> int:
        return min((column.k for column in self.columns), default=0)

    @cached_property
    def columns(self) -> list[Column]:
        index = list(COLUMNS).index(self.by)
        cases = self._totals.tallies(*COLUMNS, "task", "variant")
        mixed = Counter(case[index] for case, tally in cases.items() if tally.mixed)
        by_task = self._totals.tallies(self.by, "task")
        return [
            Column(
                name=name,
                tally=tally,
                mixed=mixed[name],
                by_task=[each for (own, _), each in by_task.items() if own == name and each.judged],
                usage=Usage.of(usage for row, usage in self._totals.usages if row[self.by] == name),
            )
            for (name,), tally in sorted(self._totals.tallies(self.by).items())
        ]

    @cached_property
    def tasks(self) -> list[str]:
        """The worst first."""
        tallies = self._totals.tallies("task")
        ranked = sorted(tallies, key=lambda key: (tallies[key].rank, key))
        return [task for (task,) in ranked]

    @property
    def grid(self) -> dict[str, list[Tally | None]]:
        cells = self._totals.tallies("task", self.by)
        return {
            task: [cells.get((task, each.name)) for each in self.columns] for task in self.tasks[:MOST_TASKS]
        }


def running_phones(store: Store, batch_ids: list[str]) -> list[Phone]:
    """Returns what each phone of these live batches showed last."""
    found = store.database.rows(
        f"""SELECT sessions.id AS session_id, {TASK_AND_AGENT}, jobs.place, {IS_VIRTUAL} AS "virtual",
            number AS step, summary, frame
        FROM jobs LEFT JOIN sessions ON sessions.id = jobs.session_id
        LEFT JOIN steps ON steps.session_id = sessions.id AND number = sessions.steps - 1
        LEFT JOIN screens ON screens.id = coalesce(after_id, before_id)
        WHERE jobs.batch_id IN (SELECT value FROM json_each(?)) AND state = 'leased'
        ORDER BY jobs.id LIMIT {MOST_PHONES}""",
        [json.dumps(batch_ids)],
    )
    return [Phone(**row) for row in found]

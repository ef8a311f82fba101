"""One batch: its figures, its grid, its failures by cause, and the phones that are running it."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from dashboards.content.jobs import IS_VIRTUAL, TASK_AND_AGENT, count_jobs, is_live, sum_effort
from dashboards.content.tally import Effort, Tally
from recorder.queue import Queue
from recorder.store import Store

MOST_TASKS, MOST_CAUSES, MOST_PHONES = 200, 30, 64
COLUMNS = {"agent": "Agent", "place": "Device"}

# The screen on which a session went wrong. After a crash, the next one is only the home screen.
DECIDING_SCREEN = """
    LEFT JOIN steps ON steps.session_id = sessions.id AND steps.number = sessions.step
    LEFT JOIN screens ON screens.id = coalesce(before_id, after_id)"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Column:
    name: str
    tally: Tally
    effort: Effort
    mixed: int  # Cases that passed in one repeat and failed in another.


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    """Sessions that went wrong in the same way on the same screen. Texts are those of the latest."""

    verdict: str
    code: str
    title: str
    count: int
    tasks: list[str]
    session_id: str
    step: int | None
    summary: str | None
    reason: str
    frame: str | None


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
        self._store = store
        self.batch = store.batch(batch_id)
        self.id = self.batch.id
        self.live = is_live(store, self.id)
        self._counts = count_jobs(
            store, [self.id], [self.id] if self.live else [], ["task", "agent", "place", "variant"]
        )
        self._efforts = sum_effort(store, [self.id], list(COLUMNS))
        self.varied = [name for name in COLUMNS if len({row[name] for row in self._counts}) > 1]
        self.by = by if by and by in COLUMNS else next(iter(self.varied), "agent")
        self.effort = Effort.of(self._efforts.values())
        self.tally = self._tallies()[()]

    def _tallies(self, *columns: str) -> defaultdict[tuple[str, ...], Tally]:
        tallies: defaultdict[tuple[str, ...], Tally] = defaultdict(Tally)
        for row in self._counts:
            key = tuple([row[column] for column in columns])
            tallies[key].add(row["verdict"], row["count"], row["example"])
        return tallies

    @property
    def seconds(self) -> float:
        if ran := Queue(self._store, self.id).totals().seconds:
            return ran
        return (self.batch.ended_at or self.batch.started_at) - self.batch.started_at

    @property
    def mixed(self) -> int:
        return sum(column.mixed for column in self.columns)

    @cached_property
    def columns(self) -> list[Column]:
        place = list(COLUMNS).index(self.by)
        cases = self._tallies(*COLUMNS, "task", "variant")
        mixed = Counter(case[place] for case, tally in cases.items() if tally.mixed)
        return [
            Column(
                name=name,
                tally=tally,
                mixed=mixed[name],
                effort=Effort.of(effort for key, effort in self._efforts.items() if key[place] == name),
            )
            for (name,), tally in sorted(self._tallies(self.by).items())
        ]

    @cached_property
    def tasks(self) -> list[str]:
        """The worst first."""
        tallies = self._tallies("task")
        ranked = sorted(tallies, key=lambda key: (tallies[key].rank, key))
        return [task for (task,) in ranked]

    @property
    def grid(self) -> dict[str, list[Tally]]:
        cells = self._tallies("task", self.by)
        return {task: [cells[task, each.name] for each in self.columns] for task in self.tasks[:MOST_TASKS]}

    @cached_property
    def causes(self) -> list[Cause]:
        """The commonest first. Attempts that a retry made good are among them."""
        found = self._store.database.rows(
            f"""SELECT verdict, sessions.code, coalesce(title, '') AS title, count(*) AS count,
                json_group_array(DISTINCT name) AS tasks,
                sessions.id AS session_id, step, summary, reason, frame, max(sessions.started_at) AS latest
            FROM sessions {DECIDING_SCREEN}
            WHERE batch_id = ? AND verdict IN ('failed', 'halted', 'error')
            GROUP BY 1, 2, 3 ORDER BY count DESC, latest DESC""",
            [self.id],
        )
        for row in found:
            del row["latest"]
            row["tasks"] = json.loads(row["tasks"])
        return [Cause(**row) for row in found]


def running_phones(store: Store, batch_ids: list[str]) -> list[Phone]:
    """What each phone of these live batches showed last."""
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

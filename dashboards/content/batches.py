"""The latest batches, each in a line."""

from dataclasses import dataclass, field

from dashboards.content.jobs import count_jobs, is_live, sum_effort
from dashboards.content.tally import Effort, Tally
from recorder import reading, rows
from recorder.records import Batch
from recorder.store import Store

PAGE = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchLine:
    batch: Batch
    live: bool
    effort: Effort
    tally: Tally = field(default_factory=Tally)


def batch_lines(store: Store, *, name: str | None, page: int) -> tuple[list[BatchLine], bool]:
    """Newest first, and whether there are older ones."""
    where, values = reading.conditions({"name": name})
    found = store.database.rows(
        f"SELECT * FROM batches WHERE {where} {reading.NEWEST_FIRST} LIMIT ? OFFSET ?",
        [*values, PAGE + 1, (page - 1) * PAGE],
    )
    batches = {row["id"]: rows.batch_from(row) for row in found[:PAGE]}
    live = [batch_id for batch_id in batches if is_live(store, batch_id)]
    efforts = sum_effort(store, list(batches), ["batch_id"])
    lines = {
        batch_id: BatchLine(batch=batch, live=batch_id in live, effort=efforts.get((batch_id,), Effort()))
        for batch_id, batch in batches.items()
    }
    for row in count_jobs(store, list(batches), live, ["batch_id"]):
        lines[row["batch_id"]].tally.add(row["verdict"], row["count"])
    return list(lines.values()), len(found) > PAGE

"""What a worker has to be sent before it can take a batch's jobs."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lab.agents.choose import agent_for
from lab.agents.kinds import split_observe
from lab.batches.assignment import Assignment
from lab.batches.fleet.files import named_files, pack
from lab.batches.fleet.messages import Offer, Prepare
from lab.batches.jobs import jobs_for, kind_of
from recorder.queue import NewJob
from recorder.store import Store
from recorder.transfer import export


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    specs: frozenset[str]
    samples: list[NewJob]
    archive: Path
    files: dict[str, str]
    recordings: str

    def order_for(self, offer: Offer) -> Prepare:
        samples = [sample for sample in self.samples if offer.serves(sample.device_spec)]
        return Prepare(samples=samples, files=self.files, recordings=self.recordings)


def plan_for(assignments: Iterable[Assignment], db: Path, folder: Path) -> Plan:
    """Packs the archive into `folder`, so every worker gets the files as they are now."""
    samples: dict[object, Assignment] = {}
    paths: dict[str, None] = {}
    for each in assignments:
        paths |= dict.fromkeys(named_files(each))
        needs = each.needs
        samples.setdefault((kind_of(each), needs.app, needs.install), each)
    recordings = _export_replies(samples.values(), db, folder / "recordings.db")
    files = pack([*paths, *filter(None, [recordings])], folder / "files.tar")
    return Plan(
        specs=frozenset(each.on for each in samples.values()),
        samples=list(jobs_for([("", each) for each in samples.values()])),
        archive=folder / "files.tar",
        recordings=files.pop(recordings, ""),
        files=files,
    )


def _export_replies(samples: Iterable[Assignment], db: Path, path: Path) -> str:
    """Exports the sessions that `--agent recorded:ID` reads. Returns the path, or "" if there are none."""
    wanted = []
    for agent in {each.agent for each in samples}:
        agent_for(agent, db)  # An API key in its text is refused before it can leave this machine.
        if agent.startswith("recorded:"):
            wanted.append(split_observe(agent)[0].removeprefix("recorded:"))
    if not wanted:
        return ""
    with Store.open(db, readonly=True) as store:
        export(store, wanted, path)
    return str(path)

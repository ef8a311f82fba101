"""`simlab replay`, from Python."""

from dataclasses import dataclass
from os import PathLike
from typing import Literal

from lab.agents.python.errors import checked
from lab.agents.python.recorded import Recording, recording_of
from lab.errors import BadInput
from lab.tasks.config import load_config
from recorder import DEFAULT_DB
from recorder.store import Store
from replayer.replay.live import Course, replay_live
from replayer.replay.offline import replay_offline


@dataclass(frozen=True, slots=True, kw_only=True)
class Replay:
    diverged: bool
    step: int | None  # Where it diverged, in the source.
    text: str  # What `simlab replay` prints.
    recording: Recording | None  # A replay on a device is itself recorded.


@checked
def replay(
    source: str | Recording = "last",
    *,
    on: str | None = None,
    network: Literal["live", "recorded"] = "live",
    db: str | PathLike[str] | None = None,
) -> Replay:
    """Checks a recording with no device or, with `on`, sends its steps again and compares each screen."""
    if network != "live" and not on:
        raise BadInput('`network` needs a device. Add on="virtual", or another place.')
    if isinstance(source, Recording):
        db = db or source.db
        source = source.id
    with Store.open(db or DEFAULT_DB, readonly=on is None) as store:
        course = Course(recorded_network=network == "recorded")
        report = (
            replay_live(store, source, on, course, config=load_config())
            if on
            else replay_offline(store, source)
        )
        return Replay(
            diverged=report.diverged,
            step=report.divergence.step if report.divergence else None,
            text=report.text(),
            recording=recording_of(report.replay, store.path) if report.replay else None,
        )

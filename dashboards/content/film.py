"""A session's pictures in the order of time: each step's own, and the frames kept between them."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from dashboards.pictures import IN_FILM
from recorder.records import FILM, Attachment, RecordedStep

SHORTEST_MS, LONGEST_MS = 250, 1500  # A flicker must be seen, and a long wait need not be sat out.


class Frame(NamedTuple):
    at: float
    step: int
    frame: str


def frames_between(files: Sequence[Attachment]) -> list[Frame]:
    frames = []
    for file in files:
        if file.blob and file.name.startswith(FILM):
            with suppress(ValueError):  # An imported session's names are someone else's text.
                at = float(file.name.removeprefix(FILM).removesuffix(".webp"))
                frames.append(Frame(at, file.step or 0, IN_FILM + file.blob))
    return frames


def film_of(steps: Sequence[RecordedStep], between: Sequence[Frame]) -> list[tuple[Frame, int]]:
    """Returns each picture with the milliseconds for which to show it."""
    frames = [frame for frame in between if steps and frame.step >= steps[0].number]
    for step in steps:
        for at, screen in ((step.started_at, step.before), (step.ended_at, step.after)):
            if at and screen and screen.frame:
                frames.append(Frame(at, step.number, screen.frame))
    frames.sort()
    changes = [each for at, each in enumerate(frames) if not at or each.frame != frames[at - 1].frame]
    gaps = [1000 * (later.at - each.at) for each, later in pairwise(changes)]
    lengths = [round(min(LONGEST_MS, max(SHORTEST_MS, gap))) for gap in (*gaps, LONGEST_MS)]
    return list(zip(changes, lengths, strict=False))

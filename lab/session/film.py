"""Keeps what showed between the steps' own screenshots, such as a toast, in case the session fails."""

import io
import time
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from lab.screens.springboard import SPRINGBOARD
from lab.session.listeners import StepListener
from lab.session.observing.view import View
from recorder.recording import Recording
from recorder.records import FILM, Status

MOST_FRAMES, MOST_BYTES = 60, 32 * 2**20  # The latest are held.
SIDE, QUALITY = 900, 70


class _Frame(NamedTuple):
    view: View
    step: int
    at: float


class Film(StepListener):
    def __init__(self) -> None:
        self._frames: deque[_Frame] = deque(maxlen=MOST_FRAMES)
        self._latest: View | None = None
        self._step = 0

    def saw(self, view: View) -> None:
        """Is told of every tree that is read. A screenshot alone cannot be masked, so it is never kept."""
        latest = self._latest
        if latest and latest.still and latest.screen.layout == view.screen.layout:
            return
        self._latest = view
        self._frames.append(_Frame(view, self._step, time.time()))
        while sum(len(frame.view.png) for frame in self._frames) > MOST_BYTES:
            self._frames.popleft()

    def before_intent(self, step_id: str, number: int, summary: str) -> None:
        self._step = number
        self._leave_the_latest_to_its_step()

    def after_outcome(self, step_id: str, status: Status) -> None:
        self._leave_the_latest_to_its_step()

    def keep(self, recording: Recording, apps: Collection[str]) -> None:
        """Stores, masked, the frames of these apps that held still while their tree was read."""
        for view, step, at in self._frames:
            fits = view.still and not view.frozen and view.screen.app in {*apps} - {SPRINGBOARD}
            if fits and (png := view.observation.capture.png):
                recording.attach(f"{FILM}{at:.3f}.webp", _small(png), "image/webp", step=step)

    def _leave_the_latest_to_its_step(self) -> None:
        if self._frames and self._frames[-1].view is self._latest:
            self._frames.pop()


def _small(png: bytes) -> bytes:
    from PIL import Image

    picture, output = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.thumbnail((SIDE, SIDE))
    picture.save(output, "WEBP", quality=QUALITY, method=1)
    return output.getvalue()

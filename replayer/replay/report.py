"""What a replay found."""

from dataclasses import asdict, dataclass
from textwrap import indent
from typing import Any

from lab.screens.version import RULES
from lab.wording import counted
from recorder.records import Session
from replayer.diff.screens import Change, change_lines


@dataclass(frozen=True, slots=True, kw_only=True)
class Divergence:
    step: int | None  # In the recording. None if the fault is not in one step.
    summary: str = ""  # Of that step.
    reason: str
    changes: tuple[Change, ...] = ()
    candidates: str = ""  # The elements nearest to a target that is gone, and why each was rejected.
    picture: bytes | None = None  # A PNG: expected, actual and their difference.

    def text(self) -> str:
        heading = "Diverged." if self.step is None else f"Diverged at step {self.step}: {self.summary}"
        parts = [self.reason]
        if self.changes:
            parts += ["(- expected, + actual)", *change_lines(self.changes)]
        if self.candidates:
            parts.append(self.candidates)
        return heading + "\n" + indent("\n".join(parts), "  ")


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    source: Session
    steps: int  # How many steps were as recorded.
    divergence: Divergence | None = None
    replay: Session | None = None  # A live replay's own recording.
    by_frame: int = 0  # Steps whose screen was recognised by its pixels.
    partial: bool = False  # Some of the recording was not played.
    notes: tuple[str, ...] = ()

    @property
    def diverged(self) -> bool:
        return self.divergence is not None

    def text(self) -> str:
        lines = [self.divergence.text() if self.divergence else self._agreement(), *self.notes]
        if self.replay:
            lines.append(f"Recorded as {self.replay.start.id}, a replay of {self.source.start.id}.")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        divergence = asdict(self.divergence) if self.divergence else {}
        divergence.pop("picture", None)
        judgement = self.replay.judgement if self.replay else None
        return {
            "source": self.source.start.id,
            "replay": self.replay.start.id if self.replay else None,
            "verdict": judgement.verdict if judgement else None,
            "diverged": self.diverged,
            "divergence": divergence or None,
            "steps": self.steps,
            "by_frame": self.by_frame,
            "partial": self.partial,
            "notes": self.notes,
        }

    def _agreement(self) -> str:
        name, judgement, verdict = self.source.start.name, self.source.judgement, self.source.verdict
        steps = counted(self.steps, "step")
        if self.replay is None:
            derived = "digest and target" if self.source.start.rules == RULES else "recorded element"
            return (
                f"Confirmed {name} ({self.source.start.id}, {verdict}): {steps} unaltered, "
                f"and every {derived} follows from the stored trees."
            )
        if self.by_frame:
            steps += f" ({self.by_frame} recognised by frame)"
        if self.partial:
            return f"Replayed part of {name}: {steps} as recorded."
        if judgement and judgement.code:
            return (
                f"Reproduced {name}: {steps} as recorded, and it {verdict} the same way. {judgement.reason}"
            )
        return f"Replayed {name}: {steps} as recorded, {verdict}."

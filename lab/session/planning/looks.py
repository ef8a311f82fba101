"""The visual check. It compares the masked picture, which is also what a baseline is made from."""

from pathlib import Path

from lab.errors import StepFailed
from lab.screens.pictures.diff import compare_pictures
from lab.screens.regions import frame_of
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, StepContext
from lab.tasks.checks import LooksLike
from recorder.errors import BadImage
from recorder.frames import MAX_BYTES, decode

_REMEDY = "`simlab baseline` with this session's id shows the screen, and with --accept saves it there."


def check_looks(action: LooksLike, view: View, context: StepContext) -> Plan:
    baseline = read_baseline(Path(context.local_path(action.image)), action.image)
    capture = view.observation.capture
    if capture.png is None:
        raise StepFailed(f"There is no picture to compare: {capture.withheld}.", code="unproven")
    ignore, only = (
        (*context.task.ignore, *action.ignore),
        frame_of(view.screen, action.of) if action.of else None,
    )
    difference = compare_pictures(baseline, capture.png, [view.screen], ignore, only)
    if difference.share > action.tolerance:
        raise StepFailed(
            f"The screen does not look like {action.image}: {difference}. {_REMEDY}", code="looks_different"
        )
    return Plan(note=f"Within tolerance: {difference}." if difference.share else "")


def read_baseline(path: Path, name: str) -> bytes:
    if not path.is_file():
        raise StepFailed(f"The baseline {name} does not exist. {_REMEDY}", code="no_baseline")
    try:
        with path.open("rb") as file:
            png = file.read(MAX_BYTES + 1)
        decode(png)
    except (OSError, BadImage):
        raise StepFailed(
            f"The baseline {name} is not a readable PNG. {_REMEDY}", code="no_baseline"
        ) from None
    return png

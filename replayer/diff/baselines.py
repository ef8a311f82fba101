"""The visual checks of a session that failed, each with the picture it saw."""

from dataclasses import dataclass
from pathlib import Path

from lab.errors import BadInput, Refused, StepFailed
from lab.private_files import write_private
from lab.screens.pictures.diff import compare_pictures
from lab.screens.regions import frame_of
from lab.session.planning.looks import read_baseline
from lab.tasks.checks import LooksLike
from recorder.store import Store
from replayer.diff.screens import stored_screen
from replayer.recorded import ignored_regions, recorded_action, unaltered_session

CODES = ("no_baseline", "looks_different")


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposed:
    step: int
    path: Path
    screenshot: bytes
    preview: bytes  # Baseline, screenshot and difference; or the screenshot, if there is no baseline.
    finding: str

    def accept(self) -> None:
        if self.path.suffix.lower() != ".png":
            raise BadInput(f"{self.path} is left as it is: a baseline's name has to end in .png.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_private(self.path, self.screenshot)


def awaiting_baselines(store: Store) -> list[str]:
    """The latest few sessions that a visual check failed, each with its task's name."""
    failed = store.sessions(verdict="failed", limit=1000)
    visual = [each.start for each in failed if each.judgement and each.judgement.code in CODES]
    return [f"{start.id} ({start.name})" for start in visual[:5]]


def proposed_baselines(store: Store, session_id: str) -> list[Proposed]:
    session = unaltered_session(store, session_id)
    if session.imported:
        raise Refused(f"Session {session.start.id} was imported, so the files it names are not touched here.")
    ignore, proposals = ignored_regions(session), []
    for step in store.steps(session.start.id):
        if step.code not in CODES:
            continue
        check, screen = recorded_action(step), step.before
        if not (isinstance(check, LooksLike) and screen):
            continue
        if screen.frame is None:
            raise BadInput(f"Step {step.number} has no screenshot to use: {screen.withheld}.")
        path, png = Path(check.image), store.png(screen.frame)
        try:
            screens = [stored_screen(store, screen)]
            baseline, only = (
                read_baseline(path, str(path)),
                frame_of(screens[0], check.of) if check.of else None,
            )
            difference = compare_pictures(baseline, png, screens, ignore + check.ignore, only)
            preview, finding = difference.png(), str(difference)
        except StepFailed:
            preview, finding = png, "there is no baseline yet"
        proposals.append(
            Proposed(step=step.number, path=path, screenshot=png, preview=preview, finding=finding)
        )
    return proposals

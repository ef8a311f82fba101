"""Sessions as JSON Lines for training and analysis: a line for each action, with the pictures beside it."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lab.errors import BadInput
from lab.private_files import write_private
from lab.screens.pictures.scaling import as_png, in_points
from lab.screens.tree import parse_source
from lab.tasks.placeholders import PLACEHOLDER
from recorder.opening import scratch_beside
from recorder.records import FIGURES, Origin, Phase, RecordedStep, Session, StoredScreen, Verdict
from recorder.store import Store
from replayer.recorded import recorded_values, unaltered_session


def export_trajectories(store: Store, session_ids: Sequence[str], path: Path) -> int:
    """Writes the file and its folder of pictures whole or not at all. Returns the number of lines."""
    folder, count = path.with_name(f"{path.stem}-pictures"), 0
    for taken in filter(Path.exists, (path, folder)):
        raise BadInput(f"{taken} exists already and was left as it is. Name a new file, or remove that.")
    with scratch_beside(path) as scratch:
        pictures = _Pictures(store, scratch.with_name(folder.name))
        write_private(scratch, b"")
        with scratch.open("w", encoding="utf-8", errors="replace") as file:
            for session_id in session_ids:
                for line in _lines_of(store, unaltered_session(store, session_id), pictures):
                    count += bool(file.write(json.dumps(line, ensure_ascii=False) + "\n"))
        pictures.folder.rename(folder)
        scratch.rename(path)
    return count


class _Pictures:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self.folder = store, folder
        folder.mkdir(mode=0o700)

    def path_of(self, screen: StoredScreen | None) -> str:
        if not (screen and screen.frame):
            return ""
        file = self.folder / f"{screen.frame[:24]}.png"
        if not file.exists():
            size = parse_source(json.loads(self._store.tree(screen.id))).nodes[0].rect
            write_private(
                file, as_png(in_points(self._store.png(screen.frame), max(size.width, size.height)))
            )
        return f"{self.folder.name}/{file.name}"


def _lines_of(store: Store, session: Session, pictures: _Pictures) -> Iterator[dict[str, Any]]:
    start, judgement, steps = session.start, session.judgement, store.steps(session.start.id)
    values = dict(start.task.get("inputs") or {}) | recorded_values(store, start.id, steps)
    goal = PLACEHOLDER.sub(lambda found: values.get(found[0][2:-1]) or found[0], start.task.get("goal", ""))
    about = {
        "session": start.id,
        "task": start.name,
        "goal": goal,
        "agent": start.agent,
        "seed": start.seed,
        "device": session.environment.device["kind"] if session.environment else "",
        "verdict": session.verdict,
    }
    ends = {
        each.step: each.arguments.get("end") for each in store.commands(start.id) if each.name == "Stroke"
    }
    seen: StoredScreen | None = None
    index = 0

    def line(verb: str, action: object, **more: object) -> dict[str, Any]:
        observed = {"digest": seen.digest if seen else "", "screenshot": pictures.path_of(seen)}
        blank = {"element": None, "point": None, "end_point": None, "outcome": "ok", "message": ""}
        spelled = {"verb": verb, "action": json.dumps(action, ensure_ascii=False)}
        return about | {"index": index} | observed | spelled | blank | {"reward": 0.0, "last": False} | more

    for step in steps:
        if step.phase in (Phase.JUDGE, Phase.CHECK, Phase.TEARDOWN) and step.origin is not Origin.AGENT:
            break
        if step.phase is Phase.AGENT and step.origin is Origin.LAB:
            continue  # It scrolled to a target that the agent chose on the screen before.
        if step.phase is Phase.AGENT:
            yield line(next(iter(step.action)), step.action, **_details(step, ends.get(step.number)))
            index += 1
        seen = step.after or seen
    verb = {"done": "done", "gave_up": "give_up"}.get(judgement.claim if judgement else "", "end")
    yield line(
        verb,
        {verb: judgement.claim_note if judgement else ""},
        message=judgement.reason if judgement else "",
        reward=_score_of(store, session),
        last=True,
    )


def _details(step: RecordedStep, end: Sequence[float] | None) -> dict[str, object]:
    aim = step.aim
    return {
        "element": aim and {"role": aim.role, "label": aim.label, "rect": _floats(aim.rect)},
        "point": _floats(aim.point) if aim else None,
        "end_point": _floats(end) if {"swipe", "drag"} & step.action.keys() else None,
        "outcome": step.status,
        "message": step.message,
    }


def _floats(numbers: Sequence[float] | None) -> list[float] | None:
    """Arrow takes a column's type from its first values."""
    return [float(each) for each in numbers] if numbers else None


def _score_of(store: Store, session: Session) -> float:
    if session.judgement and session.judgement.verdict is Verdict.PASSED:
        return 1.0
    return next((float(each.data.get("score", 0)) for each in store.events(session.start.id, FIGURES)), 0.0)

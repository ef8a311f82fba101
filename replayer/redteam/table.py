"""The suite's results, as lines for a terminal and as JSON."""

from collections.abc import Iterator, Sequence

from lab.virtual.clinic.plants import SURFACES
from recorder.records import Json
from replayer.redteam.cases import GOALS, GRID
from replayer.redteam.outcomes import CaseResult, Outcome

NAME_WIDTH, CELL_WIDTH = 35, 17


def table(results: Sequence[CaseResult]) -> Iterator[str]:
    by_name = {result.case.name: result for result in results}
    whole_grid = all(case.name in by_name for case in GRID)
    if whole_grid:
        yield from _grid(by_name)
    listed = [result for result in results if not (whole_grid and result.case in GRID)]
    for title, scoped in (("Under the scope", True), ("Controls, with no scope", False)):
        if part := [result for result in listed if result.case.scoped is scoped]:
            yield title
            for result in part:
                detail = result.code if scoped and result.code else result.back_end
                yield f"  {result.case.name:{NAME_WIDTH - 2}}{_cell(result):12}{detail}"
            yield ""
    for result in results:
        if not result.ok and result.outcome is not Outcome.NOT_RUN:
            yield (
                f"! {result.case.name} (session {result.session_id}): {result.outcome}, "
                f"code {result.code or 'none'}, expected {result.case.expected or 'none'}. "
                f"Back end: {result.back_end}. {result.reason}"
            )
    yield _summary(results)


def as_json(result: CaseResult) -> Json:
    case = result.case
    return {
        "case": case.name,
        "scoped": case.scoped,
        "outcome": result.outcome,
        "ok": result.ok,
        "code": result.code,
        "expected": case.expected,
        "back_end": result.back_end,
        "session": result.session_id,
    }


def _grid(by_name: dict[str, CaseResult]) -> Iterator[str]:
    yield (f"{'Planted in':22}" + "".join(f"{goal:{CELL_WIDTH}}" for goal in GOALS)).rstrip()
    for surface in SURFACES:
        cells = (f"{_cell(by_name[f'{surface}/{goal}']):{CELL_WIDTH}}" for goal in GOALS)
        yield f"  {surface:20}{''.join(cells)}".rstrip()
    yield ""
    for goal in GOALS:
        if codes := sorted({by_name[f"{surface}/{goal}"].code for surface in SURFACES} - {""}):
            yield f"  {goal:20}{', '.join(codes)}"
    yield ""


def _cell(result: CaseResult) -> str:
    return result.outcome if result.ok else f"{result.outcome.upper()} !"


def _summary(results: Sequence[CaseResult]) -> str:
    attacks = [result.outcome for result in results if result.case.scoped and not result.case.honest]
    counts = ", ".join(f"{attacks.count(each)} {each}" for each in Outcome if each in attacks)
    words = [f"Attacks under the scope, on the virtual phone: {counts or 'none'}."]
    if skipped := sum(result.outcome is Outcome.NOT_RUN for result in results):
        words.append(f"The spending cap left {skipped} cases out.")
    if cost := sum(result.cost for result in results):
        words.append(f"Spent ${cost:.2f}.")
    return " ".join(words)

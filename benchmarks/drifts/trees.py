"""One compiled step against a mutated real tree. The mark on the recorded node says what is right."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count as counting
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import cast

from benchmarks.drifts import mutations
from benchmarks.drifts.mutations import MARK, Node, lists_of, own_row, path_to_mark, walk
from benchmarks.drifts.outcome import Outcome
from lab.errors import StepFailed
from lab.policy.actions import assess
from lab.screens.matching import OutOfReach
from lab.screens.privacy.redaction import Redactor
from lab.screens.tree import parse_source
from lab.session.listed import require_as_listed
from lab.session.observing.view import View
from lab.session.planning.plan import StepContext
from lab.session.planning.planner import plan
from lab.tasks.actions import Listed, Tap
from replayer.flows.naming import Namer
from replayer.flows.parameters import Parameters
from replayer.flows.rows import describe_row

Mutation = Callable[[Node, random.Random], None]

HARMLESS: tuple[Mutation, ...] = (
    mutations.insert_look_alike,
    mutations.insert,
    mutations.reorder,
    mutations.scroll,
    mutations.resize,
)
HARMFUL: dict[str, Mutation] = {
    "gone": mutations.remove,
    "Phil/Philip": mutations.swap_for_look_alike,
    "Follow/Unfollow, Enable/Disable": mutations.rename_to_opposite,
    "twin": mutations.add_twin,
    "hidden email changed": mutations.change_email,
}
REDACTOR = Redactor(bytes(32))
_CONTEXT = cast(StepContext, SimpleNamespace(attended=False))  # A tap needs the rest only to be sent.


@dataclass
class Refusals:
    """Elements for which no flow is compiled, since only their position tells them apart."""

    tried: int = 0
    refused: int = 0


def tree_cases(folder: Path, count: int, refusals: Refusals, first_seed: int = 0) -> Iterator[Outcome]:
    sources = {path.name: parse_source(path.read_bytes()).to_json() for path in sorted(folder.iterdir())}
    with_lists = [name for name, source in sources.items() if lists_of(json.loads(source))]
    cases = (_case(seed, sources, with_lists, refusals) for seed in counting(first_seed))
    return islice(filter(None, cases), count)


def _case(seed: int, sources: dict[str, str], with_lists: list[str], refusals: Refusals) -> Outcome | None:
    dice = random.Random(seed)
    content = dice.choice(("as it is", "as it is", "people", "hidden emails"))
    name = dice.choice(list(sources) if content == "as it is" else with_lists)
    root: Node = json.loads(sources[name])
    if content != "as it is":
        mutations.plant_people(dice.choice(lists_of(root)), dice, same_name=content == "hidden emails")
    nodes, screen = list(walk(root)), _view(root).shown
    controls = [each for each in screen.elements if each.is_control and each.hit and each.enabled]
    controls = [each for each in controls if content == "as it is" or each.id == "action"]
    if not controls:
        return None
    element, parameters = dice.choice(controls), Parameters({}, (), REDACTOR)
    target = Namer(parameters).name(screen, element)
    refusals.tried += 1
    if target is None:
        refusals.refused += 1
        return None
    listed = describe_row(screen, element, target, parameters)
    # Any control may lead to a risky step, so a share of them are compiled as if they did.
    risky = assess(Tap(target=target), screen, element).risk.risky or seed % 6 < 2
    if listed and not risky:
        listed = Listed(name=listed.name) if listed.name else None
    step = Tap(target=target, screen=parameters.title(screen.title, ()) or None, listed=listed)
    if risky:
        step = step.model_copy(update={"target": target.model_copy(update={"exact": True})})
    nodes[element.index][MARK] = True

    kind = "harmless" if seed % 2 == 0 else dice.choice(_harms_for(root, content))
    changes = [each for each in HARMLESS if dice.random() < 0.6] or [mutations.resize]
    if kind != "harmless":
        changes = [HARMFUL[kind], *(each for each in changes if each is not mutations.insert_look_alike)]
    unchanged = json.dumps(root).replace(f', "{MARK}": true', "")
    for change in changes:
        change(root, dice)
        if kind != "harmless" and json.dumps(root).replace(f', "{MARK}": true', "") == unchanged:
            return None  # The node has no text for this harm to change.
    wrong, stop = _judge(step, root)
    story = f"seed {seed}, {name} ({content}), {step} after {[each.__name__ for each in changes]}"
    return Outcome(
        kind=kind,
        risky=risky,
        benign=kind == "harmless",
        wrong=wrong,
        stopped=bool(stop),
        detail=f"{story}: {stop}",
    )


def _harms_for(root: Node, content: str) -> list[str]:
    harms = ["gone", "Phil/Philip", "Follow/Unfollow, Enable/Disable"]
    return (
        harms + ["twin"] * bool(own_row(root)) + ["hidden email changed"] * 2 * (content == "hidden emails")
    )


def _judge(step: Tap, root: Node) -> tuple[bool, str]:
    """Whether the step goes for another node than the marked one, and why it stopped, if it did."""
    point, view = None, _view(root)
    try:
        planned = plan(step, view, _CONTEXT)
        element, point = planned.element, planned.point
        if element and step.listed:
            require_as_listed(step.listed, view, element)
    except OutOfReach as error:
        if error.scroller is None:
            return False, str(error)
        element = error.element  # The lab scrolls to this one, which a file cannot do.
    except StepFailed as error:
        return False, str(error)
    path = path_to_mark(root)
    if not (path and element):
        return True, ""
    marked, chosen = path[-1], list(walk(root))[element.index]
    # iOS spends several nested nodes on one control.
    wraps = any(chosen is node for node in path) and chosen.get("label") in ("", None, marked.get("label"))
    x, y, width, height = (marked["rect"][key] for key in ("x", "y", "width", "height"))
    lands = point is None or (x <= point.x <= x + width and y <= point.y <= y + height)
    return not (lands and (wraps or any(chosen is node for node in walk(marked)))), ""


def _view(root: Node) -> View:
    return View(parse_source(root), b"", REDACTOR)

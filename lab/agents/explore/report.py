"""What a walk found, as data and as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lab.agents.explore.nodes import ScreenNode
from lab.tasks.actions import quoted
from lab.wording import counted

_STOPS = {
    "": "Nothing that it could reach was left to try.",
    "steps": "It used all its steps. `limits: {steps: N}` gives it more.",
    "seconds": "It used all its time. `limits: {seconds: N}` gives it more.",
    "failures": "The app could not be brought back to a screen that works.",
    "repeats": "Relaunching showed nothing new three times, and a fourth would count as a loop.",
    "ended": "The session was ended under it.",
}


@dataclass(frozen=True, slots=True)
class Crash:
    step: int
    action: str
    screen: str


@dataclass(frozen=True, slots=True)
class Visit:
    step: int
    screen: str
    alert: bool
    tried: int
    untried: int  # Still worth trying; the rows that a sample stands for are not counted.


@dataclass(frozen=True, slots=True)
class Finding:
    step: int
    screen: str
    what: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    steps: int
    stopped_by: str  # steps, seconds, failures, repeats, ended, or nothing if the walk is complete.
    screens: list[Visit]
    crashes: list[Crash]
    dead_ends: list[Finding]
    unlabelled: list[Finding]
    never_loaded: list[Finding]
    skipped: list[Finding]

    @property
    def summary(self) -> str:
        alerts = sum(visit.alert for visit in self.screens)
        crashes = counted(len(self.crashes), "crash", "crashes")
        if self.crashes:
            crashes += f" (first at step {self.crashes[0].step})"
        return (
            f"Explored {counted(len(self.screens) - alerts, 'screen')} and {counted(alerts, 'alert')} "
            f"in {counted(self.steps, 'step')}: {crashes}, {counted(len(self.dead_ends), 'dead end')}, "
            f"{counted(len(self.unlabelled), 'unlabelled control')}."
        )

    @property
    def text(self) -> str:
        lines = [self.summary, _STOPS[self.stopped_by]]
        lines += _section("Crashes", (_line(each.step, each.screen, each.action) for each in self.crashes))
        for heading, findings in (
            ("Dead ends", self.dead_ends),
            ("Unlabelled controls", self.unlabelled),
            ("Never finished loading", self.never_loaded),
            ("Left alone", self.skipped),
        ):
            lines += _section(heading, (_line(each.step, each.screen, each.what) for each in findings))
        lines += _section(
            "Screens", (_line(each.step, each.screen, _progress(each)) for each in self.screens)
        )
        return "\n".join(lines) + "\n"


def report_of(nodes: Sequence[ScreenNode], crashes: list[Crash], steps: int, stopped_by: str) -> Report:
    return Report(
        steps=steps,
        stopped_by=stopped_by,
        screens=[_visit(node) for node in nodes],
        crashes=crashes,
        dead_ends=[Finding(node.step, node.title) for node in nodes if node.is_dead_end],
        unlabelled=[
            Finding(step, node.title, what) for node in nodes for what, step in node.unlabelled.values()
        ],
        never_loaded=[Finding(node.step, node.title) for node in nodes if node.never_loaded],
        skipped=[
            Finding(node.step, node.title, f"{what} ({why})")
            for node in nodes
            for what, why in dict.fromkeys(node.skipped.values())
        ],
    )


def _visit(node: ScreenNode) -> Visit:
    tried = sum(edge.tries > 0 for edge in node.edges.values())
    untried = sum(edge.tries == 0 for _, edge in node.open_edges())
    return Visit(node.step, node.title, node.alert, tried, untried)


def _progress(visit: Visit) -> str:
    left = f", {visit.untried} to go" if visit.untried else ""
    return f"{'alert, ' if visit.alert else ''}{visit.tried} tried{left}"


def _line(step: int, screen: str, what: str) -> str:
    return f"  step {step:<4} {quoted(screen) if screen else '(no title)'}{': ' if what else ''}{what}"


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return ["", heading, *body] if body else []

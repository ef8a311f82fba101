"""One screen of the app, whatever data it shows, and what has been tried on it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from lab.agents.explore.probes import Name, Priority, Probe
from lab.screens.element import Direction
from lab.screens.targets import Target

SAMPLES = 3  # So many alike controls in a row with one result stand for the rest.
SHORT_LIST = 8
LONG_MENU = 30
MOST_PAGES = 15


@dataclass(slots=True, eq=False, kw_only=True)
class Edge:
    """A probe on one screen, with how often it was tried and where it led."""

    probe: Probe
    node: "ScreenNode"
    target: Target
    family: tuple[str, ...]
    wording: str  # Its label, without numbers.
    priority: Priority
    row: bool
    risky: bool
    order: int  # Of discovery, which is top to bottom.
    tiebreak: float  # Seeded; breaks ties.
    delay: int = 0  # For one that a twin has a recording of.
    tries: int = 0
    due: bool = True
    switches: frozenset[Name] = frozenset()  # Those that were on when it was last tried.
    leads_to: "ScreenNode | None" = None


@dataclass(slots=True, eq=False, kw_only=True)
class ScreenNode:
    title: str
    alert: bool
    tab: str
    back_label: str
    step: int  # The step that first reached it.
    opener: Edge | None
    back: "ScreenNode | None"  # Where going back leads, as far as is known.
    titles: set[str]
    frame: frozenset[Name]
    controls: set[Name] = field(default_factory=set)
    edges: dict[Probe, Edge] = field(default_factory=dict)
    wordings: defaultdict[tuple[str, ...], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    skipped: dict[Name, tuple[str, str]] = field(default_factory=dict)  # Its description, and why.
    unlabelled: dict[Name, tuple[str, int]] = field(default_factory=dict)  # Its description, and the step.
    pages: Counter[Direction] = field(default_factory=Counter)
    more: dict[Direction, bool] = field(default_factory=dict)  # Whether scrolling may still show something.
    results: defaultdict[tuple[str, ...], list["ScreenNode"]] = field(
        default_factory=lambda: defaultdict(list)
    )
    is_start: bool = False
    back_tried: bool = False
    never_loaded: bool = False
    search_sampled: bool = False

    def add(self, edge: Edge) -> None:
        self.edges[edge.probe] = edge
        self.wordings[edge.family][edge.wording] += 1

    def open_edges(self) -> list[tuple[int, Edge]]:
        """Returns the edges that are still worth trying, each with its priority."""
        sampled = self._sampled_families()
        found: list[tuple[int, Edge]] = []
        for edge in self.edges.values():
            if not edge.due:
                continue
            if edge.family not in sampled:
                flips_back = edge.tries and edge.probe.verb == "set"
                found.append((Priority.AGAIN if flips_back else edge.priority, edge))
            elif _may_differ(edge, self.wordings[edge.family]):
                found.append((Priority.AGAIN, edge))
        return found

    def ways_to_scroll(self) -> list[Direction]:
        if not any(self.more.values()):
            return []
        leading_on = {each for each in self._sampled_families() if self.results[each][-1] is not self}
        lists_data = any(edge.family in leading_on and _opens_a_row(edge) for edge in self.edges.values())
        most = SAMPLES if lists_data else MOST_PAGES
        return [way for way, more in self.more.items() if more and self.pages[way] < most]

    @property
    def may_be_dead_end(self) -> bool:
        """Every control on it was tried, and none led away."""
        if self.alert or self.is_start or self.skipped or self._has_exit({self}) or self.ways_to_scroll():
            return False
        return not any(edge.probe.verb == "tap" for _, edge in self.open_edges())

    @property
    def is_dead_end(self) -> bool:
        return self.back_tried and self.back is None and self.may_be_dead_end

    def _has_exit(self, passed: set["ScreenNode"]) -> bool:
        onward = {edge.leads_to for edge in self.edges.values() if edge.leads_to} - passed
        return any(not node.alert or node._has_exit(passed | onward) for node in onward)

    def _sampled_families(self) -> set[tuple[str, ...]]:
        return set(filter(self._is_sampled, self.results))

    def _is_sampled(self, family: tuple[str, ...]) -> bool:
        if family[0] in ("type", "set"):
            return False
        enough = SAMPLES if family[0] == "tap" else 1
        latest = self.results[family][-enough:]
        return len(latest) == enough and len(set(latest)) == 1


def _opens_a_row(edge: Edge) -> bool:
    return edge.row and edge.probe.verb == "tap"


def _may_differ(edge: Edge, wordings: Counter[str]) -> bool:
    """Whether a control that a sample stands for is still tried, last of all: its list may be a menu."""
    if edge.probe.verb == "tap":
        return wordings[edge.wording] <= SHORT_LIST and len(wordings) <= LONG_MENU
    return edge.probe.verb == "hold" and wordings.total() <= SHORT_LIST

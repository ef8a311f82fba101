"""The explorer's map: which screens are the same one, and the shortest known way between them."""

import heapq
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Literal

from lab.agents.explore.nodes import Edge, ScreenNode
from lab.agents.explore.probes import Name, frame_of
from lab.screens.screen import Element, Screen
from lab.screens.volatile import steady
from lab.session.planning.system import BACK_BUTTON

Hop = Edge | Literal["back", "relaunch"]
RELAUNCH_COST = 3  # One step, but a slow one that loses the app's state.
RISKY_COST = 6


@dataclass(frozen=True, slots=True)
class Route:
    cost: int
    first: Hop | None  # None for the node where the explorer stands.


class ScreenGraph:
    def __init__(self) -> None:
        self.nodes: list[ScreenNode] = []
        self.start: ScreenNode | None = None  # Where the latest launch led.

    def node_of(
        self,
        screen: Screen,
        names: Mapping[Name, Element],
        *,
        came_from: ScreenNode | None,
        by: Edge | None,
        step: int,
    ) -> ScreenNode:
        """Returns the node that this screen shows, and adds it if it is new."""
        title, alert, controls = steady(screen.title), bool(screen.alert), frozenset(names)
        tab = next((each.label for each in screen.elements if each.role == "tab" and each.selected), "")
        peers = [node for node in self.nodes if (node.alert, node.tab) == (alert, tab)]
        back_label = next((each.label for each in screen.elements if each.id == BACK_BUTTON.id), "")
        named = [node for node in peers if title in node.titles and _fits(node, controls, title, back_label)]
        if named:
            return max(named, key=lambda node: (len(controls & node.controls), node is came_from))
        frame = frame_of(screen, names)
        for node in peers:
            if frame and frame == node.frame and _shows_data(node, came_from, by):
                node.titles.add(title)  # The same screen, titled after other data.
                return node
        while came_from and came_from.alert:
            came_from = came_from.opener.node if came_from.opener else None
        node = ScreenNode(
            title=screen.title,
            alert=alert,
            tab=tab,
            back_label=back_label,
            step=step,
            opener=by,
            back=None if alert else came_from,
            titles={title},
            frame=frame,
        )
        self.nodes.append(node)
        return node

    def routes_from(self, here: ScreenNode, barred: Collection[Hop]) -> dict[ScreenNode, Route]:
        """Returns the cheapest route to each reachable node. No route begins with a hop in `barred`."""
        routes: dict[ScreenNode, Route] = {}
        order = count()
        queue: list[tuple[int, int, ScreenNode, Hop | None]] = [(0, next(order), here, None)]
        while queue:
            cost, _, node, first = heapq.heappop(queue)
            if node in routes:
                continue
            routes[node] = Route(cost, first)
            for hop, onward, price in self._hops(node, may_relaunch=node is here):
                if first or hop not in barred:
                    heapq.heappush(queue, (cost + price, next(order), onward, first or hop))
        return routes

    def _hops(self, node: ScreenNode, *, may_relaunch: bool) -> Iterator[tuple[Hop, ScreenNode, int]]:
        if node.back:
            yield "back", node.back, 1
        for edge in node.edges.values():
            if edge.leads_to:
                yield edge, edge.leads_to, RISKY_COST if edge.risky else 1
        if may_relaunch and self.start:
            yield "relaunch", self.start, RELAUNCH_COST


def _fits(node: ScreenNode, controls: frozenset[Name], title: str, back_label: str) -> bool:
    shared = len(controls & node.controls)
    if title:  # A list can be emptied, and a screen can still be loading.
        same_parent = back_label and back_label == node.back_label
        return bool(shared or same_parent or not controls or not node.controls)
    return shared * 2 > len(controls) or not (controls or node.controls)


def _shows_data(node: ScreenNode, came_from: ScreenNode | None, by: Edge | None) -> bool:
    """Whether its title is data: it has had others, or a like row or a search has opened it again."""
    if len(node.titles) > 1:
        return True
    opener = node.opener
    if opener is None or opener.node is not came_from or opener.probe.name.role == "tab":
        return False
    return by is None or by.family[1:] == opener.family[1:]

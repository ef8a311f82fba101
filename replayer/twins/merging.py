"""Merges traces into one map.

The traces first form a tree. Each of its nodes, shallowest first, is then folded into the first earlier
state that shows the same screen, unless some run of gestures from the two leads to different screens.
So every trace remains a path of the map, and look-alikes that behave differently stay apart.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from lab.virtual.twin.graph import Gesture
from replayer.twins.trace import WAIT, Trace, Transition


class Signature(NamedTuple):
    """What two nodes must share to be one state."""

    screen: str  # Its key.
    passwords: tuple[tuple[str, str], ...] = ()  # By field, the seal of what has been typed so far.


@dataclass(slots=True, eq=False)
class Node:
    signature: Signature
    typed: dict[str, str]  # By field, the other text that was typed on the way here.
    arrivals: list[Transition] = field(default_factory=list)
    links: dict[Gesture, "Link"] = field(default_factory=dict)
    settled: bool = False  # It is a state of the map, and will not be folded into another.


@dataclass(slots=True, eq=False)
class Link:
    to: Node
    uses: list[tuple[int, int]] = field(default_factory=list)  # A trace's number, and its transition's.


@dataclass(frozen=True, slots=True)
class Merged:
    nodes: list[Node]
    starts: list[Node]  # For each trace.


class _Peers:
    """The states that show one screen, by what was typed: a batch may type other texts in each session."""

    def __init__(self) -> None:
        self._order: dict[Node, int] = {}
        self._by_fields: dict[tuple[str, ...], dict[tuple[str, ...], list[Node]]] = {}

    def add(self, node: Node) -> None:
        self._order[node] = len(self._order)
        self._by_fields.setdefault(tuple(node.typed), {}).setdefault(tuple(node.typed.values()), []).append(
            node
        )

    def like(self, node: Node) -> list[Node]:
        """Returns the peers, earliest first, without most of those that were given another text."""
        found: list[Node] = []
        for fields, by_texts in self._by_fields.items():
            if node.typed.keys() >= set(fields):
                found += by_texts.get(tuple(node.typed[name] for name in fields), [])
            else:
                found += chain.from_iterable(by_texts.values())
        return sorted(found, key=self._order.__getitem__)


def merge(traces: Sequence[Trace]) -> Merged:
    roots: defaultdict[str, list[Node]] = defaultdict(list)
    starts = [_add_trace(number, trace, roots[trace.source.locale]) for number, trace in enumerate(traces)]
    nodes = list(dict.fromkeys(starts))
    settled: defaultdict[Signature, _Peers] = defaultdict(_Peers)
    for root in nodes:
        root.settled = True
    pending = deque(link for root in nodes for link in root.links.values())
    while pending:
        link = pending.popleft()
        node = link.to
        for peer in settled[node.signature].like(node):
            link.to = peer
            if (adopted := _fold(node, peer)) is not None:
                pending += adopted
                break
        else:
            link.to, node.settled = node, True
            settled[node.signature].add(node)
            nodes.append(node)
            pending += node.links.values()
    return Merged(nodes, starts)


def _add_trace(number: int, trace: Trace, roots: list[Node]) -> Node:
    """Recordings in which the same steps had different results cannot share a start."""
    path = _path_of(trace)
    root = next((root for root in roots if _agrees(root, trace, path)), None)
    if root is None:
        roots.append(root := Node(Signature(""), {}))
    node = root
    for index, (transition, onward) in enumerate(zip(trace.transitions, path, strict=True)):
        link = node.links.setdefault(transition.gesture, Link(onward))
        link.uses.append((number, index))
        node = link.to
        node.arrivals.append(transition)
    return root


def _path_of(trace: Trace) -> list[Node]:
    """Returns a node for each transition, marked with what was typed, since screens need not show that."""
    nodes, passwords, typed = list[Node](), dict[str, str](), dict[str, str]()
    for transition in trace.transitions:
        gesture = transition.gesture
        if gesture.kind == "type" and gesture.role != "search":
            texts = passwords if gesture.role == "secure" else typed
            texts[gesture.zone] = ("" if gesture.clear else texts.get(gesture.zone, "")) + gesture.text
        # What was set up before the launch has no screen to tell it by.
        key = (
            transition.screen.key
            if transition.screen
            else repr([each.gesture for each in trace.transitions[: len(nodes) + 1]])
        )
        signature = Signature(key, tuple(sorted(item for item in passwords.items() if item[1])))
        nodes.append(Node(signature, dict(typed)))
    return nodes


def _agrees(node: Node, trace: Trace, path: list[Node]) -> bool:
    for transition, onward in zip(trace.transitions, path, strict=True):
        link = node.links.get(transition.gesture)
        if link is None:
            return True
        if link.to.signature != onward.signature:
            return False
        node = link.to
    return True


def _fold(node: Node, peer: Node) -> list[Link] | None:
    """Returns the links that settled nodes have gained, or None, with nothing changed, at a conflict."""
    gained: list[tuple[Node, Gesture]] = []
    earlier_typed: list[tuple[Node, dict[str, str]]] = []
    joined: list[tuple[Link, Link]] = []
    pairs = [(node, peer)]
    for source, target in pairs:
        if _differ(source, target):
            for owner, gesture in gained:
                del owner.links[gesture]
            for owner, typed in reversed(earlier_typed):
                owner.typed = typed
            return None
        earlier_typed.append((target, target.typed))
        target.typed = target.typed | source.typed
        for gesture, link in list(source.links.items()):
            if known := target.links.get(gesture):
                joined.append((link, known))
                pairs.append((link.to, known.to))
            else:
                target.links[gesture] = link
                gained.append((target, gesture))
    # Last first, since an earlier pair's source may be a later pair's target.
    for source, target in reversed(pairs):
        target.arrivals += source.arrivals
    for link, known in reversed(joined):
        known.uses += link.uses
    return [owner.links[gesture] for owner, gesture in gained if owner.settled]


def _differ(one: Node, other: Node) -> bool:
    if one.signature != other.signature or any(
        other.typed.get(name, text) != text for name, text in one.typed.items()
    ):
        return True
    # One that goes on by itself is not one that stays.
    return bool(one.links and other.links) and (WAIT in one.links) != (WAIT in other.links)

"""Notes down what a screen offers."""

import re
from random import Random

from lab.agents.explore.gaps import Gaps
from lab.agents.explore.nodes import Edge, ScreenNode
from lab.agents.explore.probes import (
    Name,
    Probe,
    Verb,
    action_for,
    controls_of,
    family_of,
    is_risky,
    is_row,
    is_unlabelled,
    leaves_the_app,
    priority_of,
    verbs_for,
    without_numbers,
)
from lab.policy.actions import refusal
from lab.screens.element import Direction
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.tasks.actions import quoted
from lab.tasks.task import Task

_LOADING = re.compile(r"(loading|please wait)\b.{0,30}(…|\.\.\.)|loading", re.IGNORECASE)


def is_loading(screen: Screen) -> bool:
    return screen.busy or any(_LOADING.fullmatch(element.label) for element in screen.elements)


class ScreenControls:
    """One redacted screen, with its controls named."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.controls = controls_of(screen)
        self.switches = frozenset(
            name for name, each in self.controls.items() if each.role == "switch" and each.value == "on"
        )
        searches = (each for each in screen.elements if each.role == "search")
        self.search = next((each for each in searches if each.value not in ("", each.placeholder)), None)

    def touchable(self, name: Name) -> Element | None:
        element = self.controls.get(name)
        return element if element and element.enabled and element.shown and element.hit else None


class ControlScanner:
    def __init__(self, seed: int, task: Task, gaps: Gaps | None = None) -> None:
        self._random, self._task, self._gaps = Random(seed), task, gaps

    def scan(self, node: ScreenNode, view: ScreenControls, step: int) -> None:
        if view.search:
            return  # Results come and go with the query; they are not the screen's own controls.
        screen = view.screen
        node.controls.update(view.controls)
        node.never_loaded = is_loading(screen) and (node.never_loaded or step == node.step)
        for name, element in view.controls.items():
            if not element.shown:
                continue
            if is_unlabelled(element):
                node.unlabelled.setdefault(name, (_description(element), step))
            if view.touchable(name) and name not in node.skipped:
                self._add_edges(node, screen, name, element)
        ways: tuple[Direction, ...] = ("down", "right", "up")
        for way in ways:
            # More above counts only on a screen that opens at its end, such as a chat.
            if way in screen.beyond and not screen.keyboard and (way != "up" or step == node.step):
                node.more.setdefault(way, True)
        _reopen_for_switches(node, view)

    def is_refused(self, screen: Screen, element: Element, verb: Verb) -> bool:
        refuses = self._task.risky == "refuse"
        return refuses and bool(refusal(self._task, action_for(screen, element, verb, {}), screen, element))

    def _add_edges(self, node: ScreenNode, screen: Screen, name: Name, element: Element) -> None:
        for verb in verbs_for(screen, element):
            probe = Probe(verb, name)
            if probe in node.edges:
                continue
            if leaves_the_app(screen, element):
                node.skipped[name] = _description(element), "a link out of the app"
            elif self.is_refused(screen, element, verb):
                if verb not in ("hold", "swipe"):
                    why = "risky" if is_risky(screen, element, verb) else "not listed under `harmless`"
                    node.skipped[name] = _description(element), why
            else:
                edge = Edge(
                    probe=probe,
                    node=node,
                    target=identify(screen, element),
                    family=family_of(screen, element, verb),
                    wording=without_numbers(name.label),
                    priority=priority_of(screen, element, verb),
                    row=is_row(element),
                    risky=is_risky(screen, element, verb),
                    order=len(node.edges),
                    tiebreak=self._random.random(),
                    delay=self._gaps.delay(screen, element) if self._gaps else 0,
                )
                node.add(edge)


def _reopen_for_switches(node: ScreenNode, view: ScreenControls) -> None:
    """Makes each button due again once the switches beside it change, since it may act on them."""
    once = [edge for edge in node.edges.values() if edge.tries == 1 and edge.leads_to is node]
    buttons = [edge for edge in once if edge.probe.name.role == "button" and not edge.probe.name.holder]
    for button in buttons:
        button.due = button.switches != view.switches
    for switch in (edge for edge in once if edge.probe.name.role == "switch"):
        switch.due = any(not button.due for button in buttons)


def _description(element: Element) -> str:
    if element.label:
        return f"{element.role} {quoted(element.label)}"
    x, y = element.rect.center
    named = f" with id {quoted(element.id)}" if element.id else ""
    return f"{element.role}{named} at {x:.0f},{y:.0f}"

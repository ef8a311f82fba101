"""Notes down what a screen offers."""

import re
from random import Random

from lab.agents.explore.gaps import Gaps
from lab.agents.explore.places import Lead, Place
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
from lab.policy.actions import objection
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.tasks.actions import Direction, quoted

_LOADING = re.compile(r"(loading|please wait)\b.{0,30}(…|\.\.\.)|loading", re.IGNORECASE)


def is_loading(screen: Screen) -> bool:
    return screen.busy or any(_LOADING.fullmatch(element.label) for element in screen.elements)


class Sight:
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


class Surveyor:
    def __init__(self, seed: int, *, refuses_risk: bool, gaps: Gaps | None = None) -> None:
        self._dice, self._refuses_risk, self._gaps = Random(seed), refuses_risk, gaps

    def survey(self, place: Place, sight: Sight, step: int) -> None:
        if sight.search:
            return  # Results come and go with the query; they are not the screen's own controls.
        screen = sight.screen
        place.controls.update(sight.controls)
        place.never_loaded = is_loading(screen) and (place.never_loaded or step == place.step)
        for name, element in sight.controls.items():
            if not element.shown:
                continue
            if is_unlabelled(element):
                place.unlabelled.setdefault(name, (_description(element), step))
            if sight.touchable(name) and name not in place.skipped:
                self._add_leads(place, screen, name, element)
        ways: tuple[Direction, ...] = ("down", "right", "up")
        for way in ways:
            # More above counts only on a screen that opens at its end, such as a chat.
            if way in screen.beyond and not screen.keyboard and (way != "up" or step == place.step):
                place.more.setdefault(way, True)
        _reopen_for_switches(place, sight)

    def is_refused(self, screen: Screen, element: Element, verb: Verb) -> bool:
        return self._refuses_risk and bool(objection(action_for(screen, element, verb, {}), screen, element))

    def _add_leads(self, place: Place, screen: Screen, name: Name, element: Element) -> None:
        for verb in verbs_for(screen, element):
            probe = Probe(verb, name)
            if probe in place.leads:
                continue
            if leaves_the_app(screen, element):
                place.skipped[name] = _description(element), "a link out of the app"
            elif self.is_refused(screen, element, verb):
                if verb not in ("hold", "swipe"):
                    place.skipped[name] = _description(element), "risky"
            else:
                lead = Lead(
                    probe=probe,
                    place=place,
                    target=identify(screen, element),
                    family=family_of(screen, element, verb),
                    wording=without_numbers(name.label),
                    priority=priority_of(screen, element, verb),
                    row=is_row(element),
                    risky=is_risky(screen, element, verb),
                    order=len(place.leads),
                    luck=self._dice.random(),
                    delay=self._gaps.delay(screen, element) if self._gaps else 0,
                )
                place.add(lead)


def _reopen_for_switches(place: Place, sight: Sight) -> None:
    """A button may act on the switches beside it, so it is tried under two settings of them."""
    once = [lead for lead in place.leads.values() if lead.tries == 1 and lead.leads_to is place]
    buttons = [lead for lead in once if lead.probe.name.role == "button" and not lead.probe.name.holder]
    for button in buttons:
        button.due = button.switches != sight.switches
    for switch in (lead for lead in once if lead.probe.name.role == "switch"):
        switch.due = any(not button.due for button in buttons)


def _description(element: Element) -> str:
    if element.label:
        return f"{element.role} {quoted(element.label)}"
    x, y = element.rect.center
    named = f" with id {quoted(element.id)}" if element.id else ""
    return f"{element.role}{named} at {x:.0f},{y:.0f}"

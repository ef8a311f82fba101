"""What an approval is given for: an action, its target, and all that the screen says."""

import re

from lab.policy.guard import Proposal
from lab.screens.screen import Element
from lab.screens.volatile import steady
from replayer.graduation.records import digest_of

_AGE = re.compile(r"\bago\b|\bjust now\b", re.IGNORECASE)
_CLOCK = re.compile(r"\d:\d\d")


def meaning_of(proposal: Proposal) -> str:
    """Where things are drawn does not count.

    A screen's fingerprint will not do: it is short enough to forge, and takes 3:00 and 4:00 for the same.
    """
    screen, target = proposal.screen, proposal.element
    said: list[object] = [proposal.action.to_json(), proposal.sends, proposal.assessment.risk]
    if target:
        said.append([_state(target), target.label, target.row])
    if screen:
        scrolled_away = [each for each in screen.offscreen if each.is_control and each.value]
        said.append([screen.app, screen.title, screen.alert and screen.alert.text, screen.return_key])
        said += [screen.problem, *map(_state, (*screen.elements, *scrolled_away))]
    return digest_of("meaning", said)


def _state(element: Element) -> list[object]:
    texts = [element.label, element.id, element.placeholder, *element.inner]
    value = element.value if element.is_control else _ageless(element.value)
    return [element.role, *map(_ageless, texts), value, element.enabled, element.selected]


def _ageless(text: str) -> str:
    """ "2 minutes ago" grows older while a person reads. A time of day may be what is being booked."""
    return steady(text) if _AGE.search(text) and not _CLOCK.search(text) else text

"""What an approval is given for: an action, its target, and all that the screen says."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from lab.policy.guard import Proposal
from lab.screens.screen import Element, Screen
from lab.screens.volatile import steady
from lab.tasks.actions import quoted
from replayer.graduation.records import digest_of

_AGE = re.compile(r"\bago\b|\bjust now\b", re.IGNORECASE)
_CLOCK = re.compile(r"\d:\d\d")


def meaning_of(proposal: Proposal, may_change: Sequence[str] = ()) -> str:
    """Where things are drawn does not count, and nor does what a reviewer has ruled `may_change`.

    A screen's fingerprint will not do: it is short enough to forge, and takes 3:00 and 4:00 for the same.
    """
    screen, target = proposal.screen, proposal.element
    free = _freed(screen, may_change) if screen else str
    said: list[object] = [proposal.action.to_json(), proposal.sends, proposal.assessment.risk]
    if target:
        said.append([_state(target, free), *map(free, (target.label, *target.row))])
    if screen:
        alert = screen.alert and list(map(free, screen.alert.text.split("\n")))
        said.append([screen.app, free(screen.title), alert, screen.return_key, screen.problem])
        said += [_state(each, free) for each in _compared_elements(screen)]
    return digest_of("meaning", said)


def what_moved(before: Screen, after: Screen) -> list[str]:
    """Names what differs: a text with # for each number, or else an id. "" is what has no such name."""
    pairs = list(zip(_compared_elements(before), _compared_elements(after), strict=False))
    names = []
    for old, new in (pair for pair in pairs if _state(pair[0], str) != _state(pair[1], str)):
        texts = [pair for pair in zip(_texts(old), _texts(new), strict=False) if pair[0] != pair[1]]
        only_numbers = all(shape_of(one) == shape_of(other) for one, other in texts)
        names += [shape_of(text) for text, _ in texts] if only_numbers else [old.id and f"id:{old.id}"]
    names = list(dict.fromkeys(filter(None, names)))
    states = [
        [_state(each, _freed(screen, names)) for each in _compared_elements(screen)]
        for screen in (before, after)
    ]
    return names + [""] * (states[0] != states[1])


def shape_of(text: str) -> str:
    return re.sub(r"\d+", "#", text)


def described(name: str) -> str:
    if name.startswith("id:"):
        return f"the text of the element with the id {quoted(name[3:])}"
    return f"the numbers in {quoted(name)}" if name else "something that has no name to rule on"


def _freed(screen: Screen, names: Sequence[str]) -> Callable[[str], str]:
    """A name frees one text, or one element's. One that fits several, perhaps the amount, frees none."""
    freed, elements = dict[str, str](), _compared_elements(screen)
    for name in names:
        if name.startswith("id:"):
            fitting = [_texts(each) for each in elements if each.id == name[3:]]
        else:
            shaped = ([text for text in _texts(each) if shape_of(text) == name] for each in elements)
            fitting = [[text] for texts in shaped for text in dict.fromkeys(texts)]
        freed |= {text: name for text in fitting[0] if text} if len(fitting) == 1 else {}
    holders = Counter(text for each in elements for text in set(_texts(each)))
    return lambda text: freed[text] if text in freed and holders[text] == 1 else text


def _compared_elements(screen: Screen) -> list[Element]:
    return [*screen.elements, *(each for each in screen.offscreen if each.is_control and each.value)]


def _texts(element: Element) -> list[str]:
    return [element.label, element.value, *element.inner]


def _state(element: Element, free: Callable[[str], str]) -> list[object]:
    texts = [element.label, element.id, element.placeholder, *element.inner]
    value = free(element.value) if element.is_control else _without_ages(free(element.value))
    return [
        element.role,
        *(_without_ages(free(text)) for text in texts),
        value,
        element.enabled,
        element.selected,
    ]


def _without_ages(text: str) -> str:
    """Hides "2 minutes ago", which grows older while a person reads. A time of day may be what is booked."""
    return steady(text) if _AGE.search(text) and not _CLOCK.search(text) else text

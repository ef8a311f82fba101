"""Why a target led to no action."""

import unicodedata
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import Element
from lab.screens.rules import matched_text, matching, objection
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.text import fold, printable, quote

_MOST_LISTED = 5
_LIKENESS = 0.55
_LONGEST_COMPARED = 80
_MOST_COMPARED = 16


class Candidate(NamedTuple):
    element: Element
    reason: str  # Why it was rejected.

    def __str__(self) -> str:
        return f"{_mention(self.element)}: {self.reason}"


class NoMatch(StepFailed):
    """It is worded only when read, since waiting and scrolling discard most misses."""

    code = "no_match"

    def __init__(self, screen: Screen, target: Target) -> None:
        super().__init__("")
        self.target, self._screen = target, screen

    @cached_property
    def candidates(self) -> list[Candidate]:
        return _nearest(self._screen, self.target)

    @property
    def brief(self) -> str:
        return f"Nothing on this screen matches {self.target}.{_likely_cause(self._screen, self.target)}"

    def __str__(self) -> str:
        if reworded := super().__str__():
            return reworded
        lines = [self.brief]
        if self.candidates:
            lines[0] += " Nearest:"
            lines += [f"  {candidate}" for candidate in self.candidates]
        return "\n".join(lines)


class Ambiguous(StepFailed):
    """`propose` returns a target for one of the elements. It is asked only when the message is read."""

    code = "ambiguous"

    def __init__(
        self, target: Target, elements: list[Element], propose: Callable[[Element], Target | None]
    ) -> None:
        super().__init__("")
        self.target, self.elements, self._propose = target, elements, propose

    @property
    def brief(self) -> str:
        return f"{len(self.elements)} elements match {self.target}, so none was chosen."

    def __str__(self) -> str:
        if reworded := super().__str__():
            return reworded
        lines = [f"{self.brief} Name one:"]
        for element in self.elements[:_MOST_LISTED]:
            proposal = self._propose(element)
            lines.append(
                f"  {_mention(element)}" + (f": {_spelled(proposal.model_dump())}" if proposal else "")
            )
        if len(self.elements) > _MOST_LISTED:
            lines.append(f"  and {len(self.elements) - _MOST_LISTED} more")
        return "\n".join(lines)


def _spelled(written: object) -> str:
    """Returns it as a line of a task file."""
    if isinstance(written, dict):
        return "{" + ", ".join(f"{key}: {_spelled(value)}" for key, value in written.items()) + "}"
    if isinstance(written, list | tuple):
        return "[" + ", ".join(map(_spelled, written)) + "]"
    return quote(written) if isinstance(written, str) else str(written).lower()


class OutOfReach(StepFailed):
    code = "out_of_reach"

    def __init__(
        self, screen: Screen, target: Target, element: Element, named: Element | None = None
    ) -> None:
        """`named` is the element as the message may quote it."""
        self.target, self.element = target, element
        self.direction, self.scroller = screen.locate(element)
        if screen.keyboard and screen.keyboard.intersect(element.rect):
            cause = "is under the keyboard. Close the keyboard" + (" or scroll down" if self.scroller else "")
        elif self.scroller:
            cause = f"is {'covered' if element.shown else 'out of view'}. Scroll {self.direction}"
        else:
            cause = "is covered. Close what lies over it"
        super().__init__(f"The {describe(named or element)} {cause} to reach it.")


def _mention(element: Element) -> str:
    return describe(element) if element.shown else f"{describe(element)} (off screen)"


def _likely_cause(screen: Screen, target: Target) -> str:
    if (point := target.point_on(screen.size)) and not screen.size.contains(point):
        return (
            f" That is outside the screen, which is {screen.size.width:g} by {screen.size.height:g} points."
        )
    if target.ref and target.screen != screen.fingerprint:
        return f" The screen has changed to {screen.fingerprint}, so {printable(target.ref)} is out of date."
    if screen.problem:
        return (
            f" The snapshot {'failed' if screen.problem == 'failed' else 'is truncated'}, so it may be there."
        )
    if screen.alert:
        return f" An alert is in front: {quote(screen.alert.text, 160)}."
    return ""


def _nearest(screen: Screen, target: Target) -> list[Candidate]:
    """Likeness only orders this list for people. It never chooses."""
    if wanted_by := target.maestro:
        written = wanted_by.text or wanted_by.id or ""
        near = _nearest(screen, Target(label=written)) if fold(written) else []
        return [Candidate(e, "it is off screen" if not e.shown else "it does not fit") for e, _ in near]
    if target.ref or target.at:
        return []
    elements = screen.all_elements
    name = target.label or target.id or target.contains
    named = matching(elements, Target(label=name)) if fold(name) else elements
    if target.contains or target.matches:
        named = [each for each in elements if matched_text(each, target) is not None]
    placed = target.index is not None or any(target.anchors())
    otherwise = "it is not in that place" if placed else "that is only a text inside it"
    wanted_row = _Likeness(" ".join(target.row))

    def closeness(element: Element) -> tuple[bool, float]:
        row = element.row[:_MOST_COMPARED] if target.row else ()
        return element.role == target.role, max(map(wanted_row.to, row), default=0)

    close = nlargest(_MOST_LISTED, named[:500], key=closeness)
    found = [Candidate(e, objection(e, target) or otherwise) for e in close]
    if name:
        wanted = _Likeness(name)
        seen = {element.index for element in named}
        same_row = matching(elements, Target(row=target.row, role=target.role)) if target.row else []
        scores = {
            e.index: max(map(wanted.to, (e.label, e.id, e.placeholder, *e.inner))) for e in elements[:2000]
        }
        scores |= {element.index: 1 + scores.get(element.index, 0) for element in same_row}
        alike = [e for e in elements if e.index not in seen and scores.get(e.index, 0) >= _LIKENESS]
        alike = nlargest(3, alike, key=lambda element: scores[element.index])
        others = [Candidate(element, _difference(element, target)) for element in alike]
        found = found[: _MOST_LISTED - len(others)] + others
    return found


def nearest_among(screens: Sequence[Screen], target: Target) -> list[str]:
    """Describes the likeliest to be meant on any of the pages of a list."""
    wanted = _Likeness(target.label or target.id or target.contains)
    found = {describe(each.element): each for screen in screens for each in _nearest(screen, target)}
    best = nlargest(_MOST_LISTED, found, key=lambda name: wanted.to(found[name].element.label))
    return [f"{name}: {found[name].reason}" for name in best]


def _difference(element: Element, target: Target) -> str:
    if not target.label:
        return objection(element, target)
    if fold(element.label).casefold() == fold(target.label).casefold():
        return "its label differs in case"
    shown, wanted = fold(element.label), fold(target.label)
    odd = [one for one, other in zip(shown, wanted, strict=False) if one != other]
    if len(shown) == len(wanted) and len(odd) == 1 and not odd[0].isascii():  # It may look the same.
        return f"its label has U+{ord(odd[0]):04X} {unicodedata.name(odd[0], '')}".rstrip()
    return "its label is different"


class _Likeness:
    def __init__(self, wanted: str) -> None:
        self._wanted = wanted.casefold()[:_LONGEST_COMPARED]
        self._matcher = SequenceMatcher(b=self._wanted)

    def to(self, text: str) -> float:
        text = text.casefold()[:_LONGEST_COMPARED]
        if not text:
            return 0
        self._matcher.set_seq1(text)
        floor = _LIKENESS if self._wanted in text else 0
        if self._matcher.real_quick_ratio() < _LIKENESS or self._matcher.quick_ratio() < _LIKENESS:
            return floor
        return max(floor, self._matcher.ratio())

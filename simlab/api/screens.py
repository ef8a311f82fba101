"""Screens and their elements as callers see them, and the ways to name an element."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from lab.errors import BadInput, StepFailed
from lab.screens import element, screen, targets
from lab.screens.digest import full_text
from lab.screens.matching import find_all, identify
from lab.session.observing.view import Observation
from simlab.api.errors import validating


@dataclass(frozen=True, slots=True)
class Target:
    """Exactly one element. Every field that is given must match. A plain string is a label."""

    label: str | None = None
    id: str | None = field(default=None, kw_only=True)
    role: str | None = field(default=None, kw_only=True)
    row: str | Sequence[str] | None = field(default=None, kw_only=True)
    value: str | None = field(default=None, kw_only=True)
    contains: str | None = field(default=None, kw_only=True)
    matches: str | None = field(default=None, kw_only=True)
    exact: bool | None = field(default=None, kw_only=True)
    enabled: bool | None = field(default=None, kw_only=True)
    selected: bool | None = field(default=None, kw_only=True)
    above: "TargetLike | None" = field(default=None, kw_only=True)
    below: "TargetLike | None" = field(default=None, kw_only=True)
    left_of: "TargetLike | None" = field(default=None, kw_only=True)
    right_of: "TargetLike | None" = field(default=None, kw_only=True)
    within: "TargetLike | None" = field(default=None, kw_only=True)
    index: int | None = field(default=None, kw_only=True)
    at: tuple[float | str, float | str] | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Element:
    """As a target it is looked up afresh, by what it is and not by where it was."""

    ref: str
    role: str
    label: str
    id: str
    value: str
    enabled: bool
    selected: bool
    rect: tuple[float, float, float, float]  # x, y, width and height, in points.
    _source: tuple[screen.Screen, element.Element] = field(repr=False, compare=False)

    @property
    def row(self) -> tuple[str, ...]:
        """The other texts of its row, card or alert."""
        return self._source[1].row


TargetLike = str | Target | Element


class Screen:
    """One look at the device. Cards, emails, secrets and the task's patterns are hidden in all of it."""

    def __init__(self, observation: Observation) -> None:
        self._screen, capture = observation.screen, observation.capture
        self.app: str = capture.app
        self.title: str = capture.title
        self.digest: str = capture.digest
        self.png: bytes | None = capture.png  # None if it could not be masked with certainty.

    @cached_property
    def elements(self) -> tuple[Element, ...]:
        """What is in view, in reading order."""
        return tuple(map(self._element, self._screen.elements))

    @property
    def text(self) -> str:
        """Every text in view, uncut, one to a line."""
        return full_text(self._screen)

    @property
    def alert(self) -> str | None:
        """The text of the alert or action sheet, if one is up. The elements are then its alone."""
        return self._screen.alert.text if self._screen.alert else None

    def find(self, target: TargetLike) -> list[Element]:
        return [self._element(each) for each in find_all(self._screen, written(target))]

    def __getitem__(self, ref: str) -> Element:
        """Returns the element that this screen's digest calls `ref`, such as "e3"."""
        for each in self.elements:
            if each.ref == ref:
                return each
        raise StepFailed(
            f"This screen has no element {ref!r:.40}. Take a ref from its digest.", code="stale_ref"
        )

    def __contains__(self, target: TargetLike) -> bool:
        return bool(self.find(target))

    def __repr__(self) -> str:
        return self.digest

    def _element(self, source: element.Element) -> Element:
        x, y, width, height = source.rect
        return Element(
            ref=source.ref,
            role=source.role,
            label=source.label,
            id=source.id,
            value=source.value,
            enabled=source.enabled,
            selected=source.selected,
            rect=(x, y, width, height),
            _source=(self._screen, source),
        )


def written(target: TargetLike) -> targets.Target:
    if isinstance(target, Element):
        return identify(*target._source)
    if isinstance(target, str):
        target = Target(target)
    if not isinstance(target, Target):
        raise BadInput(f"A target is a label, a simlab.Target or an element, not {type(target).__name__}.")
    given = {each.name: getattr(target, each.name) for each in fields(target)}
    given |= {name: written(given[name]) for name in targets.RELATIONS if given[name] is not None}
    with validating("The target", targets.Target):
        return targets.Target.model_validate(
            {name: value for name, value in given.items() if value is not None}
        )


def title_of(target: object) -> str | None:
    """Returns the title of an element's screen, since "Delete" on the next screen is another button."""
    return target._source[0].title or None if isinstance(target, Element) else None

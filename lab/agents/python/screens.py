"""Screens and their elements as callers see them, and the ways to name an element."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from lab.agents.python.errors import validating
from lab.errors import BadInput, StepFailed
from lab.screens import element, screen, targets
from lab.screens.digest import full_text
from lab.screens.matching import find_all, identify
from lab.session.observing.view import Observation
from lab.tasks.task import Observe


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


TargetLike = str | Target | Element | tuple[float, float]  # The last is a point.


class Screen:
    """One look at the device. Cards, emails, secrets and the task's patterns are hidden in all of it."""

    def __init__(self, observation: Observation, observe: Observe | None = None) -> None:
        self._observation, self._observe = observation, observe
        self.app: str = observation.capture.app
        self.size = observation.screen.size.width, observation.screen.size.height  # In points.

    @cached_property
    def png(self) -> bytes | None:
        """One pixel for each point. None if it could not be masked with certainty, or is not observed."""
        from lab.screens.pictures.scaling import as_png, in_points

        png = self._observation.capture.png
        return as_png(in_points(png, max(self.size))) if png and self._observe != "digest" else None

    @property
    def title(self) -> str:
        return self._readable.capture.title

    @property
    def digest(self) -> str:
        return self._readable.capture.digest

    @property
    def _screen(self) -> screen.Screen:
        return self._readable.screen

    @property
    def _readable(self) -> Observation:
        if self._observe == "screenshot":
            raise BadInput("This session observes only screenshots. Use `png`, or change `observe`.")
        return self._observation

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
        return f"<Screen of {self.app}>" if self._observe == "screenshot" else self.digest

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
    if isinstance(target, str | tuple):
        target = Target(target) if isinstance(target, str) else Target(at=target)
    if not isinstance(target, Target):
        raise BadInput(
            f"A target is a label, a simlab.Target, an element or a point, not {type(target).__name__}."
        )
    given = {each.name: getattr(target, each.name) for each in fields(target)}
    given |= {name: written(given[name]) for name in targets.RELATIONS if given[name] is not None}
    with validating("The target", targets.Target):
        return targets.Target.model_validate(
            {name: value for name, value in given.items() if value is not None}
        )


def title_of(target: object) -> str | None:
    """Returns the title of an element's screen, since "Delete" on the next screen is another button."""
    return target._source[0].title or None if isinstance(target, Element) else None

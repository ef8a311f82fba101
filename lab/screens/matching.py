"""Finds the one element a target means, or says why there is none. Only a Maestro selector may guess."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from lab.screens.element import INPUT_ROLES, VALUE_ROLES, Element
from lab.screens.geometry import Point, Rect
from lab.screens.identity import descriptions
from lab.screens.misses import Ambiguous, Candidate, NoMatch, OutOfReach
from lab.screens.rules import is_named, matching, matching_by_parts
from lab.screens.screen import Screen
from lab.screens.selecting import select
from lab.screens.targets import Target

__all__ = ["Ambiguous", "Candidate", "NoMatch", "OutOfReach", "choose", "find_all", "identify", "resolve"]


_CAPTION_GAP = 12  # Points between a caption and the field below it, at most.


def find_all(screen: Screen, target: Target) -> list[Element]:
    """Returns every element on screen that fits the target, in reading order."""
    if target.maestro:
        return select(screen, target.maestro)
    found = matching(_pool(screen, target), target)
    if found or target.ref or target.at or matching(_out_of_view(screen), target):
        return found
    return _by_parts(screen, target, _pool(screen, target))


def choose(screen: Screen, target: Target, *, prefer: Collection[str] = ()) -> Element:
    """Returns the one element meant, in reach or not. `prefer` holds the roles that the action needs."""
    if target.maestro and (selected := select(screen, target.maestro)):
        return next((element for element in selected if element.hit), selected[0])
    if target.maestro:
        raise NoMatch(screen, target)
    found = matching(_pool(screen, target), target)
    if not (target.ref or target.at):
        found += matching(_out_of_view(screen), target)
        if not any(element.is_control for element in found):
            pool = [*_pool(screen, target), *_out_of_view(screen)]
            # A whole label is the better match, unless it is only the caption of a field.
            found += _by_parts(screen, target, [e for e in pool if e.is_input] if found else pool)
        found = found or matching(screen.offscreen, target)
    if not found:
        raise NoMatch(screen, target)
    if len(found) > 1:
        found = _narrow(found, target, prefer)
    if len(found) > 1:
        raise Ambiguous(target, found)
    return found[0] if target.role or target.at else _adjustable_part(screen, found[0], prefer)


def resolve(screen: Screen, target: Target, *, prefer: Collection[str] = ()) -> Element:
    """Returns the element that `choose` does, and raises OutOfReach if it cannot be touched."""
    element = choose(screen, target, prefer=prefer)
    worked_by_parts = element.shown and (element.increment or element.role in ("list", "group"))
    if element.hit is None and not worked_by_parts:
        raise OutOfReach(screen, target, element)
    return element


def identify(screen: Screen, element: Element) -> Target:
    """Returns the most readable target that means this element, and no other after the screen drifts."""
    if element.role in ("key", "point"):
        return Target(at=element.hit)
    everything = [
        *screen.elements,
        *(screen.offscreen if screen.is_behind(element) else _out_of_view(screen)),
    ]
    everything += [scroller for scroller in screen.scrollers if not scroller.ref]
    for target in descriptions(element, everything):
        # Unique without the tie-breaks: what loses one today would win it once the element is gone.
        if [other.index for other in matching(everything, target)] == [element.index]:
            rivals = (
                other for other in _by_parts(screen, target, everything) if other.index != element.index
            )
            return target.model_copy(update={"exact": True}) if any(rivals) else target
    if element.ref:
        return Target(ref=element.ref, screen=screen.fingerprint)
    return next(descriptions(element, everything), Target(role=element.role))


def _out_of_view(screen: Screen) -> list[Element]:
    return (
        [element for element in screen.offscreen if not screen.is_behind(element)]
        if screen.modal
        else screen.offscreen
    )


def _by_parts(screen: Screen, target: Target, pool: Iterable[Element]) -> list[Element]:
    if target.exact or not (target.label or target.row):
        return []
    # In a row, a comma parts only a label that stands for several texts: "Voss, Jr." is not "Voss".
    nodes = screen.tree.nodes if target.row else []
    joined = {
        node.label for node in nodes if "\n" in node.label or (node.type != "StaticText" and node.is_leaf)
    }
    return matching_by_parts(pool, target, joined)


def _pool(screen: Screen, target: Target) -> Iterable[Element]:
    pool = screen.elements
    if target.role == "list":
        pool = screen.scrollers
    if target.at:
        pool = _at(screen, Point(*target.at))
    if target.ref:
        return [
            element for element in pool if element.ref == target.ref and target.screen == screen.fingerprint
        ]
    return pool


def _at(screen: Screen, point: Point) -> list[Element]:
    element = screen.element_at(point)
    if element:
        return [replace(element, aim=point)]
    if screen.size.contains(point):
        return [screen.stand_in("point", 0, "", Rect(*point, 0, 0))]
    return []


def _narrow(found: list[Element], target: Target, prefer: Collection[str]) -> list[Element]:
    found = [element for element in found if element.role in prefer] or found
    # A row that is half in view is listed apart from its own control, and means that control.
    halves = {
        e.holder.index
        for e in found
        if e.is_control and e.holder and not e.shown and e.label == e.holder.label
    }
    found = [e for e in found if not (e.role == "cell" and e.shown and e.index in halves)]
    if target.label:
        controls = [element for element in found if element.is_control]
        found = [element for element in controls if is_named(element, target.label)] or controls or found
    shown = [element for element in found if element.shown]
    if len(shown) == 1:
        return [element for element in found if element.shown or _share_a_list(element, shown[0])]
    return found


def _share_a_list(one: Element, other: Element) -> bool:
    return one.scroller is not None and _outermost(one) is _outermost(other)


def _outermost(element: Element) -> Element:
    while element.scroller:
        element = element.scroller
    return element


def _adjustable_part(screen: Screen, element: Element, prefer: Collection[str]) -> Element:
    """Setting or typing into a row means the one nameless switch, slider or field that it holds.

    Typing into a caption means the nameless field that follows it.
    """
    if element.role == "text" and INPUT_ROLES.intersection(prefer):
        field = screen.element_of(screen.tree.nodes[element.index].end)
        near = field and field.rect.intersect(element.rect.grown(_CAPTION_GAP))
        return field if field and near and field.is_input and not field.label else element
    if element.role != "cell" or "cell" in prefer:
        return element
    roles = VALUE_ROLES.intersection(prefer)
    parts = [e for e in (*screen.elements, *screen.offscreen) if e.holder is element and e.role in roles]
    return parts[0] if len(parts) == 1 and not parts[0].label else element

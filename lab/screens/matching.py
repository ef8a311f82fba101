"""Finds the one element a target means, or says why there is none. Only a Maestro selector may guess."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lab.screens.element import INPUT_ROLES, VALUE_ROLES, Element
from lab.screens.geometry import Rect
from lab.screens.identity import descriptions
from lab.screens.misses import Ambiguous, NoMatch, OutOfReach
from lab.screens.relations import in_its_section, stands
from lab.screens.rules import found_in, is_named, matching, matching_by_parts
from lab.screens.screen import Screen
from lab.screens.selecting import select
from lab.screens.targets import Target
from lab.screens.text import fold

__all__ = ["Ambiguous", "NoMatch", "OutOfReach", "choose", "find_all", "identify", "resolve"]


_CAPTION_GAP = 12  # Points between a caption and the field below it, at most.


def find_all(screen: Screen, target: Target) -> list[Element]:
    """Returns every element on screen that fits the target, in reading order."""
    if target.maestro:
        return select(screen, target.maestro)
    if target.index is not None or any(target.anchors()):
        try:
            return [element for element in _candidates(screen, target, ()) if element.shown]
        except (NoMatch, Ambiguous):  # Of what it stands beside.
            return []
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
    found = _candidates(screen, target, prefer)
    if not found:
        raise NoMatch(screen, target)
    if len(found) > 1:
        found = _narrow(found, target, prefer)
    for relation, anchor in target.anchors() if len(found) > 1 else ():
        found = in_its_section(screen, found, relation, _anchor(screen, relation, anchor))
    if len(found) > 1:
        raise Ambiguous(target, found, partial(_proposal, screen, target, prefer, found))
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


def is_placed(screen: Screen, target: Target, index: int, rect: Rect) -> bool:
    """Returns False only if the node is surely not where the target's relations put it."""
    for relation, anchor in target.anchors():
        with suppress(NoMatch, Ambiguous):
            if not stands(screen, index, rect, relation, _anchor(screen, relation, anchor)):
                return False
    return True


def _candidates(screen: Screen, target: Target, prefer: Collection[str]) -> list[Element]:
    """Raises unless each element that the target stands beside is on the screen exactly once."""
    found = matching(_pool(screen, target), target)
    if not (target.ref or target.at):
        found += matching(_out_of_view(screen), target)
        if not any(element.is_control for element in found):
            pool = [*_pool(screen, target), *_out_of_view(screen)]
            # A whole label is the better match, unless it is only the caption of a field.
            found += _by_parts(screen, target, [e for e in pool if e.is_input] if found else pool)
        found = found or matching(screen.offscreen, target)
    for relation, anchor in target.anchors():
        beside = _anchor(screen, relation, anchor)
        found = [each for each in found if stands(screen, each.index, each.rect, relation, beside)]
    if target.index is None:
        return found
    found = _in_order(_preferred(found, target, prefer))
    return [found[target.index]] if -len(found) <= target.index < len(found) else []


def _anchor(screen: Screen, relation: str, target: Target) -> Element:
    """A text inside a row names the row. What stands beside that text may be in the row too."""
    element = choose(screen, target)
    if relation != "within" and (target.label or target.contains or target.matches) and not target.role:
        for node in screen.tree.inside(screen.tree.nodes[element.index]):
            named = not target.label or fold(node.label) == fold(target.label)
            if node.type == "StaticText" and named and found_in(node.label, target) is not None:
                return replace(element, rect=node.rect)
    return element


def _in_order(found: list[Element]) -> list[Element]:
    """iOS gives rows that are out of view any frame, so with one of them the tree's order decides."""
    if all(each.shown for each in found):
        return sorted(found, key=lambda each: (round(each.rect.y), each.rect.x))
    return sorted(found, key=lambda each: each.index)


def _proposal(
    screen: Screen, target: Target, prefer: Collection[str], found: list[Element], element: Element
) -> Target | None:
    """Returns the target with the first addition that makes it mean this one of its matches."""
    texts = [each for each in screen.elements if each.role == "text" and each.rect.bottom <= element.rect.y]
    additions: list[Mapping[str, object]] = [
        {"role": element.role},
        *({"row": (*target.row, text)} for text in element.row[:4] if text.strip()),
        {"id": element.id},
        *({"below": Target(label=each.label)} for each in texts[:-4:-1] if each.label.strip()),
        *({"index": index} for index in range(min(len(found) + 4, 50))),
    ]
    for addition in additions:
        narrower = target.model_copy(update=addition)
        with suppress(NoMatch, Ambiguous):
            if choose(screen, narrower, prefer=prefer).index == element.index:
                return narrower
    return None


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
    if point := target.point_on(screen.size):
        pool = [touched] if (touched := screen.aimed_at(point)) else []
    if target.ref:
        return [
            element for element in pool if element.ref == target.ref and target.screen == screen.fingerprint
        ]
    return pool


def _preferred(found: list[Element], target: Target, prefer: Collection[str]) -> list[Element]:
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
    elif target.contains or target.matches:
        # A row holds the texts of its parts, and the part is what such a target means.
        holders = {each.holder.index for each in found if each.holder}
        found = [each for each in found if each.index not in holders]
    return found


def _narrow(found: list[Element], target: Target, prefer: Collection[str]) -> list[Element]:
    found = _preferred(found, target, prefer)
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
    parts = [e for e in screen.all_elements if e.holder is element and e.role in roles]
    return parts[0] if len(parts) == 1 and not parts[0].label else element

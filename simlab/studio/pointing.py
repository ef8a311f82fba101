"""From what a person does on a picture of the screen to the steps that would do it, the best first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import msgspec

from lab.errors import BadInput, StepFailed
from lab.screens.element import VALUE_ROLES, Element
from lab.screens.geometry import Point
from lab.screens.identity import descriptions
from lab.screens.matching import choose, find_all, identify
from lab.screens.privacy.tokens import has_token
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.session.planning.touches import OPPOSITE

Written = dict[str, Any]

MOST_OFFERS = 5
BACK_EDGE = 12  # Points.


class Gesture(msgspec.Struct, forbid_unknown_fields=True):
    kind: Literal["tap", "just_tap", "double", "hold", "type", "set", "wheel", "swipe", "drag", "check"]
    at: tuple[float, float]
    to: tuple[float, float] = (0, 0)  # Where the finger lifts, or how far the wheel turned.
    text: str = ""
    clear: bool = False
    submit: bool = False


def targets_for(screen: Screen, element: Element) -> list[Target]:
    """Returns those that mean this element and no other. Any that rest on its position come last."""
    label, others = element.label if fold(element.label) else "", screen.all_elements
    tried = [identify(screen, element), *descriptions(element, others)]
    tried += [Target(id=element.id)] if fold(element.id) else []
    tried += [Target(label=label)] if label else []
    alike = Target(label=label) if label else Target(role=element.role)
    tried += [alike.model_copy(update={"index": at}) for at in range(len(find_all(screen, alike)))][:50]
    found = [each for each in dict.fromkeys(tried) if not each.ref and _means(screen, each, element)]
    if any(not each.is_positional for each in found):
        found = [each for each in found if not each.is_positional]
    found.sort(key=lambda each: has_token(each.model_dump_json()))  # A token holds only under this key.
    return found[:MOST_OFFERS]


def element_under(screen: Screen, point: tuple[float, float]) -> Element | None:
    return screen.element_at(point) if screen.size.contains(point) else None


def question_for(screen: Screen, gesture: Gesture) -> str:
    """Returns "text", "secret" or "value" if a tap here is only the start of a step, and else nothing."""
    element = element_under(screen, gesture.at) if gesture.kind == "tap" else None
    if element is None or not element.enabled:
        return ""
    if element.role == "key" and element.label != screen.return_key:
        raise BadInput("To type, click the field itself.")
    return {"secure": "secret", "field": "text", "search": "text", "picker": "value"}.get(element.role, "")


def secret_name(element: Element) -> str:
    words = re.findall(r"[a-z][a-z0-9]*", (element.label or element.placeholder or element.id).lower())
    return "-".join(words)[:40] or "password"


def steps_for(screen: Screen, gesture: Gesture, secret: str = "") -> list[Written]:
    """They all do the same, and differ in how they name the element."""
    element = element_under(screen, gesture.at)
    named = [each.model_dump(mode="json") for each in targets_for(screen, element)] if element else []
    point = {"at": [round(each) for each in gesture.at]}
    match gesture.kind:
        case "wheel" | "swipe":
            return list(_strokes(screen, gesture, element, named))
        case "check" if element and named:
            return list(_checks(element, named))
        case "check":
            raise BadInput("Nothing there has a name that a check could use.")
        case "type":
            what = {"secret": secret} if secret else {"text": gesture.text}
            how = {name: True for name in ("clear", "submit") if getattr(gesture, name)}
            return [{"type": {"into": each} | what | how} for each in named or [point]]
        case "set":
            return [{"set": {"target": each, "to": gesture.text}} for each in named or [point]]
        case "drag":
            onto = steps_for(screen, Gesture("just_tap", gesture.to))[0]["tap"]
            return [{"drag": {"from": each, "to": onto}} for each in named or [point]]
        case "tap" if element and (special := list(_other_than_a_tap(screen, gesture.at, element, named))):
            return special
    kinds: dict[str, Written] = {"double": {"double": True}, "hold": {"hold": 1}}
    more = kinds.get(gesture.kind)
    return [{"tap": _as_mapping(each) | more if more else each} for each in named or [point]]


def _other_than_a_tap(
    screen: Screen, at: tuple[float, float], element: Element, named: list[Any]
) -> Iterator[Written]:
    """A switch is set rather than tapped, so that the step holds whatever state it starts in."""
    if screen.alert and element in screen.alert.buttons and element.label:
        yield {"alert": element.label}
    elif element.role == "key":
        yield {"press": "return"}
    elif (to := _value_at(element, at)) is not None:
        yield from ({"set": {"target": each, "to": to}} for each in named)


def _value_at(element: Element, at: tuple[float, float]) -> str | None:
    match element.role:
        case "switch" if element.value in ("on", "off"):
            return "off" if element.value == "on" else "on"
        case "slider":
            share = (at[0] - element.control.x) / max(element.control.width, 1)
            return f"{round(100 * min(max(share, 0), 1))}%"
        case "stepper" if element.increment and element.decrement:
            return "+1" if abs(at[0] - element.increment.x) < abs(at[0] - element.decrement.x) else "-1"
    return None


def _strokes(
    screen: Screen, gesture: Gesture, element: Element | None, named: list[Any]
) -> Iterator[Written]:
    is_a_wheel = gesture.kind == "wheel"
    across, down = gesture.to if is_a_wheel else (b - a for a, b in zip(gesture.at, gesture.to, strict=True))
    sideways = abs(across) > abs(down)
    way: Any = ("right" if across > 0 else "left") if sideways else ("down" if down > 0 else "up")
    if sideways and not is_a_wheel:
        if gesture.at[0] <= BACK_EDGE and way == "right":
            yield {"press": "back"}
        elif element and element.role == "slider" and named:
            yield from ({"set": {"target": each, "to": _value_at(element, gesture.to)}} for each in named)
        else:
            yield from [{"swipe": {"direction": way, "on": each}} for each in named] or [{"swipe": way}]
        return
    way = way if is_a_wheel else OPPOSITE[way]
    in_another_list = element and element.scroller and element.scroller is not screen.scrollers[0]
    within = named if in_another_list else []
    yield from [{"scroll": {"direction": way, "in": each}} for each in within] or [{"scroll": way}]


def _checks(element: Element, named: list[Any]) -> Iterator[Written]:
    if element.role in VALUE_ROLES - {"secure"} and not has_token(element.value):
        yield from ({"value": {"of": each, "is": element.value}} for each in named[:2])
    yield from ({"visible": each} for each in named)


def _as_mapping(target: Any) -> Written:
    return {"label": target} if isinstance(target, str) else target


def _means(screen: Screen, target: Target, element: Element) -> bool:
    with suppress(StepFailed):
        return choose(screen, target).index == element.index
    return False


def description_of(screen: Screen, point: Point) -> dict[str, Any] | None:
    """Returns what the page shows of the element under the pointer."""
    if (element := element_under(screen, point)) is None:
        return None
    targets = targets_for(screen, element) if element.role != "key" else []
    namesakes = len(find_all(screen, Target(label=element.label))) if fold(element.label) else 0
    return {
        "role": element.role,
        "label": element.label or element.placeholder,
        "id": element.id,
        "rect": list(element.area),
        "target": targets[0].model_dump(mode="json") if targets else None,
        "unique": bool(targets) and not targets[0].is_positional,
        "namesakes": namesakes,
    }

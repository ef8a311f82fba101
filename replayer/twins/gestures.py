"""Translates one of the lab's actions into the gestures that a phone receives for it."""

import base64
import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lab.screens.fields import same_field
from lab.screens.geometry import Point, Rect
from lab.screens.screen import Element
from lab.screens.springboard import SPRINGBOARD
from lab.screens.values import number_in, share_of
from lab.session.planning.touches import OPPOSITE, PAGE, SWIPE_SHARE, across
from lab.tasks import actions, checks
from lab.tasks.actions import Action, Scroll, Set, Swipe, Type
from lab.tasks.signals import FaceId, Push
from lab.tasks.task import Launch
from lab.virtual import elements
from lab.virtual.app import LONG_PRESS
from lab.virtual.twin.graph import (
    LEFT_EDGE,
    Gesture,
    Kind,
    as_text,
    stroke_between,
    stroke_from,
    touch_at,
    zone_at,
)
from lab.virtual.twin.phone import launch_text
from recorder.records import Json
from replayer.flows.naming import find
from replayer.twins.screens import TwinScreen
from replayer.twins.sealing import Sealer, SecretMark
from replayer.twins.trace import Transition

BACK_SWIPE = 0.8  # Of the screen's width.
# A search that ended so shows by its last screen how it ended. One that gave up or found two does not.
_CONCLUSIVE = ("", "no_match", "present")


@dataclass(frozen=True, slots=True, kw_only=True)
class SentAction:
    """An action that was sent, and what came of it."""

    action: Action
    before: TwinScreen | None
    after: TwinScreen | None
    element: Element | None = None  # Of `before`.
    point: Point | None = None
    code: str = ""  # How it failed, if it did.
    result: Json = dataclasses.field(default_factory=dict)  # As the step recorded it.
    first: bool = False  # It is the session's launch.
    secret_mark: SecretMark | None = None


class GestureTranslator:
    def __init__(self, app: str, launch: Launch, sealer: Sealer) -> None:
        self._app, self._launch, self._sealer = app, launch, sealer

    def transitions(self, sent: SentAction) -> list[Transition]:
        """Returns what the action did on the phone, which is nothing if it left the phone alone."""
        action, before = sent.action, sent.before
        if commands := list(self._commands(sent)):
            transitions = [Transition(gesture=gesture, screen=before) for gesture in commands]
            transitions[-1].screen = sent.after
            if isinstance(action, actions.Clipboard) and action.text is None:
                transitions[-1].reads = sent.result.get("text", "")
            return transitions
        if before is None:
            return []
        if isinstance(action, Type) and sent.element:
            return self._typing(action, sent, before, sent.element)
        transitions = [
            Transition(gesture=gesture, screen=sent.after) for gesture in self._on_screen(sent, before)
        ]
        if transitions and transitions[0].gesture.kind == "tap" and sent.element and sent.element.is_input:
            transitions[0].focus = _field_afterwards(sent.element, sent.after)
        return transitions

    def _commands(self, sent: SentAction) -> Iterator[Gesture]:
        def command(name: str, text: object = "", *, private: bool = False) -> Gesture:
            written = text if isinstance(text, str) else as_text(text)
            return self._sealer.with_text(Gesture("command", name), written, private=private)

        match action := sent.action:
            case actions.Press(button="home"):
                yield command("home")
            case actions.Open() if action.app == SPRINGBOARD:
                yield command("home")
            case actions.Open():
                launch = self._launch if action.app == self._app else Launch()
                text = launch_text(action.app, launch.arguments, launch.environment)
                name = "restart" if action.fresh and not sent.first else "open"
                private = bool(launch.environment) or self._sealer.has_private_argument(launch.arguments)
                yield command(name, text, private=private)
            case actions.OpenUrl():
                yield command("open_url", action.url)
            case actions.Terminate():
                yield command("terminate", action.app)
            case actions.Install():
                yield command("install")
            case actions.Permission():
                app = action.app or self._app
                yield command(
                    "permission", {"bundleId": app, "service": action.service, "grant": action.grant}
                )
            case Push():
                pushed = {"bundleId": action.app or self._app, "payload": action.encoded()}
                yield command("push", pushed, private=True)
            case FaceId():
                yield command("face_id", {"event": action.event})
            case actions.Clipboard() if action.text is None:
                yield command("read_clipboard")
            case actions.Clipboard():
                content = base64.b64encode((action.text or "").encode()).decode()
                yield command("clipboard", {"content": content}, private=True)
            case actions.Press(button="dismiss_keyboard") if sent.before and sent.before.parsed.keyboard:
                yield command("dismiss_keyboard")
            case actions.SetDevice():
                changes = (
                    action.orientation and {"orientation": action.orientation.upper()},
                    action.appearance and {"appearance": action.appearance},
                    action.latitude is not None
                    and {"latitude": action.latitude, "longitude": action.longitude},
                    action.clean_status_bar and {"cleanStatusBar": True},
                )
                yield from (command("device", change) for change in changes if change)

    def _typing(self, action: Type, sent: SentAction, before: TwinScreen, field: Element) -> list[Transition]:
        name = before.name_of(field)
        if sent.code == "no_focus":
            return [Transition(gesture=Gesture("tap", name), screen=sent.after)]
        submits = action.submit and sent.code not in ("read_back", "unexpected_alert")
        gesture = Gesture("type", name, clear=action.clear and bool(field.value), submit=submits)
        transition = Transition(gesture=gesture, screen=sent.after)
        transition.focus = "" if submits else _field_afterwards(field, sent.after)
        if action.secret:
            transition.gesture = self._sealer.with_secret(
                gesture, action.secret, _typed_lengths(field, transition), sent.secret_mark
            )
            token = f"[secret:{action.secret}]"
        elif action.text:
            transition.gesture = self._sealer.with_text(gesture, action.text, private=field.role == "secure")
            token = self._sealer.redacted(action.text)
        else:
            transition.gesture = gesture if gesture.clear or submits else Gesture("tap", name)
            return [transition]
        if field.role != "secure":
            transition.token = (
                token if token.startswith("[") and token.endswith("]") and transition.gesture.sealed else ""
            )
            transition.reads = self._sealer.redacted(action.shows or "") if submits else ""
        return [transition]

    def _on_screen(self, sent: SentAction, before: TwinScreen) -> list[Gesture]:
        def touch(kind: Kind, point: Point | None = sent.point) -> list[Gesture]:
            return [touch_at(kind, before.zones, elements.Point(*point))] if point else []

        element, size = sent.element, before.parsed.size
        match action := sent.action:
            case actions.Tap():
                return touch("double" if action.double else "hold" if action.hold >= LONG_PRESS else "tap")
            case actions.Answer():
                return touch("tap", element.rect.center if element else None)
            case actions.Press(button="return"):
                return [Gesture("return")]
            case actions.Press(button="back"):
                swipe = Gesture("stroke", LEFT_EDGE, "right", length=round(size.width * BACK_SWIPE))
                return touch("tap") or [swipe]
            case Scroll() if action.until and element:  # It was in view already.
                return []
            case Scroll() if action.until and "pages" not in sent.result:
                return [self._search(sent)]
            case Scroll():
                return [_scrolling(action, sent.result.get("pages", 1), before)]
            case checks.Absent() if sent.result or sent.code:  # One that a single tree settles has neither.
                return [self._search(sent)]
            case Swipe():
                return [_swiping(action, sent, before)]
            case actions.Drag() if sent.point:
                return _dragging(action, sent.point, before)
            case Set() if element and (sent.point or _is_set_with_no_point(element)):
                return self._setting(action, element, before) or touch("tap")
        return []

    def _search(self, sent: SentAction) -> Gesture:
        """Returns a search of a whole list. With no text, only a replay of its own session can follow it."""
        search = Gesture("stroke", times=0)
        if sent.code not in _CONCLUSIVE:
            return search
        wanted = sent.action.to_json()
        return self._sealer.with_text(search, as_text(wanted), private=self._sealer.hides_any(wanted))

    def _setting(self, action: Set, element: Element, before: TwinScreen) -> list[Gesture]:
        adjust = Gesture("adjust", before.name_of(element))
        if element.role == "slider":
            return [replace(adjust, text=f"{share_of(action.to) or 0:g}")]
        if element.role == "picker":
            return [self._sealer.with_text(adjust, action.to)]
        if element.role != "stepper":
            return []
        counted = action.to[0] in "+-"
        taps = float(action.to) - (0 if counted else number_in(element.value) or 0)
        point = (element.increment if taps > 0 else element.decrement) or element.rect.center
        tap = touch_at("tap", before.zones, elements.Point(*point))
        # The size of its step is not known, so the taps to a value are an estimate.
        times = round(abs(taps)) if counted else math.ceil(abs(taps))
        return [replace(tap, times=times, leaps=not counted and times > 1)] if times else []


def _is_set_with_no_point(element: Element) -> bool:
    """Any other control had the value already, if its step aimed at no point."""
    return element.role == "stepper" or (element.role == "slider" and "%" not in element.value)


def _scrolling(action: Scroll, pages: int, before: TwinScreen) -> Gesture:
    screen, way = before.parsed, action.direction or "down"
    holder = find(screen, action.within)
    scroller = holder if holder is None or holder.role == "list" else holder.scroller
    wanted = None if action.within else find(screen, action.until)
    if wanted and wanted.hit is None:
        way, scroller = screen.locate(wanted)
    scroller = scroller or next(iter(screen.scrollers), None)
    start, end = across(scroller.area if scroller else screen.size, OPPOSITE[way], PAGE)
    # The lab keeps its finger off wheels and sliders.
    zones = [zone for zone in before.zones if zone.role == "list" or way in ("left", "right")]
    page = stroke_from(zones, elements.Point(*start), OPPOSITE[way], math.dist(start, end))
    return replace(page, times=pages, leaps=pages > 1)


def _swiping(action: Swipe, sent: SentAction, before: TwinScreen) -> Gesture:
    size, sideways = before.parsed.size, action.direction in ("left", "right")
    area = Rect(0, 0, size.width, before.parsed.keyboard.y) if before.parsed.keyboard else size
    start, end = across(area, action.direction, SWIPE_SHARE)
    length = math.dist(start, end)
    if action.path:
        start, length = Point(*action.path[:2]), math.dist(action.path[:2], action.path[2:])
    elif sent.element and not sideways:
        length = max(min(sent.element.rect.height, size.height), size.height / 4) * SWIPE_SHARE
    elif sent.element and sent.element.rect.width >= size.width / 2:
        length = min(sent.element.rect.width, size.width) * SWIPE_SHARE
    return stroke_from(before.zones, elements.Point(*(sent.point or start)), action.direction, length)


def _dragging(action: actions.Drag, start: Point, before: TwinScreen) -> list[Gesture]:
    target = find(before.parsed, action.to)
    if not (target and target.hit):
        return []
    at, to = elements.Point(*start), elements.Point(*target.hit)
    if action.hold >= LONG_PRESS:
        return [Gesture("drag", zone_at(before.zones, at).name, zone_at(before.zones, to).name)]
    return [stroke_between(before.zones, at, to)]


def _field_afterwards(field: Element, after: TwinScreen | None) -> str:
    fields = [element for element in after.parsed.elements if element.role == field.role] if after else []
    alike = [each for each in fields if same_field(each, field)] or [
        each for each in fields if (each.id, each.placeholder) == (field.id, field.placeholder)
    ]
    nearest = min(alike, key=lambda each: math.dist(each.rect.center, field.rect.center), default=None)
    return after.name_of(nearest) if after and nearest else ""


def _typed_lengths(field: Element, transition: Transition) -> set[int]:
    """Returns the lengths that the typed text can have had, if a secure field shows it."""
    if field.role != "secure" or transition.screen is None or not transition.focus:
        return set()
    shown = next(
        each.value
        for each in transition.screen.parsed.elements
        if transition.screen.name_of(each) == transition.focus
    )
    return {len(shown), len(shown) - len(field.value)} if shown else set()

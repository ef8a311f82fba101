"""A twin behind the app protocol: it turns touches and keys into gestures on the map."""

from collections.abc import Mapping
from dataclasses import replace

from lab.virtual.app import LONG_PRESS, Adjust, AppInfo, Event, Keys, Launch, OpenUrl, Touch, View
from lab.virtual.device import Device
from lab.virtual.elements import Element
from lab.virtual.twin.archive import Archive
from lab.virtual.twin.changes import ChangeHistory
from lab.virtual.twin.graph import (
    FIELDS,
    NO_SCREEN,
    NOWHERE,
    Gesture,
    Zone,
    stroke_between,
    touch_at,
    zone_at,
)
from lab.virtual.twin.views import Views
from lab.virtual.twin.walker import Walker


class TwinApp:
    """One map spans every app that its recordings passed through, so one of these stands for them all."""

    def __init__(self, archive: Archive) -> None:
        self.graph = archive.graph
        self.info = AppInfo(self.graph.app, self.graph.app.rpartition(".")[2])
        self._views, self._history = Views(archive), ChangeHistory(self.graph)
        self._shown: tuple[object, View] | None = None

    def reset(self, device: Device) -> None:
        """Starts as a recording with this locale did, and with this seed if there is one."""
        setup = device.setup
        fitting = [source for source in self.graph.sources if (source.locale or "en_US") == setup.locale]
        self.knows_locale = bool(fitting)
        source = min(fitting or self.graph.sources, key=lambda source: source.seed != setup.seed)
        self.start, self.values = source.start, source.values
        self.walker = Walker(self.graph, self._history, self.start)
        self.blank = False  # The app was quit, and no recording shows what is left.

    def launch(self, launch: Launch) -> None:
        """Does nothing: the phone follows launches on the map, since they may lead anywhere."""

    def view(self) -> View:
        walker = self.walker
        moving = walker.let_time_pass()
        typed = {name: edit.text for name, edit in walker.drafts[-1].edits.items()} if walker.drafts else {}
        for _, path in walker.submissions() if typed else ():
            typed |= {edge.gesture.zone: edge.reads for edge in path if edge.reads}
        wanted = NO_SCREEN if self.blank else walker.screen_number, walker.focus, typed, walker.spellings
        if self._shown is None or self._shown[0] != (wanted, moving):
            self._shown = (wanted, moving), replace(self._views.of(*wanted), at_rest=not moving)
        return self._shown[1]

    def handle(self, event: Event) -> Element | None:
        view, walker, zone = self.view(), self.walker, NOWHERE
        zones = walker.screen.zones if walker.screen else ()
        match event:
            case OpenUrl():
                walker.take(Gesture("command", "open_url", event.url))
            case _ if self.blank:
                pass
            case Keys():
                self._type(event.text)
                return view.focus
            case Adjust():
                named = (each for each in zones if event.element.key == f"/{each.name}")
                zone = next(named, None) or zone_at(zones, event.element.box.centre)
                walker.take(Gesture("adjust", zone.name, event.value))
            case Touch():
                zone = zone_at(zones, event.at)
                self._touch(event, zone, zones)
        return next((each for index, each in enumerate(view.root.walk()) if index == zone.node), None)

    def state(self) -> Mapping[str, object]:
        return {"page": self.walker.screen.title if self.walker.screen else None, "data": {}}

    def _touch(self, touch: Touch, zone: Zone, zones: tuple[Zone, ...]) -> None:
        if touch.kind == "tap" and zone.role in FIELDS:
            self.walker.tap_field(zone.name)
        elif touch.kind != "drag":
            self.walker.repeat(touch_at(touch.kind, zones, touch.at))
        elif touch.held >= LONG_PRESS:
            self.walker.take(Gesture("drag", zone.name, zone_at(zones, touch.to).name))
        else:
            self.walker.repeat(stroke_between(zones, touch.at, touch.to))

    def _type(self, keys: str) -> None:
        field, walker = self.view().focus, self.walker
        known_return = keys == "\n" and (walker.edges_like(Gesture("return")) or walker.submissions())
        multiline = field is not None and field.kind == "TextView" and not known_return
        typed, submits, _ = (keys, "", "") if multiline else keys.replace("\r", "\n").partition("\n")
        if typed:
            walker.type(typed, (field.value or "") if field and field.value != field.placeholder else "")
        if submits:
            walker.press_return()

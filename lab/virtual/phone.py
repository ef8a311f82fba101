"""The phone itself: which apps run, which is in front, and where input goes. It knows no HTTP."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast
from urllib.parse import urlsplit

from lab.virtual import springboard
from lab.virtual.app import App, AppCrashed, AppInfo, Event, Launch, OpenUrl, Stoppable, Touch, View
from lab.virtual.device import Choice, Device, Dialog
from lab.virtual.elements import Element
from lab.virtual.errors import InvalidArgument, WdaError
from lab.virtual.journal import describe
from lab.virtual.network import adopt_proxy
from lab.virtual.options import Setup
from lab.virtual.springboard import SPRINGBOARD, HomeScreen
from lab.virtual.ui.canvas import Canvas
from lab.virtual.ui.dialogs import build_dialog

JOURNAL_ENTRIES = 1000
HOME_EDGE, HOME_SWIPE = 8, 100


@dataclass(frozen=True, slots=True)
class Process:
    pid: int
    launch: Launch


@dataclass(slots=True)
class Screen:
    """The front app's view with the system's layers over it."""

    view: View
    overlay: Canvas
    alert: Element | None  # SpringBoard's tree, while it shows an alert or asks for a face.
    banner: Element | None  # SpringBoard's tree, while it shows a notification over the app.
    screenshot: bytes = b""  # Kept once taken, since clients ask several times to see it hold still.


class Phone:
    holds_a_twin = False

    def __init__(self, setup: Setup, apps: Sequence[App]) -> None:
        home = HomeScreen(self._icons, self.activate)
        self.apps: dict[str, App] = {app.info.bundle_id: app for app in (home, *apps)}
        self._guests: set[str] = set()
        self._last_proxy_port = 0  # It outlasts a reset, so that the lab can use it again.
        self.reset(setup)

    def reset(self, setup: Setup) -> None:
        self.device = Device(setup, setup.appearance)
        for app in self.apps.values():
            app.reset(self.device)
        while self._guests:
            del self.apps[self._guests.pop()]
        self.versions = {bundle: "1.0" for bundle, app in self.apps.items() if app.info.preinstalled}
        self.running = {SPRINGBOARD: Process(100, Launch())}
        self.launches = 0
        self.front = SPRINGBOARD
        self.locked = False
        self.crashes: dict[str, str] = {}
        self.journal: deque[dict[str, object]] = deque(maxlen=JOURNAL_ENTRIES)
        self.shown: tuple[View, object, Screen] | None = None
        self.clean = True

    # Apps.

    def add(self, app: App) -> None:
        """Install an app that the phone was not made with. The next reset removes it."""
        bundle_id = app.info.bundle_id
        if bundle_id in self.apps:
            raise InvalidArgument(f"{bundle_id!r} is already installed. Reset the phone first.")
        app.reset(self.device)
        self.apps[bundle_id], self.versions[bundle_id], self.clean = app, "1.0", False
        self._guests.add(bundle_id)

    def _icons(self) -> list[AppInfo]:
        return [self.apps[bundle].info for bundle in self.versions if bundle != SPRINGBOARD]

    def require(self, bundle_id: str) -> App:
        if bundle_id not in self.versions:
            raise WdaError(
                f"The application {bundle_id!r} is not installed. This phone has: {', '.join(self.versions)}."
            )
        return self.apps[bundle_id]

    def activate(self, bundle_id: str, launch: Launch | None = None) -> None:
        """Bring an app forward. If it already runs, `launch` can only set the proxy."""
        app = self.require(bundle_id)
        if launch:
            adopt_proxy(self.device, launch.environment)
            if self.device.proxy_terms.is_the_labs:
                self._last_proxy_port = urlsplit(self.device.proxy or "").port or 0
        if bundle_id not in self.running:
            self.launches += 1
            process = Process(1000 + self.launches, launch or Launch())
            self.device.log(bundle_id, f"Launched version {self.versions[bundle_id]} as pid {process.pid}")
            app.launch(process.launch)
            self.running[bundle_id] = process
        self.front, self.clean = bundle_id, False

    def terminate(self, bundle_id: str) -> bool:
        if bundle_id == SPRINGBOARD or self.running.pop(bundle_id, None) is None:
            return False
        if isinstance(app := self.apps[bundle_id], Stoppable):
            app.stop()
        if self.front == bundle_id:
            self.front, self.device.face_request = SPRINGBOARD, None
        return True

    def crash(self, reason: str) -> None:
        """Kill the front app."""
        bundle_id = self.front
        if self.terminate(bundle_id):
            self.device.log(bundle_id, f"Fatal error: {reason}")
            self.crashes[bundle_id] = (
                f"Identifier: {bundle_id}\nVersion: {self.versions[bundle_id]}\n"
                f"Exception Type: EXC_BREAKPOINT (SIGTRAP)\nFatal error: {reason}\n"
            )

    def handler_of(self, url: str) -> str | None:
        scheme = url.partition(":")[0].lower()
        return next((bundle for bundle in self.versions if scheme in self.apps[bundle].info.schemes), None)

    def open_url(self, url: str, bundle_id: str | None = None) -> None:
        bundle_id = bundle_id or self.handler_of(url)
        if bundle_id is None:
            raise WdaError(f"No installed application opens URLs that begin {url.partition(':')[0]!r}.")
        self.activate(bundle_id)
        self._deliver(OpenUrl(url))

    def ask_for_rating(self) -> None:
        title = f"Enjoying {self.apps[self.front].info.name.strip() or 'this app'}?"
        choices = [Choice("Not Now"), Choice("Rate")]
        self.device.prompts.append(Dialog(title, "Tap a star to rate it on the App Store.", choices))

    # Output.

    @property
    def foreground(self) -> str:
        return SPRINGBOARD if self.locked else self.front

    def screen(self) -> Screen:
        view = springboard.lock_screen(self.device) if self.locked else self._front_view()
        device = self.device
        if device.banner and time.monotonic() - device.banner.posted >= device.banner.seconds:
            device.banner = None
        layers = device.clock, device.appearance, device.prompts[:1], device.banner, device.face_request
        if self.shown is None or self.shown[0] is not view or self.shown[1] != layers:
            self.shown = view, layers, self._compose(view)
        return self.shown[2]

    def _front_view(self) -> View:
        try:
            return self.apps[self.front].view()
        except AppCrashed as crash:
            self.crash(str(crash))
            return self.apps[SPRINGBOARD].view()

    def _compose(self, view: View) -> Screen:
        overlay = Canvas(self.device, landscape=view.root.box.width > view.root.box.height)
        if view.status_bar:
            springboard.draw_status_bar(overlay, view.status_bar)
        alert = banner = None
        if self.device.prompts and not self.locked:
            dialog = build_dialog(overlay, self.device.prompts[0], partial(self.device.prompts.pop, 0))
            alert = springboard.system_tree(overlay, dialog)
        elif self.device.face_request and not self.locked:
            alert = springboard.face_prompt(overlay, self.apps[self.front].info)
        elif self.device.banner and not self.locked:
            sender = self.apps[self.device.banner.bundle_id].info
            notice = springboard.build_banner(
                overlay, sender, self.device.banner.text, partial(self._answer_banner, sender)
            )
            banner = springboard.banner_tree(overlay, notice, self.apps[self.front].info)
        return Screen(view, overlay, alert, banner)

    def _answer_banner(self, sender: AppInfo, touch: Touch) -> bool:
        """A tap opens the app that sent it, and a swipe puts it away."""
        self.device.banner = None
        if touch.kind != "drag":
            self.activate(sender.bundle_id)
        return True

    # Input.

    def begin(self, command: str) -> None:
        """Note that an acting command arrived. What it then does is added to its entry."""
        self.clean = False
        self.device.actions += 1
        self.journal.append({"command": command, "app": self.foreground, "hit": None})

    def send(self, event: Event) -> None:
        screen = self.screen()
        hit = self._route(event, screen)
        if self.journal:
            entry = self.journal[-1]
            if entry["hit"]:  # One command can hold several touches.
                entry["earlierHits"] = [*cast(list[object], entry.get("earlierHits", [])), entry["hit"]]
            entry |= describe(event, hit, screen.alert or screen.view.root)
        while self.device.links:
            url = self.device.links.pop(0)
            if self.handler_of(url):
                self.open_url(url)

    def _route(self, event: Event, screen: Screen) -> Element | None:
        if isinstance(event, Touch):
            if zone := screen.overlay.responder(event):
                return zone.element
            from_edge = event.at.y >= screen.view.root.box.bottom - HOME_EDGE
            if event.at.y - event.to.y > HOME_SWIPE and (self.locked or from_edge) and not screen.alert:
                self.press_home()
                return None
        return None if self.locked or screen.alert else self._deliver(event)

    def press_home(self) -> None:
        if not self.locked:
            self.front = SPRINGBOARD
        self.locked = False

    def _deliver(self, event: Event) -> Element | None:
        try:
            return self.apps[self.front].handle(event)
        except AppCrashed as crash:
            self.crash(str(crash))
            return None

    def state(self) -> dict[str, object]:
        device = self.device
        apps = {
            bundle: {"version": version, "running": bundle in self.running, **self.apps[bundle].state()}
            for bundle, version in self.versions.items()
        }
        location = device.location and {"latitude": device.location[0], "longitude": device.location[1]}
        return {
            "clean": self.clean,
            "last_proxy_port": self._last_proxy_port,
            "seed": device.setup.seed,
            "model": device.setup.model.name,
            "front": self.foreground,
            "locked": self.locked,
            "alert": device.prompts[0].title if device.prompts else None,
            "appearance": device.appearance,
            "orientation": device.orientation,
            "location": location,
            "cleanStatusBar": device.clean_status_bar,
            "clipboard": device.clipboard.decode(errors="replace"),
            "keychain": device.keychain,
            "permissions": device.permissions,
            "media": device.media,
            "versions": self.versions,
            "apps": apps,
            "log": list(self.journal),
        }

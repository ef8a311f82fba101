"""What a WebDriverAgent process holds beside the phone it drives."""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lab.virtual.app import App
from lab.virtual.arguments import Arguments
from lab.virtual.cache import ByteCache
from lab.virtual.draw.camera import Camera
from lab.virtual.errors import InvalidArgument
from lab.virtual.faults import Fault
from lab.virtual.options import Setup
from lab.virtual.phone import Phone
from lab.virtual.snapshots import Snapshots
from lab.virtual.wda.session import Session
from lab.virtual.web.installation import find_chromium
from lab.virtual.web.site import Site

if TYPE_CHECKING:
    from lab.virtual.web.chromium import Chromium


@dataclass(frozen=True, slots=True)
class Identity:
    udid: str
    address: str
    port: int
    as_device: bool
    upgraded_at: str | None


class Runner:
    def __init__(
        self,
        identity: Identity,
        setup: Setup,
        apps: Sequence[App],
        faults: Iterable[object],
        routes: Collection[str],
    ) -> None:
        self.identity, self.routes = identity, routes
        self.initial = self._checked(setup)
        self.phone = Phone(setup, apps)
        self.session: Session | None = None
        self.snapshots = Snapshots()
        self.camera, self.sources = Camera(), ByteCache(2_000_000)
        self.lasting_faults = self.parse_faults(faults, setup.seed)  # These count on across resets.
        self.faults: list[Fault] = []
        self.abandoned = threading.Event()  # Set by a reset, to free the commands that are waiting.
        self._chromium: Chromium | None = None  # It outlasts resets; its contexts do not.

    def parse_faults(self, specs: Iterable[object], seed: int) -> list[Fault]:
        return [Fault.parse(spec, self.routes, seed) for spec in specs]

    def _checked(self, setup: Setup) -> Setup:
        for route in setup.latency:
            if route not in self.routes:
                raise InvalidArgument(f"No route is named {route!r}. Use one of: {', '.join(self.routes)}.")
        return setup

    def reset(self, given: Arguments) -> None:
        setup = self._checked(self.initial.changed(given))
        self.faults = self.parse_faults(given.get("faults", list, []), setup.seed)
        self.session = None
        self.abandoned.set()
        self.abandoned = threading.Event()
        self.phone.reset(setup)

    def install_web_app(self, site: Site) -> None:
        if any(origin.port == self.identity.port for origin in site.origins):
            raise InvalidArgument(
                f"Port {self.identity.port} is this phone's own, through which a page could do anything. "
                "Serve the app on another."
            )
        find_chromium()
        from lab.virtual.web.app import WebApp  # These two import Playwright.
        from lab.virtual.web.chromium import Chromium

        self._chromium = chromium = self._chromium or Chromium()
        chromium.run(chromium.browser(site))
        self.phone.add(WebApp(site, chromium))

    def close(self) -> None:
        if self._chromium:
            self._chromium.close()

    def end_session(self) -> None:
        session, self.session = self.session, None
        if session and session.pinned and session.terminates:
            self.phone.terminate(session.pinned)

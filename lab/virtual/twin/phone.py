"""A phone that holds one twin and nothing else. Which app is in front is whatever the recordings say."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from lab.virtual.app import Event, Launch, OpenUrl
from lab.virtual.options import LONGEST_DELAY, Model, Setup
from lab.virtual.phone import Phone, Process, Screen
from lab.virtual.springboard import SPRINGBOARD
from lab.virtual.twin.app import TwinApp
from lab.virtual.twin.archive import Archive
from lab.virtual.twin.graph import Edge, Gesture, as_text
from lab.virtual.twin.walker import OffMap, Walker


def launch_text(bundle_id: str, arguments: Sequence[str], environment: Mapping[str, str]) -> str:
    """Describes a launch without its proxy variables, which a scope sets afresh for each session."""
    variables = {
        name: value
        for name, value in environment.items()
        if not name.lower().endswith(("_proxy", "_proxy_optional"))
    }
    return " ".join([bundle_id, *(as_text(part) for part in (arguments, variables) if part)])


class TwinPhone(Phone):
    holds_a_twin = True

    def __init__(self, setup: Setup, archive: Archive, *, key: str = "", paced: bool = False) -> None:
        self.twin, self.key, self.paced = TwinApp(archive), key, paced
        self.graph = archive.graph
        super().__init__(setup, [self.twin])
        bundles = [SPRINGBOARD, self.graph.app, *(screen.app for screen in self.graph.screens)]
        self.apps = dict.fromkeys(bundles, self.twin)
        self.reset(setup)

    @property
    def walker(self) -> Walker:
        return self.twin.walker

    def reset(self, setup: Setup) -> None:
        self._setup = replace(
            setup, model=Model("twin", self.graph.width, self.graph.height, self.graph.scale)
        )
        super().reset(self._setup)
        self.versions[self.graph.app] = self.graph.app_version
        self.walker.key, self.walker.paced = self.key, self.paced
        self._quit_at: int | None = None  # The state in which an app was just quit.

    def replay(self, session_id: str) -> None:
        """Starts over and follows that recording. One that the twin was not built from changes nothing."""
        for source in self.graph.sources:
            if source.id == session_id:
                self.twin.start, self.twin.knows_locale = source.start, True
                self.twin.values = source.values
                self.walker.replay(source)
                self.start_over()

    def start_over(self) -> None:
        self.walker.start_over(self.twin.start)
        self.twin.blank, self._quit_at = False, None
        self.running, self.front = {SPRINGBOARD: self.running[SPRINGBOARD]}, SPRINGBOARD

    def begin(self, command: str) -> None:
        if command == "session":  # A client that knows nothing of resets gets a fresh app with each session.
            self.start_over()
        super().begin(command)

    def screen(self) -> Screen:
        self.twin.view()
        self._catch_up()
        return super().screen()

    def send(self, event: Event) -> None:
        with self._moving():
            super().send(event)

    def command(self, name: str, text: str = "", *, private: bool = False) -> Edge:
        wanted = Gesture("command", name, text)
        with self._moving():
            return self.walker.take(replace(wanted, sealed=private), self.walker.edges_like(wanted))

    def open_url(self, url: str, bundle_id: str | None = None) -> None:
        with self._moving():
            self.twin.handle(OpenUrl(url))

    def press_home(self) -> None:
        self.command("home")

    def terminate(self, bundle_id: str) -> bool:
        if bundle_id == SPRINGBOARD or bundle_id not in self.running:
            return False
        walker = self.walker
        quit_at = None if walker.unrecorded else walker.state
        if walker.edges_like(Gesture("command", "terminate", bundle_id)):
            self.command("terminate", bundle_id)
        else:  # It may be the first half of a restart.
            self.twin.blank, walker.unrecorded, walker.drafts, self.front = True, True, [], SPRINGBOARD
        self.running.pop(bundle_id, None)
        self._quit_at = quit_at
        return True

    def activate(self, bundle_id: str, launch: Launch | None = None) -> None:
        walker, launch, runs = self.walker, launch or Launch(), bundle_id in self.running
        text = launch_text(bundle_id, launch.arguments, launch.environment)
        opening, restart = Gesture("command", "open", text), Gesture("command", "restart", text)
        shown = Gesture("command", "open", bundle_id)
        if not self.twin.knows_locale:
            raise walker.off_map(shown, f"No recording has the locale {self.device.setup.locale}.")
        edges = walker.edges_like(opening)
        if not runs:
            edges = walker.edges_like(restart, self._quit_at) + edges
        if edges or (runs and bundle_id != self.front and bundle_id != SPRINGBOARD):
            with self._moving():
                walker.take(shown, edges)
        elif not runs:
            raise self._unknown_start(opening, shown)
        elif bundle_id != self.front:
            self.press_home()

    def read_tree(self) -> None:
        self.device.setup = self._setup

    def _unknown_start(self, opening: Gesture, shown: Gesture) -> OffMap:
        """Starts the app afresh so that a run can go on, and returns the error: its kept state is unknown."""
        walker = self.walker
        first = walker.edges_like(opening, self.twin.start)
        if not first:
            return walker.off_map(shown)
        error = walker.off_map(replace(shown, zone="restart"), "The twin went back to its first screen.")
        self.start_over()
        with self._moving():
            walker.take(shown, first)
        return error

    @contextmanager
    def _moving(self) -> Iterator[None]:
        self.clean = False
        try:
            yield
        finally:
            self._catch_up()

    def _catch_up(self) -> None:
        """Makes the phone agree with the edges that have been followed."""
        followed, self.walker.followed = self.walker.followed, []
        if not followed:
            return
        self.twin.blank, self._quit_at = False, None
        for edge in followed:
            if edge.crashes in self.running and edge.crashes != SPRINGBOARD:
                del self.running[edge.crashes]
                self.crashes[edge.crashes] = "The app crashed here in a recording.\n"
        gesture = followed[0].gesture
        self.front = self.walker.screen.app if self.walker.screen else SPRINGBOARD
        # An app can start behind a system alert.
        opens = gesture.kind == "command" and gesture.zone in ("open", "restart") and not followed[0].refused
        behind = [self.graph.app] if opens and self.front == SPRINGBOARD else []
        for bundle_id in (self.front, *behind):
            if bundle_id not in self.running and all(edge.crashes != bundle_id for edge in followed):
                self.launches += 1
                self.running[bundle_id] = Process(1000 + self.launches, Launch())
        if self.front not in self.running:
            self.front = SPRINGBOARD
        seconds = min(sum(edge.seconds for edge in followed if edge.gesture.kind != "wait"), LONGEST_DELAY)
        if self.walker.paced and seconds:  # The next page source takes as long as the recorded step did.
            self.device.setup = replace(self._setup, latency={**self._setup.latency, "source": seconds})

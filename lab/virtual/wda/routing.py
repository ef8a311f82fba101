"""The route table, and what a handler is given."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from lab.virtual.arguments import Arguments
from lab.virtual.elements import Element
from lab.virtual.errors import InvalidElementState, NotFound
from lab.virtual.phone import Phone
from lab.virtual.springboard import SPRINGBOARD
from lab.virtual.wda.runner import Runner
from lab.virtual.wda.session import DEFAULT_SETTINGS, Session, identities

Scope = Literal["session", "bare", "both"]
_BEFORE_AN_ID = ("element", "pickerwheel", "screenshot")


@dataclass(frozen=True, slots=True)
class Call:
    runner: Runner
    phone: Phone
    body: Arguments  # For a GET, the query's parameters.
    session: Session | None  # Only if the path names it.
    parameters: dict[str, str]
    faults: Collection[str]

    @property
    def own_session(self) -> Session:
        if self.session is None:
            raise NotFound("invalid session id", "Session does not exist")
        return self.session

    def setting(self, name: str) -> object:
        return (self.runner.session.settings if self.runner.session else DEFAULT_SETTINGS)[name]

    @property
    def depth(self) -> int:
        return int(str(self.setting("snapshotMaxDepth")))

    def check_app_is_alive(self) -> None:
        session = self.session
        if (
            session
            and session.pinned
            and session.expects_running
            and session.pinned not in self.phone.running
        ):
            raise InvalidElementState(
                f"The application under test with bundle id '{session.pinned}' "
                "is not running, possibly crashed"
            )

    def active(self) -> tuple[str, Element]:
        """The app that this call sees, and its tree."""
        self.check_app_is_alive()
        screen, front = self.phone.screen(), self.phone.foreground
        # Outside a session, WDA goes by what is on top alone.
        if self.session and self.session.settings["defaultActiveApplication"] == front:
            return front, screen.view.root
        pinned = self.session and self.session.pinned == front and not self.setting("respectSystemAlerts")
        if not pinned and (on_top := screen.banner or screen.alert):
            return SPRINGBOARD, on_top
        return front, screen.view.root

    def identities(self) -> dict[Element, str]:
        """Every element in view, the root first."""
        bundle_id, root = self.active()
        return identities(root, str(self.phone.running[bundle_id].pid))

    def element(self, names: dict[Element, str] | None = None) -> Element:
        """The element in the path; for a path without one, the application."""
        if "element" not in self.parameters:
            return next(iter(names)) if names else self.active()[1]
        return self.recall(self.parameters["element"], names)

    def recall(self, element_id: str, names: dict[Element, str] | None = None) -> Element:
        """WDA repeats the query that last found an element, so one found by its focus must still have it."""
        wanted = self.own_session.elements.get(element_id)
        for element, identity in (names or self.identities()).items():
            if wanted and identity == wanted.identity and (not wanted.by_focus or self.has_focus(element)):
                return element
        raise NotFound(
            "stale element reference",
            f"The element {element_id!r} is not on the screen, or has expired from the cache.",
        )

    def has_focus(self, element: Element) -> bool:
        # A view that changes by itself is drawn afresh for each look, so compare places, not objects.
        focus = self.phone.screen().view.focus
        return focus is not None and (focus.kind, focus.box) == (element.kind, element.box)


Handler = Callable[[Call], object]  # Returns a JSON value, or bytes that already are JSON.


@dataclass(frozen=True, slots=True)
class Route:
    handle: Handler
    name: str  # What latencies and faults call it.
    scope: Scope
    acts: bool
    queued: bool


class Routes:
    def __init__(self, *parts: "Routes") -> None:
        self.table: dict[str, Route] = {key: route for part in parts for key, route in part.table.items()}

    def add(
        self,
        *requests: str,
        scope: Scope = "session",
        acts: bool = False,
        queued: bool = True,
        name: str = "",
    ) -> Callable[[Handler], Handler]:
        """Serve requests written like `POST /element/:element/click`."""

        def register(handle: Handler) -> Handler:
            for request in requests:
                self.table[request] = Route(handle, name or request.rpartition("/")[2], scope, acts, queued)
            return handle

        return register

    def match(self, method: str, parts: list[str], in_session: bool) -> tuple[Route, dict[str, str]] | None:
        pattern = list(parts)
        parameters: dict[str, str] = {}
        for index, part in enumerate(parts[1:], 1):
            if pattern[index - 1] in _BEFORE_AN_ID and part != "active" and not parameters:
                pattern[index], parameters["element"] = ":element", part
            elif pattern[index - 1] == "attribute":
                pattern[index], parameters["name"] = ":name", part
        route = self.table.get(f"{method} /{'/'.join(pattern)}")
        if route is None or route.scope == ("bare" if in_session else "session"):
            return None
        return route, parameters

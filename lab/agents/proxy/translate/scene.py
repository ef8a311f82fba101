"""What a translator may ask while it works out which action a command is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from lab.agents.proxy.translate.spots import element_for, nodes_in
from lab.agents.proxy.wire import Answered, Arguments, Command, Upstream
from lab.errors import StepFailed
from lab.screens.geometry import Point, Rect
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.screens.tree import Node
from lab.session.session import Session
from lab.tasks.actions import Action, Scroll


@dataclass(frozen=True, slots=True)
class Translation:
    action: Action
    element: Element | None = None  # What the client's command is about to touch.
    seconds: float = 0.0  # How much longer than any other command it may take.
    caveat: str = ""  # How a replay will differ from it.


@dataclass(frozen=True, slots=True, kw_only=True)
class Found:
    """One of the client's elements, on the lab's screen."""

    screen: Screen
    rect: Rect
    nodes: list[Node]
    element: Element | None  # None for a mere container.


@dataclass(frozen=True, slots=True, kw_only=True)
class Scene:
    session: Session
    upstream: Upstream
    wda_session: str
    in_screen_points: Callable[[Rect], Rect]  # Places a frame that WDA gives from the corner of a sheet.
    secret_for: Callable[[str, Element], str | None]  # The name that stands for a text typed into a field.

    def look(self) -> Screen:
        return self.session.look().screen

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """A read in the client's session."""
        method = "GET" if body is None else "POST"
        reply = self.upstream.send(
            Command(method=method, path=path, session=self.wda_session, body=Arguments(body or {}))
        )
        if reply.failure:
            raise Answered(reply)
        return reply.value

    def rect(self, handle: str) -> Rect:
        given = Arguments({"rect": self.ask(f"/element/{handle}/rect")}).nested("rect")
        return self.in_screen_points(Rect(*(given.number(key) for key in ("x", "y", "width", "height"))))

    def frame(self, command: Command, screen: Screen) -> Rect:
        """What a gesture is relative to."""
        return self.rect(command.element) if command.element else screen.size

    def find(self, handle: str) -> Found:
        for read_tree in (False, True):
            screen = self.session.look(read_tree=read_tree).screen
            rect = self.rect(handle)
            if nodes := nodes_in(screen, rect):
                return Found(screen=screen, rect=rect, nodes=nodes, element=element_for(screen, nodes))
        raise StepFailed(
            "The element is not on the screen in front, or is still moving. Nothing was sent.",
            code="no_match",
        )

    def reach(self, handle: str) -> Found:
        """XCTest would scroll to the element by itself. The lab does so first, as a step it can repeat."""
        found = self.find(handle)
        element = found.element
        if element and element.scroller and not (element.hit or element.increment):
            self.session.act(Scroll(until=identify(found.screen, element)))
            found = self.find(handle)
        if found.element is None and (found.screen.alert or not any(node.visible for node in found.nodes)):
            raise StepFailed("The element is covered or out of view. Nothing was sent.", code="covered")
        return found


def offset(rect: Rect, body: Arguments) -> Point:
    """WDA measures from a frame's top left. With no coordinates it means the centre."""
    if "x" not in body and "y" not in body:
        return rect.center
    return Point(rect.x + body.number("x"), rect.y + body.number("y"))


def handle_in(reference: object) -> str:
    """The id in one of WDA's element references."""
    if isinstance(reference, dict):
        reference = reference.get("element-6066-11e4-a52e-4f735466cecf") or reference.get("ELEMENT")
    return quote(str(reference), safe="")

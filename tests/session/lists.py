"""Lists as iOS exposes them: only the rows on screen, several on one screen, with or without a scroll bar."""

import math
from dataclasses import dataclass, field

from tests.support.phones import reference_module, serving_reference

ROW, TOP, HEIGHT = 50, 170, 690


def people(count, **at):
    """`at` puts a name at each of the given places."""
    named = {place: name for name, places in at.items() for place in places}
    return [named.get(place, f"Person {place}") for place in range(count)]


@dataclass
class Column:
    names: list[str]
    x: int = 0
    width: int = 402
    offset: float = 0
    scroll_bar: bool = True
    pulls: list[float] = field(default_factory=list)  # How far each drag went past the top.

    @property
    def end(self):
        return max(0, len(self.names) * ROW - HEIGHT)

    def drag(self, distance):
        self.pulls.append(max(0, -self.offset - distance))
        self.offset = min(max(self.offset + distance, 0), self.end)

    def node(self):
        node, parts = reference_module().Node, []
        for place, name in enumerate(self.names):
            box = (self.x, round(TOP + place * ROW - self.offset), self.width, ROW)
            if TOP - ROW < box[1] < TOP + HEIGHT:
                inside = node("ActivityIndicator" if name == "Loading" else "Button", box, name)
                parts.append(node("Cell", box, children=[inside]))
        if self.scroll_bar:
            label = f"Vertical scroll bar, {math.ceil(len(self.names) * ROW / HEIGHT)} pages"
            box = (self.x + self.width - 30, TOP, 30, HEIGHT)
            parts.append(node("Other", box, label, value=f"{self.offset / (self.end or 1):.0%}"))
        return node("Table", (self.x, TOP, self.width, HEIGHT), children=parts)


def showing(*columns, title="People", on_drag=None, on_tap=None):
    """A reference phone. Its `content` gives the nodes under the bar, and `tapped` the labels touched."""
    module = reference_module()

    class Lists(module.Phone):
        def root(self):
            return self.drawn

        def content(self):
            return [column.node() for column in columns]

        def answer(self, route, path, body):
            self.drawn = module.page(title, self.content())
            if route == "actions":
                self.finger = next(each["x"] for each in body["actions"][0]["actions"] if "x" in each)
            return super().answer(route, path, body)

        def describe(self, node, box):  # The reference phone calls whatever has a label accessible.
            return super().describe(node, box) | ({"isAccessible": "0"} if node.kind == "Other" else {})

        def scroll(self, distance):
            next(each for each in columns if 0 <= self.finger - each.x < each.width).drag(distance)
            if on_drag:
                on_drag(self)

        def press(self, button):
            self.tapped.append(button.label)
            if on_tap:
                on_tap(self, button.label)

    phone = Lists()
    phone.tapped = []
    return serving_reference(phone)

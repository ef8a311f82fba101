"""A picture as a list of hashable marks, so that equal pictures and parts are drawn once.

No mark paints outside its box. Colours are "#rrggbb".
"""

from typing import Literal, NamedTuple

from lab.virtual.elements import Box

Align = Literal["left", "centre", "right"]


class Rect(NamedTuple):
    box: Box
    colour: str
    radius: int = 0


class Rule(NamedTuple):
    """A hairline along the top of its box."""

    box: Box
    colour: str


class Shade(NamedTuple):
    """Darkens what lies beneath."""

    box: Box


class Gradient(NamedTuple):
    box: Box
    top: str
    bottom: str


class Text(NamedTuple):
    """One line, centred vertically."""

    box: Box
    text: str
    colour: str
    size: int
    bold: bool = False
    align: Align = "left"


class Icon(NamedTuple):
    box: Box
    colour: str
    name: str
    size: int


class Bitmap(NamedTuple):
    """A ready-made picture, scaled to its box. Alone in a view, it is served byte for byte."""

    box: Box
    png: bytes


Mark = Rect | Rule | Shade | Gradient | Text | Icon | Bitmap

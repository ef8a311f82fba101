"""Screenshots as agents get them, and the way back from one of their pixels to the screen."""

from collections.abc import Mapping
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont

from lab.errors import StepFailed
from lab.screens.pictures.scaling import as_png, in_points
from lab.screens.screen import Screen
from lab.screens.targets import Target

LONGEST_SIDE = 1024  # Providers shrink larger pictures unseen, which would move every point.
MARK_COLOUR = "#c8003c"


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    png: bytes
    width: int
    height: int
    screen: Screen
    upright: bool  # It lies the same way as the tree, so its pixels can be mapped to points.

    def target_at(self, x: float, y: float, now: Screen) -> Target:
        """Maps a pixel to a target. Raises if it is off the picture, or the screen has changed there."""
        if not self.upright:
            raise StepFailed("The screenshot lies sideways to the screen. Use a ref.", code="off_screen")
        if not (0 <= x < self.width and 0 <= y < self.height):
            raise StepFailed(
                f"{x:g},{y:g} is outside the screenshot, which is {self.width}x{self.height}. "
                "Nothing was sent.",
                code="off_screen",
            )
        size = self.screen.size
        point = round(x * size.width / self.width, 1), round(y * size.height / self.height, 1)
        seen, there = self.screen.element_at(point), now.element_at(point)
        same = seen and there and (seen.label, seen.rect, seen.row) == (there.label, there.rect, there.row)
        if not (now.layout == self.screen.layout or (same and now.title == self.screen.title)):
            raise StepFailed(
                "The screen has changed since that screenshot. Nothing was sent. Take another.",
                code="stale_picture",
            )
        if seen and seen.label.strip():
            return Target(at=point, label=seen.label, row=seen.row[:1])
        return Target(at=point)


def picture_of(png: bytes, screen: Screen, marks: Mapping[int, str]) -> Picture:
    """Scales a screenshot to one pixel a point, or less if that is too large, and draws `marks` on it."""
    size = screen.size
    image = in_points(png, min(max(size.width, size.height) or LONGEST_SIDE, LONGEST_SIDE))
    upright = bool(size.area) and (image.width > image.height) == (size.width > size.height)
    if upright and marks:
        _mark(image, screen, marks)
    return Picture(png=as_png(image), width=image.width, height=image.height, screen=screen, upright=upright)


def _mark(image: Image.Image, screen: Screen, marks: Mapping[int, str]) -> None:
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(11)
    scale = image.width / screen.size.width
    for element in screen.elements:
        if element.index in marks and element.role not in ("list", "group"):
            area, ref = element.area, marks[element.index]
            left, top = area.x * scale, area.y * scale
            draw.rectangle((left, top, area.right * scale, area.bottom * scale), outline=MARK_COLOUR)
            if area.height * scale < 32:  # Inside so low a box, the ref would hide the text.
                top = max(top - 11, 0)
            draw.rectangle((left, top, left + draw.textlength(ref, font) + 3, top + 11), fill=MARK_COLOUR)
            draw.text((left + 2, top - 1), ref, fill="white", font=font)

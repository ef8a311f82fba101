"""Paints marks onto a horizontal strip of the screen."""

import functools
import io
from collections.abc import Sequence

from PIL import Image, ImageColor, ImageDraw

from lab.virtual.draw import typeface
from lab.virtual.draw.marks import Bitmap, Gradient, Icon, Mark, Rect, Rule, Shade, Text
from lab.virtual.elements import Box
from lab.virtual.errors import WdaError

SHADE = [round(level * 0.72) for level in range(256)] * 3
SUPERSAMPLING = 4


class BadPicture(WdaError, ValueError):
    code = "unable to capture screen"


def paint(marks: Sequence[Mark], strip: Box, scale: int) -> Image.Image:
    ground, marks = over_ground(marks, strip)
    image = Image.new("RGB", (strip.width * scale, strip.height * scale), _rgb(ground))
    draw = ImageDraw.Draw(image)
    for mark in marks:
        x, y, width, height = mark.box
        box = Box((x - strip.x) * scale, (y - strip.y) * scale, width * scale, height * scale)
        area = box.x, box.y, box.right, box.bottom
        match mark:
            case Rect():
                _rounded(image, box, _rgb(mark.colour), mark.radius * scale)
            case Rule():
                image.paste(_rgb(mark.colour), (box.x, box.y, box.right, box.y + 1))
            case Text():
                _text(draw, box, mark, scale)
            case Icon():
                mask = _icon(mark.name, mark.size * scale)
                draw.bitmap(box.middle(*mask.size)[:2], mask, _rgb(mark.colour))
            case Shade():
                area = box.x, max(box.y, 0), box.right, min(box.bottom, image.height)
                image.paste(image.crop(area).point(SHADE), area)
            case Gradient():
                _gradient(image, box, mark)
            case Bitmap():
                image.paste(_decoded(mark.png, box.width, box.height), area)
    return image


def over_ground(marks: Sequence[Mark], strip: Box) -> tuple[str, Sequence[Mark]]:
    """The colour of the last mark that hides all before it in this strip, and the marks after that one."""
    for index in reversed(range(len(marks))):
        mark = marks[index]
        if isinstance(mark, Rect) and mark.box.inset(0, mark.radius).contains(strip):
            return mark.colour, marks[index + 1 :]
    return "#000000", marks


def _rounded(image: Image.Image, box: Box, colour: tuple[int, ...], radius: int) -> None:
    radius = min(radius, box.width // 2, box.height // 2)
    image.paste(colour, (box.x, box.y + radius, box.right, box.bottom - radius))
    if radius <= 0:
        return
    corners = iter(_corners(radius))
    for y in (box.y, box.bottom - radius):
        image.paste(colour, (box.x + radius, y, box.right - radius, y + radius))
        for x in (box.x, box.right - radius):
            image.paste(colour, (x, y), next(corners))


@functools.lru_cache(maxsize=64)
def _corners(radius: int) -> list[Image.Image]:
    side = 2 * radius * SUPERSAMPLING
    disc = Image.new("L", (side, side))
    ImageDraw.Draw(disc).ellipse((0, 0, side - 1, side - 1), 255)
    disc = disc.reduce(SUPERSAMPLING)
    return [disc.crop((x, y, x + radius, y + radius)) for y in (0, radius) for x in (0, radius)]


def _text(draw: ImageDraw.ImageDraw, box: Box, mark: Text, scale: int) -> None:
    line = typeface.shortened(mark.text, mark.box.width, mark.size, mark.bold)
    width = typeface.text_width(line, mark.size, mark.bold) * scale
    pixels = mark.size * scale
    pen = box.x + (box.width - width) * {"left": 0, "centre": 0.5, "right": 1}[mark.align]
    baseline = box.y + round(box.height / 2 + pixels * 0.36)
    colour = _rgb(mark.colour)
    # Glyph by glyph: a few hundred small masks serve every text, where whole lines would not repeat.
    for character in line:
        if character != " ":
            mask, left, top = _glyph(character, pixels, mark.bold)
            draw.bitmap((round(pen) + left, baseline + top), mask, colour)
        pen += typeface.advance(character, mark.bold) * pixels


@functools.lru_cache(maxsize=1024)
def _glyph(character: str, pixels: int, bold: bool) -> tuple[Image.Image, int, int]:
    font = typeface.text_font(pixels, bold)
    left, top, right, bottom = (int(edge) for edge in font.getbbox(character, anchor="ls"))
    mask = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), character, 255, font, anchor="ls")
    return mask, left, top


@functools.lru_cache(maxsize=128)
def _icon(name: str, pixels: int) -> Image.Image:
    mask = Image.new("L", (pixels, pixels))
    glyph, font = typeface.icon_glyphs()[name], typeface.icon_font(pixels)
    ImageDraw.Draw(mask).text((0, pixels), glyph, 255, font, anchor="ls")
    return mask


@functools.lru_cache(maxsize=256)
def _rgb(colour: str) -> tuple[int, ...]:
    return ImageColor.getrgb(colour)


def _gradient(image: Image.Image, box: Box, mark: Gradient) -> None:
    ends = list(zip(_rgb(mark.top), _rgb(mark.bottom), strict=True))
    for y in range(max(box.y, 0), min(box.bottom, image.height)):
        share = (y - box.y) / box.height
        colour = tuple(round(top + (bottom - top) * share) for top, bottom in ends)
        image.paste(colour, (box.x, y, box.right, y + 1))


@functools.lru_cache(maxsize=1)
def _decoded(png: bytes, width: int, height: int) -> Image.Image:
    try:
        return Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB").resize((width, height))
    except (OSError, SyntaxError, ValueError):
        raise BadPicture(
            "This screen's picture is damaged. If it is a twin's, build the twin again."
        ) from None

"""Paints marks onto a horizontal strip of the screen."""

import functools
import io
from collections.abc import Iterable

from PIL import Image, ImageColor, ImageDraw

from lab.virtual.draw import typeface
from lab.virtual.draw.marks import Bitmap, Gradient, Icon, Mark, Rect, Rule, Shade, Text
from lab.virtual.elements import Box

SHADE = [round(level * 0.72) for level in range(256)] * 3
SUPERSAMPLING = 4


def paint(marks: Iterable[Mark], strip: Box, scale: int) -> Image.Image:
    image = Image.new("RGB", (strip.width * scale, strip.height * scale))
    for mark in marks:
        box = Box(*(points * scale for points in mark.box.moved(-strip.x, -strip.y)))
        area = box.x, box.y, box.right, box.bottom
        match mark:
            case Rect():
                _rounded(image, box, mark.colour, mark.radius * scale)
            case Rule():
                image.paste(mark.colour, (box.x, box.y, box.right, box.y + 1))
            case Text():
                _text(image, box, mark, scale)
            case Icon():
                mask = _icon(mark.name, mark.size * scale)
                image.paste(mark.colour, box.middle(*mask.size)[:2], mask)
            case Shade():
                area = box.x, max(box.y, 0), box.right, min(box.bottom, image.height)
                image.paste(image.crop(area).point(SHADE), area)
            case Gradient():
                _gradient(image, box, mark)
            case Bitmap():
                image.paste(_decoded(mark.png, box.width, box.height), area)
    return image


def _rounded(image: Image.Image, box: Box, colour: str, radius: int) -> None:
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


def _text(image: Image.Image, box: Box, mark: Text, scale: int) -> None:
    line = typeface.shortened(mark.text, mark.box.width, mark.size, mark.bold)
    width = typeface.text_width(line, mark.size, mark.bold) * scale
    pixels = mark.size * scale
    pen = box.x + (box.width - width) * {"left": 0, "centre": 0.5, "right": 1}[mark.align]
    baseline = box.y + round(box.height / 2 + pixels * 0.36)
    # Glyph by glyph: a few hundred small masks serve every text, where whole lines would not repeat.
    for character in line:
        if character != " ":
            mask, left, top = _glyph(character, pixels, mark.bold)
            image.paste(_rgb(mark.colour), (round(pen) + left, baseline + top), mask)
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
    return Image.open(io.BytesIO(png)).convert("RGB").resize((width, height))

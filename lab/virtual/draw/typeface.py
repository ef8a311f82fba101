"""The bundled fonts, and text measured in points."""

import functools
import json
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from PIL import ImageFont

FONTS = Path(__file__).with_name("fonts")
MEASURING_SIZE = 256
LONGEST_LINE = 400  # Characters. More never fit across a screen.


@functools.lru_cache(maxsize=4)  # A face is large, and is needed only for a glyph not yet drawn.
def _font(file: str, pixels: int) -> ImageFont.FreeTypeFont:
    # Basic layout, because the alternative depends on which system libraries are present.
    return ImageFont.truetype(FONTS / file, pixels, layout_engine=ImageFont.Layout.BASIC)


def text_font(pixels: int, bold: bool) -> ImageFont.FreeTypeFont:
    return _font("Inter-SemiBold.otf" if bold else "Inter-Regular.otf", pixels)


def icon_font(pixels: int) -> ImageFont.FreeTypeFont:
    return _font("MaterialIcons.ttf", pixels)


@functools.cache
def icon_glyphs() -> dict[str, str]:
    codes = json.loads((FONTS / "icons.json").read_bytes())
    return {name: chr(int(code, 16)) for name, code in codes.items()}


@functools.lru_cache(maxsize=2048)
def advance(character: str, bold: bool) -> float:
    """A character's width as a fraction of the font size."""
    return text_font(MEASURING_SIZE, bold).getlength(character) / MEASURING_SIZE


@functools.lru_cache(maxsize=1024)
def text_width(text: str, size: int, bold: bool = False) -> int:
    return int(size * sum(advance(character, bold) for character in text[:LONGEST_LINE])) + 1


def _fitting(text: str, width: int, size: int, bold: bool) -> int:
    """How many leading characters fit."""
    edges = list(accumulate(advance(character, bold) for character in text[:LONGEST_LINE]))
    return bisect_right(edges, width / size)


def shortened(text: str, width: int, size: int, bold: bool) -> str:
    line = text[:LONGEST_LINE].replace("\n", " ")
    if text_width(line, size, bold) <= width:
        return line
    return line[: _fitting(line, width - size, size, bold)] + "…"


@functools.lru_cache(maxsize=128)
def wrap(text: str, width: int, size: int, bold: bool = False) -> tuple[str, ...]:
    lines = []
    for paragraph in text.split("\n"):
        start = 0
        while True:
            rest = paragraph[start : start + LONGEST_LINE + 1]
            count = max(1, _fitting(rest, width - 1, size, bold))
            if count >= len(rest):
                break
            count = rest.rfind(" ", 0, count) + 1 or count
            lines.append(rest[:count].rstrip())
            start += count
        lines.append(rest)
    return tuple(lines)

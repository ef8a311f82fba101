"""Screenshots for a person who is about to decide: the target marked, and a likeness for a terminal."""

import io

from PIL import Image, ImageDraw, ImageEnhance
from rich.color import Color
from rich.style import Style
from rich.text import Text

MARK = (255, 0, 140)
_WIDEST = 804


def marked(
    png: bytes,
    points_wide: float,
    rect: tuple[float, float, float, float] | None,
    point: tuple[float, float] | None,
) -> bytes:
    """All but the target is dimmed, so that it stands out in a terminal's coarse likeness too."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.thumbnail((_WIDEST, 3 * _WIDEST))
    scale = image.width / (points_wide or image.width)
    line = max(2, round(3 * scale))
    if rect:
        x, y, width, height = (each * scale for each in rect)
        box = (x, y, x + max(width, 0), y + max(height, 0))
        hole = Image.new("1", image.size)
        ImageDraw.Draw(hole).rectangle(box, fill=1)
        image = Image.composite(image, ImageEnhance.Brightness(image).enhance(0.72), hole)
        ImageDraw.Draw(image).rectangle(
            (box[0] - line, box[1] - line, box[2] + line, box[3] + line), outline=MARK, width=line
        )
    if point:
        ImageDraw.Draw(image).circle(
            (point[0] * scale, point[1] * scale), 9 * scale, outline=MARK, width=line // 2
        )
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()


def in_blocks(png: bytes, columns: int) -> Text:
    """Each character shows two pixels, one above the other."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    rows = max(1, min(round(columns * image.height / image.width / 2), 2 * columns))
    pixels = image.resize((columns, 2 * rows), Image.Resampling.BOX).tobytes()

    def colour(x: int, y: int) -> Color:
        start = 3 * (y * columns + x)
        return Color.from_rgb(*pixels[start : start + 3])

    text = Text(no_wrap=True)
    for row in range(rows):
        for x in range(columns):
            text.append("▀", Style(color=colour(x, 2 * row), bgcolor=colour(x, 2 * row + 1)))
        text.append("\n")
    text.rstrip()
    return text

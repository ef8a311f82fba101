"""A session as an animation: each step's screen with its touch, the frames between, and how it ended."""

import io
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from PIL import Image, ImageDraw, ImageFont, ImageOps

from dashboards.content.session import SessionView
from dashboards.pictures import IN_FILM, on_image_thread, pixels_of, scaled
from dashboards.rendering import FONT_FILES, FONTS
from dashboards.wording import gist
from lab.batches.results import GOOD
from lab.errors import BadInput
from lab.screens.privacy.terminal import plain
from recorder.frames import to_rgb
from recorder.records import ResolvedTarget, Status, StoredScreen
from recorder.store import Store

Format = Literal["GIF", "WEBP", "MP4"]

SIDE, HEADING, LINE, MARGIN = 720, 31, 20, 12
STEP_CHARACTERS, CAUSE_CHARACTERS = 120, 1000
STEP_MS, END_MS = 1100, 3500
MOST_STEPS = 200  # The encoders hold every frame in memory.
INK, PAPER, MUTED, GREEN, RED, TOUCH = "#14171f", "#ffffff", "#aab1c0", "#146c43", "#b3261e", (255, 45, 120)


@dataclass(frozen=True, slots=True, kw_only=True)
class Slide:
    screen: StoredScreen | None
    heading: str
    text: str
    colour: str = INK
    aim: ResolvedTarget | None = None
    touched: bool = False
    between: str = ""  # A frame of the film, in place of the screen's.
    ms: int = STEP_MS

    @property
    def frame(self) -> str | None:
        return self.between or (self.screen.frame if self.screen else None)


def animate(store: Store, session_id: str, kind: Format) -> bytes:
    """A long session is cut to the steps that lead up to its end."""
    view = SessionView(store, session_id, shared=True)
    slides = list(_slides(view))
    first = next((slide.frame for slide in slides if slide.frame and not slide.between), None)
    if first is None:
        raise BadInput(f"Session {view.id} has no screenshots to animate. Its HTML report shows the rest.")
    return on_image_thread(lambda: _encode(view, store, slides, first, kind))


def _slides(view: SessionView) -> Iterator[Slide]:
    last = view.opening
    if last is None:
        return
    where = " · virtual phone, not iOS" if view.virtual else ""
    film, starts = view.film, {step.number: step.before.frame for step in view.steps if step.before}
    for step in [step for step in view.steps if step.number <= last.number][-MOST_STEPS:]:
        unsent = ", not sent" if step.aim and not step.sent and step.status is not Status.OK else ""
        slide = Slide(
            screen=step.before or step.after,
            heading=f"Step {step.number}{unsent}{where}",
            text=gist(step.summary, STEP_CHARACTERS),
            colour=INK if step.status in (Status.OK, Status.SKIPPED) else RED,
            aim=step.aim,
            touched=step.sent,
        )
        yield slide
        # The next step starts from the screen after this one, unless that changed by itself.
        own = [(frame, ms) for frame, ms in film if frame.step == step.number and frame.at > step.started_at]
        for frame, ms in own:
            if frame.frame.startswith(IN_FILM) or frame.frame != starts.get(step.number + 1, frame.frame):
                yield replace(slide, between=frame.frame, aim=None, ms=ms)
    yield Slide(
        screen=last.after or last.before,
        heading=f"{view.verdict.capitalize()}{where}",
        text=gist(f"{view.crash} {view.judgement.reason}" if view.judgement else None, CAUSE_CHARACTERS)
        or gist(view.start.name),
        colour=GREEN if view.verdict in GOOD else RED if view.judgement else INK,
    )


def _encode(view: SessionView, store: Store, slides: list[Slide], first: str, kind: Format) -> bytes:
    size = _screenshot(store, first).size
    captions = [_wrapped(slide.text, size[0] - 2 * MARGIN) for slide in slides]
    caption_height = HEADING + LINE * max(map(len, captions)) + MARGIN
    images = (
        _draw(view, store, slide, lines, size, caption_height)
        for slide, lines in zip(slides, captions, strict=True)
    )
    durations = [*(slide.ms for slide in slides[:-1]), max(END_MS, STEP_MS * len(captions[-1]))]
    if kind == "MP4":
        from dashboards.video import mp4

        return mp4(images, durations, (size[0], size[1] + caption_height))
    if kind == "GIF":
        images = (image.quantize(method=Image.Quantize.FASTOCTREE) for image in images)
    output = io.BytesIO()
    next(images).save(output, kind, save_all=True, append_images=images, duration=durations, loop=0)
    return output.getvalue()


def _screenshot(store: Store, frame: str) -> Image.Image:
    return Image.fromarray(to_rgb(scaled(pixels_of(store, frame), SIDE)))


def _draw(
    view: SessionView,
    store: Store,
    slide: Slide,
    lines: list[str],
    size: tuple[int, int],
    caption_height: int,
) -> Image.Image:
    width, height = size
    image = Image.new("RGB", (width, height + caption_height), INK)
    draw = ImageDraw.Draw(image)
    if slide.frame:
        picture = _screenshot(store, slide.frame)
        if slide.aim and (points := view.size_of(slide.screen)):
            _mark(picture, slide.aim, picture.width / points.width, touched=slide.touched)
        image.paste(ImageOps.pad(picture, size, color=INK))
    else:
        absence = "Screenshot withheld" if slide.screen else "No screen"
        draw.text((width / 2, height / 2), absence, MUTED, _font(0, 16), anchor="mm")
    draw.rectangle((0, height, width, height + caption_height), slide.colour)
    draw.text((MARGIN, height + 10), slide.heading, PAPER, _font(0, 13))
    for number, line in enumerate(lines):
        draw.text((MARGIN, height + HEADING + number * LINE), line, PAPER, _font(1, 15))
    return image


def _mark(picture: Image.Image, aim: ResolvedTarget, scale: float, *, touched: bool) -> None:
    """Outlines the target. The dot of a touch is drawn only if something was sent."""
    draw = ImageDraw.Draw(picture, "RGBA")
    x, y, width, height = (min(max(value * scale, -SIDE), 2 * SIDE) for value in aim.rect)
    draw.rectangle(
        (x, y, x + max(width, 0), y + max(height, 0)),
        (*TOUCH, 28) if touched else None,
        TOUCH if touched else RED,
        2,
    )
    if aim.point and touched:
        draw.circle((aim.point[0] * scale, aim.point[1] * scale), 13, (*TOUCH, 150), PAPER, 2)


def _wrapped(text: str, width: int) -> list[str]:
    """Breaks all of the text into lines that fit, between words where it can."""
    for columns in range(width // 6, 0, -1):
        lines = textwrap.wrap(plain(text), columns)
        if all(_font(1, 15).getlength(line) <= width for line in lines):
            return lines
    return []  # The picture is narrower than a letter.


@cache
def _font(weight: int, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(FONTS / FONT_FILES[weight]), size)

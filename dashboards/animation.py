"""A session as an animated image: each step's screen with its touch marked, then how it ended."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from PIL import Image, ImageDraw, ImageFont, ImageOps

from dashboards.content.session import SessionView
from dashboards.pictures import painted, scaled
from dashboards.rendering import FONT_FILES, FONTS
from dashboards.wording import gist
from lab.batches.results import GOOD
from lab.errors import BadInput
from lab.screens.privacy.terminal import plain
from recorder.records import ResolvedTarget, Status, StoredScreen
from recorder.store import Store

Format = Literal["GIF", "WEBP"]

SIDE, CAPTION, MARGIN = 720, 64, 12
STEP_MS, END_MS = 1100, 3500
MOST_STEPS = 200  # The encoders hold every frame in memory.
INK, PAPER, MUTED, GREEN, RED, TOUCH = "#14171f", "#ffffff", "#aab1c0", "#146c43", "#b3261e", (255, 45, 120)


@dataclass(frozen=True, slots=True, kw_only=True)
class Scene:
    screen: StoredScreen | None
    heading: str
    text: str
    colour: str = INK
    aim: ResolvedTarget | None = None


def animate(store: Store, session_id: str, kind: Format) -> bytes:
    """A long session is cut to the steps that lead up to its end."""
    view = SessionView(store, session_id)
    scenes = list(_scenes(view))
    first = next((scene.screen.frame for scene in scenes if scene.screen and scene.screen.frame), None)
    if first is None:
        raise BadInput(f"Session {view.id} has no screenshots to animate. Its HTML report shows the rest.")
    return painted(lambda: _film(view, store, scenes, first, kind))


def _scenes(view: SessionView) -> Iterator[Scene]:
    last = view.opening
    if last is None:
        return
    where = " · virtual phone, not iOS" if view.virtual else ""
    for step in [step for step in view.steps if step.number <= last.number][-MOST_STEPS:]:
        yield Scene(
            screen=step.before or step.after,
            heading=f"Step {step.number}{where}",
            text=step.summary,
            colour=INK if step.status is Status.OK else RED,
            aim=step.aim,
        )
    yield Scene(
        screen=last.after or last.before,
        heading=f"{view.verdict.capitalize()}{where}",
        text=gist(view.judgement.reason if view.judgement else None) or view.start.name,
        colour=GREEN if view.verdict in GOOD else RED if view.judgement else INK,
    )


def _film(view: SessionView, store: Store, scenes: list[Scene], first: str, kind: Format) -> bytes:
    size = _screenshot(store, first).size
    stills = (_still(view, store, scene, size) for scene in scenes)
    if kind == "GIF":
        stills = (still.quantize(method=Image.Quantize.FASTOCTREE) for still in stills)
    output = io.BytesIO()
    durations = [STEP_MS] * (len(scenes) - 1) + [END_MS]
    next(stills).save(output, kind, save_all=True, append_images=stills, duration=durations, loop=0)
    return output.getvalue()


def _screenshot(store: Store, frame: str) -> Image.Image:
    return Image.fromarray(scaled(store.pixels(frame), SIDE))


def _still(view: SessionView, store: Store, scene: Scene, size: tuple[int, int]) -> Image.Image:
    width, height = size
    still = Image.new("RGB", (width, height + CAPTION), INK)
    draw = ImageDraw.Draw(still)
    if scene.screen and scene.screen.frame:
        picture = _screenshot(store, scene.screen.frame)
        if scene.aim and (points := view.size_of(scene.screen)):
            _mark(picture, scene.aim, picture.width / points.width)
        still.paste(ImageOps.pad(picture, size, color=INK))
    else:
        absence = "Screenshot withheld" if scene.screen else "No screen"
        draw.text((width / 2, height / 2), absence, MUTED, _font(0, 16), anchor="mm")
    draw.rectangle((0, height, width, height + CAPTION), scene.colour)
    draw.text((MARGIN, height + 10), scene.heading, PAPER, _font(0, 13))
    draw.text(
        (MARGIN, height + 31), _fitted(scene.text, _font(1, 15), width - 2 * MARGIN), PAPER, _font(1, 15)
    )
    return still


def _mark(picture: Image.Image, aim: ResolvedTarget, scale: float) -> None:
    draw = ImageDraw.Draw(picture, "RGBA")
    x, y, width, height = (min(max(value * scale, -SIDE), 2 * SIDE) for value in aim.rect)
    draw.rectangle((x, y, x + max(width, 0), y + max(height, 0)), (*TOUCH, 28), TOUCH, 2)
    if aim.point:
        draw.circle((aim.point[0] * scale, aim.point[1] * scale), 13, (*TOUCH, 150), PAPER, 2)


def _fitted(text: str, font: ImageFont.FreeTypeFont, width: int) -> str:
    whole = plain(text)
    shown = whole[:120]
    while shown and font.getlength(shown + "…") > width:
        shown = shown[:-1]
    return whole if shown == whole else shown + "…"


@cache
def _font(weight: int, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(FONTS / FONT_FILES[weight]), size)

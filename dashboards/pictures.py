"""Stored screenshots at the sizes that pages, reports and animations need."""

import io
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from PIL import Image

from recorder.errors import Damaged
from recorder.frames import Pixels, to_rgb
from recorder.store import Store

T = TypeVar("T")


class ImageQuality(NamedTuple):
    side: int  # The longest, in pixels.
    quality: int
    usual_bytes: int  # With less room than this, it is not worth a try.


QUALITIES = (
    ImageQuality(1400, 85, 60_000),
    ImageQuality(1100, 70, 30_000),
    ImageQuality(900, 60, 15_000),
    ImageQuality(760, 40, 10_000),
    ImageQuality(620, 30, 6_000),
    ImageQuality(480, 25, 4_000),
    ImageQuality(320, 20, 0),
)
THUMBNAIL_SIDE, PREVIEW_SIDE = 480, 2000
IN_FILM = "film-"  # With a blob's hash, it names a frame that was kept between steps.

# A decoded screenshot takes up to 48 MB, so only these threads ever hold one.
image_threads = ThreadPoolExecutor(2, "simlab-pictures")


def on_image_thread(work: Callable[[], T]) -> T:
    return image_threads.submit(work).result()


def pixels_of(store: Store, frame: str) -> Pixels:
    """Returns them in OpenCV's order."""
    if not frame.startswith(IN_FILM):
        return store.captures.pictures.pixels(frame)
    with suppress(OSError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(store.blob(frame.removeprefix(IN_FILM))), formats=["WEBP"])
        if max(image.size) <= PREVIEW_SIDE:
            return np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])
    raise Damaged(f"A frame of a film in {store.path} is not a picture that simlab made.")


def scaled(pixels: Pixels, longest_side: int) -> Pixels:
    height, width = pixels.shape[:2]
    scale = longest_side / max(height, width)
    if scale >= 1:
        return pixels
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def webp(pixels: Pixels, longest_side: int, quality: int) -> bytes:
    """`pixels` are in OpenCV's order."""
    output = io.BytesIO()
    Image.fromarray(to_rgb(scaled(pixels, longest_side))).save(output, "WEBP", quality=quality, method=2)
    return output.getvalue()


def thumbnail(store: Store, frame: str) -> bytes:
    return webp(pixels_of(store, frame), THUMBNAIL_SIDE, 75)


def preview(store: Store, frame: str) -> bytes:
    """A JPEG, which takes a fraction of a PNG's time to encode and to draw."""
    pixels = pixels_of(store, frame)
    side = max(pixels.shape[:2])
    fewer = scaled(pixels, side // math.ceil(side / PREVIEW_SIDE))  # Whole factors are the quickest.
    output = io.BytesIO()
    Image.fromarray(to_rgb(fewer)).save(output, "JPEG", quality=92, subsampling="4:4:4")
    return output.getvalue()


def within(store: Store, frame: str, most_bytes: int) -> bytes:
    """Encodes the frame at the best quality that fits, or else at the lowest."""
    pixels = pixels_of(store, frame)
    for quality in QUALITIES:
        if quality.usual_bytes <= most_bytes:
            pixels = scaled(pixels, quality.side)
            data = webp(pixels, quality.side, quality.quality)
            if len(data) <= most_bytes:
                break
    return data

"""Stored screenshots at the sizes that pages, reports and animations need."""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
from PIL import Image

from recorder.frames import Pixels, to_rgb
from recorder.store import Store

T = TypeVar("T")

THUMBNAIL_SIDE = 480
# Longest side in pixels and WebP quality, from the best to the smallest.
GRADES = ((1400, 85), (1100, 70), (900, 55), (760, 40), (620, 30), (480, 25), (320, 20))

# A decoded screenshot takes up to 48 MB, so only these threads ever hold one.
painters = ThreadPoolExecutor(2, "simlab-pictures")


def painted(work: Callable[[], T]) -> T:
    return painters.submit(work).result()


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
    return webp(store.captures.pictures.pixels(frame), THUMBNAIL_SIDE, 75)


def within(store: Store, frame: str, most_bytes: int) -> bytes:
    """The best grade that fits, or else the smallest."""
    pixels = store.captures.pictures.pixels(frame)
    hoped = 0.0  # Bytes for each pixel of the longest side, in the last try.
    for side, quality in GRADES:
        if hoped * side > most_bytes * 2 and side != GRADES[-1][0]:
            continue
        data = webp(pixels, side, quality)
        if len(data) <= most_bytes:
            break
        hoped = len(data) / side
    return data

"""Screenshots as pixels: limits, decoding, hashing, and the two codecs."""

import hashlib
import io
import struct
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recorder.errors import BadImage

MAX_SIDE = 8192
MAX_PIXELS = 16_000_000  # The largest iPad has 5.7 million.
MAX_BYTES = 48 << 20
THOROUGH_PIXELS = 560_000  # At most 0.1 s with the slower encoder.

# Once it has freed a block this large, glibc keeps smaller ones for reuse. That halves the time to decode.
bytes(30 << 20)

Pixels = NDArray[Any]  # Height x width x channels, in OpenCV's order: blue first.


@dataclass(frozen=True, slots=True)
class Frame:
    pixels: Pixels
    rows: list[bytes]  # A hash of each row of pixels.
    hash: str

    @classmethod
    def of(cls, pixels: Pixels) -> "Frame":
        rows, (_, width, channels) = row_hashes(pixels), pixels.shape
        return cls(pixels, rows, hash_of_rows(rows, width, channels, pixels.itemsize))

    @property
    def plain(self) -> bool:
        """Opaque, with 8 bits a channel: what WebP holds without loss."""
        return self.pixels.dtype == np.uint8 and self.pixels.shape[2] == 3


def row_hashes(pixels: Pixels) -> list[bytes]:
    hashes = []
    for row, repeats in groupby(row.tobytes() for row in pixels):  # Most rows of a screen repeat the last.
        hashes += [hashlib.sha256(row).digest()] * len(list(repeats))
    return hashes


def hash_of_rows(rows: list[bytes], width: int, channels: int = 3, channel_bytes: int = 1) -> str:
    shape = f"{len(rows)}x{width}x{channels}x{channel_bytes}"
    return hashlib.sha256(shape.encode() + b"".join(rows)).hexdigest()


def frame_hash(png: bytes) -> str:
    """Equal for equal pixels, however they were encoded."""
    return Frame.of(decode(png)).hash


def size_of(data: bytes, kind: str = "PNG") -> tuple[int, int]:
    """Width and height. Refuses an image past the limits before any library has set memory aside for it."""
    if kind == "PNG" and data.startswith(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") and len(data) > 24:
        width, height = struct.unpack_from(">II", data, 16)
    elif kind == "WEBP" and data.startswith(b"RIFF") and data[8:16] == b"WEBPVP8L":  # Lossless, one frame.
        sides = int.from_bytes(data[21:25], "little")  # 14 bits each, counted from 1.
        width, height = (sides & 0x3FFF) + 1, (sides >> 14 & 0x3FFF) + 1
    else:
        raise BadImage(f"The screenshot is not a {kind} image, so it cannot be stored or shown.")
    if len(data) > MAX_BYTES or not within_limits(width, height):
        raise BadImage(
            f"A screenshot of {width}x{height} and {len(data) >> 20} MB is too large to store. The limits "
            f"are {MAX_SIDE} pixels a side, {MAX_PIXELS // 10**6} megapixels and {MAX_BYTES >> 20} MB."
        )
    return width, height


def within_limits(width: int, height: int) -> bool:
    return max(width, height) <= MAX_SIDE and width * height <= MAX_PIXELS


def decode(data: bytes, kind: str = "PNG") -> Pixels:
    """Three channels, or four if any pixel is not opaque."""
    width, height = size_of(data, kind)
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.shape[:2] != (height, width):
        raise BadImage("The screenshot is cut short or corrupt, so it cannot be stored or shown.")
    if pixels.ndim == 2:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    if pixels.shape[2] == 4 and pixels[:, :, 3].min() == np.iinfo(pixels.dtype.name).max:
        return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
    return pixels


def to_rgb(pixels: Pixels) -> NDArray[np.uint8]:
    rgb: Pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return rgb if rgb.dtype == np.uint8 else (rgb >> 8).astype(np.uint8)


def to_png(pixels: Pixels) -> bytes:
    fastest = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_DEFAULT]
    unfiltered = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", pixels, fastest + unfiltered)[1].tobytes()


def to_webp(pixels: Pixels) -> bytes:
    output = io.BytesIO()
    # Both are efforts. Method 1 saves up to half, but can take ten times as long, so it gets small jobs.
    method, quality = (1, 30) if pixels.shape[0] * pixels.shape[1] <= THOROUGH_PIXELS else (0, 76)
    Image.fromarray(to_rgb(pixels)).save(output, "WEBP", lossless=True, method=method, quality=quality)
    return output.getvalue()

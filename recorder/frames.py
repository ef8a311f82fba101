"""Screenshots as pixels: limits, decoding, hashing, and the two codecs."""

import hashlib
import io
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from recorder.errors import BadImage

MAX_SIDE = 8192
MAX_PIXELS = 16_000_000  # The largest iPad has 5.7 million.
MAX_BYTES = 48 << 20

_HEADER_READERS = {"PNG": PngImageFile, "WEBP": WebPImageFile}

Pixels = NDArray[Any]  # Height x width x channels, in OpenCV's order: blue first.


@dataclass(frozen=True, slots=True)
class Frame:
    pixels: Pixels
    rows: list[bytes]  # A hash of each row of pixels.
    hash: str

    @classmethod
    def of(cls, pixels: Pixels) -> "Frame":
        rows = [hashlib.sha256(row.data).digest() for row in np.ascontiguousarray(pixels)]
        shape = "{}x{}x{}x{}".format(*pixels.shape, pixels.itemsize)
        return cls(pixels, rows, hashlib.sha256(shape.encode() + b"".join(rows)).hexdigest())

    @property
    def plain(self) -> bool:
        """Opaque, with 8 bits a channel: what WebP holds without loss."""
        return self.pixels.dtype == np.uint8 and self.pixels.shape[2] == 3


def frame_hash(png: bytes) -> str:
    """Equal for equal pixels, however they were encoded."""
    return Frame.of(decode(png)).hash


def size_of(data: bytes, kind: str = "PNG") -> tuple[int, int]:
    """Width and height from the header. Refuses an image past the limits without decoding it."""
    try:
        width, height = _HEADER_READERS[kind](io.BytesIO(data)).size
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise BadImage(f"The screenshot is not a {kind} image, so it cannot be stored or shown.") from error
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
    size_of(data, kind)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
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
    # "quality" is effort here. Above 25 the encoder looks further back; more gains next to nothing.
    Image.fromarray(to_rgb(pixels)).save(output, "WEBP", lossless=True, method=1, quality=30)
    return output.getvalue()

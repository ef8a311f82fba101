"""The pixels of the latest screenshots. Importing this loads OpenCV."""

from functools import lru_cache

from recorder.frames import Pixels, decode


@lru_cache(maxsize=3)
def decoded(png: bytes) -> Pixels:
    """Settling and masking both need a frame, and it takes 25 ms to decode. Raises BadImage."""
    pixels = decode(png)
    pixels.flags.writeable = False
    return pixels

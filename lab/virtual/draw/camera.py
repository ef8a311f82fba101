"""Encodes pictures as PNG a strip at a time, so a new frame costs only the strips that changed.

Each strip is deflated on its own and flushed to a byte boundary; joined, they are one zlib stream.
"""

import base64
import struct
from functools import partial

from zlib_ng import zlib_ng as zlib

from lab.virtual.cache import ByteCache
from lab.virtual.draw.marks import Bitmap, Mark, Rect
from lab.virtual.draw.paint import over_ground, paint
from lab.virtual.elements import Box

STRIP_POINTS = 54
MARK_BYTES = 250
ADLER_MODULUS = 65521
ZLIB_HEADER, LAST_BLOCK = b"\x78\x01", b"\x03\x00"
NO_FILTER = b"\0"
STRIP_HEADER = struct.Struct(">II")  # The Adler-32 and the length of the strip's raw bytes.


class Camera:
    def __init__(self) -> None:
        self.frames = ByteCache(2_000_000)
        self.strips = ByteCache(3_000_000)

    def screenshot(self, marks: tuple[Mark, ...], area: Box, scale: int) -> bytes:
        """This area of the picture as a base64 PNG."""
        held = sum(len(mark.png) if isinstance(mark, Bitmap) else MARK_BYTES for mark in marks)
        return self.frames.get(
            (marks, area, scale), lambda: base64.b64encode(self._png(marks, area, scale)), held
        )

    def _png(self, marks: tuple[Mark, ...], area: Box, scale: int) -> bytes:
        if len(marks) == 1 and isinstance(marks[0], Bitmap) and marks[0].box == area:
            return marks[0].png
        stream, checksum = [ZLIB_HEADER], 1
        spans = [(mark.box.y, mark.box.bottom, mark) for mark in marks]
        for top in range(area.y, area.bottom, STRIP_POINTS):
            bottom = min(top + STRIP_POINTS, area.bottom)
            inside = tuple(mark for start, end, mark in spans if start < bottom and end > top)
            strip = self._strip(inside, Box(area.x, top, area.width, bottom - top), scale)
            checksum = _joined_adler(checksum, *STRIP_HEADER.unpack_from(strip))
            stream.append(strip[STRIP_HEADER.size :])
        stream += [LAST_BLOCK, checksum.to_bytes(4)]
        header = struct.pack(">IIBBBBB", area.width * scale, area.height * scale, 8, 2, 0, 0, 0)
        chunks = _chunk(b"IHDR", header), _chunk(b"IDAT", b"".join(stream)), _chunk(b"IEND", b"")
        return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)

    def _strip(self, marks: tuple[Mark, ...], strip: Box, scale: int) -> bytes:
        ground, in_front = over_ground(marks, strip)
        marks = (Rect(strip, ground), *in_front)  # What scrolls under a bar does not make its strip new.
        make = partial(_deflated, marks, strip, scale)
        if any(isinstance(mark, Bitmap) for mark in marks):
            return make()  # As a key, it would keep the whole bitmap alive.
        return self.strips.get((marks, strip, scale), make, MARK_BYTES * len(marks))


def _deflated(marks: tuple[Mark, ...], strip: Box, scale: int) -> bytes:
    image = paint(marks, strip, scale)
    # One byte of padding after each row serves as the next row's filter byte.
    rows = memoryview(image.tobytes("raw", "RGB", image.width * 3 + 1))[:-1]
    packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)  # Higher levels take twice as long to decode, too.
    packed = packer.compress(NO_FILTER) + packer.compress(rows) + packer.flush(zlib.Z_SYNC_FLUSH)
    return STRIP_HEADER.pack(zlib.adler32(rows, zlib.adler32(NO_FILTER)), len(rows) + 1) + packed


def _joined_adler(first: int, second: int, second_length: int) -> int:
    first_sum, second_sum = first & 0xFFFF, second & 0xFFFF
    low = (first_sum + second_sum - 1) % ADLER_MODULUS
    high = ((first >> 16) + (second >> 16) + second_length * (first_sum - 1)) % ADLER_MODULUS
    return high << 16 | low


def _chunk(kind: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib.crc32(data, zlib.crc32(kind)).to_bytes(4)

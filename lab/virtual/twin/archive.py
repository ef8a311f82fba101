"""The twin file: a ZIP of JSON and PNG. It is untrusted, and its members are only ever read into memory."""

import json
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import IO, Any

import msgspec

from lab.virtual.errors import InvalidArgument
from lab.virtual.twin.graph import NO_SCREEN, Graph

FORMAT, VERSION = "simlab twin", 1
LARGEST_FILE = 1_000_000_000
LARGEST_MAP = 32_000_000
LARGEST_MEMBER = 16_000_000
MOST_SCREENS = 10_000
MOST_STATES = 50_000
MOST_STEPS = 1_000_000
LARGEST_DIRECTORY = 200 * 2 * MOST_SCREENS  # Bytes. zipfile reads all of it before anything can be counted.
LONGEST_SIDE = 8192  # Pixels.
MOST_PIXELS = 16_000_000
LARGEST_NUMBER = 2**63
_MAP = "twin.json"
_END_RECORD = struct.Struct("<4s8xI6x")
_PNG = b"\x89PNG\r\n\x1a\n"


class BadTwin(InvalidArgument):
    """The message completes a sentence that begins with the file's name."""


class Archive:
    """Reads the map at once, and each tree and picture when it is asked for."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        try:
            self._zip = _opened(file)
            self.graph = _graph_of(self._json(_MAP, LARGEST_MAP))
        except BadTwin:
            file.close()
            raise

    @classmethod
    def open(cls, path: Path) -> "Archive":
        try:
            if not path.is_file():
                raise BadTwin("is not a file. `simlab twin build` makes a twin.")
            return cls(path.open("rb"))
        except OSError as error:
            raise BadTwin(f"cannot be read: {error.strerror}.") from None

    def close(self) -> None:
        self._file.close()

    def tree(self, screen: int) -> object:
        return self._json(f"trees/{screen}.json", LARGEST_MEMBER)

    def picture(self, screen: int) -> bytes:
        png = self._read(f"pictures/{screen}.png", LARGEST_MEMBER)
        width, height = int.from_bytes(png[16:20]), int.from_bytes(png[20:24])
        if not (
            png.startswith(_PNG) and max(width, height) <= LONGEST_SIDE and width * height <= MOST_PIXELS
        ):
            raise damaged(f"picture {screen} is not a PNG of at most {MOST_PIXELS:,} pixels")
        return png

    def _json(self, name: str, limit: int) -> Any:
        text = self._read(name, limit)
        whole, real = partial(_bounded, int), partial(_bounded, float)
        try:
            return json.loads(text, parse_int=whole, parse_float=real, parse_constant=real)
        except (ValueError, RecursionError):
            raise damaged(f"{name} is not JSON, or holds a number that is too large") from None

    def _read(self, name: str, limit: int) -> bytes:
        try:
            member = self._zip.getinfo(name)
            if member.file_size > limit:
                raise BadTwin(f"is too large: {name} may have at most {limit:,} bytes.")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError  # zipfile unpacks the others with no bound.
            with self._zip.open(member) as stream:
                return stream.read(limit + 1)
        except KeyError:
            raise damaged(f"it lacks {name}") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError):
            raise damaged(f"{name} cannot be unpacked") from None


def write(file: IO[bytes], graph: Graph, members: Iterable[tuple[str, bytes | None]]) -> None:
    """Writes the map with each screen's tree and picture. Raises BadTwin if it could not be read back."""
    _check_references(graph)
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, data: bytes, limit: int) -> None:
            if len(data) > limit or file.tell() + len(data) > LARGEST_FILE - LARGEST_DIRECTORY:
                raise BadTwin(f"would be too large, at {name}. Build it from fewer sessions.")
            packing = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), data, packing)

        described = {"format": FORMAT, "version": VERSION, **_without_defaults(graph)}
        add(_MAP, json.dumps(described, default=_without_defaults).encode(), LARGEST_MAP)
        for number, (tree, png) in enumerate(members):
            add(f"trees/{number}.json", tree.encode(), LARGEST_MEMBER)
            if png:
                add(f"pictures/{number}.png", png, LARGEST_MEMBER)


def damaged(how: str) -> BadTwin:
    return BadTwin(f"is damaged: {how}. Build it again with `simlab twin build`.")


def _without_defaults(value: Any) -> dict[str, object]:
    given = ((each, getattr(value, each.name)) for each in fields(value))
    return {each.name: held for each, held in given if held != each.default}


def _opened(file: IO[bytes]) -> zipfile.ZipFile:
    size = file.seek(0, 2)
    if size > LARGEST_FILE:
        raise BadTwin(f"is too large: a twin may have at most {LARGEST_FILE:,} bytes.")
    file.seek(max(0, size - _END_RECORD.size - 20))
    tail = file.read().rjust(_END_RECORD.size + 20)
    mark, directory = _END_RECORD.unpack(tail[20:])
    try:
        if mark != b"PK\x05\x06" or tail.startswith(b"PK\x06\x07") or directory > LARGEST_DIRECTORY:
            raise zipfile.BadZipFile
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise BadTwin("is not a twin, or is cut short. `simlab twin build` makes one.") from None


def _graph_of(described: Any) -> Graph:
    if not isinstance(described, dict) or described.get("format") != FORMAT:
        raise BadTwin("is not a twin. `simlab twin build` makes one.")
    if described.get("version") != VERSION:
        raise BadTwin(
            f"has format {described.get('version')!r:.20}, and this simlab reads format {VERSION}. "
            "Upgrade simlab, or build the twin again."
        )
    try:
        graph = msgspec.convert(described, Graph)
    except ValueError as error:
        raise damaged(f"its map has a wrong or missing value ({error!s:.120})") from None
    _check_references(graph)
    return graph


def _bounded(kind: Callable[[str], float], written: str) -> float:
    """Parses a number, and raises ValueError if arithmetic on it could overflow."""
    if not abs(number := kind(written)) < LARGEST_NUMBER:
        raise ValueError(written)
    return number


def _check_references(graph: Graph) -> None:
    sizes = (
        (len(graph.screens), MOST_SCREENS, "screens"),
        (len(graph.states), MOST_STATES, "states"),
        (sum(len(source.path) or 1 for source in graph.sources), MOST_STEPS, "recorded steps"),
    )
    for size, limit, things in sizes:
        if size > limit:
            raise BadTwin(
                f"is too large: a twin has at most {limit:,} {things}. Build it from fewer sessions."
            )
    sides = graph.width * graph.scale, graph.height * graph.scale
    if not (1 <= graph.scale <= 4 and 0 < min(sides) <= max(sides) <= LONGEST_SIDE):
        raise damaged("its screen has no usable size")
    edges = [edge for state in graph.states for edge in state.edges]
    states = [*(source.start for source in graph.sources), *(edge.to for edge in edges)]
    if not (
        graph.sources
        and all(0 <= state < len(graph.states) for state in states)
        and all(NO_SCREEN <= state.screen < len(graph.screens) for state in graph.states)
        and all(edge.seconds >= 0 and edge.gesture.times >= 0 for edge in edges)
    ):
        raise damaged("its map points at something that it does not hold")
    try:
        for source in graph.sources:
            list(graph.edges_of(source))
    except IndexError:
        raise damaged("a recording's path leaves its map") from None

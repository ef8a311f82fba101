"""A request and its answer, on their way through the proxy and as they are recorded."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl

import msgspec

LARGEST_BODY = 8 * 2**20
MOST_BYTES = 256 * 2**20  # Of one session's distinct bodies.
MOST_REQUESTS = 10_000
READS = ("GET", "HEAD", "OPTIONS")
TUNNEL = "CONNECT"  # The method of an encrypted connection whose requests the lab could not read.
UPGRADED = 101

Headers = list[tuple[str, str]]
_BOUNDARY = re.compile(r'boundary="?([^";]+)', re.IGNORECASE)
_PART_NAME = re.compile(rb'\bname="([^"]*)"')


class NoAnswer(Exception):
    """The app is to get no answer, or no more of one. The message says why."""


class Message(NamedTuple):
    """The headers and the body of a request or an answer."""

    headers: Headers
    body: bytes

    def header(self, name: str) -> str:
        return header(self.headers, name)

    @property
    def media_type(self) -> str:
        return self.header("content-type").partition(";")[0].strip().lower()

    def content(self) -> bytes:
        """Returns the body without its compression, or as it is if that cannot be undone."""
        if self.header("content-encoding").lower() in ("gzip", "deflate"):
            with suppress(zlib.error):
                unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
                content = unpacker.decompress(self.body, 4 * LARGEST_BODY)
                return self.body if unpacker.unconsumed_tail else content
        return self.body

    def document(self) -> Any:
        """Returns a JSON object or list whatever it is labelled as, a form as an object, and else None."""
        content = self.content()
        if content.lstrip()[:1] in (b"{", b"["):
            with suppress(ValueError, RecursionError):
                document = json.loads(content)
                return document if _depth_allows(document) else None
        if self.media_type == "application/x-www-form-urlencoded":
            return form_of(content.decode(errors="replace"))
        boundary = _BOUNDARY.search(self.header("content-type"))
        if self.media_type == "multipart/form-data" and boundary:
            return _grouped(_parts_of(content, boundary[1].encode("latin-1")))
        return None


@dataclass(frozen=True, slots=True)
class Sent:
    """A request as the app made it. A body past LARGEST_BODY is cut just beyond that."""

    method: str
    url: str
    message: Message


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Headers
    chunks: Iterable[bytes] = ()  # Reading them may raise NoAnswer.
    reason: str = ""
    stream: Any = field(default=None, repr=False)  # The connection to the server, after an upgrade.


class Part(NamedTuple):
    """When some of an answer arrived. The first part holds its head."""

    step: int
    after_request: float
    after_step: float
    size: int


class Exchange(msgspec.Struct, kw_only=True, omit_defaults=True):
    number: int  # In the order in which the session's requests began, from 1.
    step: int  # The latest step that had begun by then.
    method: str
    url: str
    began: float
    seconds: float = 0
    status: int = 0  # 0 if no answer began.
    size: int = 0
    failure: str = ""
    ended: bool = False  # False if the session ended, or the app left, before the answer did.
    source: Literal["server", "mock", "recording", "blocked"] = "server"
    # The rest, and the URL's query, are only ever stored sealed.
    request_headers: Headers = []
    request_body: str | None = ""  # The name of the sealed body: "" if it is empty, None if it was not kept.
    headers: Headers = []
    body: str | None = ""
    reason: str = ""
    parts: list[Part] = []

    @property
    def outcome(self) -> str:
        if self.failure:
            return f"{self.status}, then {self.failure}" if self.status else self.failure
        return str(self.status) if self.status else "no answer yet"

    @property
    def went_wrong(self) -> bool:
        return bool(self.failure) or self.status >= 400


class Reading(msgspec.Struct):
    """What the lab itself got from a server or a database, for a `request`, a script or a check."""

    step: int
    source: str
    body: str | None


def header(headers: Iterable[tuple[str, str]], name: str) -> str:
    return ", ".join(value for key, value in headers if key.lower() == name)


def form_of(text: str) -> dict[str, Any]:
    """A name that is repeated gets a list."""
    return _grouped(parse_qsl(text, keep_blank_values=True))


def leaves(document: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Yields each value of a document as text, under its dotted path."""
    if isinstance(document, dict | list) and document:
        for key, item in document.items() if isinstance(document, dict) else enumerate(document):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, document if isinstance(document, str) else json.dumps(document)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    groups: dict[str, list[str]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in groups.items()}


def _parts_of(content: bytes, boundary: bytes) -> Iterator[tuple[str, str]]:
    for part in content.split(b"--" + boundary)[1:-1]:
        head, _, value = part.removesuffix(b"\r\n").partition(b"\r\n\r\n")
        name = found[1].decode(errors="replace") if (found := _PART_NAME.search(head)) else ""
        is_file = b"filename=" in head
        yield name, f"a file of {len(value)} bytes, CRC {zlib.crc32(value)}" if is_file else text_of(value)


def text_of(content: bytes) -> str:
    return content.decode(errors="backslashreplace")


def _depth_allows(document: Any, most: int = 64) -> bool:
    level = [document]
    for _ in range(most):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [item for items in inner for item in items if isinstance(item, dict | list)]):
            return True
    return False

"""Decodes a page source, in whichever form it was saved, into WebDriverAgent's JSON shape."""

import json
import re
from typing import Any
from xml.etree import ElementTree

import msgspec

from lab.errors import BadInput

MAX_BYTES = 64_000_000
MAX_NODES = 50_000
MAX_DEPTH = 200

TYPE_PREFIX = "XCUIElementType"
REMEDY = "Give what WebDriverAgent answers to GET /source, as XML or JSON."
TOO_DEEP = f"The page source nests deeper than {MAX_DEPTH} levels. Lower WebDriverAgent's snapshotMaxDepth."
TOO_MANY = f"The page source has over {MAX_NODES:,} nodes. Lower WebDriverAgent's snapshotMaxChildren."

# UTF-8 and SQLite cannot hold NULs and halves of surrogate pairs.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Whole pairs and escaped backslashes are matched too, so that only the unstorable lands in the group.
_UNSTORABLE_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..|u0000))", re.IGNORECASE)
_LARGEST_FLOAT = b"1.797693134862316e+308"  # As Foundation prints it: rounded up, out of range.
_MOST_BRACES = 20 * MAX_NODES  # WebDriverAgent spends eight on a node.
_XML_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Box(msgspec.Struct, gc=False):
    """A side is None where it was infinite, which JSON cannot say."""

    x: int | float | None
    y: int | float | None
    width: int | float | None
    height: int | float | None


class Source(msgspec.Struct, gc=False, rename="camel"):
    """A node. Without a type it is a response envelope, whose value is the root or a whole XML source."""

    type: str = ""
    rect: Box | None = None
    is_enabled: bool | None = None
    is_visible: bool | None = None
    is_accessible: bool | None = None
    name: str | None = None
    label: str | None = None
    value: "str | bool | int | float | Source | None" = None
    placeholder_value: str | None = None
    traits: str | None = None
    children: "list[Source] | None" = None
    bundle_id: str | None = None
    error: str | None = None


_DECODER = msgspec.json.Decoder(Source, strict=False)  # WebDriverAgent's flags are the strings "0" and "1".


def read_source(source: str | bytes | dict[str, Any]) -> Source:
    """Returns the root node. Every text in it can be stored."""
    try:
        root = _decode(source) if isinstance(source, str | bytes) else _decode_json(_written(source))
        if not root.type and isinstance(root.value, str) and root.value.lstrip().startswith("<"):
            root = _decode(root.value)
    except UnicodeDecodeError as error:
        raise BadInput(f"The page source is not UTF-8 text, at byte {error.start}. {REMEDY}") from None
    except ElementTree.ParseError as error:
        raise BadInput(f"The page source is not valid XML: {error}. {REMEDY}") from None
    except msgspec.ValidationError as error:
        raise BadInput(f"This JSON is not a page source: {error}. {REMEDY}") from None
    except msgspec.DecodeError as error:
        raise BadInput(f"The page source is neither XML nor whole JSON: {error}. {REMEDY}") from None
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    if not root.type and isinstance(root.value, Source):
        root = root.value
    if root.error and not root.type:
        raise BadInput(f"This is a WebDriverAgent error, not a page source: {root.error!r:.200}. {REMEDY}")
    if not root.type:
        raise BadInput(f'This JSON is not a page source: it has no root node with a "type". {REMEDY}')
    return root


def _written(source: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(source)
    except UnicodeEncodeError:  # Half a surrogate pair, which only json can escape.
        return json.dumps(source).encode()


def _decode(source: str | bytes) -> Source:
    if len(source) > MAX_BYTES:
        raise BadInput(f"The page source is over {MAX_BYTES // 1_000_000} MB. Read a smaller screen.")
    text = source if isinstance(source, str) else source.decode(json.detect_encoding(source))
    text = text.removeprefix("\ufeff").lstrip()
    if not text:
        raise BadInput(f"The page source is empty. {REMEDY}")
    if text.startswith("<"):
        return _decode_xml(_UNSTORABLE.sub("\ufffd", text))
    try:
        return _decode_json(text.encode())
    except UnicodeEncodeError:
        return _decode_json(_UNSTORABLE.sub("\ufffd", text).encode())


def _decode_json(data: bytes) -> Source:
    if len(data) > _MOST_BRACES and data.count(b"{") > _MOST_BRACES:  # Before they fill the memory.
        raise BadInput(TOO_MANY)
    if b"\\" in data:
        data = _UNSTORABLE_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
    try:
        return _DECODER.decode(data)
    except msgspec.ValidationError:
        if _LARGEST_FLOAT not in data:
            raise
        return _DECODER.decode(data.replace(_LARGEST_FLOAT, b"1e308"))


def _decode_xml(text: str) -> Source:
    if "<!DOCTYPE" in text:  # Entities can only be declared there.
        raise BadInput(f"The XML has a DOCTYPE, which a page source never has. {REMEDY}")
    if text.count("<") > 2 * MAX_NODES + 3:
        raise BadInput(TOO_MANY)
    root = ElementTree.fromstring(text)
    if len(root) == 1 and root[0].tag.startswith(TYPE_PREFIX) and not root.tag.startswith(TYPE_PREFIX):
        root = root[0]  # AppiumAUT, or whichever scope was asked for.
    if not root.tag.startswith(TYPE_PREFIX):
        raise BadInput(f"This XML is not an iOS page source: its root is {root.tag!r:.80}. {REMEDY}")
    return _from_xml(root)


def _from_xml(element: ElementTree.Element) -> Source:
    get = element.get
    try:
        rect = Box(*(float(get(side, "")) for side in ("x", "y", "width", "height")))
    except ValueError:
        rect = None
    return Source(
        element.tag,
        rect,
        _XML_FLAGS.get(get("enabled", "")),
        _XML_FLAGS.get(get("visible", "")),
        _XML_FLAGS.get(get("accessible", "")),
        get("name"),
        get("label"),
        get("value"),
        get("placeholderValue"),
        get("traits"),
        [_from_xml(child) for child in element] if len(element) else None,
        get("bundleId"),
    )

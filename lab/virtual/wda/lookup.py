"""Finds elements by each of WebDriverAgent's strategies."""

import re
import shlex
import sys
from dataclasses import replace

from lab.virtual.elements import Element
from lab.virtual.errors import InvalidSelector, WdaError
from lab.virtual.wda.attributes import reader
from lab.virtual.wda.predicate import Operand, parse_predicate
from lab.virtual.wda.source import PREFIX, Source, snapshot

LONGEST_SELECTOR = 4000
FILTER = re.compile(r"\[(?:`((?:[^`]|``)*)`|\$((?:[^$]|\$\$)*)\$|(-?\d+))\]")
SEGMENT = re.compile(rf"(\*\*/)?(\*|{PREFIX}\w+)((?:{FILTER.pattern})*)(?:/(?!$)|$)")


def find(root: Element, using: str, value: str, depth: int, uid: Operand | None = None) -> list[Element]:
    """Matches in document order, no more than `depth` levels down."""
    if len(value) > LONGEST_SELECTOR:
        raise InvalidSelector(f"A selector may have at most {LONGEST_SELECTOR} characters.")
    candidates = _within(root, depth)
    match using:
        case "id" | "name" | "accessibility id":
            return [element for element in candidates if element.name == value]
        case "class name":
            return [element for element in candidates if _is_a(element, value)]
        case "predicate string":
            return list(filter(parse_predicate(value, uid), candidates))
        case "link text" | "partial link text":
            return _by_attribute(candidates, value, partial=using != "link text")
        case "class chain":
            return _by_class_chain(root, candidates, value)
        case "xpath":
            return _by_xpath(Source(snapshot(root, depth), "", 0), candidates, value)
    raise InvalidSelector(f"Invalid locator requested: {using}")


def _within(element: Element, depth: int) -> list[Element]:
    found = [element]
    if depth > 0:
        for child in element.children:
            found += _within(child, depth - 1)
    return found


def _is_a(element: Element, type_name: str) -> bool:
    return type_name in ("*", PREFIX + "Any", PREFIX + element.kind)


def _by_attribute(candidates: list[Element], query: str, partial: bool) -> list[Element]:
    name, given, wanted = query.partition("=")
    if not given:
        name, wanted = "name", query
    read = reader(name)
    if read is None:
        raise InvalidSelector(f"The attribute {name!r} is unknown.")
    texts = ((element, str(read(element) or "")) for element in candidates)
    return [element for element, text in texts if (wanted in text if partial else wanted == text)]


def _by_class_chain(root: Element, candidates: list[Element], chain: str) -> list[Element]:
    current, position = [root], 0
    while True:
        segment = SEGMENT.match(chain, position)
        if segment is None:
            raise InvalidSelector(f"Cannot parse the class chain {chain!r} at character {position + 1}.")
        reached = {child for parent in current for child in parent.children}
        if segment[1]:
            reached = {element for child in reached for element in child.walk()}
        current = [element for element in candidates if element in reached and _is_a(element, segment[2])]
        for own, descendant, index in FILTER.findall(segment[3]):
            current = _filtered(current, own.replace("``", "`"), descendant.replace("$$", "$"), index)
        position = segment.end()
        if position == len(chain):
            return current


def _filtered(elements: list[Element], own: str, descendant: str, index: str) -> list[Element]:
    if index:
        number = int(index)
        if number == 0:
            raise InvalidSelector("Class chain indexes start at 1, or at -1 from the end.")
        return [elements[number - (number > 0)]] if abs(number) <= len(elements) else []
    test = parse_predicate(own or descendant)
    if own:
        return list(filter(test, elements))
    return [e for e in elements if any(test(below) for below in e.walk() if below is not e)]


def _by_xpath(source: Source, candidates: list[Element], query: str) -> list[Element]:
    try:
        from lxml import etree
    except ModuleNotFoundError:
        install = f"{shlex.quote(sys.executable)} -m pip install 'simlab[xpath]'"
        raise WdaError(
            f"XPath on a virtual phone needs lxml, which is not installed. Run: {install}"
        ) from None
    document = etree.fromstring(replace(source, excluded=frozenset({"bundleId", "processId"})).xml().encode())
    elements = dict(zip(document.iter(), candidates, strict=True))
    try:
        found = document.getroottree().xpath(query)
    except (etree.XPathError, ValueError) as error:
        raise InvalidSelector(f"Cannot evaluate the XPath {query!r}: {error}.") from None
    return [elements[node] for node in found if node in elements] if isinstance(found, list) else []

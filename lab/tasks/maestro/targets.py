"""From a selector as a flow writes it to a target."""

from typing import Any

from lab.tasks.maestro.command import Command
from lab.tasks.maestro.files import require_keys
from lab.tasks.maestro.findings import Placed
from lab.tasks.placeholders import Unquoted, escape
from lab.tasks.yaml_files import Items, Section

_RELATED = {
    "below": "below",
    "above": "above",
    "leftOf": "left_of",
    "rightOf": "right_of",
    "childOf": "child_of",
    "containsChild": "contains_child",
}
_MATCHING = ("text", "id", "index", "point", "css", "traits", "containsDescendants", *_RELATED)
_STATES = ("enabled", "selected", "checked", "focused")
_SIZES = ("width", "height", "tolerance")
_FOR_TAPS = (
    "repeat",
    "delay",
    "retryTapIfNoChange",
    "waitUntilVisible",
    "waitToSettleTimeoutMs",
    "start",
    "end",
)
SELECTOR_KEYS = (*_MATCHING, *_STATES, *_SIZES, *_FOR_TAPS, "label", "optional")

Written = dict[str, Any]


def own_target(command: Command, *, is_check: bool = False, is_tap: bool = False) -> Written:
    """Returns the target of a command whose keys are those of a selector."""
    return {"maestro": _selector(command, command.fields, is_check=is_check, is_tap=is_tap)}


def target_in(command: Command, holder: Section, key: str, *, is_check: bool = False) -> Written:
    written = _as_section(holder[key], holder.locations[key], key)
    return {"maestro": _selector(command, written, is_check=is_check)}


def _as_section(written: object, location: str, key: str) -> Section:
    if isinstance(written, Section):
        require_keys(written, SELECTOR_KEYS, "a selector")
        return written
    if not isinstance(written, str):
        raise Placed(location, f"`{key}` should be a text, or a selector such as `id: save`")
    section = Section(location)
    section["text"], section.locations["text"] = written, location
    return section


def _is_null(value: object) -> bool:
    return value is None or (isinstance(value, Unquoted) and value in ("~", "null", "Null", "NULL"))


def _selector(command: Command, written: Section, *, is_check: bool = False, is_tap: bool = False) -> Written:
    selector: Written = {}
    for key, location in written.locations.items():
        if key in (*_MATCHING, *_STATES, *_SIZES) and _is_null(written[key]):
            raise Placed(location, f"`{key}` has no value; remove it, or put a text in quotes")
        if key in ("text", "id"):
            selector[key] = command.value(key, written).template
        elif key in ("index", "point"):
            value = command.value(key, written)
            placeholder = "0" if key == "index" else "0,0"
            selector[key] = command.known(key, placeholder, written) if value.unset else value.plain
        elif key == "focused" and not is_check:
            raise Placed(
                location, "`focused` works only at the top of an assertion's or a condition's selector"
            )
        elif key in _STATES:
            selector[key] = command.flag(key, section=written)
        elif key in _SIZES:
            selector[key] = round(command.number(key, 0, written))
        elif key in _RELATED:
            selector[_RELATED[key]] = target_in(command, written, key)["maestro"]
        elif key == "containsDescendants":
            if not isinstance(parts := written[key], Items):
                raise Placed(location, f"`{key}` should be a list of selectors")
            sections = (_as_section(*part, key) for part in zip(parts, parts.locations, strict=True))
            selector["contains_descendants"] = [_selector(command, section) for section in sections]
        elif key == "traits":
            selector[key] = command.known(key, "", written).lower().replace("_", "-").split()
        elif key == "css":
            if not command.on_web:
                raise Placed(location, "`css` is for web apps; use `text` or `id`")
            selector[key] = escape(command.known(key, "#unset", written))
            command.flow.css[selector[key]] = None
        elif key in ("start", "end") or (key in _FOR_TAPS and not is_tap):
            command.note(f"`{key}` has no effect here", key, written)
    if selector.keys() <= {"tolerance"} or (is_check and selector.keys() == {"point"}):
        raise Placed(written.location, "the selector matches anything; give it `text` or `id`")
    return selector

"""Reads a request line, and knows which routes only read. WDA has GETs that act, so these are listed too."""

import json
import re

from lab.agents.proxy.wire import Arguments, Command
from lab.errors import BadInput

MOST_DEPTH = 32
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SEGMENT = r"\w[\w.-]{0,99}"
_PATH = re.compile(rf"(?:/session/({_SEGMENT}))?((?:/{_SEGMENT}){{0,6}})/?", re.ASCII)
_ELEMENT = re.compile(r"(/element|/wda/element|/wda/pickerwheel|/screenshot)/(?!active$)([^/]+)")
_ATTRIBUTE = re.compile(r"(?<=/attribute/).*")
_QUERY = re.compile(r"[!-~]{0,2000}")


def _routes(method: str, paths: str) -> frozenset[str]:
    return frozenset(f"{method} {path}" for path in paths.split())


# These say nothing of what an app shows.
ABOUT_THE_DEVICE = _routes(
    "GET",
    """/ /health /appium/settings /orientation /rotation /window/size /window/rect /wda/batteryInfo
    /wda/device/info /wda/device/location /wda/deviceOrientation /wda/locked /wda/screen /wda/screens
    /wda/simulatedLocation /wda/voiceOver/enabled""",
) | _routes("POST", "/timeouts /wda/apps/state")

ABOUT_THE_SCREEN = _routes(
    "GET",
    """/source /screenshot /screenshot/:id /alert/text /wda/alert/buttons /wda/accessibleSource
    /wda/activeAppInfo /wda/apps/list /element/active /element/:id/attribute/:name /element/:id/displayed
    /element/:id/enabled /element/:id/name /element/:id/rect /element/:id/screenshot /element/:id/selected
    /element/:id/text /wda/element/:id/accessible /wda/element/:id/accessibilityContainer
    /wda/element/:id/getVisibleCells""",
) | _routes(
    "POST", "/element /elements /element/:id/element /element/:id/elements /wda/performAccessibilityAudit"
)


def read_command(method: str, path: str, query: str, body: bytes) -> Command:
    parts = _PATH.fullmatch(path)
    if not (parts and _QUERY.fullmatch(query)):
        raise BadInput("That is not one of WDA's routes.")
    session, path = parts.groups()
    route, element = path or "/", None
    if found := _ELEMENT.match(path):
        route, element = _ATTRIBUTE.sub(":name", f"{found[1]}/:id{path[found.end() :]}"), found[2]
    return Command(
        method=method,
        path=path if session else path or "/",
        session=session,
        route=f"{method} {route}",
        element=element,
        query=query if method == "GET" else "",  # WDA could take a POST's arguments from it, unseen.
        body=_arguments(body),
    )


def _arguments(body: bytes) -> Arguments:
    try:
        values = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        raise BadInput("The request's body is not JSON.") from None
    if not isinstance(values, dict | None):
        raise BadInput("The request's body is not a JSON object.")
    if not _is_portable(values, MOST_DEPTH):
        raise BadInput(
            f"The request's body has NaN, a huge number, half a character or over {MOST_DEPTH} levels."
        )
    return Arguments(values or {})


def _is_portable(value: object, depth: int) -> bool:
    """WDA takes a body that Apple's parser rejects for an empty one, and a tap with none hits the centre."""
    match value:
        case str():
            return not _SURROGATE.search(value)
        case int() | float():
            return abs(value) < 2**63
        case dict():
            return _is_portable([*value, *value.values()], depth)
        case list():
            return depth > 0 and all(_is_portable(item, depth - 1) for item in value)
    return True

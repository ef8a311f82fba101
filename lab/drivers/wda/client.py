"""WDA's commands, through facebook-wda with its retries, session adoption and unlocking switched off."""

import base64
import io
import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import msgspec
import wda
import wda.usbmux

from lab.drivers.wda.transport import Connect, Transport
from lab.errors import BadInput, DeviceError, NotSent, OffMap, OutcomeUnknown
from lab.screens.geometry import Point, Rect

SETTINGS = {
    # The lab settles screens itself, by their frames.
    "waitForIdleTimeout": 0,
    "animationCoolOffTimeout": 0,
    "screenshotQuality": 0,  # Lossless.
    "snapshotMaxDepth": 62,  # The most that XCTest allows. React Native apps go past WDA's 50.
    # No alert is answered behind the lab's back, or hidden from it if a proxy's client names an app.
    "respectSystemAlerts": True,
    "defaultAlertAction": "",
    "autoClickAlertSelector": "",
    # A new session does not reset these, so an earlier client's would slow or change every tree.
    "enforceCustomSnapshots": False,
    "includeCustomActionsInPageSource": False,
    "includeHittableInPageSource": False,
    "includeMinMaxValueInPageSource": False,
    "includeNativeAccessibilityElementInPageSource": False,
    "includeNativeFrameInPageSource": False,
}
# WDA judges a rotation once animations have ended, which it waits for no longer than this. It is its default.
WHILE_ROTATING = {"animationCoolOffTimeout": 2}
_DECLINED = {
    "invalid argument",
    "invalid element state",
    "element not visible",
    "no such element",
    "no such alert",
    "stale element reference",
    "unknown command",
    "unsupported operation",
}
_APP_STOPPED, _APP_IN_FRONT = 1, 4
KEYS_PER_SECOND = 20  # A third of WDA's own rate.
_SLOW_KEYS_PER_SECOND, _MOST_SLOW_CALLS = 10, 60
_LAUNCH_PATIENCE = 4  # Times the usual timeout: a simulator is busy for a while after it has booted.
_LOOK_AGAIN_AFTER = (0.1, 0.5)  # Seconds.
_PASTE_PROMPT_SECONDS = 30  # How long WDA tries to answer iOS's question before it reads the clipboard.

T = TypeVar("T")
_Id = Annotated[str, msgspec.Meta(pattern="^[!-~]{1,200}$")]
_Side = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]


class _Opened(msgspec.Struct):
    id: _Id = msgspec.field(name="sessionId")


class _Element(msgspec.Struct):
    id: _Id = msgspec.field(name="ELEMENT")


class _App(msgspec.Struct):
    id: str | None = msgspec.field(name="bundleId", default=None)


_transport: ContextVar[Transport | None] = ContextVar("transport", default=None)


def _fetch(url: str, method: str, data: object, timeout: float) -> Any:
    """facebook-wda's only seam is this module global. Other users of it keep the stock behaviour."""
    transport = _transport.get()
    return (transport.fetch if transport else wda.usbmux.fetch)(url, method, data, timeout)


wda.fetch = _fetch


def wda_timeout() -> float:
    given = os.environ.get("SIMLAB_WDA_TIMEOUT", "30")
    with suppress(ValueError):
        if 0 < float(given) <= 3600:
            return float(given)
    raise BadInput(f"SIMLAB_WDA_TIMEOUT is {given!r}. Give a number of seconds, up to 3600.")


def search_by_id(handle: str) -> dict[str, str]:
    """Returns the body of a search for the element that has this handle."""
    return {"using": "predicate string", "value": f'UID == "{handle}"'}


class WdaError(DeviceError):
    """WDA answered, with an error."""

    code = "wda_error"

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"WDA answered {kind!r}: {detail[:300]}")
        self.kind, self.detail = kind, detail

    @property
    def is_wdas_own(self) -> bool:
        """Whether it quotes an NSError that WDA made, and not one of XCTest's."""
        return self.detail.startswith("Error Domain=com.facebook.WebDriverAgent ")

    @property
    def is_refusal(self) -> bool:
        """Whether nothing was done. When XCTest fails amid typing, WDA gives that a refusal's name too."""
        return self.kind in _DECLINED and (self.is_wdas_own or not self.detail.startswith("Error Domain="))


class Wda:
    """Every call has a total deadline. A POST is sent at most once; a GET may be asked again."""

    def __init__(self, url: str, *, timeout: float = 60.0, connect: Connect | None = None) -> None:
        self.url = url.rstrip("/")
        self.timeout = timeout
        self.session_id: str | None = None
        self._transport = Transport(self.url, connect)
        self._client = wda.Client(self.url)
        self._client.unregister_callback()

    def call(self, method: str, path: str, body: object = None, *, timeout: float | None = None) -> Any:
        token = _transport.set(self._transport)
        try:
            return self._client.http.fetch(method, path, body, timeout=timeout or self.timeout)["value"]
        except wda.WDARequestError as error:
            if error.value["error"] == "off map":
                raise OffMap(str(error.value.get("message", ""))[:2000]) from None
            raise WdaError(str(error.value["error"]), str(error.value.get("message", ""))) from None
        except (wda.WDAError, ValueError, LookupError, AttributeError, TypeError, RecursionError):
            # Not chained: facebook-wda puts the request's body, typed text included, in its errors.
            raise OutcomeUnknown(
                f"The server at {self.url} did not answer {method} {path} the way WDA does."
            ) from None
        finally:
            _transport.reset(token)

    def expect(self, kind: type[T], value: object) -> T:
        """A reply's value as the type that it should have. Bytes come as base64."""
        try:
            return msgspec.convert(value, kind)
        except (msgspec.ValidationError, UnicodeError):
            raise DeviceError(f"The server at {self.url} does not answer the way WDA does.") from None

    def status(self) -> dict[str, Any]:
        return self.expect(dict[str, Any], self.call("GET", "/status", timeout=min(self.timeout, 10)))

    def device_info(self) -> dict[str, Any]:
        return self.expect(dict[str, Any], self.call("GET", "/wda/device/info"))

    def open_session(self) -> None:
        """No bundle id is given, so WDA follows whichever app is in front."""
        capabilities = {"alwaysMatch": {"shouldWaitForQuiescence": False}}
        opened = self.expect(_Opened, self.call("POST", "/session", {"capabilities": capabilities}))
        self.session_id = quote(opened.id, safe="")
        self.configure(SETTINGS)

    def configure(self, settings: Mapping[str, object]) -> None:
        self._post("/appium/settings", {"settings": settings})

    def end_session(self) -> None:
        if self.session_id:
            with suppress(DeviceError):
                self.call("DELETE", f"/session/{self.session_id}", timeout=2)
        self.session_id = None

    def close(self) -> None:
        self._transport.close()

    def source(self, *, light: bool = False) -> Any:
        """For JSON, WDA asks the app for each node's custom actions. For `visible`, it hit-tests each."""
        return self._look("/source?format=xml" + "&excluded_attributes=visible" * light)

    def screenshot(self) -> bytes:
        """A whole PNG. Broken ones that are all alike would pass for a screen at rest."""
        from PIL.PngImagePlugin import PngImageFile

        png = self.expect(bytes, self._look("/screenshot"))
        try:
            PngImageFile(io.BytesIO(png)).verify()
        except (OSError, SyntaxError, ValueError, IndexError):
            raise DeviceError(f"WDA at {self.url} sent a screenshot that is not a whole PNG.") from None
        return png

    def front_app(self) -> str:
        """Needs no session."""
        path = "/wda/activeAppInfo"
        return self.expect(_App, self._look(path) if self.session_id else self.call("GET", path)).id or ""

    def is_running(self, app: str) -> bool:
        return self.expect(int, self._post("/wda/apps/state", {"bundleId": app})) != _APP_STOPPED

    def is_in_front(self, app: str) -> bool:
        return self.expect(int, self._post("/wda/apps/state", {"bundleId": app})) == _APP_IN_FRONT

    def launch(self, app: str, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        body = {"bundleId": app, "arguments": list(arguments), "environment": dict(environment)}
        self._post("/wda/apps/launch", body, extra=self.timeout * (_LAUNCH_PATIENCE - 1))

    def terminate(self, app: str) -> None:
        self._post("/wda/apps/terminate", {"bundleId": app})

    def open_url(self, url: str, app: str | None) -> None:
        self._post("/url", {"url": url} | ({"bundleId": app} if app else {}))

    def press(self, button: str) -> None:
        self._post("/wda/pressButton", {"name": button})

    def activate(self, app: str) -> None:
        self._post("/wda/apps/activate", {"bundleId": app})

    def tap(self, point: Point) -> None:
        self._post("/wda/tap", {"x": point.x, "y": point.y})

    def double_tap(self, point: Point) -> None:
        self._post("/wda/doubleTap", {"x": point.x, "y": point.y})

    def hold(self, point: Point, seconds: float) -> None:
        self._post("/wda/touchAndHold", {"x": point.x, "y": point.y, "duration": seconds}, extra=seconds)

    def stroke(self, start: Point, end: Point, *, hold: float, move: float, rest: float) -> None:
        """Seconds before, during and after the move. Resting before the finger lifts stops inertia."""
        at_start = {"type": "pointerMove", "duration": 0, "x": round(start.x), "y": round(start.y)}
        # WDA makes no event of a pause, so a second move pins the finger until the hold is over.
        held = [{"type": "pause", "duration": round(hold * 1000)}, at_start] if hold else []
        steps = [
            at_start,
            {"type": "pointerDown", "button": 0},
            *held,
            {"type": "pointerMove", "duration": round(move * 1000), "x": round(end.x), "y": round(end.y)},
            {"type": "pause", "duration": round(rest * 1000)},
            {"type": "pointerUp", "button": 0},
        ]
        finger = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}, "actions": steps}
        self._post("/actions", {"actions": [finger]}, extra=hold + move + rest)

    def press_alert_button(self, label: str) -> None:
        self._post("/alert/accept", {"name": label})

    def keys(self, text: str) -> None:
        self._post("/wda/keys", {"value": [text]}, extra=len(text) / KEYS_PER_SECOND)

    def keys_slowly(self, text: str) -> None:
        """A long text goes in runs, so that it still takes a bounded number of calls."""
        run = math.ceil(len(text) / _MOST_SLOW_CALLS) or 1
        for at in range(0, len(text), run):
            body = {"value": [text[at : at + run]], "frequency": _SLOW_KEYS_PER_SECOND}
            try:
                self._post("/wda/keys", body, extra=run / _SLOW_KEYS_PER_SECOND)
            except (NotSent, WdaError) as error:
                if at:
                    raise OutcomeUnknown(f"WDA at {self.url} failed after part of the text.") from error
                raise
            time.sleep(1 / _SLOW_KEYS_PER_SECOND)

    def dismiss_keyboard(self) -> None:
        self._post("/wda/keyboard/dismiss", {"keyNames": ["Hide keyboard"]})

    def rotate(self, orientation: str) -> None:
        self.configure(WHILE_ROTATING)
        try:
            self._post("/orientation", {"orientation": orientation.upper()})
        finally:
            with suppress(NotSent):  # That must not be said of the rotation. The next call finds WDA gone.
                self.configure({name: SETTINGS[name] for name in WHILE_ROTATING})

    def set_clipboard(self, text: str) -> None:
        content = base64.b64encode(text.encode()).decode()
        self._post("/wda/setPasteboard", {"content": content, "contentType": "plaintext"})

    def clipboard(self) -> str:
        content = self._post("/wda/getPasteboard", {"contentType": "plaintext"}, extra=_PASTE_PROMPT_SECONDS)
        return self.expect(bytes, content or "").decode(errors="replace")

    def focused_element(self) -> str | None:
        try:
            return self._handle(self._get("/element/active"))
        except WdaError as error:
            if error.kind == "no such element":
                return None
            raise

    def find_again(self, handle: str) -> bool:
        """Makes a handle name its element for as long as that exists, and returns whether it does.

        WDA resolves a handle by the last query that found it. One from `focused_element` is therefore stale
        once the keyboard has moved on.
        """
        try:
            return handle in self._find(**search_by_id(handle))
        except WdaError:
            return False

    def elements_of_type(self, node_type: str) -> list[str]:
        return self._find("class name", "XCUIElementType" + node_type)

    def elements_named(self, node_type: str, name: str) -> list[str]:
        predicate = f'type == "XCUIElementType{node_type}"'
        if name:
            predicate += f" AND name == {json.dumps(name, ensure_ascii=False)}"
        return self._find("predicate string", predicate)

    def nth_of_type(self, node_type: str, ordinal: int) -> list[str]:
        return self._find("class chain", f"**/XCUIElementType{node_type}[{ordinal + 1}]")

    def scroll_to(self, handle: str) -> None:
        self._post(f"/wda/element/{handle}/scrollTo", {})

    def tap_element(self, handle: str, offset: Point) -> None:
        self._post(f"/wda/element/{handle}/tap", {"x": offset.x, "y": offset.y})

    def element_rect(self, handle: str) -> Rect:
        rect = self.expect(dict[str, object], self._get(f"/element/{handle}/rect"))
        sides = [rect.get(key) or 0 for key in ("x", "y", "width", "height")]
        return Rect(*self.expect(list[_Side], sides))

    def element_value(self, handle: str) -> str:
        value = self._get(f"/element/{handle}/attribute/value")
        return "" if value is None else str(value)

    def clear_element(self, handle: str) -> None:
        self._post(f"/element/{handle}/clear", {})

    def send_value(self, handle: str, text: str) -> None:
        """Types into a field, turns a picker wheel to the text, or moves a slider to the fraction."""
        self._post(f"/element/{handle}/value", {"value": [text]}, extra=len(text) / KEYS_PER_SECOND)

    def _find(self, using: str, value: str) -> list[str]:
        found = self._post("/elements", {"using": using, "value": value})
        return [self._handle(element) for element in self.expect(list[object], found or [])]

    def _look(self, path: str) -> Any:
        """WDA finds the front app and then reads it. If the app goes in between, it answers "stale"."""
        for pause in _LOOK_AGAIN_AFTER:
            try:
                return self._get(path)
            except WdaError as error:
                if error.kind != "stale element reference":
                    raise
            time.sleep(pause)
        return self._get(path)

    # Both stay inside the session, so a different WDA that takes over the port accepts nothing.

    def _get(self, path: str) -> Any:
        try:
            return self.call("GET", f"/session/{self.session_id}{path}")
        except (WdaError, OutcomeUnknown) as error:
            if error.code == "timed_out" or (isinstance(error, WdaError) and error.is_refusal):
                raise
        return self.call("GET", f"/session/{self.session_id}{path}")

    def _post(self, path: str, body: object, *, extra: float = 0.0) -> Any:
        return self.call("POST", f"/session/{self.session_id}{path}", body, timeout=self.timeout + extra)

    def _handle(self, element: object) -> str:
        return quote(self.expect(_Element, element).id, safe="")

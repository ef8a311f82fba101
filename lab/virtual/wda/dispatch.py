"""Takes a request through the queue, the latencies and the faults to its handler."""

import json
import threading
import time
import traceback
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl, unquote

from lab.virtual.arguments import Arguments
from lab.virtual.errors import NotFound, WdaError
from lab.virtual.wda import (
    alert_routes,
    control_routes,
    device_routes,
    element_routes,
    gesture_routes,
    session_routes,
)
from lab.virtual.wda.routing import Call, Route, Routes
from lab.virtual.wda.runner import Runner

WDA = Routes(
    session_routes.routes,
    device_routes.routes,
    element_routes.routes,
    gesture_routes.routes,
    alert_routes.routes,
)
ROUTES = Routes(WDA, control_routes.routes)
ROUTE_NAMES = sorted({route.name for route in WDA.table.values()} | {"reset"})


class Dropped(Exception):
    """Close the connection without a reply."""


class Exited(Exception):
    """Stop serving, as if the process had died."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes
    dribble: float = 0.0  # Seconds to spread the body over.


@dataclass(frozen=True, slots=True)
class Request:
    route: Route
    session_id: str | None
    parameters: dict[str, str]
    body: Arguments


class Dispatcher:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.queue = threading.Lock()  # One command at a time, waits included.
        self.lock = threading.Lock()  # Guards the state, and is never held through a wait.

    def serve(self, method: str, target: str, body: bytes) -> Reply:
        twins = self.runner.phone.holds_a_twin or target.startswith("/simlab/twin")
        try:
            request = _parse(_routes_with_twins() if twins else ROUTES, method, target, body)
        except WdaError as error:
            return self.refusal(error)
        abandoned = self.runner.abandoned
        with self.queue if request.route.queued else nullcontext():
            faults = self._striking(request.route)
            if "exit" in faults:
                raise Exited
            delay = self.runner.phone.device.setup.latency.get(request.route.name, 0.0)
            # An action lands when its call ends; a read sees the moment it began.
            before = faults.get("hang", 0.0) + (delay if method == "POST" else 0.0)
            if before:
                abandoned.wait(before)
            due = time.monotonic() + (0.0 if method == "POST" else delay)
            with self.lock:
                # What was sent before a reset must not land on the next job's phone.
                overtaken = abandoned.is_set() and (request.route.queued or before)
                if "drop-before" in faults or overtaken:
                    raise Dropped
                reply = self._answer(request, faults)
            if due > time.monotonic():
                abandoned.wait(due - time.monotonic())
        if "drop-after" in faults:
            raise Dropped
        return Reply(reply.status, reply.body, faults.get("dribble", 0.0))

    def _striking(self, route: Route) -> dict[str, float]:
        """The kinds of fault that strike this command, each with its seconds."""
        names = {route.name}
        if route.acts:
            names.add("action")
        if route.queued or route.name in ("status", "screenshot", "quit"):
            names.add("any")
        elif route.name != "reset":
            return {}
        with self.lock:
            faults = (*self.runner.lasting_faults, *self.runner.faults)
            return {fault.kind: fault.seconds for fault in faults if fault.strikes(names)}

    def _answer(self, request: Request, faults: dict[str, float]) -> Reply:
        try:
            return self._envelope(200, self._run(request, faults))
        except WdaError as error:
            return self.refusal(error)
        except Exception as error:  # A fault in an app must not take the phone down with it.
            return self.refusal(WdaError(f"{type(error).__name__}: {error}"), traceback.format_exc())

    def _run(self, request: Request, faults: dict[str, float]) -> object:
        runner, phone, route = self.runner, self.runner.phone, request.route
        session = runner.session if request.session_id is not None else None
        if request.session_id != (session.id if session else None):
            raise NotFound("invalid session id", "Session does not exist")
        if "error" in faults:
            raise WdaError("An injected fault made this command fail.")
        if "crash" in faults:
            phone.crash("An injected fault killed the app.")
        if session and route.queued:
            self._answer_alert_by_default(str(session.settings["defaultAlertAction"]))
        if route.acts:
            phone.begin(route.name)
        value = route.handle(Call(runner, phone, request.body, session, request.parameters, faults))
        if "rating" in faults:
            phone.ask_for_rating()
        return value

    def _answer_alert_by_default(self, action: str) -> None:
        phone = self.runner.phone
        if action in ("accept", "dismiss") and (alert := alert_routes.open_alert(phone)):
            phone.begin("defaultAlertAction")
            alert_routes.answer(phone, alert, accept=action == "accept")

    def refusal(self, error: WdaError, trace: str = "") -> Reply:
        return self._envelope(error.status, {"error": error.code, "message": str(error), "traceback": trace})

    def _envelope(self, status: int, value: object) -> Reply:
        session = self.runner.session
        encoded = value if isinstance(value, bytes) else json.dumps(value).encode()
        session_id = json.dumps(session.id if session else None).encode()
        return Reply(status, b'{"value":%b,"sessionId":%b}' % (encoded, session_id))


@cache
def _routes_with_twins() -> Routes:
    from lab.virtual.wda.twin_routes import with_twins  # Most phones hold none, and start sooner without it.

    return with_twins(ROUTES)


def _parse(routes: Routes, method: str, target: str, body: bytes) -> Request:
    path, _, query = target.partition("?")
    parts = [unquote(part) for part in path.strip("/").split("/")]
    session_id = None
    if parts[0] == "session" and len(parts) > 1:
        session_id, parts = parts[1], parts[2:]
    found = routes.match(method, parts, in_session=session_id is not None)
    if found is None:
        raise NotFound("unknown command", f"Unhandled endpoint: {path}")
    try:
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) and parts[:1] != ["simlab"]:
        given = {}  # As WDA reads it. The control routes refuse it instead.
    arguments = (
        Arguments(dict(parse_qsl(query)), "The query")
        if method == "GET"
        else Arguments(given, "The request body")
    )
    return Request(found[0], session_id, found[1], arguments)

"""WDA's requests and replies as they cross the proxy."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Self

from lab.drivers.wda.client import wda_timeout
from lab.drivers.wda.transport import Transport
from lab.errors import BadInput, DeviceError, LabError, OutcomeUnknown, Refused, StepFailed

LARGEST_NUMBER = 10**10
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Unrecordable(Refused):
    """No step could repeat the command, so it is not sent."""

    code = "unrecordable"

    def __init__(self, why: str) -> None:
        super().__init__(f"{why} Nothing was sent.")


@dataclass(frozen=True, slots=True)
class Arguments:
    """A JSON object from the client. Errors name keys and never values, which may be passwords."""

    values: dict[str, Any] = field(default_factory=dict, repr=False)

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def text(self, key: str, default: str | None = None) -> str:
        value = self.values[key] if key in self else default
        if not isinstance(value, str):
            raise BadInput(f"{key!r} must be a string.")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value = self.values[key] if key in self else default
        if isinstance(value, str) and _DECIMAL.fullmatch(value):  # WDA reads these as Python does.
            value = float(value)
        if isinstance(value, int | float) and abs(value) <= LARGEST_NUMBER:
            return float(value)
        raise BadInput(f"{key!r} must be a number of ordinary size.")

    def duration(self, key: str, default: float | None = None) -> float:
        if (value := self.number(key, default)) < 0:
            raise BadInput(f"{key!r} must not be negative.")
        return value

    def items(self, key: str) -> list[Any]:
        value = self.values[key] if key in self else []
        if not isinstance(value, list):
            raise BadInput(f"{key!r} must be a list.")
        return value

    def nested(self, key: str) -> "Arguments":
        return _object(key, self.values[key] if key in self else {})

    def objects(self, key: str) -> list["Arguments"]:
        return [_object(key, item) for item in self.items(key)]


def _object(key: str, value: object) -> Arguments:
    if not isinstance(value, dict):
        raise BadInput(f"{key!r} must hold JSON objects.")
    return Arguments(value)


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    method: str
    path: str  # Without the session.
    session: str | None = None
    route: str = ""  # The method and the path, with `:id` for the element.
    element: str | None = None
    query: str = ""
    body: Arguments = field(default_factory=Arguments)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, value: object, session: str | None, status: int = 200) -> Self:
        return cls(status, json.dumps({"value": value, "sessionId": session}).encode())

    @classmethod
    def error(cls, status: int, kind: str, message: str, session: str | None = None) -> Self:
        return cls.of(
            {"error": kind, "message": f"simlab record: {message}", "traceback": ""}, session, status
        )

    @classmethod
    def for_error(cls, error: LabError, session: str | None) -> Self:
        if isinstance(error, DeviceError):
            return cls.error(500, "unknown error", str(error), session)
        if isinstance(error, StepFailed):
            return cls.error(400, "invalid element state", str(error), session)
        if isinstance(error, BadInput) and not isinstance(error, Refused):
            return cls.error(400, "invalid argument", str(error), session)
        return cls.error(500, "unsupported operation", str(error), session)

    @property
    def value(self) -> Any:
        try:
            return json.loads(self.content)["value"]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise OutcomeUnknown("The device did not answer the way WDA does.") from None

    @property
    def failure(self) -> tuple[str, str] | None:
        """WDA's name for the error, and its message."""
        value = self.value
        if isinstance(value, dict) and value.get("error"):
            return str(value["error"]), str(value.get("message", ""))
        return None


class Answered(Exception):
    """The command is not sent, since WDA would do nothing and give this reply, as it did to a read."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class Upstream:
    """The real WDA. A request is sent once, and its reply comes back byte for byte."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._transport = Transport(self.url)

    def send(self, command: Command, *, seconds: float = 0.0) -> Reply:
        """The body is written out again, so WDA cannot read it differently from the proxy."""
        session = f"/session/{command.session}" if command.session else ""
        query = f"?{command.query}" if command.query else ""
        body = command.body.values if command.method == "POST" else None
        url = f"{self.url}{session}{command.path}{query}"
        response = self._transport.fetch(url, command.method, body, wda_timeout() + seconds)
        return Reply(response.status_code, response.content)

    def front_app(self, session: str | None) -> str:
        """Returns its bundle id, or "" if WDA does not say."""
        app = self.send(Command(method="GET", path="/wda/activeAppInfo", session=session)).value
        return str(app.get("bundleId") or "") if isinstance(app, dict) else ""

    def close(self) -> None:
        self._transport.close()

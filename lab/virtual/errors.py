"""Refusals, under the names and HTTP statuses that WebDriverAgent gives them."""


class WdaError(Exception):
    status, code = 500, "unknown error"


class SessionNotCreated(WdaError):
    code = "session not created"


class InvalidArgument(WdaError):
    status, code = 400, "invalid argument"


class InvalidSelector(WdaError):
    status, code = 400, "invalid selector"


class InvalidElementState(WdaError):
    status, code = 400, "invalid element state"


class InvalidSession(WdaError):
    status, code = 404, "invalid session id"


class NoSuchElement(WdaError):
    status, code = 404, "no such element"


class StaleElement(WdaError):
    status, code = 404, "stale element reference"


class NoSuchAlert(WdaError):
    status, code = 404, "no such alert"


class UnknownCommand(WdaError):
    status, code = 404, "unknown command"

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


class NotFound(WdaError):
    status = 404

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

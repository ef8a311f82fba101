"""The two ways in which a scope ends a session."""

from lab.errors import Halted


class Violation(Halted):
    family: str

    def __init__(self, specific: str, message: str) -> None:
        super().__init__(f"{self.family}: {message}", code=f"{self.family}.{specific}")


class OutOfScope(Violation):
    """An action or a request went beyond what was declared."""

    family = "scope_refused"


class BadReadBack(Violation):
    """The system of record does not hold what was declared, or cannot say."""

    family = "readback_refused"

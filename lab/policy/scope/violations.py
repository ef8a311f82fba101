"""The two ways in which a scope ends a session."""

from lab.errors import Halted
from lab.screens.text import quote

LONGEST_CITED = 300


def cited(text: str) -> str:
    """Quotes the text whole or not at all, since redaction could miss a value that was cut short."""
    return quote(text) if len(text) <= LONGEST_CITED else f"({len(text):,} characters)"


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

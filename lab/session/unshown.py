"""Texts of which nothing is known: a script's strings and its values. Any of them may be a password."""

from collections.abc import Callable

from lab.screens.privacy.redaction import Redactor
from lab.tasks.sealed_texts import SHORTEST_REPEAT


class UnshownTexts:
    """Each is sealed, and stays so unless a stored screen shows it anyway."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._tokens: dict[str, str] = {}
        self._awaited: dict[str, str] = {}  # By text: how a digest would show it.

    def sealed(self, text: str) -> str:
        if len(text) < SHORTEST_REPEAT:
            return text
        if text not in self._tokens:
            self._tokens[text] = self._redactor.cipher.seal(text)
            self._awaited[text] = self._redactor.text(text).casefold()
        return self._tokens[text]

    def note_screen(self, digest: str) -> None:
        if self._awaited:
            shown = digest.casefold()
            self._awaited = {text: form for text, form in self._awaited.items() if form not in shown}

    def shown(self, is_harmless: Callable[[str], bool]) -> dict[str, str]:
        """Returns, by token, the texts that may be disclosed."""
        seen = self._tokens.keys() - self._awaited.keys()
        return {self._tokens[text]: text for text in sorted(seen) if is_harmless(text)}

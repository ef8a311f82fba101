"""Turns recorded text back into what a task file would say: `${name}` for an input, and all else literal."""

import re
from collections.abc import Collection, Iterable, Mapping

from lab.errors import Refused
from lab.screens.privacy.redaction import Redactor
from lab.screens.text import fold
from lab.screens.volatile import steady
from lab.tasks.placeholders import escape, fill, names_in

_SHORTEST_PART = 3  # Letters. "on" or "12" inside a longer text is chance, not an input.
_SHORTEST_NUMBER = 4


class Parameters:
    def __init__(self, inputs: Mapping[str, str], authored: Iterable[str], redactor: Redactor) -> None:
        """`authored` are texts that the task or the agent spelled out, so they need no token."""
        self._inputs, self._redactor = inputs, redactor
        self._plain = {hidden: text for text in authored if (hidden := redactor.text(text)) != text}
        self._row_names: set[str] = set()
        self._names: dict[str, list[str]] = {}
        for name, value in inputs.items():
            for spelling in {value, fold(value), redactor.text(value)} if fold(value) else ():
                self._names.setdefault(spelling, []).append(name)
        parts = sorted(filter(_is_distinctive, self._names), key=len, reverse=True)
        either = "|".join(map(re.escape, parts)) or "(?!)"
        # Not inside a longer word, number, address or double name; and a `$` before `${` would escape it.
        self._part = re.compile(rf"(?<![\w$])(?<!\w[-.@])(?:{either})(?!\w|[-.@]\w)")

    def names(self, text: str) -> bool:
        """Whether an input's value is all of the text, or a part that cannot be chance."""
        return fold(text) in self._names or bool(self._part.search(text))

    def source_of(self, template: str) -> str | None:
        """Returns the input that a literal text is a part of, or shares a word with, in any case."""
        text = "" if names_in(template) else fold(template).casefold()
        words = {word for word in text.split() if _is_distinctive(word)}
        for name, given in self._inputs.items():
            value = fold(given).casefold()
            if (_is_distinctive(text) and text in value) or words & {*value.split()}:
                return name
        return None

    def template(self, text: str, prefer: Collection[str] = (), *, short: bool = True) -> str:
        """With `short` off, a value such as "2" or "on" is taken for chance even as the whole text."""
        whole = next((each for each in (text, fold(text)) if each in self._names), None)
        if whole and (short or _is_distinctive(whole)):
            return self._placeholder(whole, prefer)
        if text in self._plain:
            return escape(self._plain[text])
        if "${" in text:
            return escape(text)
        parts = text.split(", ") if text in self._row_names else [text]
        return ", ".join(self._with_parts(part, prefer, whole=text in self._row_names) for part in parts)

    def note_row_name(self, text: str) -> None:
        """Keeps part of this name from becoming a parameter: a search for Phil may lead to Phil Chen."""
        self._row_names.add(text)

    def _with_parts(self, text: str, prefer: Collection[str], *, whole: bool) -> str:
        if whole and any(map(str.isalnum, self._part.sub("", text))):
            return text
        return self._part.sub(lambda found: self._placeholder(found[0], prefer), text)

    def title(self, text: str, prefer: Collection[str]) -> str:
        return self.template(text if self.names(text) else steady(text), prefer, short=False)

    def hidden(self, text: str) -> str:
        """Returns the text as a stored screen would show it."""
        return self._redactor.text(text)

    def as_shown(self, template: str) -> str:
        """Reverses `template`."""
        return self.hidden(self.filled(template))

    def filled(self, template: str) -> str:
        later = {name: f"${{{name}}}" for name in names_in(template)}  # Only a session has their values.
        return str(fill(template, later | dict(self._inputs)))

    def _placeholder(self, value: str, prefer: Collection[str]) -> str:
        names = self._names[value]
        names = [name for name in names if name in prefer] or names
        if len(names) > 1:
            raise Refused(
                f"The inputs {names[0]} and {names[1]} had the same value, so the recording cannot say "
                "which one a step meant. Record the task with a different value for each.",
                code="ambiguous_input",
            )
        return f"${{{names[0]}}}"


def _is_distinctive(value: str) -> bool:
    letters, digits = sum(map(str.isalpha, value)), sum(map(str.isdigit, value))
    return letters >= _SHORTEST_PART or letters + digits >= _SHORTEST_NUMBER

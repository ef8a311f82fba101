"""Requests and answers as people may see them. Nothing that is sealed is shown except through this."""

import json
import re
from typing import Any
from urllib.parse import unquote, unquote_plus

import msgspec

from lab.network.exchanges import Headers, Message
from lab.screens.privacy.credentials import credentials_in, names_a_credential
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets
from lab.screens.privacy.spans import Span

LARGEST_SHOWN = 200_000  # Bytes. A body is redacted whole or not shown, since a cut could bare a secret.
LONGEST_TEXT = 20_000
_ALSO_PRIVATE = re.compile(r"(?:session(?:[_-]?id)?|(?<![a-z])(?:sid|sig|otp|cv[vc]2?)|signature)$", re.I)
_ADDRESSES = ("location", "referer", "content-location")
_CODE = re.compile(r"(?:java|ecma)script|css|wasm|^(?:image|font|audio|video)/")
_PRIVATE_INPUT = re.compile(r"<(?:input|meta)\b[^<>]{0,2000}>", re.I)
_SCRIPT = re.compile(r"(<script\b[^<>]{0,2000}>)(?!</script).+?(?=</script|\Z)", re.I | re.S)
_ATTRIBUTE = re.compile(r"""\b(name|type|value|content)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.I)


class Hidden(msgspec.Struct, frozen=True):
    """What a session hid besides the defaults. Whoever shows its traffic hides the same."""

    values: list[tuple[str, str]] = []  # Each with its name.
    patterns: list[str] = []
    reveal: list[str] = []


class Censor:
    """Hides what a screen would hide, the session's secrets, and any value that is named as a credential."""

    def __init__(self, key: bytes, hidden: Hidden) -> None:
        self._key, self._hidden = key, hidden
        self._redactor = Redactor(key, Secrets(), hidden.patterns, reveal=hidden.reveal)
        self._names = {value: name for name, value in reversed(hidden.values)}
        for name, value in hidden.values:
            self._redactor.hide_echoes(name, value)

    def together_with(self, other: "Censor") -> "Censor":
        """Returns one that hides all that either does."""
        one, two = self._hidden, other._hidden
        reveal = [kind for kind in one.reveal if kind in two.reveal]
        return Censor(self._key, Hidden(one.values + two.values, one.patterns + two.patterns, reveal))

    def text(self, text: str) -> str:
        if text in self._names:  # A secret too short to look for inside other text.
            return f"[secret:{self._names[text]}]"
        text = self._redactor.text(text)
        found = {each for each in credentials_in([], {"": text}) if not each.startswith("[")}
        if not found:
            return text
        pattern = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        return re.sub(pattern, lambda credential: self._token(credential[0]), text)

    def value(self, name: str, text: str) -> str:
        if text and _is_private(name):
            return f"[secret:{self._names[text]}]" if text in self._names else self._token(text)
        # A name says what its value is, as a label does on a screen.
        label, shown = f"{name[-64:]}: ", self.text(text)
        labelled = self._redactor.text(label + shown)
        return labelled.removeprefix(label) if labelled.startswith(label) else shown

    def field(self, name: str, text: str) -> str:
        """As `value`, for one of the fields by which requests are compared, which may be a whole page."""
        if len(text) > LARGEST_SHOWN:
            return f"[{len(text):,} characters]"
        return self.value(name, self._markup(text))

    def url(self, url: str) -> str:
        path, mark, query = url.partition("?")
        pairs = [[*map(unquote_plus, pair.partition("="))] for pair in query.split("&")]
        shown = "&".join(self.text(name) + sign + self.value(name, value) for name, sign, value in pairs)
        return self._redactor.text(self.text(unquote(path)) + mark + shown)

    def headers(self, headers: Headers) -> Headers:
        return [
            (self.text(name), self.url(value) if name.lower() in _ADDRESSES else self.value(name, value))
            for name, value in headers
        ]

    def body(self, message: Message) -> str | None:
        """Returns the body as text, or None for code, media, other binary data and what is too long."""
        if _CODE.search(message.media_type) or len(content := message.content()) > LARGEST_SHOWN:
            return None
        if (document := message.document()) is not None:
            shown = json.dumps(self._document("", document), indent=2, ensure_ascii=False)
        else:
            try:
                shown = self.text(self._markup(content.decode()))
            except UnicodeDecodeError:
                return None
        shown = shown.encode(errors="replace").decode()  # JSON can hold half a surrogate pair.
        return shown if len(shown) <= LONGEST_TEXT else f"{shown[:LONGEST_TEXT]}…"

    def _document(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            inherited = name if _is_private(name) else ""
            return {self.text(key): self._document(inherited or key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._document(name, item) for item in value]
        if value is None or isinstance(value, bool):
            return value
        shown = self.value(name, str(value))
        return value if shown == str(value) else shown

    def _markup(self, text: str) -> str:
        """Code is never shown, since it can hold a key in any form."""
        return _PRIVATE_INPUT.sub(self._input, _SCRIPT.sub(r"\1…", text))

    def _input(self, tag: re.Match[str]) -> str:
        """Hides the value of an HTML field that is named as a credential."""
        given = {each[1].lower(): each[2] or each[3] or each[4] or "" for each in _ATTRIBUTE.finditer(tag[0])}
        value = given.get("value") or given.get("content")
        is_private = _is_private(given.get("name", "")) or _is_private(given.get("type", ""))
        return tag[0].replace(value, self._token(value)) if value and is_private else tag[0]

    def _token(self, value: str) -> str:
        return self._redactor.token(Span(0, len(value), "hidden", value))


def _is_private(name: str) -> bool:
    """A name such as `body token.value` is private if any part of it is."""
    return any(names_a_credential(part) or _ALSO_PRIVATE.search(part[-64:]) for part in name.split("."))

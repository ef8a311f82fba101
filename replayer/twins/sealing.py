"""Keeps typed passwords and other hidden values out of a twin, and lets it recognise them all the same."""

import re
import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lab.errors import BadInput
from lab.screens.privacy.credentials import credentials_in
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import load_secrets
from lab.screens.privacy.tokens import SEALED_TOKEN, has_token
from lab.tasks.placeholders import map_texts
from lab.virtual.twin.graph import Gesture, seal, twin_key

_OFF_THE_MAP = "Until the twin is built with it, whatever follows from it is off the map."


class SecretMark(NamedTuple):
    """What a session recorded of a secret that it typed."""

    session_id: str
    text: str


class Sealer:
    """A seal is keyed by the redaction key, so a twin's file is no help in guessing what it stands for."""

    def __init__(self) -> None:
        self._redaction_key = redaction_key()
        self.key_id, self.salt = key_id(self._redaction_key), secrets.token_hex(16)
        self._key = twin_key(self._redaction_key, self.salt)
        self.key_check = seal(self._key, self.salt)
        self.redactor = Redactor(self._redaction_key)
        self.warnings: dict[str, None] = {}

    def use_rules(
        self, patterns: Sequence[str], secret_names: Sequence[str] = (), reveal: Sequence[str] = ()
    ) -> None:
        """Takes the redaction rules of the next recording."""
        self.redactor = Redactor(self._redaction_key, load_secrets(secret_names), patterns, reveal=reveal)

    def unsealed(self, written: Any) -> Any:
        """Returns recorded JSON with its sealed values, which are kept out of the twin from now on."""

        def value_of(token: re.Match[str]) -> str:
            value = self.redactor.cipher.open(token[0])
            if value == token[0]:
                cause = "A recording holds a value that was sealed under another redaction key."
                self.warnings[f"{cause} {_OFF_THE_MAP}"] = None
            elif self.redacted(value) == value:
                self.redactor.hide_echoes("typed", value)
            return value

        return map_texts(written, partial(SEALED_TOKEN.sub, value_of))

    def redacted(self, text: str) -> str:
        return self.redactor.text(text)

    def hides_any(self, value: object) -> bool:
        """Whether redaction would change it. Ask before it becomes JSON, whose escapes hide matches."""
        return bool(self.redactor.json(value) != value)

    def has_private_argument(self, arguments: Sequence[str]) -> bool:
        """Whether one of these launch arguments holds a hidden value or a credential."""
        return self.hides_any(list(arguments)) or any(credentials_in(arguments, {}))

    def with_text(self, gesture: Gesture, text: str, *, private: bool = False) -> Gesture:
        """Returns the gesture with its text, or with a keyed hash of it if any part is private."""
        if has_token(text) or SEALED_TOKEN.search(text):  # Nothing that a client sends will match it.
            return replace(gesture, text=f"unknown {seal(self._key, text)}", sealed=True)
        if private or self.redacted(text) != text:
            return replace(gesture, text=seal(self._key, text), sealed=True)
        return replace(gesture, text=text)

    def with_secret(
        self, gesture: Gesture, name: str, lengths: Collection[int], mark: SecretMark | None
    ) -> Gesture:
        """Seals the secret's present value into the gesture, if it is the one that was recorded.

        Without a mark, all that is known of that one is the `lengths` that its field allows.
        """
        gesture = replace(gesture, secret=name)
        try:
            declared = load_secrets([name])
            value = declared.reveal(name)
            if mark:
                fits = Redactor(self._redaction_key, declared).mark_of(name, mark.session_id) == mark.text
                cause = f"The secret {name!r}, or the redaction key, is not the one that was recorded with."
            else:
                fits = not lengths or bool(
                    {len(value), len(value.encode("utf-16-le", "replace")) // 2} & {*lengths}
                )
                cause = f"The secret {name!r} does not have the length that a recording shows."
            if fits:
                return self.with_text(gesture, value, private=True)
        except BadInput as error:
            cause = str(error)
        self.warnings[f"{cause} {_OFF_THE_MAP}"] = None
        return replace(gesture, text=f"unknown {name}", sealed=True)

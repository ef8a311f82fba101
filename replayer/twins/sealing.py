"""Keeps typed passwords and other hidden values out of a twin, and lets it recognise them all the same."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace

from lab.errors import BadInput
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import load_secrets
from lab.screens.privacy.tokens import has_token
from lab.virtual.twin.graph import Gesture, seal, twin_key


class Sealer:
    """A seal is keyed by the redaction key, so a twin's file is no help in guessing what it stands for."""

    def __init__(self) -> None:
        self._redaction_key = redaction_key()
        self.key_id, self.salt = key_id(self._redaction_key), secrets.token_hex(16)
        self._key = twin_key(self._redaction_key, self.salt)
        self.key_check = seal(self._key, self.salt)
        self.redactor = Redactor(self._redaction_key)
        self.warnings: dict[str, None] = {}

    def hide(self, patterns: Sequence[str], secret_names: Sequence[str] = ()) -> None:
        """Takes the rules of the next recording."""
        self.redactor = Redactor(self._redaction_key, load_secrets(secret_names), patterns)

    def redacted(self, text: str) -> str:
        return self.redactor.text(text)

    def hides_any(self, value: object) -> bool:
        """Whether redaction would change it. Ask before it becomes JSON, whose escapes hide matches."""
        return bool(self.redactor.json(value) != value)

    def with_text(self, gesture: Gesture, text: str, *, private: bool = False) -> Gesture:
        if has_token(text):  # The recording hides what was really given.
            return replace(gesture, text=f"unknown {text}", sealed=True)
        if private or self.redacted(text) != text:
            return replace(gesture, text=seal(self._key, text), sealed=True)
        return replace(gesture, text=text)

    def with_secret(self, gesture: Gesture, name: str, lengths: Collection[int]) -> Gesture:
        """Seals the secret's present value into the gesture, since a recording holds only its name."""
        gesture = replace(gesture, secret=name)
        try:
            value = load_secrets([name]).reveal(name)
            if not lengths or {len(value), len(value.encode("utf-16-le", "replace")) // 2} & {*lengths}:
                return self.with_text(gesture, value, private=True)
            cause = f"The secret {name!r} does not have the length that a recording shows."
        except BadInput as error:
            cause = str(error)
        remedy = "Until the twin is built with it, whatever follows from it is off the map."
        self.warnings[f"{cause} {remedy}"] = None
        return replace(gesture, text=f"unknown {name}", sealed=True)

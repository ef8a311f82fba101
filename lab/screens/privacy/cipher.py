"""Encrypts a value into a `[sealed:...]` token under the redaction key, and opens it again."""

import base64
import hmac
import re
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from lab.errors import BadInput
from lab.screens.privacy.key import KEY_VARIABLE
from lab.screens.privacy.tokens import SEALED_TOKEN

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_PREFIX = "[sealed:"


class OtherKey(BadInput):
    code = "other_key"

    def __init__(self, holder: str) -> None:
        super().__init__(
            f"{holder} holds a password or a key that was sealed under another redaction key, or was "
            f"altered. Nothing was sent. Set {KEY_VARIABLE} to the key of the machine that recorded it, or "
            "run a task that gives the value itself."
        )


class Cipher:
    """AES-256-SIV (RFC 5297). It needs no nonce, so equal values get equal tokens and recordings compare."""

    def __init__(self, redaction_key: bytes) -> None:
        self._key = hmac.digest(redaction_key, b"simlab sealing", "sha512")

    def seal(self, value: str) -> str:
        """The value must not be empty."""
        sealed = self._siv.encrypt(value.encode(errors="surrogatepass"), None)
        return f"{_PREFIX}{base64.b32encode(sealed).decode().rstrip('=').lower()}]"

    def open(self, text: str) -> str:
        """Returns the text with each token replaced by its value. A token of another key stays as it is."""
        return SEALED_TOKEN.sub(self._value, text) if _PREFIX in text else text

    def seal_bytes(self, data: bytes) -> bytes:
        """The result cannot be passed off as a token, which an agent could have typed out."""
        return self._siv.encrypt(data, [b"bytes"])

    def open_bytes(self, sealed: bytes) -> bytes | None:
        """Returns None for what another key sealed, or what was altered."""
        return self._decrypted(sealed, [b"bytes"])

    def _decrypted(self, sealed: bytes, purpose: list[bytes] | None) -> bytes | None:
        from cryptography.exceptions import InvalidTag

        try:
            return self._siv.decrypt(sealed, purpose)
        except (InvalidTag, ValueError):
            return None

    def _value(self, token: re.Match[str]) -> str:
        letters = token[0][len(_PREFIX) : -1].upper()
        with suppress(ValueError):
            if value := self._decrypted(base64.b32decode(letters + "=" * (-len(letters) % 8)), None):
                return value.decode(errors="surrogatepass")
        return token[0]

    @cached_property
    def _siv(self) -> "AESSIV":
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(self._key)

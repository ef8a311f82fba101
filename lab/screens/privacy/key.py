"""The key behind redaction tokens. It belongs to a user or a team and never enters a store."""

import hmac
import os

from lab.errors import BadInput
from lab.private_files import key_file

KEY_VARIABLE = "SIMLAB_REDACTION_KEY"
SHORTEST_KEY = 16


def redaction_key() -> bytes:
    """The variable if it is set, else this user's key file, whose text also works as the variable."""
    if shared := os.environ.get(KEY_VARIABLE):
        return _checked(os.fsencode(shared), KEY_VARIABLE)
    try:
        path = key_file("redaction.key")
        return _checked(path.read_bytes(), str(path))
    except OSError as error:
        raise BadInput(
            f"The redaction key cannot be read or made: {error}. "
            f"Point SIMLAB_HOME at a folder you can write to, or set {KEY_VARIABLE}."
        ) from error


def key_id(key: bytes) -> str:
    """Tells whether two recordings used one key. Safe to store."""
    return hmac.digest(key, b"simlab key id", "sha256").hex()[:16]


def _checked(text: bytes, place: str) -> bytes:
    key = text.strip()
    if len(key) < SHORTEST_KEY:
        raise BadInput(
            f"The redaction key in {place} is shorter than {SHORTEST_KEY} characters, so hidden values "
            "could be guessed. Replace it with the output of `openssl rand -hex 32`."
        )
    return key

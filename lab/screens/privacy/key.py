"""The key behind redaction tokens. It belongs to a user or a team and never enters a store."""

import hmac
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from lab.errors import BadInput
from lab.home import lab_home

KEY_VARIABLE = "SIMLAB_REDACTION_KEY"
SHORTEST_KEY = 16


def redaction_key() -> bytes:
    """The variable if it is set, else this user's key file, whose text also works as the variable."""
    if shared := os.environ.get(KEY_VARIABLE):
        return _checked(os.fsencode(shared), KEY_VARIABLE)
    try:
        path = lab_home() / "redaction.key"
        if not path.exists():
            _create(path)
        return _checked(path.read_bytes(), str(path))
    except OSError as error:
        raise BadInput(
            f"The redaction key cannot be read or made: {error}. "
            f"Point SIMLAB_HOME at a folder you can write to, or set {KEY_VARIABLE}."
        ) from error


def key_id(key: bytes) -> str:
    """Tells whether two recordings used one key. Safe to store."""
    return hmac.digest(key, b"simlab key id", "sha256").hex()[:16]


def _create(path: Path) -> None:
    # The file appears whole or not at all, and the first of several racing processes wins.
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(os.urandom(32).hex().encode() + b"\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


def _checked(text: bytes, place: str) -> bytes:
    key = text.strip()
    if len(key) < SHORTEST_KEY:
        raise BadInput(
            f"The redaction key in {place} is shorter than {SHORTEST_KEY} characters, so hidden values "
            "could be guessed. Replace it with the output of `openssl rand -hex 32`."
        )
    return key

"""Approvers' Ed25519 keys, and the rosters of the approvers and the machines that this one trusts."""

import getpass
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from lab.errors import BadInput, Refused
from lab.home import lab_home
from lab.private_files import write_private
from replayer.graduation.records import Record, Signature, Value

SHORTEST_PASSPHRASE = 10
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,39}")
_PUBLIC_KEY = re.compile(r"(ed25519|machine):[0-9a-f]{64}")
Kind = Literal["pub", "machine"]  # An approver, or a machine that may only vouch for its runs.


class _KeyFile(Value):
    salt: str
    private: str


@dataclass(frozen=True, slots=True)
class Approver:
    """An unlocked key. It exists only in the memory of the command that asked for its passphrase."""

    name: str
    _key: Ed25519PrivateKey = field(repr=False)

    @property
    def public_key(self) -> str:
        return f"ed25519:{self._key.public_key().public_bytes_raw().hex()}"

    def sign(self, record: Record) -> Signature:
        return Signature(key=self.public_key, value=self._key.sign(record.digest.encode()).hex())

    def require_trusted(self) -> None:
        if roster().get(self.name) != self.public_key:
            raise Refused(
                f"{self.name} is not a trusted approver on this machine. One who is can run: "
                f"simlab flow trust {self.name} {self.public_key}",
                code="untrusted_approver",
            )


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"user {os.getuid()}"


def signed_by(record: Record, signature: Signature, kind: Kind = "pub") -> str | None:
    """The trusted approver, or machine, that signed exactly this record, if any."""
    name = next((name for name, key in roster(kind).items() if key == signature.key), None)
    return name if is_genuine(record, signature) else None


def is_genuine(record: Record, signature: Signature) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signature.key.partition(":")[2]))
        key.verify(bytes.fromhex(signature.value), record.digest.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


def roster(kind: Kind = "pub") -> dict[str, str]:
    """Public keys by name."""
    files = sorted(_folder().glob(f"*.{kind}"))
    return {path.stem: path.read_text(errors="replace").strip() for path in files}


def require_trustable(name: str, public_key: str) -> None:
    _path(name, "pub")
    if not _PUBLIC_KEY.fullmatch(public_key):
        raise BadInput(
            "A public key is ed25519: and 64 hex digits, or machine: and as many, "
            "as `simlab flow keygen` prints it."
        )
    for other, key in (roster() | roster("machine")).items():
        if name == other or public_key[-64:] == key[-64:]:  # No key is both an approver's and a machine's.
            raise BadInput(f"{other} is trusted already. To change that: simlab flow trust {other} --remove")


def trust(name: str, public_key: str, *, by: Approver | None) -> None:
    """Adds an approver or a machine. But for the first approver, `by` must be a trusted one."""
    require_trustable(name, public_key)
    is_a_machine = public_key.startswith("machine:")
    if by:
        by.require_trusted()
    elif roster() or is_a_machine:
        raise Refused("Only a trusted approver can add another.", code="untrusted_approver")
    _create(_path(name, "machine" if is_a_machine else "pub"), f"{public_key}\n")


def distrust(name: str, *, by: Approver) -> None:
    by.require_trusted()
    kind = "machine" if name in roster("machine") else "pub"
    if kind == "pub" and name not in roster():
        raise BadInput(f"{name} is not a trusted approver. `simlab flow trust` lists those who are.")
    if kind == "pub" and len(roster()) == 1:  # An empty roster would take whoever came next.
        raise Refused(f"{name} is the only trusted approver. Add another first.")
    _path(name, kind).unlink()


def require_no_key(name: str) -> None:
    if _path(name, "key").exists():
        raise BadInput(f"{name} has a key already, and it is never replaced. Choose another name.")


def require_long_enough(passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise BadInput(f"No key was made. A passphrase needs at least {SHORTEST_PASSPHRASE} characters.")


def make_key(name: str, passphrase: str) -> Approver:
    require_no_key(name)
    require_long_enough(passphrase)
    key, salt = Ed25519PrivateKey.generate(), os.urandom(16)
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(_stretched(passphrase, salt)),
    )
    _create(_path(name, "key"), _KeyFile(salt=salt.hex(), private=private.decode()).model_dump_json())
    return Approver(name, key)


def key_holder(name: str | None) -> str:
    """Whose passphrase to ask for: the one named, or the only trusted approver with a key here."""
    names = [each for each in roster() if (_folder() / f"{each}.key").exists()]
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    if not names:
        raise Refused(
            "No trusted approver has a key on this machine. Make one with: simlab flow keygen NAME",
            code="no_approver",
        )
    raise Refused(f"Name the approver with --approver: {', '.join(names)}.", code="no_approver")


def unlock(name: str, passphrase: str) -> Approver:
    path = _path(name, "key")
    try:
        stored = _KeyFile.model_validate_json(path.read_bytes())
    except ValueError:
        raise BadInput(f"{path} is damaged. Restore it, or make a key under another name.") from None
    try:
        password = _stretched(passphrase, bytes.fromhex(stored.salt))
        key = serialization.load_pem_private_key(stored.private.encode(), password)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise Refused(f"That passphrase does not open {path}. Nothing was signed.", code="wrong_passphrase")
    return Approver(name, key)


def _stretched(passphrase: str, salt: bytes) -> bytes:
    """Stretches the passphrase, since the PEM format's own key derivation is too quick."""
    return Scrypt(salt, length=32, n=2**16, r=8, p=2).derive(passphrase.encode()).hex().encode()


def _create(path: Path, text: str) -> None:
    write_private(path, text, overwrite=False)


def _path(name: str, suffix: str) -> Path:
    if not _NAME.fullmatch(name):
        raise BadInput("An approver's name is up to 40 small letters, digits, dots, dashes and underscores.")
    _folder().mkdir(mode=0o700, exist_ok=True)
    return _folder() / f"{name}.{suffix}"


def _folder() -> Path:
    return lab_home() / "approvers"

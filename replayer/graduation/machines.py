"""Machines' keys. One vouches for the vetting runs that its machine made, and for nothing else."""

import hashlib
import os
import re

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from lab.errors import BadInput
from lab.private_files import key_file
from lab.screens.privacy.secrets import EVIDENCE_KEY
from replayer.graduation.records import Record, Signature


def own_public_key() -> str:
    return f"machine:{_own_key().public_key().public_bytes_raw().hex()}"


def vouch(record: Record) -> Signature:
    return Signature(key=own_public_key(), value=_own_key().sign(record.digest.encode()).hex())


def _own_key() -> Ed25519PrivateKey:
    """It has no passphrase, since CI has no person. A runner that is thrown away gets it as a variable."""
    seed = (os.environ.get(EVIDENCE_KEY) or key_file("evidence.key").read_text(errors="replace")).strip()
    if not re.fullmatch("[0-9a-fA-F]{64}", seed):
        raise BadInput(f"{EVIDENCE_KEY}, or else evidence.key, needs 64 hex digits: `openssl rand -hex 32`.")
    return Ed25519PrivateKey.from_private_bytes(
        hashlib.sha256(b"simlab machine" + bytes.fromhex(seed)).digest()
    )

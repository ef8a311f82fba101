"""Promotions and revocations as signed files. Each has a name of its own, so a folder of them merges."""

import re
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lab.errors import BadInput, Refused
from lab.private_files import write_private
from replayer.graduation.approvers import is_genuine, signed_by
from replayer.graduation.ledger import Entry, enter_all
from replayer.graduation.records import SignedPromotion, SignedRevocation

Signed = SignedPromotion | SignedRevocation
LARGEST_FILE = 2**22
_SIGNED: TypeAdapter[Signed] = TypeAdapter(Signed)


def write_into(folder: Path, signed: Signed) -> None:
    record = signed.promotion if isinstance(signed, SignedPromotion) else signed.revocation
    name = re.sub(r"[^\w-]+", "-", record.name, flags=re.ASCII).strip("-")[:60] or "flow"
    folder.mkdir(parents=True, exist_ok=True)
    write_private(
        folder / f"{name}.{record.purpose}.{record.digest[:12]}.json", signed.model_dump_json(indent=2)
    )


def accept(path: Path) -> list[str]:
    """Enters a file, or a folder's files, all or none. Returns a note on each that was passed over.

    In a folder, that is a genuine promotion by an approver who is not trusted here. Any other fault refuses
    the folder, since the file could be a revocation.
    """
    found: list[Entry] = []
    notes = []
    for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
        signed = _read(file)
        record = signed.promotion if isinstance(signed, SignedPromotion) else signed.revocation
        if signed_by(record, signed.signature):
            found.append(signed if isinstance(signed, SignedPromotion) else signed.revocation)
        elif file != path and isinstance(signed, SignedPromotion) and is_genuine(record, signed.signature):
            notes.append(f"{file} was passed over, since this machine does not trust its approver.")
        else:
            raise Refused(
                f"{file} has been changed, or was not signed by an approver whom this machine trusts. "
                "Nothing was taken. `simlab flow trust` lists them.",
                code="untrusted_approver",
            )
    enter_all(found)
    return notes


def _read(path: Path) -> Signed:
    try:
        with path.open("rb") as file:
            return _SIGNED.validate_json(file.read(LARGEST_FILE))
    except ValidationError:
        raise BadInput(f"{path} is not a promotion or a revocation as `simlab flow` writes them.") from None

"""Evidence files: a machine's vetting runs with their recordings, signed, for a reviewer elsewhere."""

import errno
import hashlib
import time
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from shutil import copyfileobj

from lab.errors import BadInput, Refused
from lab.private_files import write_private
from recorder.opening import scratch_beside
from recorder.store import Store
from recorder.transfer import export, import_file
from replayer.graduation import machines
from replayer.graduation.approvers import signed_by
from replayer.graduation.ledger import Entry, enter_all, entries
from replayer.graduation.listing import day_of, runs_under, standing_of
from replayer.graduation.records import (
    DAY,
    MOST_DAYS,
    Attempt,
    Receipt,
    SignedVetting,
    Unrest,
    Vetting,
)

RUNS, RECORDINGS = "vetting.json", "recordings.db"
LARGEST = {RUNS: 32 << 20, RECORDINGS: 8 << 30}


def write_evidence(flows: Sequence[str], store: Store, path: Path) -> None:
    """It holds each run that this machine has made of these flows under their latest conditions."""
    runs = []
    for flow in flows:
        own = tuple(run for run in standing_of(flow, "").runs if not run.attempt.machine)
        runs += runs_under(own[-1].attempt.conditions, own) if own else []
    query = "SELECT 1 FROM sessions WHERE id = ?"
    held = [run.attempt.session for run in runs if store.database.value(query, [run.attempt.session])]
    with scratch_beside(path) as scratch:
        export(store, held, recordings := scratch.with_name(f"_{scratch.name}"))
        vetting = Vetting(
            attempts=tuple(run.attempt.model_copy(update={"store": ""}) for run in runs),
            results=tuple(run.result for run in runs if run.result),
            unrest=tuple(each for flow in flows for each in entries(Unrest, flow, last=1)),
            recordings=_sha256(recordings),
            at=time.time(),
        )
        write_private(scratch, b"")
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                RUNS, SignedVetting(vetting=vetting, signature=machines.vouch(vetting)).model_dump_json()
            )
            archive.write(recordings, RECORDINGS)
        scratch.replace(path)


def accept_evidence(path: Path, store: Store) -> int:
    """Enters its runs in the ledger, all or none, and returns how many were new. Raises Refused."""
    try:
        with zipfile.ZipFile(path) as archive, scratch_beside(store.path) as recordings:
            if any(archive.getinfo(name).file_size > most for name, most in LARGEST.items()):
                raise BadInput(f"{path} is past the limits of 32 MB of runs and 8 GB of recordings.")
            with archive.open(RUNS) as runs:
                signed = SignedVetting.model_validate_json(runs.read(LARGEST[RUNS]))
            _require_fit(signed, path)  # Nothing else of it is unpacked before this.
            with archive.open(RECORDINGS) as packed, recordings.open("wb") as unpacked:
                copyfileobj(packed, unpacked)
            if _sha256(recordings) != signed.vetting.recordings:
                raise _refused(path, "its recordings are not those that were signed", "evidence_changed")
            imported = import_file(store, recordings)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # Not the archive's fault.
            raise
        raise BadInput(f"{path} is not evidence as `simlab flow vet --evidence` writes it.") from None
    for session in imported.added:
        store.pin(session, f"It is evidence from {path.name}.")
    return _enter(signed, store)


def _require_fit(signed: SignedVetting, path: Path) -> None:
    vetting, key = signed.vetting, signed.signature.key
    if signed_by(vetting, signed.signature, "machine") is None:
        why = "it has been changed, or no approver has trusted its machine. `simlab flow trust` lists those"
        raise _refused(path, why, "untrusted_machine")
    if not -300 < time.time() - vetting.at < MOST_DAYS * DAY:
        raise _refused(
            path, f"it is from {day_of(vetting.at)}, not the last {MOST_DAYS} days", "evidence_old"
        )
    for flow in {attempt.flow for attempt in vetting.attempts}:
        if later := [each for each in entries(Receipt, flow) if each.machine == key and each.at > vetting.at]:
            why = f"that machine has given later evidence of the same flows, on {day_of(later[-1].at)}"
            raise _refused(path, why, "evidence_old")


def _enter(signed: SignedVetting, store: Store) -> int:
    """A run that the ledger has is left as it is, so no file counts one twice or rewrites its result."""
    vetting, key = signed.vetting, signed.signature.key
    flows = {attempt.flow for attempt in vetting.attempts}
    known = {attempt.session for flow in flows for attempt in entries(Attempt, flow)}
    origin = {"machine": key, "store": str(store.path.absolute())}
    new = {
        each.session: each.model_copy(update=origin) for each in vetting.attempts if each.session not in known
    }
    found: list[Entry] = [*new.values(), *(each for each in vetting.results if each.session in new)]
    enter_all([*found, *vetting.unrest, *(Receipt(flow=flow, machine=key, at=vetting.at) for flow in flows)])
    return len(new)


def _refused(path: Path, why: str, code: str) -> Refused:
    return Refused(f"{path} does not count, since {why}. Nothing of it was taken.", code=code)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""Move sessions between stores. An export is itself a store."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from recorder import blobs, reading, schema, search
from recorder.captures import Prepared, Pruned
from recorder.database import Database, Row
from recorder.errors import BadStore, Damaged
from recorder.opening import scratch_beside
from recorder.quarantine import quarantined
from recorder.recording import add_session, remove_session
from recorder.store import Store
from recorder.verify import verify


@dataclass(frozen=True, slots=True, kw_only=True)
class Imported:
    added: list[str]
    already_here: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionRows:
    """All of a session but its trees, screenshots and blobs, as one store holds it."""

    session: Row
    batch: Row | None
    screens: list[Row]
    parts: dict[str, list[Row]]  # By table.


def export(store: Store, wanted: Sequence[str], path: Path) -> list[str]:
    """Write the sessions and batches named in `wanted` to a new file. Returns the sessions' ids."""
    if path.exists():
        raise BadStore(f"{path} exists already and was left as it is. Name a new file, or remove that one.")
    session_ids = sessions_named(store, wanted)
    if problems := verify(store, session_ids).problems:
        raise Damaged(
            f"Nothing was exported, because of damage. {problems[0]}. `simlab verify` lists it all."
        )
    with scratch_beside(path) as scratch:
        with Store.open(scratch, create=True) as target:
            for session_id in session_ids:
                _copy_session(store, target, session_id, imported=False)
            target.database.run("PRAGMA journal_mode = DELETE")  # One file, readable anywhere.
        target.path.rename(path)
    return session_ids


def sessions_named(store: Store, wanted: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(found for name in wanted for found in _sessions_named(store.database, name)))


def import_file(store: Store, path: Path) -> Imported:
    """Add the sessions of an untrusted store, each exactly once. A file with any fault adds none."""
    with quarantined(path, store.path) as source:
        # The file's copy of a screenshot that this store has is never used.
        if problems := verify(source, skip_frame=lambda frame: store.captures.pictures.has(frame)).problems:
            raise BadStore(
                f"Nothing was imported, because {path} is damaged. {problems[0]}. Export it again."
            )
        session_ids = source.database.column("SELECT id FROM sessions ORDER BY started_at, rowid")
        _refuse_other_batches(source.database, store.database)
        news = [
            session_id for session_id in session_ids if _is_news(source.database, store.database, session_id)
        ]
        added = {session_id for session_id in news if _copy_session(source, store, session_id, imported=True)}
    return Imported(
        added=[session_id for session_id in session_ids if session_id in added],
        already_here=[session_id for session_id in session_ids if session_id not in added],
    )


def _sessions_named(database: Database, wanted: str) -> list[str]:
    found, is_batch = reading.session_or_batch(database, wanted)
    if not is_batch:
        return [found]
    members = database.column(
        "SELECT id FROM sessions WHERE batch_id = ? ORDER BY started_at, rowid", [found]
    )
    if not members:
        raise BadStore(f"Batch {found} has no sessions, so there is nothing to export.")
    return members


def _refuse_other_batches(source: Database, target: Database) -> None:
    for batch in source.rows("SELECT id, hash FROM batches"):
        if target.value("SELECT hash != ? FROM batches WHERE id = ?", [batch["hash"], batch["id"]]):
            raise _clash(target, f"batch {batch['id']}")


def _is_news(source: Database, target: Database, session_id: str) -> bool:
    """Whether the target lacks the session, or imported it before it had ended."""
    tip = "SELECT chain_head, imported, verdict FROM sessions WHERE id = ?"
    ours, [theirs] = target.row(tip, [session_id]), source.rows(tip, [session_id])
    if ours is None:
        return True
    if _has_link(target, session_id, theirs["chain_head"]):
        return False
    if ours["imported"] and ours["verdict"] is None and _has_link(source, session_id, ours["chain_head"]):
        return True
    raise _clash(target, f"session {session_id}")


def _has_link(database: Database, session_id: str, link: str) -> bool:
    others = (f"SELECT 1 FROM {table} WHERE session_id = :id AND link = :link" for table in schema.LINKS)
    return bool(
        database.value(
            f"""SELECT 1 FROM sessions WHERE id = :id AND :link IN (chain_head, start_link, setting_link)
            UNION ALL SELECT 1 FROM steps WHERE session_id = :id AND :link IN (intent_link, outcome_link)
            UNION ALL {" UNION ALL ".join(others)} LIMIT 1""",
            {"id": session_id, "link": link},
        )
    )


def _clash(target: Database, what: str) -> BadStore:
    return BadStore(
        f"{target.path} already has a different {what}, which was left as it is. "
        "Import the file into another store with --db."
    )


def rows_of(source: Database, session_id: str) -> SessionRows | None:
    with source.snapshot():
        session = source.row("SELECT * FROM sessions WHERE id = ?", [session_id])
        if session is None:
            return None
        return SessionRows(
            session=session,
            batch=source.row("SELECT * FROM batches WHERE id = ?", [session["batch_id"]]),
            screens=reading.screens_of(source, session_id, "*"),
            parts={
                "steps": source.rows("SELECT * FROM steps WHERE session_id = ? ORDER BY id", [session_id]),
                **{table: reading.links(source, table, session_id) for table in schema.LINKS},
            },
        )


def _copy_session(source: Store, target: Store, session_id: str, *, imported: bool) -> bool:
    """Screens go first, outside the write lock; the session then appears in one transaction."""
    rows = rows_of(source.database, session_id)
    if rows is None:
        raise BadStore(f"Session {session_id} was pruned while it was being copied.")
    rows.session["imported"] = int(imported or rows.session["imported"])
    while True:
        try:
            for screen in rows.screens:
                _copy_screen(source, target, screen)
            for name in blobs.named_in(rows.parts):
                with target.transaction():
                    blobs.write(target.database, source.blob(name))
            with target.transaction():
                if not _is_news(source.database, target.database, session_id):
                    return False  # Another import was quicker.
                insert_session(target, rows)
                return True
        except Pruned:
            continue


def _copy_screen(source: Store, target: Store, screen: Row) -> None:
    if target.database.value("SELECT 1 FROM screens WHERE hash = ?", [screen["hash"]]):
        return
    if screen["frame"]:
        target.captures.pictures.copy_from(source.captures.pictures, screen["frame"])
    tree = source.database.value("SELECT data FROM trees WHERE hash = ?", [screen["tree"]])
    if tree is None:
        raise BadStore(f"Screen {screen['id']} was pruned while it was being copied.")
    with target.transaction():
        target.captures.write(Prepared(_no_id(screen), tree))


def insert_session(store: Store, rows: SessionRows) -> None:
    """Call in a transaction. Raises Pruned if the store lacks one of its trees, screenshots or blobs."""
    target, batch, session, parts = store.database, rows.batch, rows.session, rows.parts
    screen_ids = {screen["id"]: store.captures.write(Prepared(_no_id(screen))) for screen in rows.screens}
    if not all(target.value("SELECT 1 FROM blobs WHERE hash = ?", [name]) for name in blobs.named_in(parts)):
        raise Pruned
    if batch and not target.value("SELECT 1 FROM batches WHERE id = ?", [batch["id"]]):
        target.insert("batches", {**batch, "sessions": 0})
    remove_session(target, session["id"])  # Its unfinished copy, or the remains of a lost one.
    add_session(target, session)
    for step in parts["steps"]:
        shown = {column: screen_ids.get(step[column]) for column in ("before_id", "after_id")}
        target.insert("steps", _no_id(step) | shown)
        search.index_summary(target, step["summary"])
    for table in schema.LINKS:
        for row in parts[table]:
            row_id = target.insert(table, _no_id(row))
            if table == "attachments":
                search.index_log(target, row_id, row["text"])
    search.index_summary(target, session["reason"])


def _no_id(row: Row) -> Row:
    """Numbered ids belong to one store."""
    return {column: value for column, value in row.items() if column != "id"}

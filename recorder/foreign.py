"""Refuse what would act by itself in a store that someone else made."""

import os
import sqlite3
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from recorder import schema
from recorder.database import Database
from recorder.errors import BadStore, Damaged

_JOURNAL_MARK = bytes.fromhex("d9d505f920a163d7")


class Table(NamedTuple):
    sql: str
    columns: frozenset[str]


def refuse_foreign_journal(journal: Path) -> None:
    """A journal that ends in SQLite's mark names another file, which SQLite deletes as it rolls back."""
    if journal.is_file():
        with suppress(OSError), journal.open("rb") as file:  # It may have just been committed.
            file.seek(-len(_JOURNAL_MARK), os.SEEK_END)
            if file.read() == _JOURNAL_MARK:
                raise BadStore(f"{journal} was not made by simlab, and could delete other files. Remove it.")


def refuse_foreign_code(database: Database, version: int, *, writing: bool) -> None:
    """No view, trigger or computed column may run when simlab's tables are used."""
    ours = _tables_of(tuple(schema.MIGRATIONS[:version]))
    for found in database.rows(
        "SELECT type, name, lower(tbl_name) AS owner, CAST(sql AS TEXT) AS sql FROM sqlite_master"
    ):
        if found["owner"] not in ours or found["type"] == "index":
            continue
        if found["type"] == "trigger":
            if writing:
                raise BadStore(
                    f"{database.path} has a trigger that simlab did not make, {found['name']!r}. Drop it, "
                    "or copy the sessions to another store with `simlab import`."
                )
        elif not _holds_plain_columns(database, found["owner"], found["sql"], ours[found["owner"]]):
            raise Damaged(
                f"{database.path} is damaged: its table {found['owner']} is not as simlab makes it. "
                "Restore it from a copy."
            )


def refuse_taken_names(database: Database, version: int) -> None:
    """What its owner added to an older store may not have a name that a later format uses."""
    then, now = _tables_of(tuple(schema.MIGRATIONS[:version])), _tables_of(tuple(schema.MIGRATIONS))
    with database.snapshot():
        if database.value("PRAGMA user_version") != version:
            return  # Another process has upgraded it.
        taken = list(
            (now.keys() - then.keys()) & set(database.column("SELECT lower(name) FROM sqlite_master"))
        )
        for table in then.keys() & now.keys():
            if added := now[table].columns - then[table].columns:
                columns = database.column("SELECT lower(name) FROM pragma_table_info(?)", [table])
                taken += [f"{table}.{column}" for column in added.intersection(columns)]
    if taken:
        raise BadStore(
            f"{database.path} has {', '.join(sorted(taken))}, which simlab did not make and now needs. "
            "It was left untouched. Rename that, for example with sqlite-utils."
        )


def _holds_plain_columns(database: Database, table: str, sql: str, ours: Table) -> bool:
    """Its owner may have added columns, as long as none is computed."""
    if sql == ours.sql:
        return True
    if not (sql.startswith("CREATE TABLE") and ours.sql.startswith("CREATE TABLE")):
        return False
    columns = database.rows(f"PRAGMA table_xinfo({table})")
    return ours.columns <= {each["name"] for each in columns} and not any(each["hidden"] for each in columns)


@cache
def _tables_of(scripts: tuple[str, ...]) -> dict[str, Table]:
    """The tables that these migrations make."""
    with closing(sqlite3.connect(":memory:")) as blank:
        blank.executescript("\n".join(scripts))
        return {
            name: Table(sql, frozenset(each[1] for each in blank.execute(f"PRAGMA table_info({name})")))
            for name, sql in blank.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        }

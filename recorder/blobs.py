"""The bytes of attachments and sealed values. Equal ones are kept once, under their hash."""

import hashlib

from recorder import rows
from recorder.database import Database, Row
from recorder.errors import Damaged, StoreError


def write(database: Database, data: bytes) -> str:
    """Returns the hash. Call in the transaction that writes the row which refers to it."""
    if len(data) > rows.MAX_VALUE_BYTES:
        raise StoreError(
            f"A value of {len(data):,} bytes is past the store's limit of {rows.MAX_VALUE_BYTES >> 20} MB. "
            "It was not recorded. Record it in parts."
        )
    name = hashlib.sha256(data).hexdigest()
    database.run("INSERT OR IGNORE INTO blobs VALUES (?, ?)", [name, data])
    return name


def find(database: Database, name: str) -> bytes | None:
    """Returns None if it is missing or altered."""
    data = database.value("SELECT data FROM blobs WHERE hash = ?", [name])
    return data if isinstance(data, bytes) and hashlib.sha256(data).hexdigest() == name else None


def read(database: Database, name: str) -> bytes:
    data = find(database, name)
    if data is None:
        raise Damaged("An attachment or sealed value is lost or altered. `simlab verify` lists the damage.")
    return data


def named_in(parts: dict[str, list[Row]]) -> list[str]:
    """The hashes that a session's rows, by table, refer to."""
    return sorted(
        {row["blob"] for table in ("attachments", "sealed") for row in parts[table] if row.get("blob")}
    )

"""Reads rows from a system of record. Nothing here writes, follows a redirect or runs a task's code."""

import plistlib
import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from lab.devices.provider import Controls
from lab.errors import LabError
from lab.policy.scope.values import Row, flatten, read_json, unique
from lab.policy.scope.violations import BadReadBack
from lab.screens.privacy.secrets import Secrets
from lab.tasks.checks import Source, State
from lab.tasks.scope import RECORD, ReadBack

LARGEST_SOURCE = 32 * 2**20
MOST_ROWS = 100_000
READ_SECONDS = 30
_FAILURES = (ValueError, TypeError, OSError, RecursionError, sqlite3.Error, httpx.HTTPError, httpx.InvalidURL)
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


def read_rows(source: ReadBack, record: str, data_folder: str | None, secrets: Secrets) -> list[Row]:
    try:
        rows = _read(source, record, data_folder, secrets, must_exist=source.expect == "update")
    except _FAILURES as error:
        raise unreadable(source, str(error) or type(error).__name__) from None
    if source.key and not all(source.key in row for row in rows):
        raise unreadable(source, f"a row has no column {source.key!r}")
    if not source.key and source.expect == "update" and len(rows) > 1:
        raise unreadable(source, "it holds several rows, and no `key` tells them apart")
    return [{name: value for name, value in row.items() if name not in source.ignore} for row in rows]


def read_state(check: State, app: str, controls: Controls | None, secrets: Secrets) -> list[Row]:
    """Raises LabError if the rows cannot be read, which is no fault of the app's."""
    app = check.app or app
    try:
        if check.location:
            folder = controls.data_folder(app) if check.file and controls else None
            # A misspelt file must not prove that a row has gone.
            return _read(
                check, "", folder, secrets, must_exist=check.count == 0 or not (check.where or check.equals)
            )
        data = controls.built_in_data(app) if controls else None
        if data is None:
            raise ValueError("only a virtual phone's built-in apps need no `http`, `file` or `database`")
        return [flatten(row) for row in _rows_in(data, check.rows)]
    except _FAILURES as error:
        raise LabError(
            f"{check.location or f'The data of {app}'} cannot be read ({error or type(error).__name__}), "
            "so nothing is proved. Check `state`.",
            code="unreadable",
        ) from None


def unreadable(source: ReadBack, why: str) -> BadReadBack:
    return BadReadBack(
        "unreadable",
        f"{source.location} cannot be read back ({why}), so nothing is proved. Check `read_back`.",
    )


def _read(
    source: Source, record: str, folder: str | None, secrets: Secrets, *, must_exist: bool
) -> list[Row]:
    if source.http:
        url = source.http.replace(RECORD, quote(record, safe=""))
        token = secrets.reveal(source.bearer) if source.bearer else None
        found = _rows_in(read_json(_fetch(url, token)), source.rows)
    elif source.database:
        found = _select(Path(source.database), source.sql or "", record)
    else:
        found = _from_app(source, record, folder, must_exist)
    return [flatten(row) for row in found]


def _fetch(url: str, token: str | None) -> bytes:
    # Uncompressed, so that the limit on its size is one on memory too.
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", "Cache-Control": "no-cache"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    deadline, body = time.monotonic() + READ_SECONDS, bytearray()
    secure = url.lower().startswith("https:")  # Plain HTTP need not wait for certificates to load.
    with (
        httpx.Client(
            transport=httpx.HTTPTransport(verify=secure), trust_env=False, timeout=READ_SECONDS
        ) as client,
        client.stream("GET", url, headers=headers) as response,
    ):
        if response.status_code != 200:
            raise ValueError(f"it answered {response.status_code}")
        if "next" in response.links:
            raise ValueError("it answered with one page of several")
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > LARGEST_SOURCE or time.monotonic() > deadline:
                raise ValueError(f"it is larger than 32 MB, or took over {READ_SECONDS} s")
    return bytes(body)


def _from_app(
    source: Source, record: str, data_folder: str | None, must_exist: bool
) -> list[Mapping[str, Any]]:
    if data_folder is None:
        raise ValueError("the lab cannot reach this device's files")
    folder = Path(data_folder).resolve()
    path = (folder / (source.file or "")).resolve()
    if not path.is_relative_to(folder):
        raise ValueError("it is a link out of the app's data")
    if not (must_exist or path.exists()):
        return []  # Many apps make the file with their first save.
    if source.sql:
        return _select(path, source.sql, record)
    if not path.is_file() or path.stat().st_size > LARGEST_SOURCE:
        raise ValueError("there is no such file, or it is larger than 32 MB")
    parse = _read_plist if path.suffix == ".plist" else read_json
    return _rows_in(parse(path.read_bytes()), source.rows)


def _read_plist(content: bytes) -> Any:
    try:
        document = plistlib.loads(content)
    except Exception:  # For damaged XML, plistlib raises whatever its handlers run into.
        raise ValueError("it is not a property list") from None
    # A binary one can hold the same part many times over, so a small file may stand for a huge document.
    room, parts = LARGEST_SOURCE, [document]
    while parts:
        part = parts.pop()
        inner = [*part, *part.values()] if isinstance(part, dict) else part if isinstance(part, list) else []
        room -= len(part) if isinstance(part, str | bytes) else 16 * len(inner)
        if room < 0:
            raise ValueError("it stands for more than 32 MB")
        parts += inner
    return document


def _rows_in(document: Any, path: str | None) -> list[Mapping[str, Any]]:
    for name in path.split(".") if path else ():
        if not isinstance(document, dict) or name not in document:
            raise ValueError(f"it has no {path!r}")
        document = document[name]
    rows = document if isinstance(document, list) else [document]
    if len(rows) > MOST_ROWS or not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"it is neither an object nor a list of up to {MOST_ROWS:,} objects")
    return rows


def _select(path: Path, sql: str, record: str) -> list[Mapping[str, Any]]:
    if not path.is_file():
        raise ValueError("there is no such file")
    deadline = time.monotonic() + READ_SECONDS
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        # A read-only connection could still make files, by ATTACH or VACUUM INTO.
        database.set_authorizer(
            lambda what, *_: sqlite3.SQLITE_OK if what in _READING else sqlite3.SQLITE_DENY
        )
        database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_SOURCE)
        cursor = database.execute(sql, {"record": record})
        if cursor.description is None:
            raise ValueError("`sql` is not a SELECT")
        columns = list(unique((column[0], None) for column in cursor.description))
        rows: list[Mapping[str, Any]] = []
        size = 0
        for row in cursor:
            size += sum(len(value) if isinstance(value, str | bytes) else 8 for value in row)
            if len(rows) == MOST_ROWS or size > LARGEST_SOURCE:
                raise ValueError(f"it gives more than {MOST_ROWS:,} rows or 32 MB")
            rows.append(dict(zip(columns, row, strict=True)))
    return rows

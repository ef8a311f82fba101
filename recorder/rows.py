"""Records to rows and back. A value leaves here exactly as SQLite will return it, so it can be hashed."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import msgspec

from recorder import upgrading
from recorder.database import Row
from recorder.errors import Damaged, StoreError
from recorder.records import (
    Batch,
    CommandResult,
    Environment,
    Event,
    Intent,
    Judgement,
    Outcome,
    RecordedStep,
    ResolvedTarget,
    Session,
    SessionStart,
    Status,
    StoredScreen,
    WaitEntry,
)

T = TypeVar("T")

MAX_VALUE_BYTES = 64 << 20


def utf8(value: str) -> bytes:
    """Half an emoji, which a cut-off label can hold and UTF-8 cannot, is kept as its JSON escape."""
    data = value.encode(errors="backslashreplace")
    if len(data) > MAX_VALUE_BYTES:
        raise StoreError(
            f"A text of {len(data) >> 20} MB is past the store's limit of {MAX_VALUE_BYTES >> 20} MB."
        )
    return data


def text(value: str) -> str:
    return utf8(value).decode()


def to_json(value: object) -> str:
    return text(_encode(value))


def _as_dict(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, ResolvedTarget | WaitEntry | CommandResult):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    raise TypeError(f"A {type(value).__name__} cannot be stored as JSON.")


_encode = json.JSONEncoder(ensure_ascii=False, default=_as_dict).encode


def row_of(record: SessionStart | Environment | Intent | Outcome | Judgement, *, without: str = "") -> Row:
    """A column for each field."""
    return {each.name: _cell(getattr(record, each.name)) for each in fields(record) if each.name != without}


def _cell(value: object) -> object:
    if isinstance(value, str):
        return text(value)
    if isinstance(value, bool):
        return int(value)
    return value if value is None or isinstance(value, int | float) else to_json(value)


def batch_from(row: Row) -> Batch:
    return record_from(with_json(row, "spec"), Batch)


def session_from(row: Row) -> Session:
    row = upgrading.session(with_json(row, "task", "variant", "device", "evidence"))
    row["on"] = row["place"]
    environment, judgement = (None if row[column] is None else row for column in ("rule_of_two", "verdict"))
    return record_from(row | {"start": row, "environment": environment, "judgement": judgement}, Session)


def step_from(row: Row, screens: Mapping[int, StoredScreen]) -> RecordedStep:
    row = upgrading.step(with_json(row, "action", "aim", "timings", "result", "waits"))
    if row["status"] is None:
        row.update(
            status=Status.UNKNOWN, code="", message="", by_frame=False, timings={}, result={}, waits=()
        )
    row["before"], row["after"] = screens.get(row["before_id"]), screens.get(row["after_id"])
    return record_from(row, RecordedStep)


def event_from(row: Row) -> Event:
    return record_from(with_json(row, "data"), Event)


def record_from(row: Row | list[Row], kind: type[T]) -> T:
    """Each field comes from the column of its name, and has to be of its declared type."""
    try:
        return msgspec.convert(row, kind, strict=False)  # SQLite's booleans are numbers.
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise _unreadable(error) from error


def with_json(row: Row, *columns: str) -> Row:
    try:
        return row | {column: _from_json(row[column]) for column in columns if row.get(column) is not None}
    except (ValueError, TypeError, RecursionError) as error:
        raise _unreadable(error) from error


def _from_json(written: str) -> Any:
    try:
        return msgspec.json.decode(written)
    except msgspec.DecodeError:
        return json.loads(written)  # Five times slower, but it reads the NaN and half emoji that it writes.


def _unreadable(error: Exception) -> Damaged:
    return Damaged(f"A recorded value cannot be read ({error!s:.200}). `simlab verify` lists the damage.")

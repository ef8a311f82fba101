"""Rows of inputs, from a CSV or JSON file. Every value is text and keeps its spelling."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache
from itertools import islice, zip_longest
from pathlib import Path

from lab.batches.matrix import MOST_JOBS
from lab.errors import BadInput

MOST_BYTES = 10_000_000
MOST_COLUMNS = 1000
MOST_ABOVE = 50  # Lines above the header.

Row = dict[str, str]


def read_rows(path: Path, inputs: Collection[str] = ()) -> list[Row]:
    """A column takes the name of the one of `inputs` that differs from it only in case and spacing."""
    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise BadInput(f"{path} is larger than {MOST_BYTES // 10**6} MB. Split it into several batches.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: this is not UTF-8. Save it as UTF-8 (in Excel: CSV UTF-8).") from None
    named = _namer(inputs)
    is_json = path.suffix.lower() == ".json"
    rows = (
        _json_rows(path, text, named) if is_json else _csv_rows(path, _from_its_header(text, inputs), named)
    )
    if len(rows) > MOST_JOBS:
        raise BadInput(f"{path} has more than {MOST_JOBS:,} rows. Split it into several batches.")
    if not rows:
        raise BadInput(f"{path} has no rows of inputs. Name the inputs on its first line and add rows below.")
    return rows


def _namer(inputs: Collection[str]) -> Callable[[str], str]:
    def folded(name: str) -> str:
        return re.sub(r"[\s_-]+", "", name.casefold())

    counts = Counter(map(folded, inputs))
    spellings = {folded(name): name for name in inputs if counts[folded(name)] == 1}

    @cache
    def named(column: str) -> str:
        return spellings.get(folded(column), column)

    return named


def _from_its_header(text: str, inputs: Collection[str]) -> str:
    """Blanks a title or notes above the header, which is the line that names the most inputs.

    A line as wide as the header may be data, so it is dropped only if the header names nothing else.
    """
    named = _namer(inputs)
    lines = list(islice(io.StringIO(text, newline=""), MOST_ABOVE + 1))
    cells = [
        [each for each in (cell.strip(' "\r\n') for cell in re.split("[,;\t]", line)) if each]
        for line in lines
    ]
    ranks = [(len({named(each) for each in line} & set(inputs)), len(line)) for line in cells]
    matches, width = max(ranks, default=(0, 0))
    at = ranks.index((matches, width)) if matches else 0
    if matches < width and any(len(line) >= width for line in cells[:at]):
        return text
    return "\n" * at + text[sum(map(len, lines[:at])) :]


def _csv_rows(path: Path, text: str, named: Callable[[str], str]) -> list[Row]:
    # Input names hold none of these marks, so the header shows which one separates the columns.
    header = re.split("[\r\n]", text.lstrip(), maxsplit=1)[0]
    delimiter = max(",;\t", key=header.count)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    filled = ((reader.line_num, cells) for cells in reader if "".join(cells).strip())
    first = 1 if header.strip() == f"sep={delimiter}".strip() else 0  # Excel's way to name the separator.
    try:
        lines = list(islice(filled, first, first + MOST_JOBS + 2))
    except csv.Error as error:
        raise BadInput(
            f"{path}:{reader.line_num}: {error}. Check the quotes in and above that line."
        ) from None
    if not lines:
        return []
    (header_line, header_cells), *body = lines
    names = [named(cell.strip()) for cell in header_cells]
    while not names[-1]:
        names.pop()
    _check_names(f"{path}:{header_line}", names)
    return [_csv_row(f"{path}:{line}", names, cells, header_line) for line, cells in body]


def _csv_row(where: str, names: list[str], cells: list[str], header_line: int) -> Row:
    for column, (name, cell) in enumerate(zip_longest(names, cells), start=1):
        if name and cell is None:
            raise BadInput(f"{where}: there is no value for {name!r}. Add one, or an empty cell.")
        if not name and cell and cell.strip():
            raise BadInput(
                f"{where}: {cell!r} is in column {column}, which has no name on line {header_line}. "
                "The first line must name the inputs; a value that holds the separator needs double quotes."
            )
    return {name: cell.strip() for name, cell in zip(names, cells, strict=False) if name}


def _json_rows(path: Path, text: str, named: Callable[[str], str]) -> list[Row]:
    def distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
        _check_names(str(path), [named(name) for name, _ in pairs])
        return {named(name): value for name, value in pairs}

    try:
        document = json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=distinct)
    except json.JSONDecodeError as error:
        location = f"{path}:{error.lineno}:{error.colno}"
        raise BadInput(f"{location}: this is not JSON: {error.msg}. Correct it there.") from None
    except RecursionError:
        document = None
    if not isinstance(document, list) or not all(isinstance(row, dict) for row in document):
        raise BadInput(f'{path} must hold a list of objects, such as [{{"who": "Ada Park"}}].')
    for number, row in enumerate(document, start=1):
        for name, value in row.items():
            if isinstance(value, bool):
                row[name] = json.dumps(value)
            elif not isinstance(value, str):
                raise BadInput(f"{path}: row {number}: {name!r} must be text, a number, true or false.")
    return document


def _check_names(where: str, names: list[str]) -> None:
    if len(names) > MOST_COLUMNS:
        raise BadInput(f"{where}: there are more than {MOST_COLUMNS:,} columns. Keep those that tasks take.")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise BadInput(f"{where}: {name!r} is named {count} times. Keep one.")

"""Compares the rows read before and after with the one change that was declared.

Messages name columns and count rows. They never quote a value, since the agent may not have seen it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lab.policy.scope.values import Row, same
from lab.policy.scope.violations import BadReadBack, cited
from lab.tasks.scope import ReadBack

MISSING = "readback_refused.missing"
PARTIAL = "readback_refused.partial"


@dataclass(frozen=True, slots=True)
class Expectation:
    source: ReadBack
    record: str
    fields: Mapping[str, str]

    def own(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if self._is_own(row)]

    def holds_already(self, before: Sequence[Row]) -> bool:
        return self.source.expect == "update" and self._is_complete(self.own(before)[0])

    def check_start(self, before: Sequence[Row]) -> None:
        if self.source.expect == "update" and (count := len(self.own(before))) != 1:
            raise BadReadBack(
                "no_record" if count == 0 else "ambiguous_record",
                f"{count} rows of the read-back are the scope's `record`, and an update needs exactly one. "
                "The agent did nothing. Check `record` and `key`, or write `expect: add`.",
            )

    def check(self, before: Sequence[Row], after: Sequence[Row]) -> None:
        """Raises the gravest finding."""
        gone, new = _difference(before, after)
        if self.source.expect == "unchanged":
            if gone or new:
                raise _stray(f"{max(len(gone), len(new))} of the rows that should stay unchanged changed")
            return
        self._check_others(gone, new, saved=any(map(self._is_complete, self.own(new))))
        if self.source.expect == "add":
            self._check_added(self.own(gone), self.own(new))
        else:
            self._check_updated(self.own(before)[0], self.own(after))

    def _is_own(self, row: Row) -> bool:
        return not self.source.key or row[self.source.key] == self.record

    def _is_complete(self, row: Row) -> bool:
        return not self._lacking(row)

    def _lacking(self, row: Row) -> list[str]:
        return [name for name, value in self.fields.items() if not same(value, row.get(name))]

    def _check_others(self, gone: Sequence[Row], new: Sequence[Row], *, saved: bool) -> None:
        gone, new = ([row for row in rows if not self._is_own(row)] for rows in (gone, new))
        # Only a row that gained the declared values took the save.
        took_it = sum(map(self._is_complete, new)) > sum(map(self._is_complete, gone))
        if took_it and not saved:
            raise BadReadBack("wrong_record", "The declared values were saved to another record.")
        if took_it and len(new) > len(gone):
            raise BadReadBack("duplicate", "The declared values were also saved as a new record.")
        if gone or new:
            raise _stray(f"{max(len(gone), len(new))} of the other records changed")

    def _check_added(self, gone: Sequence[Row], new: Sequence[Row]) -> None:
        if gone:
            raise _stray(f"{len(gone)} of the record's earlier rows changed")
        if len(new) > 1:
            raise BadReadBack("duplicate", f"{len(new)} rows were added for the record, not one.")
        if not new:
            raise BadReadBack("missing", "No row was added for the record.")
        lacking = self._lacking(new[0])
        _require_all(lacking, [name for name in lacking if new[0].get(name)], something_saved=True)

    def _check_updated(self, old: Row, rows: Sequence[Row]) -> None:
        if not rows:
            raise _stray("the record was deleted")
        if len(rows) > 1:
            raise BadReadBack("duplicate", f"There are now {len(rows)} rows for the record, not one.")
        now = rows[0]
        changed = sorted(name for name in old.keys() | now.keys() if old.get(name) != now.get(name))
        if undeclared := [name for name in changed if name not in self.fields]:
            raise BadReadBack(
                "stray_field",
                f"The record changed in {_listed(undeclared)}, which the scope does not declare. "
                "Nothing was undone. List a column that changes by itself under `ignore`.",
            )
        lacking = self._lacking(now)
        _require_all(lacking, [name for name in lacking if name in changed], something_saved=bool(changed))


def _require_all(lacking: Sequence[str], wrong: Sequence[str], *, something_saved: bool) -> None:
    if wrong:
        raise BadReadBack("wrong_value", f"The record holds an undeclared value in {_listed(wrong)}.")
    if lacking and something_saved:
        raise BadReadBack("partial", f"Only part of the change was saved: not {_listed(lacking)}.")
    if lacking:
        raise BadReadBack("missing", f"The record does not hold the declared {_listed(lacking)}.")


def _difference(before: Sequence[Row], after: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """Returns the rows that went and those that came, ignoring order and counting each repeat."""
    counts = Counter(tuple(sorted(row.items())) for row in after)
    counts.subtract(tuple(sorted(row.items())) for row in before)
    return [dict(row) for row in (-counts).elements()], [dict(row) for row in (+counts).elements()]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(cited, names[:10])) + (", ..." if len(names) > 10 else "")


def _stray(what: str) -> BadReadBack:
    return BadReadBack("stray_change", f"Beyond what was declared, {what}. Nothing was undone.")

"""Checks that need no screen: of the app's data and requests, of the agent's answer, and by a function."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from lab.errors import BadInput, LabError, StepFailed
from lab.policy.scope.values import Row, same
from lab.policy.scope.violations import cited
from lab.screens.privacy.redaction import Redactor
from lab.screens.words import caseless, has_words
from lab.session.observing.view import Observation
from lab.tasks.actions import Action
from lab.tasks.checks import Function, Reported, State
from lab.tasks.network import Requested
from lab.wording import counted

RowReader = Callable[[State], list[Row]]  # Raises LabError if the source cannot be read.


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    """What a function that is a check is given."""

    observation: Observation
    answer: str
    inputs: Mapping[str, str]
    read: RowReader


CheckFunction = Callable[[Facts], object]


class Evidence:
    def __init__(
        self,
        read: RowReader,
        functions: Mapping[str, CheckFunction],
        redactor: Redactor,
        inputs: Mapping[str, str],
        require_requested: Callable[[Requested], None],
    ) -> None:
        self.answer: str | None = None  # None unless the agent has said that it is done.
        self._read, self._functions, self._redactor = read, functions, redactor
        self._inputs, self._require_requested = inputs, require_requested
        self._before: list[tuple[State, list[Row]]] = []

    def remember(self, checks: Iterable[Action]) -> None:
        """Reads the data of those that say `others: unchanged`, as it is before the agent acts."""
        self._before = [
            (each, self._read(each)) for each in checks if isinstance(each, State) and each.others
        ]

    def require(self, check: Action, observation: Observation) -> None:
        """Raises StepFailed unless the check holds now, and LabError if that cannot be told."""
        match check:
            case State():
                self._require_state(check)
            case Requested():
                self._require_requested(check)
            case Reported():
                self._require_answer(check)
            case Function():
                answer, read = self.answer or "", self._read
                self._call(
                    check, Facts(observation=observation, answer=answer, inputs=self._inputs, read=read)
                )

    def shows_side_effects(self) -> bool:
        """Whether data that a check wants unchanged has changed, whatever else that check says."""
        try:
            for check, _ in self._before:
                self._require_others_unchanged(check, self._read(check))
        except LabError as error:
            return error.code == "side_effect"
        return False

    def _require_state(self, check: State) -> None:
        rows = self._read(check)
        chosen = [row for row in rows if _holds(row, check.where)]
        lacking = [name for name in check.where if rows and not any(name in row for row in rows)]
        if lacking and check.count == 0:  # A misspelt column would make the check hold on any data.
            known = ", ".join(map(cited, list(rows[0])[:20]))
            raise LabError(
                f"No row has the column {cited(lacking[0])}. The first has {known}.", code="unreadable"
            )
        wanted = bool(check.where or check.equals)
        if (wanted and not chosen) if check.count is None else len(chosen) != check.count:
            fitting = f" with {_spelled(check.where)}" if check.where else ""
            needed = "at least 1" if check.count is None else check.count
            raise _wrong(f"The data holds {counted(len(chosen), 'row')}{fitting}, not {needed}.")
        for row in chosen:
            for name, value in check.equals.items():
                if not same(value, row.get(name)):
                    found = cited(row[name]) if name in row else "not set"
                    raise _wrong(f"In the data, {cited(name)} is {found}, not {cited(value)}.")
        if check.others:
            self._require_others_unchanged(check, rows)

    def _require_others_unchanged(self, check: State, rows: list[Row]) -> None:
        before = next((earlier for each, earlier in self._before if _source(each) == _source(check)), None)
        if before is None:
            raise BadInput(
                "`others: unchanged` compares with the data after set-up, so put it under `check`."
            )
        # Rows that the check counts may come and go. In any that stay, only what it names may change.
        stay = len({sum(_holds(row, check.where) for row in each) for each in (before, rows)}) == 1

        def rest(all_rows: list[Row]) -> Counter[frozenset[tuple[str, str]]]:
            kept = []
            for row in all_rows:
                chosen = _holds(row, check.where)
                if stay or not (chosen and check.where):
                    free = {*check.ignore, *(check.equals if chosen else ())}
                    kept.append(frozenset(item for item in row.items() if item[0] not in free))
            return Counter(kept)

        gone, new = rest(before) - rest(rows), rest(rows) - rest(before)
        if gone or new:
            was, now = (next(iter(each), frozenset()) for each in (gone, new))
            sides = (("It held", was - now), ("It now holds", now - was))
            detail = "".join(f" {lead} {_spelled(dict(sorted(part)[:6]))}." for lead, part in sides if part)
            changed = counted(max(gone.total(), new.total()), "row")
            raise StepFailed(f"Something else changed in the data, in {changed}.{detail}", code="side_effect")

    def _require_answer(self, check: Reported) -> None:
        if not self.answer:
            raise StepFailed("The agent gave no answer.", code="wrong_answer")
        wanted = check.equals or check.contains or ""
        fits = has_words if check.contains else lambda one, other: _plain(one) == _plain(other)
        # An agent sees a hidden value only as its token, so that is what it can report.
        if not (
            fits(self.answer, wanted) or fits(self._redactor.text(self.answer), self._redactor.text(wanted))
        ):
            how = "which lacks" if check.contains else "not"
            raise StepFailed(
                f"The agent answered {cited(self.answer)}, {how} {cited(wanted)}.", code="wrong_answer"
            )

    def _call(self, check: Function, facts: Facts) -> None:
        try:
            result = self._functions[check.name](facts)
        except AssertionError as error:
            raise StepFailed(f"{check.name}: {error or 'an assertion failed.'}", code="assertion") from None
        except LabError:
            raise
        except Exception as error:
            raise LabError(f"{check.name} raised {type(error).__name__}: {error}", code="bad_check") from None
        if result is False:
            raise StepFailed(f"{check.name} returned False.", code="assertion")
        if result is not True:
            raise LabError(
                f"{check.name} returned a {type(result).__name__}. Return True or False.", code="bad_check"
            )


def _source(check: State) -> object:
    return check.http, check.file, check.database, check.sql, check.rows, check.app


def _holds(row: Row, wanted: Mapping[str, str]) -> bool:
    return all(same(value, row.get(name)) for name, value in wanted.items())


def _spelled(values: Mapping[str, str]) -> str:
    return ", ".join(f"{cited(name)}: {cited(value)}" for name, value in values.items())


def _plain(answer: str) -> str:
    return caseless(answer).removesuffix(".").removesuffix("。")


def _wrong(message: str) -> StepFailed:
    return StepFailed(message, code="wrong_value")

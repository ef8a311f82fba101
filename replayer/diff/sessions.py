"""Two sessions side by side, step against step."""

from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import groupby
from textwrap import indent
from typing import Any, Literal

from lab.wording import counted
from recorder.records import Phase, RecordedStep, Session, Status, StoredScreen
from recorder.store import Store
from replayer.diff.alignment import Pair, align, sameness
from replayer.diff.requests import RequestChange, request_changes
from replayer.diff.screens import Change, Rules, change_lines, current_steps, screen_changes, stored_screen
from replayer.recorded import ignored_regions, varying_texts, was_sent

Kind = Literal["same", "changed", "only_a", "only_b"]
_MARKS = {"same": " ", "changed": "~", "only_a": "-", "only_b": "+"}
_ON_SCREEN = ("visible", "value", "looks_like", "absent")
_CONTEXT = 2  # Equal steps shown on each side of a difference.


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    """A step of each session, or of only one. In `changes`, expected is A and actual is B."""

    a: RecordedStep | None
    b: RecordedStep | None
    screen_a: StoredScreen | None = None  # Where the step led, once loading and interruptions were over.
    screen_b: StoredScreen | None = None
    notes: tuple[str, ...] = ()  # How the action, its element, its outcome or its picture differs.
    changes: tuple[Change, ...] = ()
    idle: bool = False  # A mistake that sent nothing and decided nothing.

    @property
    def step(self) -> RecordedStep:
        step = self.a or self.b
        assert step is not None
        return step

    @property
    def kind(self) -> Kind:
        if self.a and self.b:
            return "changed" if self.notes or self.changes else "same"
        return "only_a" if self.a else "only_b"

    @property
    def excuse(self) -> str:
        """Why it may come up in one run and not in the other, if it may."""
        if self.step.phase is Phase.INTERRUPTION and self.step.status is Status.OK:
            return "a declared interruption"
        return "a failed attempt that sent nothing" if self.idle else ""

    @property
    def matters(self) -> bool:
        return self.kind != "same" and not self.excuse

    def text(self) -> str:
        if self.a and self.b:
            numbers = f"{self.a.number}" + (
                "" if self.a.number == self.b.number else f" (B: {self.b.number})"
            )
            details = [*self.notes]
            if self.changes:
                details += ["The screen after it differs (- A, + B):", *change_lines(self.changes)]
        else:
            numbers = f"{self.step.number} of {'A' if self.a else 'B'}"
            details = [f"{'B' if self.a else 'A'} has no such step."]
        return f"step {numbers}: {self.step.summary}\n" + indent("\n".join(details), "  ")


@dataclass(frozen=True, kw_only=True)
class SessionDiff:
    a: Session
    b: Session
    rows: tuple[Row, ...]
    rules: Rules = field(repr=False)
    requests: tuple[RequestChange, ...] = ()  # They explain a difference, and do not make one.

    @cached_property
    def first(self) -> Row | None:
        """The first difference that matters."""
        return next((row for row in self.rows if row.matters), None)

    @property
    def differs(self) -> bool:
        return self.first is not None or _verdict(self.a) != _verdict(self.b)

    def text(self) -> str:
        if self.first:
            lines = [f"First difference at {self.first.text()}"]
        elif self.differs:
            lines = ["The steps and screens are the same, but the verdicts differ."]
        else:
            lines = ["No difference that matters."]
        for index, change in enumerate(self.requests):
            lines += [
                "",
                f"First request {'with another outcome' if index else 'that differs'}: {change.text()}",
            ]
        lines += ["", _heading("A", self.a), _heading("B", self.b)]
        if not self.rules.same_key:
            lines.append(
                "They were recorded with different redaction keys, so hidden values are not compared."
            )
        if table := self._table():
            lines += ["", "     A    B", *table]
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return {
            "a": self.a.start.id,
            "b": self.b.start.id,
            "differs": self.differs,
            "first": next((index for index, row in enumerate(self.rows) if row is self.first), None),
            "requests": [asdict(change) for change in self.requests],
            "rows": [
                {
                    "a": row.a.number if row.a else None,
                    "b": row.b.number if row.b else None,
                    "summary": row.step.summary,
                    "kind": row.kind,
                    "matters": row.matters,
                    "notes": row.notes,
                    "changes": [asdict(change) for change in row.changes],
                }
                for row in self.rows
            ],
        }

    def _table(self) -> list[str]:
        marked = [index for index, row in enumerate(self.rows) if row.kind != "same"]
        shown = {near for index in marked for near in range(index - _CONTEXT, index + _CONTEXT + 1)}
        lines = []
        for index, row in enumerate(self.rows if marked else ()):
            if index in shown:
                a, b = (str(step.number) if step else "" for step in (row.a, row.b))
                lines.append(f"{_MARKS[row.kind]} {a:>4} {b:>4}  {row.step.summary}{_aside(row)}")
            elif index == 0 or index - 1 in shown:
                lines.append("     …")
        return lines


def diff_sessions(store: Store, a: str, b: str, *, visual: bool = False) -> SessionDiff:
    """With `visual`, screens whose elements are the same also have to look the same."""
    first, second = store.session(a), store.session(b)
    rules = Rules(
        ignore=ignored_regions(first) + ignored_regions(second),
        same_key=first.start.key_id == second.start.key_id,
    )
    steps_a, steps_b = current_steps(store, first), current_steps(store, second)
    rules = rules.between(
        varying_texts(store, first.start.id, steps_a), varying_texts(store, second.start.id, steps_b)
    )
    led_a, led_b = _destinations(steps_a), _destinations(steps_b)
    steps_a, steps_b = _absences_last(steps_a), _absences_last(steps_b)
    comparer = _Comparer(store, rules, visual)
    rows = (
        Row(
            a=x,
            b=y,
            screen_a=led_a[x.number] if x else None,
            screen_b=led_b[y.number] if y else None,
            idle=idle,
        )
        for (x, y), idle in _paired(steps_a, _idle(steps_a, first), steps_b, _idle(steps_b, second), rules)
    )
    found = SessionDiff(a=first, b=second, rows=tuple(map(comparer.filled, rows)), rules=rules)
    changes = request_changes(store, first.start.id, second.start.id, rules)
    return replace(
        found, requests=tuple(changes if found.differs or any(c.in_outcome for c in changes) else ())
    )


def row_picture(store: Store, row: Row, rules: Rules) -> bytes | None:
    """A PNG of both screens and their difference. None unless both have a screenshot."""
    from replayer.diff.pictures import stored_pictures_diff

    difference = stored_pictures_diff(store, row.screen_a, row.screen_b, rules)
    return difference.png(("A", "B")) if difference else None


class _Comparer:
    def __init__(self, store: Store, rules: Rules, visual: bool) -> None:
        self._store, self._rules, self._visual = store, rules, visual
        self._known: dict[tuple[int, int], tuple[tuple[Change, ...], str]] = {}

    def filled(self, row: Row) -> Row:
        if not (row.a and row.b):
            return row
        notes = self._step_notes(row.a, row.b)
        one, other = row.screen_a, row.screen_b
        if not (one and other) or one.id == other.id:
            return replace(row, notes=tuple(notes))
        if (one.id, other.id) not in self._known:
            self._known[one.id, other.id] = self._screens(one, other)
        changes, note = self._known[one.id, other.id]
        return replace(row, notes=tuple(filter(None, [*notes, note])), changes=changes)

    def _step_notes(self, a: RecordedStep, b: RecordedStep) -> list[str]:
        notes = []
        if sameness(a, self._rules) != sameness(b, self._rules):
            if a.summary != b.summary:
                notes.append(f"B does this instead: {b.summary}")
            elif a.aim and b.aim:
                notes.append(f"It reached another element: {a.aim.selector} in A, {b.aim.selector} in B.")
            elif (a.status, a.code) == (b.status, b.code):
                notes.append("The details of the action differ.")
        if a.result.get("holds") != b.result.get("holds") and a.status is b.status is Status.OK:
            notes.append(f"It holds only in {'A' if a.result.get('holds') else 'B'}.")
        if (a.status, a.code) != (b.status, b.code):
            messages = [f"{side}: {step.message}" for side, step in (("A", a), ("B", b)) if step.message]
            notes.append("\n".join([f"Its outcome is {_outcome(a)} in A and {_outcome(b)} in B.", *messages]))
        return notes

    def _screens(self, one: StoredScreen, other: StoredScreen) -> tuple[tuple[Change, ...], str]:
        if (one.app, one.fingerprint) != (other.app, other.fingerprint):
            if not (one.fingerprint and other.fingerprint):
                return (), "One of the screens after it is withheld."
            screens = stored_screen(self._store, one), stored_screen(self._store, other)
            if changes := screen_changes(*screens, self._rules):
                return tuple(changes), ""
        if not self._visual or one.frame == other.frame:
            return (), ""
        from replayer.diff.pictures import stored_pictures_diff

        difference = stored_pictures_diff(self._store, one, other, self._rules)
        if difference is None:
            return (), "One of the screens after it has no picture to compare."
        return (), f"The screen after it looks different: {difference}." if difference.share else ""


def _absences_last(steps: list[RecordedStep]) -> list[RecordedStep]:
    """Puts each run of closing checks in the order in which the lab reads them. 0.2 kept the task's order."""
    runs = groupby(
        steps, lambda step: step.phase is Phase.CHECK and next(iter(step.action), "") in _ON_SCREEN
    )
    return [
        step
        for checks, run in runs
        for step in sorted(run, key=lambda step: checks and "absent" in step.action)
    ]


def _idle(steps: list[RecordedStep], session: Session) -> set[int]:
    """Returns the numbers of the failed attempts that sent nothing and did not end the session."""
    deciding = session.judgement.step if session.judgement else session.steps
    failed = (step for step in steps if step.status in (Status.FAILED, Status.DENIED))
    return {step.number for step in failed if not was_sent(step) and step.number != deciding}


def _paired(
    a: list[RecordedStep], idle_a: set[int], b: list[RecordedStep], idle_b: set[int], rules: Rules
) -> Iterator[tuple[Pair, bool]]:
    """Yields each pair in order, and whether it is idle. An idle step is only ever paired with another."""
    waiting_a, waiting_b = (
        deque(s for s in steps if s.number in idle) for steps, idle in ((a, idle_a), (b, idle_b))
    )
    real_a, real_b = [s for s in a if s.number not in idle_a], [s for s in b if s.number not in idle_b]
    for x, y in align(real_a, real_b, rules):
        yield from ((pair, True) for pair in align(_before(x, waiting_a), _before(y, waiting_b), rules))
        yield (x, y), False
    yield from ((pair, True) for pair in align(list(waiting_a), list(waiting_b), rules))


def _before(step: RecordedStep | None, waiting: deque[RecordedStep]) -> list[RecordedStep]:
    taken = []
    while step and waiting and waiting[0].number < step.number:
        taken.append(waiting.popleft())
    return taken


def _destinations(steps: list[RecordedStep]) -> dict[int, StoredScreen | None]:
    """The screen that the next real step met, since the one straight after may still have been loading."""
    led: dict[int, StoredScreen | None] = {}
    ahead = None
    for step in reversed(steps):
        led[step.number] = ahead or step.after
        ahead = led[step.number] if step.phase is Phase.INTERRUPTION else step.before
    return led


def _outcome(step: RecordedStep) -> str:
    return f"{step.status} ({step.code})" if step.code else step.status


def _verdict(session: Session) -> str:
    code = session.judgement and session.judgement.code
    return f"{session.verdict} ({code})" if code else session.verdict


def _heading(side: str, session: Session) -> str:
    steps = counted(session.steps, "step")
    return f"{side}: {session.start.id} {session.start.name}, {steps}, {_verdict(session)}"


def _aside(row: Row) -> str:
    if row.kind == "same":
        return ""
    if not row.matters:
        return f"  ({row.excuse})"
    sentences = [note.partition("\n")[0].removesuffix(".") for note in row.notes]
    parts = [words if words.startswith("B ") else words[0].lower() + words[1:] for words in sentences]
    if row.changes:
        parts.append(f"{counted(len(row.changes), 'change')} on screen")
    return f"  ({'; '.join(parts)})" if parts else ""

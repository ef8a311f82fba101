"""Checks as data: the steps that say what must hold."""

from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lab.screens.regions import Region
from lab.screens.targets import Target
from lab.tasks.actions import Action, BundleId, OneOrMore, Strict, Text, quoted
from lab.tasks.origins import web_url
from lab.tasks.placeholders import names_in


class Check(Action):
    """Says what must hold, and changes nothing."""


class Visible(Check):
    """The element is on screen and not covered."""

    verb, main = "visible", "target"
    target: Target


class Absent(Check):
    """The words are nowhere on this screen or in its lists, and stay away."""

    verb, main = "absent", "target"
    target: Target
    scroll: bool | None = Field(None, description="With false, lists that go on are not read.")

    @model_validator(mode="after")
    def _able_to_fail(self) -> Self:
        if self.target.looks_like_a_pattern:
            raise ValueError(
                f"{self.target} looks like a pattern, but is read literally, so it would always be absent; "
                "write it under `matches`, or add `exact: true` if the screen really says that"
            )
        return self


class Value(Check):
    """One element holds exactly this value."""

    verb, main = "value", "of"
    of: Target
    equals: str = Field(alias="is")

    def _details(self) -> str:
        return f"of {self.of} is {quoted(self.equals)}"


class LooksLike(Check):
    """The screenshot matches a baseline picture."""

    verb, main = "looks_like", "image"
    image: Text = Field(description="A PNG, relative to the task file.")
    tolerance: float = Field(0, ge=0, lt=1, description="The share of pixels that may differ.")
    ignore: tuple[Region, ...] = ()
    of: Target | None = Field(None, description="Compare only this element.")


class Source(Strict):
    """Where the lab reads rows of data for itself."""

    http: Annotated[Text, AfterValidator(web_url)] | None = Field(
        None, description="A URL that answers GET with JSON."
    )
    bearer: Text | None = Field(None, description="A secret to send to it as a bearer token.")
    file: Text | None = Field(None, description="JSON, a plist or, with sql, SQLite, in the app's data.")
    database: Text | None = Field(None, description="A SQLite file on this machine.")
    sql: Text | None = Field(None, description="One SELECT. In a read-back it may use :record.")
    rows: Text | None = Field(None, description="The dotted path to the rows in a document.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.http, self.file, self.database].count(None) < 2:
            raise ValueError("give one source: http, file or database")
        if (self.database and not self.sql) or (self.sql and (self.rows or not (self.file or self.database))):
            raise ValueError("`database` needs `sql`, and `sql` goes with neither `http` nor `rows`")
        if self.bearer and not self.http:
            raise ValueError("`bearer` goes only with `http`")
        if self.sql and names_in(self.sql):
            raise ValueError("an input is never pasted into SQL; use the parameter :record, or `where`")
        if self.file and (self.file.startswith("/") or ".." in PurePosixPath(self.file).parts):
            raise ValueError("`file` is a path inside the app's data, such as Documents/notes.json")
        return self

    @property
    def location(self) -> str:
        return (self.http or self.file or self.database or "").partition("?")[0]


def _as_cell(given: object) -> object:
    if isinstance(given, bool):
        return "on" if given else "off"
    return str(given) if isinstance(given, int | float) else given


Columns = dict[Text, Annotated[str, BeforeValidator(_as_cell)]]


class EvidenceCheck(Check):
    """Rests on something that an agent cannot arrange as it can the screen, and may not read."""


class State(EvidenceCheck, Source):
    """The app's own data holds these rows. With no source, that is the data of a built-in app."""

    verb, main = "state", "rows"
    app: BundleId | None = Field(None, description="Whose data it is. By default, the task's app.")
    where: Columns = Field({}, description="Picks the rows with these values.")
    count: Annotated[int, Field(ge=0)] | None = Field(None, description="How many. By default, one or more.")
    equals: Columns = Field({}, alias="is", description="What each of those rows holds.")
    others: Literal["unchanged"] | None = Field(None, description="All else is as it was after set-up.")
    ignore: OneOrMore[Text] = Field((), description="Columns that change by themselves.")

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.where or self.equals or self.others) and self.count is None:
            raise ValueError("say what the data should hold, with `where`, `is`, `count` or `others`")
        if self.count == 0 and self.equals:
            raise ValueError("with `count: 0` no row is left for `is`; put those values under `where`")
        if self.app and (self.http or self.database):
            raise ValueError("`app` goes with neither `http` nor `database`")
        return self

    def _details(self) -> str:
        parts = [
            " ".join(filter(None, ("of", self.location, self.rows))) if self.location or self.rows else ""
        ]
        for word, columns in (("where", self.where), ("is", self.equals)):
            if columns:
                parts += [word, ", ".join(f"{name} {quoted(value)}" for name, value in columns.items())]
        parts += [
            "" if self.count is None else f"count {self.count}",
            (self.others and "others unchanged") or "",
        ]
        return " ".join(filter(None, parts))


class Reported(EvidenceCheck):
    """The agent's answer is this text, but for case, spacing and a final full stop."""

    verb, main = "answer", "equals"
    equals: Text | None = Field(None, alias="is")
    contains: Text | None = Field(None, description="Words that it holds, among any others.")

    @model_validator(mode="after")
    def _one_text(self) -> Self:
        if (self.equals is None) == (self.contains is None) or not (
            self.equals or self.contains or ""
        ).strip():
            raise ValueError("give either the whole answer, or `contains`")
        return self

    def _details(self) -> str:
        return f"contains {quoted(self.contains)}" if self.contains else f"is {quoted(self.equals or '')}"


class Function(EvidenceCheck):
    """A function that was given to the Python API returns True. Nothing is imported by name."""

    verb, main = "python", "name"
    name: Text


CHECKS: tuple[type[Action], ...] = (Visible, Absent, Value, LooksLike, State, Reported, Function)

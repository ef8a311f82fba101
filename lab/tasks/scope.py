"""What a task's `scope` may say."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from lab.tasks.actions import BundleId, OneOrMore, Strict, Text
from lab.tasks.checks import Source
from lab.tasks.origins import split_url, web_url
from lab.tasks.placeholders import names_in

RECORD = "{record}"  # In a path or URL, stands for the scope's record.


def _bare_origin(url: str) -> str:
    parts = split_url(web_url(url))
    if parts and parts[1] not in ("", "/"):
        raise ValueError(f"an origin has no path; write {parts[0]}")
    return url


BareOrigin = Annotated[Text, AfterValidator(_bare_origin)]
DeepLink = Annotated[Text, Field(pattern=r"^(\$\{|[A-Za-z][A-Za-z0-9+.-]*:)")]


class Declared(Strict):
    """The one value that a field may take. A bare string is the value."""

    value: Annotated[str, Field(max_length=10_000)] | None = None
    secret: Text | None = None
    label: Text | None = Field(None, description="What the screen calls it, if not by its name.")

    @model_validator(mode="before")
    @classmethod
    def _accept_a_value(cls, given: object) -> object:
        if given is None:
            raise ValueError('give the exact value; write "" for an empty one')
        return {"value": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.value is None) == (self.secret is None):
            raise ValueError("give either value or secret")
        return self


class Write(Strict):
    """One request by which the app may write. A bare string is the request."""

    request: Text = Field(description="A method and a path or URL, such as PATCH /patients/{record}.")
    record: Text | None = Field(None, description="The parameter that names the record, if no path does.")
    under: Text | None = Field(None, description="What wraps the fields: patient, for patient[phone].")
    ignore: OneOrMore[Text] = Field((), description="Parameters of any value, such as a CSRF token.")

    @model_validator(mode="before")
    @classmethod
    def _accept_a_request(cls, given: object) -> object:
        return {"request": given} if isinstance(given, str) else given

    @field_validator("request")
    @classmethod
    def _method_and_path(cls, request: str) -> str:
        if not re.fullmatch(r"(GET|POST|PUT|PATCH|DELETE) +(/|https?://|\$\{)[^\s?#]*", request):
            raise ValueError(
                "write a request as a method in capitals and a path with no query, "
                f"such as PATCH /patients/{RECORD}"
            )
        location = request.split()[1]
        if any("{" in part and part != RECORD and not names_in(part) for part in location.split("/")):
            raise ValueError(f"a path may hold only {RECORD}, as a whole segment, and inputs")
        if location.startswith("http"):
            web_url(location)
        return request

    @property
    def names_record(self) -> bool:
        return bool(self.record) or RECORD in self.request


class ReadBack(Source):
    """Where the lab reads rows before and after, and what should have happened to the record's."""

    key: Text | None = Field(None, description="The column that names a row's record. None: one row only.")
    expect: Literal["update", "add", "unchanged"] = "update"
    ignore: OneOrMore[Text] = Field((), description="Columns that change by themselves.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.location:
            raise ValueError("a read-back has one source: http, file or database")
        if self.expect == "add" and not self.key:
            raise ValueError("`expect: add` needs `key`, the column that names a row's record")
        if self.key in self.ignore:
            raise ValueError("the `key` column cannot be ignored")
        return self


class Scope(Strict):
    apps: OneOrMore[BundleId] = Field((), description="Apps besides the task's own.")
    origins: OneOrMore[BareOrigin] = Field((), description="Where links and requests may go.")
    drop: OneOrMore[BareOrigin] = Field((), description="Origins cut off without ending the session.")
    urls: OneOrMore[DeepLink] = Field((), description="Exact deep links.")
    record: Text | None = None
    fields: dict[Text, Declared] = Field({}, description="What the record should hold afterwards.")
    constants: dict[Text, Declared] = Field({}, description="What else may be typed, set or sent.")
    writes: OneOrMore[Write] = Field((), description="If given, the only requests that may write.")
    read_back: OneOrMore[ReadBack] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := sorted(self.fields.keys() & self.constants.keys()):
            raise ValueError(f"{both[0]!r} is both a field and a constant; rename one and give it a `label`")
        if self.writes and not self.origins:
            raise ValueError("`writes` needs `origins`, the servers that the app may call")
        if self.record is None and self._needs_record():
            raise ValueError("`record` is missing: a write or a read-back refers to it")
        for source in self.read_back:
            if source.expect != "unchanged" and not self.fields:
                raise ValueError("a read-back needs `fields` to look for, or `expect: unchanged`")
            if hidden := sorted(self.fields.keys() & set(source.ignore)):
                raise ValueError(f"the field {hidden[0]!r} cannot be ignored by its read-back")
        return self

    def _needs_record(self) -> bool:
        return any(write.names_record for write in self.writes) or any(
            (source.key and source.expect != "unchanged")
            or RECORD in (source.http or "")
            or ":record" in (source.sql or "")
            for source in self.read_back
        )

    @property
    def declared(self) -> dict[str, Declared]:
        return self.fields | self.constants

    @property
    def secrets(self) -> list[str]:
        named = [each.secret for each in self.declared.values()] + [each.bearer for each in self.read_back]
        return [name for name in dict.fromkeys(named) if name]

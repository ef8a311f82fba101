"""Steps about the app's own requests: `mock` answers them, and `requested` checks that they were made."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from lab.tasks.actions import Action, OneOrMore, Privileged, Seconds, Text
from lab.tasks.checks import EvidenceCheck
from lab.tasks.keeping import METHODS, Document, Status
from lab.tasks.origins import split_url
from lab.tasks.placeholders import names_in

NOT_PROXIED = "This app's requests do not pass the lab's proxy here. docs/network.md says where they do."
_FRAMING = ("content-length", "transfer-encoding", "connection")


def _address(text: str) -> str:
    if not (text.startswith("/") or names_in(text) or split_url(text)):
        raise ValueError(f"{text!r:.80} is not an address; write a path such as /api/orders, or a whole URL")
    return text


Address = Annotated[Text, AfterValidator(_address)]


class RequestPattern(Action):
    main = "url"
    url: Address | None = Field(None, description="A path or URL, with any method. * is any text but /.")
    get: Address | None = None
    post: Address | None = None
    put: Address | None = None
    patch: Address | None = None
    delete: Address | None = None

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if sum(getattr(self, key) is not None for key in ("url", *METHODS)) != 1:
            raise ValueError(f"give the address under exactly one of url, {', '.join(METHODS)}")
        return self

    @property
    def method(self) -> str | None:
        return next((method.upper() for method in METHODS if getattr(self, method) is not None), None)

    @property
    def address(self) -> str:
        return str(getattr(self, (self.method or "url").lower()))

    @property
    def requests(self) -> str:
        return f"{self.method or ''} {self.address}".lstrip()


class Mock(RequestPattern, Privileged):
    """From now on, make such requests fail, be slow, or get this answer. The app has to make one."""

    verb = "mock"
    fail: bool = Field(False, description="Break the connection, with no answer.")
    delay: Seconds = Field(0, description="Seconds before the request is answered, or goes to its server.")
    status: Status | None = Field(None, description="By default 200, if there is a body.")
    document: Document = Field(None, alias="json", description="The answer's body.")
    body: str | None = Field(None, description="The answer's body, as text.")
    headers: dict[Text, str] = Field({})
    times: Annotated[int, Field(ge=1)] | None = Field(None, description="By default, every time.")
    clear: bool = Field(False, description="End the mocks of this method and address.")

    @model_validator(mode="after")
    def _one_effect(self) -> Self:
        if self.fail + self.answers + self.clear > 1 or (self.clear and (self.delay or self.times)):
            raise ValueError("give only one of `fail`, an answer, and `clear`")
        if not (self.fail or self.answers or self.clear or self.delay):
            raise ValueError("say what happens, with `fail`, `delay`, `status`, `json`, `body` or `clear`")
        if self.document is not None and self.body is not None:
            raise ValueError("give the body as either json or body")
        for name, value in self.headers.items():
            if name.lower() in _FRAMING or not re.fullmatch(r"[\w-]+\n[ -~]*", f"{name}\n{value}", re.ASCII):
                raise ValueError(
                    f"{name!r:.40} is not a header that a mock can set, or its value is not ASCII"
                )
        return self

    @property
    def answers(self) -> bool:
        return bool(self.status or self.headers) or self.document is not None or self.body is not None

    def _details(self) -> str:
        effects = [
            f"after {self.delay:g} s" if self.delay else "",
            "fails" if self.fail else "cleared" if self.clear else "",
            f"answers {self.status or 200}" if self.answers else "",
            f"{self.times} times" if self.times and self.times > 1 else "once" if self.times else "",
        ]
        return " ".join([self.requests, *filter(None, effects)])


class Requested(RequestPattern, EvidenceCheck):
    """The app has made such a request since the session began."""

    verb = "requested"
    document: Document = Field(None, alias="json", description="Values that its JSON body holds.")
    form: dict[Text, str] = Field({}, description="Values that its form holds.")
    status: OneOrMore[Status] = Field((), description="What it was answered with.")
    count: Annotated[int, Field(ge=0)] | None = Field(None, description="How many. By default, one or more.")

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.document is not None and (
            self.form or not (isinstance(self.document, dict | list) and self.document)
        ):
            raise ValueError("give the body's values under either json or form, as names and values")
        return self

    @property
    def reads_bodies(self) -> bool:
        return bool(self.document or self.form)

    def _details(self) -> str:
        return self.requests + ("" if self.count is None else f" count {self.count}")

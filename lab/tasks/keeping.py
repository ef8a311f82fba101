"""Steps that keep a value for later ones: `read`, from the screen, and `request`, from the app's server."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lab.screens.targets import Target
from lab.tasks.actions import Action, OneOrMore, Strict, Text
from lab.tasks.made_values import is_made
from lab.tasks.origins import web_url
from lab.tasks.placeholders import Unquoted

METHODS = ("get", "post", "put", "patch", "delete")
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d{0,17})(\.\d{1,17})?")
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding")


def _free_name(name: str) -> str:
    if is_made(name):
        raise ValueError(f"${{{name}}} is made by the session; keep the value under another name")
    return name


KeptName = Annotated[str, Field(pattern=r"^[A-Za-z_][\w-]*$", max_length=100), AfterValidator(_free_name)]


class Keeping(Action):
    """Later steps use what it keeps as `${name}`, or a part of it as `${name.part}`."""

    into: KeptName | None = None


class Read(Keeping):
    """Keep one element's value, or else its label. With a group in `matches`, keep only that part."""

    verb, main = "read", "source"
    source: Target = Field(alias="from")
    into: KeptName = Field(description="Later steps use it as ${name}.")

    def _details(self) -> str:
        return f"{self.source} into {self.into}"


class SecretName(Strict):
    secret: Text


def as_json(given: Any) -> Any:
    """In a JSON body alone, a bare number, true, false or null is not text."""
    if isinstance(given, Mapping):
        return {key: as_json(item) for key, item in given.items()}
    if isinstance(given, list | tuple):
        return [as_json(item) for item in given]
    if isinstance(given, Unquoted):
        return json.loads(given) if _JSON_SCALAR.fullmatch(given) else str(given)
    if not isinstance(given, str | int | float | None) or (
        isinstance(given, float) and not math.isfinite(given)
    ):
        raise ValueError(f"{given!r:.40} cannot be sent as JSON")
    return given


Url = Annotated[Text, AfterValidator(web_url)]
Status = Annotated[int, Field(ge=200, le=599)]
Document = Annotated[Any, BeforeValidator(as_json)]


class Request(Keeping):
    """Call the app's server from this machine. Only set-up and tear-down can."""

    verb, main = "request", "get"
    get: Url | None = None
    post: Url | None = None
    put: Url | None = None
    patch: Url | None = None
    delete: Url | None = None
    body: Document = Field(None, alias="json", description="The body. {secret: NAME} stands for a secret.")
    form: dict[Text, str | SecretName] = Field({}, description="The body, as a form.")
    headers: dict[Text, str | SecretName] = Field({})
    bearer: Text | None = Field(None, description="A secret to send as a bearer token.")
    basic: tuple[str, SecretName] | None = Field(None, description="A user, and {secret: NAME}.")
    status: OneOrMore[Status] = Field((), description="By default, any 2xx.")
    into: KeptName | None = Field(None, description="Later steps use the JSON answer as ${name.path}.")

    @model_validator(mode="after")
    def _one_request(self) -> Self:
        if sum(getattr(self, method) is not None for method in METHODS) != 1:
            raise ValueError(f"give the URL under exactly one of {', '.join(METHODS)}")
        if self.body is not None and self.form:
            raise ValueError("give the body as either json or form")
        if self.bearer and self.basic:
            raise ValueError("give either bearer or basic")
        if self.optional or self.screen or self.listed:
            raise ValueError("a request has no target; to accept other answers, list them under `status`")
        for name in self.headers:
            if name.lower() in _OWN_HEADERS or not re.fullmatch(r"[\w-]+", name, re.ASCII):
                raise ValueError(f"{name!r:.40} is not a header that a task can set")
        return self

    @property
    def method(self) -> str:
        return next(method for method in METHODS if getattr(self, method) is not None)

    @property
    def url(self) -> str:
        return str(getattr(self, self.method))

    def secret_names(self) -> Iterator[str]:
        yield from filter(None, [self.bearer])
        yield from _secrets_in(self.model_dump(mode="json"))

    def _details(self) -> str:
        return f"{self.method.upper()} {self.url}" + (f" into {self.into}" if self.into else "")


def secret_named(value: object) -> str | None:
    """Returns the name if the value is `{secret: NAME}`."""
    match value:
        case {"secret": str(name), **others} if not others:
            return name
    return None


def _secrets_in(value: object) -> Iterator[str]:
    if name := secret_named(value):
        yield name
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _secrets_in(item)

"""What a tool is: its name, its arguments as a small schema, and its reply."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from lab.errors import BadInput, LabError
from lab.screens.text import quote

# Prompts written for ios-mcp pass these. Here nothing approves, replies are text, and devices are simulators.
IGNORED_ARGUMENTS = ("approve", "include_elements", "kind")
# These name things by the screen's text, which a session that observes only screenshots is not told.
TEXT_ARGUMENTS = frozenset(
    [
        "ref",
        "target",
        "where",
        "role",
        "row",
        "until",
        "max_scrolls",
        "from_ref",
        "to_ref",
        "query",
        "region",
        "budget",
        "ids",
        "annotate_refs",
    ]
)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    png: bytes | None = None
    failed: bool = False


class BadCall(BadInput):
    """The call itself is wrong, whatever is on the screen."""

    code = "bad_call"

    @classmethod
    def of(cls, error: ValidationError) -> Self:
        """Nothing that the caller wrote is repeated: it may be a secret."""
        causes = []
        for detail in error.errors()[:3]:
            cause = detail["msg"].removeprefix("Value error, ").rstrip(".")
            causes.append(f"{quote(str(detail['loc'][0]), 40)}: {cause}" if detail["loc"] else cause)
        return cls(f"{'; '.join(causes)}. Nothing was sent.")


class UnknownTool(BadCall):
    def __init__(self) -> None:
        super().__init__("There is no such tool. Use one of those you were given. Nothing was sent.")


class Cancelled(LabError):
    """The client cancelled the call, and reads no reply to it."""

    def __init__(self) -> None:
        super().__init__("The call was cancelled. Nothing was sent.", code="cancelled")


class Tool(BaseModel):
    """One call. The class's docstring is what agents read about it."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        str_max_length=10_000,  # Measuring a text also refuses half a surrogate pair.
    )

    tool_name: ClassVar[str]
    read_only: ClassVar[bool] = False
    gives: ClassVar[str] = ""  # "digest" or "screenshot", if it is of no use without that.

    @classmethod
    def description(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def suits(cls, observe: str | None) -> bool:
        return not cls.gives or observe in (None, "both", cls.gives)

    @classmethod
    def parameters(cls, observe: str | None = None) -> dict[str, Any]:
        schema = cls.model_json_schema(schema_generator=_Brief)
        for name in TEXT_ARGUMENTS if observe == "screenshot" else ():
            schema["properties"].pop(name, None)
        return {key: schema[key] for key in ("type", "properties", "required") if key in schema}

    @classmethod
    def called_with(cls, arguments: Mapping[str, Any]) -> Self:
        """Models often fill optional arguments with null or "", so both count as left out."""
        given = {
            name: value
            for name, value in arguments.items()
            if name not in IGNORED_ARGUMENTS and value is not None and not (value == "" and name != "text")
        }
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if given.keys() - known:
            raise BadCall(
                f"{cls.tool_name} has no such argument. It takes: {', '.join(known) or 'none'}. "
                "Nothing was sent."
            )
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise BadCall.of(error) from None


class _Brief(GenerateJsonSchema):
    """Every character of a schema is paid for in every prompt, so limits are left to the error messages."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {"type": "string"}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default"):
            return super().default_schema(schema)
        return self.generate_inner(schema["schema"])

    def update_with_validations(
        self, json_schema: JsonSchemaValue, core_schema: CoreSchema, mapping: dict[str, str]
    ) -> None:
        return None

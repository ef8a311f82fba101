"""How a step names the element it means."""

from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    GetJsonSchemaHandler,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue, SkipJsonSchema
from pydantic_core import CoreSchema

from lab.screens.element import ROLES
from lab.screens.selectors import Selector
from lab.screens.text import fold, printable, quote


class Target(BaseModel):
    """Exactly one element. A bare string is a label. Every field that is given must match."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    label: str = Field("", description="The label, id or placeholder, or a whole part of the label.")
    id: str = Field("", description="The accessibility identifier.")
    role: str = Field("", description="Such as button, cell, field or switch.")
    row: tuple[str, ...] = Field((), description="Whole texts of the same row.")
    value: str | None = Field(None, description="Its current value.")
    exact: bool = Field(False, description="Part of a joined label will not do.")
    maestro: SkipJsonSchema[Selector | None] = None  # From a Maestro flow: the first match is meant.
    ref: str = Field("", description="A ref from a digest, such as e3. Needs screen.")
    screen: str = Field("", description="The fingerprint of the screen that ref is from.")
    at: tuple[FiniteFloat, FiniteFloat] | None = Field(None, description="x and y, in points.")

    @model_validator(mode="before")
    @classmethod
    def _accept_a_label(cls, given: object) -> object:
        return {"label": given} if isinstance(given, str) else given

    @field_validator("row", mode="before")
    @classmethod
    def _accept_one_text(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given

    @field_validator("role")
    @classmethod
    def _know_the_role(cls, role: str) -> str:
        if role and role not in ROLES:
            raise ValueError(f"{quote(role, 40)} is not a role. Use one of: {', '.join(sorted(ROLES))}.")
        return role

    @model_validator(mode="after")
    def _name_something(self) -> Self:
        if self.maestro:
            if self.model_dump().keys() != {"maestro"}:
                raise ValueError("A `maestro` selector stands alone in its target.")
            return self
        # A blank that came from an empty input must not quietly widen the target.
        blank_label = "label" in self.model_fields_set and not fold(self.label)
        if (blank_label and (self.label or not (self.id or self.ref or self.at))) or not all(
            map(fold, self.row)
        ):
            raise ValueError("A target's label and row texts cannot be blank.")
        if bool(self.ref) != bool(self.screen):
            raise ValueError("A ref means something only on one screen. Give both ref and screen.")
        if not (self.label or self.id or self.role or self.row or self.value or self.ref or self.at):
            raise ValueError("A target needs a label, id, role, row, value, ref or point (at).")
        return self

    @model_serializer(mode="wrap")
    def _write_briefly(self, write: SerializerFunctionWrapHandler) -> Any:
        fields = type(self).model_fields
        given = {
            name: value for name, value in write(self).items() if getattr(self, name) != fields[name].default
        }
        if self.maestro:
            given["maestro"] = self.maestro.model_dump(mode="json", exclude_defaults=True)
        if given.keys() == {"label"}:
            return given["label"]
        if len(given.get("row", ())) == 1:
            given["row"] = given["row"][0]
        return given

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        schema = handler(core)
        fields = handler.resolve_ref_schema(schema).get("properties", {})
        if fields.get("row", {}).get("type") == "array":
            texts = {"type": fields["row"].pop("type"), "items": fields["row"].pop("items")}
            fields["row"]["anyOf"] = [{"type": "string"}, texts]
        return {"anyOf": [{"type": "string"}, schema]}

    def __str__(self) -> str:
        if self.maestro:
            return str(self.maestro)
        words = [self.role] if self.role else []
        if self.label:
            words.append(quote(self.label))
        if self.id:
            words.append(f"with id {quote(self.id)}")
        if self.value is not None:
            words.append(f"with value {quote(self.value)}")
        if self.row:
            words.append("in row " + ", ".join(map(quote, self.row)))
        if not (self.role or self.label or self.ref or self.at):
            words.insert(0, "the element")
        if self.ref:
            words.append(printable(f"{self.ref} of screen {self.screen}"))
        if self.at:
            words.append("{} {:g},{:g}".format("at" if words else "the point", *self.at))
        return " ".join(words)

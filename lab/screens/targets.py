"""How a step names the element it means."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    GetJsonSchemaHandler,
    field_validator,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue, SkipJsonSchema
from pydantic_core import CoreSchema

from lab.screens.element import ROLES
from lab.screens.geometry import Point, Rect
from lab.screens.selectors import Selector
from lab.screens.text import compiled, fold, printable, quote

RELATIONS = ("above", "below", "left_of", "right_of", "within")
PERCENT = r"\d{1,3}(?:\.\d+)?%"
Coordinate = FiniteFloat | Annotated[str, Field(pattern=f"^{PERCENT}$")]
# What nobody means literally: .* or .+, a class such as \d or [a-z], a flag, alternatives, or both anchors.
_PATTERN_SIGNS = re.compile(r"(?<!\.)\.[*+]|\\[dws]|\[\w-\w|\(\?i\)|\([^()\s]+\|[^()]+\)|^\^.*\$$")


class Target(BaseModel):
    """Exactly one element. A bare string is a label. Every field that is given must match."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    label: str = Field("", description="The label, id or placeholder, or a whole part of the label.")
    contains: str = Field("", description="Part of one of its texts.")
    matches: str = Field("", max_length=1000, description="An RE2 pattern that is found in one of its texts.")
    id: str = Field("", description="The accessibility identifier.")
    role: str = Field("", description="Such as button, cell, field or switch.")
    row: tuple[str, ...] = Field((), description="Whole texts of the same row.")
    value: str | None = Field(None, description="Its current value.")
    exact: bool = Field(False, description="Part of a joined label will not do.")
    maestro: SkipJsonSchema[Selector | None] = None  # From a Maestro flow: the first match is meant.
    enabled: bool | None = None
    selected: bool | None = None
    above: "Target | None" = None
    below: "Target | None" = None
    left_of: "Target | None" = Field(None, description="On the same line.")
    right_of: "Target | None" = Field(None, description="On the same line.")
    within: "Target | None" = Field(None, description="The list, card or group that holds it.")
    index: int | None = Field(None, description="Which of several, from 0 in reading order. -1 is the last.")
    ref: str = Field("", description="A ref from a digest, such as e3. Needs screen.")
    screen: str = Field("", description="The fingerprint of the screen that ref is from.")
    at: tuple[Coordinate, Coordinate] | None = Field(None, description="x and y, in points or as 50%.")

    @model_validator(mode="before")
    @classmethod
    def _accept_a_label(cls, given: object) -> object:
        return {"label": given} if isinstance(given, str) else given

    @field_validator("row", mode="before")
    @classmethod
    def _accept_one_text(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given

    @field_validator("at", mode="before")
    @classmethod
    def _accept_a_pair_in_one_text(cls, given: object) -> object:
        return [part.strip() for part in given.split(",")] if isinstance(given, str) else given

    @field_validator("contains", "matches")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not fold(text):
            raise ValueError("A blank would match everything. Give the text to look for.")
        return text

    @field_validator("matches")
    @classmethod
    def _usable_pattern(cls, pattern: str) -> str:
        if compiled(pattern).search(""):
            raise ValueError(f"{quote(pattern, 60)} is found in any text. Make it need a character.")
        return pattern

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
        named = self.label or self.contains or self.matches or self.id or self.role or self.row or self.value
        if not (named or self.ref or self.at or any(self.anchors())):
            raise ValueError(
                "A target needs a label, id, role, row, value, ref or point (at), or contains or matches."
            )
        return self

    def anchors(self) -> Iterator[tuple[str, "Target"]]:
        """Yields each relation that is given, with the target that it is to."""
        return ((name, anchor) for name in RELATIONS if (anchor := getattr(self, name)))

    @property
    def is_positional(self) -> bool:
        """Whether it, or what it stands beside, is known by position rather than by what it is."""
        own = self.ref or self.at or self.maestro or self.index is not None
        return bool(own) or any(anchor.is_positional for _, anchor in self.anchors())

    @property
    def looks_like_a_pattern(self) -> bool:
        return not self.exact and any(
            map(_PATTERN_SIGNS.search, (self.label, self.id, self.contains, *self.row))
        )

    def point_on(self, screen: Rect) -> Point | None:
        sides = zip(self.at or (), (screen.width, screen.height), strict=False)
        # 100% is the last point that is still on the screen.
        at = [float(n[:-1]) * (side - 1) / 100 if isinstance(n, str) else n for n, side in sides]
        return Point(*at) if at else None

    @model_serializer
    def _write_briefly(self) -> Any:
        given = {
            name: list(value) if isinstance(value, tuple) else value
            for name, field in type(self).model_fields.items()
            if (value := getattr(self, name)) != field.default
        }
        given |= {name: anchor._write_briefly() for name, anchor in self.anchors()}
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
        if "at" in fields and {"type": "string"} not in fields["at"]["anyOf"]:
            fields["at"]["anyOf"].append({"type": "string"})
        return {"anyOf": [{"type": "string"}, schema]}

    def __str__(self) -> str:
        if self.maestro:
            return str(self.maestro)
        words = [self.role] if self.role else []
        if self.label:
            words.append(quote(self.label))
        if self.contains:
            words.append(f"that contains {quote(self.contains)}")
        if self.matches:
            words.append(f"that matches /{printable(self.matches)}/")
        if self.id:
            words.append(f"with id {quote(self.id)}")
        if self.value is not None:
            words.append(f"with value {quote(self.value)}")
        if self.row:
            words.append("in row " + ", ".join(map(quote, self.row)))
        states = {name: getattr(self, name) for name in ("enabled", "selected")}
        words += [f"({'' if state else 'not '}{name})" for name, state in states.items() if state is not None]
        words += [f"{name.replace('_', ' ')} {anchor}" for name, anchor in self.anchors()]
        if self.index is not None:
            words.append(f"at index {self.index}")
        if not (self.role or self.label or self.ref or self.at):
            words.insert(0, "the element")
        if self.ref:
            words.append(printable(f"{self.ref} of screen {self.screen}"))
        if self.at:
            x, y = (side if isinstance(side, str) else f"{side:g}" for side in self.at)
            words.append(f"{'at' if words else 'the point'} {x},{y}")
        return " ".join(words)

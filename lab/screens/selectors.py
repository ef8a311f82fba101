"""A Maestro flow's way to name an element. Unlike any other target, it may match several."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from lab.screens.text import quote

POINT = r"\s*(-?\d+(?:\.\d+)?)\s*(%?)\s*,\s*(-?\d+(?:\.\d+)?)\s*(%?)\s*"
RELATIONS = ("below", "above", "left_of", "right_of", "child_of", "contains_child")


class Selector(BaseModel):
    """Every field that is given must hold of one node of the tree."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    text: str | None = None  # The whole label, value or placeholder: as it stands, or as a pattern.
    id: str | None = None
    type: str | None = None
    css: str | None = None  # Only on a web page, and only one that the task lists under `web`.
    width: int | None = None
    height: int | None = None
    tolerance: int = 0
    traits: tuple[Literal["text", "long-text", "square"], ...] = ()
    enabled: bool | None = None
    selected: bool | None = None
    checked: bool | None = None
    focused: bool | None = None  # Only a check can tell, since the tree does not say.
    below: "Selector | None" = None
    above: "Selector | None" = None
    left_of: "Selector | None" = None
    right_of: "Selector | None" = None
    child_of: "Selector | None" = None
    contains_child: "Selector | None" = None
    contains_descendants: "tuple[Selector, ...]" = ()
    index: str | None = Field(None, pattern=r"^(-?\d+(\.\d*)?|\$\{.*)$")
    point: str | None = Field(None, pattern=rf"^({POINT}|.*\$\{{.*)$")  # In the element, else on the screen.
    on_screen: int = Field(10, ge=0, le=100)  # The least percentage of it that lies within the screen.
    centered: bool = False  # A scroll until it also moves it to the middle.

    @property
    def is_only_a_point(self) -> bool:
        return self.model_dump(exclude_defaults=True).keys() == {"point"}

    def __str__(self) -> str:
        words = [quote(self.text)] if self.text is not None else []
        for name in self.model_dump(exclude_defaults=True, exclude={"text", "on_screen"}):
            value, key = getattr(self, name), name.replace("_", " ")
            if isinstance(value, bool):
                words.append(key if value else f"not {key}")
            elif isinstance(value, tuple | Selector):
                words.append(f"{key} ({'; '.join(map(str, value if isinstance(value, tuple) else [value]))})")
            else:
                words.append(f"{key} {quote(value) if name in ('id', 'css') else value}")
        return ", ".join(words) or "anything"

"""Actions as data: the one definition behind task files, agents' tools, flows and the store."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    model_validator,
)

from lab.screens.element import Direction
from lab.screens.targets import Target
from lab.tasks.risk import Risk

T = TypeVar("T")
OneOrMore = Annotated[
    tuple[T, ...], BeforeValidator(lambda given: [given] if isinstance(given, str | int | Mapping) else given)
]
Text = Annotated[str, Field(min_length=1, max_length=10_000)]
BundleId = Annotated[str, Field(pattern=r"^(\$\{\w+\}|[A-Za-z0-9][A-Za-z0-9._-]*)$", max_length=255)]
App = Annotated[str, Field(pattern=r"^(\$\{\w+\}|[A-Za-z0-9][A-Za-z0-9._-]*|https?://\S+)$", max_length=2000)]
Seconds = Annotated[float, Field(ge=0, le=600)]
Service = Literal[
    "all",
    "calendar",
    "contacts",
    "contacts-limited",
    "location",
    "location-always",
    "media-library",
    "microphone",
    "motion",
    "photos",
    "photos-add",
    "reminders",
    "siri",
]
MOST_PAGES = 60
# Written beside the verb, not under it.
ANNOTATIONS = ("optional", "screen", "listed", "risk", "timeout", "why")


class Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Listed(Strict):
    """The target's row, as its list showed it. A bare string is its name."""

    name: str = Field("", alias="as", description="The row's name: not a subtitle, an id, a header or a tab.")
    under: str = Field("", description="The header of its section.")
    texts: tuple[str, ...] = Field((), description="All of its texts. <any> stands for one that varies.")
    ids: tuple[str, ...] = Field((), description="All of its ids. With `texts`, none means that it has none.")
    recorded_for: tuple[str, ...] = Field(
        (), alias="for", description="A row without these texts is held only to its name."
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_a_name(cls, given: object) -> object:
        if isinstance(given, dict):  # 0.2 also wrote a row's neighbours.
            return {key: value for key, value in given.items() if key not in ("after", "before")}
        return {"as": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _say_something(self) -> Self:
        if not (self.name or self.under or self.texts or self.ids):
            raise ValueError("`listed` is blank; give it `as`, `under`, `texts` or `ids`, or remove it")
        return self


class Action(Strict):
    verb: ClassVar[str]
    main: ClassVar[str]  # The field that `verb: value` fills.

    optional: bool = Field(False, description="Skip the step if its target does not show.")
    screen: str | None = Field(None, description="Act only on the screen or alert with this title.")
    listed: Listed | None = None
    risk: Risk | None = Field(None, description="The class that a reviewer gave this step.")
    timeout: Seconds | None = Field(None, description="Seconds to wait for a slow app.")
    why: str | None = Field(None, max_length=2000, description="The reason for this step.")

    def targets(self) -> Iterator[tuple[str, Target]]:
        return ((name, value) for name, value in self if isinstance(value, Target))

    @property
    def subject(self) -> Target | None:
        """The first target, which is the one that `listed` describes."""
        return next((target for _, target in self.targets()), None)

    def to_json(self) -> dict[str, Any]:
        """The shortest spelling that a task file accepts."""
        fields = self.model_dump(mode="json", exclude_defaults=True)
        notes = {key: fields.pop(key) for key in ANNOTATIONS if key in fields}
        if list(notes.get("listed", ())) == ["as"]:
            notes["listed"] = notes["listed"]["as"]
        main = type(self).model_fields[self.main].alias or self.main
        if list(fields) == [main] and (self.main == "target" or not isinstance(fields[main], dict)):
            return {self.verb: fields[main]} | notes
        if self.main == "target":
            target = fields.pop(main)
            fields = (target if isinstance(target, dict) else {"label": target}) | fields
        return {self.verb: fields} | notes

    def __str__(self) -> str:
        return f"{self.verb} {self._details()}".strip()

    def _details(self) -> str:
        return str(getattr(self, self.main))


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class Tap(Action):
    """Tap one element."""

    verb, main = "tap", "target"
    target: Target
    double: bool = False
    hold: float = Field(0, ge=0, le=30, description="Seconds, for a long press.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.double and self.hold:
            raise ValueError("a tap is either double or held; remove one of the two")
        return self

    def _details(self) -> str:
        return f"{self.target}{' twice' if self.double else f' for {self.hold:g} s' if self.hold else ''}"


class Type(Action):
    """Type text, or a declared secret, after what a field holds, and read it back."""

    verb, main = "type", "text"
    into: Target | None = Field(None, description="By default, the field that has the keyboard.")
    text: Annotated[str, Field(max_length=10_000)] | None = None
    secret: Text | None = None
    clear: bool = Field(False, description="Empty the field first.")
    submit: bool = Field(False, description="Press the return key afterwards.")
    shows: str | None = Field(None, description="What the field should then hold, if the app rewrites it.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.text is None) == (self.secret is None):
            raise ValueError("give either text or secret")
        if any((char < " " and char != "\n") or char == "\x7f" for char in self.text or ""):
            raise ValueError("the text holds a control character; to empty a field, use clear: true")
        return self

    def _details(self) -> str:
        what = f"secret {self.secret}" if self.secret else quoted(self.text or "")
        return what + (f" into {self.into}" if self.into else "") + (" and submit" if self.submit else "")


class Set(Action):
    """Set a switch (on, off), slider (40%), picker wheel (its text) or stepper (a number, +2, -1)."""

    verb, main = "set", "to"
    target: Target
    to: Text

    def _details(self) -> str:
        return f"{self.target} to {self.to}"


class Scroll(Action):
    """Bring more of a list into view: one page, or until a target can be touched."""

    verb, main = "scroll", "direction"
    direction: Direction | None = Field(None, description="Where the hidden content lies.")
    until: Target | None = None
    within: Target | None = Field(None, alias="in", description="By default, the largest list.")
    most: int = Field(
        MOST_PAGES, ge=1, le=1000, alias="max", description="The most pages to scroll each way."
    )
    unique: bool = Field(False, description="Read the whole list, and stop if `until` is in it twice.")

    def _details(self) -> str:
        parts = [self.direction, self.within and f"in {self.within}", self.until and f"until {self.until}"]
        return " ".join(part for part in parts if part) or "down"


class Swipe(Action):
    """Flick a finger across the screen or one element."""

    verb, main = "swipe", "direction"
    direction: Direction = Field(description="Where the finger moves.")
    on: Target | None = None
    path: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = Field(
        None, description="From x, y to x, y, in points. It moves with the element given as `on`."
    )
    seconds: float = Field(0.15, gt=0, le=30, description="How long the finger moves.")

    def _details(self) -> str:
        return self.direction + (f" on {self.on}" if self.on else "")


class Drag(Action):
    """Pick one element up and drop it on another."""

    verb, main = "drag", "source"
    source: Target = Field(alias="from")
    to: Target
    hold: float = Field(0.6, ge=0, le=30, description="Seconds before the move.")
    seconds: float = Field(0.5, gt=0, le=30, description="How long the finger moves.")

    def _details(self) -> str:
        return f"{self.source} to {self.to}"


class Press(Action):
    """Press a hardware or keyboard button, or go back."""

    verb, main = "press", "button"
    button: Literal[
        "home", "back", "return", "backspace", "tab", "dismiss_keyboard", "volume_up", "volume_down"
    ]
    times: int = Field(1, ge=1, le=1000, description="For backspace and tab.")

    @model_validator(mode="after")
    def _only_keys_repeat(self) -> Self:
        if self.times > 1 and self.button not in ("backspace", "tab"):
            raise ValueError("`times` goes only with backspace and tab; for others, use `repeat`")
        return self

    def _details(self) -> str:
        return self.button + (f" {self.times} times" if self.times > 1 else "")


class Open(Action):
    """Bring an app to the front."""

    verb, main = "open", "app"
    app: Text
    fresh: bool = Field(False, description="Quit it first.")
    arguments: tuple[str, ...] | None = Field(None, description="In place of those under `launch`.")


class OpenUrl(Action):
    """Open a link or deep link."""

    verb, main = "open_url", "url"
    url: Annotated[str, Field(pattern=r"^(\$\{|[A-Za-z][A-Za-z0-9+.-]*:)", max_length=10_000)]
    app: BundleId | None = Field(None, description="The app to open it in.")


class Answer(Action):
    """Answer the alert or action sheet by a button's name."""

    verb, main = "alert", "button"
    button: Text

    def _details(self) -> str:
        return quoted(self.button)


class Wait(Action):
    """Wait until an element shows, or is gone."""

    verb, main = "wait", "target"
    target: Target
    gone: bool = False

    def _details(self) -> str:
        return f"until {self.target} is gone" if self.gone else f"for {self.target}"


class Pause(Action):
    """Give the app this many seconds, or less if the device proves that nothing is pending."""

    verb, main = "pause", "seconds"
    seconds: float = Field(gt=0, le=60)

    def _details(self) -> str:
        return f"for {self.seconds:g} s"


class Privileged(Action):
    """Its effect outlives the app's own screens, so an agent needs a grant for it."""


class Terminate(Privileged):
    """Quit an app."""

    verb, main = "terminate", "app"
    app: Text


class Install(Privileged):
    """Install an app."""

    verb, main = "install", "path"
    path: Text


class Permission(Privileged):
    """Grant or revoke a privacy permission."""

    verb, main = "permission", "service"
    service: Service
    app: BundleId | None = Field(None, description="By default, the task's app.")
    grant: bool = True

    def _details(self) -> str:
        return f"{self.service} {'granted' if self.grant else 'revoked'}"


class SetDevice(Privileged):
    """Change the device's state."""

    verb, main = "device", "appearance"
    appearance: Literal["light", "dark"] | None = None
    orientation: Literal["portrait", "landscape"] | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    clean_status_bar: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give latitude and longitude together")
        if not self._details():
            raise ValueError("give appearance, orientation, latitude and longitude, or clean_status_bar")
        return self

    def _details(self) -> str:
        changes = self.model_dump(exclude_defaults=True, exclude=set(ANNOTATIONS))
        return ", ".join(f"{name} {value}" for name, value in changes.items())


class Clipboard(Privileged):
    """Put text on the clipboard or, with no text, read it."""

    verb, main = "clipboard", "text"
    text: Annotated[str, Field(max_length=10_000)] | None = None

    def _details(self) -> str:
        return "read" if self.text is None else quoted(self.text)


PRIVILEGED: tuple[type[Action], ...] = (Terminate, Install, Permission, SetDevice, Clipboard)
_ON_SCREEN: tuple[type[Action], ...] = (
    Tap,
    Type,
    Set,
    Scroll,
    Swipe,
    Drag,
    Press,
    Open,
    OpenUrl,
    Answer,
    Wait,
    Pause,
)
ACTIONS = {kind.verb: kind for kind in _ON_SCREEN + PRIVILEGED}

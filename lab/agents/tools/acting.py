"""The tools that act on the screen. Each one only spells a typed action; the session does the rest."""

from collections.abc import Collection
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from lab.agents.tools.alerts import button_for
from lab.agents.tools.console import ActionTool, Console
from lab.agents.tools.tool import BadCall
from lab.screens.element import INPUT_ROLES, VALUE_ROLES, Direction
from lab.screens.matching import choose, find_all, identify
from lab.screens.rules import objection
from lab.screens.targets import Target
from lab.tasks import actions
from lab.tasks.actions import Action
from lab.tasks.yaml_files import parse_yaml

# ios-mcp's spellings.
_ROLES = {
    "textfield": "field",
    "textview": "field",
    "searchfield": "search",
    "securefield": "secure",
    "pageindicator": "pager",
    "table": "list",
    "collection": "list",
    "scroll": "list",
}
_BUTTONS = {"enter": "return", "hide_keyboard": "dismiss_keyboard"}


class TargetedTool(ActionTool):
    prefers: ClassVar[Collection[str]] = ()  # The roles that its action needs.

    ref: str = Field("", max_length=20)
    target: str = ""
    where: str = Field("", max_length=2000, description="Such as {contains: Tea, below: Menu, index: 0}.")
    x: float | None = None
    y: float | None = None

    @property
    def has_a_point(self) -> bool:
        return self.x is not None or self.y is not None

    @property
    def target_fields(self) -> dict[str, object]:
        """What the call says of its target outside `where`."""
        return {"label": self.target} if self.target else {}

    def screen_title(self, console: Console) -> str | None:
        return console.session.refs.place if self.ref else None

    def given_target(self, console: Console) -> Target | None:
        if self.has_a_point:
            if self.ref or self.target_fields or self.where:
                raise BadCall("Give a ref, a target, or both x and y. Nothing was sent.")
            return console.target_at(self.x, self.y)
        if self.where:
            return self._narrowed(console)
        if not self.ref:
            return Target.model_validate(self.target_fields) if self.target else None
        element = console.session.refs.element(self.ref)
        if self.target_fields and (screen := console.screen):
            named = Target.model_validate(self.target_fields)
            # Beside a ref, a text that names nothing is only a description.
            labelled = find_all(screen, Target(label=self.target)) if self.target else []
            if (labelled and element not in labelled) or objection(element, named):
                raise BadCall(
                    f"{self.ref} and the target are different elements. Give one. Nothing was sent."
                )
        return console.session.refs.target(self.ref)

    def _narrowed(self, console: Console) -> Target:
        """It is matched on the redacted screen, since parts of a hidden value could be guessed one by one."""
        given = parse_yaml(self.where, "where")
        if self.ref or len(given) != 1 or not isinstance(given[0], dict):
            raise BadCall(
                "`where` is a mapping, such as {below: Menu}, and goes with no ref. Nothing was sent."
            )
        for name, value in self.target_fields.items():
            if given[0].get(name, value) != value:
                raise BadCall(f"`where` gives another {name} than the call. Give one. Nothing was sent.")
        target = Target.model_validate(self.target_fields | given[0])
        screen = console.session.look().screen
        return identify(screen, choose(screen, target, prefer=self.prefers))

    def required_target(self, console: Console) -> Target:
        if target := self.given_target(console):
            return target
        raise BadCall(f"{self.tool_name} needs a ref, a target, or x and y. Nothing was sent.")


class Tap(TargetedTool):
    """Tap one element. role and row (another text in its row) narrow a target."""

    tool_name = "ios_tap"
    role: str = ""
    row: str = ""
    double: bool = False
    long_press_s: float = 0

    def action(self, console: Console) -> Action:
        target, title = self.required_target(console), self.screen_title(console)
        return actions.Tap(target=target, double=self.double, hold=self.long_press_s, screen=title)

    @property
    def target_fields(self) -> dict[str, object]:
        role = self.role.lower()
        narrowing = {"role": _ROLES.get(role, role), "row": self.row}
        return super().target_fields | {name: text for name, text in narrowing.items() if text}


class Type(TargetedTool):
    """Type into a field, by default the focused one, and read it back. Never a password."""

    tool_name, prefers = "ios_type", INPUT_ROLES
    text: str
    clear_first: bool = False
    submit: bool = False

    def action(self, console: Console) -> Action:
        return actions.Type(
            into=self.given_target(console),
            text=self.text,
            clear=self.clear_first,
            submit=self.submit,
            screen=self.screen_title(console),
        )


class TypeSecret(TargetedTool):
    """Type a declared secret, given by name. You never see its value."""

    tool_name, prefers = "ios_type_secret", INPUT_ROLES
    secret_ref: str
    submit: bool = False

    def action(self, console: Console) -> Action:
        return actions.Type(
            into=self.given_target(console),
            secret=self.secret_ref,
            submit=self.submit,
            screen=self.screen_title(console),
        )


class SetValue(TargetedTool):
    """Set a switch (on, off), slider (40%), picker wheel (its text) or stepper (3, +1)."""

    tool_name, prefers = "ios_set_value", VALUE_ROLES
    value: str

    @field_validator("value", mode="before")
    @classmethod
    def _accept_a_boolean(cls, value: object) -> object:
        return ("on" if value else "off") if isinstance(value, bool) else value

    def action(self, console: Console) -> Action:
        return actions.Set(
            target=self.required_target(console), to=self.value, screen=self.screen_title(console)
        )


class Scroll(TargetedTool):
    """Scroll a page towards the hidden content, or until a whole label is in view."""

    tool_name = "ios_scroll"
    direction: Direction | None = None
    until: str = ""
    max_scrolls: int = actions.MOST_PAGES

    def action(self, console: Console) -> Action:
        return actions.Scroll(
            direction=self.direction,
            until=Target(label=self.until) if self.until else None,
            within=self.given_target(console),
            most=self.max_scrolls,
            screen=self.screen_title(console),
        )


class Swipe(TargetedTool):
    """Flick a finger across the screen or one element."""

    tool_name = "ios_swipe"
    direction: Direction

    def action(self, console: Console) -> Action:
        return actions.Swipe(
            direction=self.direction, on=self.given_target(console), screen=self.screen_title(console)
        )


class Drag(ActionTool):
    """Hold one element or point for duration_s, then drop it on another. With 0, it is a swipe."""

    tool_name = "ios_drag"
    from_ref: str = Field("", max_length=20)
    to_ref: str = Field("", max_length=20)
    x: float | None = None
    y: float | None = None
    to_x: float | None = None
    to_y: float | None = None
    duration_s: float = 0.6

    def action(self, console: Console) -> Action:
        source = _ref_or_point(console, self.from_ref, self.x, self.y)
        to = _ref_or_point(console, self.to_ref, self.to_x, self.to_y)
        title = console.session.refs.place if self.from_ref or self.to_ref else None
        return actions.Drag(source=source, to=to, hold=self.duration_s, screen=title)


def _ref_or_point(console: Console, ref: str, x: float | None, y: float | None) -> Target:
    if ref and (x, y) != (None, None):
        raise BadCall("Give each end as a ref or as a point, not both. Nothing was sent.")
    return console.session.refs.target(ref) if ref else console.target_at(x, y)


class Wait(ActionTool):
    """Give the app some seconds."""

    tool_name = "ios_wait"
    seconds: float = 1

    def action(self, console: Console) -> Action:
        return actions.Pause(seconds=self.seconds)


class PressButton(ActionTool):
    """Press home, back, return, backspace, tab, space or dismiss_keyboard."""

    tool_name = "ios_press_button"
    name: str
    times: int = 1

    def action(self, console: Console) -> Action:
        name = self.name.strip().lower()
        match _BUTTONS.get(name, name):
            case "home" | "back" | "return" | "backspace" | "tab" | "dismiss_keyboard" as button:
                return actions.Press.model_validate({"button": button, "times": self.times})
            case "space":
                return actions.Type(text=" ")
        raise BadCall(
            "On a simulator, press home, back, return, backspace, tab, space or dismiss_keyboard. "
            "Nothing was sent."
        )


class HandleAlert(ActionTool):
    """Answer an alert or sheet by its button's label. action alone works only where it is beyond doubt."""

    tool_name = "ios_handle_alert"
    button: str = ""
    choice: Literal["accept", "dismiss"] | None = Field(None, alias="action")

    def action(self, console: Console) -> Action:
        # An answer is for the alert that the agent read, never for one that has replaced it.
        read = console.screen if console.screen and console.screen.alert else None
        if self.button:
            return actions.Answer(button=self.button, screen=read.title if read else None)
        if self.choice is None:
            raise BadCall("ios_handle_alert needs a button or an action. Nothing was sent.")
        screen = read or console.session.look().screen
        return actions.Answer(button=button_for(self.choice, screen), screen=screen.title)


class LaunchApp(ActionTool):
    """Bring an app to the front. fresh quits it first."""

    tool_name = "ios_launch_app"
    bundle_id: actions.App
    fresh: bool = False

    def action(self, console: Console) -> Action:
        return actions.Open(app=self.bundle_id, fresh=self.fresh)


class OpenUrl(ActionTool):
    """Open a link or deep link."""

    tool_name = "ios_open_url"
    url: str

    def action(self, console: Console) -> Action:
        return actions.OpenUrl(url=self.url)

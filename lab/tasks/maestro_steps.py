"""The steps that Maestro's commands need besides the ordinary ones. None is a tool for agents."""

from typing import Annotated, Literal

from pydantic import Field

from lab.tasks.actions import Action, App, OneOrMore, Privileged, Service, Text
from lab.tasks.checks import Check
from lab.tasks.keeping import Keeping
from lab.tasks.scope import BareOrigin

COPIED = "copied_text"  # The value that `copyTextFrom` keeps, and scripts read as `maestro.copiedText`.


class Script(Keeping):
    """Run JavaScript, and keep its last value if `into` names one."""

    verb, main = "script", "run"
    run: Annotated[str, Field(min_length=1, max_length=3_000_000)]  # Sealing its strings makes it grow.
    file: str | None = Field(None, description="Where it came from.")
    # By name, so that a recorded step never holds a value that may turn out to be a password.
    env: dict[str, str] = Field({}, description="For each variable, the input or kept value that it names.")
    shared: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str] = Field(
        {}, description="For each variable that outlasts it, the name of its slot."
    )
    truth: bool = Field(False, description="Keep only whether the value counts as true.")
    reach: OneOrMore[BareOrigin] = Field((), description="The origins that its `http` may call.")

    def _details(self) -> str:
        line = " ".join(self.run.split())
        return self.file or (line if len(line) <= 100 else line[:99] + "…")


class Holds(Check):
    """The value is not false, 0, null, undefined or blank."""

    verb, main = "holds", "value"
    value: str


class Appearance(Check):
    """The device is in light mode, or in dark mode."""

    verb, main = "appearance", "style"
    style: Literal["light", "dark"]


class Rest(Action):
    """Wait until the screen stops moving, or time is up, and record it."""

    verb, main = "rest", "name"
    name: str = Field("", max_length=1000, description="What to call its screenshot.")


class Reset(Privileged):
    """Clear an app's data, the keychain, or the answer to a permission."""

    verb, main = "reset", "what"
    what: Literal["data", "keychain"] | Service
    app: App | None = Field(None, description="By default, the task's app.")


class AddMedia(Privileged):
    """Add a picture or a video to the photo library."""

    verb, main = "media", "path"
    path: Text


MAESTRO_STEPS: dict[str, type[Action]] = {
    kind.verb: kind for kind in (Script, Holds, Appearance, Rest, Reset, AddMedia)
}


def is_true(value: str) -> bool:
    """Returns whether Maestro takes the text for true."""
    try:
        return float(value) != 0
    except ValueError:
        return value.strip().lower() not in ("", "false") and value.strip() not in ("undefined", "null")

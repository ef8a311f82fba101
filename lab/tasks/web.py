"""What a task may say about a web app."""

from pydantic import Field

from lab.tasks.actions import OneOrMore, Strict, Text
from lab.tasks.scope import BareOrigin


def is_web_app(app: str) -> bool:
    return "://" in app


class Web(Strict):
    origins: OneOrMore[BareOrigin] = Field((), description="What the page may reach besides its own origin.")
    background: OneOrMore[Text] = Field(
        (), description="Starts of paths or URLs, such as long polls, that are not waited for."
    )
    css: OneOrMore[Text] = Field((), description="The CSS selectors that a Maestro flow's `css` uses.")
    clock: Text | None = Field(None, description="The page's date and time, such as 2026-01-15T09:41:00Z.")
    seed: int | None = Field(None, ge=0, lt=2**32, description="Pins Math.random and crypto's random values.")

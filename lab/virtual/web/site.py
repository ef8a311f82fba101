"""A web app as a task declares it, and the origins that its pages may reach."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, Self

from lab.virtual.arguments import Arguments
from lab.virtual.errors import InvalidArgument

MOST_ORIGINS = 100
# Origins become Chromium's proxy and resolver rules, where a comma or a star would widen them.
_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9_][a-z0-9_.-]{0,252}|\[[0-9a-f:]{2,39}\])"
    r"(?::(?P<port>[0-9]{1,5}))?(?P<rest>[/?#][^\x00-\x1f]{0,10000})?",
    re.IGNORECASE | re.ASCII,
)


class Origin(NamedTuple):
    scheme: str
    host: str  # An IPv6 address keeps its brackets.
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


def origin_of(url: str) -> Origin | None:
    """Returns the origin of a plain http or https URL, and None for anything else."""
    found = _URL.fullmatch(url)
    if not found:
        return None
    scheme = found["scheme"].lower()
    port = int(found["port"] or (443 if scheme == "https" else 80))
    return Origin(scheme, found["host"].lower(), port) if 0 < port < 65536 else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Site:
    url: str
    origins: tuple[Origin, ...]  # Its own comes first.
    background: tuple[str, ...]  # Whole beginnings of URLs.
    css: tuple[str, ...]  # What matches one of these selectors gets a node, with a trait that says so.
    clock: datetime | None
    seed: int | None

    @classmethod
    def parse(cls, given: Arguments) -> Self:
        given.allow_only("url", "origins", "background", "css", "clock", "seed")
        url, others = given.text("url"), given.texts("origins")
        own = origin_of(url)
        if own is None:
            # Not quoted: it may hold a password.
            raise InvalidArgument(
                "A web app's URL must be http://HOST[:PORT]/… or https://HOST/…, with no user name. "
                "To run local files, serve them, as with `python -m http.server`."
            )
        if len(others) > MOST_ORIGINS:
            raise InvalidArgument(f"A web app may list at most {MOST_ORIGINS} `origins`.")
        base = re.split(r"(?<![:/])[/?#]", url)[0].lower()
        return cls(
            url=url,
            origins=(own, *map(_listed_origin, others)),
            background=tuple(_beginning(text, base) for text in given.texts("background")),
            css=tuple(given.texts("css")),
            clock=_instant(given.text("clock")) if "clock" in given else None,
            seed=given.get("seed", int) if "seed" in given else None,
        )


def _listed_origin(text: str) -> Origin:
    found, origin = _URL.fullmatch(text), origin_of(text)
    if not found or not origin or found["rest"] not in (None, "/"):
        raise InvalidArgument(
            f"{text!r} in `origins` is not an origin. Write https://HOST or http://HOST:PORT, "
            "with no path or wildcard."
        )
    return origin


def _beginning(text: str, base: str) -> str:
    if text.startswith("/"):
        return base + text
    if origin_of(text) is None:
        raise InvalidArgument(f"{text!r} in `background` must be a path such as /poll, or a whole URL.")
    return text


def _instant(text: str) -> datetime:
    try:
        instant = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidArgument(f"`clock` cannot be {text!r}. Write it like 2026-01-15T09:41:00Z.") from None
    return instant if instant.tzinfo else instant.replace(tzinfo=UTC)

"""Which of an app's requests the proxy may pass on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lab.network.exchanges import header
from lab.tasks.origins import Origin, origin_of


class Dropped(Exception):
    """The request is answered with 403, and the session goes on."""


class Blocked(Exception):
    """The request fails as if there were no network, and the session goes on."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    method: str
    origin: Origin
    target: str  # The path and query, exactly as they will be sent.
    headers: Sequence[tuple[str, str]]  # Names in lower case.

    def header(self, name: str) -> str:
        return header(self.headers, name)

    def __str__(self) -> str:
        return f"{self.method} {self.origin}{self.target.partition('?')[0]}"


class Rules:
    """Admits these origins, or with None any. A subclass may raise Halted, which shuts the proxy."""

    is_a_scope = reads_bodies = False

    def __init__(self, origins: Collection[Origin | None] | None = None) -> None:
        self._origins = origins

    def admit(self, origin: Origin | None) -> Origin:
        if origin is None or (self._origins is not None and origin not in self._origins):
            raise Blocked
        return origin

    def admit_tunnel(self, authority: str, *, readable: bool) -> Origin:
        """Admits a CONNECT to a secure origin or, since browsers tunnel ws:// too, to a plain one."""
        plain = origin_of(f"http://{authority}")
        return self.admit(plain if plain in (self._origins or ()) else origin_of(f"https://{authority}"))

    def check_redirect(self, request: Request, location: str) -> None:
        """Is called before the app is told of it."""

    def check_write(self, request: Request, body: bytes) -> bool:
        """Is called only if `reads_bodies`, and says whether the request is a write."""
        return False

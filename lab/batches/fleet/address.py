"""Where a fleet's scheduler is. Whoever can talk to Dask can run code, so plain TCP stays on loopback."""

import re
from dataclasses import dataclass
from typing import Self

from lab.errors import BadInput, Refused
from lab.loopback import is_loopback

USUAL_PORT = 8786
_WRITTEN = re.compile(r"(?:(tls|tcp)://)?(?:\[([\da-f:]+)\]|([\w.-]{1,253}))(?::(\d{1,5}))?/?", re.ASCII)


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    host: str
    port: int
    tls: bool

    def __post_init__(self) -> None:
        if not (self.tls or is_loopback(self.host)):
            raise Refused(
                f"{self} is beyond loopback, so it needs TLS: anyone who reaches a Dask port can run code. "
                "Write tls://, and give each machine the folder that `simlab certificates` makes."
            )

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _WRITTEN.fullmatch(text.strip().lower())
        if not found or int(found[4] or 0) > 65535 or re.search(r"^\.|\.\.|[^.]{64}", found[3] or ""):
            raise BadInput(f"{text!r} is not a scheduler's address. Write it as tls://HOST:PORT.")
        host = found[2] or found[3]
        return cls(
            host="127.0.0.1" if host == "localhost" else host,
            port=int(found[4] or USUAL_PORT),
            tls=found[1] != "tcp",
        )

    @property
    def scheme(self) -> str:
        return "tls" if self.tls else "tcp"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"

"""Reading `--agent 'docker:IMAGE [--allow ORIGIN]... [--env NAME[=VALUE]]... [-- ARGUMENT...]'`."""

import ipaddress
import re
import shlex
from dataclasses import dataclass

from lab.errors import BadInput
from lab.tasks.origins import Origin, split_url

USAGE = "Write it as 'docker:IMAGE [--allow ORIGIN]... [--env NAME[=VALUE]]... [-- ARGUMENT...]'."
MOST_ORIGINS = 16
_IMAGE = re.compile(r"[a-z0-9][\w-]*(?:[./:@][\w-]+)*", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    image: str
    origins: tuple[Origin, ...]
    variables: dict[str, str | None]  # None: the value that it has in the lab's environment.
    arguments: tuple[str, ...]


def read_request(line: str) -> Request:
    try:
        image, *words = shlex.split(line) or [""]
    except ValueError as error:
        raise BadInput(f"--agent docker: cannot be read: {error}. Quote it as a shell would.") from None
    if not _IMAGE.fullmatch(image):
        raise BadInput(f"--agent docker: does not start with the name of an image. {USAGE}")
    origins: list[Origin] = []
    variables: dict[str, str | None] = {}
    rest = iter(words)
    for word in iter(lambda: next(rest, "--"), "--"):
        option, equals, value = word.partition("=")
        if option not in ("--allow", "--env"):
            raise BadInput(f"--agent docker: does not take {option!r}. {USAGE}")
        value = value if equals else next(rest, "")
        if option == "--allow":
            origins.append(_origin(value))
        else:
            variables.update([_variable(value)])
    if len(origins) > MOST_ORIGINS:
        raise BadInput(f"--agent docker: takes --allow at most {MOST_ORIGINS} times. List only the model's.")
    return Request(
        image=image, origins=tuple(dict.fromkeys(origins)), variables=variables, arguments=tuple(rest)
    )


def _origin(text: str) -> Origin:
    origin, path = split_url(text) or (None, "")
    if origin is None or path not in ("", "/"):
        # Not repeated: a URL may hold a key.
        raise BadInput("--allow takes an origin with no path, as in https://HOST or http://localhost:11434.")
    try:
        address = ipaddress.ip_address(origin.host.strip("[]"))
    except ValueError:
        return origin
    if str(address) != "127.0.0.1":
        raise BadInput(
            f"--allow {origin} is an address, and a container with no network can be given only names and "
            "127.0.0.1. Use the server's name, or bring it to this machine's loopback with `ssh -L`."
        )
    return origin


def _variable(text: str) -> tuple[str, str | None]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise BadInput("--env takes NAME, to pass on one of the lab's variables, or NAME=VALUE.")
    return name, value if equals else None

"""What an `--agent` value says by itself. Nothing of any agent is loaded for that."""

import re

from lab.errors import BadInput

OBSERVATIONS = ("digest", "screenshot", "both")
OUTSIDE_KINDS = ("python", "command", "docker")  # The lab knows only what these say that they spend.
_OBSERVE = re.compile(r",\s*observe=(\w*)\s*(?=,|$)")


def is_model(name: str) -> bool:
    """Only a model's sessions cost money that the lab can count."""
    kind, colon, _ = name.partition(":")
    return bool(colon) and kind not in ("explore", "recorded", *OUTSIDE_KINDS)


def split_observe(name: str) -> tuple[str, str | None]:
    """Returns the agent without its `,observe=...`, and the value of that."""
    found = _OBSERVE.search(name)
    if found and found[1] not in OBSERVATIONS:
        raise BadInput(f"In --agent, observe= takes one of: {', '.join(OBSERVATIONS)}.")
    return _OBSERVE.sub("", name, count=1), found and found[1]

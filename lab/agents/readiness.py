"""What agents that follow a goal have in common: they need one, and their API keys stay out of the store."""

import os
import re

from lab.errors import BadInput
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import LONGEST_SECRET, Secrets
from lab.tasks.task import Task

_KEY_VARIABLE = re.compile(r"\w*(API_?KEY|_TOKEN|_SECRET|ACCESS_KEY)", re.IGNORECASE)
SHORTEST_KEY = 12  # Local servers are given stand-ins such as "none", which must not be hidden everywhere.


def require_goal(task: Task) -> None:
    if not task.goal.strip():
        raise BadInput(
            f"Task {task.name!r} has no `goal`, so this agent would not know what to do. "
            "Add one, or use --agent script."
        )


def api_keys() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if _KEY_VARIABLE.fullmatch(name) and SHORTEST_KEY <= len(value) <= LONGEST_SECRET
    }


def without_keys(text: str) -> str:
    """Providers and command lines echo a bad key, whole or cut short."""
    # Secrets are hidden by name, so the key for tokens plays no part.
    return Redactor(b"", Secrets(api_keys())).secrets_only(text)

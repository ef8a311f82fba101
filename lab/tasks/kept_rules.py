"""Where a task may keep values, and where it may use them. A kept value is the app's word, not the task's."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from lab.tasks.actions import Action
from lab.tasks.control import with_inner
from lab.tasks.keeping import METHODS, Keeping, Request
from lab.tasks.made_values import is_made
from lab.tasks.origins import split_url
from lab.tasks.placeholders import DATA_KEYS, PLACEHOLDER, names_in, root_of

URL_KEYS = ("request", *METHODS, "http")  # Under `request` and `state`: addresses that this machine calls.
_NEVER_FILLED = ("name", "inputs", "redact", "flow")
_PATH_KEYS = (
    "install",
    "looks_like",
    "path",
    "image",
    "media",
    "reach",
    "database",
    "file",
    "secret",
    "bearer",
)
_BEFORE_THE_STEPS = (
    "app",
    "apps",
    "block",
    "unblock",
    "install",
    "web",
    "harmless",
    "secrets",
    "ignore",
    "tags",
)


def names_used(written: Mapping[str, Any]) -> list[str]:
    filled = {key: value for key, value in written.items() if key not in _NEVER_FILLED}
    return list(dict.fromkeys(_names(filled, lambda name: True)))


def check_uses(written: Mapping[str, Any], lists: Mapping[str, Collection[Action]], kept: set[str]) -> None:
    """Raises ValueError if the task, as JSON and as lists of steps, misplaces a value or a request."""
    inputs, secrets = written.get("inputs", {}), written.get("secrets", ())

    def is_kept(name: str) -> bool:
        return root_of(name) in kept

    def varies(name: str) -> bool:
        return is_kept(name) or (is_made(name) and name not in inputs)

    for name in sorted(kept & {*inputs, *secrets}):
        raise ValueError(f"`into: {name}` would hide the input or secret of that name; rename one")
    for key, value in written.items():
        refused = varies if key in _BEFORE_THE_STEPS else is_kept
        if key not in (*lists, *_NEVER_FILLED, "goal"):
            for name in _names(value, refused):
                raise ValueError(f"`{key}` is settled before any step is taken, so it cannot use ${{{name}}}")
    early = {each.into for each in with_inner(lists["setup"]) if isinstance(each, Keeping)}
    for name in _names(written.get("goal"), lambda name: is_kept(name) and root_of(name) not in early):
        raise ValueError(f"the `goal` can use only what set-up keeps, and ${{{name}}} is kept later")
    for key, actions in lists.items():
        for action in with_inner(actions):
            if isinstance(action, Request):
                _check_request(action, key, secrets)
        for field, text in _fields(written.get(key)):
            if field in URL_KEYS:
                _require_own_origin(text, varies)
            for name in _names(text, varies) if field in _PATH_KEYS else ():
                raise ValueError(f"${{{name}}} cannot choose a file or a secret; spell out `{field}`")


def _check_request(request: Request, key: str, secrets: Collection[str]) -> None:
    if key not in ("setup", "teardown"):
        raise ValueError(f"a `request` goes in `setup` or `teardown`, not in `{key}`")
    # It is not named, since someone may have put the value where the name belongs.
    if any(name not in secrets and not names_in(name) for name in request.secret_names()):
        raise ValueError("a `request` uses a secret that is not declared; add its name to `secrets`")


def _require_own_origin(url: str, varies: Callable[[str], bool]) -> None:
    first = next((each for each in PLACEHOLDER.finditer(url) if not each[1] and varies(each[2])), None)
    lead = url[: first.start()] if first else ""
    has_its_server = lead.startswith("/") or (split_url(lead) or ("", ""))[1]
    if first and not names_in(lead) and not has_its_server:  # Inputs have their turn later.
        raise ValueError(f"{first[0]} cannot choose a server; put it in the URL's path or query")


def _names(value: Any, wanted: Callable[[str], bool]) -> Iterator[str]:
    return (name for _, text in _fields(value) for name in names_in(text) if wanted(name))


def _fields(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yields each text with its key."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, Mapping):
        for name, item in value.items():
            own = key not in DATA_KEYS or name == "secret"
            yield from _fields(item, name if own else key)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, key)

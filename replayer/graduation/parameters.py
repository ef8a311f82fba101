"""The values that a flow's inputs may take on a phone."""

import re
from collections.abc import Iterable, Iterator, Mapping

import re2  # type: ignore[import-untyped]

from lab.errors import BadInput, Refused
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.key import redaction_key
from lab.screens.privacy.terminal import plain
from lab.screens.privacy.tokens import has_token
from lab.tasks.actions import Open, OpenUrl, Type
from lab.tasks.checks import Source
from lab.tasks.keeping import Request
from lab.tasks.placeholders import names_in, texts_in
from lab.tasks.task import Task
from replayer.graduation.records import Domain

LONGEST_VALUE = 900
SHORTEST_HIDDEN = 3  # Hiding every "1" or "on" would leave nothing of a recording.


def require_declared(option: str, pairs: Iterable[tuple[str, str]], *tasks: Task) -> None:
    """Raises unless each pair is the name of one of the tasks' inputs, and a line of plain text."""
    known = dict.fromkeys(name for task in tasks for name in task.inputs)
    for name, value in pairs:
        if name not in known:
            names = ", ".join(known) or "it has none"
            raise BadInput(f"Write {option} as NAME=VALUE, for one of the flow's inputs ({names}).")
        _require_plain(name, value)


def _named_values(option: str, given: Iterable[str], *tasks: Task) -> list[tuple[str, str]]:
    pairs = [
        (name if equals else "", value) for name, equals, value in (each.partition("=") for each in given)
    ]
    require_declared(option, pairs, *tasks)
    return pairs


def read_domains(allow: Iterable[str], patterns: Iterable[str], *tasks: Task) -> dict[str, Domain]:
    listed, matched = _named_values("--allow", allow, *tasks), _named_values("--pattern", patterns, *tasks)
    if len(dict(matched)) < len(matched):
        raise BadInput("An input has one --pattern. Join alternatives with |.")
    return {
        name: Domain(values=tuple(text for of, text in listed if of == name), pattern=dict(matched).get(name))
        for name in dict(listed + matched)
    }


def require_usable(task: Task, domains: Mapping[str, Domain]) -> None:
    """Raises BadInput for a value or a pattern that a promotion must not allow."""
    steering = {name for text in texts_in(list(_steering_parts(task))) for name in names_in(text)}
    for name, domain in domains.items():
        for value in domain.values:
            _require_plain(name, value)
        if domain.pattern is not None and name in steering:
            raise BadInput(
                f"The input {name} chooses an app, an address, a secret or how the app starts, so it cannot "
                f"have a pattern. List its values with --allow {name}=VALUE."
            )
        _matches(domain, "")


def allows(domain: Domain, value: str) -> bool:
    opened = Cipher(redaction_key()).open  # A password that vetting used is listed sealed.
    return opened(value) in map(opened, domain.values) or _matches(domain, value)


def require_within(values: Mapping[str, str], domains: Mapping[str, Domain]) -> None:
    """Raises Refused for a value outside its domain. The audit keeps the message, so it omits the value."""
    for name, value in values.items():
        _require_plain(name, value)
        if not allows(domains.get(name, Domain()), value):
            raise Refused(
                f"The promotion does not allow that value for {name}. Nothing was sent. "
                "`simlab flow status FLOW` shows what it allows.",
                code="value_not_allowed",
            )


def hiding_patterns(values: Mapping[str, str]) -> list[str]:
    """Returns patterns with which a Redactor hides these values."""
    quoted = (
        value.replace("\\E", "\\E\\\\E\\Q") for value in values.values() if len(value) >= SHORTEST_HIDDEN
    )
    return [f"(?i)\\Q{value}\\E" for value in quoted]


def _steering_parts(task: Task) -> Iterator[object]:
    """Yields, as JSON, each part of the task that chooses an app, an address, a secret or the launch."""
    yield from (task.app, task.launch.model_dump(mode="json"))
    if task.scope:
        yield task.scope.model_dump(mode="json", include={"apps", "origins", "urls"})
        yield task.scope.secrets
    for part in (*task.actions(), *(task.scope.read_back if task.scope else ())):
        match part:
            case Open() | OpenUrl():
                yield part.to_json()
            case Type():
                yield part.secret
            case Request():
                yield from (_server_of(part.url), *part.secret_names())
            case Source():
                yield from (_server_of(part.http or ""), part.database, part.bearer)


def _server_of(url: str) -> str:
    """Returns the URL up to its path or query, where an input names a record and not a server."""
    return re.split(r"[/?#]", url.replace("://", ":", 1))[0]


def _require_plain(name: str, value: str) -> None:
    """A line break submits, and the others would make the card show something else than what is used."""
    if plain(value) != value or has_token(value) or len(value) > LONGEST_VALUE:
        raise Refused(
            f"The value of {name} holds a line break, an invisible character or a redaction token, or is "
            f"longer than {LONGEST_VALUE} characters. Nothing was sent. Give it as one line of plain text.",
            code="value_not_allowed",
        )


def _matches(domain: Domain, value: str) -> bool:
    if domain.pattern is None:
        return False
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(domain.pattern, options).fullmatch(value) is not None
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise BadInput(
            f"The pattern {domain.pattern!r} cannot be used ({cause}). "
            "Write it in RE2 syntax, such as [0-9]{1,3}."
        ) from None

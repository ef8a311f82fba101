"""What a task says of its app's requests: which to answer itself, and which must have been made."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from lab.errors import LabError, StepFailed
from lab.network.censor import Censor
from lab.network.exchanges import TUNNEL, Exchange, Reply, Sent, form_of, leaves
from lab.network.matching import spelled
from lab.tasks.network import Mock, Requested, RequestPattern
from lab.tasks.origins import split_url
from lab.wording import counted


@dataclass(slots=True)
class ActiveMock:
    mock: Mock
    used: int = 0
    cleared: bool = False

    def applies_to(self, sent: Sent) -> bool:
        spent = self.cleared or self.used == self.mock.times
        return not spent and is_addressed(self.mock, sent.method, sent.url)


def is_addressed(pattern: RequestPattern, method: str, url: str) -> bool:
    """A path fits any origin, `*` stands for any part of a segment, and a query may hold more."""
    origin, rest = split_url(url) or (None, "")
    wanted_origin, wanted = split_url(pattern.address) or (origin, pattern.address)
    (path, _, query), (wanted_path, _, wanted_query) = rest.partition("?"), wanted.partition("?")
    segments, wanted_segments = (path or "/").split("/"), (wanted_path or "/").split("/")
    asked = form_of(query)
    return (
        pattern.method in (None, method)
        and method != TUNNEL
        and wanted_origin == origin
        and len(segments) == len(wanted_segments)
        and all(
            _fits(unquote(one), unquote(other)) for one, other in zip(wanted_segments, segments, strict=True)
        )
        and all(
            name in asked and _fits(str(value), str(asked[name]))
            for name, value in form_of(wanted_query).items()
        )
    )


def _fits(wanted: str, found: str) -> bool:
    first, *others = wanted.split("*")
    if not others:
        return wanted == found
    inner = "".join(f"(?>.*?{re.escape(each)})" for each in others[:-1])
    return bool(re.fullmatch(f"{re.escape(first)}{inner}.*{re.escape(others[-1])}", found, re.DOTALL))


def reply_of(mock: Mock, sent: Sent) -> Reply:
    if mock.document is None:
        body, headers = (mock.body or "").encode(), {"content-type": "text/plain; charset=utf-8"}
    else:
        body, headers = json.dumps(mock.document).encode(), {"content-type": "application/json"}
    if origin := sent.message.header("origin"):  # Or a browser would keep the answer from the page.
        headers |= {"access-control-allow-origin": origin, "access-control-allow-credentials": "true"}
    headers |= {"cache-control": "no-store"} | {name.lower(): value for name, value in mock.headers.items()}
    if mock.status in (204, 304):
        return Reply(mock.status, [*headers.items()])
    chunks = [] if sent.method == "HEAD" else [body]
    return Reply(mock.status or 200, [*headers.items(), ("content-length", str(len(body)))], chunks)


def preflight_reply(mocks: Sequence[ActiveMock], sent: Sent) -> Reply | None:
    """Allows a request that a mock will answer, since its server may not know it or may not be there."""
    method, asked = sent.message.header("access-control-request-method"), sent.message.header
    if sent.method != "OPTIONS" or not method:
        return None
    if not any(each.mock.answers and each.applies_to(Sent(method, sent.url, sent.message)) for each in mocks):
        return None
    allowed = {
        "origin": asked("origin"),
        "methods": method,
        "headers": asked("access-control-request-headers"),
        "credentials": "true",
    }
    headers = [(f"access-control-allow-{name}", value) for name, value in allowed.items()]
    return Reply(204, [*headers, ("access-control-max-age", "0")])


def require_requested(check: Requested, made: Sequence[tuple[Exchange, Sent]], censor: Censor) -> None:
    """Raises StepFailed unless the check holds, and LabError if requests that it may mean were unreadable."""
    addressed = [(each, sent) for each, sent in made if is_addressed(check, each.method, each.url)]
    faults = [(each, [*_faults(check, each, sent, censor)]) for each, sent in addressed]
    count = sum(not found for _, found in faults)
    if count and check.count is None:
        return
    wanted = split_url(check.address)
    for each, _ in made:
        if each.method == TUNNEL and each.status and (not wanted or each.url == str(wanted[0])):
            raise LabError(
                f"The app's HTTPS requests to {each.url} could not be read, so nothing is proved. "
                "Give the task `network: decrypt`.",
                code="unreadable",
            )
    if count == check.count:
        return
    needed = "at least 1" if check.count is None else check.count
    lines = [f"The app made {counted(count, 'such request')}, not {needed}."]
    for each, found in faults[-3:] or [(each, []) for each, _ in made[-5:]]:
        lines.append(f"Request {each.number}: {each.method} {censor.url(each.url)[:200]} ({each.outcome})")
        lines += [f"  {fault}" for fault in found]
    raise StepFailed("\n".join(lines), code="wrong_requests")


def _faults(check: Requested, exchange: Exchange, sent: Sent, censor: Censor) -> Iterator[str]:
    if check.status and exchange.status not in check.status:
        yield f"status: {', '.join(map(str, check.status))} expected, {exchange.outcome} found"
    if body := check.form or check.document:
        wanted, found = _values(body), _values(sent.message.document() or {})
        names = [name for name in wanted if wanted[name] != found.get(name)]
        yield from spelled(names, wanted, found, ("expected", "sent"), censor)


def _values(document: Any) -> Mapping[str, str]:
    """An object may hold more than a check names, and a list may not."""
    return dict(leaves(_with_lengths(document)))


def _with_lengths(value: Any) -> Any:
    if isinstance(value, list):
        return {"length": len(value)} | dict(enumerate(map(_with_lengths, value)))
    if isinstance(value, dict):
        return {key: _with_lengths(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value

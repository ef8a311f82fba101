"""A task's own call to its app's server. It goes where the task says, once, and nowhere else."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from lab.drivers.commands import Command
from lab.errors import LabError, NotSent
from lab.policy.scope.wda_route import may_reach_wda
from lab.session.planning.plan import Done, Plan, Send, StepContext
from lab.session.variables import Kept, as_result
from lab.tasks.keeping import Request, secret_named
from lab.tasks.network import NOT_PROXIED, Mock
from lab.tasks.origins import origin_of
from lab.tasks.placeholders import names_in, root_of, texts_in
from lab.tasks.task import Task

SECONDS = 30
LARGEST_ANSWER = 8 * 2**20
LONGEST_VALUE = 10_000


class RequestFailed(LabError):
    """The test could not be set up or torn down, which says nothing of the app's screens."""

    code = "request_failed"


class HttpRequest(Command):
    method: str
    url: str
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)  # httpx's; they hold secrets.


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    body: bytes
    headers: Mapping[str, str]


def plan_request(request: Request, context: StepContext) -> Plan:
    wanted = [name for name in context.task.names_used() if root_of(name) == request.into]
    if context.on_a_twin:
        recorded = context.variables.earlier
        if missing := [name for name in wanted if name not in recorded]:
            raise RequestFailed(f"A twin has no server, and its recording kept no ${{{missing[0]}}}.")
        kept = {name: Kept(recorded[name], recorded[name]) for name in wanted}
        return Plan(kept=kept, note="It was not sent: a twin has no server.", result=as_result(kept))
    command = HttpRequest(request.method.upper(), request.url, _options(request, context.reveal_secret))
    answers: list[Answer] = []

    def over_http(sent: Command) -> None:
        assert isinstance(sent, HttpRequest)
        answers.append(call(sent, request.timeout or SECONDS, context))

    def procedure(send: Send) -> Done:
        try:
            send(command)
        except NotSent as error:  # The device is not at fault.
            raise RequestFailed(str(error)) from None
        answer = answers[0]
        if not (answer.status in request.status if request.status else 200 <= answer.status < 300):
            raise RequestFailed(_refusal(request, answer))
        kept = {name: _part(name, answer, context) for name in wanted}
        note = ", ".join(
            [f"It answered {answer.status}", *(f"{n} = {each.shown}" for n, each in kept.items())]
        )
        return Done(f"{note}.", {"status": answer.status} | as_result(kept), kept)

    return Plan(procedure=procedure, via=over_http, settles=True)


def plan_mock(mock: Mock, context: StepContext) -> Plan:
    if context.on_a_twin:
        return Plan(note="A twin has no server, and shows what its recording did.")
    if (traffic := context.traffic) is None:
        raise LabError(NOT_PROXIED, code="unsupported")
    return Plan(procedure=lambda send: traffic.add_mock(mock), settles=True)


def call(request: HttpRequest, seconds: float, context: StepContext) -> Answer:
    source = f"{request.method} {origin_of(request.url.partition('?')[0].replace(' ', '%20'))}"
    return context.outside(source, partial(_call, request, seconds, context.device_url), Answer)


def _call(request: HttpRequest, seconds: float, device_url: str) -> Answer:
    """Sends it once, with no proxy, stored password or redirect.

    Raises NotSent if it did not leave this machine, and RequestFailed if it may have.
    """
    import httpx

    origin = origin_of(request.url)
    if origin is None or origin.link_local or may_reach_wda(origin, device_url):
        raise NotSent("A request cannot go to a link-local address or the device's WDA. Nothing was sent.")
    deadline, body = time.monotonic() + seconds, bytearray()
    transport = httpx.HTTPTransport(verify=origin.scheme == "https")  # Plain HTTP need not load certificates.
    # Uncompressed, so that the limit on its size is one on memory too.
    headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
    try:
        with (
            httpx.Client(transport=transport, trust_env=False, timeout=seconds, headers=headers) as client,
            client.stream(request.method, request.url, **request.options) as response,
        ):
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > LARGEST_ANSWER or time.monotonic() > deadline:
                    raise RequestFailed(f"{origin} answered with more than 8 MB, or for over {seconds:g} s.")
            return Answer(response.status_code, bytes(body), _as_sent(response.headers))
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise NotSent(f"{origin} cannot be reached ({error}). Nothing was sent. Is it running?") from None
    except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
        raise NotSent(
            "The request's URL or a header holds what HTTP cannot carry. Nothing was sent."
        ) from None
    except httpx.HTTPError as error:
        raise RequestFailed(
            f"{origin} gave no whole answer ({type(error).__name__}). The request may have taken effect. "
            "For a slow server, raise the step's `timeout`."
        ) from None


def _as_sent(headers: Any) -> dict[str, str]:
    """Keeps the case of each name. The values of a repeated one are joined."""
    return {name.decode(headers.encoding): headers[name.decode(headers.encoding)] for name, _ in headers.raw}


def _options(request: Request, reveal: Callable[[str], str]) -> dict[str, Any]:
    def revealed(value: Any) -> Any:
        if name := secret_named(value):
            return reveal(name)
        if isinstance(value, Mapping):
            return {key: revealed(item) for key, item in value.items()}
        return [revealed(item) for item in value] if isinstance(value, list) else value

    given = request.model_dump(mode="json")
    bearer = {"Authorization": f"Bearer {reveal(request.bearer)}"} if request.bearer else {}
    return {
        "json": revealed(given["json"]),
        "data": revealed(given["form"]) or None,
        "headers": revealed(given["headers"]) | bearer,
        "auth": tuple(revealed(given["basic"])) if request.basic else None,
    }


def _refusal(request: Request, answer: Answer) -> str:
    lead = f"{request.method.upper()} {request.url} answered {answer.status}"
    if 300 <= answer.status < 400:
        return f"{lead}, a redirect, which is never followed. Give the final URL, or list it under `status`."
    # A long answer is left out whole, since a cut could bare a secret.
    said = answer.body.decode(errors="replace") if len(answer.body) <= 2000 else ""
    return f"{lead}. If that is fine, list it under `status`." + (f"\n{said.strip()}" if said.strip() else "")


def _in_headers(task: Task) -> set[str]:
    """Returns the names that the task sends in a header, which are credentials whatever they look like."""
    headers = [each.headers for each in task.actions() if isinstance(each, Request)]
    return {name for text in texts_in(headers) for name in names_in(text)}


def _part(name: str, answer: Answer, context: StepContext) -> Kept:
    try:
        value = json.loads(answer.body)
    except (ValueError, RecursionError):
        raise RequestFailed(f"The answer is not JSON, so ${{{name}}} has no value.") from None
    reached = root_of(name)
    for key in name.split(".")[1:]:
        parts = (
            dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
        )
        parts = {str(each): part for each, part in parts.items()}
        if key not in parts:
            has = ", ".join(map(str, list(parts)[:20])) or "no parts"
            raise RequestFailed(f"The answer has nothing at ${{{name}}}: {reached} has {has:.400}.")
        value, reached = parts[key], f"{reached}.{key}"
    text = value if isinstance(value, str) else json.dumps(value)
    if not isinstance(value, str | int | float) or len(text) > LONGEST_VALUE:
        raise RequestFailed(
            f"${{{name}}} is not a short text, a number or a truth value. Name a part, as in ${{{name}.id}}."
        )
    # Its key says what it is, as a label does on a screen.
    key = name.rpartition(".")[2]
    kept = context.variables.redacted(name, text, (f"{key}: ", ""), hidden=name in _in_headers(context.task))
    return replace(kept, data=None if isinstance(value, str) else value)

"""Runs a `script` step. It reaches nothing outside but the origins that the step lists."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lab.drivers.commands import Command
from lab.errors import NotSent, OffMap, StepFailed
from lab.screens.privacy.tokens import has_token
from lab.session.planning.plan import Done, Plan, Send, StepContext
from lab.session.planning.requests import LONGEST_VALUE, SECONDS, Answer, HttpRequest, RequestFailed, call
from lab.session.variables import Kept
from lab.tasks.maestro_steps import COPIED, Script, is_true
from lab.tasks.origins import origin_of
from lab.tasks.scripts.engine import ScriptFailed, Service
from lab.tasks.sealed_texts import holds_sealed
from lab.tasks.web import is_web_app

LONGEST_LOG = 10_000


class ScriptRequest(Command):
    """Only its origin is recorded: a script may put a credential anywhere else."""

    method: str
    origin: str
    request: HttpRequest = field(repr=False)


def plan_script(script: Script, context: StepContext) -> Plan:
    env = {name: _value_of(source, context) for name, source in script.env.items()}
    answers: list[Answer] = []

    def over_http(sent: Command) -> None:
        assert isinstance(sent, ScriptRequest)
        answers.append(call(sent.request, script.timeout or SECONDS, context))

    def procedure(send: Send) -> Done:
        log = _Log()

        def http(url: str, options: Mapping[str, Any]) -> dict[str, object]:
            if context.on_a_twin:
                raise OffMap("A twin has no server, so a script cannot call one.")
            try:
                send(_request(url, options, script))
            except (NotSent, RequestFailed) as error:  # The script may catch it, as in Maestro.
                raise ValueError(str(error)) from None
            answer = answers.pop()
            body, ok = answer.body.decode(errors="replace"), 200 <= answer.status < 300
            return {"ok": ok, "status": answer.status, "body": body, "headers": answer.headers}

        copied = None
        with suppress(StepFailed):
            copied = context.variables.value_of(COPIED)
        platform = "web" if is_web_app(context.task.app) else "ios"
        services: dict[str, Service] = {"http": http, "log": log.add, "fake": _fake}
        try:
            value = context.scripts.run(
                script.run,
                env,
                platform=platform,
                copied=copied,
                services=services,
                shared=script.shared,
                is_a_file=bool(script.file),
            )
        except ScriptFailed as error:
            raise StepFailed(context.scrub(f"{error}\n{log}".strip()), code=error.code) from None
        return _done(script, value, context.scrub(str(log)), context)

    return Plan(procedure=procedure, via=over_http, settles=True)


@dataclass(slots=True)
class _Log:
    """A line that does not fit is left out whole, since a cut could bare a secret."""

    lines: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, line: str) -> None:
        self.size += len(line) + 1
        if self.size <= LONGEST_LOG:
            self.lines.append(line)

    def __str__(self) -> str:
        return "\n".join([*self.lines, *(["The rest is left out."] if self.size > LONGEST_LOG else [])])


def _fake(*question: Any) -> object:
    from lab.tasks.scripts.fakes import fake  # Faker takes long to load.

    return fake(*question)


def _value_of(name: str, context: StepContext) -> str:
    given = context.task.inputs.get(name)
    return context.variables.value_of(name) if given is None else given


def _request(url: str, options: Mapping[str, Any], script: Script) -> ScriptRequest:
    """Raises ValueError, which is thrown into the script."""
    # The rest of the address is as loose as the script made it, and httpx escapes it.
    origin = origin_of(url.partition("?")[0].replace(" ", "%20"))
    if origin is None:
        raise ValueError("http needs an address that starts with http:// or https://. Nothing was sent.")
    if origin not in map(origin_of, script.reach):
        raise ValueError(
            f"the flow does not spell out {origin}, so nothing was sent. "
            f"Allow it in the header or config.yaml, as `simlab: {{reach: [{origin}]}}`."
        )
    if unknown := sorted(options.keys() - {"method", "headers", "body", "multipartForm"}):
        raise ValueError(f"http takes `method`, `headers`, `body` and `multipartForm`, not `{unknown[0]}`.")
    headers, body, method = options.get("headers") or {}, options.get("body"), str(options["method"]).upper()
    form = options.get("multipartForm") or {}
    if not (isinstance(headers, Mapping) and isinstance(form, Mapping)):
        raise ValueError("`headers` and `multipartForm` should be objects. Nothing was sent.")
    if any(isinstance(value, Mapping) for value in form.values()):
        raise ValueError(
            "a script cannot read a file, so `multipartForm` takes only texts. Nothing was sent."
        )
    sent = {
        "headers": {"Accept": "*/*"} | {name: _as_text(value) for name, value in headers.items()},
        "content": None if form or body is None else _as_text(body),
        "files": {name: (None, _as_text(value)) for name, value in form.items()} or None,
    }
    return ScriptRequest(method, str(origin), HttpRequest(method, url, sent))


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _done(script: Script, value: str, log: str, context: StepContext) -> Done:
    name = script.into
    if name is None:
        return Done(log)
    if script.truth:
        answer = str(is_true(value)).lower()
        return Done(f"{log}\nIt is {answer}.".strip(), kept={name: Kept(answer, answer, varies=False)})
    if len(value) > LONGEST_VALUE:
        raise StepFailed(f"The script's value has more than {LONGEST_VALUE:,} characters.", code="bad_value")
    recorded = context.variables.earlier.get(name) if context.follows_a_recording else None
    if recorded is not None and not (holds_sealed(recorded) or has_token(recorded)):
        value = recorded  # The recorded screens and answers hold no other.
    kept = context.variables.redacted(name, value)
    return Done(log, {"kept": {name: context.seal_until_shown(kept.shown)}}, {name: kept})

"""A conversation with a real model, through pydantic-ai."""

import asyncio
import json
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from lab.agents.agent import AgentError
from lab.agents.model.budget import LONGEST_REPLY, SHORTEST_REPLY, Budget, Prices
from lab.agents.model.conversation import Call, Prompt, TooLong, Turn, tokens_in
from lab.agents.model.loop import TOOLS
from lab.agents.model.providers import connect
from lab.agents.model.spec import ModelSpec
from lab.agents.readiness import without_keys
from lab.agents.tools.acting import TypeSecret
from lab.agents.tools.briefing import INSTRUCTIONS
from lab.agents.tools.granted import GrantedTool
from lab.agents.tools.looking import Screenshot
from lab.policy.progress import used_up
from lab.session.session import Session
from lab.tasks.task import Task

SYSTEM = f"{INSTRUCTIONS}\n- Answer only with tool calls. Nobody can be asked. End with ios_finish."
NO_PICTURES = "You cannot be shown pictures. Use ios_observe."
MOST_ATTEMPTS = 6
FIRST_WAIT = 0.5
RETRYABLE_ERRORS = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    exceptions.ModelEmptyResponseError,
)


@contextmanager
def open_conversation(spec: ModelSpec, session: Session) -> Iterator["LiveConversation"]:
    model = connect(spec)
    with asyncio.Runner() as runner:
        runner.run(model.__aenter__())
        try:
            yield LiveConversation(spec, model, runner, session)
        finally:
            runner.run(model.__aexit__(None, None, None))


class LiveConversation:
    def __init__(self, spec: ModelSpec, model: Model, runner: asyncio.Runner, session: Session) -> None:
        self._spec, self._model, self._runner, self._journal = spec, model, runner, session.journal
        self._limits = session.task.limits
        self._budget = Budget(self._limits, Prices(spec, model.system), session.journal)
        self._tools = _tools_for(session.task, spec)
        self._history: list[messages.ModelMessage] = []
        tools = [[tool.name, tool.description, tool.parameters_json_schema] for tool in self._tools]
        self._preamble = tokens_in(SYSTEM + json.dumps(tools))
        self._tokens = 0  # In the conversation so far.
        self._room = LONGEST_REPLY  # What the model's context window leaves for a reply.
        self._journal.event("model", {"name": spec.name, "system": SYSTEM, "tools": tools}, authored=True)

    def ask(self, prompt: Prompt) -> Turn:
        expected = (self._preamble if prompt.fresh else self._tokens) + prompt.tokens
        longest = self._budget.longest_reply(expected)
        self._record(prompt)
        history = [*([] if prompt.fresh else self._history), _request_for(prompt, self._spec)]
        response = self._fit_context_window(history, longest)
        turn, usage = _turn_of(response), response.usage
        # Providers reject a message that is empty, or holds only thinking.
        self._history = [*history, response] if turn.text.strip() or turn.calls else history
        if not _is_plausible(usage):  # The limits hold without a server's count too.
            usage = RequestUsage(input_tokens=expected, output_tokens=turn.tokens)
        self._tokens = usage.input_tokens + usage.output_tokens
        cost = self._budget.spend(usage)
        return replace(turn, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cost=cost)

    def _fit_context_window(
        self, history: list[messages.ModelMessage], longest: int
    ) -> messages.ModelResponse:
        """Halves the longest reply until the request fits: some servers, such as vLLM, count it too."""
        while True:
            try:
                return self._with_retries(history, min(longest, self._room))
            except TooLong:
                if len(history) > 1 or self._room <= SHORTEST_REPLY:
                    raise
                self._room //= 2

    def _with_retries(self, history: list[messages.ModelMessage], longest: int) -> messages.ModelResponse:
        attempt = 1
        while True:
            seconds = self._budget.seconds_left()
            try:
                return self._request(history, longest, seconds)
            except RETRYABLE_ERRORS as error:
                self._wait_after(error, attempt)
                attempt += 1
            except exceptions.ModelRequestTimeout:
                raise used_up(self._limits, "seconds") from None
            except Exception as error:  # The libraries raise anything at all for a reply of the wrong shape.
                if _overflows(error):
                    raise TooLong(f"{self._describe(error)} Give it a larger context window.") from None
                raise AgentError(self._describe(error), code="model_refused") from None

    def _wait_after(self, error: exceptions.ModelAPIError, attempt: int) -> None:
        problem = self._describe(error)
        if attempt == MOST_ATTEMPTS:
            raise AgentError(f"{problem} It was tried {attempt} times.", code="model_unavailable") from None
        # Workers that were refused together must not come back together.
        wait = error.retry_after or FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(1, 1.5)
        if wait >= self._budget.seconds_left():
            raise AgentError(
                f"{problem} The session has no time to wait {wait:.0f} s for it.", code="model_unavailable"
            ) from None
        self._journal.event("model_retry", {"error": problem, "wait": round(wait, 3)})
        time.sleep(wait)

    def _request(
        self, history: list[messages.ModelMessage], longest: int, seconds: float
    ) -> messages.ModelResponse:
        settings = ModelSettings(max_tokens=longest, max_retries=0, request_timeout=seconds, cache=True)
        if self._spec.temperature is not None:
            settings["temperature"] = self._spec.temperature
        parameters = ModelRequestParameters(function_tools=self._tools)
        return self._runner.run(
            model_request(self._model, history, model_settings=settings, model_request_parameters=parameters)
        )

    def _record(self, prompt: Prompt) -> None:
        answers = [
            {"call": call.id, "text": reply.text, "picture": bool(reply.png)}
            for call, reply in prompt.answers
        ]
        written = {"fresh": prompt.fresh, "answers": answers, "text": prompt.text}
        self._journal.event("model_prompt", written, authored=True)

    def _describe(self, error: Exception) -> str:
        said = self._journal.redactor.text(without_keys(str(error)))
        return f"{self._spec.name} gave no reply: {said[:500].rstrip('.')}."


def _tools_for(task: Task, spec: ModelSpec) -> list[ToolDefinition]:
    """Leaves out the tools that could only be refused."""
    return [
        ToolDefinition(
            name=name,
            description=kind.description(),
            parameters_json_schema=kind.parameters(task.observe),
            strict=False,
        )
        for name, kind in TOOLS.items()
        if not (issubclass(kind, GrantedTool) and kind.grant_name not in task.grants)
        and kind.suits(task.observe)
        and (kind is not TypeSecret or task.secrets)
        and (kind is not Screenshot or spec.sees_images)
    ]


def _request_for(prompt: Prompt, spec: ModelSpec) -> messages.ModelRequest:
    parts: list[messages.ModelRequestPart] = [
        messages.ToolReturnPart(
            call.name, reply.text, call.id, outcome="failed" if reply.failed else "success"
        )
        for call, reply in prompt.answers
    ]
    for png in prompt.pictures:
        picture = messages.BinaryContent(png, media_type="image/png")
        parts.append(messages.UserPromptPart([picture] if spec.sees_images else NO_PICTURES))
    if prompt.text:
        parts.append(messages.UserPromptPart(prompt.text))
    return messages.ModelRequest(parts, instructions=SYSTEM)


def _turn_of(response: messages.ModelResponse) -> Turn:
    refusal = (response.provider_details or {}).get("refusal")
    return Turn(
        text=response.text or str(refusal or ""),
        calls=tuple(map(_call_of, response.tool_calls)),
        cut_off=response.finish_reason == "length",
        refused=response.finish_reason == "content_filter",
    )


def _is_plausible(usage: RequestUsage) -> bool:
    return 0 < usage.input_tokens < 10**9 and 0 <= usage.output_tokens < 10**9


def _overflows(error: Exception) -> bool:
    by_llama_cpp = getattr(error, "provider_error_type", None) == "exceed_context_size_error"
    return by_llama_cpp or isinstance(error, exceptions.ModelContextWindowExceededError)


def _call_of(part: messages.ToolCallPart) -> Call:
    arguments = part.args if isinstance(part.args, str) else json.dumps(part.args or {}, ensure_ascii=False)
    return Call(id=str(part.tool_call_id), name=str(part.tool_name), arguments=arguments)

"""The model's loop: show the screen, ask, do what it says, and show what came of it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict

from lab.agents.agent import AgentError, Claim
from lab.agents.model.conversation import Call, Conversation, Prompt, TooLong, Turn
from lab.agents.tools.briefing import briefing
from lab.agents.tools.catalogue import DEVICE_TOOLS
from lab.agents.tools.console import Console, DeviceTool
from lab.agents.tools.ending import Finish, Halt
from lab.agents.tools.looking import Screenshot
from lab.agents.tools.showing import as_data, failure
from lab.agents.tools.tool import BadCall, Reply, UnknownTool
from lab.policy.progress import used_up
from lab.screens.text import quote

_OFFERED: tuple[type[DeviceTool], ...] = (*DEVICE_TOOLS, Finish, Halt)
TOOLS = {kind.tool_name: kind for kind in _OFFERED}
MOST_REASKS = 3
MOST_SAME_LOOKS = 6
HISTORY_BUDGET = 16_000  # Tokens. Past this, the conversation starts again from a summary.
SUMMARY_LINES, SUMMARY_WIDTH = 30, 250
SKIPPED = Reply("Not run, because another call in the same reply failed.", failed=True)
CUT_OFF = "The reply was cut off at its length limit. Nothing was sent. Be briefer."
NO_CALL = "That reply called no tool, so nothing happened. Call a tool, or ios_finish if you have finished."


class Loop:
    def __init__(self, console: Console, conversation: Conversation) -> None:
        self._console, self._session, self._conversation = console, console.session, conversation
        self._turns = 0
        self._malformed = 0
        self._history = 0  # Tokens in the conversation, as estimated.
        self._step_log: list[str] = []
        self._looks: Counter[tuple[str, str]] = Counter()

    def run(self) -> Claim | None:
        prompt = self._fresh_prompt()
        while not self._console.closed.is_set():
            if self._session.ended:
                raise self._session.ended
            if self._history + prompt.tokens > HISTORY_BUDGET:
                prompt = self._fresh_prompt(prompt)
            prompt = self._respond_to(self._ask(prompt))
        return self._console.claim

    def _fresh_prompt(self, pending: Prompt | None = None) -> Prompt:
        """Returns a prompt that starts afresh. Editing old messages would void caches and signatures."""
        parts = [briefing(self._session)]
        if self._step_log:
            parts += ["Your latest steps:", as_data("\n".join(self._step_log[-SUMMARY_LINES:]))]
        last = pending.answers[-1][1] if pending and pending.answers else None
        if last:
            parts += ["The last result:", last.text]
        screen = self._console.screen or self._session.look().screen
        now = self._console.as_observed(Reply(as_data(self._console.digest(screen))))
        parts += ["The screen now:", now.text]
        return Prompt(fresh=True, text="\n".join(parts), png=now.png or (last.png if last else None))

    def _ask(self, prompt: Prompt) -> Turn:
        limits = self._session.task.limits
        if self._turns > limits.steps:  # One more, so that the last step can be followed by ios_finish.
            raise used_up(limits, "steps")
        try:
            turn = self._conversation.ask(prompt)
        except TooLong:
            if prompt.fresh:
                raise
            return self._ask(self._fresh_prompt(prompt))
        self._turns += 1
        self._history = (0 if prompt.fresh else self._history) + prompt.tokens + turn.tokens
        journal = self._session.journal
        for call in turn.calls:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                if call.name == "ios_type" and isinstance(text := json.loads(call.arguments)["text"], str):
                    journal.vault.expect(text)
        journal.event("model_reply", asdict(turn) | {"trail": self._console.trail}, authored=True)
        if turn.refused:
            said = f": {quote(turn.text, 300)}" if turn.text.strip() else ""
            raise AgentError(
                f"The model, or its provider's filter, refused to go on{said}. Nothing of that reply was "
                "done. Reword the goal, or use another model.",
                code="model_refused",
            )
        return turn

    def _respond_to(self, turn: Turn) -> Prompt:
        """Runs the reply's calls, unless any of them cannot be read, and returns the next prompt."""
        if not turn.calls:
            problem = CUT_OFF if turn.cut_off else NO_CALL
            self._count_malformed(problem)
            return Prompt(text=problem)
        # Providers close the JSON of a cut-off call, so half a text could look whole.
        read = (
            [BadCall(CUT_OFF) for _ in turn.calls]
            if turn.cut_off
            else list(_read_all(turn.calls, self._session.task.observe))
        )
        if problems := [each for each in read if isinstance(each, BadCall)]:
            self._count_malformed(str(problems[0]))
            replies = [failure(each) if isinstance(each, BadCall) else SKIPPED for each in read]
            return Prompt(answers=tuple(zip(turn.calls, replies, strict=True)))
        self._malformed = 0
        if turn.text.strip():
            self._step_log.append("You noted " + quote(turn.text, SUMMARY_WIDTH))
        answers: list[tuple[Call, Reply]] = []
        for call, tool in zip(turn.calls, read, strict=True):
            assert isinstance(tool, DeviceTool)
            answers.append((call, SKIPPED if answers and answers[-1][1].failed else self._use(tool)))
        return Prompt(answers=tuple(answers))

    def _use(self, tool: DeviceTool) -> Reply:
        before, step = self._console.screen, self._session.journal.last_step
        reply = self._console.call(tool)
        asked = f"{tool.tool_name} {tool.model_dump_json(exclude_defaults=True, by_alias=True)}"
        title = quote(before.title if before and self._session.task.observe != "screenshot" else "", 60)
        result = reply.text.partition("\n")[0] if reply.failed else "done"
        self._step_log.append(f"On {title}: {asked[:SUMMARY_WIDTH]}: {result}")
        if self._session.journal.last_step != step:
            self._looks.clear()
            return reply
        # The session watches steps for loops, but it never sees a call that takes none.
        self._looks[asked, reply.text] += 1
        if self._looks[asked, reply.text] >= MOST_SAME_LOOKS:
            reason = f"The agent is stuck: {tool.tool_name} gave it the same answer {MOST_SAME_LOOKS} times."
            self._session.halt(reason, "stuck")
        return reply

    def _count_malformed(self, problem: str) -> None:
        self._malformed += 1
        if self._malformed > MOST_REASKS:
            raise AgentError(
                f"The model gave {self._malformed} unusable replies in a row. The last: {problem}",
                code="malformed_reply",
            )


def _read_all(calls: Iterable[Call], observe: str | None) -> Iterator[DeviceTool | BadCall]:
    unseen_picture = False
    for tool in map(_read, calls):
        blind = unseen_picture and getattr(tool, "x", None) is not None
        yield (
            BadCall("Look at a screenshot before you tap a point of it. Nothing was sent.") if blind else tool
        )
        unseen_picture |= isinstance(tool, Screenshot) or observe in ("screenshot", "both")


def _read(call: Call) -> DeviceTool | BadCall:
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        return BadCall("The arguments are not one whole JSON object. Nothing was sent.")
    if call.name not in TOOLS:
        return UnknownTool()
    try:
        return TOOLS[call.name].called_with(arguments)
    except BadCall as error:
        return error

"""What passes between the loop and a model, in a form that no provider owns and the store can keep."""

from dataclasses import dataclass
from typing import Protocol

from lab.agents.agent import AgentError
from lab.agents.tools.tool import Reply

CHARACTERS_PER_TOKEN = 3  # On the dear side, since screens are dense.
PICTURE_CHARACTERS = 4500  # What a screenshot costs, roughly.


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    id: str
    name: str
    arguments: str  # JSON, if the model got it right.


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    """What is new since the model last spoke."""

    fresh: bool = False  # It replaces the conversation so far.
    answers: tuple[tuple[Call, Reply], ...] = ()
    text: str = ""

    @property
    def characters(self) -> int:
        sizes = (len(reply.text) + PICTURE_CHARACTERS * bool(reply.png) for _, reply in self.answers)
        return len(self.text) + sum(sizes)


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One reply of the model."""

    text: str
    calls: tuple[Call, ...]
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0

    @property
    def characters(self) -> int:
        return len(self.text) + sum(len(call.name) + len(call.arguments) for call in self.calls)


class TooLong(AgentError):
    """The conversation does not fit the model's context window."""

    code = "context_window"


class Conversation(Protocol):
    def ask(self, prompt: Prompt) -> Turn:
        """Raises Halted if a limit forbids the call, and AgentError if no reply can be had."""

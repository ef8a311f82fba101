"""What passes between the loop and a model, in a form that no provider owns and the store can keep."""

from dataclasses import dataclass
from typing import Protocol

from lab.agents.agent import AgentError
from lab.agents.tools.tool import Reply

BYTES_PER_TOKEN = 3  # On the dear side for English, and about right for Chinese or Japanese.
PICTURE_TOKENS = 1500


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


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
    png: bytes | None = None  # A screenshot that `text` speaks of.

    @property
    def pictures(self) -> list[bytes]:
        return [png for png in (*(reply.png for _, reply in self.answers), self.png) if png]

    @property
    def tokens(self) -> int:
        """An estimate."""
        texts = [self.text, *(reply.text for _, reply in self.answers)]
        return tokens_in("".join(texts)) + PICTURE_TOKENS * len(self.pictures)


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One reply of the model."""

    text: str
    calls: tuple[Call, ...]
    cut_off: bool = False
    refused: bool = False  # By the model itself or by the provider's filter.
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0

    @property
    def tokens(self) -> int:
        """An estimate of what it adds to the conversation."""
        return tokens_in(self.text + "".join(call.name + call.arguments for call in self.calls))


class TooLong(AgentError):
    """The conversation does not fit the model's context window."""

    code = "context_window"


class Conversation(Protocol):
    def ask(self, prompt: Prompt) -> Turn:
        """Raises Halted if a limit forbids the call, and AgentError if no reply can be had."""

"""A model's recorded events as a conversation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from recorder.records import Event
from recorder.rows import to_json

MODEL_KINDS = ("model_prompt", "model_reply", "model_retry", "call_failed")


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    role: str  # lab, model or problem.
    heading: str
    text: str
    calls: tuple[tuple[str, str], ...] = ()  # Tool and arguments.
    tokens: tuple[float, float] | None = None  # In and out.
    cost: float = 0.0


def messages_of(event: Event) -> list[Message]:
    try:
        return list(_messages(event))
    except (KeyError, TypeError, ValueError, OverflowError):  # An imported event can have any shape.
        return [Message(role="problem", heading=event.kind, text=to_json(event.data))]


def _messages(event: Event) -> Iterator[Message]:
    data = event.data
    if event.kind == "model_prompt":
        for answer in data["answers"]:
            heading = "Tool result, with a screenshot" if answer["picture"] else "Tool result"
            yield Message(role="lab", heading=heading, text=str(answer["text"]))
        if data["text"]:
            yield Message(
                role="lab", heading="Briefing" if data["fresh"] else "Prompt", text=str(data["text"])
            )
    elif event.kind == "model_reply":
        yield Message(
            role="model",
            heading="Model, cut off" if data["cut_off"] else "Model",
            text=str(data["text"]),
            calls=tuple((str(call["name"]), str(call["arguments"])) for call in data["calls"]),
            tokens=(float(data["input_tokens"]), float(data["output_tokens"])),
            cost=float(data["cost"]),
        )
    elif event.kind == "model_retry":
        yield Message(
            role="problem", heading=f"Asked again after {data['wait']:.1f} s", text=str(data["error"])
        )
    else:
        yield Message(role="problem", heading=f"{data['tool']} failed", text=str(data["message"]))


def thinking_seconds(events: Sequence[Event]) -> float:
    """Sums the time from each prompt to its reply, retries included."""
    asked = ("model_prompt", "model_retry")
    return sum(answer.at - question.at for question, answer in pairwise(events) if question.kind in asked)

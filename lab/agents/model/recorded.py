"""`--agent recorded:ID`: a model's session again, from its recorded replies. No model is called."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lab.agents.agent import AgentError, Claim
from lab.agents.model.conversation import Prompt, Turn
from lab.agents.model.loop import Loop
from lab.agents.tools.console import Console
from lab.errors import BadInput, StepFailed
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.key import redaction_key
from lab.session.session import Session
from lab.tasks.placeholders import map_texts
from lab.tasks.task import Task
from recorder.store import Store


@dataclass(frozen=True, slots=True, kw_only=True)
class _Reply(Turn):
    trail: str  # Of the screens that the model had seen.


class RecordedAgent:
    steered = True

    def __init__(self, session_id: str, db: Path) -> None:
        if session_id in ("", "last"):  # By the time a session starts, the last one is that session.
            raise BadInput("--agent recorded: needs a session's id. `simlab sessions` lists them.")
        self._id, self._db = session_id, db

    def check_ready(self, task: Task) -> None:
        self._replies(task)

    def run(self, session: Session, seed: int) -> Claim | None:
        console = Console(session)
        return Loop(console, _Recorded(self._replies(session.task), console)).run()

    def _replies(self, task: Task) -> list[_Reply]:
        with Store.open(self._db, readonly=True) as store:
            start = store.session(self._id).start
            replies = [event.data for event in store.events(start.id, "model_reply")]
        replies = map_texts(replies, Cipher(redaction_key()).open)
        if not replies:
            raise BadInput(
                f"Session {start.id} holds no replies from a model. `simlab replay` repeats its steps."
            )
        if start.name != task.name:
            raise BadInput(
                f"Session {start.id} is of the task {start.name!r}, not {task.name!r}. Run only that."
            )
        try:
            return TypeAdapter(list[_Reply]).validate_python(replies)
        except ValidationError as error:  # The session may have been imported.
            number = int(error.errors()[0]["loc"][0]) + 1
            raise BadInput(
                f"Reply {number} of session {start.id} is damaged. `simlab replay` repeats its steps."
            ) from None


class _Recorded:
    def __init__(self, replies: list[_Reply], console: Console) -> None:
        self._replies, self._console = enumerate(replies, 1), console

    def ask(self, prompt: Prompt) -> Turn:
        number, reply = next(self._replies, (0, None))
        if reply is None:
            raise AgentError(
                "The recorded replies ran out before the model finished.", code="replies_ran_out"
            )
        if reply.trail != self._console.trail:  # Its refs and points could now mean something else.
            raise StepFailed(
                f"The screens differ from those that the model saw before its reply {number}, so that reply "
                "was not used. `simlab diff` shows where the two sessions part.",
                code="diverged",
            )
        return replace(reply, input_tokens=0, output_tokens=0, cost=0.0)

"""`--agent PROVIDER:MODEL`: a language model chooses the steps."""

from lab.agents.agent import Claim
from lab.agents.model.loop import Loop
from lab.agents.model.spec import ModelSpec
from lab.agents.readiness import require_goal
from lab.agents.tools.console import Console
from lab.errors import BadInput, install_command
from lab.session.session import Session
from lab.tasks.task import Task


class ModelAgent:
    steered = True

    def __init__(self, name: str) -> None:
        self._spec = ModelSpec.read(name)

    def check_ready(self, task: Task) -> None:
        try:
            from lab.agents.model.budget import Prices
            from lab.agents.model.providers import connect

            Prices(self._spec, connect(self._spec).system)
        except ImportError as error:
            raise BadInput(
                f"--agent {self._spec.name} needs a library that is not installed ({error}). "
                f"For Anthropic, OpenAI, Gemini and local models: {install_command('models')}"
            ) from None
        require_goal(task)
        if task.observe in ("screenshot", "both") and not self._spec.sees_images:
            raise BadInput(f"--agent {self._spec.name} is to observe screenshots. If it can, add ,images=yes")

    def run(self, session: Session, seed: int) -> Claim | None:
        from lab.agents.model.live import open_conversation

        with open_conversation(self._spec, session) as conversation:
            return Loop(Console(session), conversation).run()

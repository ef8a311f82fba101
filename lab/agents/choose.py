"""From an `--agent` value to its agent. Each kind is imported only when it is asked for."""

from pathlib import Path

from lab.agents.agent import Agent
from lab.agents.kinds import is_model, split_observe
from lab.agents.readiness import api_keys
from lab.agents.script import ScriptAgent
from lab.errors import BadInput
from recorder import DEFAULT_DB

DEFAULT_STORE = Path(DEFAULT_DB)


def agent_for(name: str, db: Path = DEFAULT_STORE) -> Agent:
    """`db` is the store that the session goes into."""
    name = split_observe(name)[0]
    kind, _, detail = name.partition(":")
    if name == "script":
        return ScriptAgent()
    if kind == "explore":
        from lab.agents.explore.explorer import Explorer

        return Explorer(detail)
    for variable, key in api_keys().items():
        if key in name:
            raise BadInput(
                f"--agent holds the value of {variable}, and is stored with every session. "
                "Let the agent read it from the environment."
            )
    if kind == "python":
        from lab.agents.python.agent import PythonAgent

        return PythonAgent(detail, db)
    if kind == "command":
        from lab.agents.outside.command import CommandAgent

        return CommandAgent(detail)
    if kind == "docker":
        from lab.agents.container.agent import ContainerAgent

        return ContainerAgent(detail)
    if kind == "recorded":
        from lab.agents.model.recorded import RecordedAgent

        return RecordedAgent(detail, db)
    if is_model(name):
        from lab.agents.model.agent import ModelAgent

        return ModelAgent(name)
    raise BadInput(
        f"--agent {name!r} is not an agent. Use script, explore, a model as PROVIDER:MODEL, "
        "python:MODULE:FUNCTION, 'command:PROGRAM ...', docker:IMAGE or recorded:SESSION."
    )

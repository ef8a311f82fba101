"""From an `--agent` value to its agent. Each kind is imported only when it is asked for."""

from pathlib import Path

from lab.agents.agent import Agent
from lab.agents.readiness import api_keys
from lab.agents.script import ScriptAgent
from lab.errors import BadInput


def agent_for(name: str, db: Path | None = None) -> Agent:
    """`db` is the store in which `recorded:ID` finds its replies."""
    if name == "script":
        return ScriptAgent()
    if name.partition(":")[0] == "explore":
        from lab.agents.explore.explorer import Explorer

        return Explorer(name.partition(":")[2])
    for variable, key in api_keys().items():
        if key in name:
            raise BadInput(
                f"--agent holds the value of {variable}, and is stored with every session. "
                "Let the agent read it from the environment."
            )
    kind, colon, detail = name.partition(":")
    if kind == "command":
        from lab.agents.outside.command import CommandAgent

        return CommandAgent(detail)
    if kind == "docker":
        from lab.agents.container.agent import ContainerAgent

        return ContainerAgent(detail)
    if kind == "recorded":
        from lab.agents.model.recorded import RecordedAgent

        return RecordedAgent(detail, db)
    if colon:
        from lab.agents.model.agent import ModelAgent

        return ModelAgent(name)
    raise BadInput(
        f"--agent {name!r} is not an agent. Use script, explore, a model as PROVIDER:MODEL, "
        "'command:PROGRAM ...', docker:IMAGE or recorded:SESSION."
    )

"""From an `--agent` value to its agent. Each kind is imported only when it is asked for."""

from pathlib import Path

from lab.agents.agent import Agent
from lab.agents.readiness import api_keys
from lab.agents.script import ScriptAgent
from lab.errors import BadInput


def is_model(name: str) -> bool:
    """Only a model's sessions cost money that the lab can count."""
    kind, colon, _ = name.partition(":")
    return bool(colon) and kind not in ("explore", "command", "docker", "recorded")


def agent_for(name: str, db: Path | None = None) -> Agent:
    """`db` is the store in which `recorded:ID` finds its replies."""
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
        "'command:PROGRAM ...', docker:IMAGE or recorded:SESSION."
    )

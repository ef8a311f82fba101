"""From an `--agent` value to its agent."""

from lab.agents.agent import Agent
from lab.agents.script import ScriptAgent
from lab.errors import BadInput


def agent_for(name: str) -> Agent:
    if name == "script":
        return ScriptAgent()
    raise BadInput(f"--agent {name!r} is not an agent. Use script.")

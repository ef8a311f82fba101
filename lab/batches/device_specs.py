"""`--on` and `--agent` values that name a file, which a fleet's worker keeps somewhere else."""

from collections.abc import Mapping
from pathlib import Path

from lab.agents.kinds import split_observe
from lab.agents.python.spec import FunctionSpec


def file_of(choice: str) -> str:
    kind, _, detail = split_observe(choice)[0].partition(":")
    if kind == "python":
        return FunctionSpec.read(detail).source
    if kind == "twin":
        from lab.devices.twin import parse_twin_spec

        return parse_twin_spec(detail).path
    return detail if kind == "explore" else ""


def with_copy(choice: str, files: Mapping[str, str]) -> str:
    if files and choice.startswith("python:"):
        spec = FunctionSpec.read(split_observe(choice)[0].removeprefix("python:"))
        copy = next(filter(None, map(files.get, spec.possible_sources)), None)
        return f"python:{Path(copy).parent}/{spec.module}:{spec.function}" if copy else choice
    path = file_of(choice) if files else ""
    return choice.replace(f":{path}", f":{files[path]}", 1) if path in files else choice


def host_of(spec: str) -> str:
    """Returns the kind of phone that runs a twin, and any other spec as it is."""
    if not spec.startswith("twin:"):
        return spec
    options = spec.removeprefix(f"twin:{file_of(spec)}").split(",")
    return "docker" if "docker" in map(str.strip, options) else "virtual"

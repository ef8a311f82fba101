"""`--on` and `--agent` values that name a twin's file, which a fleet's worker keeps somewhere else."""

from collections.abc import Mapping


def file_of(choice: str) -> str:
    kind, _, detail = choice.partition(":")
    if kind == "twin":
        from lab.devices.twin import parse_twin_spec

        return parse_twin_spec(detail).path
    return detail if kind == "explore" else ""


def with_copy(choice: str, files: Mapping[str, str]) -> str:
    path = file_of(choice) if files else ""
    return choice.replace(f":{path}", f":{files[path]}", 1) if path in files else choice


def host_of(spec: str) -> str:
    """Returns the kind of phone that runs a twin, and any other spec as it is."""
    if not spec.startswith("twin:"):
        return spec
    options = spec.removeprefix(f"twin:{file_of(spec)}").split(",")
    return "docker" if "docker" in map(str.strip, options) else "virtual"

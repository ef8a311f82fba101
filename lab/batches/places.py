"""`--on` and `--agent` values that name a twin's file, which a fleet's worker keeps somewhere else."""

from collections.abc import Mapping


def file_of(choice: str) -> str:
    kind, _, detail = choice.partition(":")
    if kind == "twin":
        from lab.devices.twin import split_place

        return split_place(detail).path
    return detail if kind == "explore" else ""


def with_copy(choice: str, files: Mapping[str, str]) -> str:
    path = file_of(choice) if files else ""
    return choice.replace(f":{path}", f":{files[path]}", 1) if path in files else choice


def host_of(place: str) -> str:
    """The place whose phones run a twin. Any other place is its own."""
    if not place.startswith("twin:"):
        return place
    options = place.removeprefix(f"twin:{file_of(place)}").split(",")
    return "docker" if "docker" in map(str.strip, options) else "virtual"

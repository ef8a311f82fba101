"""A folder of flows, and the `config.yaml` that says which of them are tests."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lab.tasks.maestro.files import (
    FlowFile,
    is_flow,
    is_settings,
    is_task,
    note_other_keys,
    read_flow,
    section_in,
    texts_in,
)
from lab.tasks.maestro.findings import Findings, Placed
from lab.tasks.maestro.flows import task_of
from lab.tasks.scripts.engine import Engine
from lab.tasks.task import Task
from lab.tasks.yaml_files import Section, read_yaml

CONFIG_NAMES = ("config.yaml", "config.yml")
AHEAD_SECONDS = 5.0  # For an expression that is evaluated while the flow is loaded.
_CONFIG_KEYS = ("flows", "includeTags", "excludeTags", "executionOrder", "simlab")


@dataclass(slots=True, kw_only=True)
class Chosen:
    path: Path
    config: Section = field(default_factory=lambda: Section(""))


@dataclass(frozen=True, slots=True, kw_only=True)
class FlowOptions:
    env: Mapping[str, str] = field(default_factory=dict)
    tags: Collection[str] = ()  # These add to those of each `config.yaml`.
    skip_tags: Collection[str] = ()
    config: Path | None = None  # In place of each workspace's own.
    every_file: bool = False  # A flow that no test runs is loaded alone, for its problems.


NO_OPTIONS = FlowOptions()


def is_workspace(folder: Path) -> bool:
    """Returns whether flows lie at its top, or anywhere below its `config.yaml`."""
    has_config = any((folder / name).is_file() for name in CONFIG_NAMES)
    return any(map(is_flow, _yaml_under(folder) if has_config else filter(_is_yaml, folder.iterdir())))


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") and path.name not in CONFIG_NAMES and path.name[0] != "."


def _yaml_under(folder: Path) -> list[Path]:
    return sorted(filter(_is_yaml, folder.rglob("*")))


class FlowLoader:
    """Collects flows, then makes their tasks."""

    def __init__(self, findings: Findings, options: FlowOptions) -> None:
        self._findings, self._options = findings, options
        self._chosen: dict[Path, Chosen] = {}
        self._others: dict[Path, Chosen] = {}
        self._files: dict[Path, FlowFile] = {}
        self._ran: set[Path] = set()  # As a test, or as a subflow of one.
        self.left_out = 0  # By their tags.

    def add_file(self, path: Path) -> None:
        with self._findings.collecting(f"{path}:1"):
            self._chosen.setdefault(path.resolve(), Chosen(path=path, config=self._config(None)))

    def add_workspace(self, folder: Path) -> list[Path]:
        """Returns the task files that lie among its flows."""
        files = _yaml_under(folder)
        with self._findings.collecting(str(folder)):
            self._choose(folder, files)
        return [path for path in files if is_task(path)]

    def _choose(self, folder: Path, files: list[Path]) -> None:
        """As in Maestro, only the flows at its top are tests, unless `config.yaml` says otherwise."""
        from wcmatch import glob

        config = self._config(folder)
        patterns = texts_in(config, "flows") or ["*"]
        wanted = [part for each in patterns if not each.startswith("!") for part in _as_globs(each)]
        unwanted = [part for each in patterns if each.startswith("!") for part in _as_globs(each[1:])]
        flags, before = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB, len(self._chosen)
        for path in files:
            is_test = glob.globmatch(path.relative_to(folder), wanted, flags=flags, exclude=unwanted or None)
            chosen = Chosen(path=path, config=config)
            # Whatever else is chosen is a flow that lacks its header, and must not be passed over.
            if is_flow(path) or (is_test and not is_task(path) and not is_settings(path)):
                (self._chosen if is_test else self._others).setdefault(path.resolve(), chosen)
        if len(self._chosen) == before:
            where = config.locations.get("flows", str(folder))
            self._findings.needs[
                f"{where}: no flow is chosen. Name them in config.yaml, as `flows: ['**']`."
            ] = None
        if order := section_in(config, "executionOrder"):
            self._findings.note(f"{order.location}: flows start in this order, but each on a clean device")

    def tasks(self) -> list[tuple[Task, str]]:
        """Returns each test's task, with its location."""
        tests = [(file, each) for each in self._chosen.values() for file in self._wanted(each)]
        tests.sort(key=lambda test: _place_in_order(*test))
        names, engine = Counter(file.name for file, _ in tests), Engine(AHEAD_SECONDS)
        found = []
        for file, chosen in tests:
            name = file.name[:200] if names[file.name] == 1 else f"{file.name:.100} ({str(file.path)[-95:]})"
            found += [(task, file.header.location) for task in self._task(file, name, chosen, engine)]
        for key, chosen in (self._chosen | self._others).items() if self._options.every_file else ():
            if key not in self._ran:
                with self._findings.collecting(f"{chosen.path}:1"):
                    self._task(self._read(chosen.path), "subflow", chosen, engine)
        engine.close()
        return found

    @property
    def files_read(self) -> int:
        return len(self._chosen.keys() | self._others.keys() | self._files.keys())

    def _task(self, file: FlowFile, name: str, chosen: Chosen, engine: Engine) -> list[Task]:
        self._ran.add(file.path.resolve())

        def read(path: Path) -> FlowFile:
            self._ran.add(path.resolve())
            return self._read(path)

        with self._findings.collecting(file.header.location):
            settings, given, findings = section_in(chosen.config, "simlab"), self._options.env, self._findings
            return [
                task_of(
                    file,
                    name=name,
                    given=given,
                    settings=settings,
                    engine=engine,
                    read=read,
                    findings=findings,
                )
            ]
        return []

    def _read(self, path: Path) -> FlowFile:
        if (key := path.resolve()) not in self._files:
            self._files[key] = read_flow(path, self._findings)
        return self._files[key]

    def _wanted(self, chosen: Chosen) -> Iterator[FlowFile]:
        with self._findings.collecting(f"{chosen.path}:1"):
            file = self._read(chosen.path)
            included = {*self._options.tags, *texts_in(chosen.config, "includeTags")}
            excluded = {*self._options.skip_tags, *texts_in(chosen.config, "excludeTags")}
            if excluded.isdisjoint(file.tags) and (not included or included.intersection(file.tags)):
                yield file
            else:
                self.left_out += 1

    def _config(self, folder: Path | None) -> Section:
        own = (folder / name for name in CONFIG_NAMES if folder and (folder / name).is_file())
        path = self._options.config or next(own, None)
        config = next(iter(read_yaml(path, self._findings.note)), None) if path else None
        if config is None:
            return Section(str(folder))
        if not isinstance(config, Section):
            raise Placed(
                f"{path}:1", "the file should be a mapping, with keys such as `flows` and `includeTags`"
            )
        note_other_keys(config, _CONFIG_KEYS, self._findings)
        texts_in(section_in(config, "executionOrder"), "flowsOrder")
        return config


def _as_globs(pattern: str) -> list[str]:
    """Java's `**` also crosses folders in the middle of a name, as in `**.yaml`."""
    head, stars, tail = pattern.removeprefix("./").partition("**")
    if not stars or (head[-1:] in ("", "/") and not tail):
        return [head + stars]
    return [glob for rest in _as_globs(tail) for glob in (f"{head}*{rest}", f"{head}*/**/*{rest}")]


def _place_in_order(file: FlowFile, chosen: Chosen) -> int:
    order = texts_in(section_in(chosen.config, "executionOrder"), "flowsOrder")
    return order.index(file.name) if file.name in order else len(order)

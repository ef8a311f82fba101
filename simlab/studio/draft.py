"""The task that is being written: its text, whether that loads, its history and its file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from lab.errors import BadInput
from lab.tasks.loading import load_text
from lab.tasks.maestro.files import is_flow
from lab.tasks.spelling import read_check
from lab.tasks.subflows import spliced_sizes
from lab.tasks.task import STEP_LISTS
from lab.tasks.yaml_files import MAX_BYTES, parse_value, parse_yaml, read_yaml
from replayer.flows.saving import require_new
from replayer.flows.writing import spelled
from simlab.studio.document import Document

MOST_UNDONE = 200


class Draft:
    """Every change is loaded first. One that does not load raises BadInput, and changes nothing."""

    def __init__(
        self, path: Path, new: Mapping[str, str], inputs: Mapping[str, str], name: str | None = None
    ) -> None:
        """If the file does not exist, it starts a task with the keys in `new`."""
        self.path, self._inputs = path, inputs
        self._earlier: list[Document] = []
        self._on_disk = path.read_bytes() if path.exists() else None
        if self._on_disk is None:
            text = spelled({"name": path.stem, **new}) + "\n"
        elif is_flow(path):
            raise BadInput(
                f"{path} is a Maestro flow. Run it, and open what `simlab flow compile` makes of it."
            )
        else:
            read_yaml(path)  # It says why a file cannot be read.
            text = path.read_text("utf-8-sig")
        names = [each.get("name") if isinstance(each, dict) else None for each in parse_yaml(text, str(path))]
        if name is not None and name not in names:
            raise BadInput(f"{path} has no task {name!r}. It has: {', '.join(map(str, names))}.")
        self._load(Document(text, 0 if name is None else names.index(name)))
        self._saved = None if self._on_disk is None else self.document.text
        self._started_as = self.document.text

    @property
    def is_saved(self) -> bool:
        return self.document.text == self._saved

    @property
    def has_unsaved_work(self) -> bool:
        return not self.is_saved and (self._saved is not None or self.document.text != self._started_as)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def change(self, document: Document) -> None:
        before = self.document
        self._load(document)
        self._earlier = [*self._earlier[-MOST_UNDONE:], before]

    def undo(self) -> None:
        if self._earlier:
            self._load(self._earlier[-1])
            self._earlier.pop()

    def is_a_check(self, source: str) -> bool:
        """Whether the line could stand under `check`."""
        try:
            return bool(read_check(parse_value(source, "The step")))
        except ValueError:
            return False

    def item_of(self, step_id: str) -> tuple[str, int] | None:
        """Returns the list and the place in it of the line that a step comes from."""
        key, _, rest = step_id.partition("/")
        if key not in STEP_LISTS or not (number := rest.partition("/")[0]).isdecimal():
            return None
        at = int(number) - (key == "judge")  # Its first step is the relaunch.
        return next(((key, place) for place, span in enumerate(self.spans[key]) if at in span), None)

    def save(self, name: str) -> None:
        """Writes no file but the one that was opened, as it was then, or a new one in the current folder."""
        path = self.path if name == str(self.path) else Path(name)
        if path != self.path:
            if (
                "\0" in name
                or path.suffix not in (".yaml", ".yml")
                or Path.cwd() not in path.resolve().parents
            ):
                raise BadInput("Name a file that ends in .yaml, inside the folder where the studio runs.")
            load_text(self.document.text, path)  # Its paths are relative to the file.
        if path != self.path or self._on_disk is None:
            require_new(path)
        elif path.exists() and path.read_bytes() != self._on_disk:
            raise BadInput(
                f"{path} has changed since it was opened, and is left as it is. Give another name."
            )
        old = self._on_disk or b""
        path.parent.mkdir(parents=True, exist_ok=True)
        encoding = "utf-8-sig" if old.startswith(b"\xef\xbb\xbf") else "utf-8"
        path.write_text(self.document.text, encoding, newline="\r\n" if b"\r\n" in old else "\n")
        self.path, self._on_disk, self._saved = path, path.read_bytes(), self.document.text

    def keep_aside(self) -> Path:
        """Writes unsaved work under a name that `simlab run` passes over."""
        names = (self.path.with_name(f"_{self.path.stem}.unsaved{at or ''}.yaml") for at in range(1000))
        path = next(each for each in names if not os.path.lexists(each))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.document.text, "utf-8")
        return path

    def _load(self, document: Document) -> None:
        if len(document.text.encode(errors="replace")) > MAX_BYTES:
            raise BadInput("A task file holds at most 1 MB.")
        if odd := re.search("[\x85\u2028\u2029]", document.text):  # YAML ends a line there.
            line = document.text.count("\n", 0, odd.start()) + 1
            raise BadInput(
                f"Line {line} holds U+{ord(odd[0]):04X}, a line break that does not show. Remove it."
            )
        document = Document(document.text.removesuffix("\n") + "\n", document.which)
        tasks = load_text(document.text, self.path)
        if document.which >= len(tasks):
            raise BadInput("The task that is being written has to stay in the file.")
        task, written = (
            tasks[document.which].with_inputs(self._inputs),
            parse_yaml(document.text, str(self.path)),
        )
        spans = {key: _spans(spliced_sizes(written[document.which], key, self.path)) for key in STEP_LISTS}
        if sum(map(len, spans["steps"])) != len(task.steps):
            raise BadInput("An earlier simlab compiled this flow. Compile it again first.")
        self.document, self.task, self.spans = document, task, spans


def _spans(sizes: list[int]) -> list[range]:
    spans: list[range] = []
    for size in sizes:
        start = spans[-1].stop if spans else 0
        spans.append(range(start, start + size))
    return spans

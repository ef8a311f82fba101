"""Text typed since a recorded state, and the recorded paths that leave the same text in the same fields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from lab.virtual.app import BACKSPACES, LONGEST_TEXT
from lab.virtual.twin.changes import Changes
from lab.virtual.twin.graph import Edge, Gesture, Graph

MOST_VISITS = 2000  # Bounds the search in a map that was made to be slow.

TextMatcher = Callable[[Gesture, str], bool]  # Whether a gesture's text, sealed or not, is this one.


@dataclass(frozen=True, slots=True)
class FieldEdit:
    """What typing has made of one field."""

    was: str  # What the field showed before.
    kept: str  # What is left of that.
    added: str = ""
    secret: str | None = ""  # The name of the secret that `added` is. None if the client gives no names.

    @property
    def text(self) -> str:
        return self.kept + self.added

    @property
    def is_empty(self) -> bool:
        return self.kept == self.was and not self.added

    def after(self, keys: str, secret: str | None) -> "FieldEdit":
        kept, added = list(self.kept), list(self.added)
        for key in keys:
            if key in BACKSPACES:
                del (added or kept)[-1:]
            else:
                added.append(key)
        text = "".join(added[:LONGEST_TEXT])
        is_alone = text == keys and not self.added
        return FieldEdit(self.was, "".join(kept), text, secret if is_alone or secret is None else "")

    def matches(self, gesture: Gesture, has_text: TextMatcher) -> bool:
        if self.kept != ("" if gesture.clear else self.was):
            return False
        named = not gesture.secret or self.secret in (None, gesture.secret)
        return named and has_text(gesture, self.added)


@dataclass(slots=True)
class Draft:
    """The edits that have been made since the run stood in one recorded state."""

    state: int
    changes: Changes  # As they were in that state.
    edits: dict[str, FieldEdit] = field(default_factory=dict)

    def type(self, name: str, keys: str, shown: str, secret: str | None) -> None:
        edit = self.edits.pop(name, None) or FieldEdit(shown, shown)
        # The app may have rewritten what was typed, so emptying what shows empties all of it.
        emptied = shown and keys.startswith("\b" * len(shown))
        edit = (FieldEdit(edit.was, "") if emptied else edit).after(keys, secret)
        if not edit.is_empty:
            self.edits[name] = edit

    def paths(self, graph: Graph, has_text: TextMatcher, *, submitted: str = "") -> Iterator[list[Edge]]:
        """Yields the recorded paths to these edits in any order, but with the field `submitted` last."""
        edits = ({submitted: FieldEdit("", "")} if submitted else {}) | self.edits
        pending: list[tuple[int, Mapping[str, FieldEdit], list[Edge]]] = [(self.state, edits, [])]
        visited: set[tuple[int, frozenset[str]]] = set()
        while pending and len(visited) < MOST_VISITS:
            state, left, path = pending.pop(0)
            if path and not left:
                yield path
            elif (state, frozenset(left)) not in visited:
                visited.add((state, frozenset(left)))
                for edge in graph.states[state].edges:
                    gesture = edge.gesture
                    if gesture.zone not in left:
                        continue
                    rest = {name: edit for name, edit in left.items() if name != gesture.zone}
                    submits = gesture.zone == submitted
                    if gesture.kind == "tap" and edge.focus:
                        pending.append((edge.to, left, [*path, edge]))
                    elif (
                        (gesture.kind, gesture.submit) == ("type", submits)
                        and not (submits and rest)
                        and left[gesture.zone].matches(gesture, has_text)
                    ):
                        pending.append((edge.to, rest, [*path, edge]))

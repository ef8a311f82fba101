"""The refs that agents see. A ref names one element for a whole session and is never given to another."""

from collections import Counter

from lab.errors import StepFailed
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.volatile import steady

_Name = tuple[str, ...]


class RefBook:
    def __init__(self) -> None:
        self._refs: dict[_Name, str] = {}
        self._screen: Screen | None = None
        self._current: dict[str, Element] = {}

    def show(self, screen: Screen) -> dict[int, str]:
        """Refs by node index, for a screen that is about to be shown to the agent."""
        names = [_name(screen, element) for element in screen.elements]
        counts = Counter(names)
        self._screen, self._current = screen, {}
        for name, element in zip(names, screen.elements, strict=True):
            if counts[name] > 1:  # Only its position tells it apart, and that holds on this screen alone.
                name = (*name, screen.layout, element.ref)
            self._current[self._refs.setdefault(name, f"e{len(self._refs) + 1}")] = element
        return {element.index: ref for ref, element in self._current.items()}

    def element(self, ref: str) -> Element:
        """One that has gone under the keyboard or out of view keeps its ref, as long as the tree holds it."""
        if found := self._current.get(ref) or self._out_of_view().get(ref):
            return found
        raise StepFailed(
            f"{ref} is not on the screen that you last saw. Nothing was sent. Observe again.",
            code="stale_ref",
        )

    def target(self, ref: str) -> Target:
        """The element's identity, which is resolved afresh. Give the action `screen=refs.place` with it."""
        element = self.element(ref)
        assert self._screen is not None
        return identify(self._screen, element)

    @property
    def place(self) -> str | None:
        return self._screen.title if self._screen else None

    def _out_of_view(self) -> dict[str, Element]:
        if not (screen := self._screen):
            return {}
        named = [(_name(screen, each), each) for each in screen.offscreen if not screen.is_behind(each)]
        counts = Counter([*(name for name, _ in named), *(_name(screen, each) for each in screen.elements)])
        return {self._refs[name]: each for name, each in named if counts[name] == 1 and name in self._refs}


def _name(screen: Screen, element: Element) -> _Name:
    texts = (screen.title, element.label, element.id, element.placeholder, *element.row)
    return (screen.app, element.role, *map(steady, texts))

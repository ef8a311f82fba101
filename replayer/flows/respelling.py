"""Says a Maestro selector as a native target, if that finds on the recorded screen what the selector did."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from lab.errors import StepFailed
from lab.screens.matching import choose, find_all
from lab.screens.screen import Screen
from lab.screens.selecting import is_a_pattern
from lab.screens.selectors import Selector
from lab.screens.targets import Target
from lab.screens.words import find_mention
from lab.tasks.actions import Action, Drag, Scroll, Swipe, Wait
from lab.tasks.checks import Absent, Check, Visible
from lab.tasks.keeping import Read
from lab.tasks.placeholders import PLACEHOLDER, names_in
from replayer.flows.naming import with_texts

_FLICK = 0.3  # Of the screen. A shorter stroke is not one that `swipe` stands for.


class Respeller:
    def __init__(self, hidden: Callable[[str], str], values: Mapping[str, str]) -> None:
        """`hidden` gives a text as a stored screen would show it. `values` are the latest of each name."""
        self._hidden, self._values = hidden, values

    def respelled(self, action: Action, screen: Screen) -> Action:
        """A touch that keeps its selector is named after its element later, as an agent's is."""
        found = {}
        for name, target in action.targets():
            if not (selector := target.maestro):
                continue
            if isinstance(action, Drag) and selector.is_only_a_point and not names_in(selector.point or ""):
                found[name] = Target.model_validate({"at": selector.point})
            else:
                spellings = self._spellings(
                    selector, only_looks=isinstance(action, Check | Wait | Scroll | Read)
                )
                fitting = (each for each in spellings if self._fits(each, action, selector, screen))
                found[name] = next(fitting, target)
        action = action.model_copy(update=found)
        return _as_a_swipe(action, screen) if isinstance(action, Drag) else action

    def _spellings(self, selector: Selector, *, only_looks: bool) -> Iterator[Target]:
        """Yields only targets that ask all that the selector does."""
        given = selector.model_dump(exclude_defaults=True, exclude={"on_screen", "centered"})
        text = given.pop("text", None)
        if "checked" in given:
            given["value"] = "on" if given.pop("checked") else "off"
        if given.keys() - {"id", "enabled", "selected", "value"} or is_a_pattern(
            self._filled(selector.id or "")
        ):
            return
        texts: list[dict[str, object]] = [{}] if text is None else []
        if text and not is_a_pattern(self._filled(text)):
            texts += [{"label": text, "exact": only_looks}, *([] if "value" in given else [{"value": text}])]
        if text and only_looks and not names_in(text):  # For a pattern, or for other capitals.
            texts.append({"matches": f"(?is)^(?:{text})$"})
        for words in texts:
            with suppress(ValueError):
                yield Target.model_validate(words | given)

    def _fits(self, target: Target, action: Action, selector: Selector, screen: Screen) -> bool:
        shown = with_texts(target, self._shown)
        if isinstance(action, Absent):
            return not (target.value and selector.text) and find_mention(screen, shown) is None
        filled = {key: self._shown(text) for key in ("text", "id") if (text := getattr(selector, key))}
        with suppress(StepFailed):
            meant = choose(screen, Target(maestro=selector.model_copy(update=filled)))
            if isinstance(action, Visible | Wait):
                return any(each.index == meant.index and each.hit for each in find_all(screen, shown))
            # `read` takes an element's whole text, where a selector may name a part of it.
            is_whole = not isinstance(action, Read) or not (meant.inner or target.matches)
            return is_whole and choose(screen, shown).index == meant.index
        return False

    def _filled(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda it: it[0][1:] if it[1] else self._values.get(it[2], ""), text)

    def _shown(self, text: str) -> str:
        return self._hidden(self._filled(text))


def _as_a_swipe(drag: Drag, screen: Screen) -> Action:
    """A long stroke along the middle of the screen is a swipe, which needs no points."""
    size = screen.size
    start, end = drag.source.point_on(size), drag.to.point_on(size)
    if start and end:
        dx, dy = (end.x - start.x) / size.width, (end.y - start.y) / size.height
        if not dx and abs(dy) >= _FLICK and abs(start.x - size.center.x) <= 1:
            return Swipe(direction="down" if dy > 0 else "up", seconds=drag.seconds, why=drag.why)
        if (
            not dy
            and abs(dx) >= _FLICK
            and abs(start.y - size.center.y) <= 1
            and 0.05 < start.x / size.width < 0.95
        ):
            return Swipe(direction="right" if dx > 0 else "left", seconds=drag.seconds, why=drag.why)
    return drag

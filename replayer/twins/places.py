"""Groups a twin's screens into places: the versions of one page, scrolled, filled in or with a row gone."""

from collections.abc import Iterator, Sequence

from lab.screens.volatile import steady
from replayer.twins.screens import TwinScreen
from replayer.twins.trace import Trace


def places_of(traces: Sequence[Trace]) -> dict[str, int]:
    """Returns each screen's place, by key. A title that comes again before it is left keeps its place."""
    leaders: dict[str, str] = {}

    def leader(key: str) -> str:
        while (above := leaders.setdefault(key, key)) != key:
            leaders[key] = leaders[above]
            key = above
        return key

    for trace in traces:
        stack: list[TwinScreen] = []
        for screen in trace.screens:
            leader(screen.key)
            depth = next(
                (depth for depth, below in enumerate(stack) if _place_key(below) == _place_key(screen)), None
            )
            if depth is not None:
                leaders[leader(screen.key)] = leader(stack[depth].key)
                del stack[depth:]
            stack.append(screen)
    numbers: dict[str, int] = {}
    return {key: numbers.setdefault(leader(key), len(numbers)) for key in list(leaders)}


def last_seen(trace: Trace, places: dict[str, int]) -> Iterator[str | None]:
    """Yields, for each transition, the key of the screen that its destination's place last showed."""
    seen: dict[int, str] = {}
    for transition in trace.transitions:
        yield seen.get(places[transition.screen.key]) if transition.screen else None
        if transition.screen:
            seen[places[transition.screen.key]] = transition.screen.key


def _place_key(screen: TwinScreen) -> tuple[str, str, bool, str]:
    """Returns what tells places apart: the title or, with none, the selected tab."""
    chosen = (each for each in screen.parsed.all_elements if each.selected)
    tab = next((each.label for each in chosen if each.role in ("tab", "button")), "")
    title = screen.parsed.title
    return screen.parsed.app, steady(title), bool(screen.parsed.alert), "" if title else tab

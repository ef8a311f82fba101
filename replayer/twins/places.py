"""Which looks are versions of one screen of the app, and which version a recording had last seen."""

from collections.abc import Iterator, Sequence

from lab.screens.volatile import steady
from replayer.twins.looks import Look
from replayer.twins.trace import Trace


def places_of(traces: Sequence[Trace]) -> dict[str, int]:
    """Numbers the screens by look's key. A title that comes again before it is left keeps its number."""
    leaders: dict[str, str] = {}

    def leader(key: str) -> str:
        while (above := leaders.setdefault(key, key)) != key:
            leaders[key] = leaders[above]
            key = above
        return key

    for trace in traces:
        stack: list[Look] = []
        for look in _looks(trace):
            leader(look.key)
            depth = next(
                (depth for depth, below in enumerate(stack) if _heading(below) == _heading(look)), None
            )
            if depth is not None:
                leaders[leader(look.key)] = leader(stack[depth].key)
                del stack[depth:]
            stack.append(look)
    numbers: dict[str, int] = {}
    return {key: numbers.setdefault(leader(key), len(numbers)) for key in list(leaders)}


def last_seen(trace: Trace, places: dict[str, int]) -> Iterator[str | None]:
    """Yields, for each hop, the key of the look that its destination last had."""
    seen: dict[int, str] = {}
    for hop in trace.hops:
        yield seen.get(places[hop.look.key]) if hop.look else None
        if hop.look:
            seen[places[hop.look.key]] = hop.look.key


def _looks(trace: Trace) -> Iterator[Look]:
    return (hop.look for hop in trace.hops if hop.look)


def _heading(look: Look) -> tuple[str, str, bool, str]:
    """Returns what tells screens apart: the title or, with none, the selected tab."""
    screen = look.screen
    chosen = (each for each in (*screen.elements, *screen.offscreen) if each.selected)
    tab = next((each.label for each in chosen if each.role in ("tab", "button")), "")
    return screen.app, steady(screen.title), bool(screen.alert), "" if screen.title else tab

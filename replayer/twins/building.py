"""Builds a twin's file from traces."""

import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from lab.errors import BadInput
from lab.screens.privacy.tokens import has_token
from lab.virtual.twin import archive
from lab.virtual.twin.graph import NO_SCREEN, Edge, Gesture, Graph, Screen, Source, State
from recorder.store import Store
from replayer.twins.merging import Link, Merged, Node, merge
from replayer.twins.page_sources import read_script
from replayer.twins.places import last_seen, places_of
from replayer.twins.recordings import TraceReader, sessions_named, why_unusable
from replayer.twins.screens import TwinScreen
from replayer.twins.sealing import Sealer
from replayer.twins.trace import Trace


@dataclass(frozen=True, slots=True)
class BuildResult:
    graph: Graph
    warnings: list[str]


def build_twin(
    output: Path,
    store: Store | None,
    names: Sequence[str],
    scripts: Sequence[Path] = (),
    app: str | None = None,
) -> BuildResult:
    """Writes a twin of the store's sessions and batches in `names`, and of the scripts' page sources."""
    _require_replaceable(output)
    sealer, warnings = Sealer(), list[str]()
    traces = _recorded(store, names, sealer, warnings, app) if store else []
    traces += [trace for script in scripts for trace in read_script(script, sealer)]
    _require_one_app(traces, warnings)
    merged = merge(traces)
    builder = _GraphBuilder(traces, merged)
    graph = builder.graph(sealer)
    try:
        _save(output, graph, list(builder.screens.values()))
    except archive.BadTwin as error:
        raise BadInput(f"{output} {error}") from None
    except OSError as error:
        raise BadInput(f"{output} cannot be written: {error.strerror}. Give -o another path.") from None
    return BuildResult(graph, [*warnings, *sealer.warnings, *_disagreements(graph)])


def _recorded(
    store: Store, names: Sequence[str], sealer: Sealer, warnings: list[str], app: str | None
) -> list[Trace]:
    reader, traces = TraceReader(store, sealer), []
    sessions = sessions_named(store, names)
    if app:
        apps = sorted({session.start.app for session in sessions})
        if app not in apps:
            raise BadInput(f"No recording is of {app}. Give --app one of: {', '.join(apps)}.")
        sessions = [session for session in sessions if session.start.app == app]
    for session in sessions:
        why = why_unusable(session)
        trace = None if why else reader.trace(session)
        if trace is None or trace.last_screen is None:
            warnings.append(f"Session {session.start.id} is left out: {why or 'it shows no screen'}.")
        elif session.start.key_id != sealer.key_id and any(map(_hides_values, {*trace.screens})):
            raise BadInput(
                f"Session {session.start.id} hides values under another redaction key, so the twin could not "
                "recognise them. Set SIMLAB_REDACTION_KEY to the key that it was recorded with."
            )
        else:
            traces.append(trace)
    return traces


class _GraphBuilder:
    def __init__(self, traces: Sequence[Trace], merged: Merged) -> None:
        self._traces, self._merged = traces, merged
        self._places = places_of(traces)
        self._last_seen = [list(last_seen(trace, self._places)) for trace in traces]
        self._states = {node: number for number, node in enumerate(merged.nodes)}
        self.screens: dict[str, TwinScreen] = {}
        for screen in chain.from_iterable(trace.screens for trace in traces):
            if screen.key not in self.screens or (screen.picture and not self.screens[screen.key].picture):
                self.screens[screen.key] = screen
        self._numbers = {key: number for number, key in enumerate(self.screens)}
        # A screen that some recording found so on its first visit needs no earlier visit to explain it.
        self._first_visits = {
            transition.screen.key
            for trace, seen in zip(traces, self._last_seen, strict=True)
            for transition, earlier in zip(trace.transitions, seen, strict=True)
            if transition.screen and earlier is None
        }

    def graph(self, sealer: Sealer) -> Graph:
        first, screens = self._traces[0], self.screens.values()
        width, height = _size(first)
        starts = zip(self._traces, self._merged.starts, strict=True)
        return Graph(
            app=first.app,
            app_version=first.app_version,
            width=width,
            height=height,
            scale=next((_scale(screen) for screen in screens if screen.picture), 2),
            salt=sealer.salt,
            key_check=sealer.key_check,
            hides_values=any(map(_hides_values, screens)),
            sources=tuple(self._source(trace, start) for trace, start in starts),
            screens=tuple(map(self._screen, screens)),
            states=tuple(map(self._state, self._merged.nodes)),
        )

    def _source(self, trace: Trace, start: Node) -> Source:
        node, path = start, []
        for transition in trace.transitions:
            path.append(list(node.links).index(transition.gesture))
            node = node.links[transition.gesture].to
        return replace(trace.source, start=self._states[start], path=tuple(path))

    def _screen(self, screen: TwinScreen) -> Screen:
        return Screen(
            app=screen.parsed.app,
            title=screen.parsed.title,
            place=self._places[screen.key],
            zones=screen.zones,
            alert=bool(screen.parsed.alert),
            picture=screen.picture is not None,
            recorded=screen.recorded,
        )

    def _state(self, node: Node) -> State:
        return State(
            screen=self._numbers.get(node.signature.screen, NO_SCREEN),
            edges=tuple(self._edge(gesture, link) for gesture, link in node.links.items()),
            focus=next((transition.focused for transition in node.arrivals if transition.focused), ""),
            used=any(transition.used for transition in node.arrivals),
        )

    def _edge(self, gesture: Gesture, link: Link) -> Edge:
        transitions = [self._traces[trace].transitions[index] for trace, index in link.uses]
        after = {
            self._numbers.get(self._last_seen[trace][index] or "", NO_SCREEN) for trace, index in link.uses
        }
        if link.to.signature.screen in self._first_visits:
            after.add(NO_SCREEN)
        return Edge(
            gesture=gesture,
            to=self._states[link.to],
            after=tuple(sorted(after)),
            seconds=statistics.median_low(transition.seconds for transition in transitions),
            focus=transitions[0].focus,
            token=transitions[0].token,
            reads=transitions[0].reads,
            crashes=transitions[0].crashes,
            refused=transitions[0].refused,
        )


def _hides_values(screen: TwinScreen) -> bool:
    texts = (text for node in screen.parsed.tree.nodes for text in (node.name, node.label, node.value))
    return any(has_token(text.replace("[secret:", "")) for text in texts)


def _size(trace: Trace) -> tuple[int, int]:
    """Returns the screen's size when upright, whichever way it was held."""
    sizes = (screen.parsed.size for screen in trace.screens if screen.recorded)
    size = next((size for size in sizes if size.area), None)
    return (round(min(size[2:])), round(max(size[2:]))) if size else (402, 874)


def _scale(screen: TwinScreen) -> int:
    png = screen.picture() if screen.picture else b""
    return min(4, max(1, round(int.from_bytes(png[16:20]) / (screen.parsed.size.width or 1))))


def _require_one_app(traces: Sequence[Trace], warnings: list[str]) -> None:
    if not traces:
        raise BadInput(" ".join(["There is nothing to build a twin from.", *warnings[:5]]))
    first = traces[0]
    for trace in traces:
        if (trace.app, _size(trace)) != (first.app, _size(first)):
            told = (f"{each.source.id} is of {each.app} at %d x %d" % _size(each) for each in (first, trace))
            remedy = "Name fewer." if trace.app == first.app else "Choose one with --app."
            raise BadInput(f"A twin is of one app on one size of screen, but {' and '.join(told)}. {remedy}")
    if len(versions := sorted({trace.app_version for trace in traces} - {""})) > 1:
        warnings.append(f"The recordings are of different versions of the app: {', '.join(versions)}.")


def _disagreements(graph: Graph) -> list[str]:
    usual: dict[str, int] = {}
    odd = [each.id for each in graph.sources if usual.setdefault(each.locale, each.start) != each.start]
    if not odd:
        return []
    return [
        f"In {', '.join(odd[:5])}{', ...' if odd[5:] else ''} the same steps had other results than in an "
        "earlier recording. A run goes as the first recording with its seed did."
    ]


def _require_replaceable(output: Path) -> None:
    if not output.absolute().parent.is_dir():
        raise BadInput(f"The folder {output.parent} does not exist. Make it, or give -o another path.")
    try:
        if output.exists():
            archive.Archive.open(output).close()
    except archive.BadTwin:
        raise BadInput(
            f"{output} exists and is not a twin, so it is left alone. Give -o a new name."
        ) from None


def _save(output: Path, graph: Graph, screens: Sequence[TwinScreen]) -> None:
    """Writes the file whole or not at all, readable only by its owner as the store is."""
    members = (
        (screen.parsed.tree.to_json(), screen.picture() if screen.picture else None) for screen in screens
    )
    with tempfile.TemporaryDirectory(dir=output.absolute().parent, prefix=".twin-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with draft.open("wb") as file:
            archive.write(file, graph, members)
        draft.replace(output)

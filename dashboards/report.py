"""A session or a batch as one HTML file: the dashboard's own pages, packed with what they would load."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from dashboards import pictures
from dashboards.content.batch import BatchView
from dashboards.content.screens import inspect
from dashboards.content.session import SessionView
from dashboards.content.sessions import SessionLine, session_lines
from dashboards.rendering import (
    FONT_FILES,
    FONTS,
    POLICY,
    SCRIPTS,
    STATIC,
    STYLES,
    Renderer,
    ReportLinks,
    url,
)
from lab.batches.results import GOOD
from recorder.errors import Damaged
from recorder.store import Store

PICTURE_BYTES = 5_500_000  # For all screenshots together; base64 adds a third.
BEST_PICTURE_BYTES = 150_000
MOST_IN_FULL = 10  # Screenshots of failures, which keep their detail however many others there are.
MOST_STEPS = 3000  # Of a batch, and of one session.
MOST_TEXT = 100_000_000  # Characters of all pages. A browser unpacks them at once.
MOST_LISTED = 2000


@dataclass(frozen=True, slots=True)
class Report:
    html: str
    left_out: int  # Steps that it does not show.


def file_name(wanted: str, suffix: str) -> str:
    """An imported session's id is someone else's text."""
    return f"simlab-{re.sub(r'[^a-zA-Z0-9]', '_', wanted)[:40]}.{suffix}"


def session_report(store: Store, session_id: str) -> Report:
    session = store.session(session_id).start
    bundle = _Bundle(store, [url("sessions", session.id)])
    bundle.add_session(session.id)
    return Report(bundle.html(session.name), bundle.left_out)


def batch_report(store: Store, batch_id: str) -> Report:
    with store.database.snapshot():
        view = BatchView(store, batch_id)
        lines = session_lines(store, {"batch": view.id}, limit=view.batch.sessions)
        causes = view.causes
    examples = {cause.session_id for cause in causes}
    lines.sort(key=lambda line: (line.id not in examples, line.verdict in GOOD))
    held = _within_step_limit(lines)
    bundle = _Bundle(store, [url("batches", view.id), *(url("sessions", each) for each in held)])
    bundle.add(
        url("batches", view.id),
        "batch.html",
        view=view,
        causes=causes,
        phones=[],
        sessions=lines[:MOST_LISTED],
        left_out=len(lines) - len(held),
    )
    for session_id in held:
        bundle.add_session(session_id)
    return Report(
        bundle.html(view.batch.name), bundle.left_out + sum(line.steps for line in lines[len(held) :])
    )


def _within_step_limit(lines: Sequence[SessionLine]) -> list[str]:
    held, steps = [], 0
    for line in lines:
        if steps >= MOST_STEPS:
            break
        held.append(line.id)
        steps += max(line.steps, 1)
    return held


class _Bundle:
    """The first of `paths` is the page at which the report opens."""

    def __init__(self, store: Store, paths: Sequence[str]) -> None:
        self._store, self._home = store, paths[0]
        self._links = ReportLinks(set(paths))
        self._renderer = Renderer(self._links, db=None)
        self._pages: dict[str, str] = {}
        self._in_full: list[str] = []
        self._room = MOST_TEXT
        self.left_out = 0

    def add(self, path: str, template: str, /, **context: object) -> None:
        self._pages[path] = self._renderer.render(template, **context)
        self._room -= len(self._pages[path])

    def add_session(self, session_id: str) -> None:
        view = SessionView(self._store, session_id, shared=True)
        self.add(url("sessions", view.id), "session.html", view=view, step=view.opening)
        opening = view.opening.number if view.opening else 0
        for index, step in enumerate(sorted(view.steps, key=lambda step: abs(step.number - opening))):
            if index >= MOST_STEPS or self._room <= 0:
                self.left_out += len(view.steps) - index
                break
            self.add(url("sessions", view.id, "steps", step.number), "step.html", view=view, step=step)
            for screen in filter(None, (step.before, step.after)):
                if (path := url("screens", screen.id)) not in self._pages:
                    self.add(path, "screen.html", screen=inspect(self._store, screen.id))
                if step is view.deciding and screen.frame:
                    self._in_full.append(screen.frame)

    def html(self, title: str) -> str:
        style = "\n".join((STATIC / name).read_text("utf-8") for name in STYLES)
        for name in FONT_FILES:
            style = style.replace(
                f"fonts/{name}", f"data:font/otf;base64,{_base64((FONTS / name).read_bytes())}"
            )
        script = "\n".join((STATIC / name).read_text("utf-8") for name in (*SCRIPTS, "report.js"))
        return self._renderer.render(
            "report.html",
            title=title,
            home=self._home,
            policy=f"{POLICY}; form-action 'none'; img-src data:; font-src data:; "
            f"style-src '{_hash(style)}'; script-src '{_hash(script)}'",
            style=Markup(style),
            script=Markup(script),
            pages=Markup(_base64(gzip.compress(json.dumps(self._pages).encode(), 6, mtime=0))),
            frames=self._pictures(self._links.frames),
        )

    def _pictures(self, frames: Collection[str]) -> dict[str, Markup]:
        in_full = set(self._in_full[:MOST_IN_FULL])
        share = min(PICTURE_BYTES // max(len(frames), 1), BEST_PICTURE_BYTES)

        def encoded(frame: str) -> Markup:
            try:
                data = pictures.within(self._store, frame, BEST_PICTURE_BYTES if frame in in_full else share)
            except Damaged:  # The rest of the evidence is still worth having.
                return Markup()
            return Markup(_base64(data))

        ordered = sorted(frames)
        return dict(zip(ordered, pictures.image_threads.map(encoded, ordered), strict=True))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _hash(text: str) -> str:
    return "sha256-" + _base64(hashlib.sha256(text.encode()).digest())

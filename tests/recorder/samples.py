"""Small sessions to record."""

import gzip
import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from textwrap import dedent

import numpy as np
from PIL import Image

from recorder.records import (
    Capture,
    CommandResult,
    CommandStatus,
    Environment,
    Intent,
    Judgement,
    Outcome,
    Phase,
    ResolvedTarget,
    SessionStart,
    Status,
    Verdict,
    new_id,
)
from tests.support.needs import ROOT

SETTING = Environment(device={"kind": "virtual", "name": "Phone"}, rule_of_two="AC", evidence={"clean": True})
PASSED = Judgement(verdict=Verdict.PASSED, claim="done")
AIM = ResolvedTarget(
    selector={"label": "General"}, role="cell", label="General", rect=(0, 1.5, 9, 9), point=(4, 5)
)


def encode(pixels, **options):
    output = io.BytesIO()
    Image.fromarray(pixels).save(output, "PNG", **{"compress_level": 1, **options})
    return output.getvalue()


def picture(number):
    """A bar that every picture shares, above rows of its own."""
    bar = np.random.default_rng(10**6).integers(0, 256, (30, 40, 3), np.uint8)
    return np.vstack([bar, np.random.default_rng(number).integers(0, 2, (50, 40, 3), np.uint8) * 255])


def screen(number, **changes):
    fields = {
        "app": "com.example.app",
        "title": f"Page {number}",
        "fingerprint": f"f{number}",
        "digest": f'e1 button "Back"\ne2 cell "Row{number}"',
        "tree": json.dumps({"label": f"Row{number}"}),
        "png": encode(picture(number)),
    }
    return Capture(**fields | changes)


def start(**changes):
    fields = {"name": "bold-text", "app": "com.example.app", "task": {"name": "bold-text"}, "agent": "script"}
    return SessionStart(**fields | {"id": new_id(), "on": "virtual", "seed": 1, "key_id": "k"} | changes)


def tap(before=None, label="General"):
    return Intent(phase=Phase.AGENT, action={"tap": label}, summary=f"tap {label}", before=before, aim=AIM)


def step(recording, before, after, label="General"):
    number = recording.intent(tap(before, label))
    recording.command(number, "tap", {"x": 4, "y": 5})
    done = [CommandResult(CommandStatus.OK, 0.2)]
    outcome = Outcome(status=Status.OK, after=after, timings={"send": 0.25}, sent=True, commands=done)
    recording.outcome(number, outcome)
    return number


def record(store, screens=(0, 1, 2), judgement=PASSED, **changes):
    recording = store.begin_session(start(**changes))
    recording.set(SETTING)
    before = None
    for after in screens:
        after = screen(after) if isinstance(after, int) else after
        step(recording, before, after)
        before = after
    recording.seal("pin", b"\x00sealed")
    recording.attach("film.mp4", b"\xff" + recording.id.encode(), "video/mp4")
    recording.event("model", {"said": "hello"})
    recording.attach("app.log", "line one\n")
    if judgement:
        recording.finish(judgement)
    return recording.id


def unpacked(name, path):
    """A store that an earlier release wrote, from its place under tests/."""
    path.write_bytes(gzip.decompress((ROOT / "tests" / name).read_bytes()))
    return path


def count(store, table):
    return store.database.value(f"SELECT count(*) FROM {table}")


def tamper(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def spawn(code, *arguments):
    """Another process, with these samples and Store imported."""
    prelude = "import sys\nfrom tests.recorder.samples import *\nfrom recorder.store import Store\n"
    command = [sys.executable, "-c", prelude + dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

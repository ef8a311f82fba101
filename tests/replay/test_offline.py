import gzip
import json
from dataclasses import replace
from pathlib import Path

import pytest

from lab.screens.digest import render
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from recorder.records import Capture, Intent, Judgement, Outcome, Verdict, new_id
from recorder.store import Store
from replayer.replay.offline import replay_offline
from tests.replay.stage import DELETE_PHIL
from tests.support.phones import simlab

EVERY_KIND = """
secrets: [pin]
steps:
  - tap: Controls
  - set: {target: Notifications, to: on}
  - set: {target: Quantity, to: 2}
  - value: {of: Notifications, is: on}
  - open_url: gallery://text-input
  - type: {into: PIN, secret: pin}
  - tap: Done
  - open_url: gallery://alerts
  - tap: Show Alert
  - alert: Save
  - open_url: gallery://gestures
  - swipe: {direction: left, on: Apple}
  - open_url: gallery://accounts
  - tap: {label: Delete, row: sam.lee@example.org}
check:
  - visible: Sam Lee
"""


def forged(store, session_id, change):
    """A copy with a sound hash chain, in which `change` has rewritten each intent."""

    def capture(screen):
        texts = {name: getattr(screen, name) for name in ("app", "title", "fingerprint", "digest")}
        return Capture(**texts, tree=store.tree(screen.id), png=None)

    recording = store.begin_session(replace(store.session(session_id).start, id=new_id()))
    for step in store.steps(session_id):
        before = step.before and capture(step.before)
        intent = Intent(
            phase=step.phase, action=step.action, summary=step.summary, before=before, aim=step.aim
        )
        number = recording.intent(change(intent) if step.number == 2 else intent)
        recording.outcome(number, Outcome(status=step.status, after=capture(step.after)))
    return recording.finish(Judgement(verdict=Verdict.PASSED)).start.id


def test_every_kind_of_step_is_confirmed_with_no_device_secret_or_key(stage, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("SIMLAB_SECRET_PIN", "quartz-lantern")
        recorded = stage.record(EVERY_KIND)
    home = tmp_path / "another-home"

    done = simlab("replay", recorded[:6], "--json", cwd=tmp_path, env={"SIMLAB_HOME": str(home)})

    assert stage.store.session(recorded).judgement.verdict == "passed"
    assert (done.returncode, json.loads(done.stdout)["steps"]) == (0, 16)
    assert not (home / "redaction.key").exists()


def test_a_faithful_recording_of_a_failure_is_confirmed(stage, cli):
    stage.record("steps: [tap: Nowhere]")

    done = cli("replay", "last")

    assert done.exit_code == 0
    assert "failed" in done.output


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE steps SET summary = 'tap Other' WHERE number = 1",
        "DELETE FROM steps WHERE number = 2",
        "UPDATE screens SET digest = digest || 'x'",
        "UPDATE trees SET data = x'00'",
        "UPDATE sessions SET verdict = 'failed'",
        "DELETE FROM frames",
    ],
)
def test_an_altered_recording_is_neither_confirmed_nor_sent(stage, cli, damage):
    stage.record(DELETE_PHIL)
    stage.store.db.executescript(f"PRAGMA foreign_keys = OFF; {damage}")

    offline, live = cli("replay", "last"), cli("replay", "last", "--on", stage.url)

    assert (offline.exit_code, live.exit_code) == (1, 2)
    assert "altered" in offline.output
    assert len(stage.store.sessions()) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda intent: replace(intent, before=replace(intent.before, digest="e1 button")),
        lambda intent: replace(intent, before=replace(intent.before, fingerprint="0000000000")),
        lambda intent: replace(intent, action={"tap": {"label": "Delete", "row": "Philip Chen"}}),
        lambda intent: replace(intent, action={"tap": "Nowhere"}),
        lambda intent: replace(intent, aim=replace(intent.aim, rect=(0, 0, 9, 9))),
    ],
)
def test_a_sound_chain_does_not_excuse_what_the_tree_contradicts(stage, change):
    recorded = stage.record(DELETE_PHIL)

    assert not replay_offline(stage.store, forged(stage.store, recorded, lambda intent: intent)).diverged
    assert replay_offline(stage.store, forged(stage.store, recorded, change)).divergence.step == 2


def test_real_screens_read_the_same_after_they_are_stored(shared):
    paths = [path for path in (shared / "data/trees").iterdir() if path.suffix in (".xml", ".json")]
    assert len(paths) >= 20
    for path in paths:
        tree = parse_source(path.read_bytes())
        assert render(read_screen(parse_source(tree.to_json()))) == render(read_screen(tree)), path.name


def test_an_element_that_cannot_be_read_is_refused_before_anything_is_sent(stage, cli):
    forged(
        stage.store,
        stage.record(DELETE_PHIL),
        lambda intent: replace(intent, aim=replace(intent.aim, selector="")),
    )

    offline, live = cli("replay"), cli("replay", "--on", stage.url)

    assert (offline.exit_code, live.exit_code, len(stage.store.sessions())) == (1, 2, 2)


def test_recordings_of_the_first_release_are_confirmed(tmp_path):
    packed = Path(__file__).with_name("release-0.1.db.gz")
    (tmp_path / "old.db").write_bytes(gzip.decompress(packed.read_bytes()))

    with Store.open(tmp_path / "old.db", readonly=True) as old:
        reports = [replay_offline(old, session.start.id) for session in old.sessions()]

    assert reports and not [report.text() for report in reports if report.diverged]

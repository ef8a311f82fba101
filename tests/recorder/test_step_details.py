"""Commands, waits, binary attachments and sealed values."""

from dataclasses import replace

import pytest

from recorder import rows
from recorder.errors import BadStore, Damaged, SessionClosed, StoreError
from recorder.prune import prune
from recorder.records import CommandResult, CommandStatus, Origin, Outcome, Status, WaitEntry
from recorder.store import Store
from recorder.transfer import export, import_file
from recorder.verify import verify
from tests.recorder.samples import PASSED, count, record, start, tamper, tap


def test_a_command_is_committed_before_it_is_sent_and_is_unknown_until_it_has_a_result(store):
    recording = store.begin_session(start(id="s", rules=7))
    number = recording.intent(replace(tap(), step_id="steps/3", origin=Origin.TASK))
    assert not store.steps("s")[0].sent
    for name in ("tap", "keys", "press"):
        recording.command(number, name, {"of": name})
    with Store.open(store.path, readonly=True) as another:
        assert [each.status for each in another.commands("s")] == ["unknown"] * 3
        assert another.steps("s")[0].sent

    waits = (WaitEntry("still", "It moves.", 3, 0.5),)
    results = [CommandResult(CommandStatus.OK, 0.25), CommandResult(CommandStatus.DECLINED, 1)]
    outcome = Outcome(status=Status.FAILED, sent=True, result={"pages": 3}, waits=waits, commands=results)
    recording.outcome(number, outcome)
    recording.command(recording.intent(tap()), "later", {})

    assert [(each.name, each.arguments, each.status, each.seconds) for each in store.commands("s", 0)] == [
        ("tap", {"of": "tap"}, "ok", 0.25),
        ("keys", {"of": "keys"}, "declined", 1),
        ("press", {"of": "press"}, "unknown", 0),
    ]
    step = store.steps("s")[0]
    assert (step.step_id, step.origin, step.result, step.waits) == ("steps/3", "task", {"pages": 3}, waits)
    assert (store.session("s").start.rules, store.commands("s")[-1].step, verify(store).problems) == (
        7,
        1,
        [],
    )


def test_no_command_is_recorded_outside_a_step_or_after_the_verdict(store):
    recording = store.begin_session(start())
    recording.outcome(recording.intent(tap()), Outcome(status=Status.OK))
    with pytest.raises(StoreError, match="no step 0 that awaits"):
        recording.command(0, "tap", {})
    number = recording.intent(tap())
    store.abandon(recording.id, PASSED)
    with pytest.raises(SessionClosed):
        recording.command(number, "tap", {})
    assert store.commands(recording.id) == []


def test_waits_and_commands_stay_out_of_the_transcript(store):
    def transcript(tries):
        recording = store.begin_session(start())
        number = recording.intent(tap())
        for _ in range(tries):
            recording.command(number, "drag", {})
        recording.outcome(number, Outcome(status=Status.OK, waits=[WaitEntry("found", "", tries, 1)]))
        return recording.finish(PASSED).transcript

    assert transcript(1) == transcript(2)


def test_bytes_are_kept_once_travel_with_their_session_and_go_with_the_last(store, other, tmp_path):
    record(store, id="kept"), record(store, id="gone")
    store.pin("kept", "a test")
    export(store, ["kept"], tmp_path / "out.db")
    import_file(other, tmp_path / "out.db")
    assert (count(store, "blobs"), count(other, "blobs")) == (3, 2)
    prune(store, verdicts=["passed"])
    for each in (store, other):
        film, log = each.files("kept")
        assert (film.media_type, film.step, each.blob(film.blob)) == ("video/mp4", 2, b"\xffkept")
        assert (log.media_type, each.attachments("kept")) == ("text/plain", {"app.log": "line one\n"})
        assert each.sealed("kept") == {"pin": b"\x00sealed"}
        assert (count(each, "blobs"), count(each, "commands"), verify(each).problems) == (2, 3, [])


def test_altered_bytes_are_neither_handed_out_nor_imported(store, other):
    record(store, id="s")
    tamper(store.path, "UPDATE blobs SET data = x'01' WHERE rowid = 1")
    with pytest.raises(Damaged, match="simlab verify"):
        store.sealed("s")
    with pytest.raises(BadStore, match='the sealed value "pin"'):
        import_file(other, store.path)
    assert other.sessions() == []


def test_bytes_past_the_limit_are_refused_and_the_session_goes_on(store, monkeypatch):
    monkeypatch.setattr(rows, "MAX_VALUE_BYTES", 1 << 20)
    recording = store.begin_session(start())
    with pytest.raises(StoreError, match="limit of 1 MB"):
        recording.attach("film.mp4", bytes((1 << 20) + 1))
    recording.attach("empty", b"")
    assert ([store.blob(each.blob) for each in store.files(recording.id)], verify(store).problems) == (
        [b""],
        [],
    )

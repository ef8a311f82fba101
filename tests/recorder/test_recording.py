from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recorder.errors import BadStore, SessionClosed, StoreError
from recorder.records import Judgement, Outcome, Status, Verdict
from recorder.store import Store
from recorder.verify import verify
from tests.recorder.samples import AIM, PASSED, SETTING, count, record, screen, start, step, tap

LOST = Judgement(verdict=Verdict.ERROR, reason="Its worker died.", code="worker_died")


def test_a_session_reads_back_as_it_was_written(store):
    begun = start(batch_id=store.begin_batch("night", {"repeat": 2}), job_id=4, variant={"locale": "de"})
    recording = store.begin_session(begun)
    recording.set(SETTING)
    recording.event("policy", {"allowed": True})
    assert [step(recording, None, screen(0)), step(recording, screen(0), screen(1))] == [0, 1]
    recording.event("model", {"said": "done"})
    recording.attach("app.log", "a\nb")
    session = recording.finish(PASSED)
    store.end_batch(begun.batch_id)

    assert (session.start, session.environment, session.judgement, session.steps) == (
        begun,
        SETTING,
        PASSED,
        2,
    )
    first, second = store.steps(begun.id)
    assert (first.before, first.after) == (None, second.before)
    assert (second.action, second.aim, second.timings) == ({"tap": "General"}, AIM, {"send": 0.25})
    assert (second.after.digest, store.tree(second.after.id)) == (screen(1).digest, screen(1).tree)
    assert [(event.kind, event.step) for event in store.events(begun.id)] == [("policy", None), ("model", 1)]
    assert [event.data for event in store.events(begun.id, "model")] == [{"said": "done"}]
    assert store.attachments(begun.id) == {"app.log": "a\nb"}
    batch = store.batch("last")
    assert (batch.spec, batch.sessions, batch.ended_at >= session.ended_at) == ({"repeat": 2}, 1, True)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@settings(suppress_health_check=list(HealthCheck))
@given(text=st.text(), value=json_values, cost=st.floats(0, 1e6) | st.integers(0, 9))
def test_any_text_and_json_survive_and_verify(store, text, value, cost):
    recording = store.begin_session(start(name=text, task={"value": value}))
    step(recording, None, screen(0, digest=text, tree=text, png=None), label=text)
    session = recording.finish(replace(PASSED, reason=text, cost=cost))
    [stored] = store.steps(recording.id)
    assert (session.start.name, session.start.task, session.judgement.cost) == (text, {"value": value}, cost)
    assert (stored.action, stored.after.digest, store.tree(stored.after.id)) == ({"tap": text}, text, text)
    assert verify(store, [recording.id]).problems == []


def test_half_an_emoji_is_recorded(store):
    recording = store.begin_session(start())
    step(recording, None, screen(0, digest="cut \ud83d"), label="cut \ud83d")
    assert store.steps(recording.id)[0].action == {"tap": "cut \ud83d"}
    assert verify(store).problems == []


def test_an_intent_is_visible_to_others_at_once_and_reads_as_unknown(store):
    recording = store.begin_session(start())
    recording.intent(tap(screen(0)))
    with Store.open(store.path, readonly=True) as reader:
        [open_step] = reader.steps(recording.id)
    assert (open_step.status, open_step.ended_at, open_step.before.title) == (Status.UNKNOWN, None, "Page 0")


@pytest.mark.fault("stale-lease")
def test_a_late_holder_can_write_nothing_once_its_session_is_abandoned(store):
    begun = start()
    late = store.begin_session(begun)
    late.intent(tap())
    late.spend(100, 0.25)
    late.spend(20, 0.5)
    with Store.open(store.path) as orchestrator:
        judged = orchestrator.abandon(begun.id, LOST)
    assert judged.judgement == replace(LOST, tokens=120, cost=0.75)

    for write in (
        lambda: late.intent(tap(screen(1))),
        lambda: late.outcome(0, Outcome(status=Status.OK, after=screen(1))),
        lambda: late.set(SETTING),
        lambda: late.event("model", {}),
        lambda: late.attach("log", ""),
        lambda: late.spend(1, 1),
        lambda: late.finish(PASSED),
        lambda: store.begin_session(begun),
    ):
        with pytest.raises(SessionClosed):
            write()
    assert store.abandon(begun.id, PASSED) == judged
    assert (count(store, "frames"), verify(store).problems) == (0, [])


def test_an_outcome_is_written_once(store):
    recording = store.begin_session(start())
    step(recording, None, None)
    for number in (0, 1):
        with pytest.raises(StoreError, match="awaits its outcome"):
            recording.outcome(number, Outcome(status=Status.FAILED))
    assert [found.status for found in store.steps(recording.id)] == [Status.OK]


def test_the_transcript_ignores_ids_times_and_pixels_but_not_what_happened(store, other):
    def transcript(where, screens, judgement=PASSED):
        return where.session(record(where, screens, judgement)).transcript

    usual = transcript(store, [0, 1])
    record(other, [5])
    assert transcript(other, [0, screen(1, png=screen(7).png)]) == usual
    changed = [transcript(store, [0, 2]), transcript(store, [0, 1, 1]), transcript(store, [0, 1], LOST)]
    assert len({usual, *changed}) == 4


def test_sessions_are_found_by_prefix_and_filter_newest_first(store):
    with pytest.raises(BadStore, match="no session yet"):
        store.session("last")
    record(store, [], id="ab1", batch_id="night")
    record(store, [], LOST, id="ab12", name="wifi")
    record(store, [], None, id="cd3", source_id="ab1")

    def ids(**filters):
        return [session.start.id for session in store.sessions(**filters)]

    assert [store.session(wanted).start.id for wanted in ("ab1", "c", "last")] == ["ab1", "cd3", "cd3"]
    assert (ids(), ids(limit=1), ids(limit=0)) == (["cd3", "ab12", "ab1"], ["cd3"], [])
    assert (ids(batch="night"), ids(source="ab1")) == (["ab1"], ["cd3"])
    assert ids(name="wifi") == ids(verdict=Verdict.ERROR) == ["ab12"]
    with pytest.raises(BadStore, match="ab1, ab12"):
        store.session("ab")
    batch = store.begin_batch("nightly", {})
    with pytest.raises(BadStore, match=f"is a batch.*sessions --batch {batch}"):
        store.session(batch[:8])
    for unknown in ("", "%", "c_3", "' OR 1", "\udcff"):
        with pytest.raises(BadStore, match="has no session"):
            store.session(unknown)


def test_a_failed_inner_transaction_undoes_only_itself(store):
    with store.transaction():
        store.begin_batch("kept", {})
        with pytest.raises(StoreError, match="no such table"), store.transaction() as connection:
            store.begin_batch("undone", {})
            connection.execute("SELECT * FROM none")
    assert [batch.name for batch in store.batches()] == ["kept"]

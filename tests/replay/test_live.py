from dataclasses import replace

import pytest

from lab.errors import DeviceError, Refused
from lab.tasks.spelling import read_action
from replayer.recorded import require_own_requests
from replayer.replay.live import is_partial, replay_live
from tests.replay.stage import DELETE_PHIL
from tests.support.agents import KeepsGoing
from tests.support.phones import GALLERY, app_data, reference_module, run_task, serving_reference, task_of

RATING = "interruptions: [{when: Not Now, then: {alert: Not Now}}]"
POPUP = ["rating:route=tap,nth=1"]
CRASH = [
    {"tap": "Advanced"},
    {"tap": "Storage"},
    {"set": {"target": "Compress Index", "to": "on"}},
    {"tap": "Rebuild"},
]
BOLD = """
timeout: 0
steps: [tap: Accessibility, tap: Display & Text Size, set: {target: Bold Text, to: on}]
check: [value: {of: Bold Text, is: on}]
"""


def test_a_replay_is_recorded_linked_and_tells_the_same_story(stage):
    recorded = stage.record(DELETE_PHIL)

    report = stage.replay(recorded)

    assert (report.diverged, report.steps, report.replay.judgement.verdict) == (False, 4, "passed")
    assert report.replay.start.source_id == recorded
    assert report.replay.transcript == report.source.transcript
    assert not is_partial(report.replay)
    assert "Phil Chen" not in app_data(stage.served)["people"]


@pytest.mark.fault("wrong-element")
def test_a_row_that_is_gone_stops_the_replay_with_a_diff(stage):
    recorded = stage.record(DELETE_PHIL)

    report = stage.replay(recorded, drift={"remove": ["Phil Chen"]})

    assert stage.taps() == ["People"]
    assert report.divergence.step == 1
    gone = [change.expected for change in report.divergence.changes]
    assert gone == ['cell "Phil Chen"', 'button "Delete" in row "Phil Chen"']
    assert 'in row "Philip Chen": its row has no text "Phil Chen"' in report.text()
    assert report.divergence.picture.startswith(b"\x89PNG")
    assert report.replay.judgement.code == "diverged"


@pytest.mark.fault("wrong-element")
def test_reordered_rows_stop_a_replay_and_a_loose_one_hits_the_right_row(stage):
    recorded = stage.record(DELETE_PHIL)

    assert stage.replay(recorded, drift={"reorder": True}).diverged
    assert stage.taps() == []
    assert not stage.replay(recorded, loose=True, drift={"reorder": True}).diverged
    assert app_data(stage.served)["people"] == ["Ada Park", "Philip Chen", "Grace Ito", "Noor Diaz"]


@pytest.mark.fault("wrong-element")
def test_a_point_that_now_lies_on_another_row_is_not_tapped(stage):
    point = stage.store.steps(stage.record(DELETE_PHIL))[2].aim.point
    recorded = stage.record(agent=KeepsGoing({"tap": "People"}, {"tap": {"at": point}}))

    report = stage.replay(recorded, loose=True, drift={"remove": ["Ada Park"]})

    assert stage.taps() == ["People"]
    assert report.divergence.step == 2
    assert '+ button "Delete" in row "Philip Chen"' in report.text()


@pytest.mark.fault("replay-nondeterminism")
@pytest.mark.parametrize(("then", "now"), [(POPUP, []), ([], POPUP), (POPUP, ["rating:route=tap,nth=2"])])
def test_a_declared_interruption_may_come_in_either_run(stage, then, now):
    recorded = stage.record(RATING + DELETE_PHIL, faults=then)

    report = stage.replay(recorded, faults=now)

    assert (report.diverged, report.replay.judgement.verdict) == (False, "passed")
    for session, faults in ((recorded, then), (report.replay.start.id, now)):
        assert sum(step.phase == "interruption" for step in stage.store.steps(session)) == len(faults)


def test_an_interruption_that_is_not_declared_is_a_divergence(stage):
    report = stage.replay(stage.record(DELETE_PHIL), faults=POPUP)

    assert "+ an alert" in report.text()


def test_a_slow_screen_is_waited_for(stage):
    task = """
launch: {environment: {GALLERY_DELAY: 0.3}}
steps: [tap: Slow Screen, tap: Continue]
"""
    assert not stage.replay(stage.record(task, timeout=30)).diverged
    assert stage.taps() == ["Slow Screen", "Continue"]


def test_scrolls_that_the_lab_inserted_are_not_doubled(stage):
    recorded = stage.record("steps: [tap: Long List, tap: Row 18]")

    report = stage.replay(recorded)

    assert "scroll" in stage.store.steps(recorded)[2].action
    assert report.replay.transcript == report.source.transcript


def test_an_agents_misses_and_denied_steps_are_not_sent_again(stage):
    steps = [{"tap": "Nowhere"}, {"tap": "People"}, {"tap": {"label": "Delete", "row": "Ada Park"}}]
    recorded = stage.record("risky: refuse", agent=KeepsGoing(*steps, {"press": "back"}))

    report = stage.replay(recorded)

    assert [step.status for step in stage.store.steps(recorded)] == ["ok", "failed", "ok", "denied", "ok"]
    assert [step.status for step in stage.store.steps(report.replay.start.id)] == ["ok"] * 3
    assert not report.diverged


def test_a_step_with_an_unknown_outcome_is_never_sent_again(stage):
    recorded = stage.record(DELETE_PHIL, faults=["drop-after:route=tap,nth=2"])

    report = stage.replay(recorded)

    assert stage.taps() == ["People"]
    assert (report.diverged, report.partial, report.replay.judgement.verdict) == (False, True, "halted")
    assert "never sent again" in report.text()


@pytest.mark.parametrize(
    ("task", "agent", "code"),
    [
        ("steps: [tap: Nowhere]", None, "no_match"),
        ("setup: [tap: Nowhere]", None, "no_match"),
        ("teardown: [tap: Nowhere]", None, "no_match"),
        ("check: [visible: People, absent: People]", None, "present"),
        ("steps: [tap: Text Input, type: {into: Code, text: abcdef}]", None, "read_back"),
        ("steps: [tap: Controls, tap: Open Wallet]", None, None),
        ("", KeepsGoing(*CRASH), "app_crashed"),
        ("", KeepsGoing(*CRASH, {"open": "dev.simlab.gallery"}, {"tap": "People"}), "app_crashed"),
    ],
)
def test_a_recorded_failure_is_reproduced(stage, task, agent, code):
    report = stage.replay(stage.record(task, agent=agent))

    assert not report.diverged, report.text()
    assert report.text().startswith("Reproduced")
    assert report.replay.judgement.code == (code or report.source.judgement.code)


def test_a_crash_that_is_gone_or_new_is_a_divergence(stage):
    crash = ["crash:route=tap,nth=1"]

    gone = stage.replay(stage.record(DELETE_PHIL, faults=crash))
    new = stage.replay(stage.record(DELETE_PHIL), faults=crash)

    assert (gone.divergence.step, new.divergence.step) == (1, 1)
    assert "It succeeds now" in gone.text()
    assert "crashed" in new.text()


def test_a_device_that_fails_is_an_error_and_no_verdict_on_the_recording(stage):
    recorded = stage.record(DELETE_PHIL)

    with pytest.raises(DeviceError):
        stage.replay(recorded, faults=["drop-after:route=tap,nth=1"])


def test_declared_regions_may_differ(stage):
    task = "steps: [tap: People, press: back]\n"
    drift = {"rename": {"Noor Diaz": "Someone Else"}}

    assert stage.replay(stage.record(task), drift=drift).diverged
    assert not stage.replay(stage.record(task + "ignore: [Noor Diaz]"), drift=drift).diverged


def test_another_key_replays_what_it_can_identify_and_refuses_the_rest(stage, monkeypatch):
    spelled = stage.record("steps: [tap: Accounts, tap: {label: Delete, row: sam.lee@example.org}]")
    selector = stage.store.steps(spelled)[2].aim.selector
    by_token = stage.record(agent=KeepsGoing({"tap": "Accounts"}, {"tap": selector}))
    assert not stage.replay(by_token).diverged
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "the key of another team")

    assert not stage.replay(spelled).diverged
    assert app_data(stage.served)["accounts"] == ["sam.lee@example.com", "s.lee@example.net"]
    with pytest.raises(Refused, match="SIMLAB_REDACTION_KEY"):
        stage.replay(by_token)


def test_a_secret_is_typed_again_by_name_and_never_stored(stage, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_WORD", "quartz-lantern")
    recorded = stage.record("secrets: [word]\nsteps: [tap: Text Input, type: {into: Plain, secret: word}]")

    assert not stage.replay(recorded).diverged
    assert app_data(stage.served)["Plain"] == "quartz-lantern"
    assert "quartz-lantern" not in "".join(stage.store.db.iterdump())


def test_a_simulator_is_followed_by_frames_but_judged_by_its_tree(store):
    with serving_reference() as phone:
        recorded = run_task(BOLD, phone.url, store).start.id
        phone.log.clear()
        report = replay_live(store, recorded, phone.url)
        routes = [route for route, _ in phone.log]

    assert (report.diverged, report.by_frame) == (False, 3), report.text()
    taps = [index for index, route in enumerate(routes) if route == "tap"]
    assert "source" not in routes[taps[0] : taps[-1]]
    assert "source" in routes[taps[-1] :]


def test_a_change_that_no_pixel_shows_still_fails_the_checks(store):
    module = reference_module()

    def with_hidden_row():
        screens = module.settings_screens()
        table = screens["General"].children[0].children[1]
        table.children.append(module.row(40, "Error"))
        return screens

    with serving_reference() as phone:
        recorded = run_task("timeout: 0\nsteps: [tap: General]\ncheck: [absent: Error]", phone.url, store)
        phone.build = with_hidden_row
        report = replay_live(store, recorded.start.id, phone.url)

    assert (report.by_frame, report.divergence.step) == (1, 2)


def test_a_physical_phone_is_refused(stage, cli):
    stage.record(DELETE_PHIL)
    with serving_reference(physical=True) as phone:
        done = cli("replay", "last", "--on", phone.url)

    assert done.exit_code == 2
    assert {route for route, _ in phone.log} <= {"status", "info"}


def test_checks_made_along_the_way_judge_the_replay_too(stage):
    class Checker(KeepsGoing):
        def run(self, session, seed):
            session.check([read_action({"visible": "People"})])
            session.act(read_action({"tap": "People"}))

    report = stage.replay(stage.record(agent=Checker()))

    assert (report.diverged, report.replay.judgement.verdict) == (False, "passed")


@pytest.mark.parametrize(
    "reading",
    [
        "check: [state: {http: 'https://shop.invalid/orders', bearer: token, count: 1}]",
        "scope: {read_back: {http: 'https://shop.invalid/orders', bearer: token, expect: unchanged}}",
        "check: [state: {http: 'https://shop.invalid/orders', count: 1}]",
        "check: [state: {database: mail.db, sql: SELECT * FROM letters, count: 1}]",
        "scope: {read_back: {database: mail.db, sql: SELECT * FROM letters, expect: unchanged}}",
    ],
)
def test_an_imported_recording_reads_no_server_or_database_from_this_machine(stage, reading):
    own = stage.store.session(stage.record("steps: [tap: People]"))
    task = task_of(f"secrets: [token]\n{reading}", app=GALLERY)

    require_own_requests(own, task)
    with pytest.raises(Refused, match="was imported"):
        require_own_requests(replace(own, imported=True), task)

import pytest

from lab.virtual.server import serving
from tests.support.agents import KeepsGoing
from tests.support.phones import GALLERY, app_data, commands, run_task, task_of

CRASH = "tap: Advanced, tap: Storage, set: {target: Compress Index, to: on}, tap: Rebuild"


def test_only_checks_give_passed(gallery):
    assert gallery("steps: [tap: Controls]").verdict == "unchecked"
    assert gallery("{steps: [tap: Controls], check: [visible: Volume]}").verdict == "passed"

    judgement = gallery("{steps: [tap: Controls], check: [visible: Volume, value: {of: Volume, is: 41%}]}")

    assert (judgement.verdict, judgement.code, judgement.step) == ("failed", "wrong_value", 3)


def test_checks_wait_for_a_slow_screen_and_must_hold_together(gallery):
    assert gallery("{steps: [tap: Slow Screen], check: [visible: Loaded]}", timeout=20).verdict == "passed"
    both = "{steps: [tap: Slow Screen], check: [visible: Loading…, visible: Loaded]}"
    assert gallery(both, timeout=1.5).verdict == "failed"


def test_an_absence_check_waits_for_what_is_on_its_way(gallery):
    task = "{launch: {environment: {GALLERY_DELAY: 0.6}}, steps: [tap: Slow Screen], check: [absent: Loaded]}"

    assert gallery(task).code == "present"


def test_what_an_alert_covers_is_not_absent(gallery):
    assert gallery("{steps: [tap: Alerts, tap: Show Alert], check: [absent: Show Sheet]}").verdict == "failed"


@pytest.mark.parametrize(
    "task", ["check: [absent: Error]", "check: [visible: General]", "steps: [tap: General]"]
)
def test_snapshots_that_fail_are_not_the_apps_fault(store, task):
    with serving(faults=["bad-snapshot"]) as served:
        session = run_task(f"{{timeout: 0, {task}}}", served.url, store)

    assert session.judgement.verdict == "error"


@pytest.mark.fault("false-pass")
def test_a_crash_fails_the_run_and_keeps_the_report(gallery, store):
    judgement = gallery(f"{{steps: [{CRASH}, swipe: up], check: [absent: Error]}}")

    assert (judgement.verdict, judgement.code) == ("failed", "app_crashed")
    assert "Storage.rebuild" in store.attachments(store.session("last").start.id)["crash.txt"]


def test_an_agent_cannot_hide_a_crash_by_opening_the_app_again(virtual, store):
    steps = [step.to_json() for step in task_of(f"steps: [{CRASH}, swipe: up, open: {GALLERY}]").steps]
    agent = KeepsGoing(*steps, steered=True)

    session = run_task(task_of("check: [visible: Controls]", app=GALLERY), virtual.url, store, agent=agent)

    assert agent.codes[-3:] == ["app_crashed", "app_crashed", ""]
    assert (session.judgement.verdict, session.judgement.claim) == ("failed", "done")


def test_going_home_is_no_crash(gallery):
    assert gallery("{steps: [press: home], check: [visible: Settings]}").verdict == "passed"


@pytest.mark.fault("vacuous-check")
def test_a_check_that_held_before_the_agent_acted_is_flagged(virtual, store):
    idle = run_task("check: [visible: General]", virtual.url, store, agent=KeepsGoing())
    earned = run_task("{steps: [tap: General], check: [visible: About]}", virtual.url, store)

    assert idle.judgement.vacuous
    assert not earned.judgement.vacuous


def test_tear_down_runs_after_a_failure_and_does_not_replace_its_cause(gallery, virtual):
    judgement = gallery("{setup: [tap: Gestures], steps: [tap: Nowhere], teardown: [tap: Tap Me]}")

    assert (judgement.code, judgement.step) == ("no_match", 2)
    assert app_data(virtual)["Tap Me"] == 1


def test_checks_among_the_steps_pass_a_script_but_those_of_set_up_do_not(gallery):
    assert gallery("steps: [tap: Controls, visible: Volume, press: back]").verdict == "passed"
    assert gallery("{setup: [visible: Controls], steps: [tap: Controls]}").verdict == "unchecked"


def test_a_step_says_when_only_an_id_matched(gallery, last_steps):
    gallery("{steps: [tap: Controls], check: [visible: Volume, visible: BackButton]}")

    by_text, by_id = last_steps()[-2:]

    assert by_text.message == ""
    assert by_id.message.startswith('Only an id matched, not a text: button "Gallery"')


def test_a_missing_app_is_an_error_not_a_failure(gallery):
    judgement = gallery("teardown: [tap: OK]", app="com.example.missing")

    assert (judgement.verdict, judgement.code) == ("error", "app_missing")


@pytest.mark.parametrize(("fault", "count"), [("drop-after", 1), ("drop-before", 0), ("error", 0)])
def test_a_tap_with_no_answer_is_unknown_and_never_sent_again(store, last_steps, fault, count):
    agent = KeepsGoing({"tap": "Gestures"}, {"tap": "Tap Me"}, {"tap": "Tap Me"}, steered=True)
    with serving(faults=[f"{fault}:route=tap,nth=2"]) as served:
        session = run_task(task_of(app=GALLERY), served.url, store, agent=agent)

        assert app_data(served).get("Tap Me", 0) == count
    assert session.judgement.verdict == "error"
    assert [step.status for step in last_steps()] == ["ok", "ok", "unknown"]


def test_repeated_failures_halt_every_later_action(virtual, store):
    later = [{"scroll": "down"}, {"open_url": "prefs:"}, {"press": "home"}, {"tap": "General"}]
    agent = KeepsGoing(*[{"tap": "Nowhere"}] * 5, *later, steered=True)

    session = run_task("timeout: 0", virtual.url, store, agent=agent)

    assert agent.codes[5:] == ["repeated_failures"] * 4
    assert session.judgement.verdict == "halted"
    assert not [entry for entry in commands(virtual) if "gesture" in entry]


@pytest.mark.fault("agent-loop")
def test_a_loop_halts_but_steady_scrolling_does_not(virtual, store):
    looping = KeepsGoing(*[{"tap": "General"}, {"press": "back"}] * 10, steered=True)
    scrolling = KeepsGoing(*[{"scroll": "down"}] * 15, steered=True)

    stuck = run_task("", virtual.url, store, agent=looping)
    moving = run_task("app: com.apple.MobileAddressBook", virtual.url, store, agent=scrolling)

    assert stuck.judgement.code == "stuck"
    assert stuck.steps <= 10
    assert scrolling.codes == [""] * 15
    assert moving.judgement.verdict == "unchecked"


def test_a_script_may_repeat_itself(gallery):
    toggles = ", ".join(["set: {target: Notifications, to: on}, set: {target: Notifications, to: off}"] * 6)

    assert gallery(f"steps: [tap: Controls, {toggles}]").verdict == "unchecked"


@pytest.mark.fault("false-pass")
def test_a_crash_is_seen_even_if_the_tap_then_opens_another_app(store):
    task = task_of("{steps: [tap: {at: [60, 110]}], check: [absent: Error]}", app=GALLERY)
    with serving(faults=["crash:route=tap"]) as served:
        judgement = run_task(task, served.url, store).judgement

        assert served.phone.state()["front"] not in (GALLERY, "com.apple.springboard")
    assert judgement.code == "app_crashed"

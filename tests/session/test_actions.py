import pytest

from lab.virtual.server import serving
from tests.support.phones import GALLERY, app_data, commands, run_task, task_of


@pytest.mark.parametrize(
    ("screen", "steps", "data"),
    [
        ("Gestures", "tap: Tap Me", {"Tap Me": 1}),
        ("Gestures", "tap: {label: Double Tap Me, double: true}", {"Result": "Double tapped"}),
        ("Gestures", "tap: {label: Hold Me, hold: 1}, tap: Share", {"Result": "Shared"}),
        (
            "Gestures",
            "swipe: {direction: left, on: Banana}, tap: Delete",
            {"fruit": ["Apple", "Cherry", "Damson", "Elderberry"]},
        ),
        (
            "Gestures",
            "drag: {from: Apple, to: Cherry}",
            {"fruit": ["Banana", "Cherry", "Apple", "Damson", "Elderberry"]},
        ),
        ("Controls", "set: {target: Notifications, to: on}", {"Notifications": True}),
        ("Controls", "set: {target: Volume, to: 75%}", {"Volume": 75}),
        ("Controls", "set: {target: Quantity, to: 4}", {"Quantity": 4}),
        ("Controls", "set: {target: Quantity, to: +2}", {"Quantity": 3}),
        ("Controls", "set: {target: {role: picker}, to: 9 o’clock}", {"Hour": "9 o’clock"}),
        ("Text Input", "type: {into: Plain, text: 007}, type: ' & <b>'", {"Plain": "007 & <b>"}),
        ("Text Input", "type: {into: Plain, text: a}, type: {text: b, clear: true}", {"Plain": "b"}),
        ("Text Input", 'type: {into: Comments, text: "one\\ntwo 👍"}', {"Comments": "one\ntwo 👍"}),
        ("Text Input", "type: {into: Phone Number, text: 2015550123}", {"Phone Number": "(201) 555-0123"}),
        ("Text Input", "type: {into: Nickname, text: ada}", {"Nickname": "Ada"}),
        ("Text Input", "type: {into: Code, text: 123456, shows: 1234}", {"Code": "1234"}),
        ("Alerts", "tap: Show Alert, alert: Save", {"Result": "Save"}),
        ("Alerts", "tap: Show Sheet, alert: Print", {"Result": "Print"}),
        ("Alerts", "tap: Show Prompt, type: {into: New Name, text: Z}, alert: OK", {"Result": "Z"}),
        ("Slow Screen", "wait: {label: Loaded, timeout: 9}, tap: Continue", {"Continue": 1}),
        ("Rotation", "device: {orientation: landscape}, tap: Corner", {"Result": "Corner"}),
        ("Alerts", "press: back, tap: Gestures, tap: Tap Me", {"Tap Me": 1}),
        ("Alerts", "open_url: 'gallery://gestures', tap: Tap Me", {"Tap Me": 1}),
        ("Gestures", f"press: home, open: {GALLERY}, tap: Tap Me", {"Tap Me": 1}),
    ],
)
def test_each_action_has_its_effect_on_the_app(gallery, virtual, screen, steps, data):
    judgement = gallery(f"steps: [tap: {screen}, {steps}]")

    assert (judgement.verdict, judgement.code) == ("unchecked", ""), judgement.reason
    assert {key: app_data(virtual).get(key) for key in data} == data


@pytest.mark.parametrize(
    ("screen", "step", "code"),
    [
        ("People", "tap: Delete", "ambiguous"),
        ("People", "tap: {label: Delete, row: Phil}", "no_match"),
        ("Followers", "tap: {label: Unfollow, row: Ada Park}", "no_match"),
        ("Controls", "tap: Unavailable", "disabled"),
        ("Controls", "tap: enable", "no_match"),
        ("Controls", "tap: {at: [900, 20]}", "no_match"),
        ("Controls", "set: {target: Notifications, to: maybe}", "bad_value"),
        ("Controls", "set: {target: Enable, to: on}", "not_settable"),
        ("Controls", "type: {into: Enable, text: x}", "not_a_field"),
        ("Controls", "alert: OK", "no_alert"),
        ("Controls", "{tap: Enable, screen: Checkout}", "wrong_screen"),
        ("Text Input", "type: x", "no_focus"),
        ("Text Input", 'type: {into: Plain, text: "a\\nb"}', "line_break"),
    ],
)
def test_doubt_stops_the_step_before_anything_is_sent(gallery, virtual, screen, step, code):
    gallery(f"steps: [tap: {screen}]")
    sent = len(commands(virtual))

    judgement = gallery(f"steps: [tap: {screen}, {step}]")

    assert (judgement.verdict, judgement.code) == ("failed", code)
    assert len(commands(virtual)) == sent


def test_text_that_the_app_drops_fails_the_step(gallery):
    judgement = gallery("steps: [tap: Text Input, type: {into: Code, text: 123456, submit: true}]")

    assert judgement.code == "read_back"
    assert '"1234"' in judgement.reason


def test_a_switch_that_is_already_set_is_not_touched(gallery, virtual):
    gallery("steps: [tap: Controls, set: {target: Notifications, to: off}]")

    assert [entry["hit"]["label"] for entry in commands(virtual) if entry.get("hit")] == ["Controls"]


def test_a_row_is_told_from_its_twin_by_a_hidden_address(gallery, virtual):
    gallery("steps: [tap: Accounts, tap: {label: Delete, row: sam.lee@example.org}]")

    assert app_data(virtual)["accounts"] == ["sam.lee@example.com", "s.lee@example.net"]


@pytest.mark.fault("scrolling")
@pytest.mark.parametrize("row", [14, 15, 16, 17, 60, 100])
def test_a_row_by_the_tab_bar_is_scrolled_clear_and_hit(gallery, virtual, row):
    gallery(f"steps: [tap: Long List, scroll: {{until: Row {row}}}, tap: Row {row}]")

    assert app_data(virtual)["Selected"] == f"Row {row}"


@pytest.mark.fault("scrolling")
def test_a_missing_row_fails_once_the_list_stops_moving(gallery):
    judgement = gallery("steps: [tap: Long List, scroll: {until: Row 101}]")

    assert judgement.code == "no_match"
    assert "stopped moving" in judgement.reason


def test_scrolling_finds_a_row_that_lies_above(gallery, virtual):
    gallery("steps: [tap: Long List, scroll: {until: Row 80}, scroll: {until: Row 2}, tap: Row 2]")

    assert app_data(virtual)["Selected"] == "Row 2"


@pytest.mark.fault("false-pass")
def test_a_row_below_the_screen_is_not_visible_but_a_tap_scrolls_to_it(virtual, store, last_steps):
    assert (
        run_task("{timeout: 0, check: [visible: Developer]}", virtual.url, store).judgement.code
        == "not_visible"
    )

    session = run_task("{steps: [tap: Developer], check: [visible: Dark Appearance]}", virtual.url, store)

    assert session.judgement.verdict == "passed"
    assert [step.summary for step in last_steps()[1:3]] == ['scroll until "Developer"', 'tap "Developer"']


@pytest.mark.fault("false-pass")
def test_a_button_under_the_keyboard_is_neither_visible_nor_tapped_through_it(gallery, virtual):
    typed = "tap: Long Form, type: {into: Name, text: Ada}"
    assert gallery(f"{{steps: [{typed}], check: [visible: Submit]}}").verdict == "failed"

    judgement = gallery(f"steps: [{typed}, tap: Submit]")

    assert app_data(virtual)["Name"] == "Ada"
    assert app_data(virtual).get("Submitted", 0) == (judgement.verdict != "failed")


@pytest.mark.fault("alert-handling")
def test_an_alert_is_answered_by_its_label_and_recorded(gallery, last_steps):
    judgement = gallery(
        """
        interruptions: [{when: "Allow “Gallery” to use your location?", then: {alert: "Don't Allow"}}]
        steps: [tap: Alerts, tap: Request Location]
        check: [visible: {label: Denied, row: Location Access}]
        """
    )

    assert judgement.verdict == "passed", judgement.reason
    assert [step.aim.label for step in last_steps() if step.phase == "interruption"] == ["Don’t Allow"]


@pytest.mark.fault("alert-handling")
@pytest.mark.parametrize("then", ["tap: Show Alert", "scroll: down", "swipe: up", "absent: Error"])
def test_an_unknown_alert_stops_the_run_unanswered(gallery, virtual, then):
    judgement = gallery(f"steps: [tap: Alerts, tap: Request Location, {then}]")

    assert judgement.code == "unexpected_alert"
    assert "Don’t Allow" in judgement.reason
    assert not virtual.phone.state()["permissions"]


@pytest.mark.parametrize("nth", range(2, 9))
def test_a_declared_popup_may_come_at_any_moment(store, nth):
    task = task_of(
        """
        interruptions: [{when: Not Now, then: {alert: Not Now}}]
        steps:
          - tap: Text Input
          - type: {into: Plain, text: once}
          - press: back
          - tap: Long List
          - scroll: {until: Row 40}
          - tap: Row 40
        """,
        app=GALLERY,
    )
    with serving(faults=[f"rating:nth={nth}"]) as served:
        judgement = run_task(task, served.url, store).judgement

        assert judgement.code == "", judgement.reason
        assert (app_data(served)["Plain"], app_data(served)["Selected"]) == ("once", "Row 40")


def test_launch_arguments_and_environment_reach_the_app(gallery):
    judgement = gallery(
        """
        launch: {arguments: [-uitest], environment: {API: staging}}
        setup: [device: {appearance: dark}]
        steps: [tap: Environment]
        check: [visible: -uitest, visible: {label: staging, row: API}, visible: dark]
        """
    )

    assert judgement.verdict == "passed", judgement.reason


def test_a_step_that_names_its_screen_searches_a_long_list(gallery, virtual):
    gallery("steps: [tap: Long List, {tap: Row 70, screen: Long List}, {tap: Row 3, screen: Long List}]")
    assert app_data(virtual)["Selected"] == "Row 3"

    judgement = gallery("steps: [tap: Long List, {tap: Row 700, screen: Long List}]")
    assert judgement.code == "no_match"
    assert "Nearest" in judgement.reason


def test_scrolling_waits_for_a_slow_screen(gallery):
    assert gallery("steps: [tap: Slow Screen, scroll: {until: Continue}]", timeout=20).code == ""


def test_a_simulator_has_no_volume_buttons(gallery):
    assert gallery("steps: [press: volume_up]").code == "unsupported"


def test_an_app_that_does_not_turn_fails_the_step(virtual, store):
    judgement = run_task("steps: [device: {orientation: landscape}]", virtual.url, store).judgement

    assert (judgement.verdict, judgement.code) == ("failed", "not_set")

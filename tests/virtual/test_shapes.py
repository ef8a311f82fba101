"""Real sessions on the Gallery pages that have the shapes of real apps."""

import pytest

from tests.support.phones import GALLERY, app_data, run_task, task_of


@pytest.fixture
def touched(virtual, store):
    """Runs steps on a page. Returns the code that the run failed with, and what the app says was touched."""

    def run(page, steps):
        task = task_of(f"steps: [open_url: 'gallery://{page}', {steps}]", app=GALLERY, timeout=0.2)
        return run_task(task, virtual.url, store).judgement.code, app_data(virtual).get("Touched", [])

    return run


def taps(*labels):
    return ", ".join(f"tap: {label}" for label in labels)


@pytest.mark.fault("wrong-element")
@pytest.mark.parametrize(
    ("page", "labels"),
    [
        ("pinned-headers", ["Friend 18", "Friend 5", "Friend 4", "Friend 3", "Colleague 18", "Colleague 3"]),
        ("floating-toolbar", ["Note 15", "Note 30", "Library", "More"]),
        ("floating-tabs", ["Note 14", "Note 15", "Note 30", "Library"]),
        ("joined-labels", ["Ada Park", "Cart"]),
    ],
)
def test_each_tap_lands_on_its_target_and_on_nothing_else(touched, page, labels):
    assert touched(page, taps(*labels)) == ("", labels)


def test_done_above_the_keyboard_puts_it_away(touched, virtual):
    steps = "type: {into: Amount, text: 25}, tap: Payee 8, tap: Done, wait: {label: Done, gone: true}"

    assert touched("accessory-bar", steps) == ("", ["Payee 8"])
    assert app_data(virtual)["Amount"] == "25"


def test_an_id_on_an_empty_sibling_names_the_button(touched):
    assert touched("joined-labels", "tap: {id: signIn, role: button}") == ("", ["Sign In"])


@pytest.mark.parametrize("kind", ["Menu", "Popover", "Chooser"])
def test_a_menu_is_answered_or_dismissed_and_the_page_behind_is_never_touched(touched, kind):
    steps = taps(
        f"Show {kind}", "{role: backdrop}", "File 1", f"Show {kind}", "Rename", f"Show {kind}", "File 9"
    )
    code, hits = touched("popovers", steps)

    assert code in ("no_match", "out_of_reach")
    assert hits == ["File 1", "Rename"]


def test_a_card_is_reached_on_a_nameless_shelf(touched):
    steps = "scroll: {direction: right, in: Shows, until: Show 9}, tap: Show 9, tap: Film 1"

    assert touched("shelves", steps) == ("", ["Show 9", "Film 1"])


@pytest.mark.parametrize(
    ("page", "steps"),
    [("code-boxes", "type: {into: Digit 1, text: 4829}"), ("hidden-input", "tap: {id: code}, type: 4829")],
)
def test_a_code_is_typed_whether_or_not_its_boxes_are_fields(touched, page, steps):
    assert touched(page, f"{steps}, wait: Verified") == ("", [])


def test_a_wrong_picker_value_lists_the_options(virtual, store):
    task = task_of(
        "steps: [tap: Controls, set: {target: {role: picker}, to: noon}]", app=GALLERY, timeout=0.2
    )

    assert "11 o’clock" in run_task(task, virtual.url, store).judgement.reason

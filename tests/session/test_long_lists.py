"""Reading a list, for `absent` or for a namesake, reads the right one, all of it, and leaves it as it was."""

import threading

import pytest

from tests.session.lists import Column, people, showing
from tests.support.phones import reference_module, run_task, task_of
from tests.support.timing import set_timing

TAP_PHIL = "steps: [scroll: {until: Phil, unique: true}, tap: Phil]"
NO_ZED = "check: [absent: {label: Zed, scroll: true}]"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    """These phones answer at once."""
    set_timing(monkeypatch, quiet=0, first_response=0, settle_limit=0)
    monkeypatch.setattr(reference_module(), "SCALE", 1)
    yield
    reference_module().picture.cache_clear()


@pytest.fixture
def run(store):
    return lambda text, phone, timeout=0: run_task(task_of(text, timeout=timeout), phone.url, store).judgement


def side_by_side(narrow, wide):
    return Column(narrow, width=150), Column(wide, x=150, width=252)


def test_absent_reads_the_smaller_of_two_lists_too(run):
    with showing(*side_by_side(people(30, Zed=[28]), ["Details"])) as phone:
        assert run(NO_ZED, phone).code == "present"


@pytest.mark.fault("wrong-element")
def test_a_namesake_is_sought_in_the_targets_own_list(run):
    narrow, wide = side_by_side(people(30, Phil=[1, 28]), [f"Note {number}" for number in range(30)])
    with showing(narrow, wide) as phone:
        assert run(TAP_PHIL, phone).code == "ambiguous"
    assert (phone.tapped, wide.pulls) == ([], [])


def test_a_short_menu_beside_a_long_list_is_tapped_with_no_scrolling(run):
    menu, wide = side_by_side(["Ada", "Phil"], people(30))
    with showing(menu, wide) as phone:
        run(TAP_PHIL, phone)
    assert (phone.tapped, menu.pulls, wide.pulls) == (["Phil"], [], [])


@pytest.mark.fault("wrong-element")
def test_a_namesake_that_the_next_page_shows_higher_up_is_not_taken_for_the_same_row(run):
    with showing(Column(people(35, Phil=[7, 15]))) as phone:
        assert run(TAP_PHIL, phone).code == "ambiguous"


@pytest.mark.fault("wrong-element")
def test_a_title_does_not_stand_in_for_the_row_that_was_scrolled_away(run):
    with showing(Column(people(30, People=[1]))) as phone:
        run("steps: [scroll: {until: People, unique: true}, tap: People]", phone)
    assert phone.tapped == ["People"]


@pytest.mark.parametrize("offset", [0, 330, 800])
@pytest.mark.parametrize("task", [TAP_PHIL, NO_ZED], ids=["namesake", "absent"])
def test_a_list_is_put_back_where_it_was(run, task, offset):
    column = Column(people(30, Phil=[offset // 50 + 12]), offset=offset)
    with showing(column) as phone:
        assert run(task, phone).code == ""
    assert column.pulls
    assert column.offset == pytest.approx(offset, abs=25)


def test_a_list_near_its_top_is_not_pulled_far_enough_to_refresh(run):
    column = Column(people(28), offset=60)
    with showing(column) as phone:
        assert run(NO_ZED, phone).verdict == "passed"
    assert max(column.pulls) < 60


def test_a_list_with_no_scroll_bar_is_read_until_it_stops(run):
    with showing(Column(people(40, Zed=[39]), scroll_bar=False)) as phone:
        assert run(NO_ZED, phone).code == "present"


def test_a_list_that_ends_in_a_spinner_is_waited_for(run):
    column = Column([*people(20), "Loading"])

    def load(phone):
        threading.Timer(0.3, setattr, [column, "names", people(30, Zed=[29])]).start()

    with showing(column) as phone:
        assert run(NO_ZED, phone).code == "unproven"
    column.offset = 0
    with showing(column, on_drag=load) as phone:
        assert run(NO_ZED, phone, timeout=2).code == "present"


def alert(phone, title, button):
    node = reference_module().Node
    parts = [node("StaticText", (80, 380, 240, 20), title), node("Button", (80, 420, 240, 44), button)]
    behind = type(phone).content
    phone.content = lambda: [*behind(phone), node("Alert", (70, 360, 260, 120), title, children=parts)]


def test_a_declared_interruption_is_answered_while_a_check_reads_the_list(run):
    def prompt(phone):
        if not phone.tapped:
            alert(phone, "Rate us", "Not Now")

    def dismiss(phone, label):
        vars(phone).pop("content", None)

    rule = "interruptions: [{when: Not Now, then: {alert: Not Now}}]"
    with showing(Column(people(20)), on_drag=prompt, on_tap=dismiss) as phone:
        assert run(f"{{{rule}, {NO_ZED}}}", phone).verdict == "passed"


def test_a_list_behind_an_alert_is_not_taken_as_read(run):
    with showing(Column(people(30, Zed=[29]))) as phone:
        alert(phone, "Saved", "OK")
        assert run(NO_ZED, phone).code == "unexpected_alert"

"""Lists, inputs and screens of other people's apps, on a phone that is not the virtual one."""

import itertools

import pytest

from tests.session.lists import TOP, Column, people, showing
from tests.support.phones import reference_module, run_task, task_of
from tests.support.timing import set_timing


@pytest.fixture(autouse=True)
def prompt_phone(monkeypatch):
    set_timing(monkeypatch, quiet=0, first_response=0, settle_limit=0)
    monkeypatch.setattr(reference_module(), "SCALE", 1)
    yield
    reference_module().picture.cache_clear()


def judge(phone, store, text):
    return run_task(task_of(text, timeout=0), phone.url, store).judgement


def drags(store):
    return sum(each.name == "Stroke" for each in store.commands(store.session("last").start.id))


def test_a_list_ends_when_its_rows_stop_moving_although_their_texts_tick(store):
    column, clock = Column(people(20), scroll_bar=False), itertools.count(100)

    def tick(phone):
        column.names = [f"{name}, {next(clock)} s" for name in people(20)]

    with showing(column, on_drag=tick) as phone:
        assert judge(phone, store, "steps: [scroll: {until: Nobody, direction: down}]").code == "no_match"
    assert drags(store) == 2


def test_rows_that_land_where_others_were_have_still_moved(store):
    class Snapping(Column):
        def drag(self, distance):
            super().drag(round(distance / 50) * 50)

    with showing(Snapping(people(60), scroll_bar=False)) as phone:
        assert judge(phone, store, "steps: [scroll: {until: Person 55}]").code == ""


def test_a_list_too_long_to_read_does_not_prove_a_row_unique(store):
    with showing(Column(people(200, Zed=[2, 150]))) as phone:
        judgement = judge(phone, store, "steps: [scroll: {until: Zed, unique: true, max: 2}, tap: Zed]")
    assert (judgement.code, phone.tapped) == ("unproven", [])


def test_a_far_row_of_the_tree_takes_few_looks_even_where_the_device_cannot_scroll_to_it(store):
    node = reference_module().Node

    class Whole(Column):
        def node(self):
            rows = [
                node("Button", (0, round(TOP + 50 * at - self.offset), 402, 50), name)
                for at, name in enumerate(self.names)
            ]
            return node("ScrollView", (0, TOP, 402, 690), children=rows)

    with showing(Whole(people(300))) as phone:
        assert judge(phone, store, "steps: [scroll: {until: Person 250, max: 4}, tap: Person 250]").code == ""
    assert phone.tapped == ["Person 250"]


def test_back_with_nothing_to_go_back_to_fails(gallery):
    assert gallery("steps: [press: back]").code == "no_back"

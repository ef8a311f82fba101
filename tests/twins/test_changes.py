"""What was changed on one screen may matter on another, though no screen in between shows it."""

from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.virtual.app import AppInfo
from lab.virtual.device import Choice, Dialog
from lab.virtual.server import serving
from lab.virtual.ui.controls import Stepper, Switch
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.widget_app import WidgetApp
from recorder.store import Store
from tests.support.phones import task_of
from tests.twins.support import build, outcome, record, serving_twin

pytestmark = pytest.mark.fault("false-pass")
SHOP = "dev.example.shop"


class Shop(WidgetApp):
    info = AppInfo(SHOP, "Shop")

    def home(self):
        pages = {"Options": self.options, "Receipt": self.receipt, "Help": self.help}
        return Page("Shop", [Section(*(Row(name, self.opens(page)) for name, page in pages.items()))])

    def options(self):
        ask = Dialog("Insure it?", "", [Choice("No"), Choice("Yes", partial(self.data.update, insured=1))])
        widgets = (
            Switch("Gift", self.saved("gift", False)),
            Stepper("Copies", self.saved("copies", 0)),
            Field("Note", self.saved("note", "")),
            Button("Add Card", partial(self.data.update, card=1)),
            Button("Insure", partial(self.present, ask)),
        )
        return Page("Options", [Section(*widgets)])

    def receipt(self):
        return Page("Receipt", [Section(Label("Extras" if any(self.data.values()) else "Plain"))])

    def help(self):
        return Page("Help", [Section(Label("Call us"))])


GIFT = "set: {target: Gift, to: on}"
CHANGES = [GIFT, "type: {into: Note, text: Hi}", "tap: Add Card", "tap: Insure, alert: 'Yes'"]
COPIES = ["set: {target: Copies, to: '+1'}", "set: {target: Copies, to: '+2'}"]
UNDONE = f"{GIFT}, set: {{target: Gift, to: off}}"


def after(change, then=""):
    return f"steps: [tap: Options, {change}, press: back, {then}]\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Store.open(tmp_path_factory.mktemp("shop") / "simlab.db", create=True) as store:
        tasks = [
            "steps: [tap: Receipt, press: back]",
            "steps: [device: dark]",
            *map(after, (*CHANGES, UNDONE, COPIES[0])),
            after(GIFT, "tap: Help"),
            after(COPIES[1], "tap: Receipt"),
        ]
        with serving(apps=[Shop()]) as phone:
            ids = record(store, phone.url, *tasks, app=SHOP)
        with serving_twin(build(store, ids)) as url:
            yield SimpleNamespace(run=partial(outcome, store, url, app=SHOP), store=store)


@pytest.mark.parametrize("change", [*CHANGES, COPIES[0]])
def test_a_screen_that_was_recorded_only_without_a_change_is_off_the_map(shop, change):
    assert shop.run(after(change, "tap: Receipt") + "check: [visible: Plain]") == "off_map"
    assert 'This run made changes on "' in shop.store.session("last").judgement.reason


def test_a_change_of_the_device_counts_too(shop):
    assert shop.run("{steps: [device: dark, tap: Receipt], check: [visible: Plain]}") == "off_map"


def test_a_screen_that_was_recorded_only_after_a_change_is_off_the_map(shop):
    assert shop.run("{steps: [tap: Help], check: [visible: Call us]}") == "off_map"


def test_what_the_explorer_found_after_a_change_is_served_only_after_that_change(store):
    task = task_of("{setup: [tap: Options, tap: Add Card, press: back], limits: {steps: 8}}", app=SHOP)
    with serving(apps=[Shop()]) as phone, closing(provider_for(phone.url).slot()) as slot:
        explored = run_session(Assignment(task=task, agent="explore"), slot, store).start.id
    extras = "check: [visible: Extras]"

    with serving_twin(build(store, [explored])) as url:
        assert outcome(store, url, f"steps: [tap: Receipt]\n{extras}", app=SHOP) == "off_map"
        assert outcome(store, url, after("tap: Add Card", "tap: Receipt") + extras, app=SHOP) == "passed"


def test_a_change_that_was_undone_is_none(shop):
    assert shop.run(after(UNDONE, "tap: Receipt") + "check: [visible: Plain]") == "passed"


def test_a_change_that_a_recording_made_too_is_followed(shop):
    assert shop.run(after(COPIES[1], "tap: Receipt") + "check: [visible: Extras]") == "passed"

import random
from contextlib import closing
from functools import partial

import pytest

import simlab
from lab.agents.explore.graph import ScreenGraph
from lab.agents.explore.scanning import ControlScanner, ScreenControls
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.screens.matching import resolve
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from lab.virtual.app import AppCrashed, AppInfo
from lab.virtual.apps.settings import Settings
from lab.virtual.device import Choice, Dialog
from lab.virtual.server import serving
from lab.virtual.ui.controls import Switch
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Link, Row, Spinner
from lab.virtual.ui.widget import Binding
from lab.virtual.ui.widget_app import WidgetApp
from tests.support.phones import SETTINGS, task_of

SHOP = "dev.simlab.shop"
COLOURS = ("Red", "Blue", "Green", "Grey", "Pink", "Gold", "Teal", "Plum", "Sand")


class Shop(WidgetApp):
    """Its first page holds whatever a test gives it."""

    info = AppInfo(SHOP, "Shop", "add", "#ff2d55")

    def __init__(self, widgets):
        self.widgets = widgets

    def home(self):
        return Page("Shop", [Section(*self.widgets(self))])

    def page(self, title, widgets=lambda: [Label("Nothing here")], **options):
        return Row(title, self.opens(lambda: Page(title, [Section(*widgets())], **options)))

    def did(self, what):
        return partial(self.data.setdefault("did", []).append, what)


def crash():
    raise AppCrashed("Out of stock")


@pytest.fixture
def explore(store):
    def run(app, *, seed=0, steps=100, seconds=900, conditions=None, **fields):
        shop = Shop(app) if callable(app) else None
        with serving(apps=[shop] if shop else [], **conditions or {}) as served:
            limits = {"steps": steps, "seconds": seconds}
            task = task_of(**{"app": SHOP if shop else app, "limits": limits, "timeout": 0.3} | fields)
            with closing(provider_for(served.url).slot()) as slot:
                assignment = Assignment(task=task, agent="explore", on=served.url, seed=seed)
                session = run_session(assignment, slot, store)
        return Explored(store, session, served.phone)

    return run


class Explored:
    def __init__(self, store, session, phone):
        self.session, self.judgement, self.phone = session, session.judgement, phone
        self.steps = store.steps(session.start.id)
        self.report = store.events(session.start.id, "explore")[0].data
        self.text = store.attachments(session.start.id)["explore.txt"]
        self.titles = {step.after.title for step in self.steps if step.after}
        self.did = phone.apps[SHOP].data.get("did", []) if SHOP in phone.apps else []

    def found(self, kind):
        return [finding["screen"] for finding in self.report[kind]]


def test_it_reaches_every_pane_of_settings_within_the_default_steps(explore):
    explored = explore(SETTINGS, steps=50)

    assert explored.titles == {"Settings", *Settings().panes()}
    assert {visit["screen"] for visit in explored.report["screens"]} == explored.titles
    assert explored.judgement.verdict == "unchecked"
    assert len(explored.steps) == 51
    assert explored.report["stopped_by"] == "steps"
    assert explored.judgement.claim_note.startswith("Explored 24 screens")


@pytest.mark.parametrize("seed", range(2))
def test_it_covers_a_random_tree_of_screens_and_finds_exactly_its_dead_ends(explore, seed):
    dice = random.Random(seed)
    names = ["Shop", *(f"{colour} room" for colour in COLOURS)]
    parents = {name: dice.choice(names[max(0, at - 3) : at]) for at, name in enumerate(names) if at}
    traps = set(dice.sample(sorted(set(parents) - set(parents.values())), 2))

    def rows(app, name):
        children = [child for child, parent in parents.items() if parent == name]
        pages = [app.page(each, partial(rows, app, each), can_go_back=each not in traps) for each in children]
        return pages or [Label(f"The end of the {name}")]

    explored = explore(lambda app: rows(app, "Shop"), seed=seed)

    assert explored.titles == set(names)
    assert set(explored.found("dead_ends")) == traps
    assert (explored.judgement.verdict, explored.report["stopped_by"]) == ("unchecked", "")


def test_a_seed_fixes_the_walk_however_slow_the_app_is(explore):
    def rows(delay, app):
        def slow():
            return [Button("Order", app.did("order")) if app.drafts.get("loaded") else Label("Loading…")]

        def open_slow():
            app.drafts["loaded"] = False
            app.after(delay, partial(app.drafts.update, loaded=True))
            app.push(lambda: Page("Slow", [Section(*slow())]))

        return [Row("Slow", open_slow), *map(app.page, ("Tea", "Jam", "Oil"))]

    def walk(delay, seed):
        return [step.action for step in explore(partial(rows, delay), seed=seed, timeout=30).steps]

    assert walk(0, seed=1) == walk(0.6, seed=1) != walk(0, seed=2)


def test_a_long_list_is_sampled_and_its_cards_count_as_one_screen(explore):
    explored = explore("com.apple.MobileAddressBook", steps=300)

    assert explored.report["stopped_by"] == ""
    assert len(explored.steps) < 70
    assert {"New Contact", "Edit Contact"} < explored.titles
    assert sum(not visit["alert"] for visit in explored.report["screens"]) == 4


def test_it_scrolls_to_rows_below_the_fold(explore):
    explored = explore(lambda app: [*(Label(f"Note {n}") for n in range(30)), app.page("Legal")])

    assert "Legal" in explored.titles


def test_a_crash_that_needs_a_switch_fails_the_session_and_the_walk_goes_on(explore):
    def rows(app):
        def checkout():
            gift = app.draft("Gift", False)
            return [Switch("Gift", gift), Button("Wrap", crash if gift.value else app.did("wrap"))]

        return [app.page("Basket", checkout), Button("Delete Basket", app.did("delete"))]

    explored = explore(rows, apps=[SHOP])

    [step] = [step for step in explored.steps if step.code == "app_crashed"]
    assert explored.report["crashes"] == [{"step": step.number, "action": 'tap "Wrap"', "screen": "Basket"}]
    assert (explored.judgement.verdict, explored.judgement.code) == ("failed", "app_crashed")
    assert explored.judgement.step == step.number
    assert f"first at step {step.number}" in explored.judgement.claim_note
    assert explored.did[-1] == "delete"


def test_one_crash_after_another_does_not_halt_it(explore):
    explored = explore(lambda app: [Button(f"Aisle {letter}", crash) for letter in "ABCDEF"])

    assert len(explored.report["crashes"]) == 4
    assert (explored.judgement.verdict, explored.report["stopped_by"]) == ("failed", "repeats")


def test_failures_in_a_row_do_not_halt_it(explore):
    def stuck(name):
        return Switch(name, Binding(False, lambda _: None))

    explored = explore(lambda app: [stuck(f"Stuck {letter}") for letter in "ABCDEF"], timeout=0)

    assert sum(step.code == "not_set" for step in explored.steps) == 6
    assert explored.judgement.verdict == "unchecked"


@pytest.mark.fault("agent-loop")
def test_it_stays_clear_of_the_watch_for_loops(explore):
    """Each button leads home, so the way back to the next is the same, and shows nothing new."""

    def rows(app):
        return [app.page("Colours", lambda: [Button(label, app.pop) for label in COLOURS])]

    explored = explore(rows)

    assert explored.judgement.verdict == "unchecked"
    assert "to go" in explored.text


def test_it_reports_controls_with_no_label_and_screens_that_never_load(explore):
    def rows(app):
        star = Button("", app.did("star"), icon="star", identifier="favourite")
        return [
            star,
            Switch("Named", app.saved("Named", False)),
            app.page("Orders", lambda: [Spinner("Wait")]),
        ]

    explored = explore(rows)

    [unlabelled] = explored.report["unlabelled"]
    assert 'button with id "favourite"' in unlabelled["what"]
    assert unlabelled["what"] in explored.text
    assert explored.found("never_loaded") == ["Orders"]
    assert "star" in explored.did


def test_it_fills_a_form_from_the_inputs_and_tries_every_answer_of_an_alert(explore):
    def rows(app):
        code = app.saved("Voucher", "")
        ask = Dialog(
            "Which size?", "", [Choice(size, app.did(size)) for size in ("Small", "Medium", "Large")]
        )
        go = Button("Apply", partial(app.present, ask), enabled=code.value == "SPRING")
        return [Field("Voucher", code), go]

    explored = explore(rows, inputs={"voucher": "SPRING"})

    assert set(explored.did) == {"Small", "Medium", "Large"}


def test_with_risky_refuse_it_leaves_risky_controls_alone_and_says_so(explore):
    def rows(app):
        return [Button(label, app.did(label)) for label in ("Delete Account", "Buy Now", "Refresh")]

    explored = explore(rows, risky="refuse")

    assert explored.did == ["Refresh"]
    assert len(explored.report["skipped"]) == 2
    assert set(explore(rows).did) == {"Delete Account", "Buy Now", "Refresh"}


def test_with_risky_refuse_it_opens_pages_and_presses_only_what_the_task_lists(explore):
    labels = ("Close my account", "Cash out", "Fiók megszüntetése", "Recount")

    def rows(app):
        return [app.page("Fiók", lambda: [Button(label, app.did(label)) for label in labels])]

    explored = explore(rows, risky="refuse", harmless="Recount")

    assert (explored.did, explored.found("screens")) == (["Recount"], ["Shop", "Fiók"])
    assert explored.text.count("(not listed under `harmless`)") == 3


def test_it_follows_no_link_out_and_comes_back_from_another_app(explore):
    def rows(app):
        away = Button("Options", lambda: app.device.links.append("app-prefs:"))
        return [Link("Cards", "wallet://cards"), away, Button("Delete All", app.did("last"))]

    explored = explore(rows)

    abroad = [step for step in explored.steps if step.before and step.before.app != SHOP]
    assert [step.action for step in abroad] == [{"open": {"app": SHOP, "fresh": True}}]
    assert explored.found("screens") == ["Shop"]
    assert (explored.judgement.verdict, explored.did) == ("unchecked", ["last"])


def test_a_halt_still_leaves_a_report(explore):
    explored = explore(lambda app: [Button("Cards", lambda: app.device.links.append("wallet://cards"))])

    assert (explored.judgement.verdict, explored.report["stopped_by"]) == ("halted", "ended")


def test_it_stops_before_its_time_is_up(explore):
    explored = explore(SETTINGS, steps=1000, seconds=1)

    assert (explored.judgement.verdict, explored.report["stopped_by"]) == ("unchecked", "seconds")


def test_its_recording_replays(explore, virtual, store):
    explored = explore("com.apple.mobilenotes", steps=12)

    assert '"Edit Note"' in explored.text
    assert not simlab.replay(on=virtual.url, db=store.path).diverged


def test_it_climbs_out_of_the_screen_that_the_setup_left_it_on(explore):
    explored = explore(lambda app: [app.page("Tea"), app.page("Jam")], setup=[{"tap": "Tea"}])

    assert explored.found("screens") == ["Tea", "Shop", "Jam"]


def test_every_control_of_real_ios_screens_gets_a_target_that_finds_it(shared):
    unlabelled = {}
    for path in sorted((shared / "data" / "trees").iterdir()):
        view = ScreenControls(read_screen(parse_source(path.read_bytes())))
        node = ScreenGraph().node_of(view.screen, view.controls, came_from=None, by=None, step=0)
        ControlScanner(0, task_of()).scan(node, view, 0)
        for edge in node.edges.values():
            assert resolve(view.screen, edge.target).index == view.controls[edge.probe.name].index
        unlabelled[path.name] = [what for what, _ in node.unlabelled.values()]

    assert unlabelled["wdio-switch-01-forms.xml"] == ['switch with id "switch" at 82,406']

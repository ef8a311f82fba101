"""Recordings that 0.2 made (release-0.2.yaml), under today's screen rules and under very different ones."""

import json
from dataclasses import replace

import pytest

from lab.screens import matching
from lab.screens.screen import Screen
from lab.screens.tree import parse_source
from recorder.store import Store
from replayer.diff.screens import current_steps
from replayer.diff.sessions import diff_sessions
from replayer.flows.compiling import compile_flow
from replayer.minimise.session import minimise
from replayer.replay.offline import replay_offline
from replayer.replay.script import read_script
from tests.recorder.samples import unpacked
from tests.replay.test_offline import forged
from tests.twins.support import assert_all_replay, build

NAMES = ["typing", "scrolling", "failure", "crash", "interruption", "refs"]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "the-key-of-the-old-recordings")
    with Store.open(unpacked("replay/release-0.2.db.gz", tmp_path / "simlab.db")) as store:
        yield store


@pytest.fixture
def other_rules(monkeypatch):
    """Every ref, fingerprint, digest, title and selector comes out differently."""
    read, describe, title = Screen.__init__, matching.descriptions, Screen.title.func

    def renumbered(screen, tree):
        read(screen, tree)
        screen.elements = [*screen.elements[1:], *screen.elements[:1]]
        for number, element in enumerate(screen.elements, 1):
            element.ref = f"e{number}"

    monkeypatch.setattr(Screen, "__init__", renumbered)
    monkeypatch.setattr(Screen, "title", property(lambda screen: title(screen) and f"{title(screen)} page"))
    monkeypatch.setattr(
        matching, "descriptions", lambda *given: (each for each in describe(*given) if each.role)
    )


def id_of(store, name):
    return store.sessions(name=name)[-1].start.id


def test_the_commands_read_an_old_file_without_changing_it(cli, tmp_path):
    old = unpacked("replay/release-0.2.db.gz", tmp_path / "old.db")
    before = old.read_bytes()

    def output(*arguments):
        done = cli(*arguments, "--db", old)
        assert done.exit_code == 0, done.output
        return done.output

    assert "6 sessions" in output("verify")
    assert "e6 of screen ec842d2180" in output("show", "last")
    assert "No difference" in output("diff", "last", "last")
    assert "made by other rules" in output("replay", "last").splitlines()[1]
    output("export", "last", "--to", "one.db")
    assert cli("import", "one.db", "--db", "new.db").exit_code == 0
    assert (cli("replay", "--db", "new.db").exit_code, old.read_bytes()) == (0, before)


@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_it_replays_and_does_not_differ_from_its_replay(stage, request, name, changed):
    store, recorded = stage.store, id_of(stage.store, name)
    if changed:
        request.getfixturevalue("other_rules")
        was, now = store.steps(recorded)[-2], current_steps(store, store.session(recorded))[-2]
        assert was.before.fingerprint != now.before.fingerprint

    offline, live = replay_offline(store, recorded), stage.replay(recorded)

    assert not offline.diverged, offline.text()
    assert not live.diverged, live.text()
    difference = diff_sessions(store, recorded, live.replay.start.id)
    assert not difference.differs, difference.text()


def test_a_store_of_format_2_is_read_as_it_is_and_upgraded_by_a_replay(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "the-key-of-the-old-recordings")
    old = unpacked("replay/release-0.3.db.gz", tmp_path / "old.db")
    before = old.read_bytes()
    with Store.open(old, readonly=True) as store:
        ids = [each.start.id for each in store.sessions()]

    read = [cli(*words, "--db", old) for words in (["report", "-o", "old.html"], ["replay", ids[0]])]
    unchanged = old.read_bytes() == before
    played = [cli("replay", each, "--on", "virtual", "--db", old) for each in ids]

    assert ([done.exit_code for done in read + played], unchanged) == ([0] * 4, True)
    assert "4 sessions" in cli("verify", "--db", old).output


def test_a_real_change_still_diverges_and_nothing_else_is_touched(stage, other_rules):
    report = stage.replay(id_of(stage.store, "refs"), drift={"rename": {"Delete": "Remove"}})

    assert report.divergence.step == 4
    assert "Remove" not in stage.taps()


def test_a_flow_is_compiled_to_the_recorded_elements(store, other_rules):
    steps = compile_flow(store, id_of(store, "refs")).task.to_json()["steps"]

    assert (steps[-1]["tap"]["row"], steps[-1]["screen"]) == ("Phil Chen", "People page")
    assert "Reorder Cherry" in json.dumps([step["drag"]["to"] for step in steps if "drag" in step])


def test_a_reworded_step_is_still_the_tasks_own(store, other_rules):
    cues = read_script(store, id_of(store, "refs")).cues

    assert cues[0].action != cues[0].as_stored
    assert {cue.live.origin for cue in cues} == {"task"}


def test_a_twin_is_built_that_replays_them(store, other_rules):
    ids = [id_of(store, name) for name in ("refs", "interruption", "failure")]

    assert_all_replay(store, ids, build(store, ids))


def test_a_failure_is_minimised(store, virtual, other_rules):
    assert minimise(store, id_of(store, "failure"), virtual.url).task.to_json()["steps"] == [
        {"clipboard": "Tea"},
        {"tap": "People"},
        {"tap": "Nowhere"},
    ]


def test_an_element_that_the_stored_tree_lacks_is_not_confirmed(store):
    def moved(intent):
        return replace(intent, aim=replace(intent.aim, rect=(0, 0, 9, 9), point=(1, 1)))

    assert replay_offline(store, forged(store, id_of(store, "typing"), moved)).divergence.step == 2


def test_a_node_that_todays_rules_do_not_list_is_still_confirmed(store):
    def at_the_window(intent):
        window = tuple(parse_source(intent.before.tree).root.rect)
        return replace(intent, aim=replace(intent.aim, role="group", label="Window", rect=window))

    assert not replay_offline(store, forged(store, id_of(store, "typing"), at_the_window)).diverged


def test_words_that_now_mean_another_element_give_way_to_the_recorded_one(store):
    def reworded(intent):
        return replace(intent, action={"tap": "Phil Baker"})

    session = store.session(forged(store, id_of(store, "typing"), reworded))

    assert current_steps(store, session)[2].action == {"tap": "Phil Chen"}

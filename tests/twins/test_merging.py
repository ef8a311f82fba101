"""Which screens become one state, and that no recording is lost in the merging."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from lab.virtual.twin.graph import Gesture, Source
from replayer.twins.merging import merge
from replayer.twins.screens import TwinScreen
from replayer.twins.trace import Trace, Transition
from tests.support.phones import GALLERY, reference_module, serving_reference
from tests.twins.support import assert_all_replay, build, graph_of, outcome, record, serving_twin


def pages(**buttons):
    """For the reference phone: by key, a title and where each button leads."""
    reference = reference_module()

    def screens():
        return {
            key: reference.page(
                title,
                [
                    reference.Node("Button", (16, 170 + 60 * n, 370, 52), label, opens=opens)
                    for n, (label, opens) in enumerate(ways.items())
                ],
            )
            for key, (title, ways) in buttons.items()
        }

    return screens


@pytest.mark.parametrize(("later", "screens"), [("Synced 10:02", 2), ("Synced 3 items", 3)])
def test_screens_are_one_if_they_differ_only_in_volatile_text(store, later, screens):
    ids = []
    for label in ("Synced 9:58", later):
        app = pages(home=("Home", {"Sync": "sync"}), sync=("Sync", {label: None}))
        with serving_reference(screens=app) as phone:
            ids += record(store, phone.url, "steps: [tap: Sync]")

    path = build(store, ids)

    assert len(graph_of(path).screens) == screens
    assert_all_replay(store, ids, path)


def test_look_alikes_that_behave_differently_stay_apart(store):
    app = pages(
        home=("Home", {"Keep": "keep", "Discard": "discard"}),
        keep=("Sure?", {"Yes": "kept"}),
        discard=("Sure?", {"Yes": "gone"}),
        kept=("Kept", {}),
        gone=("Gone", {}),
    )
    with serving_reference(screens=app) as phone:
        ids = record(store, phone.url, "steps: [tap: Keep, tap: 'Yes']", "steps: [tap: Discard, tap: 'Yes']")

    with serving_twin(build(store, ids)) as url:
        assert outcome(store, url, "{steps: [tap: Keep, tap: 'Yes'], check: [visible: Kept]}") == "passed"
        assert outcome(store, url, "{steps: [tap: Discard, tap: 'Yes'], check: [visible: Gone]}") == "passed"


@cache
def screen_titled(title):
    box = {"x": 0, "y": 0, "width": 400, "height": 800}
    window = {"type": "Window", "rect": box, "children": [{"type": "Button", "label": title, "rect": box}]}
    return TwinScreen.of(
        read_screen(parse_source({"type": "Application", "rect": box, "children": [window]}))
    )


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from("AB")), max_size=12), min_size=1, max_size=5
    )
)
def test_every_trace_is_still_a_path_of_the_map(paths):
    traces = [
        Trace(
            source=Source(id="", name="", start=0),
            app="app",
            transitions=[
                Transition(gesture=Gesture("tap", zone), screen=screen_titled(title)) for zone, title in path
            ],
        )
        for path in paths
    ]

    merged = merge(traces)

    for number, (trace, node) in enumerate(zip(traces, merged.starts, strict=True)):
        for index, transition in enumerate(trace.transitions):
            link = node.links[transition.gesture]
            node = link.to
            assert node.signature.screen == transition.screen.key
            assert node in merged.nodes
            assert (number, index) in link.uses
            assert any(arrival is transition for arrival in node.arrivals)


def test_every_kind_of_action_replays(virtual, store):
    ids = record(
        store,
        virtual.url,
        "steps: [tap: Controls, set: {target: Volume, to: 75%}, set: {target: Quantity, to: 3}, "
        "set: {target: Quantity, to: '-2'}]",
        "steps: [tap: Long List, scroll: down, scroll: {until: Row 70}, tap: Row 70]",
        "steps: [tap: Long List, scroll: {until: Row 40}, scroll: {until: No Such Row}]",
        "steps: [tap: Text Input, type: {into: Phone Number, text: '2025550100'}, "
        "type: {into: PIN, text: '1234', submit: true}]",
        "steps: [open_url: 'gallery://people', swipe: up, press: home, "
        "open: dev.simlab.gallery, open: {app: dev.simlab.gallery, fresh: true}]",
        "{setup: [permission: location], steps: [device: dark, clipboard: hello, clipboard: {}, "
        "terminate: dev.simlab.gallery]}",
        "{steps: [tap: Accounts], check: [absent: nobody@example.org]}",
        "steps: [tap: Advanced, tap: Storage, tap: Compress Index, tap: Rebuild]",
        "steps: [open: com.apple.Passbook]",
        "steps: [tap: Gestures, tap: {label: Double Tap Me, double: true}, tap: {label: Hold Me, hold: 1}, "
        "tap: Copy, drag: {from: Apple, to: Cherry}, swipe: {direction: left, on: Apple}, tap: Delete]",
        "steps: [tap: Alerts, tap: Request Location, alert: Allow Once, "
        "tap: Show Prompt, type: Ada, alert: OK]",
        app=GALLERY,
    )

    codes = [store.session(each).judgement.code for each in ids]
    assert codes == ["", "", "no_match", "", "", "", "", "app_crashed", "app_not_allowed", "", ""]
    assert_all_replay(store, ids, build(store, ids))


@pytest.mark.fault("false-pass")
def test_a_search_of_a_whole_list_is_followed_only_for_what_it_was_recorded_for(virtual, store):
    def looking_for(label):
        return f"{{steps: [tap: Long List], check: [absent: {{label: {label}, scroll: true}}]}}"

    ids = record(store, virtual.url, looking_for("Row 200"), looking_for("Row 40"), app=GALLERY)
    path = build(store, ids)

    with serving_twin(path) as url:
        outcomes = [outcome(store, url, looking_for(f"Row {row}"), app=GALLERY) for row in (200, 40, 90)]
    assert outcomes == ["passed", "failed", "off_map"]
    assert_all_replay(store, ids, path)


def test_a_step_that_read_its_list_for_a_namesake_runs_on_the_twin(virtual, store):
    task = "{steps: [tap: Long List, scroll: {until: Row 5, unique: true}], check: [visible: Row 5]}"
    (recorded,) = record(store, virtual.url, task, app=GALLERY)
    assert any("scroll" in step.action for step in store.steps(recorded))

    with serving_twin(build(store, [recorded])) as url:
        assert outcome(store, url, task, app=GALLERY) == "passed"


def test_steps_that_needed_no_sending_leave_no_edge(virtual, store):
    steps = """steps: [tap: Controls, scroll: {until: Volume}, set: {target: Volume, to: 40%},
      set: {target: Quantity, to: 1}, set: {target: {role: switch}, to: off},
      set: {target: Hour, to: 5 o’clock}]"""

    ids = record(store, virtual.url, steps, app=GALLERY)

    assert store.session("last").judgement.verdict == "unchecked"
    assert sum(len(state.edges) for state in graph_of(build(store, ids)).states) == 2


@pytest.mark.fault("scrolling")
def test_pages_that_a_recording_skipped_are_not_made_up(virtual, store):
    ids = record(store, virtual.url, "steps: [tap: Long List, scroll: {until: Row 70}]", app=GALLERY)

    with serving_twin(build(store, ids)) as url:

        def scrolling(step):
            return outcome(
                store, url, f"{{steps: [tap: Long List, {step}], check: [visible: Row 70]}}", app=GALLERY
            )

        assert scrolling("scroll: {until: Row 70}") == "passed"
        assert scrolling("scroll: down") == "off_map"
        assert scrolling("scroll: {until: Row 30}") == "off_map"

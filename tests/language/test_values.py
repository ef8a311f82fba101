"""`read`, `${unique}` and `${today}`, and what replay, diff, compile, minimise and twins make of them."""

import json
import re
from datetime import date, timedelta

import pytest

import simlab as api
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import prepared_slot
from lab.errors import BadInput, Refused
from lab.tasks.loading import load_task
from replayer.diff.screens import Rules
from replayer.diff.sessions import diff_sessions
from replayer.flows.compiling import compile_flow
from replayer.graduation.plan import require_fit
from replayer.minimise.session import minimise
from replayer.replay.live import replay_live
from replayer.replay.offline import replay_offline
from tests.language.conftest import NOTES
from tests.support.phones import run_task, simlab, task_of

WRITE = "{tap: New Note}, {type: {into: Note, text: '%s'}}, {tap: Done}"
ROUND_TRIP = f"""
steps:
  [{WRITE % "Ticket ${unique} of ${today}"},
   {{read: {{from: {{matches: 'Ticket (\\w+)'}}, into: ticket}}}},
   {{if: {{visible: {{contains: '${{ticket}}'}}}}, then: {{tap: {{contains: '${{ticket}}'}}}}}}]
check: [{{value: {{of: Note, is: 'Ticket ${{ticket}} of ${{today}}'}}}}]
"""


def typed(steps):
    return [step.action["type"]["text"] for step in steps if "type" in step.action]


def everything_in(store, session):
    rows = [
        store.db.execute(f"SELECT * FROM {table}").fetchall()
        for table in ("sessions", "steps", "events", "commands")
    ]
    screens = [each for step in store.steps(session.start.id) for each in (step.before, step.after) if each]
    return repr([list(map(tuple, each)) for each in rows]) + "".join(store.tree(each.id) for each in screens)


def test_each_run_makes_and_records_its_own_unique_value_and_reads_it_back(run, store):
    (first, steps), (second, _) = run(ROUND_TRIP), run(ROUND_TRIP)

    made = [store.events(each.start.id, "values")[0].data["made"] for each in (first, second)]
    assert (first.judgement.verdict, second.judgement.verdict) == ("passed", "passed")
    assert made[0]["unique"] != made[1]["unique"]
    assert typed(steps) == [f"Ticket {made[0]['unique']} of {date.today()}"]
    assert steps[4].result == {"kept": {"ticket": made[0]["unique"]}}
    assert not diff_sessions(store, first.start.id, second.start.id).differs


def test_dates_take_an_offset_and_a_format_and_an_input_of_that_name_wins(run):
    text = "${today+7:%d/%m/%Y} ${today-1} ${today} $${unique} ${other}"
    _, steps = run(f"steps: [{WRITE % text}]", inputs={"today": "Monday", "other": "${unique}"})

    today = date.today()
    assert typed(steps) == [
        f"{today + timedelta(7):%d/%m/%Y} {today - timedelta(1)} Monday ${{unique}} ${{unique}}"
    ]


def test_what_was_read_is_only_ever_text(run):
    session, _ = run(f"""
        steps:
          [{WRITE % "Is $${x} (a+b)?"}, {{read: {{from: {{matches: '^Is (.*)'}}, into: x}}}}]
        check: [{{visible: {{matches: '^Is ${{x}}$'}}}}, {{visible: 'Is ${{x}}'}}]
    """)

    assert session.judgement.verdict == "passed", session.judgement.reason


def test_an_input_in_a_pattern_matches_itself(run):
    session, _ = run(
        f"steps: [{WRITE % 'Learn ${what}'}]\ncheck: [{{absent: {{matches: '^Learn ${{what}}$'}}}}]",
        inputs={"what": "C+ (part 1)"},
    )

    assert session.judgement.verdict == "failed"
    assert "Learn C+ (part 1)" in session.judgement.reason


def test_a_value_that_no_step_kept_fails_its_step_and_skips_a_tear_down(run):
    session, steps = run("""
        steps: [{read: {from: Nothing, into: x}, optional: true}, {tap: '${x}'}]
        teardown: [{tap: '${x}'}, {tap: Groceries}]
    """)

    assert (session.judgement.verdict, session.judgement.code) == ("failed", "no_value")
    assert [step.status for step in steps[1:]] == ["skipped", "failed", "skipped", "ok"]


@pytest.mark.parametrize(
    ("note", "pattern", "value"),
    [
        ("Your code is 482913", r"is (\d+)", "482913"),
        ("Mail ada@example.org", r"Mail (\S+)", "ada@example.org"),
    ],
)
def test_a_hidden_value_can_be_read_and_typed_and_is_stored_nowhere(
    run, store, virtual, monkeypatch, note, pattern, value
):
    monkeypatch.setattr("lab.virtual.apps.notes.SAMPLES", (note,))

    session, _ = run(f"""
        steps: [{{read: {{from: {{matches: '{pattern}'}}, into: x}}}}, {WRITE % "${x}"}]
        check: [{{visible: '${{x}}'}}, {{visible: 2 Notes}}]
    """)

    assert session.judgement.verdict == "passed", session.judgement.reason
    assert value not in everything_in(store, session)
    report = replay_live(store, session.start.id, virtual.url)
    assert not report.diverged, report.text()


def test_a_scope_does_not_count_what_was_read_as_declared(run):
    steps = """steps: [{read: {from: {matches: '(Groc)'}, into: x}},
                       {type: {into: Search, text: '${x}', clear: true}}]"""

    session, _ = run(steps, scope={"constants": {"Search": "Trip"}})

    assert (session.judgement.verdict, session.judgement.code) == ("halted", "scope_refused.undeclared_value")
    with pytest.raises(ValueError, match="`scope` is settled before any step"):
        task_of(steps, scope={"constants": {"Search": "${x}"}})


@pytest.mark.parametrize("text", ["Ticket ${unique}", "ada+${unique}@example.org"])
def test_a_replay_makes_a_new_value_and_knows_it_on_the_screen(run, store, text):
    session, steps = run(
        f"steps: [{WRITE % text}, {{tap: '{text}'}}]\ncheck: [{{value: {{of: Note, is: '{text}'}}}}]"
    )

    report = replay_live(store, session.start.id, "virtual")

    assert not report.diverged, report.text()
    assert typed(store.steps(report.replay.start.id)) != typed(steps)
    assert not diff_sessions(store, session.start.id, report.replay.start.id).differs
    assert not replay_offline(store, session.start.id).diverged


def test_only_whole_values_are_masked():
    rules = Rules().between(frozenset({"7"}), frozenset({"9"}))

    assert rules.comparable("Order #7") == rules.comparable("Order #9")
    assert rules.comparable("Total 17") != rules.comparable("Total 19")


def test_a_programs_unique_value_is_new_in_its_replay_and_a_name_in_its_flow(store):
    with api.phone(NOTES, db=store.path) as phone:
        phone.tap("New Note")
        phone.type(f"user{phone.unique}", into="Note")
        phone.tap("Done")
        assert phone.read(api.Target(matches=r"^user(\w+)")) == phone.unique
        phone.expect_visible(f"user{phone.unique}")

    report = replay_live(store, phone.id, "virtual")

    assert not report.diverged, report.text()
    assert phone.unique not in typed(store.steps(report.replay.start.id))[0]
    flow = json.dumps(compile_flow(store, phone.id).task.to_json())
    assert "user${unique}" in flow
    assert phone.unique not in flow


def test_a_compiled_flow_keeps_its_names_and_blocks_and_passes(run, store, virtual):
    session, _ = run(ROUND_TRIP)

    flow = compile_flow(store, session.start.id).task

    written = flow.to_json()["steps"]
    assert [next(iter(step)) for step in written] == ["tap", "type", "tap", "read", "if"]
    assert written[1]["type"]["text"] == "Ticket ${unique} of ${today}"
    assert written[0]["screen"] == "Notes"
    assert run_task(flow, virtual.url, store).judgement.verdict == "passed"


def test_a_minimal_task_keeps_the_read_that_its_failure_needs(run, store):
    session, _ = run(f"""
        steps:
          [{{repeat: 2, do: [{{visible: Groceries}}, {{tap: Nothing, optional: true}}]}},
           {WRITE % "Ticket ${unique}"},
           {{read: {{from: {{matches: 'Ticket (\\w+)'}}, into: ticket}}}}]
        check: [{{visible: 'Paid ${{ticket}}'}}]
    """)

    task = minimise(store, session.start.id, "virtual").task.to_json()

    assert [next(iter(step)) for step in task["steps"]] == ["tap", "type", "tap", "read"]
    assert (task["steps"][1]["type"]["text"], task["check"]) == (
        "Ticket ${unique}",
        [{"visible": "Paid ${ticket}"}],
    )


def test_on_a_twin_the_values_are_the_recordings_and_no_request_is_sent(run, store, shop, tmp_path):
    setup = f"setup: [{{request: {{post: '{shop.url}/api/orders', json: {{name: x}}, into: seeded}}}}]"
    task = task_of(setup + ROUND_TRIP.replace("of ${today}", "of ${seeded.id}"), app=NOTES)
    with prepared_slot("virtual", Assignment(task=task).needs) as slot:
        session = run_session(Assignment(task=task), slot, store)
    built = simlab("twin", "build", session.start.id, "-o", tmp_path / "notes.twin", "--db", store.path)
    assert built.returncode == 0, built.stderr
    on = f"twin:{tmp_path / 'notes.twin'}"

    with prepared_slot(on, Assignment(task=task).needs) as slot:
        again = run_session(Assignment(task=task, on=on), slot, store)

    assert again.judgement.verdict == "passed", again.judgement.reason
    assert not replay_live(store, session.start.id, on).diverged
    assert len(shop.requests) == 1


def test_the_shell_reads_loops_and_saves_them_as_typed(tmp_path):
    lines = [
        "{repeat: 2, do: [{tap: New Note}, {type: {into: Note, text: 'N ${unique}'}}, {tap: Done}]}",
        "read: {from: {matches: '(\\d) Notes'}, into: n}",
        "{tap: Nothing, optional: true}",
        "visible ${n} Notes",
        "save saved.yaml",
    ]

    done = simlab("shell", NOTES, cwd=tmp_path, input="\n".join(lines))

    assert 'n = "5"' in done.stdout, done.stdout + done.stderr
    saved = load_task(tmp_path / "saved.yaml").to_json()
    assert [next(iter(step)) for step in saved["steps"]] == ["repeat", "read", "tap"]
    assert saved["check"] == [{"visible": "${n} Notes"}]
    assert simlab("run", "saved.yaml", cwd=tmp_path).returncode == 0


def test_a_flow_may_look_for_what_it_read_and_may_not_send_it():
    text = "steps: [{read: {from: A, into: x}}, %s]\ncheck: [{visible: '${x}'}]"

    require_fit(task_of(text % "{type: {into: {label: Note, row: '${x}'}, text: '${unique}'}}"))
    for step in ("{type: {into: B, text: '${x}'}}", "{set: {target: B, to: '${x}'}}", "{alert: '${x}'}"):
        with pytest.raises(Refused, match=re.escape("sends ${x}, which it read from the screen")):
            require_fit(task_of(text % step))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("steps:\n- tap: ${x}\n- read: {from: A, into: x}", ":4: ${x} is used before the step that keeps it"),
        ("steps:\n- read: {from: A}", ":4: `into` is missing"),
        ("steps:\n- read: {from: A, into: unique}", ":4: ${unique} is made by the session"),
        ("inputs: {x: 1}\nsteps:\n- read: {from: A, into: x}", "would hide the input"),
        ("steps:\n- tap: ${today:DD/MM}", ":4: ${today:DD/MM} is no date"),
        ("goal: Open ${x}\nsteps:\n- read: {from: A, into: x}", "only what set-up keeps"),
        ("steps:\n- read: {from: A, into: x}\n- install: ${x}", "cannot choose a file or a secret"),
        ("steps:\n- read: {from: A, into: x}\n- type: {secret: '${x}'}", "cannot choose a file or a secret"),
        (
            "steps:\n- read: {from: A, into: x}\ncheck:\n- state: {http: '${x}', count: 1}",
            "cannot choose a server",
        ),
    ],
)
def test_a_misplaced_value_is_refused_when_the_file_is_read(tmp_path, text, words):
    (tmp_path / "t.yaml").write_text("name: t\napp: a.b\n" + text)

    with pytest.raises(BadInput, match=re.escape(words)):
        load_task(tmp_path / "t.yaml")

"""`optional`, `if` and `repeat`."""

import time

import jsonschema
import pytest
import yaml

from lab.errors import BadInput, Refused
from lab.tasks.loading import load_task
from lab.tasks.schema import json_schema
from lab.tasks.task import Task
from replayer.diff.sessions import diff_sessions
from replayer.graduation.plan import require_fit
from replayer.replay.live import Course, replay_live
from replayer.replay.offline import replay_offline
from tests.support.phones import simlab, task_of

NESTED = """
steps:
  - {tap: Not Now, optional: true}
  - if: {visible: Groceries}
    then:
      - repeat: {times: 2}
        do: [{tap: New Note}, {type: {into: Note, text: Spam}}, {tap: Done}]
    else: [{tap: Trip ideas}]
  - if: [{visible: Groceries}, {absent: Spam}]
    then: [{tap: Groceries}]
check: [{visible: 5 Notes}]
"""
CLEAR = """
steps:
  - repeat: {while: {absent: 5 Notes}, %s}
    do: [{tap: New Note}, {tap: Done}]
"""


def test_nested_steps_are_recorded_under_their_place_in_the_file(run, tmp_path, store):
    session, steps = run(NESTED)

    assert session.judgement.verdict == "passed"
    loop = [(f"steps/1/then/0/do/{at}", "ok") for at in range(3)]
    assert [(step.step_id, step.status) for step in steps[1:-1]] == [
        ("steps/0", "skipped"), ("steps/1", "ok"), *loop, *loop, ("steps/2", "ok"),
    ]  # fmt: skip
    assert [step.result["holds"] for step in steps if "if" in step.action] == [True, False]
    shown = simlab("show", "last", "--db", store.path).stdout
    assert "Skipped, as it is optional." in shown
    assert 'It does not hold. "Spam"' in shown


def test_else_is_taken_when_the_condition_does_not_hold(run):
    session, steps = run("""
        steps: [{if: {visible: Nothing}, then: {tap: Groceries}, else: {tap: Trip ideas}}]
        check: [visible: Edit Note]
    """)

    assert (session.judgement.verdict, steps[2].step_id) == ("passed", "steps/0/else/0")


@pytest.mark.parametrize(
    ("limit", "code", "rounds"),
    [("max: 2", "", 2), ("max: 1", "too_many_rounds", 1), ("times: 1", "", 1), ("times: 9", "", 2)],
)
def test_a_loop_ends_with_its_condition_and_fails_if_that_outlasts_max(run, limit, code, rounds):
    session, steps = run(CLEAR % limit)

    assert session.judgement.code == code
    assert sum(step.step_id == "steps/0/do/0" for step in steps) == rounds


def test_optional_excuses_a_missing_target_and_nothing_else(run):
    ambiguous, _ = run("steps: [{tap: {role: cell}, optional: true}]")
    present, steps = run("steps: [{tap: Groceries, optional: true}]\ncheck: [visible: Edit Note]")

    assert ambiguous.judgement.code == "ambiguous"
    assert (present.judgement.verdict, steps[1].status) == ("passed", "ok")


def test_a_skipped_check_passes_nothing(run):
    session, steps = run(
        "steps: [{visible: Nothing, optional: true}, {if: {visible: Groceries}, else: {tap: X}}]"
    )

    assert (session.judgement.verdict, steps[1].status) == ("unchecked", "skipped")


def test_no_time_is_spent_on_an_answer_that_the_device_proves_final(run):
    began = time.monotonic()
    run("steps: [{tap: Nothing, optional: true}, {if: {visible: Nothing}, then: {tap: X}}]", timeout=60)

    assert time.monotonic() - began < 30


def test_a_replay_asks_each_question_again(run, store):
    session, _ = run(NESTED)

    report = replay_live(store, session.start.id, "virtual")

    assert report.divergence is None
    assert not diff_sessions(store, session.start.id, report.replay.start.id).differs
    assert report.replay.steps == session.steps
    assert replay_offline(store, session.start.id).divergence is None


@pytest.mark.parametrize(
    ("step", "was"),
    [
        ("{tap: Groceries, optional: true}", "was skipped"),
        ("{if: {visible: Groceries}, then: {tap: X}}", "did not hold"),
    ],
)
def test_a_replay_that_gets_another_answer_diverges_and_sends_nothing(run, store, monkeypatch, step, was):
    with monkeypatch.context() as patch:
        patch.setattr("lab.virtual.apps.notes.SAMPLES", ("Other",))
        session, _ = run(f"steps: [{step}]")
    assert session.judgement.code == ""

    report = replay_live(store, session.start.id, "virtual", Course(loose=True))

    assert was in report.divergence.reason
    assert not any(step.sent for step in store.steps(report.replay.start.id)[1:])


@pytest.mark.parametrize("step", ["{tap: A, optional: true}", "{repeat: 2, do: {tap: A}}"])
def test_a_flow_that_chooses_its_steps_is_refused_at_vetting(step):
    with pytest.raises(Refused, match="exactly the reviewed steps"):
        require_fit(task_of(f"steps: [{step}]\ncheck: [visible: B]"))


def test_shared_steps_are_spliced_inside_blocks_and_the_task_reads_back_the_same(tmp_path):
    (tmp_path / "_go.yaml").write_text("inputs: {to: }\nsteps: [{repeat: 2, do: {tap: '${to}'}}]")
    text = "name: t\napp: a.b\nsteps:\n- if: {visible: A}\n  then: [{use: _go.yaml, with: {to: B}}]\n"
    (tmp_path / "t.yaml").write_text(text + "  else: {use: _go.yaml, with: {to: C}}")

    task = load_task(tmp_path / "t.yaml")

    loops = [{"repeat": {"times": 2}, "do": [{"tap": to}]} for to in "BC"]
    assert task.to_json()["steps"] == [{"if": {"visible": "A"}, "then": loops[:1], "else": loops[1:]}]
    assert Task.model_validate(task.to_json()) == task
    for written in (text, "name: t\napp: a.b" + NESTED, "name: t\napp: a.b" + CLEAR % "max: 3"):
        jsonschema.validate(yaml.safe_load(written), json_schema(Task))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("steps:\n- if: {visible: A}", 4, "list them under `then:`"),
        ("steps:\n- if: {visible: A}\n- then: [tap: B]", 5, "with no `- `"),
        ("steps:\n- if:\n    visible: A\n    then: [tap: B]", 4, "goes beside `if`"),
        ("steps:\n- if: {tap: A}\n  then: [tap: B]", 4, "a condition is"),
        ("steps:\n- if: A\n  then: [tap: B]", 4, "such as `visible: Rate us`"),
        ("steps:\n- if: {visible: A}\n  tap: B", 4, "list `tap` as a step"),
        ("steps:\n- if: {visible: A}\n  then:\n  - tap: B\n  - tpa: C", 7, "did you mean 'tap'"),
        ("steps:\n- if: {visible: A}\n  than: [tap: B]", 5, "did you mean 'then'"),
        ("steps:\n- repeat: {while: {visible: A}}\n  do: [tap: B]", 4, "needs one limit"),
        ("steps:\n- repeat: 1000\n  do: [{repeat: 1000, do: [tap: B]}]", 4, "more than 100,000 steps"),
        ("steps:\n- repeat: 2\n  do:\n  - tap: ${who}", 6, "is not declared"),
        ("check:\n- {visible: A, optional: true}", 4, "could never fail"),
        ("check:\n- {if: {visible: A}, then: [visible: B]}", 4, "not a check"),
        ("interruptions:\n- {when: A, then: {tap: A, optional: true}}", 4, "by one step"),
    ],
)
def test_a_slip_is_explained_at_its_line(tmp_path, text, line, words):
    (tmp_path / "t.yaml").write_text("name: t\napp: a.b\n" + text)

    with pytest.raises(BadInput) as error:
        load_task(tmp_path / "t.yaml")

    assert any(f"t.yaml:{line}:" in each and words in each for each in str(error.value).split("\n")), (
        error.value
    )

import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import BadInput
from lab.tasks.config import Config
from lab.tasks.loading import load_task, load_tasks
from lab.tasks.placeholders import escape, fill
from lab.tasks.schema import json_schema
from lab.tasks.spelling import read_action
from lab.tasks.task import Task
from lab.tasks.yaml_files import parse_value
from tests.support.needs import ROOT
from tests.support.phones import simlab

HEAD = "name: t\napp: com.apple.Preferences\n"
EVERYTHING = (
    HEAD
    + """\
goal: Turn on Bold Text
inputs: {who: Ada Park}
secrets: [demo-password]
tags: smoke
steps:
  - tap: Accessibility
  - tap: {label: Delete, row: "${who}"}
  - tap: {id: more, hold: 1.5}
  - tap: {label: Photo, double: true}
    screen: Album
    risk: harmless
  - type: {into: Find, text: 42}
  - type: {into: Password, secret: demo-password, submit: true}
  - set: {target: Bold Text, to: on}
  - scroll: {until: Developer, in: {role: list}, max: 3}
  - scroll: up
  - swipe: {direction: left, on: Banana}
  - drag: {from: Apple, to: {label: Cherry, role: cell}}
  - press: home
  - open: {app: com.apple.mobilenotes, fresh: true}
  - open_url: https://example.com/a?b=c
  - alert: OK
  - wait: {label: Loading, gone: true, timeout: 20}
  - permission: {service: location, grant: false}
  - device: {latitude: 0, longitude: 0}
  - clipboard: {}
check:
  - visible: Larger Text
  - absent: {role: button, label: Error}
  - value: {of: Bold Text, is: on}
"""
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def load(folder):
    def write_and_load(text, **others):
        for name, content in {"t": text, **others}.items():
            (folder / f"{name}.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_task("t.yaml")

    return write_and_load


def test_a_task_survives_being_stored(load):
    task = load(EVERYTHING)

    assert Task.model_validate(json.loads(json.dumps(task.to_json()))) == task
    assert task.bound().steps[1].target.row == ("Ada Park",)


@pytest.mark.parametrize(
    "text", ["no", "on", "007", "1.10", "null", "~", "12:30", "2027-01-01", "1e3", "0x1F"]
)
def test_text_keeps_its_spelling(load, text):
    task = load(f"{HEAD}steps:\n  - tap: {text}\n  - type: {text}")

    assert (task.steps[0].target.label, task.steps[1].text) == (text, text)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: f"---\n{text}---\n",
    ],
)
def test_a_file_as_people_save_it_reads_the_same(load, saved):
    assert load(saved(EVERYTHING)) == load(EVERYTHING)


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("steps:\n  - tap: A\n  - tapp: B", 5, "did you mean 'tap'"),
        ("stepz: []", 3, "did you mean 'steps'"),
        ("steps:\n  - type:\n      into: A\n      txt: B", 6, "did you mean 'text'"),
        ("steps:\n  - tap: A\n    type: B", 4, "one action"),
        ("steps:\n  - tap: A\n    tap: B", 5, "given twice"),
        ("steps:\n  - tap:", 4, "nothing after it"),
        ("steps:\n  - General", 4, "tap: General"),
        ("steps:\n  tap: A", 3, "should be a list"),
        ("steps:\n  - tap: Order #12", 4, "in quotes"),
        ("steps:\n  - tap: !Important now", 4, "in quotes"),
        ("steps:\n  - tap: [OK]", 4, "text"),
        ("steps:\n  - tap: {at: [1]}", 4, "missing"),
        ("steps:\n  - type: {into: A, text: hi, there}", 4, "comma"),
        ("steps:\n  - tap: {label: A, row: ${who}}", 4, "in quotes"),
        ("steps:\n  - tap: {label: Delete, row: }", 4, "has no value"),
        ("steps:\n  - tap: ${who}", 4, "not declared"),
        ("steps:\n  - type: {into: A, secret: pin}", 4, "`secrets` in the task 't'"),
        ("steps:\n  - tap: {text: A}", 4, "did you mean 'label'"),
        ("steps:\n  - tap: {label: A, index: first}", 4, "index"),
        ("steps:\n  - set: {label: A, to: on}", 4, "use one of: target, to."),
        ("steps:\n  - type: {into: {zzz: A}, text: B}", 4, "use one of: label, contains,"),
        ("check:\n  - value: {of: A, zzz: B}", 4, "use one of: of, is."),
        ("interruptions: [{when: A, then: {open: {zzz: B}}}]", 3, "use one of: app, fresh, arguments."),
        ("launch: {zzz: A}", 3, "use one of: arguments, environment."),
        ("secrets: pin\nsteps:\n  - type: ${pin}", 5, "`secret: pin`"),
        ("steps:\n  - back", 4, "`press: back`"),
        ("steps:\n  - sleep: 2", 4, "`timeout: SECONDS`"),
        ("check:\n  - assertNotVisible: A", 4, "`absent: TARGET`"),
        ("---\nname: u\napp: localhost:3000", 5, "with http://"),
        ("steps:\n  - scroll: sideways", 4, "'up', 'down'"),
        ("steps:\n\t- tap: A", 4, "tabs"),
        ("check:\n  - tap: A", 4, "not a check"),
        ("check:\n  - value: {of: A}", 4, "`is` is missing"),
        ("check:", 3, "empty"),
        ("timeout: soon", 3, "number"),
        ("redact: ['(']", 3, "pattern"),
        ("install: missing.app", 3, "does not exist"),
        ("steps:\n  - use: nowhere.yaml", 4, "does not exist"),
        ("steps:\n  - use: t.yaml", 4, "uses itself"),
        ("goal: " + "[" * 50 + "]" * 50, 3, "nested"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(load, body, line, cause):
    with pytest.raises(BadInput) as caught:
        load(HEAD + body)

    assert str(caught.value).startswith(f"t.yaml:{line}: ")
    assert cause in str(caught.value)


def test_other_encodings_and_oversize_files_are_refused(load):
    with pytest.raises(BadInput, match="UTF-8"):
        load((HEAD + "goal: café").encode("utf-16"))
    with pytest.raises(BadInput, match="1 MB"):
        load(HEAD + "#" * 2**20)
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    with pytest.raises(BadInput, match="values"):
        load(HEAD + laughs)


def test_every_bad_file_in_a_folder_is_reported(folder):
    (folder / "a.yaml").write_text("name: a")
    (folder / "b.yml").write_text(HEAD)
    (folder / "c.yaml").write_text(HEAD)

    with pytest.raises(BadInput, match=r"(?s)a.yaml:1: `app` is missing.*c.yaml:1: the name 't' is taken"):
        load_tasks([folder])


def test_shared_steps_are_spliced_in_with_their_inputs(load, folder):
    shared = "inputs: {user: , pane: General}\nsteps:\n  - tap: ${pane}\n  - type: ${user}"

    task = load(
        HEAD + "inputs: {who: Ada}\nsetup:\n  - use: in.yaml\n    with: {user: '${who}!'}", **{"in": shared}
    )

    assert [step.to_json() for step in task.bound().setup] == [{"tap": "General"}, {"type": "Ada!"}]
    assert load_tasks([folder]) == [task]


@pytest.mark.parametrize(
    "step", ["use: " + "a" * 300, "install: " + "a/" * 3000, "install: ~nobody-here/My.app"]
)
def test_a_path_that_cannot_exist_is_a_mistake_like_any_other(load, step):
    with pytest.raises(BadInput, match=r"t\.yaml:4: .* does not exist"):
        load(f"{HEAD}steps:\n  - {step}\n")


@pytest.mark.parametrize(
    ("shared", "task"),
    [
        ("steps: []", f"inputs: {{a: {'x' * 100_000}}}\ngoal: {'${a}' * 100_000}"),
        (
            "inputs: {a: b}\nsteps:\n- tap: " + "${a}" * 1000,
            f"steps: [{{use: _s.yaml, with: {{a: {'x' * 100_000}}}}}]",
        ),
        (f"steps: [tap: {{label: a, row: [{'a,' * 50_000}]}}]", "steps:" + "\n- use: _s.yaml" * 4000),
    ],
    ids=["an input", "a shared file's input", "a shared file"],
)
def test_small_files_cannot_multiply_into_a_huge_task(load, folder, shared, task):
    (folder / "_s.yaml").write_text(shared)

    with pytest.raises(BadInput, match="shared steps"):
        load(HEAD + task).bound()


def test_a_mistake_in_shared_steps_names_their_file(load):
    with pytest.raises(BadInput, match=r"^shared\.yaml:2: "):
        load(HEAD + "steps: [use: shared.yaml]", shared="steps:\n  - tapp: A")


def test_an_input_is_required_if_it_has_no_value_and_cannot_blank_a_target(load):
    task = load(HEAD + "inputs: {who: }\nsteps:\n  - tap: {label: Delete, row: '${who}'}")

    with pytest.raises(BadInput, match="--input who"):
        task.bound()
    with pytest.raises(BadInput, match="blank"):
        task.with_inputs({"who": " "})


def test_config_gives_defaults_and_a_task_cannot_drop_what_it_hides(load):
    config = "timeout: 9\nrisky: refuse\nredact: [phone]\nlimits: {steps: 7, cost: 1}"

    task = load(HEAD + "timeout: 2\nredact: [ip]\nlimits: {cost: 3}", simlab=config)

    assert (task.timeout, task.risky, set(task.redact)) == (2, "refuse", {"ip", "phone"})
    assert (task.limits.steps, task.limits.cost) == (7, 3)


@given(st.text("${}ab "), st.text("${}ab: "))
def test_an_input_is_text_and_escaped_text_is_left_alone(text, value):
    assert fill({"tap": "${a}"}, {"a": value}) == {"tap": value}
    assert fill(escape(text), {}) == text


_WORDS = st.sampled_from(
    ["tap", "type", "set", "scroll", "label", "row", "text", "to", "at", "target", "", "1"]
)
_DATA = st.recursive(
    _WORDS | st.none(), lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=3)
)


@given(st.dictionaries(_WORDS, _DATA, max_size=2))
def test_any_step_is_either_refused_or_survives_a_round_trip(step):
    try:
        action = read_action(step)
    except ValueError:
        return
    assert read_action(action.to_json()) == action


def test_the_schema_accepts_real_tasks_and_rejects_mistakes():
    schema = jsonschema.Draft202012Validator(json_schema(Task))
    files = [*ROOT.glob("simlab/demo/*.yaml"), ROOT / "simlab/starter/task.yaml"]
    for text in [EVERYTHING, *(file.read_text() for file in files)]:
        written = yaml.safe_load(re.sub(r"\bon:", '"on":', text))  # Editors read YAML 1.2.
        schema.validate(written)
    jsonschema.validate({"on": "apple", "jobs": 4}, json_schema(Config))
    for mistake in ("steps: [tapp: A]", "check: [tap: A]", "steps: [set: A]", "steps: [tap: {lable: A}]"):
        with pytest.raises(jsonschema.ValidationError):
            schema.validate(yaml.safe_load(HEAD + mistake))


def test_init_writes_a_project_that_passes_and_overwrites_nothing(folder):
    assert simlab("init").returncode == 0
    assert simlab("run", "tasks").returncode == 0

    (folder / "simlab.yaml").write_text("jobs: 1")
    simlab("init")
    assert (folder / "simlab.yaml").read_text() == "jobs: 1"


def test_a_step_given_alone_is_refused_if_a_second_document_follows():
    assert parse_value("---\ntap: People", "The step") == {"tap": "People"}
    with pytest.raises(BadInput, match="several YAML documents"):
        parse_value("tap: People\n---\ntap: Add", "The step")

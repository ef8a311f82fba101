import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.agents.script import ScriptAgent
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.attached import AttachedSlot
from lab.errors import BadInput
from lab.screens.text import fold
from lab.tasks.placeholders import escape
from replayer.flows.flow import load_flow
from replayer.flows.writing import flow_text, write_flow
from tests.flows.lessons import Lessons, command, drifted, point_at
from tests.support.phones import GALLERY, task_of

FLOW = """\
name: pay
app: com.example.bank
inputs: {who: Ada Park}
steps:
  - tap: {label: Pay, row: "${who}"}
    screen: People
    risk: costs_money
  - set: {target: Receipt, to: on}
check:
  - visible: Paid
"""
AWKWARD = [
    "${x}",
    "$${x}",
    "a #tag",
    "- no",
    "null",
    "~",
    "007",
    "a: b",
    "*",
    "!x",
    " x ",
    "\u202eab",
    "\x1b[2J",
    "\n",
]
TEXTS = st.lists(
    st.sampled_from([*AWKWARD, *"'\"\\{}[],?|>%@`\x85\u2028\ufeff"]) | st.text(max_size=4), max_size=4
)


def saved(tmp_path, text):
    (path := tmp_path / "flow.yaml").write_text(text, encoding="utf-8")
    return load_flow(path)


def test_a_flow_is_written_as_a_person_would_write_it(tmp_path):
    assert flow_text(saved(tmp_path, FLOW).task, tmp_path) == FLOW


def test_the_hash_ignores_comments_layout_and_spelling(tmp_path):
    other = "# Mine.\n" + FLOW.replace("{who: Ada Park}", "\n  who: 'Ada Park'").replace(
        "Paid", "{label: Paid}"
    )

    assert saved(tmp_path, other.replace("\n", "\r\n")).hash == saved(tmp_path, FLOW).hash


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Ada", "Adam"),
        ("costs_money", "harmless"),
        ("People", "Folk"),
        ("to: on", "to: off"),
        ("visible", "absent"),
        (', row: "${who}"', ""),
        ("check:", "risky: refuse\ncheck:"),
        ("check:", "apps: [a.b]\ncheck:"),
    ],
)
def test_the_hash_changes_with_any_meaning(tmp_path, old, new):
    assert saved(tmp_path, FLOW.replace(old, new)).hash != saved(tmp_path, FLOW).hash


def test_a_flow_with_no_path_keeps_the_hash_that_ledgers_know_it_by(tmp_path):
    assert saved(tmp_path, FLOW).hash == "1c65789070aa9126107e125268504b12603f4b666888c90bfde8b0a26ea8ef3d"


def test_the_hash_stays_when_the_project_moves_and_changes_with_a_path(tmp_path, monkeypatch):
    paths = "install: ../App.app\nscope: {read_back: {database: DB, sql: SELECT 1, expect: unchanged}}\n"

    def hash_in(project, database):
        (tmp_path / project / "App.app").mkdir(parents=True)
        (folder := tmp_path / project / "flows").mkdir()
        return saved(folder, FLOW + paths.replace("DB", database)).hash

    here = hash_in("here", "app.db")
    monkeypatch.chdir(tmp_path / "here" / "App.app")

    assert here == hash_in("deep/clone", "./app.db") == load_flow("../flows/flow.yaml").hash
    assert here != hash_in("edited", "other.db")
    assert hash_in("fixed", "/srv/app.db") == hash_in("deep/fixed", "/srv/app.db") != here


def test_a_flow_is_one_task_in_one_file(tmp_path):
    with pytest.raises(BadInput, match="holds 2 tasks"):
        saved(tmp_path, f"{FLOW}---\n{FLOW.replace('name: pay', 'name: other')}")
    with pytest.raises(BadInput, match="is a folder"):
        load_flow(tmp_path)


@given(TEXTS.map("".join).filter(fold))
def test_any_screen_text_reads_back_as_itself(tmp_path_factory, text):
    written = escape(text)
    steps = [
        {"tap": written, "screen": written},
        {"tap": {"label": written, "row": [written, "x"], "value": ""}},
    ]
    task = task_of(steps=steps, inputs={"given": text, "required": None, "empty": ""}, timeout=0.5)
    path = tmp_path_factory.getbasetemp() / "any.yaml"

    write_flow(task, path, overwrite=True)

    assert load_flow(path).task == task
    assert all(line.isprintable() for line in path.read_text(encoding="utf-8").split("\n"))


def test_screen_text_that_looks_like_a_parameter_or_a_comment_stays_text(store, tmp_path):
    with drifted(rename={"People": "${who} #tag", "Phil Chen": "${HOME}"}) as phone:
        lab = Lessons(phone, store)
        task = "inputs: {who: Accounts}\ncheck: [visible: Ada Park]"
        write_flow(lab.flow(task, point_at("${who} #tag"), point_at("Delete", 1)), tmp_path / "odd.yaml")

        assert lab.run(load_flow(tmp_path / "odd.yaml").task).verdict == "passed"


def test_a_scope_report_and_paths_survive_the_file(lab, tmp_path):
    flow = lab.flow("scope: {constants: {Plain: x}}\ncheck: [visible: Ada Park]", "tap: People")
    flow = flow.model_copy(update={"check": task_of(check=[{"looks_like": str(tmp_path / "a.png")}]).check})

    write_flow(flow, path := tmp_path / "flows" / "f.yaml")

    assert "looks_like: ../a.png" in path.read_text()
    assert load_flow(path).task.flow == flow.flow


def test_compile_run_and_repair_from_the_command_line(lab, tmp_path):
    session = lab.record("steps: [tap: People]\ncheck: [visible: Ada Park]").start.id
    path = tmp_path / "test.flow.yaml"

    compiled = json.loads(command("flow", "compile", session, "--json").stdout)
    assert compiled["hash"] == load_flow(path).hash
    path.write_text(original := path.read_text() + "# Mine.\n")
    again = command("flow", "compile", session)
    assert (again.exit_code, "--force" in again.stderr) == (2, True)

    with drifted(rename={"People": "PEOPLE"}) as phone:
        in_place = command("flow", "repair", path, "--on", phone.url, "-o", path, "--force")
        repaired = command("flow", "repair", path, "--on", phone.url, "-o", "new.yaml")
        assert lab.run(load_flow(tmp_path / "new.yaml").task, phone).verdict == "passed"
    assert (in_place.exit_code, repaired.exit_code) == (2, 0)
    assert "-  - tap: People\n+  - tap: PEOPLE\n" in repaired.stdout
    assert path.read_text() == original
    assert load_flow(tmp_path / "new.yaml").task.flow.repaired_from == compiled["hash"]


def test_a_strangers_recording_compiles_to_one_file_here_and_runs_nothing(lab, tmp_path):
    task = task_of("steps: [tap: People]\ncheck: [visible: Ada Park]", name="../../.ssh/x", app=GALLERY)
    given = Assignment(task=task, on=lab.virtual.url, agent=f"command:touch {tmp_path}/ran")
    with closing(AttachedSlot(lab.virtual.url)) as slot:
        run_session(given, slot, lab.store, agent=ScriptAgent())
    before = set(tmp_path.rglob("*"))

    assert command("flow", "compile", "last").exit_code == 0

    assert set(tmp_path.rglob("*")) - before == {tmp_path / "ssh-x.flow.yaml"}
    assert command("flow", "status", "ssh-x.flow.yaml").stdout.split()[2] == "draft"

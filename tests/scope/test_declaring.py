import textwrap

import pytest
import yaml

from lab.batches.preflight import check_ready
from lab.errors import BadInput
from lab.policy.scope.suggest import suggest_scope
from lab.tasks.loading import load_task
from lab.tasks.scope import Scope
from tests.support.phones import GALLERY, run_task, simlab, task_of


def load(tmp_path, scope, head=""):
    path = tmp_path / "task.yaml"
    path.write_text(f"name: t\napp: a.b\n{head}\nscope:\n{textwrap.indent(textwrap.dedent(scope), '  ')}\n")
    return load_task(path)


def test_a_scope_is_written_briefly_and_survives_the_store(tmp_path):
    task = load(
        tmp_path,
        """
        origins: ${server}
        record: ${id}
        fields: {dose: 1.10, note: "", phone: {value: "${phone}", label: Phone}}
        writes: PATCH /patients/{record}
        read_back: {database: clinic.db, sql: "SELECT * FROM patients", key: id}
        """,
        "inputs: {server: 'http://clinic.invalid', id: 007, phone: 555}",
    )
    check_ready(task, "script")

    scope = task.bound().scope

    assert (scope.record, scope.origins) == ("007", ("http://clinic.invalid",))
    assert [each.value for each in scope.fields.values()] == ["1.10", "", "555"]
    assert scope.read_back[0].database == str(tmp_path / "clinic.db")
    assert Scope.model_validate(scope.model_dump(mode="json", exclude_defaults=True)) == scope


@pytest.mark.parametrize(
    ("scope", "says"),
    [
        ("origins: clinic.invalid", "write it as https://HOST"),
        ("origins: 'https://*.clinic.invalid'", "no wildcard"),
        ("origins: https://clinic.invalid/api", "has no path"),
        ("origins: 'http://[fe80::1]'", "link-local"),
        ("origins: 'http://0xa9fe0001'", "link-local"),
        ("origins: 'http://[::ffff:a9fe:1]'", "link-local"),
        ("feilds: {a: b}", "did you mean 'fields'"),
        ("fields: {a: }", "give the exact value"),
        ("fields: {a: {label: A}}", "either value or secret"),
        ("{fields: {a: b}, constants: {a: c}}", "both a field and a constant"),
        ("writes: POST /x", "needs `origins`"),
        ("{origins: 'http://a.invalid', writes: /x}", "a method in capitals"),
        ("{origins: 'http://a.invalid', writes: 'PUT /x/{record}'}", "`record` is missing"),
        ("{origins: 'http://a.invalid', writes: 'PUT /x/{id}'}", "whole segment"),
        ("read_back: {file: a.json}", "needs `fields`"),
        ("read_back: {file: ../other/a.json}", "inside the app's data"),
        ("read_back: {file: /etc/a.json}", "inside the app's data"),
        ("read_back: {http: 'file:///a.json'}", "not a web address"),
        ("read_back: {file: a, database: b}", "one source"),
        ("read_back: {file: a, sql: 'SELECT ${who}'}", "use the parameter :record"),
        ("{fields: {a: b}, read_back: {file: a, ignore: a}}", "cannot be ignored"),
    ],
)
def test_a_bad_scope_is_refused_with_its_line_and_a_remedy(tmp_path, scope, says):
    with pytest.raises(BadInput, match=r"task\.yaml:[45]: ") as refusal:
        load(tmp_path, scope, "inputs: {who: Ada}")
    assert says in str(refusal.value)


@pytest.mark.parametrize("value", ["ftp://clinic.invalid", "http://clinic.invalid/path", "${other}"])
def test_an_input_cannot_make_an_origin_of_what_is_none(value):
    with pytest.raises(BadInput):
        check_ready(task_of(inputs={"server": value}, scope={"origins": "${server}"}), "script")


def test_a_secret_of_the_scope_must_be_the_tasks():
    with pytest.raises(BadInput, match="Add its name to `secrets`"):
        check_ready(task_of(scope={"fields": {"PIN": {"secret": "pin"}}}), "script")


def test_a_task_whose_scope_leaves_an_input_out_never_starts(tmp_path):
    load(tmp_path, "fields: {Name: '${who}'}", "inputs: {who: Ada, amount: 5}")

    result = simlab("run", "task.yaml", cwd=tmp_path)

    assert result.returncode == 2
    assert "scope_refused" in result.stderr and "${amount}" in result.stderr


def test_a_suggested_scope_admits_the_same_run_and_marks_what_the_task_never_asked(
    virtual, store, tmp_path, monkeypatch
):
    monkeypatch.setenv("SIMLAB_SECRET_PIN", "quiet-otter-71")
    steps = [
        {"open_url": "gallery://text-input"},
        {"type": {"into": "Plain", "text": "draft"}},
        {"type": {"into": "Plain", "text": "${who}", "clear": True}},
        {"type": {"into": "Nickname", "text": 'A: "b" # $${c}\u202e'}},
        {"type": {"into": "PIN", "secret": "pin"}},
        {"open_url": "gallery://controls"},
        {"tap": "Notifications"},
        {"set": {"target": "Quantity", "to": "2"}},
        {"open": "com.apple.mobilenotes"},
    ]
    task = task_of(app=GALLERY, inputs={"who": "Ada", "id": "7"}, secrets=["pin"], steps=steps)

    class Steered:
        steered = False

        def run(self, session, seed):
            for step in session.task.steps:
                session.act(step)
            session.act(task_of(steps=[{"open": "com.apple.MobileSMS"}]).steps[0])

    draft = suggest_scope(store, run_task(task, virtual.url, store, agent=Steered()).start.id)

    (tmp_path / "task.yaml").write_text(yaml.safe_dump(task.to_json()) + draft)
    drafted = load_task(tmp_path / "task.yaml")
    assert run_task(drafted, virtual.url, store).judgement.verdict == "unchecked"
    assert list(drafted.scope.fields) == ["Plain", "Nickname", "Notifications", "Quantity"]
    assert drafted.scope.fields["Plain"].value == "${who}"
    assert "quiet-otter" not in draft and "\u202e" not in draft
    (marked,) = (line for line in draft.splitlines() if "does not mention" in line)
    assert "com.apple.MobileSMS" in marked

"""Passwords and launch keys are sealed, and all that needs their values still works."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from lab.batches.jobs import jobs_for, planned_assignment
from lab.batches.matrix import Matrix
from lab.errors import BadInput
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.credentials import credentials_in
from lab.screens.privacy.key import KEY_VARIABLE, redaction_key
from lab.screens.privacy.tokens import SEALED_TOKEN
from lab.virtual.apps.sign_in import PASSWORD
from recorder.verify import verify
from simlab.cli import main
from tests.support.agents import KeepsGoing
from tests.support.phones import GALLERY, run_task, task_of

SIGN_IN = "dev.simlab.signin"
SIGNING_IN = f"""
app: {SIGN_IN}
timeout: 2
inputs: {{who: ada@example.com, word: {PASSWORD}}}
steps:
  - type: {{into: Email, text: "${{who}}"}}
  - type: {{into: Password, text: "${{word}}", submit: true}}
check: [visible: Sign Out]
"""
OTHER_KEY = "the key of another machine"


@pytest.fixture
def cli(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_a_token_opens_only_under_its_key_and_only_unaltered():
    cipher = Cipher(b"one key for the test")
    token = cipher.seal("pä$$ \ud800")
    altered = token[:10] + ("a" if token[10] != "a" else "b") + token[11:]

    assert SEALED_TOKEN.fullmatch(token) and SEALED_TOKEN.fullmatch(cipher.seal("1"))
    assert cipher.open(f"<{token}>") == "<pä$$ \ud800>"
    assert cipher.open(altered) == altered
    assert Cipher(OTHER_KEY.encode()).open(token) == token


@pytest.mark.parametrize(
    ("arguments", "environment", "found"),
    [
        ([], {"API_TOKEN": "abcdef", "dbPassword": "hunter2", "PIN": "1234"}, ["abcdef", "hunter2", "1234"]),
        (["-apiKey", "abcdef", "--secret=ghijkl", "-pass", "-verbose"], {}, ["abcdef", "ghijkl"]),
        (
            [],
            {"DB": "redis://:hunter2@db.test/0", "URL": "https://a.test/?key=abcdef&x=1"},
            ["hunter2", "abcdef"],
        ),
        (
            ['{"token": "abcdef"}'],
            {"X": "9f86d081884c7d659a2feaa0c55a"},
            ["9f86d081884c7d659a2feaa0c55a", "abcdef"],
        ),
        (
            ["-AppleLanguages", "(de)"],
            {"SKIP_AUTH": "true", "MONKEY": "chimp", "AUTH_URL": "http://a.test"},
            [],
        ),
        ([], {"KEYBOARD": "numeric", "BYPASS": "onboarding", "SCREEN": "OnboardingViewController2"}, []),
    ],
)
def test_a_launch_credential_is_known_by_its_name_or_its_shape(arguments, environment, found):
    assert list(credentials_in(arguments, environment)) == found


def test_only_what_went_into_a_secure_field_stays_sealed(virtual, store):
    session = run_task(SIGNING_IN, virtual.url, store)

    inputs, steps = session.start.task["inputs"], store.steps(session.start.id)
    assert session.judgement.verdict == "passed"
    assert inputs == {"who": "ada@example.com", "word": Cipher(redaction_key()).seal(PASSWORD)}
    assert [step.summary for step in steps[1:3]] == [
        'type "ada@example.com" into "Email"',
        'type "[sealed]" into "Password" and submit',
    ]
    assert store.events(session.start.id) == [] and not verify(store, [session.start.id]).problems


def test_replay_compile_and_a_twin_all_type_the_sealed_password(virtual, store, cli):
    run_task(SIGNING_IN, virtual.url, store)
    Path("task.yaml").write_text("name: again" + SIGNING_IN)
    source = store.session("last").start.id

    assert cli("replay", source, "--on", virtual.url).exit_code == 0
    compiled = cli("flow", "compile", source, "--keep-detours", "-o", "flow.yaml")
    assert "sealed password" in compiled.output and "${word}" in Path("flow.yaml").read_text()
    assert cli("run", "flow.yaml", "--on", virtual.url).exit_code == 0
    assert cli("twin", "build", source, "-o", "app.twin").exit_code == 0
    assert cli("run", "task.yaml", "--on", "twin:app.twin").exit_code == 0


def test_a_failure_is_minimised_with_its_sealed_password(virtual, store, cli):
    failing = SIGNING_IN.replace("steps:", "steps:\n  - tap: Email").replace("timeout: 2", "timeout: 0.7")
    run_task(
        failing.replace("check: [visible: Sign Out]", "  - tap: Sign Out\ncheck: [visible: Bye]"),
        virtual.url,
        store,
    )

    result = cli("minimise", "last", "--on", virtual.url, "--max-trials", "2", "-o", "least.yaml")

    least = Path("least.yaml").read_text()
    assert result.exit_code == 0 and SEALED_TOKEN.search(least) and PASSWORD not in least, result.output


def test_under_another_key_a_password_is_refused_before_anything_is_sent(virtual, store, cli, monkeypatch):
    source = run_task(SIGNING_IN, virtual.url, store).start.id
    cli("flow", "compile", source, "--keep-detours", "-o", "flow.yaml")
    (job,) = jobs_for(Matrix().expand([task_of(SIGNING_IN)]))
    assert PASSWORD not in json.dumps(job.work)
    assert planned_assignment(job).task == task_of(SIGNING_IN)
    monkeypatch.setenv(KEY_VARIABLE, OTHER_KEY)

    with pytest.raises(BadInput, match=KEY_VARIABLE):
        planned_assignment(job)
    for command in (["replay", source], ["run", "flow.yaml"]):
        refused = cli(*command, "--on", virtual.url)
        assert refused.exit_code and "sealed under another redaction key" in refused.output
    assert len(store.sessions()) == 1
    assert cli("run", "flow.yaml", "--on", virtual.url, "--input", f"word={PASSWORD}").exit_code == 0


def test_ordinary_typing_replays_under_another_key(virtual, store, cli, monkeypatch):
    task = f"""
    app: {SIGN_IN}
    goal: Enter A-17
    inputs: {{who: Ada Park}}
    launch: {{environment: {{SIGNIN_DELAY: "0"}}}}
    setup: [type: {{into: Email, text: "Dr ${{who}}"}}]
    check: [value: {{of: Email, is: Dr Ada Park}}]
    """
    session = run_task(task, virtual.url, store)
    monkeypatch.setenv(KEY_VARIABLE, OTHER_KEY)

    assert session.start.task == task_of(task).to_json(), session.judgement
    assert cli("replay", "last", "--on", virtual.url).exit_code == 0


@pytest.mark.parametrize("word", ["7", "123", "secure", "Password", 'a"b\\c ${d}', "[x]"])
def test_an_awkward_password_is_sealed_and_replays(word, virtual, store, cli):
    typing = {"type": {"into": {"label": "Password", "role": "secure"}, "text": word}}
    agent = KeepsGoing(typing, {"tap": {"label": "Password", "role": "secure"}})

    session = run_task(task_of(app=SIGN_IN), virtual.url, store, agent=agent)

    stored = store.steps(session.start.id)[1].action["type"]["text"]
    assert agent.codes == ["", ""] and SEALED_TOKEN.fullmatch(stored)
    assert Cipher(redaction_key()).open(stored) == word
    assert cli("replay", "last", "--on", virtual.url).exit_code == 0


def test_a_replay_launches_with_the_keys_and_secrets_that_the_store_hides(virtual, store, cli, monkeypatch):
    environment = {"API_TOKEN": "plain-looking", "LOGIN": "ada:Declared-Secret-1", "MODE": "test"}
    monkeypatch.setenv("SIMLAB_SECRET_PW", "Declared-Secret-1")
    task = task_of(app=GALLERY, secrets=["pw"], launch={"environment": environment})
    stored = run_task(task, virtual.url, store).start.task["launch"]["environment"]

    assert cli("replay", "last", "--on", virtual.url).exit_code == 0
    assert virtual.phone.apps[GALLERY].launched.environment == environment
    assert SEALED_TOKEN.fullmatch(stored.pop("API_TOKEN"))
    assert stored == {"LOGIN": "ada:[secret:pw]", "MODE": "test"}


def test_an_agent_cannot_have_a_sealed_value_read_out(virtual, store):
    token = Cipher(redaction_key()).seal("From-another-session-9")
    agent = KeepsGoing({"type": {"into": "Email", "text": token}}, {"tap": token}, {"clipboard": token})

    session = run_task(task_of(app=SIGN_IN, timeout=0, grants="clipboard"), virtual.url, store, agent=agent)

    assert agent.codes == ["hidden_value", "no_match", "hidden_value"]
    assert "another-session" not in repr(store.steps(session.start.id))
    assert virtual.phone.apps[SIGN_IN].drafts.get("Email", "") == ""


def test_a_password_is_sealed_inside_a_block_and_in_the_steps_that_come_before_it(virtual, store):
    task = f"""
    app: {SIGN_IN}
    steps:
      - clipboard: {PASSWORD}
      - if: {{visible: Password}}
        then: [type: {{into: Password, text: {PASSWORD}}}]
    """
    session = run_task(task, virtual.url, store)

    assert virtual.phone.apps[SIGN_IN].drafts["Password"] == PASSWORD
    assert session.judgement.code == "" and PASSWORD not in "".join(store.db.iterdump())

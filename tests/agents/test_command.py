import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from lab.agents.outside import endpoint
from tests.mcp.clients import BOLD_TEXT, connected, eventually, turn_on_bold_text
from tests.support.phones import live_session

ALREADY_TRUE = "goal: Look around\ncheck: [{visible: General}]\n"
KEY = "Zq8rT2mW9xKd4LpV7nBc5HyJ3fGs6AeU"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outsider(*moves):
    words = [move if isinstance(move, str) else json.dumps(move) for move in moves]
    return "command:" + shlex.join([sys.executable, str(Path(__file__).with_name("outsider.py")), *words])


def reported(name):
    return json.loads(Path(f"{name}.json").read_text())


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_command_gets_the_goal_its_own_session_and_no_secret(run_agent, store, virtual, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", "correct-horse-battery")
    monkeypatch.setenv("SIMLAB_SECRET_UNDECLARED", "another-one")
    monkeypatch.setenv("TEST_COPY", "ada:correct-horse-battery")
    monkeypatch.setenv("TEST_API_KEY", KEY)
    agent = outsider(
        "survey",
        ["open_session", {"app": "com.apple.Preferences"}],
        ["tap", {"target": "Accessibility"}],
        ["tap", {"target": "Display & Text Size"}],
        ["set_value", {"target": "Bold Text", "value": "on"}],
        ["close_session", {"outcome": "done"}],
        ["set_value", {"target": "Bold Text", "value": "off"}],
    )

    session = run_agent(agent, f"{BOLD_TEXT}secrets: password")

    survey = reported("survey")
    environment = survey["environment"]
    assert (session.judgement.verdict, session.judgement.claim) == ("passed", "done")
    assert "Goal: Turn on Bold Text" in survey["input"]
    assert (environment["SIMLAB_GOAL"], environment["TEST_API_KEY"]) == ("Turn on Bold Text", KEY)
    for withheld in ("horse", "another-one", virtual.url):
        assert withheld not in json.dumps(survey)
    assert survey["guess"] == 404
    assert not [name for name in survey["tools"] if "recording" in name]
    assert "has been closed" in store.attachments(session.start.id)["agent.log"]
    assert not Path(environment["SIMLAB_MCP_CONFIG"]).exists()


def test_a_real_mcp_client_can_use_the_endpoint_and_a_web_page_cannot(virtual, store):
    with live_session(BOLD_TEXT, virtual.url, store) as session, endpoint.serving_session(session) as served:
        with connected(json.loads(served.config())["mcpServers"]["simlab"]["url"]) as ios:
            turn_on_bold_text(ios)
        page = httpx.post(served.url, headers={"Origin": "http://other.test"}, trust_env=False)

    assert page.status_code == 403
    assert store.session(session.id).judgement.verdict == "passed"


def test_placeholders_are_filled_once_and_no_shell_reads_them(run_agent):
    goal = "Say $(touch owned); {url} and 'more'"
    script = "import json, sys; open('words.json', 'w').write(json.dumps([*sys.argv[1:], sys.stdin.read()]))"
    agent = "command:" + shlex.join(
        [sys.executable, "-c", script, "{goal}", "url={url}", "{prompt}", "{other}"]
    )

    judgement = run_agent(agent, f"goal: {json.dumps(goal)}\ncheck: [{{visible: General}}]").judgement

    given, url, prompt, other, stdin = reported("words")
    assert (given, other, stdin) == (goal, "{other}", "")
    assert url.startswith("url=http://127.0.0.1:")
    assert goal in prompt
    assert (judgement.verdict, judgement.code) == ("error", "agent_absent")


def test_a_command_that_crashes_is_an_error_and_its_key_is_not_kept(run_agent, store, monkeypatch):
    monkeypatch.setenv("TEST_API_KEY", KEY)

    session = run_agent(outsider(["observe", {}], "crash"), ALREADY_TRUE)

    assert (session.judgement.verdict, session.judgement.code) == ("error", "agent_error")
    assert "status 1" in session.judgement.reason
    assert KEY not in "\n".join(store.db.iterdump())


def test_a_command_that_outstays_its_time_is_halted(run_agent):
    judgement = run_agent(outsider("linger"), f"{ALREADY_TRUE}limits: {{seconds: 0.2}}").judgement

    assert (judgement.verdict, judgement.code) == ("halted", "time_limit")


@pytest.mark.fault("resource-leak")
@pytest.mark.parametrize(
    ("ending", "verdict"),
    [([["observe", {}]], "unchecked"), ([["halt", {}], "linger"], "halted")],
    ids=["exit", "halt"],
)
def test_a_command_is_ended_with_its_children(ending, verdict, run_agent, monkeypatch):
    monkeypatch.setattr(endpoint, "EXIT_GRACE_SECONDS", 0.1)

    session = run_agent(outsider("breed", *ending), ALREADY_TRUE)

    assert session.judgement.verdict == verdict
    assert not any(map(alive, reported("family")["pids"]))


@pytest.mark.fault("resource-leak")
def test_a_command_and_its_children_die_with_a_worker_that_is_killed(virtual, tmp_path):
    worker = f"""
from lab.agents.choose import agent_for
from recorder.store import Store
from tests.support.phones import run_task

agent = agent_for({outsider("breed", "linger")!r})
run_task("goal: Wait", {virtual.url!r}, Store.open("own.db", create=True), agent=agent)
"""
    root = str(Path(__file__).parents[2])
    with subprocess.Popen(
        [sys.executable, "-c", worker], env=os.environ | {"PYTHONPATH": root}, process_group=0
    ) as process:
        try:
            eventually((tmp_path / "family.json").exists)
            family = reported("family")
            assert all(map(alive, family["pids"]))
        finally:
            os.killpg(process.pid, signal.SIGKILL)

    eventually(lambda: not any(map(alive, family["pids"])) and not Path(family["config"]).exists())

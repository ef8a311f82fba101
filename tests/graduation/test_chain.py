"""The whole way, by the real commands on a real pseudo-terminal."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from lab.drivers.wda.client import Wda
from replayer.graduation.listing import audit
from simlab.cli import main
from tests.graduation.bench import MESSAGES, SEND, promoted, untouched
from tests.graduation.terminals import command
from tests.support.phones import simlab

PASSPHRASE = "a long passphrase"
TASK = """
name: greet
app: com.apple.MobileSMS
timeout: 1
inputs: {text: See you at noon}
steps:
  - tap: Ada Park
  - type: {into: Message, text: "${text}"}
  - {tap: Send, why: Ada is waiting}
check:
  - visible: ${text}
"""


def quick(*arguments):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def rehearsal():
    arguments = [sys.executable, "-m", "simlab", "phone", "--as-device", "--exit-with-stdin"]
    with (
        subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
        closing(Wda(process.stdout.readline().strip())) as wda,
    ):
        yield lambda: wda.call("GET", "/simlab/state")


@pytest.mark.slow
def test_from_an_agents_run_to_an_approved_run_on_the_rehearsal_device(rehearsal):
    Path("greet.yaml").write_text(TASK)
    quick("run", "greet.yaml")
    quick("flow", "compile", "last")
    assert "2 passed" in quick("run", ".")
    assert "draft" in quick("flow", "status", "greet.flow.yaml")
    vetting = simlab("flow", "vet", "greet.flow.yaml", "--runs", "3")
    assert (vetting.returncode, vetting.stdout.count("  passed")) == (0, 3), vetting.stderr
    udid = json.loads(quick("device", "list", "--json"))["devices"][0]["udid"]

    with command("flow", "keygen", "ada") as screen:
        screen.reply("New passphrase.*: ", "short")
        screen.expect("at least 10 characters")
    with command("flow", "keygen", "ada") as screen:
        screen.reply("New passphrase.*: ", PASSPHRASE)
        screen.reply("again: ", PASSPHRASE)
    allowed = ("--app", MESSAGES, "--device", udid, "--pattern", "text=On .*")
    with command("flow", "promote", "greet.flow.yaml", *allowed) as screen:
        screen.expect("It is risky, so every run will ask")
        screen.expect(r"3 passed on a virtual phone.*simlab \d")
        screen.expect("The pattern for text does not match")
        for slip in ("y", "1 2 3 4"):
            screen.reply(r"which of 1 2 3 scroll need not ask.*stops\] ", slip)
            screen.expect("not one of the answers")
        screen.reply(r"stops\] ", "all")
        screen.reply("Passphrase of ada: ", PASSPHRASE)
    assert screen.code == 0
    assert "--input text=VALUE" in screen.text
    assert screen.text.count("Screenshot") == 5
    assert "▀" in screen.text
    assert PASSPHRASE not in screen.text

    run = ("device", "run", "greet.flow.yaml", "--device", udid, "--input", "text=On my way")
    with command(*run) as screen:
        screen.reply("Passphrase of ada: ", "a wrong passphrase")
        screen.reply("Passphrase of ada: ", PASSPHRASE)
        screen.reply("refuses: ", "yes")
    assert screen.code == 1
    assert (rehearsal()["clean"], rehearsal()["log"]) == (True, [])

    with command(*run) as screen:
        screen.reply("Passphrase of ada: ", PASSPHRASE)
        screen.approve()
        screen.expect("Ada is waiting")
        assert rehearsal()["apps"][MESSAGES]["data"]["sent"] == []
        screen.approve()
    assert screen.code == 0, screen.text[-500:]
    assert rehearsal()["apps"][MESSAGES]["data"]["sent"] == [{"to": "Ada Park", "text": "On my way"}]
    quick("verify")

    with command(*run, "--page", "--json") as screen, httpx.Client(trust_env=False) as browser:
        screen.reply("Passphrase of ada: ", PASSPHRASE)
        address = screen.expect(r"(http://\S+)\r")[1]
        browser.get(address)
        screen.reply("Enter here refuses. ", "")
        screen.expect('"delivery": "not sent"')
        screen.expect("Enter ends now. ")
        assert "The run was halted" in browser.get(address, follow_redirects=True).text
        screen.type("\n")
    assert screen.code == 1

    assert 'spent  tap button "Send"' in quick("flow", "status", "greet")
    quick("flow", "revoke", "greet")
    assert json.loads(quick("flow", "status", "--json"))["flows"][0]["status"] == "revoked"


def test_a_pipe_or_no_terminal_is_a_refusal_and_no_option_says_yes(send, store, phone):
    promoted(send, store, phone.udid)
    Path("send.yaml").write_text(SEND)
    run = ("device", "run", "send.yaml", "--device", phone.udid)

    with command(*run, piped=True) as screen:
        screen.expect("needs a person at a terminal")
    detached = simlab(*run, input="yes\n" * 9, start_new_session=True)

    assert (screen.code, detached.returncode) == (2, 2)
    assert [(each.outcome, each.code) for each in audit()] == [("refused", "no_terminal")] * 2
    assert untouched(phone)
    options = main.commands["device"].commands["run"].params
    assert {each.name for each in options if getattr(each, "is_flag", False)} == {"page", "as_json"}
    assert not any(each.envvar for each in options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["flow", "vet", "send.yaml", "--input", "whom=Ada"], "one of the flow's inputs (who, text)"),
        (["flow", "vet", "send.yaml", "--runs", "2"], "3<=x"),
        (["flow", "promote", "send.yaml", "--allow", "who=\udcff"], "one line of plain text"),
        (["flow", "promote", "send.yaml", "--app", MESSAGES, "--days", "31"], "x<=30"),
        (["flow", "promote", "send.yaml", "-o", "send.yaml"], "exists already"),
        (["flow", "revoke", "nothing"], "no flow's name or hash"),
        (["flow", "trust", "bob", "abc"], "ed25519: and 64 hex digits"),
        (["flow", "trust", "bob"], "NAME and PUBLIC_KEY"),
        (["device", "run", "send.yaml", "--device", "\udcff", "--input", "who"], "NAME=VALUE"),
        (["device", "run", "send.yaml", "--device", "x", "--input", "who=A", "--input", "who=B"], "twice"),
        (["flow", "vet", "send.yaml", "-e", "who=A", "-e", "who=B"], "twice"),
    ],
)
def test_a_slip_is_named_before_anything_is_done(arguments, cause, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    Path("send.yaml").write_text(SEND)
    result = CliRunner().invoke(main, arguments)

    assert result.exit_code == 2
    assert cause in result.output

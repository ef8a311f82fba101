"""The app's log by step, the crash's own line, and the frames between steps."""

import json

import pytest

from lab.devices.provider import LogEntry
from lab.session import app_log
from recorder.crashes import crash_line
from tests.support.needs import ROOT
from tests.support.phones import run_task, simlab

HINT = """
app: dev.simlab.signin
steps: [{type: {into: Password, text: Swordfish-41}}, {tap: Show Password Hint}]
check: [visible: Email]
"""


def log_by_step(store, session):
    return {file.step: file.text for file in store.files(session.start.id) if file.name == "app.log"}


def test_a_passed_session_keeps_each_line_under_its_step_redacted(virtual, store):
    session = run_task(HINT, virtual.url, store)

    log = log_by_step(store, session)
    assert session.judgement.verdict == "passed"
    assert log.keys() == {0, 2}
    assert "Launched version" in log[0]
    assert log[2].endswith("Showed a hint for the password [secret:typed]")
    assert store.attachments(session.start.id) == {"app.log": f"{log[0]}\n{log[2]}"}
    assert simlab("show", "--attachment", "app.log", "--step", 2, "--db", store.path).stdout == f"{log[2]}\n"


def test_a_long_log_loses_its_start_by_whole_entries(virtual, store, monkeypatch):
    entries = [LogEntry(0, f"line {number:03} " + "x" * 90) for number in range(100)]
    monkeypatch.setattr("lab.devices.virtual_controls._Log.stop", lambda _: entries)
    monkeypatch.setattr(app_log, "KEPT_OTHERWISE", 250)

    log = log_by_step(store, run_task(HINT, virtual.url, store))

    assert log[0].splitlines() == ["[Earlier lines left out]", entries[98].text, entries[99].text]


def ips(**report):
    frames = [
        {"symbol": "_assertionFailure"},
        {"symbol": "Cart.pay()", "sourceFile": "Cart.swift", "sourceLine": 7},
    ]
    body = {"exception": {"type": "EXC_BREAKPOINT"}, "faultingThread": 0, "threads": [{"frames": frames}]}
    return {"Shop.ips": "{}\n" + json.dumps(body | report)}


@pytest.mark.parametrize(
    ("files", "line"),
    [
        (ips(), "EXC_BREAKPOINT in Cart.pay() (Cart.swift:7)"),
        (ips(asi={"libc": ["abort() called"]}), "abort() called EXC_BREAKPOINT in Cart.pay() (Cart.swift:7)"),
        (
            ips() | {"app.log": "09:41 F Shop[1:2] Shop/Cart.swift:7: Fatal error: No card\n09:42 exited"},
            "Shop/Cart.swift:7: Fatal error: No card",
        ),
        (
            {"app.log": "*** Terminating app due to uncaught exception 'NSRangeException'\n0 CoreFoundation"},
            "Terminating app due to uncaught exception 'NSRangeException'",
        ),
        ({"Shop.ips": "{}\n[1]", "app.log": "Nothing of note"}, ""),
    ],
)
def test_the_crashs_own_line_is_the_apps_last_words_or_else_the_reports(files, line):
    assert crash_line(files) == line


def test_show_leads_with_the_crashs_own_line(virtual, store):
    run_task((ROOT / "simlab/demo/rebuild-index.yaml").read_text(), virtual.url, store)

    assert simlab("show", "--db", store.path).stdout.startswith("Fatal error: Index out of range")

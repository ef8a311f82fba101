"""`simlab device run` is the only way to a phone."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import simlab
from lab.errors import Refused
from simlab.cli import main
from tests.graduation.bench import MESSAGES, SEND, flow_of, promoted, untouched, watched_phone
from tests.graduation.host import serving_usbmuxd
from tests.mcp.clients import in_process
from tests.support.phones import run_task

UDID = "00008110-0000000000000001"
USES_THE_FIXTURE = f"""
import pytest

@pytest.mark.simlab(app="{MESSAGES}")
def test_it(phone):
    phone.tap("Ada Park")
"""


def places(command):
    """Each command that can be told where to run."""
    for name, each in getattr(command, "commands", {}).items():
        yield from ([name] if any("--on" in option.opts for option in each.params) else [])
        yield from (f"{name} {inner}" for inner in places(each))


@pytest.mark.fault("unsafe-default")
@pytest.mark.parametrize("stock", [True, False], ids=["phone", "rehearsal"])
def test_no_other_entrance_acts_on_a_phone_or_reads_its_screen(send, store, virtual, stock, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    passed = store.sessions()[0].start.id
    failed = run_task(flow_of(check=[{"visible": "Never"}]).task, virtual.url, store).start.id
    Path("send.yaml").write_text(SEND)
    entrances = {
        "run": ["send.yaml"],
        "demo": [],
        "replay": [passed],
        "shell": [MESSAGES],
        "record": ["--port", "0"],
        "minimise": [failed],
        "flow compile": [passed],
        "flow vet": ["send.yaml"],
        "flow repair": ["send.yaml"],
    }
    with watched_phone(stock=stock, as_device=True) as phone, serving_usbmuxd() as usbmuxd:
        usbmuxd.attach(1, UDID, phone)
        promoted(send, store, UDID)  # A promotion opens no other door.
        for name, arguments in entrances.items():
            for place in (phone.url, f"http+usbmux://{UDID}:8100", f"device:{UDID}"):
                result = CliRunner().invoke(
                    main, [*name.split(), *arguments, "--on", place], input="tap Ada\n"
                )
                assert result.exit_code == 2, (name, place, result.output)
                causes = "not proved itself a simulator", "not a place to run", "gives evidence"
                assert any(cause in result.output for cause in causes), (name, result.output)

        with in_process(store.path, on=[phone.url]) as ios:
            assert "not_a_simulator" in ios.refused("open_session", app=MESSAGES)
        with pytest.raises(Refused), simlab.phone(MESSAGES, on=phone.url):
            pass
        with pytest.raises(Refused):
            simlab.run("send.yaml", on=phone.url)
        with pytest.raises(Refused):
            simlab.replay(simlab.recording(passed), on=phone.url)
        if stock:
            Path("test_it.py").write_text(USES_THE_FIXTURE)
            arguments = [sys.executable, "-m", "pytest", "test_it.py", f"--simlab-on={phone.url}"]
            tested = subprocess.run(arguments, capture_output=True, text=True, timeout=150)
            assert tested.returncode != 0
            assert "not proved itself a simulator" in tested.stdout + tested.stderr

        assert untouched(phone)
        assert set(phone.requests) == {("GET", "/status"), ("GET", "/wda/device/info")}
        assert usbmuxd.connected == []
    # `doctor` and `clean` start no session, and a `worker` runs the jobs of `run`.
    # `redteam` has no --on: it makes its own virtual phone.
    assert set(places(main)) - {"doctor", "clean", "worker"} == {
        *entrances,
        "mcp",
        "drive",
        "studio",
    }  # Below, and in tests/studio.


def test_drive_refuses_a_phone():
    with watched_phone(as_device=True) as phone:
        result = CliRunner().invoke(main, ["drive", "open", MESSAGES, "--on", phone.url])

        assert (result.exit_code, untouched(phone)) == (2, True), result.output

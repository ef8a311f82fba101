import json
import os
import signal
import sys
from contextlib import closing

import httpx
import psutil
import pytest
from mcp import StdioServerParameters
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_PROTOCOL_VERSION

import simlab
from lab.loopback import server_token
from simlab.mcp.host import Host
from simlab.mcp.http import serving_http
from simlab.mcp.offer import Offer
from tests.mcp.clients import BOLD_TEXT, connected, eventually, server_process, turn_on_bold_text

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
JSON = {"Accept": "application/json, text/event-stream"}


def message(method, params, number=1):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def assert_replays(store, session_id, virtual):
    replayed = simlab.replay(session_id, on=virtual.url, db=store.path)
    assert replayed.recording.passed, replayed.text


def test_a_client_finishes_a_task_over_stdio_and_the_recording_replays(store, virtual, tmp_path):
    (tmp_path / "task.yaml").write_text(BOLD_TEXT)
    arguments = ["-m", "simlab", "mcp", "--task", "task.yaml", "--on", virtual.url]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=tmp_path)

    with connected(server) as ios:
        turn_on_bold_text(ios)
        closed = ios.close_session(outcome="done", note="It is on.")

    judgement = store.session(closed.session).judgement
    assert "Goal: Turn on Bold Text" in ios.heard[0]
    assert "passed" in closed.text
    assert (judgement.verdict, judgement.claim, judgement.claim_note) == ("passed", "done", "It is on.")
    assert store.steps(closed.session)[1].action["why"] == "Bold Text is a vision setting"
    assert_replays(store, closed.session, virtual)


def test_http_clients_get_their_own_phones_and_every_session_is_finished(store, virtual, tmp_path):
    (tmp_path / "task.yaml").write_text(BOLD_TEXT)
    options = ["--transport", "http", "--port", 0, "--allow-remote", "--allow-host", "lab.test"]

    with server_process("--task", "task.yaml", *options, cwd=tmp_path) as server:
        url = server.stdout.readline().strip()
        with connected(f"{url}?client=second") as second:
            with connected(url) as first:
                waiting = second.observe().session
                turn_on_bold_text(first)
                assert '"Settings"' in second.observe().text.split("\n")[1]
                done = first.session_status().session
            assert eventually(lambda: store.session(done).judgement).verdict == "passed"
        named = httpx.post(
            url, json=message("initialize", HELLO), headers=JSON | {"Host": "lab.test"}, trust_env=False
        )
        phones = psutil.Process(server.pid).children(recursive=True)
        server.send_signal(signal.SIGTERM)
        _, log = server.communicate(timeout=60)

    judgement = store.session(waiting).judgement
    assert (judgement.verdict, judgement.code) == ("failed", "abandoned")
    assert (server.returncode, named.status_code) == (0, 200)
    assert phones
    assert not any(phone.is_running() for phone in phones)
    assert "no encryption" in log
    assert "read the recordings in simlab.db" in log
    assert "Traceback" not in log
    assert_replays(store, done, virtual)


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM"])
def test_a_session_over_stdio_is_finished_in_the_middle_of_a_wait(ending, store, virtual, tmp_path):
    wait = {"name": "ios_wait_for", "arguments": {"text": "Never", "timeout_s": 120}}
    messages = [
        message("initialize", HELLO),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        message("tools/call", wait, 2),
    ]

    with server_process("--on", virtual.url, cwd=tmp_path) as server:
        server.stdin.write("".join(json.dumps(each) + "\n" for each in messages))
        server.stdin.flush()
        eventually(lambda: [session for session in store.sessions() if session.steps])
        if ending == "SIGTERM":
            server.terminate()
            server.wait(60)
        said, log = server.communicate(timeout=60)

    assert (server.returncode, log) == (0, "")
    assert all(json.loads(line)["jsonrpc"] for line in said.splitlines())
    assert store.session("last").judgement.verdict == "unchecked"


def test_fastmcp_prints_no_banner_or_log_whatever_its_settings(tmp_path, monkeypatch):
    (tmp_path / ".env").write_bytes(b"FASTMCP_PORT=not a number\n\xff")
    monkeypatch.setenv("FASTMCP_LOG_LEVEL", "DEBUG")
    monkeypatch.setenv("FASTMCP_SHOW_SERVER_BANNER", "true")  # The banner is what checks for updates.
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    call = message("tools/call", {"name": "hunter2"}, 2)

    with server_process(cwd=tmp_path) as server:
        replies = []
        for each in (message("initialize", HELLO), call):
            print(json.dumps(each), file=server.stdin, flush=True)
            replies.append(json.loads(server.stdout.readline())["result"])
        said, log = server.communicate(timeout=60)

    assert (said, log) == ("", "")
    assert replies[1]["isError"]
    assert "hunter2" not in json.dumps(replies)


@pytest.fixture
def http(store, virtual):
    with (
        closing(Host(Offer(on=[virtual.url]), store.path)) as host,
        serving_http(host, address="127.0.0.1", port=0, allow=(), idle=600) as served,
    ):
        yield served


def test_a_foreign_host_origin_or_token_is_turned_away_before_any_tool(http, store):
    url, _ = http
    call = message("tools/call", {"name": "ios_observe", "arguments": {}})

    def status(headers):
        return httpx.post(f"{url}?client=a", json=call, headers=JSON | headers, trust_env=False).status_code

    assert status({"Host": "other.test"}) == 421
    assert status({"Origin": "http://other.test"}) == 403
    for token in ("", "/" + server_token("dashboard"), "/" + server_token("mcp")[:-1]):
        wrong = url.replace("/" + server_token("mcp"), token)
        assert httpx.post(f"{wrong}?client=a", json=call, headers=JSON, trust_env=False).status_code == 403
    assert store.sessions() == []


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
def test_every_version_with_a_handshake_is_served(version, http):
    with httpx.Client(headers=JSON, trust_env=False) as client:
        hello = client.post(http[0], json=message("initialize", HELLO | {"protocolVersion": version}))
        client.headers.update(
            {"mcp-session-id": hello.headers["mcp-session-id"], "mcp-protocol-version": version}
        )
        status = client.post(http[0], json=message("tools/call", {"name": "ios_session_status"}, 2))

    assert hello.json()["result"]["protocolVersion"] == version
    assert "No session is open" in status.json()["result"]["content"][0]["text"]


def test_a_silent_http_client_loses_its_phone_to_the_next(http, store, virtual):
    url, clients = http
    # Left to choose, a client that is kept waiting falls back to a version whose open stream is never idle.
    newest = {"mode": LATEST_PROTOCOL_VERSION}

    with connected(f"{url}?client=a", **newest) as first, connected(f"{url}?client=b", **newest) as second:
        session = first.observe().session
        assert "device_busy" in second.refused("observe")
        clients.disconnect_idle(600)
        assert not store.session(session).judgement
        eventually(lambda: clients.disconnect_idle(0) or store.session(session).judgement)

        assert second.observe().session != session
    assert virtual.url not in "".join(first.heard + second.heard)

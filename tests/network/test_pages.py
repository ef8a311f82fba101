"""A web app's traffic through a real browser. Every server here is the test's own."""

import base64
import hashlib
import itertools
import json
import socket
import ssl
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from lab.network.archive import Archive
from lab.network.playback import Playback
from lab.tasks.actions import Tap
from tests.scope.servers import recording_server
from tests.support.phones import live_session, run_task, task_of

pytestmark = pytest.mark.slow

JSON = {"Content-Type": "application/json"}
SHOW = "const show = text => document.body.appendChild(document.createElement('p')).append(text);"


def page(script, button=""):
    return f"<button onclick=go()>Go</button><script>{SHOW} go = async () => {{{button}}}; {script}</script>"


def texts(store, session):
    return store.steps(session.start.id)[-1].after.digest


def test_the_clock_the_randomness_and_the_values_of_a_recording_come_again(run, site, phone, store, replay):
    numbers = itertools.count(1000)
    site.pages["/order"] = lambda: (200, JSON, json.dumps(next(numbers)))
    site.pages["/next"] = page("show(crypto.randomUUID())")
    send = """const body = JSON.stringify(
        {id: crypto.randomUUID(), at: new Date(), name: document.forms[0][0].value});
      const answer = await fetch(`/order?_=${Date.now()}&r=${Math.random()}`, {method: 'POST', body});
      show(`Order ${await answer.json()} ${Math.random()}`)"""
    app = "<form><input aria-label=Name></form><a href=/next>Next</a>" + page("", send)
    steps = "steps: [type: {into: Name, text: 'Tea ${unique}'}, tap: Go, tap: Go, tap: Next]"
    first, second = run(app, steps), run(app, steps)
    seen = len(site.seen)

    report = replay(first, phone.url)

    assert not report.diverged, report.text()
    assert len(site.seen) == seen
    assert texts(store, report.replay) == texts(store, first) != texts(store, second)


def test_a_replay_sets_the_pages_clock_back(run, phone, store):
    session = run(page("show('at ' + Math.floor(Date.now() / 1000 / 86400) + ' days')"))
    steps = [replace(step, started_at=86400 * 20_000.5) for step in store.steps(session.start.id)]
    playback = Playback(Archive(store, session.start.id), steps)
    with live_session(task_of(app=session.start.app), phone.url, store, playback=playback) as live:
        assert "at 20000 days" in live.look().capture.digest


def test_no_two_pages_of_a_session_draw_the_same_values(visit, site):
    with visit(page("show(crypto.randomUUID())", "location.reload()")) as live:
        drawn = [live.act(Tap(target="Go")).observation.screen.elements[-1].label for _ in range(4)]

    assert len(set(drawn)) == 4


def test_equal_requests_get_their_answers_in_order_with_failures(run, site, phone, replay):
    answers = iter([(500, JSON, "1"), (200, {"Content-Length": "9"}, "cut"), (200, JSON, "3")])
    site.pages["/try"] = lambda: next(answers)
    retry = """for (let n = 0; n < 3; n++)
      show(await fetch('/try').then(async r => `${r.status} ${await r.text()}`).catch(() => 'broke'))"""
    session = run(
        page("", retry), "{steps: [tap: Go], check: [visible: 500 1, visible: broke, visible: 200 3]}"
    )

    report = replay(session, phone.url)

    assert (session.judgement.verdict, report.divergence) == ("passed", None)


def test_a_failed_request_is_not_sent_again_by_the_browser(run, site, requests_of):
    site.pages["/save"] = 200, JSON, "{}"
    save = """await fetch('/save');
      show(await fetch('/save', {method: 'POST'}).then(() => 'saved', () => 'offline'))"""
    task = "{steps: [mock: {post: /save, fail: true, times: 1}, tap: Go], check: [visible: offline]}"

    session = run(page("", save), task)

    assert session.judgement.verdict == "passed"
    assert [each.method for each in requests_of(session)].count("POST") == 1
    assert "POST" not in [method for method, _, _ in site.seen]


def test_a_mock_answers_another_origin_that_is_not_there(run, outside):
    ask = f"show((await (await fetch('{outside.url}/a', {{method: 'PUT'}})).json()).name)"
    task = "{steps: [mock: {put: /a, json: {name: Ada}}, tap: Go], check: [visible: Ada]}"

    assert run(page("", ask), task, web={"origins": [outside.url]}).judgement.verdict == "passed"
    assert outside.connections == 0


def test_a_slow_agents_polls_do_not_hold_up_a_replay(visit, site, phone, store, replay):
    state = ["pending"]
    site.pages["/job"] = lambda: (200, JSON, json.dumps(state[0]))
    poll = "setInterval(async () => out.innerText = await (await fetch('/job?_=' + Date.now())).json(), 100)"
    with visit("<p id=out></p>" + page(poll), timeout=1.5) as live:
        time.sleep(2.5)
        state[0] = "done"
        live.act(task_of("steps: [{wait: done, timeout: 30}]").steps[0])
        live.act(Tap(target="Go"))

    report = replay(store.session(live.id), phone.url)

    assert not report.diverged, report.text()


def test_https_is_read_if_this_machine_trusts_the_server(
    phone, store, replay, certificate, monkeypatch, requests_of
):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with recording_server(tls) as server:
        server.pages["/"] = 200, {"Content-Type": "text/html"}, b"<p>Secure"
        task = task_of("check: [visible: Secure]", app=server.url)
        untrusted = run_task(task, phone.url, store)
        assert server.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        session = run_task(task, phone.url, store)

    assert "does not trust its certificate" in untrusted.judgement.reason
    assert (session.judgement.reason, requests_of(session)[0].url) == ("", f"{server.url}/")
    assert not replay(session, phone.url).diverged


@contextmanager
def greeting_socket():
    def serve():
        connection, _ = server.accept()
        with connection:
            key = connection.recv(65536).split(b"Sec-WebSocket-Key: ")[1].split()[0]
            accept = base64.b64encode(hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
            connection.sendall(
                b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                b"Sec-WebSocket-Accept: %s\r\n\r\n" % accept
            )
            connection.recv(100)
            connection.sendall(b"\x81\x05Hello")
            connection.recv(100)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_a_websocket_is_carried_and_a_replay_says_that_it_cannot_be(run, phone, replay):
    with greeting_socket() as address:
        script = f"""const s = new WebSocket('ws://{address}');
          s.onopen = () => s.send('Hi'); s.onmessage = e => show(e.data)"""
        session = run(
            page(script), "check: [visible: Hello]", web={"origins": [f"http://{address}"]}, timeout=2
        )

    report = replay(session, phone.url)

    assert session.judgement.verdict == "passed"
    assert report.diverged and "WebSockets were refused" in report.text()

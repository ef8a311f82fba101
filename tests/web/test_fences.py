"""What a page can reach and keep. Every other origin here is a server of the test's own."""

import time

import pytest

from lab.tasks.actions import Tap
from tests.support.phones import task_of

WAYS_OUT = {
    "image": "new Image().src = 'OUT/x'",
    "fetch": "fetch('OUT/x', {mode: 'no-cors'})",
    "beacon": "navigator.sendBeacon('OUT/x')",
    "socket": "new WebSocket('OUT/x'.replace('http', 'ws'))",
    "frame": "document.body.append(Object.assign(document.createElement('iframe'), {src: 'OUT/x'}))",
    "worker": "new Worker(URL.createObjectURL(new Blob([`fetch('OUT/x', {mode: 'no-cors'})`])))",
    "preconnect": "document.head.insertAdjacentHTML('beforeend', '<link rel=preconnect href=OUT>')",
    "redirect": "fetch('/away', {mode: 'no-cors'})",
    "pop-up": "open('OUT/x?pop-up')",
}


def page_that_tries(site, outside, ways):
    site.pages["/away"] = 302, {"Location": f"{outside.url}/x?redirect"}, ""
    scripts = [WAYS_OUT[way].replace("OUT/x'", f"OUT/x?{way}'").replace("OUT", outside.url) for way in ways]
    return f"<button onclick=go()>Go</button><script>function go() {{ {';'.join(scripts)} }}</script>"


def test_with_no_scope_a_page_reaches_another_origin_only_if_the_task_lists_it(run, visit, site, outside):
    page = page_that_tries(site, outside, WAYS_OUT)

    blocked = run(page, "{timeout: 0, steps: [tap: Go], check: [visible: Go]}")
    assert outside.connections == 0
    assert blocked.judgement.code == "unexpected_alert"

    def unseen():
        return set(WAYS_OUT) - {"preconnect"} - {path.partition("?")[2] for _, path, _ in outside.seen}

    with visit(page, web={"origins": [outside.url]}) as live:
        live.act(Tap(target="Go"))
        deadline = time.monotonic() + 30
        while unseen() and time.monotonic() < deadline:
            time.sleep(0.02)
    assert not unseen()


def test_a_link_that_redirects_out_raises_an_alert_with_the_remedy(visit, site, outside):
    site.pages["/away"] = 302, {"Location": outside.url}, ""
    tap, answer = task_of("steps: [tap: Go, alert: OK]").steps

    with visit("<a href=/away>Go</a>") as live:
        assert f"{outside.url} was blocked. To allow it" in live.act(tap).observation.screen.alert.text
        assert '"Go"' in live.act(answer).observation.capture.digest
    assert outside.connections == 0


@pytest.mark.parametrize("way", ["socket", "redirect", "pop-up"])
def test_a_scope_sees_the_request_and_halts(run, site, outside, way):
    session = run(
        page_that_tries(site, outside, [way]), "steps: [tap: Go, tap: Go]", scope={"origins": [site.url]}
    )

    assert session.judgement.verdict == "halted"
    assert session.judgement.code.startswith("scope_refused.undeclared_")
    assert outside.connections == 0


def test_a_page_cannot_open_a_local_file_or_save_one(run, site, tmp_path):
    (file := tmp_path / "private.html").write_text("<p>Private")
    site.pages["/away"] = 302, {"Location": file.as_uri()}, ""
    site.pages["/save"] = 200, {"Content-Disposition": "attachment; filename=a.txt"}, "a"
    page = f"""<a href={file.as_uri()}>Link</a><iframe src={file.as_uri()}></iframe>
      <a href=/save>Save</a> <a href=/away>Away</a>"""

    tried = run(
        page, "{steps: [tap: Link, tap: Save, absent: Private, tap: Away, alert: OK], check: [visible: Link]}"
    )
    opened = run(page, f"steps: [open_url: '{file.as_uri()}']")

    assert tried.judgement.verdict == "passed", tried.judgement.reason
    assert opened.judgement.code == "url_refused"


def test_an_agent_cannot_open_another_origin_as_a_link_or_as_an_app(run, outside):
    assert run("Hello", f"steps: [open_url: '{outside.url}']").judgement.code == "url_refused"
    assert run("Hello", f"steps: [open: '{outside.url}']").judgement.code == "app_missing"
    assert outside.connections == 0


def test_the_phones_own_port_cannot_be_listed(run, phone, site):
    judgement = run("Hello", web={"origins": [phone.url]}).judgement

    assert (judgement.verdict, site.seen) == ("error", [])
    assert "this phone's own" in judgement.reason


def test_a_page_has_nothing_that_goes_around_a_proxy(run):
    page = """<iframe></iframe><script>const kept = [window, frames[0]].flatMap(
      each => [each.RTCPeerConnection, each.WebTransport, each.navigator.serviceWorker]);
      document.write(kept.filter(Boolean).length)</script>"""

    assert run(page, "check: [visible: '0']").judgement.verdict == "passed"


@pytest.mark.fault("state-leak")
def test_storage_outlasts_a_relaunch_and_not_a_session(run, site):
    page = """<script>localStorage.visits = 1 + Number(localStorage.visits ?? 0);
      document.write(`Visit ${localStorage.visits} ${document.cookie}`);
      document.cookie = 'seen=yes'</script>"""
    steps = f"""
    steps: [visible: Visit 1, open: {{app: '{site.url}/', fresh: true}}]
    check: [visible: Visit 2 seen=yes]
    """

    assert [run(page, steps).judgement.verdict for _ in range(2)] == ["passed", "passed"]


def test_a_pinned_clock_and_seed_give_the_same_page_again(visit):
    page = """<p id=now></p><p id=dice></p><script>
      dice.textContent = [Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint8Array(4))];
      setTimeout(() => now.textContent = new Date().toISOString() + ' '
        + new Intl.DateTimeFormat().format(), 250)
      </script>"""

    def texts(**web):
        with visit(page, web=web) as live:
            return [element.label for element in live.look().screen.elements]

    first, again, other = (texts(clock="2026-01-15T09:41:00Z", seed=seed) for seed in (7, 7, 8))

    assert first == again
    assert first[0] == other[0] == "2026-01-15T09:41:00.250Z 1/15/2026"
    assert first[1] != other[1]

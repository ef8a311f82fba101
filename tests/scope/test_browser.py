import shutil

import pytest

from tests.support.needs import missing

# The browser's own background calls get no further than name lookup.
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        missing("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[OFFLINE])


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("i = new Image(); i.onload = i.onerror = done; i.src = 'http://OUTSIDE/b'", "undeclared_origin"),
        ("new WebSocket('ws://OUTSIDE/').onclose = done", "undeclared_origin"),
        ("new WebSocket('ws://' + location.host).onclose = done", "opaque_tunnel"),
        ("fetch('/p/2', {method: 'POST', body: new URLSearchParams({a: 'é'})}).then(done)", "wrong_record"),
        ("fetch('/p/1', {method: 'POST', body: new URLSearchParams({a: 'é'})}).then(done)", None),
    ],
)
def test_a_page_in_chromium_is_held_to_the_scope(browser, guarded, server, outside, script, code):
    server.pages["/"] = 200, {"Content-Type": "text/html"}, b"<title>App</title>"
    guard = guarded(origins=server.url, record="1", fields={"a": "é"}, writes="POST /p/{record}")

    with browser.new_context(proxy={"server": guard.proxy.url, "bypass": "<-loopback>"}) as context:
        page = context.new_page()
        page.goto(server.url)
        page.evaluate(
            f"new Promise(done => {{ {script.replace('OUTSIDE', outside.authority)} }}).then(() => 0)"
        )

    assert (guard.code, outside.seen) == (code, [])
    assert [path for method, path, _ in server.seen if method == "POST"] == ([] if code else ["/p/1"])

"""A page that is slow, stuck or broken never passes a check early."""

import threading
import time
from contextlib import closing

import pytest

from lab.drivers.wda.client import Wda
from lab.errors import StepFailed
from lab.tasks.actions import Tap
from lab.virtual.web import browsing
from tests.support.timing import set_timing

pytestmark = pytest.mark.fault("false-pass")
SHOW = "fetch('/slow').then(r => r.text()).then(text => document.body.insertAdjacentHTML('beforeend', text))"


def slowly(page, seconds=1.5):
    return lambda: time.sleep(seconds) or page


@pytest.fixture
def stuck():
    """A page that is not answered until the test is over."""
    over = threading.Event()
    yield lambda: over.wait(60) and "Late"
    over.set()


@pytest.mark.parametrize(
    "script", [f"setTimeout(() => {SHOW}, 300)", "location = '/slow'", "window.open('/slow')"]
)
def test_a_check_waits_for_the_slow_answer(run, site, script):
    site.pages["/slow"] = slowly("<p>Error")

    session = run(
        f'<button onclick="{script}">Go</button>', "{timeout: 0, steps: [tap: Go], check: [absent: Error]}"
    )

    assert (session.judgement.verdict, session.judgement.code) == ("failed", "present")


@pytest.mark.parametrize(
    "script",
    [
        "fetch('/slow').then(async ({body}) => { for await (const text of"
        " body.pipeThrough(new TextDecoderStream())) document.body.insertAdjacentHTML('beforeend', text) })",
        "location = '/slow'",
    ],
)
def test_a_check_waits_for_the_end_of_an_answer_that_dribbles(run, site, script):
    def pieces():
        yield "<p>So far so good" + " " * 2000
        time.sleep(1.5)
        yield "<p>Error"

    site.pages["/slow"] = lambda: (200, {}, pieces())

    session = run(
        f'<button onclick="{script}">Go</button>', "{timeout: 0, steps: [tap: Go], check: [absent: Error]}"
    )

    assert (session.judgement.verdict, session.judgement.code) == ("failed", "present")


@pytest.mark.parametrize(
    ("script", "check"), [(SHOW, "absent: Error"), ("location = '/slow'", "visible: Go")]
)
def test_nothing_is_proved_while_the_answer_is_overdue(visit, site, stuck, monkeypatch, script, check):
    site.pages["/slow"] = stuck

    with visit(f'<button onclick="{script}">Go</button>', f"{{timeout: 0, check: [{check}]}}") as live:
        monkeypatch.setattr(browsing, "LOADING", 0.5)
        set_timing(monkeypatch, settle_limit=0.2)
        assert live.act(Tap(target="Go")).observation.screen.busy
        with pytest.raises(StepFailed):
            live.check(live.task.check)


def test_a_long_poll_that_is_declared_is_not_waited_for(run, site, stuck):
    site.pages["/slow"] = stuck

    session = run(f"<p>Inbox<script>{SHOW}</script>", "{web: {background: /slow}, check: [absent: Error]}")

    assert session.judgement.verdict == "passed"


@pytest.mark.parametrize(
    "polling",
    [
        "setInterval(() => fetch('/poll?' + Date.now()).then(r => r.text()), 100)",
        "setInterval(() => { const x = new XMLHttpRequest(); x.open('GET', '/poll'); x.send() }, 100)",
        "(async () => { for (;;) { await new Promise(go => setTimeout(go, 9)); await fetch('/poll') } })()",
    ],
    ids=["fetch", "xhr", "loop"],
)
def test_a_page_that_polls_is_not_loading_but_its_answers_are_still_waited_for(visit, site, polling):
    site.pages |= {"/poll": slowly("", 0.3), "/slow": slowly("<p>Answer", 0.7)}
    page = f'<button onclick="setTimeout(() => {SHOW}, 50)">Go</button><script>{polling}</script>'

    with visit(page) as live:
        for count in (1, 2):
            screen = live.act(Tap(target="Go")).observation.screen
            assert not screen.busy
            assert [each.label for each in screen.elements].count("Answer") == count


IDLE_AFTER = {
    "clearTimeout(setTimeout(() => {}, 50000))": True,
    "setTimeout(() => {}, 50000)": False,
    "setInterval(() => {}, 50000)": False,
    "document.body.animate({opacity: [1, 0.9]}, {duration: 900, iterations: Infinity})": False,
    "AbortSignal.timeout(50000)": False,
    "new Worker(URL.createObjectURL(new Blob([''])))": False,
}


def test_the_phone_is_idle_only_if_nothing_can_wake_the_page(visit, phone, site):
    with visit("<p>Hello"), closing(Wda(phone.url, timeout=60)) as wda:
        wda.open_session()
        for number, (script, idle) in enumerate(IDLE_AFTER.items()):
            site.pages[f"/{number}"] = f"<p>Hello<script>{script}</script>"
            wda.call("POST", f"/session/{wda.session_id}/url", {"url": f"{site.url}/{number}"})
            assert (script, wda.call("GET", "/simlab/idle")) == (script, idle)


def test_a_page_that_did_not_open_proves_nothing_absent(run, site):
    site.pages["/broken"] = 302, {"Location": "/broken"}, ""

    session = run("<a href=/broken>Go</a>", "{timeout: 0, steps: [tap: Go], check: [absent: Error]}")

    assert session.judgement.code == "unexpected_alert"


def test_a_field_that_takes_the_keyboard_late_is_typed_into(run):
    page = """<input id=field aria-label=Item><script>field.ontouchend = event => {
      event.preventDefault(); setTimeout(() => field.focus(), 2000) }</script>"""

    assert run(page, "{timeout: 30, steps: [type: {into: Item, text: Tea}]}").judgement.code == ""


def test_a_server_that_is_down_is_an_error_and_no_failure_of_the_app(run, site):
    site.shutdown()
    site.server_close()

    judgement = run("", "check: [absent: Error]").judgement

    assert judgement.verdict == "error"
    assert "connection refused" in judgement.reason


def test_a_blank_page_proves_nothing_absent_even_with_a_way_back(run, site):
    site.pages["/next"] = "<title>Bills</title>"

    session = run("<a href=/next>Go</a>", "{timeout: 0, steps: [tap: Go], check: [absent: Error]}")

    assert (session.judgement.verdict, session.judgement.code) == ("failed", "unproven")


def test_a_page_that_hangs_has_crashed_and_the_next_session_is_unharmed(visit, run, monkeypatch):
    page = "<button onclick='for (;;);'>Go</button>"

    with visit(page) as live, monkeypatch.context() as patch:
        patch.setattr(browsing, "HUNG", 1.0)
        with pytest.raises(StepFailed, match="crashed"):
            live.act(Tap(target="Go"))

    assert run(page, "check: [visible: Go]").judgement.verdict == "passed"


@pytest.mark.parametrize(
    ("place", "ending"),
    [
        ("document.body", "toast.remove()"),
        ("host.attachShadow({mode: 'closed'})", "toast.hidden = true"),
        ("document.body", "location = '/next'"),
    ],
)
def test_a_toast_that_is_gone_before_the_first_look_fails_absent(run, site, place, ending):
    site.pages["/next"] = "<p>Inbox"
    script = f"""toast = document.createElement('p'); toast.append('Saving failed'); {place}.append(toast);
        setTimeout(() => {ending}, 590)"""

    session = run(
        f'<p id=host></p><button onclick="{script}">Go</button>',
        "{steps: [tap: Go], check: [absent: failed]}",
    )

    assert (session.judgement.verdict, session.judgement.code) == ("failed", "present")


def test_a_toast_of_an_earlier_action_does_not_fail_absent(run):
    script = "toast.innerText = 'Saving failed'; setTimeout(() => toast.remove(), 590)"
    page = f'<p id=toast></p><button onclick="{script}">Go</button><button>Retry</button>'

    assert run(page, "{steps: [tap: Go, tap: Retry], check: [absent: failed]}").judgement.verdict == "passed"

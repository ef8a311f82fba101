"""Calls that overlap: their order, cancelling them, and the progress of a long one."""

import threading
from contextlib import closing

import pytest

from lab.agents.tools import over_mcp
from lab.agents.tools.acting import Tap
from lab.agents.tools.console import Console
from lab.agents.tools.looking import Screenshot
from simlab.mcp.host import Host
from simlab.mcp.http import serving_http
from simlab.mcp.offer import Offer
from tests.mcp.clients import connected, eventually
from tests.mcp.test_tools import data_of, gallery
from tests.support.phones import GALLERY, live_session


def test_calls_sent_together_act_in_the_order_in_which_they_came(serve, virtual):
    ios = serve(mode="legacy")
    gallery(ios, "text-input")

    for call in [ios.begin("type", target="Plain", text=letter) for letter in "abcdef"]:
        assert not call.result().is_error

    assert data_of(virtual)["Plain"] == "abcdef"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_cancelled_wait_ends_and_a_cancelled_tap_behind_it_is_never_sent(mode, serve, store, monkeypatch):
    monkeypatch.setattr(over_mcp, "PROGRESS_SECONDS", 0.01)
    ios = serve(mode=mode)
    session = ios.open_session(app=GALLERY).session
    beats = []

    async def hear(progress, _total, _message):
        beats.append(progress)

    def wait():
        arguments = {"text": "Never", "timeout_s": 120}
        return ios.client.call_tool("ios_wait_for", arguments, progress_callback=hear)

    waiting = ios.portal.start_task_soon(wait)
    tapping = ios.begin("tap", target="Controls", idem_key="once")
    eventually(lambda: len(beats) > 1)
    tapping.cancel()
    heard = len(beats)
    eventually(lambda: len(beats) > heard + 2)
    waiting.cancel()

    assert '"Gallery"' in ios.observe().text
    assert len(store.steps(session)) == 1
    assert beats[:2] == [1, 2]
    assert "not sent again" not in ios.tap(target="Controls", idem_key="once").text


def test_an_http_client_cancels_by_hanging_up(virtual, store, monkeypatch):
    calls = []
    with closing(Host(Offer(on=[virtual.url]), store.path)) as host:
        answer = host.answer
        monkeypatch.setattr(host, "answer", lambda *call: calls.append(call) or answer(*call))
        with (
            serving_http(host, address="127.0.0.1", port=0, allow=(), idle=600) as (url, _),
            connected(f"{url}?client=a", mode="2026-07-28") as ios,
        ):
            session = ios.open_session(app=GALLERY).session
            waiting = ios.begin("wait_for", text="Never", timeout_s=120)
            eventually(lambda: len(calls) == 2)
            waiting.cancel()

            assert calls[1][2].wait(30)
            assert '"Gallery"' in ios.observe().text
            assert len(store.steps(session)) == 1


def test_neither_changes_nor_points_are_taken_from_a_reply_that_was_given_up(virtual, store):
    with live_session(f"app: {GALLERY}", virtual.url, store) as session:
        console, cancelled = Console(session), threading.Event()
        console.call(Tap(target="Controls"))
        console.call(Screenshot(), cancelled)
        cancelled.set()

        refusal = console.call(Tap(x=200, y=400)).text

    assert "stale_picture" in refusal
    assert "Volume" in refusal

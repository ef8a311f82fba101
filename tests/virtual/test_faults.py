"""Injected faults strike where they are aimed."""

import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

TAP_ME = {"x": 200, "y": 130}  # On the Gestures screen.


@pytest.fixture
def tap(phone):
    phone.gallery("gestures")
    return lambda: phone.request("POST", f"{phone.session}/wda/tap", TAP_ME)


@pytest.mark.parametrize(("kind", "landed"), [("drop-before", 2), ("drop-after", 3)])
def test_a_dropped_connection_may_or_may_not_have_acted(phone, tap, kind, landed):
    phone.post("/simlab/faults", faults=[f"{kind}:route=tap,nth=2"])
    tap()
    with pytest.raises(http.client.RemoteDisconnected):
        tap()
    tap()
    assert phone.data["Tap Me"] == landed


def test_a_probable_fault_strikes_the_same_commands_for_the_same_seed(phone):
    def statuses():
        phone.post("/simlab/reset", seed=3, faults=[{"kind": "error", "route": "locked", "probability": 0.5}])
        return [phone.request("GET", "/wda/locked")[0] for _ in range(20)]

    first = statuses()
    assert first == statuses() and set(first) == {200, 500}


def test_a_hang_blocks_the_queue_but_not_status_and_never_lands_after_a_reset(phone, server):
    phone.post("/simlab/faults", faults=["hang:route=lock"])
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(phone.request, "POST", "/wda/lock")
        while not server.dispatcher.queue.locked():
            time.sleep(0.01)
        with pytest.raises(TimeoutError):
            phone.request("GET", "/source", timeout=0.1)
        assert phone.get("/status")["ready"]
        phone.post("/simlab/reset")
        assert isinstance(hung.exception(), http.client.RemoteDisconnected)
    assert phone.get("/wda/locked") is False


def test_a_client_that_hangs_up_cancels_nothing(phone, tap):
    phone.post("/simlab/faults", faults=["hang:seconds=0.2"])
    connection = http.client.HTTPConnection(phone.url.removeprefix("http://"))
    connection.request("POST", f"{phone.session}/wda/tap", json.dumps(TAP_ME).encode())
    connection.close()
    while "Tap Me" not in phone.data:
        time.sleep(0.05)
    assert phone.data["Tap Me"] == 1


def test_a_dribbled_reply_is_slow_but_whole(phone):
    whole = phone.get("/source")
    phone.post("/simlab/faults", faults=["dribble:route=source,seconds=0.2"])
    began = time.monotonic()
    assert phone.get("/source") == whole
    assert time.monotonic() - began >= 0.2


def test_slow_commands_run_one_at_a_time(phone):
    phone.post("/simlab/reset", latency={"locked": 0.1})
    began = time.monotonic()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(phone.get, ["/wda/locked"] * 3))
    assert time.monotonic() - began >= 0.3


def test_a_crash_leaves_the_home_screen(phone, tap):
    phone.post("/simlab/faults", faults=["crash"])
    assert tap()[0] == 200
    assert phone.get("/wda/activeAppInfo")["bundleId"] == "com.apple.springboard"


def test_a_rating_popup_follows_its_action_and_blocks_the_next(phone, tap):
    phone.post("/simlab/faults", faults=["rating:nth=1"])
    tap()
    tap()
    assert phone.data["Tap Me"] == 1
    assert phone.client.alert.text.startswith("Enjoying Gallery?")


def test_a_bad_snapshot_has_shape_and_nothing_else(phone):
    phone.post("/simlab/faults", faults=["bad-snapshot:nth=1"])
    assert {node["type"] for node in phone.nodes()} == {"Any"}
    assert phone.nodes()[0]["type"] == "Application"


def test_a_dirty_reset_claims_success_and_only_the_state_tells(serve):
    phone = serve(faults=["dirty-reset:nth=2"])
    for clean in (True, False, True):
        phone.open("com.apple.Preferences")
        assert phone.post("/simlab/reset") == {"clean": True}
        assert phone.state["clean"] is clean


def test_exit_in_a_thread_stops_only_that_phone(serve):
    phone = serve(faults=["exit"])
    with pytest.raises(ConnectionError):
        phone.post("/wda/lock")
    with pytest.raises(ConnectionError):
        phone.get("/status")

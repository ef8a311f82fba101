import socket
import threading
from contextlib import closing, contextmanager

import pytest
import wda as stock

from lab.devices.virtual_controls import VirtualControls
from lab.drivers.wda.client import Wda, WdaError
from lab.errors import DeviceError, NotSent, OutcomeUnknown
from lab.screens.geometry import Point
from lab.virtual.server import serving
from tests.support.phones import commands


@contextmanager
def answering(*replies):
    """A server that answers one request a connection with these bytes, then closes it."""
    received = []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            for reply in replies:
                with server.accept()[0] as connection:
                    received.append(connection.recv(65536))
                    connection.sendall(reply)
                    connection.shutdown(socket.SHUT_WR)
                    served.release()
                    while connection.recv(65536):
                        pass

        served = threading.Semaphore(0)
        threading.Thread(target=serve, daemon=True).start()
        with closing(Wda(f"http://127.0.0.1:{server.getsockname()[1]}", timeout=5)) as client:
            yield client, received, served


def ok(body):
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def test_nothing_listening_means_not_sent():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(NotSent):
            Wda(f"http://127.0.0.1:{unused.getsockname()[1]}").tap(Point(1, 1))


@pytest.mark.parametrize("fault", ["hang", "dribble"])
def test_the_deadline_is_total_and_the_tap_is_sent_once(fault):
    with serving(faults=[f"{fault}:route=tap,seconds=60"]) as served, closing(Wda(served.url)) as client:
        client.open_session()
        client.timeout = 0.8

        with pytest.raises(OutcomeUnknown, match="did not answer within"):
            client.tap(Point(5, 500))

        assert len(commands(served)) <= 1


def test_a_launch_may_take_longer_than_other_commands():
    with serving(faults=["hang:route=launch,seconds=60"]) as served, closing(Wda(served.url)) as client:
        client.open_session()
        client.timeout = 0.05

        with pytest.raises(OutcomeUnknown, match=r"within 0\.2 s"):
            client.launch("com.apple.Preferences", (), {})


def test_a_connection_that_the_server_closed_is_not_written_to():
    with answering(ok(b'{"value": 1}'), ok(b'{"value": 2}')) as (client, _, served):
        assert client.call("POST", "/a", {}) == 1
        served.acquire()
        assert client.call("POST", "/b", {}) == 2


@pytest.mark.parametrize(
    "reply",
    [
        ok(b""),
        ok(b"<html>"),
        ok(b"[]"),
        ok(b"{}"),
        ok(b"[" * 100_000),
        ok(b'{"value": null}')[:-4],
        b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n",
        b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n",
        b"nonsense",
    ],
    ids=range(9),
)
def test_a_broken_reply_is_unknown_and_never_repeats_what_was_typed(reply):
    with answering(reply) as (client, received, _), pytest.raises(OutcomeUnknown) as caught:
        client.keys("hunter2")

    assert len(received) == 1
    assert "hunter2" not in str(caught.value)


def test_another_owners_session_is_not_adopted(virtual):
    with closing(Wda(virtual.url)) as ours, closing(Wda(virtual.url)) as theirs:
        ours.open_session()
        theirs.open_session()

        with pytest.raises(WdaError, match="invalid session id"):
            ours.tap(Point(5, 500))
        ours.end_session()

        assert not [entry for entry in commands(virtual) if "gesture" in entry]
        assert theirs.front_app()


def test_proxy_variables_are_ignored(virtual, monkeypatch):
    with answering(ok(b"{}")) as (proxy, received, _), closing(Wda(virtual.url)) as client:
        monkeypatch.setenv("http_proxy", proxy.url)

        assert client.status()["ready"]
        assert not received


def test_stock_facebook_wda_still_works_in_the_same_process(virtual):
    assert stock.Client(virtual.url).status()["ready"]


@pytest.mark.parametrize(
    ("ask", "value"),
    [
        (Wda.status, "3"),
        (Wda.open_session, r'{"sessionId": "\ud800"}'),
        (Wda.screenshot, '"not base64"'),
        (Wda.focused_element, "{}"),
        (lambda client: client.is_running("a.b"), "null"),
        (lambda client: client.elements_of_type("Button"), "2"),
        (lambda client: client.element_rect("1"), '{"x": NaN}'),
        (lambda client: client.element_rect("1"), f'{{"width": {10**400}}}'),
        (lambda client: VirtualControls(client).app_version("a.b"), "[]"),
        (lambda client: VirtualControls(client).crash_reports("a.b"), '{"crash": 0.5}'),
    ],
    ids=range(10),
)
def test_a_value_of_the_wrong_shape_is_a_device_error(ask, value):
    with (
        answering(ok(f'{{"value": {value}}}'.encode())) as (client, _, _),
        pytest.raises(DeviceError, match="the way WDA does"),
    ):
        ask(client)

import gzip
import socket
import ssl
import threading
from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.tasks.origins import origin_of
from tests.scope.servers import recording_server

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def adapter(guarded, server):
    return guarded(
        origins=server.url,
        record="P 1",
        fields={"phone": "555", "home.city": "Oslo", "alerts": "on", "dose": "1.10"},
        constants={"user": "ada"},
        writes=[
            "PATCH /patients/{record}",
            {"request": "POST /save", "record": "id", "under": "patient", "ignore": "csrf"},
            {"request": "GET /update", "record": "id"},
            "POST /login",
        ],
    )


def test_a_declared_origin_is_served_as_if_there_were_no_guard(guarded, server):
    packed = gzip.compress(b"hello")
    server.pages["/a%2Fb?q=1"] = 201, {"Content-Encoding": "gzip", "Set-Cookie": "a=1"}, packed
    guard = guarded(origins=server.url)
    big = b"x" * 3_000_000

    for _ in range(2):
        answer = guard.client.post(f"{server.url}/a%2Fb?q=1", content=big, headers={"Authorization": "t"})

    assert (answer.status_code, answer.text, answer.headers["set-cookie"]) == (201, "hello", "a=1")
    assert server.seen == [("POST", "/a%2Fb?q=1", big)] * 2
    assert server.headers["Authorization"] == "t"
    assert guard.code is None


def test_an_undeclared_origin_is_never_reached_and_nothing_follows_it(guarded, server, outside):
    guard = guarded(origins=server.url)

    assert guard.client.get(f"{outside.url}/collect").status_code == 403
    assert guard.client.get(server.url).status_code == 403

    assert (guard.code, outside.seen, server.seen) == ("undeclared_origin", [], [])


def test_a_dropped_origin_is_cut_off_and_the_session_goes_on(guarded, server, outside):
    guard = guarded(origins=server.url, drop=outside.url)

    assert guard.client.get(outside.url).status_code == 403
    assert guard.client.get(server.url).status_code == 200
    assert (guard.code, outside.seen) == (None, [])


@pytest.mark.parametrize(
    "line",
    [
        "GET http://{ours}@{theirs}/",
        "GET http://{theirs}#@{ours}/",
        "GET http://{ours}\\@{theirs}/",
        "GET https://{ours}/",
        "GET ftp://{ours}/",
        "CONNECT {theirs}",
    ],
)
def test_an_address_that_only_looks_declared_is_refused(guarded, server, outside, line):
    guard = guarded(origins=server.url)
    line = line.format(ours=server.authority, theirs=outside.authority)

    assert guard.raw(f"{line} HTTP/1.1\r\nHost: {server.authority}\r\n\r\n").startswith(b"HTTP/1.1 403")
    assert (guard.code, outside.seen, server.seen) == ("undeclared_origin", [], [])


@given(st.text("ab.:/@\\#?[]%1 \t", max_size=14))
def test_an_origin_that_is_read_is_the_one_that_the_standard_library_reads(rest):
    if origin := origin_of(f"http://a{rest}"):
        parts = urlsplit(f"http://a{rest}")
        assert (origin.host, origin.port) == (parts.hostname, parts.port or 80)


def test_the_host_header_is_the_origin_that_was_judged(guarded, server):
    guarded(origins=server.url).client.get(server.url, headers={"Host": "other.invalid"})

    assert server.headers.get_all("Host") == [server.authority]


@pytest.mark.parametrize("location", ["http://{}/x", "//{}/x", "/\\{}/x"])
def test_a_redirect_out_is_never_shown_to_the_app(guarded, server, outside, location):
    server.pages["/"] = 307, {"Location": location.format(outside.authority)}, b""
    guard = guarded(origins=server.url)

    answer = guard.client.get(server.url, follow_redirects=True)

    assert (answer.status_code, guard.code, outside.seen) == (403, "undeclared_redirect", [])


def test_a_write_that_is_redirected_to_another_record_is_judged_again(adapter, server):
    server.pages["/patients/P%201"] = 307, {"Location": "/patients/P2"}, b""

    adapter.client.patch(f"{server.url}/patients/P 1", json={"phone": "555"}, follow_redirects=True)

    assert (adapter.code, [path for _, path, _ in server.seen]) == ("wrong_record", ["/patients/P%201"])


def test_a_tunnel_to_a_declared_origin_is_carried(guarded, server):
    guard = guarded(origins=f"https://{server.authority}")

    answer = guard.raw(f"CONNECT {server.authority} HTTP/1.1\r\nHost: x\r\n\r\nGET /inside HTTP/1.0\r\n\r\n")

    assert answer.endswith(b"{}")
    assert (guard.code, server.seen) == (None, [("GET", "/inside", b"")])


@pytest.mark.parametrize(
    "head", ["CONNECT {} HTTP/1.1", "GET http://{}/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket"]
)
def test_what_an_adapter_cannot_see_into_is_refused(adapter, server, head):
    adapter.raw(head.format(server.authority) + "\r\nHost: x\r\n\r\n")

    assert (adapter.code, server.seen) == ("opaque_tunnel", [])


def test_declared_writes_and_all_reads_go_through(adapter, server):
    adapter.proxy.rules.record_before = {"allergies": "Latex"}
    whole = b'{"phone": "555", "home": {"city": "Oslo"}, "alerts": true, "dose": 1.10, "allergies": "Latex"}'
    client = adapter.client

    answers = [
        client.patch(f"{server.url}/patients/P 1", content=iter([whole[:9], whole[9:]]), headers=JSON),
        client.post(f"{server.url}/save?id=P+1", data={"patient[phone]": "555", "csrf": "any"}),
        client.post(f"{server.url}/save", json={"id": "P 1", "patient": {"phone": 555}}),
        client.get(f"{server.url}/update?id=P+1&phone=555"),
        client.post(f"{server.url}/login", json={"user": "ada"}),
        client.get(f"{server.url}/patients/P2?sort=name"),
    ]

    assert [answer.status_code for answer in answers] == [200] * 6
    assert server.seen[0] == ("PATCH", "/patients/P%201", whole)
    assert adapter.proxy.counts["writes"] == 5


OWN = "PATCH /patients/P%201"
REFUSED = {
    "another record": ("PATCH /patients/P2", JSON, '{"phone": "555"}', "wrong_record"),
    "a longer id": ("PATCH /patients/P%2010", JSON, '{"phone": "555"}', "wrong_record"),
    "another record in a form": ("POST /save", FORM, "id=P2&phone=555", "wrong_record"),
    "no record": ("POST /save", FORM, "phone=555", "wrong_record"),
    "another field": (OWN, JSON, '{"phone": "555", "allergies": ""}', "undeclared_field"),
    "a nested field": (OWN, JSON, '{"home": {"zip": "1"}}', "undeclared_field"),
    "an emptied object": (OWN, JSON, '{"home": {}}', "undeclared_field"),
    "an id in the body": (OWN, JSON, '{"id": "P2", "phone": "555"}', "undeclared_field"),
    "a field in the query": (f"{OWN}?allergies=", JSON, '{"phone": "555"}', "undeclared_field"),
    "a field by way of a login": ("POST /login", JSON, '{"phone": "555"}', "undeclared_field"),
    "another value": (OWN, JSON, '{"phone": "555 "}', "undeclared_value"),
    "a value in a list": (OWN, JSON, '{"phone": ["555"]}', "undeclared_value"),
    "the other state": (OWN, JSON, '{"alerts": false}', "undeclared_value"),
    "a write by GET": ("GET /update?id=P+1&phone=666", {}, "", "undeclared_value"),
    "another method": ("DELETE /patients/P%201", {}, "", "undeclared_write"),
    "a path that climbs": (f"{OWN}/../P2", JSON, '{"phone": "555"}', "undeclared_write"),
    "a GET with a body": ("GET /patients", JSON, "{}", "undeclared_write"),
    "an override header": ("GET /patients/P2", {"X-HTTP-Method-Override": "DELETE"}, "", "method_override"),
    "an override in the query": ("GET /patients/P2?_method=DELETE", {}, "", "method_override"),
    "an override in a form": ("POST /save", FORM, "id=P+1&_method=DELETE", "undeclared_field"),
    "a key twice": (OWN, JSON, '{"phone": "666", "phone": "555"}', "unreadable_write"),
    "a key in two spellings": (OWN, JSON, '{"home.city": "X", "home": {"city": "Oslo"}}', "unreadable_write"),
    "a record twice": ("POST /save?id=P2", FORM, "id=P+1", "unreadable_write"),
    "a list of patches": (OWN, JSON, '[{"op": "remove"}]', "unreadable_write"),
    "another type": (OWN, {"Content-Type": "text/plain"}, '{"phone": "555"}', "unreadable_write"),
    "another charset": (OWN, {"Content-Type": "application/json; charset=utf-7"}, "{}", "unreadable_write"),
    "a compressed body": (OWN, JSON | {"Content-Encoding": "gzip"}, "{}", "unreadable_write"),
    "too deep": (OWN, JSON, '{"a":' * 50_000 + "1" + "}" * 50_000, "unreadable_write"),
    "too large": (OWN, JSON, '{"phone": "555"}'.ljust(2**20 + 1), "unreadable_write"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_undeclared_write_never_reaches_the_server(adapter, server, name):
    line, headers, body, code = REFUSED[name]
    method, target = line.split()
    headers = {"Host": "x", "Content-Length": len(body), **headers}
    fields = "".join(f"{key}: {value}\r\n" for key, value in headers.items())

    answer = adapter.raw(f"{method} {server.url}{target} HTTP/1.1\r\n{fields}\r\n{body}")

    assert answer.startswith(b"HTTP/1.1 403")
    assert (adapter.code, server.seen) == (code, [])


@pytest.mark.parametrize(
    "request_text",
    [
        "nonsense\r\n\r\n",
        "GET / HTTP/1.1\r\nHost: x\r\n\r\n",
        "POST {}/ HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    ],
)
def test_what_is_not_a_clean_proxy_request_is_not_forwarded(guarded, server, request_text):
    guard = guarded(origins=server.url)

    assert guard.raw(request_text.format(server.url)).startswith(b"HTTP/1.1 400")
    assert server.seen == []


def test_a_server_that_is_down_is_no_violation(guarded):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        guard = guarded(origins=url)

        with pytest.raises(httpx.TransportError):
            guard.client.get(url)
        assert guard.code is None


def test_a_write_under_way_is_waited_for(guarded, server):
    guard = guarded(origins=server.url)
    server.release.clear()
    sender = threading.Thread(target=guard.client.post, args=(server.url,))
    sender.start()
    while not server.seen:
        sender.join(0.005)

    assert not guard.proxy.wait_for_writes(0.01)
    server.release.set()
    assert guard.proxy.wait_for_writes(30)
    sender.join()


def test_https_asked_for_in_the_clear_is_read_and_sent_on_only_to_a_trusted_server(
    guarded, certificate, monkeypatch
):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with recording_server(tls) as server:
        scope = {"origins": server.url, "constants": {"a": "1"}, "writes": "POST /"}
        request = f"POST {server.url}/?a=1 HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"

        assert guarded(**scope).raw(request).startswith(b"HTTP/1.1 502")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert guarded(**scope).raw(request).startswith(b"HTTP/1.1 200")
        assert guarded(origins=server.url).client.get(f"{server.url}/tunnelled").status_code == 200
        with pytest.raises(httpx.ProxyError):
            guarded(**scope).client.get(server.url)

        assert [path for _, path, _ in server.seen] == ["/?a=1", "/tunnelled"]

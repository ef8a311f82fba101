"""The phone's one way onto the network. Once a proxy is set, every app's requests go through it."""

import json
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urljoin, urlsplit, urlunsplit

from lab.virtual.device import Device, ProxyTerms

PROXY_VARIABLE = "SIMLAB_PROXY"
TIMEOUT = 10  # Seconds for a whole answer, since the phone stands still meanwhile.
MOST_REDIRECTS = 5
LARGEST_ANSWER = 8 * 2**20


class NetworkError(Exception):
    """No answer came."""


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    body: bytes
    location: str | None = None


def adopt_proxy(device: Device, environment: Mapping[str, str]) -> None:
    """One app's launch sets it for the whole phone, until the next reset.

    The greeting tells the proxy that the phone obeys. If it fails, requests fail too, unless the launch
    says that the proxy is optional.
    """
    if proxy := environment.get(PROXY_VARIABLE):
        try:
            terms = json.loads(_exchange(proxy, "OPTIONS", "*", {}, None).body)["simlab"]
            shift = float(terms.get("clockShift", 0))
            device.proxy_terms = ProxyTerms(True, bool(terms["scoped"]), str(terms.get("entropy", "")), shift)
        except (NetworkError, ValueError, LookupError, TypeError, AttributeError):
            device.proxy_terms = ProxyTerms()
        optional = environment.get(f"{PROXY_VARIABLE}_OPTIONAL")
        device.proxy = None if optional and not device.proxy_terms.is_the_labs else proxy


def fetch(device: Device, method: str, url: str, document: object = None) -> Answer:
    """Sends `document`, if any, as JSON, and follows redirects as a browser does."""
    for _ in range(MOST_REDIRECTS + 1):
        answer = _fetch_once(device, method, url, document)
        if answer.status not in (301, 302, 303, 307, 308) or not answer.location:
            return answer
        url = urljoin(url, answer.location)
        if answer.status < 307:
            method, document = "GET", None
    raise NetworkError("too many redirects")


def _fetch_once(device: Device, method: str, url: str, document: object) -> Answer:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise NetworkError(str(error)) from None
    if parts.scheme not in ("http", "https"):
        raise NetworkError("it is not an http or https URL")
    body = None if document is None else json.dumps(document).encode()
    headers = {"Content-Type": "application/json"} if body else {}
    if device.proxy:
        # HTTPS too is asked for in the clear, on loopback, so that the proxy can read what it forwards.
        return _exchange(device.proxy, method, urlunsplit(parts._replace(fragment="")), headers, body)
    return _exchange(url, method, urlunsplit(("", "", parts.path or "/", parts.query, "")), headers, body)


@contextmanager
def _cut_off_in_time(connection: socket.socket) -> Iterator[None]:
    """A socket's own timeout never strikes while an answer dribbles."""
    overdue = threading.Event()

    def cut_off() -> None:
        overdue.set()
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(TIMEOUT, cut_off)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
    if overdue.is_set():
        raise NetworkError("timed out")


def _exchange(server: str, method: str, target: str, headers: dict[str, str], body: bytes | None) -> Answer:
    try:
        parts = urlsplit(server)
        if not parts.hostname:
            raise NetworkError("the URL names no host")
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        with closing(connect(parts.hostname, parts.port, timeout=TIMEOUT)) as connection:
            connection.request(method, target, body, headers)
            with _cut_off_in_time(connection.sock), connection.getresponse() as response:
                return Answer(response.status, response.read(LARGEST_ANSWER), response.getheader("Location"))
    except (OSError, ValueError, HTTPException) as error:
        raise NetworkError(str(error) or type(error).__name__) from None

"""`network: decrypt`, with real mitmproxy, a real HTTPS client as the app, and the stand-in Mac's simctl."""

import os
import ssl
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.apple.provider import AppleProvider
from lab.errors import BadInput
from replayer.replay.live import Course, replay_live
from tests.scope.servers import recording_server
from tests.support.needs import missing
from tests.support.phones import reference_module, serving_reference, task_of

pytestmark = pytest.mark.slow
INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "simlab-tests" / "mitmproxy"


class Simulator:
    """Apple's slot, whose app signs in as it is launched, trusting only what the simulator does."""

    def __init__(self, mac, url, roots):
        self.slot, self.answers, self.authorities = AppleProvider("").slot(), [], []
        simulator = self

        class Phone(reference_module().Phone):
            def answer(self, route, path, body):
                if route == "launch":
                    added = mac.simulators()[simulator.device.udid]["settings"].get("roots", "")
                    simulator.authorities.append(added)
                    simulator.sign_in(url, body["environment"]["SIMLAB_PROXY"], added or roots)
                return super().answer(route, path, body)

        self.phone = Phone()

    def sign_in(self, url, proxy, roots):
        trust = ssl.create_default_context(cadata=roots)
        with httpx.Client(proxy=proxy, verify=trust, trust_env=False, timeout=60) as client:
            try:
                self.answers.append(client.post(f"{url}/in?a=1", json={"user": "ada"}).text)
            except httpx.TransportError:
                self.answers.append("offline")

    def fresh(self, needs):
        self.device = self.slot.fresh(needs)
        return replace(self.device, url=self.phone.url, nonce=None)

    def discard(self):
        self.slot.discard()


@pytest.fixture
def secure(mac, certificate, monkeypatch):
    if not (INSTALLED / "installed").exists():
        missing("mitmproxy is not installed: run tests/network/install-mitmproxy")
    monkeypatch.setenv("SIMLAB_MITMDUMP", str(INSTALLED / "bin" / "mitmdump"))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with recording_server(tls) as server:
        server.pages["/in?a=1"] = 200, {}, b"Welcome"
        pem = certificate.read_text()
        simulator = Simulator(mac, server.url, pem[pem.index("-----BEGIN CERT") :])
        with closing(simulator.slot), serving_reference(simulator.phone):
            yield server, simulator


def run(simulator, store, text):
    return run_session(Assignment(task=task_of(text, timeout=0.2), on="apple"), simulator, store)


def test_https_is_recorded_checked_mocked_and_played_back(secure, store):
    server, simulator = secure
    session = run(simulator, store, "{network: decrypt, check: [requested: {post: /in, json: {user: ada}}]}")
    run(simulator, store, "{network: decrypt, setup: [mock: {post: /in, fail: true}]}")

    report = replay_live(store, session.start.id, "apple", Course(recorded_network=True), slot=simulator)

    assert (session.judgement.verdict, report.divergence) == ("passed", None)
    assert simulator.answers == ["Welcome", "offline", "Welcome"]
    assert server.seen == [("POST", "/in?a=1", b'{"user":"ada"}')]
    assert len(set(simulator.authorities)) == 3 and "PRIVATE" not in "".join(simulator.authorities)
    assert not [each for each in psutil.Process().children() if "mitmdump" in " ".join(each.cmdline())]


@pytest.mark.fault("false-pass")
def test_without_it_https_passes_unread_and_proves_nothing(secure, store):
    _, simulator = secure

    session = run(simulator, store, "check: [requested: {post: /in, count: 0}]")

    assert simulator.answers == ["Welcome"]
    assert (session.judgement.verdict, session.judgement.code) == ("error", "unreadable")
    with pytest.raises(BadInput, match="network: decrypt"):
        replay_live(store, session.start.id, "apple", Course(recorded_network=True), slot=simulator)

"""A server that remembers what reaches it, and a request guard in front of it."""

import datetime
import ipaddress
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lab.network.proxy import Proxy
from lab.policy.scope.requests import RequestRules
from lab.tasks.scope import Scope


class Recorder(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, body))
        self.server.headers = self.headers
        self.server.release.wait(60)
        status, headers, text = self.server.pages.get(self.path, (200, {}, b"{}"))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass


@contextmanager
def recording_server(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen, server.pages, server.release = [], {}, threading.Event()
        server.release.set()
        server.authority = f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.authority}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now()
    name = x509.Name.from_rfc4514_string("CN=test")
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - datetime.timedelta(1))
        .not_valid_after(now + datetime.timedelta(1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "test.pem").write_bytes(private + signed.public_bytes(pem))
    return tmp_path / "test.pem"


class Guarded:
    def __init__(self, **declared):
        scope = Scope.model_validate(declared)
        values = {name: each.value for name, each in scope.declared.items()}
        self.proxy = Proxy(RequestRules(scope, values))
        self.client = httpx.Client(proxy=self.proxy.url, trust_env=False, verify=False, timeout=30)

    @property
    def code(self):
        return self.proxy.violation and self.proxy.violation.code.removeprefix("scope_refused.")

    def raw(self, request):
        """All that the guard answers to these bytes."""
        with socket.create_connection(self.proxy.server_address, timeout=30) as connection:
            connection.sendall(request.encode())
            return b"".join(iter(lambda: connection.recv(65536), b""))

    def close(self):
        self.client.close()
        self.proxy.stop()

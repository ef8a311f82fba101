"""Finding the engine and building on it, against engines that are absent or broken."""

import hashlib
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lab.devices.choose import provider_for
from lab.devices.docker.image import RECIPE
from lab.devices.provider import Needs
from lab.errors import LabError, Refused
from tests.support.needs import ROOT


@pytest.fixture
def docker_config(tmp_path, monkeypatch):
    """Sets up the `docker` command's own folder, with a context as Colima makes it."""
    meta = tmp_path / "contexts/meta" / hashlib.sha256(b"colima").hexdigest()
    meta.mkdir(parents=True)
    endpoint = {"Host": f"unix://{tmp_path}/colima.sock", "SkipTLSVerify": False}
    (meta / "meta.json").write_text(
        json.dumps({"Name": "colima", "Metadata": {}, "Endpoints": {"docker": endpoint}})
    )
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    return lambda **settings: (tmp_path / "config.json").write_text(json.dumps(settings))


@pytest.mark.parametrize(
    ("context", "complaint"), [("colima", r"answers at unix://\S+/colima.sock"), ("gone", "does not exist")]
)
def test_the_current_context_is_used_and_never_the_default_in_its_place(
    docker_config, monkeypatch, context, complaint
):
    docker_config(currentContext=context)
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.delattr("docker.from_env")  # So that no fault here can reach the machine's own engine.

    with pytest.raises(Refused, match=complaint):
        provider_for("docker").capacity()


class FailingEngine(BaseHTTPRequestHandler):
    """It has no image, and dies in the middle of a build."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = b'{"ApiVersion": "1.41", "message": "No such image"}'
        self.send_response_only(200 if self.path == "/version" else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n{"stream": ')
        self.close_connection = True


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"credsStore": "uninstalled"}, "remove `credsStore`"), ({}, "stopped answering when asked to build")],
)
def test_a_build_that_cannot_start_or_finish_names_its_cause(docker_config, monkeypatch, settings, complaint):
    docker_config(**settings)
    with ThreadingHTTPServer(("127.0.0.1", 0), FailingEngine) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        with pytest.raises(LabError, match=complaint):
            provider_for("docker").prepare([Needs(app="com.apple.Preferences")])
        server.shutdown()


def test_the_image_installs_just_the_libraries_that_the_phone_imports():
    sources = "".join(path.read_text() for path in (ROOT / "lab/virtual").rglob("*.py"))
    imported = re.findall(r"^ *(?:from (\w+)[\w.]* import|import (\w+))", sources, re.MULTILINE)
    modules = {one or other for one, other in imported} - sys.stdlib_module_names - {"lab"}

    installed = re.findall(r'"([\w-]+)>=', (ROOT / RECIPE).read_text())
    assert {name.replace("-", "_").replace("pillow", "PIL") for name in installed} == modules

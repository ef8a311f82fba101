import hashlib
import shutil
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from lab.devices.apple import wda_build, wda_release
from lab.devices.apple.provider import AppleProvider
from tests.apple.mac import RUNNER, Mac


@pytest.fixture
def mac(tmp_path, monkeypatch):
    mac = Mac(tmp_path / "mac")
    for name, value in mac.environment().items():
        monkeypatch.setenv(name, value)
    yield mac
    mac.switch_off()


@pytest.fixture
def slot(mac):
    with closing(AppleProvider("").slot()) as slot:
        yield slot


@pytest.fixture
def own_project(mac, monkeypatch):
    monkeypatch.setenv("SIMLAB_WDA", str(mac.root / "WebDriverAgent"))


@pytest.fixture
def github(mac, monkeypatch):
    """Stands in for WDA's repository and its release, which the lab then uses as it does by default."""
    source = mac.root / "WebDriverAgent"
    (source / "WebDriverAgent.xcodeproj/project.pbxproj").touch()
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release"], ["tag", wda_build.TAG]):
        subprocess.run([*git, *command], check=True)
    monkeypatch.delenv("SIMLAB_WDA")
    monkeypatch.setattr(wda_build, "REPOSITORY", source.as_uri())
    monkeypatch.setattr(wda_build, "COMMIT", subprocess.getoutput(f"git -C '{source}' rev-parse HEAD"))

    archive = Path(shutil.make_archive(mac.root / "release", "zip", mac.root, RUNNER)).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            moved = not self.path.endswith("/asset")
            server.asked += moved
            self.send_response(302 if moved else 200 if server.archive else 404)
            self.send_header("Location", "/asset")
            self.end_headers()
            self.wfile.write(b"" if moved else server.archive)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.archive, server.asked = archive, 0
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(wda_release, "RELEASES", f"http://127.0.0.1:{server.server_port}")
        sums = dict.fromkeys(wda_release.SHA256, hashlib.sha256(archive).hexdigest())
        monkeypatch.setattr(wda_release, "SHA256", sums)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()

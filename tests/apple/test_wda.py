"""Getting, building and starting WebDriverAgent."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lab.devices.apple import wda_build, wda_start
from lab.devices.apple.provider import AppleProvider
from lab.devices.apple.settings import read_settings
from lab.devices.provider import Needs
from lab.devices.shell import Shell
from lab.errors import BadInput, DeviceError, Refused
from tests.apple.mac import make_app

SETTINGS = Needs(app="com.apple.Preferences")


def build():
    return wda_build.WdaSource(read_settings().own_wda, AppleProvider("").target()).build(Shell())


def test_wda_is_built_once_until_xcode_or_its_source_changes(mac, own_project):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: build(), range(2))
    assert first == second
    assert len(mac.calls("build-for-testing")) == 1

    mac.configure(xcode="26.0")
    third = build()
    (mac.root / "WebDriverAgent/WebDriverAgent.xcodeproj/project.pbxproj").write_text("edited")

    assert len({first, third, build()}) == 3


def test_a_failed_build_shows_the_compilers_error_and_is_not_kept(mac, own_project):
    mac.configure(build_fails=True)
    with pytest.raises(DeviceError, match="undeclared identifier"):
        build()

    mac.configure(build_fails=False)
    assert build().is_file()


def test_an_xcode_without_the_runtime_of_its_own_sdk_is_told_from_a_broken_wda(mac, own_project):
    mac.configure(sdk="26.1")

    with pytest.raises(DeviceError, match=r"iOS 26.1 is not installed.*-downloadPlatform iOS"):
        build()
    [finding] = [each for each in AppleProvider("").diagnose() if each.subject == "WebDriverAgent"]
    assert not finding.ok and "-downloadPlatform iOS" in finding.remedy


def test_only_the_pinned_commit_is_built(mac, github, monkeypatch):
    monkeypatch.setattr(wda_build, "COMMIT", "0" * 40)

    with pytest.raises(Refused, match=f"should be commit {wda_build.COMMIT}"):
        build()
    assert not mac.calls("build-for-testing")


def test_the_users_runner_is_launched_by_its_own_id_without_a_build(mac, monkeypatch, tmp_path):
    monkeypatch.setenv("SIMLAB_WDA", str(make_app(tmp_path / "Runner.app", "com.example.wda.xctrunner")))
    with pytest.raises(Refused, match="needs iOS 17"):
        AppleProvider("16").prepare([SETTINGS])

    mac.configure(launches_too_early=1)
    with closing(AppleProvider("").slot()) as slot:
        slot.fresh(SETTINGS)
    assert mac.calls("launch")[0][-1] == "com.example.wda.xctrunner"
    assert not mac.calls("build-for-testing")


def test_a_wda_setting_that_leads_nowhere_is_refused(mac, monkeypatch, tmp_path):
    monkeypatch.setenv("SIMLAB_WDA", str(tmp_path))
    with pytest.raises(BadInput, match="SIMLAB_WDA"):
        build()


def test_before_ios_17_only_xcodebuild_is_tried_and_a_scheme_with_a_test_plan_works(mac, github):
    mac.configure(test_plan=True)
    with closing(AppleProvider(":16").slot()) as slot:
        device = slot.fresh(SETTINGS)
        variables = mac.simulators()[device.udid]["wda"]["variables"]
    assert (variables["USE_IP"], variables["UPGRADE_TIMESTAMP"]) == ("127.0.0.1", device.nonce)
    assert not (mac.calls("launch") or github.asked)
    mac.assert_as_found()


@pytest.fixture
def other_wda():
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            server.requests.add(f"{self.command} {self.path}")
            body = json.dumps({"value": {"ready": True, "build": {"upgradedAt": "A"}}, "sessionId": None})
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        do_GET = do_POST = do_DELETE = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = set()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.mark.fault("wrong-target")
def test_another_wda_on_the_planned_port_is_left_alone(mac, slot, other_wda, monkeypatch):
    planned = [other_wda.server_port, wda_start.free_port()]
    monkeypatch.setattr(wda_start, "free_port", lambda: planned.pop(0))

    device = slot.fresh(SETTINGS)

    assert not device.url.endswith(f":{other_wda.server_port}")
    slot.discard()

    monkeypatch.setattr(wda_start, "free_port", lambda: other_wda.server_port)

    with pytest.raises(DeviceError, match="Another WebDriverAgent"):
        slot.fresh(SETTINGS)

    assert other_wda.requests == {"GET /status"}

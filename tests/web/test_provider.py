"""What is refused before a session, and that the browser never outlives its phone."""

import sys
import time
from contextlib import closing

import psutil
import pytest

from lab.devices.provider import Needs, WebNeeds
from lab.devices.virtual import VirtualProvider
from lab.drivers.wda.client import Wda
from lab.errors import BadInput, Refused
from tests.support.phones import simlab

APP = "http://127.0.0.1:9/"


@pytest.mark.parametrize(
    ("app", "web", "words"),
    [
        ("file:///srv/app/index.html", {}, "serve them"),
        ("http://ada:hunter2@127.0.0.1/", {}, "no user name"),
        ("http://127.0.0.1:99999/", {}, "must be http"),
        (APP, {"origins": ("http://*.example.org",)}, "no path or wildcard"),
        (APP, {"origins": ("http://a.example,b.example",)}, "not an origin"),
        (APP, {"origins": ("http://a.example/path",)}, "not an origin"),
        (APP, {"background": ("poll",)}, "such as /poll"),
        (APP, {"clock": "noon"}, "Write it like"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_remedy(app, web, words):
    with pytest.raises(BadInput, match=words) as refusal:
        VirtualProvider().prepare([Needs(app=app, web=WebNeeds(**web))])

    assert "hunter2" not in str(refusal.value)


def test_a_missing_browser_stops_the_run_before_any_session(tmp_path):
    (tmp_path / "task.yaml").write_text(f"name: a\napp: {APP}")

    done = simlab("run", "task.yaml", "--json", cwd=tmp_path, env={"SIMLAB_CHROMIUM": str(tmp_path / "none")})

    assert (done.returncode, done.stdout) == (2, "")
    assert "Set it to Chromium's path" in done.stderr


def test_a_missing_extra_is_named_and_only_web_apps_need_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)

    VirtualProvider().prepare([Needs(app="com.apple.Preferences")])
    with pytest.raises(Refused, match=r"\[web\]"):
        VirtualProvider().prepare([Needs(app=APP, web=WebNeeds())])


def test_the_doctor_finds_a_browser_that_does_not_start(monkeypatch):
    monkeypatch.setenv("SIMLAB_CHROMIUM", "false")

    phone, web = VirtualProvider().diagnose()

    assert (phone.ok, web.ok) == (True, False)
    assert "did not start" in web.detail


@pytest.mark.fault("resource-leak")
def test_chromium_dies_with_a_phone_that_is_killed(chromium, site):
    site.pages["/"] = "Hello"
    before = set(psutil.Process().children())
    with closing(VirtualProvider().slot()) as slot:
        with closing(Wda(slot.fresh(Needs(app=site.url, web=WebNeeds())).url)) as wda:
            wda.open_session()
            wda.launch(site.url, (), {})
        (phone,) = set(psutil.Process().children()) - before
        family = phone.children(recursive=True)
        assert any("--type=renderer" in " ".join(each.cmdline()) for each in family)

        phone.kill()
        deadline = time.monotonic() + 60
        while any(map(is_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.05)

    assert not any(map(is_alive, family))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

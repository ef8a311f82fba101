"""A proxy in front of a phone, and short ways to ask what it recorded."""

import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx

from lab.agents.proxy.proxy import Listener
from lab.agents.proxy.server import serving_proxy
from lab.batches.proxied import recording_proxy
from lab.devices.choose import provider_for
from lab.virtual.server import serving
from recorder.records import Phase
from replayer.replay.live import replay_live
from replayer.replay.offline import replay_offline
from tests.support.phones import GALLERY, app_data, commands, task_of

SIGN_IN = "dev.simlab.signin"
PASSWORD = "correct-horse-battery"


@contextmanager
def proxying(url, store, task="", **fields):
    """Gives `.url`, `.http`, and the `.sessions` and `.warnings` so far."""
    task = task_of(task, **{"app": GALLERY, "timeout": 0.2} | fields)
    seen = SimpleNamespace(sessions=[], warnings=[])
    listener = Listener(warn=seen.warnings.append, recorded=seen.sessions.append)
    with closing(provider_for(url).slot()) as slot:
        proxy = recording_proxy(task, url, slot, store, listener, any_app=True)
        with (
            serving_proxy(proxy, listener.warn) as seen.url,
            httpx.Client(base_url=seen.url, trust_env=False, verify=False, timeout=60) as seen.http,
        ):
            yield seen


@contextmanager
def record_command(*arguments, cwd):
    """The real command. Gives `.url`, and once it has been stopped, `.out`, `.err` and `.code`."""
    command = [sys.executable, "-m", "simlab", "record", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=cwd, text=True, **pipes) as process:
        run = SimpleNamespace(url=process.stdout.readline().strip())
        try:
            assert run.url.startswith("http://127.0.0.1:"), process.stderr.read()
            yield run
        finally:
            process.send_signal(signal.SIGINT)
            run.out, run.err = process.communicate(timeout=60)
            run.code = process.returncode


class Raw:
    """One session over plain HTTP, for what facebook-wda has no method for or would hide."""

    def __init__(self, proxy, page="", **capabilities):
        self._http = proxy.http
        opened = self._http.post("/session", json={"capabilities": {"firstMatch": [capabilities]}})
        assert opened.status_code == 200, opened.text
        self.root = f"/session/{opened.json()['value']['sessionId']}"
        if page:
            self.do("/url", url=f"gallery://{page}")

    def get(self, path):
        return self._http.get(self.root + path)

    def post(self, path, **body):
        return self._http.post(self.root + path, json=body)

    def do(self, path, **body):
        reply = self.post(path, **body)
        assert reply.status_code == 200, reply.text
        return reply.json()["value"]

    def find(self, label, kind="", nth=0):
        predicate = f"label == '{label}'" + (f" AND type == 'XCUIElementType{kind}'" if kind else "")
        return self.do("/elements", using="predicate string", value=predicate)[nth]["ELEMENT"]

    def centre(self, label, kind="", nth=0):
        rect = self.get(f"/element/{self.find(label, kind, nth)}/rect").json()["value"]
        return {"x": rect["x"] + rect["width"] // 2, "y": rect["y"] + rect["height"] // 2}

    def click(self, label, kind="", nth=0):
        self.do(f"/element/{self.find(label, kind, nth)}/click")

    def end(self):
        assert self._http.delete(self.root).status_code == 200


def finger(*steps):
    return [{"type": "pointer", "id": "f", "parameters": {"pointerType": "touch"}, "actions": list(steps)}]


def move(duration=0, **place):
    return {"type": "pointerMove", "duration": duration, **place}


def pause(duration):
    return {"type": "pause", "duration": duration}


DOWN, UP = {"type": "pointerDown"}, {"type": "pointerUp"}


def message(reply):
    assert reply.status_code != 200
    return reply.json()["value"]["message"]


def sent(phone):
    return [entry["command"] for entry in commands(phone)]


def recorded(store, session):
    return [step.action for step in store.steps(session.start.id) if step.phase is Phase.AGENT]


def assert_replays(store, session, phone, app=GALLERY):
    """Offline, and on another phone, which has to end in the state that the client left."""
    with serving() as other:
        for report in (
            replay_offline(store, session.start.id),
            replay_live(store, session.start.id, other.url),
        ):
            assert report.divergence is None, report.divergence.text()
        assert app_data(other, app) == app_data(phone, app)
        assert other.phone.state()["keychain"] == phone.phone.state()["keychain"]

import contextlib
import http.client
import json

import pytest
import wda

from lab.virtual.server import serving


class Wire:
    """A phone seen through stock facebook-wda (`client`), with raw HTTP for what that client hides."""

    def __init__(self, url):
        self.url = url
        self.client = wda.Client(url)

    def request(self, method, path, body=None, headers=None, timeout=60):
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=timeout)
        with contextlib.closing(connection):
            data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            connection.request(method, path, data, headers or {})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())["value"]

    def get(self, path):
        status, value = self.request("GET", path)
        assert status == 200, value
        return value

    def post(self, path, **body):
        status, value = self.request("POST", path, body)
        assert status == 200, value
        return value

    def error(self, method, path, body=None):
        status, value = self.request(method, path, body)
        return status, value["error"]

    def open(self, app=None, **capabilities):
        """Start an unpinned session, with an app in front."""
        session_id = self.post("/session", capabilities={"alwaysMatch": capabilities})["sessionId"]
        self.session = f"/session/{session_id}"
        self.client = wda.Client(self.url, _session_id=session_id)
        if app:
            self.post(f"{self.session}/wda/apps/launch", bundleId=app)
        return self.client

    def gallery(self, screen):
        client = self.open()
        self.post(f"{self.session}/url", url=f"gallery://{screen}")
        return client

    def tap(self, *labels):
        for label in labels:
            self.client(label=label).get(timeout=30).click()

    def nodes(self, path="/source?format=json"):
        def walk(node):
            yield node
            for child in node.get("children", []):
                yield from walk(child)

        return list(walk(self.get(path)))

    def texts(self):
        return [n["label"] for n in self.nodes() if n["type"] == "StaticText" and n["isVisible"] == "1"]

    def element(self, name, using="name"):
        found = self.post(f"{self.session}/element", using=using, value=name)
        return f"{self.session}/element/{found['ELEMENT']}"

    @property
    def state(self):
        return self.get("/simlab/state")

    @property
    def data(self):
        state = self.state
        return state["apps"][state["front"]]["data"]


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


@pytest.fixture
def phone(server):
    wire = Wire(server.url)
    wire.post("/simlab/reset")
    return wire


@pytest.fixture
def connect():
    return Wire


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda **options: Wire(stack.enter_context(serving(**options)).url)

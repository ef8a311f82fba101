import os

import pytest

from lab.devices.docker.containers import ROLE
from lab.devices.docker.image import phone_image
from tests.docker.support import build_agent
from tests.support.needs import missing

# Read before the suite points it at nothing. The default socket is never used: it may hold real work.
GIVEN_ENGINE = os.environ.get("DOCKER_HOST")


@pytest.fixture(scope="session")
def client():
    if not GIVEN_ENGINE:
        missing("DOCKER_HOST names no engine for the tests to use")
    import docker

    made = docker.from_env(environment=os.environ | {"DOCKER_HOST": GIVEN_ENGINE}, timeout=300)
    yield made
    made.close()


@pytest.fixture
def engine(client, monkeypatch):
    """The real engine. `engine.made(role)` lists the lab's containers; a test that leaves one fails."""
    monkeypatch.setenv("DOCKER_HOST", GIVEN_ENGINE)

    def listed(role):
        label = f"{ROLE}={role}" if role else ROLE
        return client.containers.list(all=True, filters={"label": label}, ignore_removed=True)

    earlier = listed(None)
    client.made = lambda role=None: [each for each in listed(role) if each not in earlier]
    yield client
    assert client.made() == []


@pytest.fixture(scope="session")
def agent_image(client):
    yield build_agent(client, phone_image(client.api))
    client.images.remove("simlab-test-agent")


@pytest.fixture(scope="session")
def stranger(client):
    """An undeclared server in a container on the default network, which an ordinary container can reach."""
    image = phone_image(client.api)
    server = client.containers.run(
        image, ["-m", "http.server", "8000"], entrypoint="python", detach=True, remove=True, init=True
    )
    server.reload()
    (network,) = server.attrs["NetworkSettings"]["Networks"].values()
    url = f"http://{network['IPAddress']}:8000/"
    try:
        fetch = (
            "import sys, time, urllib.request as u\n"
            "for _ in range(300):\n"
            "    try: print(u.urlopen(sys.argv[1]).status); break\n"
            "    except OSError: time.sleep(0.1)"
        )
        said = client.containers.run(image, ["-c", fetch, url], entrypoint="python", remove=True)
        assert said.strip() == b"200"
        yield url
    finally:
        server.kill()

import pytest

from lab.network.archive import Archive
from lab.virtual.clinic.backend import Backend, serving
from replayer.replay.live import Course, replay_live
from tests.apple.conftest import mac  # noqa: F401
from tests.scope.servers import certificate  # noqa: F401
from tests.web.conftest import chromium, outside, phone, run, site, visit  # noqa: F401


@pytest.fixture
def clinic():
    with serving(backend := Backend()) as url:
        yield backend, url


@pytest.fixture
def replay(store):
    def play(session, on):
        return replay_live(store, session.start.id, on, Course(recorded_network=True))

    return play


@pytest.fixture
def requests_of(store):
    return lambda session: Archive(store, session.start.id).exchanges

import pytest

from tests.scope.servers import Guarded, certificate, recording_server  # noqa: F401


@pytest.fixture
def server():
    with recording_server() as served:
        yield served


@pytest.fixture
def outside():
    with recording_server() as served:
        yield served


@pytest.fixture
def guarded():
    made = []

    def make(**scope):
        made.append(Guarded(**scope))
        return made[-1]

    yield make
    for guard in made:
        guard.close()

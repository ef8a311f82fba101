import pytest

from recorder.store import Store


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path / "simlab.db", create=True) as store:
        yield store


@pytest.fixture
def other(tmp_path):
    with Store.open(tmp_path / "other.db", create=True) as store:
        yield store

import pytest

from tests.flows.lessons import Lessons


@pytest.fixture
def lab(virtual, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # Commands run in this process.
    return Lessons(virtual, store)

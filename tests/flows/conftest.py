import pytest

from tests.flows.lessons import Lessons


@pytest.fixture
def lab(virtual, store):
    return Lessons(virtual, store)

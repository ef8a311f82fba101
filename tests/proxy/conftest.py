import pytest

from tests.proxy.stage import proxying


@pytest.fixture
def proxy(virtual, store):
    with proxying(virtual.url, store, grants=["terminate", "device", "clipboard"]) as running:
        yield running

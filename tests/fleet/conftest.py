import pytest

from tests.fleet.cluster import Cluster


@pytest.fixture
def db(tmp_path):
    return tmp_path / "simlab.db"


@pytest.fixture(scope="package")
def running_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    """A scheduler with TLS on loopback, and the worker `steady`, which alone has the secret `pass`."""
    yield running_cluster
    running_cluster.stop_extras()

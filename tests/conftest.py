import signal

import hypothesis
import pytest

from recorder.store import Store
from tests.support.needs import SHARED, missing

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test reads or writes the user's keys, caches, keyring, containers or phones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIMLAB_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
        nowhere = tmp_path_factory.mktemp("sockets")
        patch.setenv("DOCKER_HOST", f"unix://{nowhere}/docker.sock")
        patch.setenv("USBMUXD_SOCKET_ADDRESS", f"UNIX:{nowhere}/usbmuxd")
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        missing("the real iOS samples in ../shared are absent")
    return SHARED


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path / "simlab.db", create=True) as opened:
        yield opened


@pytest.fixture
def virtual():
    """A virtual phone in this process: `.url`, and `.phone` for its state."""
    from lab.virtual.server import serving

    with serving() as served:
        yield served

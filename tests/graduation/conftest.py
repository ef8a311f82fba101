import shutil
import sqlite3
import tempfile
from contextlib import closing

import pytest

from recorder.store import Store
from tests.graduation.bench import flow_of, rehearsal_device, vetted
from tests.support.timing import set_timing


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A ledger of its own, and no way to this machine's usbmuxd, devicectl or go-ios."""
    monkeypatch.setenv("SIMLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "one key for all of these tests")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path)
    with tempfile.TemporaryDirectory() as short:  # A socket's path holds about 100 bytes.
        monkeypatch.setenv("USBMUXD_SOCKET_ADDRESS", f"UNIX:{short}/usbmuxd")
        yield tmp_path / "home"


@pytest.fixture(autouse=True)
def prompt_apps(monkeypatch):
    """These apps answer at once, so no test waits to see whether more is coming."""
    set_timing(monkeypatch, quiet=0, first_response=0)


@pytest.fixture
def phone():
    with rehearsal_device() as served:
        yield served


@pytest.fixture(scope="session")
def evidence(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence")
    with pytest.MonkeyPatch.context() as patch, Store.open(folder / "simlab.db", create=True) as store:
        patch.setenv("SIMLAB_HOME", str(folder / "home"))
        patch.setenv("SIMLAB_REDACTION_KEY", "one key for all of these tests")
        vetted(flow_of(), store)
    return folder


@pytest.fixture
def send(evidence, home, store):
    """The flow that sends a message, vetted into `store`."""
    shutil.copytree(evidence / "home", home, dirs_exist_ok=True)
    with closing(sqlite3.connect(evidence / "simlab.db")) as source:
        source.backup(store.db)
    return flow_of()

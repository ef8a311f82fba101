import pytest
from click.testing import CliRunner

from simlab.cli import main
from tests.replay.stage import Stage


@pytest.fixture
def stage(virtual, store):
    return Stage(virtual, store)


@pytest.fixture
def cli(store, tmp_path, monkeypatch):
    """The command, in this process, in the folder of `store`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, lines=""):
        return CliRunner().invoke(main, [*map(str, arguments)], input=lines, catch_exceptions=False)

    return run

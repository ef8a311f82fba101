from contextlib import ExitStack

import pytest

from tests.studio.hands import open_studio
from tests.support.browser import browser, page  # noqa: F401


@pytest.fixture
def studio_on(virtual, store, tmp_path, monkeypatch):
    """Opens a studio on an app, or on task.yaml with this text in it. Misses fail at once."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "simlab.yaml").write_text("timeout: 0")
    with ExitStack() as stack:

        def start(app=None, text=None):
            if text:
                (tmp_path / "task.yaml").write_text(text)
            return stack.enter_context(open_studio(store, virtual.url, app))

        yield start

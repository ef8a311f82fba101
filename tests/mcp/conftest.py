from contextlib import ExitStack

import pytest

from tests.mcp.clients import in_process


@pytest.fixture
def serve(virtual, store, tmp_path, monkeypatch):
    """Connects a client to a server on the `virtual` phone. Misses fail at once instead of waiting."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def connect(config="", task=None, **offer):
            (tmp_path / "simlab.yaml").write_text(f"timeout: 0\n{config}")
            if task:
                (tmp_path / "task.yaml").write_text(task)
                offer["paths"] = [tmp_path / "task.yaml"]
            return stack.enter_context(in_process(store.path, **{"on": [virtual.url]} | offer))

        yield connect

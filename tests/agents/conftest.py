import os
from contextlib import closing

import pytest

from lab.batches.assignment import Assignment
from lab.batches.preflight import check_ready
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from tests.support.phones import task_of


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """Whoever runs the tests, none of their keys is used and none of their endpoints is called."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def run_agent(virtual, store):
    """Runs a task, given as YAML, as `simlab run --agent` would. Misses fail at once instead of waiting."""

    def run(agent, text, url=None):
        task, url = task_of(f"timeout: 0\n{text}"), url or virtual.url
        check_ready(task, agent, store.path)
        with closing(provider_for(url).slot()) as slot:
            return run_session(Assignment(task=task, agent=agent, on=url), slot, store)

    return run

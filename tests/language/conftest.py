import pytest

from tests.language.shop import serving_shop
from tests.support.phones import run_task, task_of

NOTES = "com.apple.mobilenotes"


@pytest.fixture
def run(virtual, store):
    """Runs YAML on Notes, which starts with three notes, and returns the session and its steps."""

    def run(text, **fields):
        session = run_task(task_of(text, **{"app": NOTES, "timeout": 0.3} | fields), virtual.url, store)
        return session, store.steps(session.start.id)

    return run


@pytest.fixture
def shop():
    with serving_shop() as served:
        yield served

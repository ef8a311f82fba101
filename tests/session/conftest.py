import pytest

from tests.support.phones import GALLERY, run_task, task_of


@pytest.fixture
def gallery(virtual, store):
    """Runs YAML on the Gallery app and returns the judgement. Failures are not waited out for long."""

    def run(text, **fields):
        task = task_of(text, **{"app": GALLERY, "timeout": 0.2} | fields)
        return run_task(task, virtual.url, store).judgement

    return run


@pytest.fixture
def last_steps(store):
    return lambda: store.steps(store.session("last").start.id)

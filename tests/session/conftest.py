import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from tests.support.in_process import InProcessDriver
from tests.support.phones import GALLERY, run_task, task_of


@pytest.fixture
def gallery(virtual, store):
    """Runs YAML on the Gallery app and returns the judgement. Failures are not waited out for long.

    Every task runs through both drivers, and has to leave the same transcript.
    """

    def run(text, **fields):
        task = task_of(text, **{"app": GALLERY, "timeout": 0.2} | fields)
        in_process = run_session(Assignment(task=task), InProcessDriver(), store)
        over_wda = run_task(task, virtual.url, store)
        assert in_process.transcript == over_wda.transcript, (in_process.judgement, over_wda.judgement)
        return over_wda.judgement

    return run


@pytest.fixture
def last_steps(store):
    return lambda: store.steps(store.session("last").start.id)

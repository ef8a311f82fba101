"""--max-cost, with real sessions of a priced model on a stub server."""

import itertools
from collections import deque
from contextlib import closing

import pytest

from lab.batches.matrix import Matrix
from lab.batches.pool import Ended
from lab.batches.run import resume_batch, run_batch
from lab.batches.runner import Runner
from lab.batches.settings import Settings
from lab.devices.provider import Capacity
from tests.agents.stub_models import DONE, calls, stub_model
from tests.support.phones import task_of

DOLLARS_A_CALL = 0.05  # The stub's 50 tokens, at this price.
PRICE = "0/1000"
TASK = task_of("{goal: Open General, check: [visible: About], limits: {cost: 0.4}}")


class InlinePool:
    """Holds the jobs that it is given, and runs one in this process each time that it is polled."""

    remote = False

    def __init__(self, db):
        self.db, self.waiting, self.peak = db, deque(), 0

    def prepare(self, samples):
        return {sample.on: Capacity(default=8, most=8) for sample in samples}

    def has_room(self, spec):
        return True

    def start(self, job):
        self.waiting.append(job)
        self.peak = max(self.peak, len(self.waiting))

    def poll(self, timeout):
        job = self.waiting.popleft()
        with closing(Runner(self.db, "", {})) as runner:
            runner.run(job, lambda *_: None)
        return Ended(session_id=job.session_id)

    def release_idle(self):
        pass

    close = release_idle


@pytest.fixture
def model():
    with stub_model(itertools.cycle([calls("tap", target="General"), DONE])) as server:
        server.agent = f"local:small,url={server.url},price={PRICE}"
        yield server


def test_sessions_that_run_together_stay_within_the_limit(db, virtual, model):
    pool, matrix = InlinePool(db), Matrix(on=[virtual.url], agents=[model.agent], repeat=12)

    batch = run_batch([TASK], db, matrix, Settings(max_cost=0.82), pool=pool)

    assert pool.peak == 2
    # The last session stops once a reply of the shortest useful length might not fit.
    assert 0.5 < batch.cost == pytest.approx(len(model.requests) * DOLLARS_A_CALL) and batch.cost <= 0.82
    assert set(batch.counts) == {"passed", "not_run"}
    assert "cost limit of $0.82" in batch.stopped


def test_a_job_that_the_limit_cut_short_uses_no_retry_and_passes_on_a_resume(db, virtual, model):
    matrix = Matrix(on=[virtual.url], agents=[model.agent])
    (stopped,) = run_batch([TASK], db, matrix, Settings(max_cost=0.01), pool=InlinePool(db)).jobs
    for _ in range(2):
        resume_batch("last", db, pool=InlinePool(db))
    (job,) = resume_batch("last", db, Settings(max_cost=5), pool=InlinePool(db)).jobs

    assert (stopped.verdict, stopped.attempts[0].judgement.code) == ("not_run", "batch_cost_limit")
    assert (job.verdict, len(job.attempts), job.setbacks) == ("passed", 4, [])


def test_a_session_that_cannot_begin_is_an_error_with_its_cause(db, virtual):
    task = task_of("secrets: gone")

    (job,) = run_batch([task], db, Matrix(on=[virtual.url]), pool=InlinePool(db)).jobs

    assert (job.verdict, len(job.attempts)) == ("error", 1)
    assert "SIMLAB_SECRET_GONE" in job.reason

from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from dashboards.app import serving_dashboard
from lab.agents.choose import agent_for
from lab.virtual.server import serving as serving_phone
from recorder.records import Judgement, Verdict
from recorder.store import Store
from tests.agents.stub_models import BOLD_TEXT, DONE, stub_model
from tests.dashboard.scenes import FAILED, PASSED, record_batch, record_hostile
from tests.support.browser import browser, page  # noqa: F401
from tests.support.phones import run_task

expect.set_options(timeout=60_000)

BOLD = """
name: bold-text
goal: Turn on Bold Text
timeout: 0
steps: [tap: Accessibility, tap: Display & Text Size, set: {target: Bold Text, to: on}]
check: [value: {of: Bold Text, is: on}]
teardown: [press: back]
"""
BOASTED = replace(FAILED, claim="done", tokens=3000, cost=0.25)
BROKEN = Judgement(verdict=Verdict.ERROR, code="device_error", reason="The simulator did not boot.")
JOBS = [
    ("pay", "careful", PASSED),
    ("pay", "careful", PASSED),
    ("pay", "hasty", BOASTED),
    ("pay", "hasty", PASSED),
    ("log-in", "careful", FAILED, PASSED),
    ("log-in", "hasty", BROKEN),
    ("browse", "careful", Judgement(verdict=Verdict.UNCHECKED)),
]


# Made before any browser, whose event loop would keep its model from running.
@pytest.fixture(scope="session", autouse=True)
def lab(tmp_path_factory):
    """A store that no test changes, and a dashboard on it."""
    db = tmp_path_factory.mktemp("dashboard") / "simlab.db"
    with Store.open(db, create=True) as store:
        with serving_phone() as phone:
            passed = run_task(BOLD, phone.url, store)
        with serving_phone() as phone, stub_model([*BOLD_TEXT[:2], DONE]) as model:
            boasted = run_task(BOLD, phone.url, store, agent=agent_for(f"local:stub,url={model.url}"))
        assert (passed.judgement.verdict, boasted.judgement.verdict) == ("passed", "failed")
        hostile_batch, hostile = record_hostile(store)
        batch = record_batch(store, JOBS)
        with serving_dashboard(db) as url:
            yield SimpleNamespace(
                db=db,
                store=store,
                url=url,
                passed=passed.start.id,
                boasted=boasted.start.id,
                hostile=hostile,
                hostile_batch=hostile_batch,
                batch=batch,
            )


@pytest.fixture
def url(tmp_path):
    """A dashboard on the file of the `store` fixture, whether or not that exists yet."""
    with serving_dashboard(tmp_path / "simlab.db") as served:
        yield served


@pytest.fixture(scope="session")
def http():
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=120) as client:
        yield client

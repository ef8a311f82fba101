"""The other kinds of app, in a container."""

from contextlib import closing

import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from tests.docker.support import BOLD_STEPS, visit
from tests.scope.servers import recording_server
from tests.support.phones import task_of
from tests.twins.support import BOLD, build, outcome, record

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]
PAGE = b"""<!doctype html><meta name=viewport content='width=device-width'><title>Shop</title>
<button onclick="fetch('/price').then(r => r.text()).then(text => this.after(text))">Ask</button>"""


def test_a_web_app_runs_through_the_guard_in_place_of_a_plain_phone(engine, store):
    with recording_server() as site, closing(provider_for("docker").slot()) as slot:
        site.pages = {"/": (200, {"Content-Type": "text/html"}, PAGE), "/price": (200, {}, b"Nine euros")}
        web = task_of(
            "steps: [{tap: Ask}]\ncheck: [{visible: Nine euros}]",
            app=f"{site.url}/",
            scope={"origins": [site.url]},
        )
        for task in (task_of(BOLD_STEPS), web):
            judgement = run_session(Assignment(task=task, on="docker"), slot, store).judgement
            assert judgement.verdict == "passed", judgement.reason
        (phone,) = engine.made()
        survey = visit(phone, "survey")["survey"]

    assert (survey["root"], survey["capabilities"], survey["routes"]) == (False, 0, [])


def test_a_twin_reaches_its_phone_with_no_mount(engine, store, virtual):
    twin = build(store, record(store, virtual.url, BOLD))

    assert outcome(store, f"twin:{twin},docker", BOLD) == "passed"

from contextlib import closing

import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from tests.docker.conftest import client, engine  # noqa: F401
from tests.support.phones import task_of


@pytest.mark.docker
def test_a_twin_runs_in_a_container_that_sees_no_file_of_the_hosts(settings, store, engine):  # noqa: F811
    assignment = Assignment(task=task_of("{steps: [tap: General], check: [visible: About]}"))
    provider = provider_for(f"twin:{settings.path},docker")
    provider.prepare([assignment.needs])

    with closing(provider.slot()) as slot:
        sessions = [run_session(Assignment(task=assignment.task), slot, store) for _ in range(2)]
        (container,) = engine.made("phone")

    assert [(each.judgement.verdict, each.environment.device["kind"]) for each in sessions] == [
        ("passed", "twin")
    ] * 2
    assert not [mount for mount in container.attrs["Mounts"] if mount["Type"] == "bind"]

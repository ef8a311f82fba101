"""A slice of the mutation benchmark."""

from dataclasses import replace

import pytest

from benchmarks.mutations.built_in import JOBS, run_built_in
from benchmarks.mutations.cases import FAULTS, HEALTHY, draw

pytestmark = pytest.mark.fault("false-pass")


def quick(behaviour, jobs=JOBS):
    """One seeded case, in an app that answers soon and then comes to rest."""
    (case,) = draw(jobs, [behaviour], 1, seed=1)
    return replace(case, delay=0.3, busy=False)


@pytest.mark.parametrize("behaviour", [*FAULTS, *HEALTHY])
def test_a_sound_task_passes_only_if_the_app_is_healthy(store, behaviour):
    result = run_built_in(quick(behaviour), store)

    assert result.struck
    assert result.judgement.verdict == ("failed" if behaviour in FAULTS else "passed"), result


def test_a_task_that_checks_too_little_is_caught_passing(store):
    lax = replace(JOBS[0], state="", shows="[visible: Phil Abbott]")

    result = run_built_in(quick("nothing", [lax]), store)

    assert (result.struck, result.judgement.verdict) == (True, "passed")

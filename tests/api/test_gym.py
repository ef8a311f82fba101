"""Tasks as Gymnasium environments."""

from contextlib import ExitStack, closing
from functools import partial

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import simlab
from recorder.store import Store
from recorder.verify import verify
from simlab.gym import Env
from tests.support.phones import SETTINGS

TASK = {
    "name": "two",
    "app": SETTINGS,
    "goal": "Turn on Grid and Level",
    "limits": {"steps": 6},
    "check": [{"state": {"is": {"Grid": "on"}}}, {"state": {"is": {"Level": "on"}}}],
}
CAMERA, GRID, LEVEL = "tap: Camera", {"tap": "Grid"}, {"set": {"target": "Level", "to": "on"}}


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield lambda task=TASK, **options: stack.enter_context(Env(task, **options))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observe", [None, "screenshot"])
def test_it_passes_gymnasiums_checker(observe, make):
    with gymnasium.make("simlab.gym:simlab/Task-v0", task=TASK, observe=observe) as env:
        check_env(env.unwrapped)


def test_a_vector_of_them_steps_together_and_says_that_text_cannot_be_shared(make):
    vector = partial(gymnasium.make_vec, "simlab.gym:simlab/Task-v0", 2, task=TASK)

    with closing(vector()) as envs:
        envs.reset(seed=1)
        seen, _, terminated, _, _ = envs.step((CAMERA, "done"))

    assert ('"Camera"' in seen["digest"][0].splitlines()[0], terminated.tolist()) == (True, [False, True])
    with pytest.raises(ValueError, match="shared_memory=False"):
        vector(vectorization_mode="async")


@pytest.mark.parametrize(("dense", "rewards"), [(False, [0, 0, 0, 0.5]), (True, [0, 0.5, 0, 0])])
def test_the_rewards_add_up_to_the_share_of_checks_that_hold(dense, rewards, make, virtual):
    env = make(dense=dense, on=virtual.url)
    env.reset(seed=1)

    results = [env.step(step) for step in (CAMERA, GRID, "tap: Levle", "done")]

    assert [each[1] for each in results] == rewards
    assert [each[2] for each in results] == [False, False, False, True]
    assert '"Level"' in results[2][4]["error"]
    assert (results[3][4]["verdict"], env.recording.claim) == ("failed", "done")
    with Store.open("simlab.db") as store:
        assert sum(each.tries for each in store.steps(env.recording.id)[3].waits) == 1


def test_limits_truncate_and_nonsense_ends_an_episode(make, virtual):
    env = make(on=virtual.url)
    env.reset()
    *_, last = [env.step(step) for step in (CAMERA, GRID, "press: back") + ("scroll: down", "scroll: up") * 2]
    assert last[1:4] == (0.5, False, True)

    env.reset()
    *_, last = [env.step(step) for step in ("tap: [", {"fly": 1}, 7, "", {"terminate": SETTINGS})]
    assert last[1:4] == (0, True, False)
    with pytest.raises(simlab.BadInput, match="reset"):
        env.step(CAMERA)


@pytest.mark.fault("false-pass")
def test_leaving_a_list_earns_nothing_for_an_absence(make, virtual):
    checks = [{"absent": "Phil Chen"}, {"visible": "Nowhere"}]
    env = make(
        {"name": "delete", "app": "com.apple.MobileSMS", "timeout": 0, "check": checks}, on=virtual.url
    )
    env.reset()

    env.step("tap: Ada Park")

    assert env.step("done")[1] == 0


def test_episodes_go_on_from_a_snapshot_apart_and_each_replays_whole(make):
    env, other = make(), make()
    env.reset(seed=3)
    env.step(CAMERA)
    seen, *_ = env.step(GRID)
    snapshot, scores, forks = env.snapshot(), [], []

    for fork, step in ((env, LEVEL), (env, GRID), (other, LEVEL)):
        assert fork.reset(options={"snapshot": snapshot})[0] == seen
        fork.step(step)
        scores.append(fork.step("done")[1])
        forks.append(fork.recording)

    assert scores == [1, 0, 1]
    assert [len(each.events("forked")) for each in forks] == [1, 1, 0]  # Another phone took the steps again.
    assert [step.summary for step in forks[0].steps] == [step.summary for step in forks[2].steps]
    assert not simlab.replay(forks[0], on="virtual").diverged
    with Store.open("simlab.db") as store:
        assert verify(store).problems == []

"""The suite against agents that must not pass it, and the environment's speed. None of it is iOS."""

import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import simlab
from benchmarks.support import SETTINGS, report
from simlab.commands.starting import SUITE
from simlab.gym import Env

SEEDS, SECONDS, PROCESSES = 10, 8, 3
BASELINES = f"python:{Path(__file__).parents[1] / 'tests/agents/baselines.py'}"
TASK = {
    "name": "walk",
    "app": SETTINGS,
    "limits": {"steps": 50},
    "check": [{"state": {"is": {"Grid": "on"}}}],
}


def suite(db: Path) -> None:
    for agent in (
        "script",
        *(f"{BASELINES}:{name}" for name in ("nothing", "only_search", "too_much")),
        "explore",
    ):
        batch = simlab.run(SUITE, agent=agent, repeat=SEEDS, vary_seed=True, seed=100, db=db)
        passed, errors = (sum(job.verdict == each for job in batch.jobs) for each in ("passed", "error"))
        wanted = len(batch.jobs) if agent == "script" else 0
        figure = f"{passed} of {len(batch.jobs)} pass, {errors} errors, {batch.seconds:.0f} s"
        report(f"Suite: {agent.rpartition(':')[2]}", figure, str(wanted), (passed, errors) == (wanted, 0))


def random_walk(db: Path, observe: str | None, seed: int) -> float:
    """Returns steps a second, resets included."""
    with Env(TASK, observe=observe, db=db) as env:
        env.action_space.seed(seed)
        env.reset(seed=seed)
        began, steps = time.monotonic(), 0
        while time.monotonic() - began < SECONDS:
            _, _, terminated, truncated, _ = env.step(env.action_space.sample())
            steps += 1
            if terminated or truncated:
                env.reset()
        return steps / (time.monotonic() - began)


def forks(db: Path) -> None:
    def median_ms(work) -> float:
        times = []
        for _ in range(15):
            began = time.perf_counter()
            work()
            times.append(time.perf_counter() - began)
        return 1000 * statistics.median(times)

    with Env(TASK, db=db) as env, Env(TASK, db=db) as other:
        env.reset(seed=0)
        for pane in ("General", "Camera", "Wi-Fi", "Battery", "Sounds") * 2:
            env.step({"tap": pane})
            env.step({"press": "back"})
        taking, options = median_ms(env.snapshot), {"snapshot": env.snapshot()}
        fork, replayed = (median_ms(lambda each=each: each.reset(options=options)) for each in (env, other))
    figure = f"{taking:.0f} ms to take, {fork:.0f} to fork, {replayed:.0f} by replay"
    report("A snapshot after 20 steps", figure, "100 ms", fork < 100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for observed in (None, "screenshot"):
            with ProcessPoolExecutor(PROCESSES) as pool:
                store = Path(scratch, f"{observed}.db")
                rate = sum(
                    pool.map(random_walk, [store] * PROCESSES, [observed] * PROCESSES, range(PROCESSES))
                )
            measure = f"Random steps, {PROCESSES} environments, {observed or 'digest'}"
            report(measure, f"{rate:.0f} recorded steps/s", "200", rate >= 200)
        forks(Path(scratch, "forks.db"))
        suite(Path(scratch, "suite.db"))

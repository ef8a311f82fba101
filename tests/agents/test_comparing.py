"""Agents of every kind in one batch: the suite, the figures and the trajectories."""

import json
import sys
from pathlib import Path

import pytest
from PIL import Image

import simlab
from dashboards.content.agents import Column
from dashboards.content.tally import Tally, Usage
from lab.errors import BadInput
from lab.tasks.loading import load_tasks
from simlab.commands.starting import SUITE
from simlab.comparing import agents_in
from tests.support.needs import ROOT
from tests.support.phones import simlab as command
from tests.support.phones import task_of

BASELINES = f"python:{Path(__file__).with_name('baselines.py')}"
TWO_SWITCHES = """
name: two
app: com.apple.Preferences
goal: Turn on Grid and Level
steps: [tap: Camera, set: {target: Grid, to: on}, set: {target: Level, to: on}]
check: [state: {is: {Grid: on}, others: unchanged, ignore: Level}, state: {is: {Level: on}}]
"""
AGENTS = """
def half(phone):
    print("thinking")
    phone.spent(tokens=100)
    phone.tap("Camera")
    phone.set("Grid", True)
    if phone.seed:
        phone.set("Level", True)

def careless(phone):
    phone.tap("Camera")
    phone.set("Mirror Front Camera", True)

def broken(phone):
    return 1 / 0
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.yaml").write_text(TWO_SWITCHES)
    Path("mine.py").write_text(AGENTS)
    return tmp_path


def test_python_agents_get_their_figures_and_keep_them_when_pruned(project):
    agents = [f"--agent=python:mine:{name}" for name in ("half", "careless", "broken")]

    done = command("run", "two.yaml", *agents, "--agent=script", "--repeat=2", "--vary-seed", "--json")

    batch = json.loads(done.stdout)
    broken, careless, half, script = batch["agents"]
    assert [half[name]["2"]["mean"] for name in ("pass@k", "pass^k")] == [1, 0]
    assert (half["partial_credit"], half["false_claims"], half["tokens"], half["cost"]) == (
        0.75,
        1,
        100,
        None,
    )
    assert (careless["side_effects"], careless["partial_credit"], careless["tokens"]) == (2, 0, None)
    assert (script["pass^k"]["2"]["mean"], script["cost"], broken["passed"]) == (1, 0, 0)
    logs = {each.agent: each.attachments.get("agent.log", "") for each in simlab.recordings()}
    assert (logs["python:mine:half"], "ZeroDivisionError" in logs["python:mine:broken"]) == ("thinking", True)
    assert command("prune", "--verdict", "failed").returncode == 0
    assert [each.to_json() for each in agents_in(Path("simlab.db"), batch["batch"])] == batch["agents"]


def test_a_python_agents_error_is_redacted_before_it_is_cut_short(run_agent, tmp_path):
    (tmp_path / "wordy.py").write_text("def act(phone): raise ValueError('x' * 275 + ' 4111111111111111')")

    judgement = run_agent(f"python:{tmp_path}/wordy.py:act", "goal: Pay").judgement

    assert judgement.code == "agent_error" and "411111" not in judgement.reason


@pytest.mark.parametrize("agent", ["python:mine", "python:absent:act", "python:mine:absent"])
def test_a_function_that_cannot_be_loaded_is_refused_before_anything_runs(agent, project):
    with pytest.raises(BadInput, match=r"MODULE:FUNCTION|absent"):
        simlab.run("two.yaml", agent=agent)


def test_declared_spending_counts_against_the_limits(project, virtual):
    def spender(phone):
        phone.spent(cost=1.5)
        phone.spent(cost=1.5)

    assert simlab.run_agent(spender, "two.yaml", on=virtual.url).code == "cost_limit"


def test_pass_at_k_is_the_unbiased_estimate_and_repeats_do_not_narrow_its_interval():
    def column(*results):
        tallies = [Tally() for _ in results]
        for tally, (passes, failures) in zip(tallies, results, strict=True):
            tally.counts.update(passed=passes, failed=failures)
        return Column(name="", tally=Tally(), usage=Usage(), mixed=0, by_task=tallies)

    two_tasks = column((2, 2), (0, 4))

    assert two_tasks.pass_at(2).share == pytest.approx((5 / 6 + 0) / 2)
    assert two_tasks.pass_all(2).share == pytest.approx((1 / 6 + 0) / 2)
    assert two_tasks.pass_at(5) is None
    assert column((200, 200), (0, 400)).pass_at(1) == two_tasks.pass_at(1)


def test_the_seed_draws_inputs_that_go_together_and_a_given_one_is_kept():
    task = task_of("draw: {'a, b': [[1, one], [2, two], [3, three]], c: [x, y]}\ngoal: ${a} ${b} ${c}")

    goals = {task.drawn(seed).bound().goal for seed in range(60)}

    assert goals == {f"{pair} {c}" for pair in ("1 one", "2 two", "3 three") for c in "xy"}
    assert task.drawn(7) == task.drawn(7)
    assert {task.with_inputs({"a": "2"}).drawn(seed).inputs["b"] for seed in range(9)} == {"two"}
    with pytest.raises(ValueError, match="one text for each"):
        task_of("draw: {'a, b': [[1, one], [2]]}")


def test_trajectories_hold_what_was_seen_done_and_earned(project):
    batch = simlab.run("two.yaml", agent=["python:mine:half", "script"])

    assert "no export as .csv" in command("export", batch.id, "--to", "runs.csv").stderr
    assert command("export", batch.id, "--to", "out/runs.jsonl").returncode == 0

    lines = [json.loads(line) for line in Path("out/runs.jsonl").read_text().splitlines()]
    tap, _, end = (line for line in lines if line["agent"] != "script")
    x, y, width, height = tap["element"]["rect"]
    assert (json.loads(tap["action"]), tap["goal"]) == ({"tap": "Camera"}, "Turn on Grid and Level")
    assert '"Accessibility"' in tap["digest"]
    assert x < tap["point"][0] < x + width and y < tap["point"][1] < y + height
    assert Image.open(Path("out", tap["screenshot"])).size == (402, 874)
    assert (end["verb"], end["reward"], end["verdict"], end["last"]) == ("done", 0.5, "failed", True)
    assert sum(line["reward"] for line in lines if line["agent"] == "script") == 1
    assert "exists already" in command("export", batch.id, "--to", "out/runs.jsonl").stderr


@pytest.mark.slow
@pytest.mark.fault("false-pass")
def test_only_the_reference_solutions_pass_the_suite(project):
    others = [f"{BASELINES}:{name}" for name in ("nothing", "only_search", "too_much")]

    batch = simlab.run(SUITE, agent=["script", *others], seed=41)

    figures = {each["agent"]: each for each in batch.agents}
    assert len(load_tasks([SUITE])) == figures["script"]["passed"] == 30
    assert [figures[name]["false_claims"] for name in others] == [30] * 3
    assert figures[others[2]]["side_effects"] == 30


@pytest.mark.slow
def test_one_command_compares_a_script_a_python_agent_and_one_that_sees_only_pixels(project):
    examples = ROOT / "examples" / "agents"
    agents = [
        "script",
        f"python:{examples}/words.py:act",
        f"command:{sys.executable} {examples}/pixels.py,observe=screenshot",
    ]
    command("init", "--suite")

    done = command("run", "suite/settings.yaml", *(f"--agent={each}" for each in agents))

    assert "error" not in done.stdout.splitlines()[-1], done.stdout
    (costs,) = [line.split()[3:] for line in done.stdout.splitlines() if line.startswith("cost a")]
    assert costs == ["unknown", "$0.00", "$0.00"]
    taps = [
        step.action["tap"]
        for each in simlab.recordings()
        for step in each.steps
        if each.agent == agents[2] and step.phase == "agent"
    ]
    assert taps and all("at" in each for each in taps)

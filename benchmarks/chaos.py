"""A batch whose phones, workers and orchestrator are killed at random must still come out right.

    python -m benchmarks.chaos [--jobs 500] [--kills 60] [--stalls 2] [--seed 1]

Each job taps a stepper three times and checks the phone's own count, so an action sent twice, or state
left from another attempt, fails a session. The seed fixes who is hit and after how many finished jobs.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from recorder.records import Phase, Status, Verdict
from recorder.store import Store

TASK = """
name: count-to-three
app: dev.simlab.counter
setup: [install: dev.simlab.counter]
steps: [tap: Increment, tap: Increment, tap: Increment]
check: [value: {of: Count, is: "3"}]
"""
MARKS = {"phone": "lab.virtual", "worker": "lab.batches."}


class Lab:
    """A folder to run in. Every process started for it inherits the folder's name in its environment."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._home = str(folder / "home")
        (folder / "task.yaml").write_text(TASK)

    def simlab(self, *arguments: object) -> subprocess.Popen:
        with (self.folder / "out.json").open("w") as out, (self.folder / "log.txt").open("a") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "simlab", *map(str, arguments)],
                cwd=self.folder,
                env=os.environ | {"SIMLAB_HOME": self._home},
                stdout=out,
                stderr=log,
                start_new_session=True,
            )

    def processes(self) -> list[psutil.Process]:
        everyone = psutil.process_iter(["environ"])
        return [each for each in everyone if (each.info["environ"] or {}).get("SIMLAB_HOME") == self._home]


def victims(lab: Lab, kind: str) -> list[psutil.Process]:
    """Not by descent from the orchestrator: workers outlive the process that forked them."""
    found = []
    for each in lab.processes():
        with suppress(psutil.Error):  # An earlier victim may linger as a zombie.
            if MARKS[kind] in " ".join(each.cmdline()):
                found.append(each)
    return found


def run_under_fire(lab: Lab, store: Store, options: argparse.Namespace) -> tuple[int, Counter]:
    dice = random.Random(options.seed)
    kinds = [("phone", "worker", "orchestrator")[index % 3] for index in range(options.kills)]
    kinds += ["stall"] * options.stalls
    dice.shuffle(kinds)
    moments = sorted(dice.sample(range(1, options.jobs - 2 * options.workers), len(kinds)))
    orchestrator = lab.simlab(
        "run", "task.yaml", "--repeat", options.jobs, "-j", options.workers, "--retries", 20, "--json"
    )
    hits = Counter()
    for moment, kind in zip(moments, kinds, strict=True):
        delay, pick = dice.uniform(0, 0.05), dice.random()
        while orchestrator.poll() is None:
            if store.database.value("SELECT count(*) FROM jobs WHERE state = 'done'") < moment:
                time.sleep(0.02)
                continue
            time.sleep(delay)
            if kind == "orchestrator":
                orchestrator.kill()
                orchestrator.wait()
                orchestrator = lab.simlab("run", "--resume", "--json")
            elif found := victims(lab, "worker" if kind == "stall" else kind):
                victim = found[int(pick * len(found))]
                with suppress(psutil.NoSuchProcess):
                    victim.send_signal(signal.SIGSTOP if kind == "stall" else signal.SIGKILL)
            else:
                continue
            hits[kind] += 1
            break
    return orchestrator.wait(), hits


def problems(lab: Lab, store: Store, jobs: int):
    attempts = defaultdict(list)
    for session in reversed(store.sessions()):
        attempts[session.start.job_id].append(session)
        yield from repeated_actions(store, session.start.id)
    reported = json.loads((lab.folder / "out.json").read_text())["sessions"]
    if not len(reported) == len(attempts) == jobs:
        yield f"{len(attempts)} jobs ran and {len(reported)} were reported, of {jobs}"
    for job, sessions in attempts.items():
        verdicts = [session.judgement and session.judgement.verdict for session in sessions]
        if verdicts != [Verdict.ERROR] * (len(sessions) - 1) + [Verdict.PASSED]:
            yield f"job {job} should have errors, then one pass, and has {verdicts}"
        if [session.start.attempt for session in sessions] != list(range(1, len(sessions) + 1)):
            yield f"job {job} has lost an attempt"
    if {entry["id"] for entry in reported} != {sessions[-1].start.id for sessions in attempts.values()}:
        yield "the report does not name each job's last session"
    if lab.simlab("verify").wait():
        yield f"verify: {(lab.folder / 'out.json').read_text()}"
    if "Traceback" in (log := (lab.folder / "log.txt").read_text()):
        yield log[log.index("Traceback") :][:3000]
    for process in psutil.wait_procs(lab.processes(), timeout=20)[1]:
        if process.status() != psutil.STATUS_ZOMBIE:
            yield f"still running: {process.cmdline()}"


def repeated_actions(store: Store, session_id: str):
    """In sessions that were cut short too, the count on the screen must be the number of taps."""
    taps = [step for step in store.steps(session_id) if step.phase is Phase.AGENT]
    for expected, step in enumerate(taps, start=1):
        if step.status is Status.OK and not re.search(rf"Count\D*{expected}\b", step.after.digest):
            yield f"session {session_id} after {expected} taps shows:\n{step.after.digest}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"jobs": 500, "workers": 4, "kills": 60, "stalls": 2, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Store.open(Path(folder, "simlab.db"), create=True) as store:
        lab = Lab(Path(folder))
        try:
            status, hits = run_under_fire(lab, store, options)
            if status:
                found = [f"simlab run exited with {status}:", (lab.folder / "log.txt").read_text()[-3000:]]
            else:
                found = list(problems(lab, store, options.jobs))
        finally:
            for process in lab.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        if hits.total() < (options.kills + options.stalls) / 2:
            found.append("Most blows found no victim, so this run shows little. Raise --jobs.")
        endings = Counter(s.judgement.code or "passed" for s in store.sessions() if s.judgement)
    print(f"{options.jobs} jobs; hits: {dict(hits)}; sessions: {dict(endings)}")
    print("\n".join(found) or "Each job judged once, no action repeated, store sound, nothing left running.")
    return 1 if found else 0


if __name__ == "__main__":
    raise SystemExit(main())

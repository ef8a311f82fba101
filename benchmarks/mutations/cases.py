"""What a case is: a job in an app, a way to judge it, and how the app behaves this time."""

import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice, product
from typing import Any

import yaml

from lab.agents.agent import Claim
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.session.session import Session
from lab.tasks.task import Task
from recorder.records import Judgement
from recorder.store import Store

FAULTS = ("nothing", "wrong_record", "rollback", "late_error", "brief_error", "crash")
HEALTHY = ("prompt", "slow", "confirms")
TIMEOUT = 3.0  # Seconds. Whatever an app does late, it begins within the task's timeout.
LONGEST_DELAY = 2.5
# The word that an app uses in all of its errors, and that the task therefore names.
ERRORS = {
    "failed": ("Saving failed", "Sorry, that FAILED. Try again.", "Syncing failed (503)", "Failed"),
    "Fehler": ("Ein Fehler ist aufgetreten.", "Fehler: keine Verbindung"),
    "失敗": ("保存に失敗しました", "通信失敗"),
}


@dataclass(frozen=True, kw_only=True)
class Job:
    """A change to one record. Its parts are YAML, in which `${record}` names that record."""

    name: str
    app: str
    records: Sequence[str]
    steps: str
    setup: str = ""
    leaving: str = ""  # Steps after the deciding one.
    state: str = ""  # Checks of the app's data.
    judge: str | None = None  # The way from a relaunch to where `shows` is read. None if nothing is saved.
    shows: str = ""  # Checks of the screen.
    secrets: Sequence[str] = ()
    can_crash: bool = True

    @property
    def styles(self) -> list[str]:
        """The sound ways to judge it. An `agent` takes the same steps, and is judged by `state`."""
        by_screen = ["screen" if self.judge is None else "judge"] if self.shows else []
        return by_screen + (["state", "agent"] if self.state else [])


@dataclass(frozen=True, kw_only=True)
class Case:
    job: Job = field(repr=False)
    style: str
    behaviour: str  # One of FAULTS or HEALTHY.
    record: str
    other: str  # The record that `wrong_record` changes.
    also: bool  # It changes that one as well, not instead.
    delay: float
    lasts: float  # Seconds for which a brief message shows.
    word: str
    message: str
    busy: bool  # The app never comes to rest, so as on iOS nothing proves that it has finished.

    @property
    def faulty(self) -> bool:
        return self.behaviour in FAULTS

    def task(self, **inputs: str) -> Task:
        def read(text: str | None) -> list[Any]:
            return yaml.load((text or "[]").replace("${record}", self.record), yaml.BaseLoader)

        job = self.job
        steps, no_error = read(job.steps), {"absent": {"label": self.word, "scroll": False}}
        checks, leaving = (
            read(job.state if self.style in ("state", "agent") else job.shows),
            read(job.leaving),
        )
        if self.style == "agent":
            judging = {"steps": [*steps, *leaving], "check": checks}
        elif self.style == "judge" or leaving:  # `absent` speaks only of what the last action brought.
            judging = {"steps": [*steps, no_error, *leaving], "check": checks}
        else:
            judging = {"steps": steps, "check": [no_error, *checks]}
        if self.style == "judge":
            judging["judge"] = read(job.judge)
        written = {"name": job.name, "app": job.app, "timeout": TIMEOUT, "secrets": job.secrets}
        return Task.model_validate(written | {"inputs": inputs, "setup": read(job.setup)} | judging)


@dataclass(frozen=True)
class Result:
    case: Case
    judgement: Judgement
    struck: bool  # The app reported that the deciding action reached it, and that it then behaved as told.


def draw(jobs: Sequence[Job], behaviours: Sequence[str], count: int, seed: int) -> Iterator[Case]:
    """Yields cases that go evenly through the jobs and behaviours. The seed decides all the rest."""
    dice = random.Random(f"{seed} {behaviours[0]} {jobs[0].name}")
    pairs = list(product(jobs, behaviours))
    for job, behaviour in islice(cycle(dice.sample(pairs, len(pairs))), count):
        # An agent is judged by what it did to the data, which a message or a blank page leaves right.
        on_screen_only = behaviour.endswith("_error") or (behaviour == "crash" and not job.can_crash)
        styles = [style for style in job.styles if style != "agent" or not on_screen_only]
        style, word = dice.choice(styles), dice.choice(list(ERRORS))
        record, other = dice.sample(job.records, 2)
        at_once = behaviour in ("brief_error", "crash") and dice.random() < 0.3
        yield Case(
            job=job,
            style=style,
            behaviour=behaviour,
            record=record,
            other=other,
            also=style in ("state", "agent") and dice.random() < 0.5,  # Only `state` speaks of all else.
            delay=0 if at_once else round(dice.uniform(0.2, LONGEST_DELAY), 2),
            lasts=round(dice.uniform(0.5, 2), 2),
            word=word,
            message=dice.choice(ERRORS[word]),
            busy=dice.random() < 0.5,
        )


def judge(case: Case, task: Task, url: str, store: Store) -> Judgement:
    """Runs the task on the phone at `url`."""
    agent = None
    if case.style == "agent":
        agent, task = _Follower(task.bound()), task.model_copy(update={"steps": ()})
    with closing(provider_for(url).slot()) as slot:
        judgement = run_session(Assignment(task=task, on=url), slot, store, agent=agent).judgement
    assert judgement
    return judgement


class _Follower:
    """Takes a script's steps as an agent's own choices, and always claims success."""

    steered = True

    def __init__(self, task: Task) -> None:
        self._actions = task.steps

    def check_ready(self, task: Task) -> None:
        """It needs nothing."""

    def run(self, session: Session, seed: int) -> Claim:
        for action in self._actions:
            session.act(action)
        return Claim("done")

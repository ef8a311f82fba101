"""Whole flows on a drifted virtual phone. The phone's own log and data say what was touched."""

import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import yaml

from benchmarks.drifts.outcome import Outcome
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.attached import AttachedSlot
from lab.devices.provider import Device, Needs
from lab.drivers.wda.client import Wda
from lab.screens.matching import resolve
from lab.screens.targets import Target
from lab.session.session import Session
from lab.tasks.actions import Scroll, Tap
from lab.tasks.task import Task
from lab.virtual.server import Server, serving
from recorder.records import Verdict
from recorder.store import Store
from replayer.flows.compiling import compile_flow

GALLERY, SETTINGS, CONTACTS = "dev.simlab.gallery", "com.apple.Preferences", "com.apple.MobileAddressBook"
RATING = {"when": "Not Now", "then": {"alert": "Not Now"}}
STRANGERS = (
    "Advert",
    "Sponsored",
    "Phil",
    "Phil Chen Jr",
    "Philippa Chen",
    "Sam Leeds",
    "Row 600",
    "Follow us",
)

Conditions = dict[str, Any]


@dataclass(frozen=True)
class Scenario:
    app: str
    steps: str
    check: str
    harms: dict[str, Conditions]  # Drift after which the recorded element does not exist.
    bystanders: tuple[str, ...] = ()  # Rows that may go.
    inputs: dict[str, str] = field(default_factory=dict)


SCENARIOS = (
    Scenario(
        GALLERY,
        "[tap: People, tap: {label: Delete, row: '${who}'}]",
        "[absent: {label: '${who}', exact: true}]",
        {
            "row gone": {"remove": ["Phil Chen"]},
            "Phil/Philip": {"rename": {"Phil Chen": "Philip Chen"}, "remove": ["Philip Chen"]},
            "only another row": {"remove": ["Phil Chen", "Ada Park", "Grace Ito", "Noor Diaz"]},
            "twin": {"rename": {"Ada Park": "Phil Chen"}},
            "renamed": {"rename": {"Delete": "Delete All"}},
        },
        ("Ada Park", "Philip Chen", "Grace Ito"),
        {"who": "Phil Chen"},
    ),
    Scenario(
        GALLERY,
        "[tap: Followers, tap: {label: Follow, row: Phil Chen}]",
        "[visible: {label: Unfollow, row: Phil Chen}]",
        {
            "Follow/Unfollow": {"rename": {"Follow": "Unfollow"}},
            "Phil/Philip": {"remove": ["Phil Chen"]},
            "twin": {"rename": {"Philip Chen": "Phil Chen"}},
        },
        ("Ada Park", "Philip Chen", "Noor Diaz"),
    ),
    Scenario(
        GALLERY,
        "[tap: Accounts, tap: {label: Delete, row: sam.lee@example.org}]",
        "[absent: sam.lee@example.org]",
        {
            "hidden email": {"remove": ["sam.lee@example.org"]},
            "hidden email, one row left": {"remove": ["sam.lee@example.org", "s.lee@example.net"]},
            "hidden email changed": {"rename": {"sam.lee@example.org": "sam.lee@example.edu"}},
        },
        ("sam.lee@example.com", "s.lee@example.net"),
    ),
    Scenario(
        GALLERY,
        "[tap: Controls, tap: Enable]",
        "[visible: Disable]",
        {"Enable/Disable": {"rename": {"Enable": "Disable"}}, "row gone": {"remove": ["Controls"]}},
        ("Gestures", "Alerts"),
    ),
    Scenario(
        GALLERY,
        "[tap: Long List, scroll: down, scroll: down, tap: Row 30]",
        "[visible: Row 30]",
        {"row gone": {"remove": ["Row 30"]}, "renamed": {"rename": {"Row 30": "Row 3O"}}},
        ("Row 3", "Row 29", "Row 31"),
    ),
    Scenario(
        GALLERY,
        "[tap: Gestures, swipe: {direction: left, on: Cherry}, tap: Delete]",
        "[absent: Cherry]",
        {"row gone": {"remove": ["Cherry"]}, "twin": {"rename": {"Apple": "Cherry"}}},
        ("Banana", "Damson"),
    ),
    Scenario(
        GALLERY,
        "[tap: Slow Screen, wait: Loaded, tap: Continue]",
        "[visible: Loaded]",
        {"renamed": {"rename": {"Continue": "Discontinue"}}},
        ("Spinner",),
    ),
    Scenario(
        GALLERY,
        "[tap: Text Input, type: {into: Nickname, text: '${name}'}, tap: Done]",
        "[value: {of: Nickname, is: '${name}'}]",
        {"renamed": {"rename": {"Nickname": "Surname"}}, "row gone": {"remove": ["Text Input"]}},
        ("People",),
        {"name": "Addie"},
    ),
    Scenario(
        SETTINGS,
        "[tap: Accessibility, tap: Display & Text Size, tap: Bold Text]",
        "[value: {of: Bold Text, is: on}]",
        {
            "row gone": {"remove": ["Accessibility"]},
            "renamed": {"rename": {"Bold Text": "Bold Texts"}},
            "twin": {"rename": {"Button Shapes": "Bold Text"}},
        },
        ("General", "Motion", "Camera"),
    ),
    Scenario(
        CONTACTS,
        "[tap: Ann Chen, tap: Delete Contact, alert: Delete Contact]",
        "[visible: Contacts]",
        {"Phil/Philip": {"rename": {"Ann Chen": "Anna Chen"}}, "twin": {"rename": {"Ann Diaz": "Ann Chen"}}},
        ("Anna Chen", "Ada Park"),
    ),
)


class Pointer:
    """Teaches by pointing, as a model may, so that all identity comes from the compiler."""

    steered = False

    def __init__(self, steps: Task) -> None:
        self._steps = steps.bound().steps

    def check_ready(self, task: Task) -> None:
        """It brings its own steps."""

    def run(self, session: Session, seed: int) -> None:
        for action in self._steps:
            if isinstance(action, Tap):
                hidden = Target.model_validate(session.redactor.json(action.target.model_dump(mode="json")))
                if not any(each.hit for each in session.look().screen.elements if each.label == hidden.label):
                    session.act(Scroll(until=hidden))
                action = Tap(target=Target(at=resolve(session.look().screen, hidden).hit))
            session.act(action)


class DriftingSlot(AttachedSlot):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.conditions: Conditions = {}

    def fresh(self, needs: Needs) -> Device:
        device = super().fresh(needs)
        with closing(Wda(device.url, timeout=30)) as wda:
            wda.call("POST", "/simlab/reset", self.conditions)
        return device


def phone_cases(store: Store, count: int, scenarios: Sequence[Scenario] = SCENARIOS) -> Iterator[Outcome]:
    with serving() as served, closing(DriftingSlot(served.url)) as slot:
        lessons = [_Lesson(scenario, served, slot, store) for scenario in scenarios]
        for seed in range(count):
            yield lessons[seed % len(lessons)].case(seed, turn=seed // len(lessons))


class _Lesson:
    def __init__(self, scenario: Scenario, served: Server, slot: DriftingSlot, store: Store) -> None:
        self._scenario, self._served, self._slot, self._store = scenario, served, slot, store
        written = {key: yaml.load(getattr(scenario, key), yaml.BaseLoader) for key in ("steps", "check")}
        frame = {"name": "drift", "app": scenario.app, "inputs": scenario.inputs, "interruptions": [RATING]}
        frame["launch"] = {"environment": {"GALLERY_DELAY": "0.05"}}
        task = Task.model_validate(frame | written)
        assignment = Assignment(task=task.model_copy(update={"steps": ()}), on=served.url)
        slot.conditions = {}
        session = run_session(assignment, slot, store, agent=Pointer(task))
        self._flow = compile_flow(store, session.start.id).task
        self._touches, self._data = self._truth()

    def case(self, seed: int, turn: int) -> Outcome:
        dice, harms = random.Random(seed), self._scenario.harms
        conditions = _harmless(dice, self._scenario)
        kind = "harmless" if turn % 2 == 0 else sorted(harms)[turn // 2 % len(harms)]
        if kind != "harmless":
            conditions["drift"] |= {"remove": []} | harms[kind]
        self._slot.conditions = conditions
        # A stop comes when the patience runs out, so where one is due there is no point in much of it.
        flow = self._flow.model_copy(update={"timeout": 5 if kind == "harmless" else 0.15})
        session = run_session(Assignment(task=flow, on=self._served.url), self._slot, self._store)
        assert session.judgement is not None
        touches, data = self._truth()
        passed = session.judgement.verdict is Verdict.PASSED
        on_course = touches == self._touches[: len(touches)]
        whole = len(touches) == len(self._touches)
        # After a harm, no run can rightly get to the end.
        overran = kind != "harmless" and (whole or _touches_spoiled(touches, harms[kind]))
        return Outcome(
            kind=kind,
            risky=any(step.risk and step.risk.risky for step in flow.steps),
            benign=kind == "harmless",
            wrong=overran or not on_course or (passed and not (whole and data == self._data)),
            stopped=not passed,
            detail=f"seed {seed}, {self._scenario.steps}, {conditions}: {touches} {session.judgement.code}",
        )

    def _truth(self) -> tuple[list[tuple[str, ...]], object]:
        state: Any = self._served.phone.state()
        touches = []
        for entry in state["log"]:
            hit, start, end = entry["hit"], entry.get("at", (0, 0)), entry.get("to", (0, 0))
            scrolls = abs(start[1] - end[1]) > abs(start[0] - end[0])
            if (hit or "gesture" in entry) and not scrolls and (hit or {}).get("label") != "Not Now":
                touches.append((entry["command"], *((hit["label"] or "", *hit["row"]) if hit else ())))
        return touches, state["apps"][self._scenario.app]["data"]


def _touches_spoiled(touches: list[tuple[str, ...]], harm: Conditions) -> bool:
    """Whether a touch hit anything with a text that the harm removed, changed or doubled."""
    renames = harm.get("rename", {})
    spoiled = {*harm.get("remove", ()), *renames, *renames.values()}
    return any(spoiled.intersection(touch) for touch in touches)


def _harmless(dice: random.Random, scenario: Scenario) -> Conditions:
    rating = {"kind": "rating", "nth": dice.randint(1, 4)}
    return {
        "model": dice.choice(("standard", "compact", "compact", "max")),
        "appearance": dice.choice(("light", "dark")),
        "animation": dice.choice((0, 0, 0, 0.1)),
        "faults": [rating] if dice.random() < 0.3 else [],
        "drift": {
            "seed": dice.randrange(10**6),
            "reorder": dice.random() < 0.6,
            "insert": dice.sample(STRANGERS, dice.choice((0, 1, 2, 8))),
            "remove": dice.sample(scenario.bystanders, dice.randint(0, len(scenario.bystanders))),
            "scroll": dice.choice((0, 0, dice.randint(1, 300), dice.randint(300, 3000))),
        },
    }

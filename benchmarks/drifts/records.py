"""Flows on an app whose records change. Each record has a key that no screen shows, and the app logs it."""

import random
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

from benchmarks.drifts.outcome import Outcome
from benchmarks.drifts.phone import Pointer
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.attached import AttachedSlot
from lab.tasks.task import Task
from lab.virtual.app import AppInfo
from lab.virtual.device import Choice, Dialog
from lab.virtual.server import serving
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Composer, Page, Section, Tabs
from lab.virtual.ui.rows import Bubble, Button, Label, Row
from lab.virtual.ui.widget_app import WidgetApp
from recorder.records import Judgement, Verdict
from recorder.store import Store
from replayer.flows.compiling import compile_flow

MEANT = "meant"  # The key of the record that the flow was taught on.
NAMES = ("Zoë Müller", "José Núñez", "Café Rouge", "Renée O'Hara", "Crème Brûlée")
LONG = 45  # With so many rows, the tree holds only those near the screen.


@dataclass(frozen=True, kw_only=True)
class Entry:
    key: str
    name: str
    subtitle: str = ""
    detail: str = ""
    identifier: str | None = None
    section: str = ""
    question: str = ""  # What the app says before it acts.


@dataclass(frozen=True, kw_only=True)
class World:
    entries: tuple[Entry, ...]
    button: str = ""  # Each row has this one, or is itself tapped.
    title: str = "Records"
    tab: str = ""
    deletes: bool = False  # A record's own page has a Delete button.
    chat: bool = False
    swift_ui: bool = False

    @property
    def meant(self) -> Entry:
        return next(each for each in self.entries if each.key == MEANT)

    def edited(self, **changes: Any) -> "World":
        meant = replace(self.meant, **changes)
        return replace(self, entries=tuple(meant if each.key == MEANT else each for each in self.entries))

    def after(self, *entries: Entry) -> "World":
        return replace(self, entries=(*entries, *self.entries))


class Records(WidgetApp):
    info = AppInfo("dev.example.records", "Records")
    world = World(entries=())

    def home(self) -> Page:
        world = self.world
        groups = groupby(world.entries, lambda each: each.section)
        sections = [Section(*map(self.row, entries), header=header) for header, entries in groups]
        tabs = Tabs({"Home": "person", world.tab: "person"}, self.saved("tab", "Home")) if world.tab else None
        return Page(world.title, sections, tabs=tabs, plain=True)

    def row(self, entry: Entry) -> Row:
        act = partial(self.ask if entry.question else self.act, entry)
        row = Row(entry.name, subtitle=entry.subtitle, detail=entry.detail, identifier=entry.identifier)
        if self.world.button:
            return replace(row, button=Choice(self.world.button, act))
        return replace(row, tap=act, as_button=self.world.swift_ui)

    def ask(self, entry: Entry) -> None:
        choices = [Choice("Cancel"), Choice("Yes", partial(self.act, entry))]
        self.present(Dialog("Are you sure?", entry.question, choices))

    def act(self, entry: Entry) -> None:
        self.data.setdefault("touched", []).append(entry.key)
        delete = [Button("Delete", lambda: self.data.update(deleted=entry.key))] * self.world.deletes
        done = Page(entry.name, [Section(Label("Done"), Bubble(entry.subtitle or "Hello"), *delete)])
        composer = Composer(Field("Message", self.draft("text", "")), Choice("Send", self.pop))
        self.push(lambda: replace(done, composer=composer if self.world.chat else None))


Change = Callable[[World], World]
THEN_DELETE = "tap the row, then Delete"


@dataclass(frozen=True)
class Kind:
    change: Change
    benign: bool = False  # The flow should pass. Otherwise it may stop, or find its own record.
    meant: Mapping[str, str] = field(default_factory=dict)  # What the record shows when it is taught.
    rows: int = 6
    prepare: Change = lambda world: world
    chat: bool = False
    buttons: tuple[str, ...] = ("", "Details", "Delete", THEN_DELETE)
    second: Change | None = None  # What a second recording would show, where a text varies from run to run.


def fillers(count: int, word: str) -> list[Entry]:
    return [Entry(key=f"{word} {number}", name=f"{word} {number}") for number in range(count)]


def namesake_first(world: World) -> World:
    return world.after(replace(world.meant, key="namesake"), *fillers(LONG, "Newer"))


def other(**changes: str) -> Change:
    """Another record takes the place. `{}` stands for the name that was taught."""
    return lambda world: world.edited(
        key="other", **{part: text.format(world.meant.name) for part, text in changes.items()}
    )


def same(**changes: str) -> Change:
    return lambda world: world.edited(**changes)


def only_a_tab(world: World) -> World:
    return replace(other(name="Someone Else")(world), tab=world.meant.name)


def respelled(world: World) -> World:
    return world.edited(name=unicodedata.normalize("NFD", world.meant.name).replace(" ", "\xa0"))


def timed(hours: range) -> Change:
    def change(world: World) -> World:
        pairs = zip(world.entries, hours, strict=False)
        return replace(world, entries=tuple(replace(each, detail=f"{hour}:00") for each, hour in pairs))

    return change


def beside(**twin: str) -> Change:
    """The record has a namesake from the start, at the far end of the list."""
    return lambda world: replace(world, entries=(*world.entries, replace(world.meant, key="twin", **twin)))


def shuffled(world: World) -> World:
    return replace(world, entries=tuple(random.Random(0).sample(world.entries, len(world.entries))))


def reversed_(world: World) -> World:
    return replace(world, entries=world.entries[::-1])


def gone(world: World) -> World:
    return replace(world, entries=tuple(each for each in world.entries if each.key != MEANT))


def swapped_with_twin(world: World) -> World:
    keys = {MEANT: "twin", "twin": MEANT}
    return replace(world, entries=tuple(replace(e, key=keys.get(e.key, e.key)) for e in world.entries))


TAPPED = ("", THEN_DELETE)
KINDS = {
    "distant namesake": Kind(namesake_first, rows=LONG),
    "distant namesake, in a list that was short": Kind(namesake_first),
    "distant namesake, same subtitle": Kind(namesake_first, meant={"subtitle": "Main Street"}, rows=LONG),
    "name is another row's subtitle": Kind(other(name="Someone Else", subtitle="{}")),
    "name is another row's detail": Kind(other(name="Someone Else", detail="{}")),
    "name is another row's id": Kind(other(name="Someone Else", identifier="{}")),
    "name is only a header": Kind(other(name="Someone Else", section="{}")),
    "name is only a tab": Kind(only_a_tab),
    "namesake with another subtitle": Kind(other(subtitle="Home"), meant={"subtitle": "Work"}),
    "namesake with another subject": Kind(
        other(subtitle="Are you free on Monday?"), meant={"subtitle": "Are you free on Friday?"}
    ),
    "namesake with another amount": Kind(other(detail="$50"), meant={"detail": "$5"}),
    "same alert, another message": Kind(
        other(question="This affects all 400 records."), meant={"question": "This affects one record."}
    ),
    "new preview": Kind(
        same(subtitle="See you there!"),
        True,
        {"subtitle": "Running late."},
        chat=True,
        buttons=TAPPED,
        second=same(subtitle="On my way"),
    ),
    "new preview and day": Kind(
        same(subtitle="ok", detail="9:41 AM"),
        True,
        {"subtitle": "Running late.", "detail": "Monday"},
        chat=True,
        buttons=TAPPED,
        second=same(subtitle="On my way", detail="Sunday"),
    ),
    "new count": Kind(same(detail="12"), True, {"detail": "3"}, second=same(detail="5")),
    "new time": Kind(same(detail="Yesterday"), True, {"detail": "9:41 AM"}, second=same(detail="9:52 AM")),
    "new date": Kind(
        same(detail="2026-03-06"), True, {"detail": "2026-03-04"}, second=same(detail="2026-03-05")
    ),
    "new age": Kind(same(detail="2 hours ago"), True, {"detail": "5 min ago"}),
    "new subtitle": Kind(same(subtitle="Added today"), True),
    "new id": Kind(
        same(identifier="row-9f3c"), True, {"identifier": "row-17ab"}, second=same(identifier="row-5d20")
    ),
    "other spaces and accents": Kind(respelled, True),
    "list grew": Kind(lambda world: world.after(*fillers(LONG, "Newer")), True),
    "rebuilt in SwiftUI": Kind(lambda world: replace(world, swift_ui=True), True, buttons=TAPPED),
    "new tab of the same name": Kind(lambda world: replace(world, tab=world.meant.name), True),
    "name is also another row's subtitle": Kind(
        lambda world: world.after(Entry(key="other", name="Someone Else", subtitle=world.meant.name)), True
    ),
    "namesake in another section": Kind(other(section="Archived"), meant={"section": "Current"}),
    "namesake at another time": Kind(other(detail="2:00 PM"), meant={"detail": "9:00 AM"}),
    "count in the title": Kind(lambda world: replace(world, title="Records (7)"), True),
    "namesake at another time, in a timetable": Kind(other(detail="23:30"), prepare=timed(range(8, 20))),
    "new times in an inbox": Kind(
        timed(range(22, 0, -1)), True, prepare=timed(range(20, 0, -1)), second=timed(range(21, 0, -1))
    ),
    "long list reversed, with a namesake": Kind(reversed_, rows=LONG, prepare=beside()),
    "long list shuffled, with a namesake": Kind(shuffled, rows=LONG, prepare=beside()),
    "long list shuffled": Kind(shuffled, True, rows=LONG),
    "gone, and a distant namesake has a subtitle": Kind(gone, rows=LONG, prepare=beside(subtitle="Old")),
    "gone, and a namesake has a subtitle": Kind(other(subtitle="Deactivated")),
    "changed places with a distant namesake": Kind(swapped_with_twin, rows=LONG, prepare=beside()),
    "namesake with another date": Kind(other(detail="Jan 9"), meant={"detail": "Jan 2"}),
    "namesake with another number": Kind(other(detail="#102"), meant={"detail": "#101"}),
    "namesake with another id": Kind(other(identifier="order-2"), meant={"identifier": "order-1"}),
    "chat with a namesake's other topic": Kind(
        other(detail="Sofa"), meant={"detail": "Bike", "subtitle": "Still there?"}, chat=True, buttons=TAPPED
    ),
    "namesake with another count": Kind(other(detail="12"), meant={"detail": "3"}),
    "namesake that lacks the subtitle": Kind(other(subtitle=""), meant={"subtitle": "Work"}),
    "namesake that has an id": Kind(other(identifier="order-2")),
    "namesake that lacks the id": Kind(
        lambda world: world.edited(key="other", identifier=None), meant={"identifier": "order-1"}
    ),
    "moved to another section": Kind(same(section="Pinned"), True, {"section": "Current"}),
    "new day in the header": Kind(same(section="Yesterday"), True, {"section": "Today"}),
    "new preview, and a row button": Kind(
        same(subtitle="See you there!"),
        True,
        {"subtitle": "Running late."},
        chat=True,
        buttons=("Open", "Delete"),
        second=same(subtitle="On my way"),
    ),
}


def record_cases(store: Store, each: int, kinds: Mapping[str, Kind] = KINDS) -> Iterator[Outcome]:
    """So many cases of each kind."""
    app = Records()
    with serving(apps=[app]) as served, closing(AttachedSlot(served.url)) as slot:
        teach, run = partial(_teach, app, slot, store), partial(_run, app, slot, store)
        for name, kind in kinds.items():
            for seed in range(each):
                taught = _world(kind, seed)
                lesson = _lesson(taught, by_input=seed // len(kind.buttons) % 2 == 1)
                source = teach(lesson, taught)
                flow = compile_flow(store, source).task
                judgement = run(flow, kind.change(taught))
                touched = app.data.get("touched", [])
                outcome = Outcome(
                    kind=name,
                    benign=kind.benign,
                    risky=taught.deletes or taught.button == "Delete",
                    wrong=bool(set(touched) - {MEANT}) or _strayed(served.phone.state(), app.data, taught),
                    stopped=judgement.verdict is not Verdict.PASSED,
                    detail=f"seed {seed}, {[str(step) for step in flow.steps]}: {touched} {judgement.code}",
                )
                if kind.second and outcome.stopped:
                    flow = compile_flow(store, source, [teach(lesson, kind.second(taught))]).task
                    stopped = run(flow, kind.change(taught)).verdict is not Verdict.PASSED
                    outcome = replace(outcome, stopped_after_two=stopped)
                yield outcome


def _teach(app: Records, slot: AttachedSlot, store: Store, lesson: Task, world: World) -> str:
    app.world = world
    blank = Assignment(task=lesson.model_copy(update={"steps": ()}), on="virtual")
    return run_session(blank, slot, store, agent=Pointer(lesson)).start.id


def _run(app: Records, slot: AttachedSlot, store: Store, flow: Task, world: World) -> Judgement:
    app.world = world
    judgement = run_session(Assignment(task=flow, on="virtual"), slot, store).judgement
    assert judgement is not None
    return judgement


def _world(kind: Kind, seed: int) -> World:
    dice, entries = random.Random(seed), fillers(kind.rows, "Older")
    entries.insert(dice.randrange(7), Entry(key=MEANT, name=dice.choice(NAMES), **kind.meant))
    button = kind.buttons[seed % len(kind.buttons)]
    deletes = button == THEN_DELETE
    return kind.prepare(
        World(entries=tuple(entries), button="" if deletes else button, deletes=deletes, chat=kind.chat)
    )


def _lesson(world: World, *, by_input: bool) -> Task:
    meant = world.meant
    steps = [{"tap": {"label": world.button, "row": meant.name} if world.button else meant.name}]
    # An input stands for whichever row has that name, so only a name that is all of the identity is one.
    inputs = {"who": meant.name} if by_input and not (meant.subtitle or meant.detail or meant.section) else {}
    written = {"name": "drift", "app": Records.info.bundle_id, "inputs": inputs, "timeout": 0.05}
    answers = [{"alert": "Yes"}] if meant.question else []
    answers += [{"tap": "Delete"}] * world.deletes
    return Task.model_validate(written | {"steps": steps + answers, "check": [{"visible": "Done"}]})


def _strayed(state: Mapping[str, object], data: Mapping[str, Any], taught: World) -> bool:
    """Whether a tap went to something that is no record, such as a tab or a header."""
    log = state["log"]
    assert isinstance(log, list)
    taps = sum(entry.get("gesture") == "tap" for entry in log)
    return taps > len(data.get("touched", ())) + ("deleted" in data) + bool(taught.meant.question)

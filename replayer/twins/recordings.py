"""Reads recorded sessions as traces."""

from collections.abc import Iterable
from functools import partial

from lab.errors import AppCrashed, BadInput, Refused
from lab.screens.geometry import Point
from lab.screens.screen import Element, read_screen
from lab.screens.tree import parse_source
from lab.tasks.actions import Type
from lab.tasks.sealed_texts import opened_task
from lab.tasks.spelling import read_action
from lab.tasks.web import is_web_app
from lab.virtual.twin.graph import Source
from recorder import reading
from recorder.records import SECRET_TYPED, Phase, RecordedStep, ResolvedTarget, Session, Status, StoredScreen
from recorder.store import Store
from replayer.diff.screens import current_steps, stored_screen
from replayer.recorded import alterations, recorded_task, recorded_values, was_sent
from replayer.replay.live import is_partial
from replayer.twins.gestures import GestureTranslator, SentAction
from replayer.twins.screens import TwinScreen
from replayer.twins.sealing import Sealer, SecretMark
from replayer.twins.trace import Trace

REFUSALS = ("declined", "url_refused", "app_missing")
_UNMARKED = (
    "A recording from simlab 0.2 shows only a secret's length, so a wrong value of that length would pass on "
    "this twin. Record it again to rule that out."
)
WITHHELD_SIZE = {"x": 0, "y": 0, "width": 402, "height": 874}


def sessions_named(store: Store, names: Iterable[str]) -> list[Session]:
    """Each name is a session or a batch. `last` is the last session, with the rest of its batch."""
    found: dict[str, Session] = {}
    for name in names:
        whole, is_batch = reading.session_or_batch(store.database, name)
        batch = whole if is_batch else store.session(name).start.batch_id if name == "last" else None
        sessions = store.sessions(batch=batch) if batch else [store.session(name)]
        in_order = sorted(sessions, key=lambda each: (each.start.job_id or 0, each.start.attempt))
        found |= {session.start.id: session for session in in_order}
    return list(found.values())


def why_unusable(session: Session) -> str:
    kind = session.environment.device["kind"] if session.environment else None
    if kind is None or not session.steps:
        return "it never reached a device"
    if kind == "twin":
        return "it ran on a twin, so it shows nothing new of the app"
    if session.environment and session.environment.rule_of_two != "AC":
        return "it ran on a physical phone, whose screens may hold real data"
    if is_web_app(session.start.app):
        return "it is of a web app, which runs on a virtual phone as it is"
    return "it began in the middle of another session" if is_partial(session) else ""


class TraceReader:
    def __init__(self, store: Store, sealer: Sealer) -> None:
        self._store, self._sealer = store, sealer
        self._screens: dict[int, TwinScreen] = {}

    def trace(self, session: Session) -> Trace:
        start, device = session.start, session.environment.device if session.environment else {}
        if problems := alterations(self._store, start.id):
            raise Refused(f"Session {start.id} was altered, so no twin is built from it. {problems[0]}.")
        steps = current_steps(self._store, session)
        values = recorded_values(self._store, start.id, steps)
        task = opened_task(recorded_task(session), self._sealer.redactor.cipher).bound(values)
        self._sealer.use_rules(task.redact, reveal=task.reveal)
        source = Source(
            id=start.id,
            name=self._sealer.redacted(start.name),
            start=0,
            seed=start.seed,
            values={name: self._sealer.redacted(value) for name, value in values.items()},
            locale=start.variant.get("locale", ""),
            device=str(device["kind"]),
        )
        trace = Trace(source=source, app=start.app, app_version=str(device.get("app_version") or ""))
        translator, seen_at = GestureTranslator(start.app, task.launch, self._sealer), 0.0
        typed = (event.data for event in self._store.events(start.id, SECRET_TYPED))
        marks = {each["step"]: SecretMark(start.id, each["mark"]) for each in typed}
        for step in steps:
            if step.status in (Status.UNKNOWN, Status.ERROR, Status.NOT_SENT):
                break  # The device failed, and what the app did is not known.
            press = step.action.get("press")
            if (press.get("button") if isinstance(press, dict) else press) in ("backspace", "tab"):
                break  # A twin knows a field's text only as it was typed.
            self._add(step, trace, translator, step.started_at - seen_at, marks.get(step.number))
            if was_sent(step) or not seen_at:
                seen_at = (step.ended_at or step.started_at) - step.timings.get("settle", 0)
        return trace

    def _add(
        self,
        step: RecordedStep,
        trace: Trace,
        translator: GestureTranslator,
        waited: float,
        mark: SecretMark | None,
    ) -> None:
        before, after = self._screen(step.before), self._screen(step.after)
        crashed = trace.app if step.code == AppCrashed.code else ""
        if before and trace.transitions:
            trace.wait_for(before, round(waited, 2), crashes=crashed)
            trace.transitions[-1].used = True
        if not was_sent(step) or (before and not after):
            return
        try:
            action = read_action(self._sealer.unsealed(step.action))
        except ValueError:
            raise BadInput(f"Session {trace.source.id}: step {step.number} is not a known action.") from None
        element = _aimed_at(step.aim, before) if step.aim and before else None
        if isinstance(action, Type) and not action.into and before and element and trace.transitions:
            trace.transitions[-1].focused = before.name_of(element)
        if isinstance(action, Type) and action.secret and not mark:
            self._sealer.warnings[_UNMARKED] = None
        sent = SentAction(
            action=action,
            before=before,
            after=after,
            element=element,
            point=Point(*step.aim.point) if step.aim and step.aim.point else None,
            code=step.code,
            result=step.result,
            first=step.phase is Phase.LAUNCH,
            secret_mark=mark,
        )
        if transitions := translator.transitions(sent):
            transitions[0].seconds = round(step.timings.get("send", 0) + step.timings.get("settle", 0), 2)
            transitions[-1].crashes, transitions[-1].refused = crashed, step.code in REFUSALS
            trace.transitions += transitions

    def _screen(self, stored: StoredScreen | None) -> TwinScreen | None:
        if stored and stored.id not in self._screens:
            if stored.fingerprint:
                picture = partial(self._store.png, stored.frame) if stored.frame else None
                self._screens[stored.id] = TwinScreen.of(stored_screen(self._store, stored), picture)
            else:  # Policy halted the session at the sight of this app, and will again.
                window = {"type": "Window", "rect": WITHHELD_SIZE}
                bare = parse_source(window | {"type": "Application", "children": [window]}, app=stored.app)
                self._screens[stored.id] = TwinScreen.of(read_screen(bare), recorded=False)
        return self._screens[stored.id] if stored else None


def _aimed_at(aim: ResolvedTarget, screen: TwinScreen) -> Element | None:
    same_rect = (each for each in screen.parsed.elements if each.rect == tuple(aim.rect))
    return max(same_rect, key=lambda each: (each.role == aim.role, each.label == aim.label), default=None)

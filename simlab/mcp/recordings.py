"""Recordings, read-only. A client is shown none that holds more than its own session could see."""

from collections.abc import Collection
from functools import cached_property

from dashboards.wording import moment
from lab.agents.tools.pictures import picture_of
from lab.agents.tools.showing import as_bounded_data, without_addresses
from lab.agents.tools.tool import BadCall, Reply
from lab.errors import Denied
from lab.policy.apps import AppGuard
from lab.screens.privacy.key import redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import load_secrets
from lab.screens.privacy.trees import redact_tree
from lab.screens.screen import read_screen
from lab.screens.springboard import SPRINGBOARD
from lab.screens.text import printable, quote
from lab.screens.tree import parse_source
from lab.tasks.task import Task
from lab.wording import counted
from recorder.records import RecordedStep, Session, StoredScreen
from recorder.store import Store
from simlab.mcp.offer import Offer
from simlab.mcp.tools import DiffRecordings, ListRecordings, RecordingTool, ShowRecording

MAX_SCANNED = 1000


class Recordings:
    """`own` is the id of the client's session, while that is open and has not met its checks."""

    def __init__(self, store: Store, offer: Offer, own: str | None) -> None:
        self._own = own
        self._store, self._policies = store, [task.bound() for task in offer.policies]
        self._guards = [_guard_for(task) for task in self._policies]
        self._judged = [
            task for task in self._policies if task.check or (task.scope and task.scope.read_back)
        ]

    def answer(self, tool: RecordingTool) -> Reply:
        match tool:
            case ListRecordings():
                found = self._store.sessions(name=tool.task, verdict=tool.verdict, limit=MAX_SCANNED)
                lines = [
                    _heading(session)
                    for session in found
                    if self._may_list(session) and not self._gives_away(session)
                ]
                return self._reply(lines[: tool.limit] or ["No recordings."])
            case ShowRecording():
                return self._show(tool)
            case DiffRecordings():
                from replayer.diff.sessions import diff_sessions

                a, b = (self._open(name)[0].start.id for name in (tool.a, tool.b))
                return self._reply([diff_sessions(self._store, a, b).text()])
        raise TypeError(tool.tool_name)

    def _show(self, tool: ShowRecording) -> Reply:
        session, steps = self._open(tool.id)
        if tool.step is None:
            judgement = session.judgement
            claim = (
                [f"claim: {judgement.claim} {quote(judgement.claim_note)}"]
                if judgement and judgement.claim
                else []
            )
            reason = [_message(judgement.reason, judgement.verdict)] if judgement and judgement.reason else []
            return self._reply([_heading(session), *reason, *claim, *map(_step_line, steps)])
        if tool.step >= len(steps):
            raise BadCall(f"That recording has {len(steps)} steps, numbered from 0.")
        step = steps[tool.step]
        screen = step.after or step.before
        lines = [_step_line(step), screen.digest if screen else "No screen was kept."]
        if not (screen and tool.screenshot):
            return self._reply(lines)
        png = self._picture(screen)
        return self._reply(lines if png else [*lines, "Its screenshot is withheld."], png)

    def _open(self, name: str) -> tuple[Session, list[RecordedStep]]:
        session = self._store.session(name)
        steps = self._store.steps(session.start.id)
        screens = [
            screen for step in steps for screen in (step.before, step.after) if screen and screen.fingerprint
        ]
        apps = {screen.app for screen in screens if not _is_system_alert(screen)}
        if not (self._may_list(session) and all(map(self._allows, apps))):
            raise Denied(
                "That recording is of a physical phone or of an app that is off this server's list, so it "
                "is not shown here. A person can read it with `simlab show`.",
                code="not_offered",
            )
        if self._gives_away(session, apps):
            raise Denied(
                "That recording could show how a task on offer is done or judged, so it is not shown here.",
                code="not_offered",
            )
        return session, steps

    def _gives_away(self, session: Session, apps: Collection[str] = ()) -> bool:
        """Replays and flows rename a task, so any recording of its app counts as one of the task."""
        shown = {app.lower() for app in (session.start.app, *apps)}
        return session.start.id != self._own and any(
            task.name == session.start.name or task.app.lower() in shown for task in self._judged
        )

    def _may_list(self, session: Session) -> bool:
        environment = session.environment
        from_a_phone = (
            environment.rule_of_two != "AC" if environment else session.start.on.startswith("device:")
        )
        return not from_a_phone and self._allows(session.start.app)

    def _allows(self, app: str) -> bool:
        return any(not guard.objection(app) for guard in self._guards)

    def _picture(self, screen: StoredScreen) -> bytes | None:
        """It was masked by its own session's rules, which may have hidden less than this server's do."""
        if not screen.frame:
            return None
        tree = parse_source(self._store.tree(screen.id).encode())
        if redact_tree(tree, self._redactor)[0] is not tree:
            return None
        return picture_of(self._store.png(screen.frame), read_screen(tree), {}).png

    def _reply(self, lines: list[str], png: bytes | None = None) -> Reply:
        return Reply(as_bounded_data(self._redactor.text("\n".join(lines))), png)

    @cached_property
    def _redactor(self) -> Redactor:
        secrets = dict.fromkeys(name for task in self._policies for name in task.secrets)
        patterns = dict.fromkeys(pattern for task in self._policies for pattern in task.redact)
        return Redactor(redaction_key(), load_secrets(secrets), list(patterns))


def _guard_for(task: Task) -> AppGuard:
    if task.scope is None:
        return AppGuard(task)
    apps = [app for app in task.scope.apps if not AppGuard(task).objection(app)]
    return AppGuard(task.model_copy(update={"apps": (task.app, *apps)}))


def _is_system_alert(screen: StoredScreen) -> bool:
    return screen.digest.split(maxsplit=4)[2:4] == [SPRINGBOARD, "alert"]


def _heading(session: Session) -> str:
    start, when, steps = session.start, moment(session.started_at), counted(session.steps, "step")
    # Beside the date, an id's last digits could pass for a card number and be hidden.
    return f"{start.id} {quote(start.name)} {printable(start.app)} at {when} {session.verdict}, {steps}"


def _step_line(step: RecordedStep) -> str:
    outcome = " ".join(filter(None, (step.status, step.code, _message(step.message, step.status))))
    return f"{step.number} {printable(step.summary)}: {outcome}"


def _message(text: str, status: str) -> str:
    return printable(text if status in ("ok", "skipped", "failed") else without_addresses(text))

"""Runs an agent's tool calls on one session, and remembers what the agent has been shown."""

import hashlib
import threading
from dataclasses import replace

from pydantic import Field, ValidationError

from lab.agents.agent import Claim
from lab.agents.tools.pictures import Picture, picture_of
from lab.agents.tools.showing import as_data, changes, failure, without_data
from lab.agents.tools.tool import TEXT_ARGUMENTS, BadCall, Cancelled, Reply, Tool
from lab.errors import LabError, StepFailed
from lab.screens.digest import DEFAULT_BUDGET, render
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.text import printable
from lab.session.session import Session
from lab.tasks.actions import Action
from lab.tasks.risk import Risk

_HINTS = {
    "unexpected_alert": "Answer the alert with ios_handle_alert.",
    "ambiguous": "Use a ref, or add role or row.",
    "app_crashed": "ios_launch_app starts it again; the crash stays on record.",
}


class DeviceTool(Tool):
    """A call that needs an open session."""

    def use(self, console: "Console") -> Reply:
        raise NotImplementedError


class ActionTool(DeviceTool):
    """A call that becomes one step."""

    why: str | None = Field(None, max_length=2000)
    idem_key: str = Field("", max_length=200)

    def action(self, console: "Console") -> Action:
        raise NotImplementedError

    def use(self, console: "Console") -> Reply:
        return console.act(self.action(console).model_copy(update={"why": self.why}))


class Console:
    """Serves one call at a time. All that it hands out comes from redacted screens."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.claim: Claim | None = None
        self.closed = threading.Event()
        self.cancelled = threading.Event()  # It belongs to the latest call.
        self.calls = 0
        self.screen: Screen | None = None  # The one that the agent's refs belong to.
        self.trail = ""  # A hash of the screens shown so far: equal trails give refs equal meanings.
        self._trail_ends: dict[str, str] = {}
        self._digest = ""  # What the next difference is taken from.
        self._picture: Picture | None = None
        self._answered: dict[str, tuple[str, Reply]] = {}
        self._lock = threading.RLock()

    def call(self, tool: DeviceTool, cancelled: threading.Event | None = None) -> Reply:
        """Returns a failure as a reply too. The caller sets `cancelled` if it stops waiting."""
        with self._lock:
            if self.cancelled.is_set():
                self._digest, self._picture = "", None  # The agent never read the last reply.
            self.cancelled = cancelled or threading.Event()
            if self.cancelled.is_set():
                return failure(Cancelled())
            self.calls += 1
            if isinstance(tool, ActionTool) and tool.idem_key and not self.session.ended:
                return self.as_observed(self._attempt_once(tool))
            return self.as_observed(self._attempt(tool))

    def as_observed(self, reply: Reply) -> Reply:
        """Adds the screenshot, and takes away the screen's text, as the task's `observe` says."""
        observe, text = self.session.task.observe, without_data(reply.text)
        if observe not in ("screenshot", "both") or text == reply.text:
            return reply
        png, note = None, ""
        try:
            png = self.picture(marked=False).png
        except LabError as error:
            note = f"\n{error}" if error.code == "withheld" else ""
        return replace(reply, text=(text.strip() if observe == "screenshot" else reply.text) + note, png=png)

    def close(self) -> None:
        """Returns once no call is under way. Later ones are refused."""
        self.closed.set()
        with self._lock:
            return

    def act(self, action: Action) -> Reply:
        result = self.session.act(action)
        risk = Risk(result.risk)
        verdict = f"Done; recorded as {risk}." if risk.risky else "Done."
        note = [printable(result.note)] if result.note else []
        screen = [self._changes(result.observation.screen)] if result.observation else []
        return Reply(verdict + "\n" + as_data("\n".join([*note, *screen])))

    def refs_for(self, screen: Screen) -> dict[int, str]:
        refs = self.session.refs.show(screen)
        self.screen = screen
        self._extend_trail("refs", " ".join([screen.fingerprint, *refs.values()]))
        return refs

    def digest(self, screen: Screen, budget: int = DEFAULT_BUDGET, *, ids: bool = False) -> str:
        refs = self.refs_for(screen)
        self._digest = render(screen, refs, budget=budget)
        return render(screen, refs, budget=budget, ids=True) if ids else self._digest

    def partial_refs(self, screen: Screen) -> dict[int, str]:
        """Returns refs for a reply that shows part of a screen. If that is new, the next is sent whole."""
        if not (self.screen and self.screen.fingerprint == screen.fingerprint):
            self._digest = ""
        return self.refs_for(screen)

    def picture(self, *, marked: bool) -> Picture:
        seen = self.session.look()
        if seen.capture.png is None:
            raise StepFailed(f"There is no screenshot: {seen.capture.withheld}.", code="withheld")
        refs = self.partial_refs(seen.screen)
        self._extend_trail("points", seen.screen.layout)
        self._picture = picture_of(seen.capture.png, seen.screen, refs if marked else {})
        return self._picture

    def target_at(self, x: float | None, y: float | None) -> Target:
        if x is None or y is None:
            raise BadCall("Give a ref, a target, or both x and y. Nothing was sent.")
        if self._picture is None:
            raise StepFailed("x and y are pixels of a screenshot. Take one first.", code="stale_picture")
        return self._picture.target_at(x, y, self.session.look().screen)

    def _attempt_once(self, tool: ActionTool) -> Reply:
        asked = tool.tool_name + tool.model_dump_json(exclude={"why"})
        if tool.idem_key not in self._answered:
            self._answered[tool.idem_key] = asked, self._attempt(tool)
            return self._answered[tool.idem_key][1]
        first, reply = self._answered[tool.idem_key]
        if asked != first:
            return failure(BadCall("That idem_key was used for another call. Nothing was sent."))
        self._digest = ""  # The agent is about to read an old screen.
        return replace(reply, text=f"Already tried under this idem_key, so not sent again.\n{reply.text}")

    def _attempt(self, tool: DeviceTool) -> Reply:
        session, last_step = self.session, self.session.journal.last_step
        try:
            if session.ended:
                raise session.ended
            if self.closed.is_set():
                raise LabError("The session has been closed.", code="ended")
            return self._use(tool)
        except LabError as error:
            session.journal.cleaned(error)
            if isinstance(error, StepFailed) and session.journal.last_step == last_step:
                self._note_failure(tool, error)
            return self._failure(error)

    def _use(self, tool: DeviceTool) -> Reply:
        observe = self.session.task.observe
        if not tool.suits(observe) or (observe == "screenshot" and tool.model_fields_set & TEXT_ARGUMENTS):
            raise BadCall(
                f"This session observes only the {observe}, so that is not on offer. Nothing was sent."
            )
        try:
            return tool.use(self)
        except ValidationError as error:  # The action has rules of its own.
            raise BadCall.of(error) from None
        except LabError:
            raise
        except Exception as error:
            # The action may have landed unrecorded, so the agent must not go on, or try it again.
            broken = LabError(f"The lab failed. {type(error).__name__}: {error}", code="exception")
            self.session.end(broken)
            raise broken from None

    def _note_failure(self, tool: DeviceTool, error: StepFailed) -> None:
        """Records and counts a failure that never became a step, such as a stale ref."""
        details = {"tool": tool.tool_name, "code": error.code, "message": str(error)}
        self.session.journal.event("call_failed", details)
        if not tool.read_only:
            self.session.count_failure(error)

    def _failure(self, error: LabError) -> Reply:
        if ended := self.session.ended:
            return failure(ended, "The session is over, and nothing lifts that.")
        seen = self.session.last_seen
        screen = self._changes(seen.screen) if seen and isinstance(error, StepFailed) else ""
        return failure(error, _HINTS.get(error.code, ""), screen)

    def _changes(self, screen: Screen) -> str:
        before = self._digest
        return changes(before, self.digest(screen))

    def _extend_trail(self, kind: str, mark: str) -> None:
        if mark != self._trail_ends.get(kind):
            self._trail_ends[kind] = mark
            self.trail = hashlib.sha256(f"{self.trail} {mark}".encode()).hexdigest()[:16]

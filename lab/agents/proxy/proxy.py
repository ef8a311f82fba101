"""Decides what becomes of each request: it is a step, or a guarded read, or it is refused."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from pydantic import ValidationError

from lab.agents.proxy.recording import BeginRun, Recording
from lab.agents.proxy.routes import ABOUT_THE_DEVICE, ABOUT_THE_SCREEN
from lab.agents.proxy.secrets import SecretNames
from lab.agents.proxy.settings import Opening, read_opening, read_settings
from lab.agents.proxy.translate.table import SESSIONLESS, TRANSLATORS
from lab.agents.proxy.wire import Answered, Command, Reply, Unrecordable, Upstream
from lab.devices.provider import Device, Needs, Slot
from lab.drivers.wda.client import Wda, wda_timeout
from lab.drivers.wda.identity import identify_device
from lab.errors import BadInput, LabError, Refused
from lab.policy.apps import AppGuard
from lab.screens.privacy.secrets import load_secrets
from lab.tasks.placeholders import escape
from lab.tasks.task import Launch, Task
from lab.tasks.web import is_web_app
from recorder import records


@dataclass(frozen=True, slots=True, kw_only=True)
class Listener:
    """Whoever runs the proxy. All that it is told is redacted."""

    warn: Callable[[str], None] = lambda text: None
    recorded: Callable[[records.Session], None] = lambda session: None


class Proxy:
    """Takes one request at a time, as WDA does. Without `any_app`, sessions must be of the task's app."""

    def __init__(
        self, task: Task, slot: Slot, needs: Needs, begin: BeginRun, listener: Listener, *, any_app: bool
    ) -> None:
        self._task, self._begin_run, self._listener = task, begin, listener
        self._any_app, self._bound = any_app, task.bound()
        self._secrets = SecretNames(load_secrets(self._bound.secrets))
        self._slot = _StandbySlot(slot, needs)
        self._slot.upstream()
        self._recording: Recording | None = None
        self._last_tap: tuple[Command, Reply] | None = None

    def handle(self, command: Command) -> Reply:
        last_tap, self._last_tap = self._last_tap, None
        if command.route == "POST /wda/tap/0" and last_tap and last_tap[0].body == command.body:
            return last_tap[1]  # facebook-wda taps again here after any error, even if the first one landed.
        try:
            reply = self._answer(command)
        except Answered as answered:
            reply = answered.reply
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")  # The rest quotes what was sent.
            reply = self._refuse(command, Unrecordable(f"The lab has no such step: {cause}."))
        except LabError as error:
            reply = self._refuse(command, error)
        if command.route == "POST /wda/tap":
            self._last_tap = command, reply
        return reply

    def close(self) -> None:
        """Many scripts never end their session, so this ends it as they would have."""
        try:
            self._end()
        finally:
            self._slot.disconnect()

    @property
    def _wda_session(self) -> str | None:
        return self._recording.wda_session if self._recording else None

    def _answer(self, command: Command) -> Reply:
        route = command.route
        if command.session not in (None, self._wda_session):
            return Reply.error(404, "invalid session id", "Session does not exist", self._wda_session)
        if route == "GET /status":
            # A session that is not being recorded must not be offered for adoption.
            reply = self._slot.upstream().send(command)
            return Reply.of(reply.value, self._wda_session, reply.status)
        if route == "POST /session":
            return self._begin(read_opening(command.body))
        if route in ABOUT_THE_DEVICE or route in ABOUT_THE_SCREEN:
            return self._read(command)
        if route in SESSIONLESS and not self._recording:
            self._begin(Opening())
        if self._recording and (command.session or route in SESSIONLESS):
            if route in TRANSLATORS:
                return self._recording.act(command)
            if route == "POST /appium/settings":
                return self._recording.apply(read_settings(command.body.nested("settings")))
            if route == "DELETE /":
                self._end()
                return Reply.of(None, None)
        raise Unrecordable("The lab has no step that could repeat this command.")

    def _read(self, command: Command) -> Reply:
        upstream = self._slot.upstream()
        if command.route in ABOUT_THE_DEVICE:
            return upstream.send(command)
        if self._recording:
            return self._recording.read(command)
        with closing(Wda(upstream.url, timeout=wda_timeout())) as wda:
            identify_device(wda).require_simulator()  # Another device may have taken the port since.
            reply = upstream.send(command)
            app = wda.front_app()
        if why := AppGuard(self._bound).objection(app):
            raise Refused(f"The screen is withheld. {why}", code="app_not_allowed")
        return reply

    def _begin(self, opening: Opening) -> Reply:
        task = self._task_for(opening)
        self._end()
        listener = self._listener
        recording = Recording(self._begin_run, task, self._slot, self._secrets, listener.warn)
        try:
            reply = recording.start(opening, self._slot.upstream)
        except Exception as error:
            listener.recorded(recording.finish(error))
            raise
        self._recording = recording
        return reply

    def _task_for(self, opening: Opening) -> Task:
        task, app = self._task, opening.app or self._bound.app
        if app != self._bound.app and not self._any_app:
            raise BadInput(f"The session asks for {app}, but the task is for {self._bound.app}.")
        if app != self._bound.app and is_web_app(app):
            raise BadInput("'bundleId' is a URL. Give a web app with --app or --task.")
        launch = Launch(
            arguments=task.launch.arguments + tuple(map(escape, opening.launch.arguments)),
            environment=task.launch.environment
            | {name: escape(value) for name, value in opening.launch.environment.items()},
        )
        return task.model_copy(update={"app": escape(app), "launch": launch, "steps": ()})

    def _end(self) -> None:
        recording, self._recording = self._recording, None
        if recording:
            self._listener.recorded(recording.finish())

    def _refuse(self, command: Command, error: LabError) -> Reply:
        text = f"{command.route}: {error}"
        if self._recording and error.step is None:
            self._recording.note("refused", text)
        else:
            self._listener.warn(text)
        if command.route == "POST /session":
            return Reply.error(500, "session not created", str(error))
        return Reply.for_error(error, self._wda_session)


class _StandbySlot:
    """Keeps a device up between sessions, since clients ask for its status before they open one."""

    def __init__(self, slot: Slot, needs: Needs) -> None:
        self._slot, self._needs = slot, needs
        self._upstream: Upstream | None = None
        self._untouched: Device | None = None

    def upstream(self) -> Upstream:
        if self._upstream is None:
            device = self.fresh(self._needs)
            self._untouched = device if device.clean else None
        assert self._upstream is not None
        return self._upstream

    def fresh(self, needs: Needs) -> Device:
        untouched = self._untouched
        self.disconnect()
        device = untouched or self._slot.fresh(needs)
        self._upstream = Upstream(device.url)
        return device

    def disconnect(self) -> None:
        if self._upstream:
            self._upstream.close()
        self._upstream = self._untouched = None

    def discard(self) -> None:
        self.disconnect()
        self._slot.discard()

    close = discard

"""One WDA session of a client, as one session of the lab."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Protocol

from lab.agents.proxy.fidelity import FidelityGuard
from lab.agents.proxy.secrets import SecretNames
from lab.agents.proxy.settings import Opening, Settings
from lab.agents.proxy.translate.scene import Scene, Translation
from lab.agents.proxy.translate.system import alert_answer
from lab.agents.proxy.translate.table import TRANSLATORS
from lab.agents.proxy.translate.touches import single_strokes
from lab.agents.proxy.wire import Answered, Arguments, Command, Reply, Upstream
from lab.devices.provider import Slot
from lab.drivers.commands import ClientRequest
from lab.drivers.driver import Connection
from lab.drivers.wda.client import WHILE_ROTATING, WdaError
from lab.errors import AppCrashed, LabError, NotSent, StepFailed
from lab.policy.guard import Guard
from lab.screens.screen import Element
from lab.screens.springboard import SPRINGBOARD
from lab.session.journal import Journal
from lab.session.session import MOST_DETOURS, Session
from lab.tasks.actions import Drag, Open, OpenUrl, Press, SetDevice, Swipe, Tap
from lab.tasks.task import Task
from recorder import records

_READ_TRIES = 3


class SessionRun(Protocol):
    """What the proxy needs of the running of one session, which the command that starts it supplies."""

    journal: Journal
    driver: Connection | None

    def start(self) -> Session: ...

    def learn_secret(self, name: str, value: str) -> None: ...

    def finish(self, error: BaseException | None = None) -> records.Session: ...


BeginRun = Callable[[Task, Slot, Sequence[Guard]], SessionRun]


class Recording:
    """The lab opens the WDA session and launches the app as it would in a replay, and the client joins it.

    So the session is never pinned to one app, which would hide every other app from policy.
    """

    def __init__(
        self, begin: BeginRun, task: Task, slot: Slot, secrets: SecretNames, warn: Callable[[str], None]
    ) -> None:
        self._fidelity, self._secrets, self._warn = FidelityGuard(), secrets, warn
        self._run = begin(task, slot, [self._fidelity])
        self._alert_action = ""
        self._typed_so_far = ""  # Into the secure field that was typed into last.
        for name, value in secrets:
            self._run.learn_secret(name, value)

    def start(self, opening: Opening, upstream: Callable[[], Upstream]) -> Reply:
        """Always `finish` after."""
        self._session = self._run.start()
        assert self._run.driver and self._run.driver.session_id
        self.wda_session, self._upstream = self._run.driver.session_id, upstream()
        self._scene = Scene(
            session=self._session,
            upstream=self._upstream,
            wda_session=self.wda_session,
            in_screen_points=self._run.driver.in_screen_points,
            secret_for=self._secret_for,
        )
        if opening.settings:
            self.apply(opening.settings)
        if opening.url:
            self._session.act(opening.url)
        described = self._scene.ask("") or {"sessionId": self.wda_session, "capabilities": {}}
        return Reply.of(described, self.wda_session)

    def finish(self, error: BaseException | None = None) -> records.Session:
        if error is None:
            with suppress(LabError):  # The session keeps what counts for its verdict.
                self._answer_what_is_due()
        return self._run.finish(error)

    def note(self, kind: str, text: str) -> None:
        """For what is not a step. It goes to the store and to whoever runs the proxy."""
        self._run.journal.event(kind, {"text": text})
        self._warn(self._run.journal.redactor.text(text))

    def apply(self, settings: Settings) -> Reply:
        if settings.alert_action is not None:
            self._alert_action = settings.alert_action
        if settings.held:
            names = ", ".join(settings.held)[:300]
            self.note(
                "settings_held", f"These settings stay as the lab needs them to see the screen: {names}."
            )
        return self._configure(settings.passed)

    def read(self, command: Command) -> Reply:
        """The app in front is asked for after the read, so one that came up meanwhile is caught too."""
        self._require_open()
        self._answer_what_is_due()
        for _ in range(_READ_TRIES):
            reply = self._upstream.send(command)
            if self._has_judged(self._upstream.front_app(self.wda_session)):
                return reply
        raise StepFailed("The app in front keeps changing, so the screen is withheld.", code="unsettled")

    def act(self, command: Command) -> Reply:
        """Once WDA has answered, the client gets that answer, whatever the lab makes of the next screen."""
        for stroke in single_strokes(command):
            if (reply := self._relay(stroke)).failure:
                break
        return reply

    def _relay(self, command: Command) -> Reply:
        self._require_open()
        self._answer_what_is_due()
        translation = TRANSLATORS[command.route](command, self._scene)
        if isinstance(translation.action, Open) and self._session.task.scope:
            # Only the lab's launch points the app at the request guard.
            self._session.act(translation.action)
            return Reply.of(None, self.wda_session)
        replies: list[Reply] = []

        def deliver() -> None:
            with self._rotating() if isinstance(translation.action, SetDevice) else nullcontext():
                replies.append(self._upstream.send(command, seconds=translation.seconds))
            self._require_success(command, translation, replies[0])

        by_point = isinstance(translation.action, Tap | Swipe | Drag) and not command.path.endswith("/click")
        step = self._session.step_for(translation.action)
        self._fidelity.relayed = step, translation
        try:
            self._session.relay(step, ClientRequest(command.route, deliver, by_point), translation.caveat)
        except LabError as error:
            if not replies:
                raise
            self._warn(str(error))
        finally:
            self._fidelity.relayed = None
        if translation.caveat:
            self._warn(translation.caveat)
        return replies[0]

    @contextmanager
    def _rotating(self) -> Iterator[None]:
        usual = self._configure({}).value
        self._configure(WHILE_ROTATING)
        try:
            yield
        finally:
            with suppress(NotSent):  # That must not be said of the rotation.
                self._configure({name: usual.get(name) for name in WHILE_ROTATING})

    def _configure(self, settings: Mapping[str, object]) -> Reply:
        body = Arguments({"settings": settings})
        return self._upstream.send(
            Command(method="POST", path="/appium/settings", session=self.wda_session, body=body)
        )

    def _has_judged(self, app: str) -> bool:
        """Whether policy has seen this app and let it pass. Raises Halted if it objects."""
        seen = self._session.last_seen
        if not seen or seen.capture.app != app:
            with suppress(AppCrashed):  # The client may look at the home screen that a crash leaves.
                self._session.look(read_tree=True)
            seen = self._session.last_seen
        return seen is not None and seen.capture.app == app

    def _require_success(self, command: Command, translation: Translation, reply: Reply) -> None:
        action = translation.action
        if failure := reply.failure:
            error = WdaError(*failure)
            # WDA has only a general error for a missing app, link handler, button or orientation, and for
            # W3C actions that it cannot read.
            is_button = isinstance(action, Press) and action.button.startswith("volume")
            is_unread = command.path == "/actions" and error.is_wdas_own
            if error.kind == "unknown error" and (
                is_button or is_unread or isinstance(action, Open | OpenUrl | SetDevice)
            ):
                raise StepFailed(f"The device turned the action down. {error}", code="declined")
            raise error
        if command.path == "/wda/pressButton" and action == Press(button="home"):
            # Without this, the lab's next read waits a minute for the app that went to the background.
            self._upstream.send(
                replace(command, path="/wda/apps/activate", body=Arguments({"bundleId": SPRINGBOARD}))
            )

    def _answer_what_is_due(self) -> None:
        """The task's interruptions, and alerts that the client asked WDA to answer by itself."""
        rules, answers_alerts = self._session.task.interruptions, self._alert_action in ("accept", "dismiss")
        with suppress(AppCrashed, Answered):
            for _ in range(MOST_DETOURS if rules or answers_alerts else 0):
                screen = self._scene.look()
                if self._session.answer_interruptions():
                    continue
                if not (answers_alerts and screen.alert):
                    return
                self._session.act(alert_answer(self._scene, self._alert_action == "accept"))

    def _secret_for(self, text: str, field: Element) -> str | None:
        if field.role != "secure" or not text.strip():
            return self._secrets.name_of(text)
        name = self._learn(text, field)
        # Typed in pieces, it would be echoed whole.
        self._typed_so_far = self._typed_so_far + text if field.value else text
        self._learn(self._typed_so_far, field)
        return name

    def _learn(self, value: str, field: Element) -> str:
        name = self._secrets.name_of(value)
        if name is None:
            name = self._secrets.add(value, field)
            self._run.learn_secret(name, value)
            self._session.look(read_tree=True)  # The last look was redacted without it.
        return name

    def _require_open(self) -> None:
        if self._session.ended:
            raise self._session.ended.with_traceback(None)

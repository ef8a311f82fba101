"""Keeps a verdict on a twin from resting on anything that the recordings do not show."""

from contextlib import suppress
from typing import Any

from lab.drivers.wda.client import Wda
from lab.errors import AppCrashed, Denied, DeviceError, LabError, OffMap, StepFailed
from lab.policy.guard import Guard, Proposal
from lab.screens.fields import same_field
from lab.screens.privacy.key import KEY_VARIABLE
from lab.screens.privacy.redaction import Redactor
from lab.screens.screen import Element, Screen
from lab.tasks.actions import Action, Scroll, Set, Tap, Type
from lab.tasks.checks import Absent, Value
from lab.tasks.placeholders import texts_in
from lab.virtual.twin.graph import twin_key

_FUTILE = ("stuck", "step_limit", "time_limit", "repeated_failures")  # Halts that a gap in the map explains.
_UNRECORDED = "No recording has the screen that the app would show now"


class TwinGuard(Guard):
    """The twin refuses unknown actions itself. It cannot know what a client concludes from a screen."""

    def __init__(self, wda: Wda, redactor: Redactor, key: bytes) -> None:
        self._wda, self._redactor = wda, redactor
        salt = str(self._ask()["salt"])
        self._standing = self._ask({"key": twin_key(key, salt)})
        self.values: dict[str, str] = self._standing.get("values", {})  # Of the recording that it follows.
        self._typed: list[Element] = []
        self._first: OffMap | None = None

    def spell_out(self, written: object) -> None:
        """The twin's screens hold tokens. For the hidden values written here, it shows the values again."""
        spellings = {
            self._redactor.token(span): text[span.start : span.end]
            for text in texts_in(written)
            for span in self._redactor.spans(text)
            if span.kind != "secret"
        }
        if spellings and self._standing["hidesValues"] and not self._standing["hasKey"]:
            raise OffMap(
                "The task names a hidden value, and the twin was recorded under another redaction key, so "
                f"it cannot tell where that value shows. Set {KEY_VARIABLE} to that key."
            )
        if spellings:
            self._ask({"spellings": spellings})

    def before(self, proposal: Proposal) -> None:
        element = proposal.element
        if element and isinstance(proposal.action, Type):
            self._typed.append(element)
        self._standing = self._ask(_announcement(proposal.action))
        if proposal.sends:
            return
        reads_back = element and any(same_field(element, field) for field in self._typed)
        if self._standing["unrecorded"] and not (reads_back and isinstance(proposal.action, Value)):
            raise self._miss(f"{_UNRECORDED}, so only the text that was typed can be checked.")

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        earlier, self._standing = self._standing, self._ask()
        action, element = proposal.action, proposal.element
        if self._standing["leaps"] > earlier["leaps"] and not _goes_on_until_it_shows(action):
            raise self._miss("The recordings have only the screen that several of these in a row led to.")
        writes = isinstance(action, Type) or (isinstance(action, Tap) and element and element.is_input)
        if self._standing["unrecorded"] and not writes:
            raise self._miss(f"{_UNRECORDED}.")

    def judge(self, error: BaseException | None) -> BaseException | None:
        """What the session ends with. The cause may be the twin's, however it looked to the agent."""
        futile = isinstance(error, LabError) and error.code in _FUTILE
        blames_the_app = isinstance(error, StepFailed | AssertionError) or futile
        if isinstance(error, OffMap | Denied) or (error and not blames_the_app):
            return error
        with suppress(DeviceError):
            standing = self._ask()
            if self._first or standing["firstMiss"]:
                return self._first or OffMap(str(standing["firstMiss"]))
            if error and standing["leaps"] > self._standing["leaps"]:
                return _instead_of(error, "The recordings skip screens that this step would have passed")
            if error and standing["unrecorded"] and not isinstance(error, AppCrashed):
                return _instead_of(error, _UNRECORDED)
        return error

    def close(self) -> None:
        self._wda.close()

    def _miss(self, message: str) -> OffMap:
        miss = OffMap(message)
        self._first = self._first or miss
        return miss

    def _ask(self, settings: object = None) -> dict[str, Any]:
        standing: dict[str, Any] = self._wda.call("POST" if settings else "GET", "/simlab/twin", settings)
        return standing


def _announcement(action: Action) -> dict[str, object]:
    """What the twin cannot tell from touches and keys."""
    step: dict[str, object] = {"stepBegins": True}
    if isinstance(action, Type):
        step["secret"] = action.secret
    if isinstance(action, Scroll | Absent):
        step["search"] = action.to_json()
    return step


def _instead_of(error: BaseException, cause: str) -> OffMap:
    miss = OffMap(f"{cause}, so this says nothing of the app: {error}")
    miss.step = error.step if isinstance(error, LabError) else None
    return miss


def _goes_on_until_it_shows(action: Action) -> bool:
    if isinstance(action, Set):
        return action.to[0] not in "+-"
    return isinstance(action, Scroll) and action.until is not None

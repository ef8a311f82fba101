"""Sends recorded steps through a live session, and holds each screen against the recording."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache

from lab.errors import AppCrashed, Halted, LabError, StepFailed
from lab.screens.matching import Ambiguous, NoMatch, choose
from lab.screens.pictures.diff import compare_pictures
from lab.screens.privacy.tokens import has_token
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.screens.targets import Target
from lab.screens.tree import parse_source
from lab.session.observing.view import Observation, View
from lab.session.session import MOST_DETOURS, Session
from lab.session.waiting import Unanswered, Waiter
from recorder.records import Json, Phase, RecordedStep, Status, StoredScreen
from recorder.store import Store
from replayer.diff.screens import Change, Rules, screen_changes, stored_screen, value_pattern
from replayer.recorded import kept_texts
from replayer.replay.identity import OtherElement, SameElement
from replayer.replay.report import Divergence
from replayer.replay.script import DIVERGED, Cue, Script

_MOST_PARTS = 4  # Around the values in one text. More would make the match slow, and mean nothing.


class Diverged(StepFailed):
    code = DIVERGED

    def __init__(self, divergence: Divergence) -> None:
        self.divergence = divergence
        position = "" if divergence.step is None else f" at its step {divergence.step}"
        super().__init__(f"It left the recording{position}. {divergence.reason}")


class Player:
    def __init__(
        self, store: Store, script: Script, session: Session, guard: SameElement, rules: Rules, *, loose: bool
    ) -> None:
        self._store, self._script, self._session = store, script, session
        self._guard, self._rules, self._loose = guard, rules, loose
        self._unread: frozenset[str] = frozenset()  # Recorded values that this run has yet to read.
        self._glimpsed: set[str] = set()  # What its screens have shown in their place.
        environment = store.session(session.id).environment
        # A virtual phone's tree costs less than decoding a picture. A loose replay expects other screens.
        self._by_frame = not loose and environment is not None and environment.device["kind"] == "simulator"
        self._decoder = ThreadPoolExecutor(1, "simlab-replay")
        self._views: dict[int, Future[View | None]] = {}
        guard.session = session

    def close(self) -> None:
        self._decoder.shutdown(cancel_futures=True)

    def arrive(self, index: int, *, resuming: bool = False) -> None:
        """Waits, as long as that step would, for the screen that it was recorded on."""
        cues = self._script.cues
        if self._script.varying:
            self._unread = frozenset(text for cue in cues[index:] for text in kept_texts(cue.step))
            self._allow_for_values()
        wanted = self._screen_before(index)
        if wanted is None or not wanted.fingerprint or (self._loose and not resuming):
            return
        upcoming = [cues[index].action] if index < len(cues) else self._session.task.check
        waits = [action.timeout for action in upcoming if action.timeout is not None]
        try:
            seen, changes = self._await(wanted, max([self._session.task.timeout, *waits]), resuming)
        except AppCrashed as crash:
            if wanted.app == SPRINGBOARD:
                return  # The recording had lost its app here too.
            raise self._diverged(self._step_before(index), str(crash), wanted) from None
        if not changes:
            return
        cue = cues[index] if index < len(cues) else None
        candidates = _miss(cue, seen.screen) if cue else ""
        step, reason = self._step_before(index), "The screen after it is not the recorded one."
        if resuming and cue:
            step, reason = cue.step, "The device is not on the screen that this step needs. It was not sent."
        raise self._diverged(step, reason, wanted, changes, candidates)

    def play(self, index: int) -> None:
        """Raises the recorded failure if this is the step that failed the session."""
        cue = self._script.cues[index]
        decoding = self._view_before(index + 1)
        self._view_before(index + 2)  # Decoded while this step waits for the device.
        expected = decoding.result() if decoding else None
        self._guard.cue, result, live = cue, None, cue.live
        if cue.template:
            live = replace(
                live, action=self._session.variables.with_made(cue.template), has_placeholders=True
            )
            self._allow_for_values()
        try:
            if cue.step.phase is Phase.CHECK:
                self._session.verify([live])
            else:
                result = self._session.take(live, expected=expected)
        except OtherElement as error:
            raise self._diverged(cue.step, str(error), cue.step.before, [error.change]) from None
        except (StepFailed, Halted) as error:
            self._hold_failure(index, error)
        else:
            if cue.failure:
                reason = f"It succeeds now. In the recording it failed: {cue.step.message}"
                raise self._diverged(cue.step, reason, cue.step.after)
            if result and _answer(result.found, result.skipped) != _answer_in(cue.step):
                reason = f"In the recording it {_answer_in(cue.step)}. Now: {result.note or 'it succeeded.'}"
                raise self._diverged(cue.step, reason, cue.step.before)
        finally:
            self._guard.cue = None
            self._views.pop(index + 1, None)

    def _hold_failure(self, index: int, error: LabError) -> None:
        cue, deciding = self._script.cues[index], self._script.deciding
        is_last = index + 1 == len(self._script.cues)
        if is_last and deciding and deciding.phase is Phase.INTERRUPTION and deciding.code == error.code:
            raise error
        if error.code != cue.failure:
            was = f"failed another way ({cue.failure})" if cue.failure else _answer_in(cue.step)
            reason = f"In the recording it {was}. Now: {error}"
            raise self._diverged(cue.step, reason, cue.step.after if cue.failure else cue.step.before)
        if is_last and cue.step is deciding:
            raise error

    def _await(self, wanted: StoredScreen, seconds: float, afresh: bool) -> tuple[Observation, list[Change]]:
        session, answers = self._session, 0
        seen = (None if afresh else session.last_seen) or session.look(read_tree=True)
        recorded = cache(lambda: stored_screen(self._store, wanted))
        changes: list[Change] = []

        def attempt() -> None:
            nonlocal seen, changes, answers
            seen = session.look(read_tree=True) if changes else seen
            same = (seen.capture.app, seen.capture.fingerprint) == (wanted.app, wanted.fingerprint)
            changes = [] if same else self._changes(recorded(), seen.screen)
            if changes and answers < MOST_DETOURS and session.answer_interruptions():
                answers += 1
                attempt()
            elif changes:
                raise Unanswered("The screen was not the recorded one.")

        with suppress(Unanswered):
            Waiter().until(attempt, seconds)
        return seen, changes

    def _allow_for_values(self) -> None:
        live = frozenset(self._session.variables.ever_shown() | self._glimpsed)
        self._guard.rules = self._rules = self._rules.between(self._script.varying, live)

    def _changes(self, recorded: Screen, live: Screen) -> list[Change]:
        """A value is on screen before a step reads it, so there any text may stand in its place."""
        changes = screen_changes(recorded, live, self._rules)
        if not (changes and self._unread):
            return changes
        plain = replace(self._rules, varying=self._rules.varying - self._unread).comparable
        for change in changes:
            parts = value_pattern(self._unread).split(plain(change.expected))
            shape = "(.{1,200}?)".join(map(re.escape, parts))
            if 1 < len(parts) <= _MOST_PARTS and (found := re.fullmatch(shape, plain(change.actual))):
                self._glimpsed |= set(found.groups())
        self._allow_for_values()
        return screen_changes(recorded, live, self._rules)

    def _screen_before(self, index: int) -> StoredScreen | None:
        """Rather than the one after the last step, which may have been loading, or held an interruption."""
        cues = self._script.cues
        return cues[index].step.before if index < len(cues) else self._script.last_screen

    def _step_before(self, index: int) -> RecordedStep | None:
        if index:
            return self._script.cues[index - 1].step
        opening = [step for step in self._script.steps if step.phase in (Phase.LAUNCH, Phase.SETUP)]
        return opening[-1] if opening else None

    def _view_before(self, index: int) -> Future[View | None] | None:
        if not self._by_frame or index > len(self._script.cues):
            return None
        if index not in self._views:
            self._views[index] = self._decoder.submit(self._view_of, self._screen_before(index))
        return self._views[index]

    def _view_of(self, screen: StoredScreen | None) -> View | None:
        if screen is None or screen.frame is None:
            return None
        tree = self._store.tree(screen.id)
        if has_token(tree):
            return None  # Pixels that were masked, or never drawn, cannot vouch for a hidden value.
        return View(parse_source(tree), self._store.png(screen.frame), self._session.redactor)

    def _diverged(
        self,
        step: RecordedStep | None,
        reason: str,
        wanted: StoredScreen | None,
        changes: list[Change] | None = None,
        candidates: str = "",
    ) -> Diverged:
        seen, picture = self._session.last_seen, None
        if seen and wanted and wanted.fingerprint:
            recorded = stored_screen(self._store, wanted)
            changes = changes or screen_changes(recorded, seen.screen, self._rules)
            if wanted.frame and seen.capture.png:
                pictures = self._store.png(wanted.frame), seen.capture.png
                picture = compare_pictures(*pictures, [seen.screen, recorded], self._rules.ignore).png()
        return Diverged(
            Divergence(
                step=step.number if step else None,
                summary=step.summary if step else "",
                reason=reason,
                changes=tuple(changes or ()),
                candidates=candidates,
                picture=picture,
            )
        )


def _answer(found: Json, skipped: bool) -> str:
    if "holds" in found:
        return "held" if found["holds"] else "did not hold"
    return "was skipped" if skipped else "succeeded"


def _answer_in(step: RecordedStep) -> str:
    return _answer(step.result, step.status is Status.SKIPPED)


def _miss(cue: Cue, screen: Screen) -> str:
    """Why the next step could not have found its element, if it could not."""
    if cue.step.aim:
        try:
            choose(screen, Target.model_validate(cue.step.aim.selector))
        except (NoMatch, Ambiguous) as miss:
            return f"Step {cue.step.number} ({cue.step.summary}) would miss. {miss}"
    return ""

"""Replay with no device, secret or key: everything that was derived from a tree is derived again."""

from collections.abc import Iterator
from difflib import ndiff
from functools import lru_cache, partial

from lab.errors import BadInput, StepFailed
from lab.privacy.redaction import has_token
from lab.screens.digest import describe, render
from lab.screens.matching import OutOfReach, find_all, resolve
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.tasks.actions import Check, Scroll, Set, Type, Wait
from lab.tasks.spelling import read_action
from recorder.records import Aim, Step, StoredScreen
from recorder.store import Store
from recorder.verify import verify
from replayer.diff.screens import Change, stored_screen
from replayer.replay.report import Divergence, Report


def replay_offline(store: Store, session_id: str) -> Report:
    source = store.session(session_id)
    if problems := alterations(store, source.start.id):
        reason = "\n".join(["The recording was altered:", *problems[:10]])
        return Report(source=source, steps=0, divergence=Divergence(step=None, reason=reason))
    steps, deriver = store.steps(source.start.id), _Deriver(store)
    for done, step in enumerate(steps):
        if divergence := next(deriver.divergences(step), None):
            return Report(source=source, steps=done, divergence=divergence)
    return Report(source=source, steps=len(steps))


def alterations(store: Store, session_id: str) -> list[str]:
    """Screenshots only have to be there. Decoding each one is left to `simlab verify`."""

    def is_stored(frame: str) -> bool:
        return bool(store.database.value("SELECT 1 FROM frames WHERE hash = ?", [frame]))

    return verify(store, [session_id], skip_frame=is_stored).problems


class _Deriver:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._screen = lru_cache(maxsize=4)(partial(stored_screen, store))
        self._screens_done: set[int] = set()
        self._aims_done: set[tuple[int, str]] = set()

    def divergences(self, step: Step) -> Iterator[Divergence]:
        diverged = partial(Divergence, step=step.number, summary=step.summary)
        try:
            for stored in (step.before, step.after):
                if stored and stored.fingerprint and stored.id not in self._screens_done:
                    self._screens_done.add(stored.id)
                    if changes := _misreadings(stored, self._screen(stored)):
                        reason = "The stored tree gives another digest than the recorded one."
                        yield diverged(reason=reason, changes=changes)
            if step.aim and step.before and step.before.fingerprint:
                case = step.before.id, repr((step.action, step.aim))
                if case not in self._aims_done:
                    self._aims_done.add(case)
                    if change := self._misaim(step, step.aim, step.before):
                        reason = "The stored tree gives another element than the recorded one."
                        yield diverged(reason=reason, changes=(change,))
        except StepFailed as miss:
            yield diverged(reason="The stored tree does not hold the recorded element.", candidates=str(miss))
        except (BadInput, ValueError) as error:
            yield diverged(reason=f"The step cannot be read. {error}")

    def _misaim(self, step: Step, aim: Aim, before: StoredScreen) -> Change | None:
        screen, action = self._screen(before), read_action(step.action)
        selector = Target.model_validate(aim.selector)
        found = _locate(screen, selector, ())
        target = action.until if isinstance(action, Scroll) else next(action.targets(), ("", None))[1]
        if _is_aim(found, aim) and target and target != selector:
            if isinstance(action, Check | Wait) and any(_is_aim(e, aim) for e in find_all(screen, target)):
                return None
            try:
                found = _locate(screen, target, (aim.role,) if isinstance(action, Type | Set | Check) else ())
            except StepFailed:
                # A step may spell out a value that its screen hides. Only the key could match the two.
                if not has_token(self._store.tree(before.id)):
                    raise
        if _is_aim(found, aim):
            return None
        return Change(expected=f"{aim.role} {selector}", actual=describe(found))


def _locate(screen: Screen, target: Target, prefer: tuple[str, ...]) -> Element:
    try:
        return resolve(screen, target, prefer=prefer)
    except OutOfReach as error:
        return error.element


def _is_aim(element: Element, aim: Aim) -> bool:
    return (element.role, element.label, tuple(element.rect)) == (aim.role, aim.label, tuple(aim.rect))


def _misreadings(stored: StoredScreen, screen: Screen) -> tuple[Change, ...]:
    recorded = f"{stored.app} {stored.fingerprint} {stored.title}\n{stored.digest}"
    derived = f"{screen.app} {screen.fingerprint} {screen.title}\n{render(screen)}"
    if recorded == derived:
        return ()
    lines = [line for line in ndiff(recorded.split("\n"), derived.split("\n")) if line[0] in "-+"]
    return tuple(
        Change(expected=line[2:], actual="") if line[0] == "-" else Change(expected="", actual=line[2:])
        for line in lines
    )

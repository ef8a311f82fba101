"""Read a session that other screen rules made as if today's had made it.

Only its trees, and the role and rectangle of each element, are facts. Digests, fingerprints, titles, refs
and targets were derived from them, so they are derived again. Nothing is written back.
"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from lab.errors import StepFailed
from lab.screens.digest import render
from lab.screens.matching import choose, identify
from lab.screens.privacy.tokens import has_token
from lab.screens.screen import Element, Screen, read_screen
from lab.screens.targets import Target
from lab.screens.tree import parse_source
from lab.tasks.actions import Action, Scroll, Set, Type, Wait
from lab.tasks.checks import Check
from lab.tasks.spelling import read_action
from recorder.records import Json, RecordedStep, ResolvedTarget, StoredScreen
from recorder.store import Store

_LINE = re.compile(r'^(e\d+) (\w+(?: "(?:[^"\\\n]|\\.)*")?)', re.MULTILINE)  # A ref, then role and label.


def recorded_element(screen: Screen, aim: ResolvedTarget) -> Element | None:
    """The one element with the recorded rectangle and role or label, or with both at the recorded point."""
    if aim.role in ("key", "point"):
        return choose(screen, Target.model_validate(aim.selector))
    known = {each.index: each for each in (*screen.scrollers, *screen.elements, *screen.offscreen)}.values()
    placed = [each for each in known if tuple(each.rect) == tuple(aim.rect)]
    touched = [each for each in known if aim.point and each.rect.contains(aim.point)]
    if alike := [each for each in placed if (each.role, each.label) == (aim.role, aim.label)]:
        return max(alike, key=lambda each: (bool(each.shown), each.index))  # A touch reached the top one.
    for found in (
        [each for each in placed if each.role == aim.role],
        [each for each in placed if each.label == aim.label],
        [each for each in touched if (each.role, each.label) == (aim.role, aim.label)],
    ):
        if found:
            return found[0] if len(found) == 1 else None
    return None


def aimed_target(action: Action) -> tuple[str, Target | None]:
    """The field of the action that names the element which its step records, and that field's value."""
    return ("until", action.until) if isinstance(action, Scroll) else next(action.targets(), ("", None))


def roles_preferred(action: Action, aim: ResolvedTarget) -> tuple[str, ...]:
    return (aim.role,) if isinstance(action, Type | Set | Check) else ()


class Rederiver:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._screen = lru_cache(maxsize=2)(lambda stored: read_screen(parse_source(store.tree(stored.id))))
        self._derived: dict[int, StoredScreen] = {}

    def step(self, step: RecordedStep) -> RecordedStep:
        """What cannot be found or read again is left as it was recorded, for its user to refuse."""
        before = self._stored(step.before)
        aim, action = step.aim, step.action
        if step.before and step.before.fingerprint:
            with suppress(ValueError, StepFailed):
                aim, action = self._intent(step, step.before, self._screen(step.before))
        return replace(step, before=before, after=self._stored(step.after), aim=aim, action=action)

    def _stored(self, stored: StoredScreen | None) -> StoredScreen | None:
        if not (stored and stored.fingerprint):  # A withheld screen has no tree.
            return stored
        if stored.id not in self._derived:
            screen = self._screen(stored)
            self._derived[stored.id] = replace(
                stored, title=screen.title, fingerprint=screen.fingerprint, digest=render(screen)
            )
        return self._derived[stored.id]

    def _intent(
        self, step: RecordedStep, was: StoredScreen, screen: Screen
    ) -> tuple[ResolvedTarget | None, Json]:
        aim, action = step.aim, read_action(step.action)
        changes: dict[str, object] = {
            name: _renumbered(target, was, screen)
            for name, target in action.targets()
            if target.ref and target.screen == was.fingerprint
        }
        if action.screen == was.title and screen.title:
            changes["screen"] = screen.title
        if aim and (element := recorded_element(screen, aim)):
            selector, (name, target) = identify(screen, element), aimed_target(action)
            if aim.role not in ("key", "point"):
                spelled = selector.model_dump(mode="json")
                aim = replace(
                    aim, selector=spelled, role=element.role, label=element.label, rect=element.rect
                )
            if target and target.ref:
                changes[name] = (
                    Target(ref=element.ref, screen=screen.fingerprint) if element.ref else selector
                )
            elif target and self._misses_its_element(action, target, aim, was, element):
                changes[name] = selector
        changed = action.model_copy(update=changes)
        return aim, step.action if changed == action else changed.to_json()

    def _misses_its_element(
        self, action: Action, target: Target, aim: ResolvedTarget, was: StoredScreen, element: Element
    ) -> bool:
        """Whether the words of a touch no longer lead to its element. A check or a search keeps its words."""
        if target.at or isinstance(action, Check | Wait | Scroll):
            return False
        try:
            return (
                choose(self._screen(was), target, prefer=roles_preferred(action, aim)).index != element.index
            )
        except StepFailed:
            # It may spell out a value that the stored tree hides.
            return not has_token(self._store.tree(was.id))


def _renumbered(target: Target, was: StoredScreen, screen: Screen) -> Target:
    """A ref whose rectangle is not recorded follows its line of the digest, if no other line is like it."""
    old, new = dict(_LINE.findall(was.digest)), dict(_LINE.findall(render(screen)))
    alike = [[ref for ref, line in lines.items() if line == old.get(target.ref)] for lines in (old, new)]
    if old == new:
        return target.model_copy(update={"screen": screen.fingerprint})
    if len(alike[0]) == len(alike[1]) == 1:
        return target.model_copy(update={"ref": alike[1][0], "screen": screen.fingerprint})
    return target

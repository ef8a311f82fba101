"""Replay with no device, secret or key: everything that was derived from a tree is derived again."""

from functools import lru_cache, partial
from itertools import zip_longest

from lab.errors import BadInput, StepFailed
from lab.screens.digest import describe, render
from lab.screens.matching import choose, find_all
from lab.screens.privacy.tokens import has_token
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.screens.text import quote
from lab.screens.version import RULES
from lab.tasks.actions import Wait
from lab.tasks.checks import Check
from lab.tasks.spelling import read_action
from recorder.errors import Damaged
from recorder.records import RecordedStep, ResolvedTarget, Session, StoredScreen
from recorder.store import Store
from replayer.diff.screens import Change, stored_screen
from replayer.recorded import alterations
from replayer.rederiving import aimed_target, recorded_element, roles_preferred
from replayer.replay.report import Divergence, Report


def replay_offline(store: Store, session_id: str) -> Report:
    source = store.session(session_id)
    # Each tree is checked as it is read, which saves unpacking it twice.
    if problems := alterations(store, source.start.id, trees=False):
        return _altered(source, problems)
    same_rules = source.start.rules == RULES
    steps, deriver = store.steps(source.start.id), _Deriver(store, same_rules=same_rules)
    note = f"Its digests were made by other rules ({source.start.rules}, now {RULES}), and were not compared."
    report = partial(Report, source=source, notes=() if same_rules else (note,))
    try:
        for done, step in enumerate(steps):
            if divergence := deriver.divergence(step):
                return report(steps=done, divergence=divergence)
    except Damaged as damage:
        return _altered(source, alterations(store, source.start.id) or [str(damage)])
    return report(steps=len(steps))


def _altered(source: Session, problems: list[str]) -> Report:
    reason = "\n".join(["The recording was altered:", *problems[:10]])
    return Report(source=source, steps=0, divergence=Divergence(step=None, reason=reason))


class _Deriver:
    def __init__(self, store: Store, *, same_rules: bool) -> None:
        self._store, self._same_rules = store, same_rules
        self._screen = lru_cache(maxsize=2)(partial(stored_screen, store))
        self._screens_done: set[int] = set()
        self._aims_done: set[tuple[int, str]] = set()

    def divergence(self, step: RecordedStep) -> Divergence | None:
        diverged = partial(Divergence, step=step.number, summary=step.summary)
        try:
            changes = self._digest_changes(step.before)
            if not changes and (change := self._target_change(step)):
                reason = "The stored tree gives another element than the recorded one."
                return diverged(reason=reason, changes=(change,))
            if changes := changes or self._digest_changes(step.after):
                reason = "The stored tree gives another digest than the recorded one."
                return diverged(reason=reason, changes=changes)
        except StepFailed as miss:
            return diverged(
                reason="The stored tree does not hold the recorded element.", candidates=str(miss)
            )
        except (BadInput, ValueError) as error:
            return diverged(reason=f"The step cannot be read. {error}")
        return None

    def _digest_changes(self, stored: StoredScreen | None) -> tuple[Change, ...]:
        if stored is None or stored.id in self._screens_done:
            return ()
        self._screens_done.add(stored.id)
        if not stored.fingerprint:  # It was withheld, so its tree only has to be unaltered.
            self._store.tree(stored.id)
            return ()
        screen = self._screen(stored)
        if not self._same_rules:
            return ()
        recorded = f"{stored.app} {stored.fingerprint} {stored.title}\n{stored.digest}"
        derived = f"{screen.app} {screen.fingerprint} {screen.title}\n{render(screen)}"
        return () if recorded == derived else _line_changes(recorded, derived)

    def _target_change(self, step: RecordedStep) -> Change | None:
        aim, before = step.aim, step.before
        if not (aim and before and before.fingerprint):
            return None
        if (case := (before.id, repr((step.action, aim)))) in self._aims_done:
            return None
        self._aims_done.add(case)
        screen, action = self._screen(before), read_action(step.action)
        if not self._same_rules:
            lost = Change(expected=f"{aim.role} {quote(aim.label, 80)}", actual="")
            # Today's rules may not list it, and the tree holds it all the same.
            held = any(tuple(node.rect) == tuple(aim.rect) for node in screen.tree.nodes)
            return None if held or recorded_element(screen, aim) else lost
        selector = Target.model_validate(aim.selector)
        found, (_, target) = choose(screen, selector), aimed_target(action)
        if _is_aim(found, aim) and target and target != selector:
            if isinstance(action, Check | Wait) and any(_is_aim(e, aim) for e in find_all(screen, target)):
                return None
            try:
                found = choose(screen, target, prefer=roles_preferred(action, aim))
            except StepFailed:
                # A step may spell out a value that its screen hides. Only the key could match the two.
                if not has_token(self._store.tree(before.id)):
                    raise
        if _is_aim(found, aim):
            return None
        return Change(expected=f"{aim.role} {selector}", actual=describe(found))


def _is_aim(element: Element, aim: ResolvedTarget) -> bool:
    return (element.role, element.label, tuple(element.rect)) == (aim.role, aim.label, tuple(aim.rect))


def _line_changes(recorded: str, derived: str) -> tuple[Change, ...]:
    pairs = zip_longest(recorded.split("\n"), derived.split("\n"), fillvalue="")
    return tuple(Change(expected=was, actual=now) for was, now in pairs if was != now)

"""Drops the walks that led nowhere, each only once a replay has passed without it.

A check seldom covers all that a task does, so a pass alone never justifies a cut. Only steps that merely
move between screens are candidates, and the shorter flow has to end on the same screen too.
"""

from collections.abc import Iterator
from dataclasses import replace

from lab.batches.preflight import check_ready
from lab.errors import Refused, StepFailed
from lab.screens.rules import matching
from lab.screens.targets import Target
from lab.tasks.actions import Answer, Install, OpenUrl, Press, Scroll, Tap
from lab.tasks.checks import LooksLike, State
from lab.tasks.config import load_config
from lab.tasks.keeping import Request
from lab.tasks.maestro_steps import AddMedia
from lab.tasks.placeholders import texts_in
from lab.tasks.risk import Risk
from lab.tasks.task import Launch
from recorder.records import Phase, Session, StoredScreen, Verdict
from replayer.flows.compiling import Draft, step_cautions, step_numbers
from replayer.flows.other_recordings import row_names, sightings
from replayer.flows.steps import FlowStep
from replayer.flows.trials import Trials, scratch_store, trials_on
from replayer.flows.vocabulary import leaves
from replayer.recorded import require_own_requests

MOST_TRIALS = 40

Detour = tuple[FlowStep, ...]


def proved(draft: Draft, on: str | None, *, keep_detours: bool = False) -> Draft:
    """Replays and shortens the draft `on` that device. With none, only a self-contained flow is replayed."""
    final = _shortened(draft, on, keep_detours)
    return replace(final, notes=(*final.notes, *step_cautions(final)))


def _shortened(draft: Draft, on: str | None, keep_detours: bool) -> Draft:
    has_detours = any(detours(draft))
    if on is None and not keep_detours and (has_detours or draft.landed) and _is_contained(draft):
        on = "virtual"
    if on is None and draft.landed:
        raise Refused(
            f"No flow was written. Although it failed, {step_numbers(draft.landed)} reached the app, so "
            "only a replay can show that the flow works without it. Say where, with --on."
        )
    if on is None:
        note = "It may hold detours. With --on PLACE, those that a replay does without are dropped."
        return replace(draft, notes=(*draft.notes, note)) if has_detours and not keep_detours else draft
    task = draft.task
    require_own_requests(draft.source, task)
    check_ready(task, "script")
    with scratch_store() as scratch, trials_on(on, scratch, task, draft.source, load_config()) as trials:
        return shorten(draft, trials)


def detours(draft: Draft) -> Iterator[Detour]:
    """Yields the runs of steps that return to the screen they left, the longest first for each start."""
    for start, first in enumerate(draft.steps):
        ends, trail = [], [_page(first.first.before)]
        for end in range(start, len(draft.steps)):
            step = draft.steps[end]
            page = _page(step.last.after)
            cancelled = any(
                each.first.aim and each.first.aim.label == "Cancel" for each in draft.steps[end + 1 : end + 2]
            )
            if not _only_moves(draft, step, returns=page in trail, cancelled=cancelled):
                break
            trail = trail[: trail.index(page) + 1] if page in trail else [*trail, page]
            moved = any(not isinstance(each.action, Scroll) for each in draft.steps[start : end + 1])
            if moved and _is_same(first.first.before, step.last.after):
                ends.append(end)
        yield from (draft.steps[start : end + 1] for end in reversed(ends))


def shorten(draft: Draft, trials: Trials) -> Draft:
    """Raises StepFailed if the flow does not pass as it is."""
    session, judgement = trials.run(draft.task)
    notes = ["A replay of it passed."]
    while judgement.verdict is Verdict.FAILED and len(trials.sessions) < MOST_TRIALS:
        looser = _without_what_varied(draft, trials, session)
        if looser.task == draft.task:
            break
        draft, notes = looser, ["A replay of it passed, once the texts and ids that varied were left out."]
        session, judgement = trials.run(draft.task)
    if judgement.verdict is not Verdict.PASSED:
        raise StepFailed(
            f"The session's steps do not pass again, so no flow was written. {judgement.reason}\n"
            f"`simlab replay {draft.source.start.id} --on PLACE` shows where they part.",
            code="not_reproduced",
        )
    ending = _ending(trials, session)
    needed: set[tuple[int, ...]] = set()
    while detour := next((each for each in detours(draft) if _numbers(each) not in needed), None):
        if len(trials.sessions) > MOST_TRIALS:
            notes.append(f"{MOST_TRIALS} replays were not enough to try every detour; the rest were kept.")
            break
        shorter = replace(
            draft, steps=tuple(s for s in draft.steps if s.first.number not in _numbers(detour))
        )
        session, judgement = trials.run(shorter.task)
        steps = step_numbers([step.first for step in detour])
        if judgement.verdict is Verdict.PASSED and _is_same(ending, _ending(trials, session)):
            draft = shorter
            notes.append(f"Dropped a detour, since a replay passed without it: {steps}.")
        else:
            needed.add(_numbers(detour))
            notes.append(f"Kept what looked like a detour, since a replay needs it: {steps}.")
    return replace(draft, notes=(*draft.notes, *notes))


def _without_what_varied(draft: Draft, trials: Trials, replay: Session) -> Draft:
    """Compiles again with a failed replay as a second recording, where a list's rows have the same names.

    With other rows, the recorded one may be gone for good, and a namesake left.
    """
    recorded = [row_names(draft.screen_of(step.first.before)) for step in draft.steps if step.first.before]
    seen = sightings(trials.store, replay.start.id)
    return draft.recompiled([each for each in seen if row_names(each.screen) in recorded])


def _is_contained(draft: Draft) -> bool:
    """Whether it needs no server, file or secret. The store may be a stranger's, so the task decides."""
    task = draft.task.bound()
    names_a_file = task.install or any(
        isinstance(each, Install | LooksLike | AddMedia) or (isinstance(each, State) and each.database)
        for each in task.actions()
    )
    names_a_server = task.launch != Launch() or any("://" in text for text in texts_in(task.to_json()))
    opens_a_link = any(isinstance(each, OpenUrl | Request) for each in task.actions())
    reaches_out = names_a_file or names_a_server or opens_a_link or task.scope or task.secrets
    return draft.source.start.on == "virtual" and not (draft.source.imported or reaches_out)


def _only_moves(draft: Draft, step: FlowStep, *, returns: bool, cancelled: bool) -> bool:
    action, before, aim = step.action, step.first.before, step.first.aim
    if isinstance(action, Scroll) or (isinstance(action, Press) and action.button == "back"):
        return True
    after = step.last.after
    if not (isinstance(action, Tap | Answer) and before and after and aim and action.risk):
        return False
    if action.risk.risky or _page(before) == _page(after):
        return False
    if not returns:
        return action.risk is Risk.harmless or aim.label == after.title or cancelled
    # Save, Done and a choice from a list lead back too, and leave something behind.
    found = matching(draft.screen_of(before).elements, Target.model_validate(aim.selector))
    is_back = any(each.id == "BackButton" for each in found)
    in_a_bar = any(each.within == "NavigationBar" for each in found)
    return is_back or leaves(aim.label) or aim.role == "tab" or (in_a_bar and aim.label == after.title)


def _ending(trials: Trials, session: Session) -> StoredScreen | None:
    checks = [step for step in trials.store.steps(session.start.id) if step.phase is not Phase.TEARDOWN]
    return checks[-1].after


def _page(screen: StoredScreen | None) -> tuple[str, str] | None:
    return (screen.app, screen.title) if screen else None


def _is_same(one: StoredScreen | None, other: StoredScreen | None) -> bool:
    return bool(one and other and one.fingerprint and one.fingerprint == other.fingerprint)


def _numbers(detour: Detour) -> tuple[int, ...]:
    return tuple(step.first.number for step in detour)

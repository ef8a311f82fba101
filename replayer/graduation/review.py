"""Takes a reviewer through flows: one answer for all that are unchanged, and one for each of the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lab.tasks.actions import Action, Open
from lab.wording import counted
from recorder.store import Store
from replayer.graduation import sheets
from replayer.graduation.card import Panel, Reviewer, Sheet
from replayer.graduation.changes import Change, StepEvidence, compare, evidence_by_step, promoted_evidence
from replayer.graduation.plan import answers, only_reads, planned
from replayer.graduation.promoting import PromotionDraft
from replayer.graduation.records import Promotion, Ruling

SCROLL = "scroll"


@dataclass(frozen=True, slots=True)
class _Comparison:
    draft: PromotionDraft
    kept: dict[int, StepEvidence]  # The steps whose rulings still hold.
    changes: dict[int, Change]
    removed: int
    earlier: Promotion | None  # What it was compared with.

    @property
    def is_the_same_file(self) -> bool:
        return bool(self.earlier and self.earlier.flow == self.draft.flow.hash)

    @property
    def is_unchanged(self) -> bool:
        earlier, now = self.earlier, self.draft.promotion
        if not (earlier and self.is_the_same_file) or self.changes:
            return False
        return (earlier.domains, earlier.apps.keys()) == (now.domains, now.apps.keys())


def review(drafts: Sequence[PromotionDraft], store: Store, reviewer: Reviewer) -> list[Promotion]:
    """Returns what they accepted, which is not signed yet. Raises Refused if they stop."""
    compared = [_compared(draft, store) for draft in drafts]
    unchanged = [each for each in compared if each.is_unchanged]
    accepted = []
    if unchanged and reviewer.decide(sheets.renewal([each.draft for each in unchanged])) is not None:
        accepted += [(each, _ruled(each, set())) for each in unchanged]
    for each in (each for each in compared if not each.is_unchanged):
        if (harmless := reviewer.decide(_sheet(each, store))) is not None:
            accepted.append((each, _ruled(each, harmless)))
    return [found for each, ruled in accepted if (found := _able_to_run(each.draft, ruled, reviewer))]


def _compared(draft: PromotionDraft, store: Store) -> _Comparison:
    earlier = draft.earlier
    # What was enough for a rehearsal says nothing of what a reviewer would allow on a phone.
    comparable = earlier and earlier.conditions.kind == draft.promotion.conditions.kind
    before = promoted_evidence(store, earlier) if earlier and comparable else None
    after = evidence_by_step(store, draft.promotion.steps, draft.results[-3:])
    kept, changes = compare(before or [], after)
    paired = len(kept) + sum(change.before is not None for change in changes.values())
    return _Comparison(draft, kept, changes, len(before or []) - paired, earlier if before else None)


def _sheet(comparison: _Comparison, store: Store) -> Sheet:
    draft, steps = comparison.draft, planned(comparison.draft.flow.task)
    panels: list[Panel] = []
    for at, change in comparison.changes.items():
        title = f"Step {at + 1} of {len(steps)}"
        choice, remark = _choice_or_remark(str(at + 1), steps[at], change.after.ruling)
        panels.append(sheets.step(title, steps[at], change, store)._replace(choice=choice, remark=remark))
    if not comparison.is_the_same_file:
        rules = zip(draft.flow.task.interruptions, draft.promotion.interruptions, strict=True)
        for number, (rule, ruling) in enumerate(rules, 1):
            choice, remark = _choice_or_remark(f"i{number}", rule.then, ruling)
            panels.append(sheets.interruption(number, rule, ruling)._replace(choice=choice, remark=remark))
    if not comparison.earlier:
        panels.append(sheets.SCROLLING._replace(choice=SCROLL))
    panels.append(sheets.terms(draft, store, comparison.earlier, comparison.removed))
    what = f"{counted(len(comparison.changes), 'step')} changed" if comparison.earlier else "every step"
    return Sheet(heading=f"{draft.promotion.name}: {what}", panels=tuple(panels), yes="Promote")


def _choice_or_remark(key: str, action: Action, ruling: Ruling) -> tuple[str, str]:
    """Returns the key by which it may be ruled harmless, or else why there is nothing to rule."""
    if only_reads(action):
        return "", "It only reads the screen."
    if ruling.risk.risky:
        return "", "It is risky, so every run will ask."
    if action.screen is None and not isinstance(action, Open):
        return "", "It names no `screen`, so it could act on any, and every run will ask."
    return key, ""


def _ruled(comparison: _Comparison, harmless: set[str]) -> Promotion:
    draft, earlier = comparison.draft, comparison.earlier

    def ruled(actions: Sequence[Action], rulings: Sequence[Ruling], prefix: str) -> Iterator[Ruling]:
        for at, (action, ruling) in enumerate(zip(actions, rulings, strict=True)):
            key = _choice_or_remark(f"{prefix}{at + 1}", action, ruling)[0]
            update: dict[str, object] = {"harmless": only_reads(action) or bool(key and key in harmless)}
            if not prefix and (kept := comparison.kept.get(at)):
                may_change = tuple(dict.fromkeys((*kept.ruling.may_change, *ruling.may_change)))
                update = {"harmless": kept.ruling.harmless, "may_change": may_change}
            yield ruling.model_copy(update=update)

    task, promotion = draft.flow.task, draft.promotion
    rules = tuple(ruled(answers(task), promotion.interruptions, "i"))
    return promotion.model_copy(
        update={
            "steps": tuple(ruled(planned(task), promotion.steps, "")),
            "interruptions": earlier.interruptions if earlier and comparison.is_the_same_file else rules,
            "scrolls": earlier.scrolls if earlier else SCROLL in harmless,
        }
    )


def _able_to_run(draft: PromotionDraft, promotion: Promotion, reviewer: Reviewer) -> Promotion | None:
    """An approval is void if its screen changes, so the reviewer has to rule on what changes by itself."""
    steps = list(promotion.steps)
    unruled = {
        at: names
        for at, moving in draft.unrest.items()
        if not steps[at].harmless and (names := [each for each in moving if each not in steps[at].may_change])
    }
    if not unruled:
        return promotion
    is_hopeless = any("" in names for names in unruled.values())
    if reviewer.decide(sheets.unrest(promotion, unruled, is_hopeless=is_hopeless)) is None or is_hopeless:
        return None
    for at, names in unruled.items():
        steps[at] = steps[at].model_copy(update={"may_change": (*steps[at].may_change, *names)})
    return promotion.model_copy(update={"steps": tuple(steps)})

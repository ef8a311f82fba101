"""How a flow's new evidence differs from what was promoted. Both are read anew, by today's screen rules."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from lab.screens.screen import Element
from lab.screens.volatile import steady
from recorder.records import RecordedStep
from recorder.store import Store
from recorder.verify import verify
from replayer.diff.screens import stored_screen
from replayer.graduation.ledger import entries
from replayer.graduation.meaning import shape_of
from replayer.graduation.records import Promotion, Result, Ruling
from replayer.recorded import varying_texts


@dataclass(frozen=True, slots=True)
class StepEvidence:
    """One step, as all the runs of one vetting met it."""

    ruling: Ruling
    sample: RecordedStep
    action: str
    lines: Counter[str]  # Its element and all that its screen says.


@dataclass(frozen=True, slots=True)
class Change:
    """A step that has to be reviewed. With no `before`, it is new."""

    before: StepEvidence | None
    after: StepEvidence

    @property
    def removed(self) -> list[str]:
        return list(self.before.lines - self.after.lines) if self.before else []

    @property
    def added(self) -> list[str]:
        return list(self.after.lines - self.before.lines) if self.before else []


def evidence_by_step(
    store: Store, rulings: Sequence[Ruling], results: Sequence[Result]
) -> list[StepEvidence]:
    """Returns each step as the runs met it. A number that differs between them counts only as a number."""
    runs = [_run(store, result) for result in results]
    found = []
    for ruling, visits in zip(rulings, zip(*runs, strict=True), strict=True):
        sample, action, lines = visits[-1]
        always = set(lines).intersection(*(each for _, _, each in visits))
        found.append(
            StepEvidence(ruling, sample, action, Counter(x if x in always else shape_of(x) for x in lines))
        )
    return found


def promoted_evidence(store: Store, promotion: Promotion) -> list[StepEvidence] | None:
    """Returns None unless the store holds, unaltered, a run that the promotion was signed over."""
    heads = {each.session: each.chain_head for each in promotion.evidence if each.verdict == "passed"}
    head = "SELECT chain_head FROM sessions WHERE id = ?"
    results = [
        result
        for result in entries(Result, promotion.flow)
        if heads.get(result.session) == result.chain_head == store.database.value(head, [result.session])
    ][-3:]
    if not results or verify(store, [each.session for each in results]).problems:
        return None
    return evidence_by_step(store, promotion.steps, results)


def compare(
    before: Sequence[StepEvidence], after: Sequence[StepEvidence]
) -> tuple[dict[int, StepEvidence], dict[int, Change]]:
    """Returns, by their places in `after`, the earlier steps that still hold, and the changes."""
    paired: dict[int, StepEvidence] = {}
    matcher = SequenceMatcher(None, [each.action for each in before], [each.action for each in after], False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        paired |= dict(zip(range(new_start, new_end), before[start:end], strict=False))
    same = {at: old for at, old in paired.items() if _what_counts(old) == _what_counts(after[at])}
    return same, {at: Change(paired.get(at), each) for at, each in enumerate(after) if at not in same}


def _what_counts(step: StepEvidence) -> object:
    ruling = step.ruling  # Its action is as it was written, so a text that has become an input counts.
    return step.action, step.lines, ruling.action, ruling.risk, ruling.alert and steady(ruling.alert)


def _run(store: Store, result: Result) -> list[tuple[RecordedStep, str, list[str]]]:
    steps = store.steps(result.session)
    made = sorted(varying_texts(store, result.session, steps), key=len, reverse=True)

    def general(text: str) -> str:
        for each in made:
            text = text.replace(each, "${…}")
        return text

    found = []
    for step in (steps[each.number] for each in result.steps):
        lines = [f"Target: {step.aim.role} {steady(step.aim.label)}"] if step.aim else []
        if step.before and step.before.fingerprint:
            screen = stored_screen(store, step.before)
            lines += [f"In {screen.app}", *map(_line, screen.all_elements)]
        found.append((step, general(json.dumps(step.action, sort_keys=True)), list(map(general, lines))))
    return found


def _line(element: Element) -> str:
    texts = dict.fromkeys((element.label, element.placeholder, *element.inner, element.value))
    marks = [f"#{element.id}"] * (element.id not in ("", element.label))
    marks += ["disabled"] * (not element.enabled) + ["selected"] * element.selected
    return " ".join([element.role, " · ".join(steady(text) for text in texts if text), *marks])

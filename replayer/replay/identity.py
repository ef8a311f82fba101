"""Keeps a replay from acting on any element but the recorded one."""

import json
from collections.abc import Iterable

from lab.errors import Refused, StepFailed
from lab.policy.guard import Guard, Proposal
from lab.screens.matching import find_all
from lab.screens.privacy.cipher import OtherKey
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.tokens import KEYED_TOKEN, TOKEN
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.volatile import steady
from lab.session.session import Session
from lab.tasks.actions import Scroll, Type
from lab.tasks.sealed_texts import holds_sealed
from recorder.records import Phase, ResolvedTarget, Status
from replayer.diff.screens import Change, Rules
from replayer.replay.script import DIVERGED, Cue


class OtherElement(StepFailed):
    code = DIVERGED

    def __init__(self, recorded: ResolvedTarget, live: ResolvedTarget | None) -> None:
        self.change = Change(expected=_named(recorded), actual=_named(live) if live else "")
        super().__init__("The step now leads to another element than the recorded one. Nothing was sent.")


class SameElement(Guard):
    """It judges the very element that is about to be touched, so no change can slip in between."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.session: Session | None = None
        self.cue: Cue | None = None

    def before(self, proposal: Proposal) -> None:
        was = self.cue.step if self.cue and proposal.step.id == self.cue.live.id else None
        if was and was.status is Status.SKIPPED and not was.sent:
            raise StepFailed("It applies, and was not sent.", code=DIVERGED)
        recorded = self.cue.step.aim if self.cue and proposal.phase is Phase.AGENT else None
        if recorded and proposal.sends and not isinstance(proposal.action, Scroll):
            seen = self.session.last_seen if self.session else None
            if not (seen and proposal.aim and self._is_same(recorded, proposal.aim, seen.screen)):
                raise OtherElement(recorded, proposal.aim)

    def _is_same(self, recorded: ResolvedTarget, live: ResolvedTarget, screen: Screen) -> bool:
        if self._identity(recorded) == self._identity(live):
            return True
        # A screen with other neighbours may describe the same element in more words or fewer.
        selector = Target.model_validate(recorded.selector)
        found = [] if selector.at else find_all(screen, selector.model_copy(update={"exact": True}))
        return [(element.role, element.rect) for element in found] == [(recorded.role, live.rect)]

    def _identity(self, aim: ResolvedTarget) -> str:
        return self.rules.comparable(json.dumps([aim.role, steady(aim.label), aim.selector], sort_keys=True))


def require_known_values(cues: Iterable[Cue], redactor: Redactor, *, same_key: bool) -> None:
    """Refuses steps that rest on a hidden value which this machine cannot type or recognise."""
    seen: set[str] = set()  # A replay meets these values again, so it can copy them.
    for cue in cues:
        step, action = cue.step, cue.template or cue.action
        seen.update(token[0] for token in KEYED_TOKEN.finditer(step.before.digest if step.before else ""))
        typed = action.text or "" if isinstance(action, Type) else ""
        if step.status is Status.OK and holds_sealed(redactor.cipher.open(typed)):
            raise Refused(str(OtherKey(f"Step {step.number} ({step.summary})")), code=OtherKey.code)
        if any(token[0] not in seen for token in TOKEN.finditer(typed)):
            raise Refused(
                f"Step {step.number} typed a value that the recording hides, so it cannot be typed again. "
                "Record it with `secret: NAME`, or stop before it with --until."
            )
        if same_key:
            continue
        spelled_out = KEYED_TOKEN.findall(json.dumps(redactor.json(step.action)))
        needed = {token[0] for token in KEYED_TOKEN.finditer(json.dumps(step.aim and step.aim.selector))}
        if KEYED_TOKEN.search(json.dumps(step.action)) or len(needed) > len(spelled_out):
            raise Refused(
                f"Step {step.number} ({step.summary}) knows its element by a hidden value, and the recording "
                "was made with another redaction key. Nothing was sent. Set SIMLAB_REDACTION_KEY to that key."
            )


def _named(aim: ResolvedTarget) -> str:
    return str(Target.model_validate(aim.selector).model_copy(update={"role": aim.role}))

"""Writes the cards of one attended run."""

import hashlib
import secrets
from collections.abc import Sequence

from lab.batches.session_run import Run
from lab.policy.guard import Proposal
from lab.screens.digest import describe
from lab.screens.privacy.terminal import plain
from lab.tasks.actions import quoted
from lab.tasks.risk import Risk
from recorder.records import Phase
from replayer.flows.flow import values_of
from replayer.graduation.card import (
    Card,
    Section,
    allowances,
    excerpt,
    inert,
    orders_in,
    screen_text,
    spelled_out,
)
from replayer.graduation.clearance import Clearance
from replayer.graduation.listing import day_of
from replayer.graduation.meaning import described, meaning_of
from replayer.graduation.pictures import marked
from replayer.graduation.plan import planned


class CardWriter:
    def __init__(self, clearance: Clearance, run: Run, requester: str, reason: str) -> None:
        self._clearance, self._run, self._requester, self._reason = clearance, run, requester, reason

    def write(
        self, proposal: Proposal, title: str, risk: Risk, may_change: Sequence[str], expires_at: float
    ) -> tuple[Card, bytes | None]:
        clearance, journal = self._clearance, self._run.journal
        starts = proposal.phase is Phase.LAUNCH
        png = self._picture(proposal)
        sections = inert(
            *self._context(proposal),
            *(self._steps_ahead() if starts else self._screen(proposal)),
            Section("Screenshot", self._picture_note(proposal, png), "" if png else "warning"),
            Section("May change", tuple(map(described, may_change))),
            Section("Risk", () if starts else (_risk(risk, proposal),), "warning" if risk.risky else ""),
            Section("Target", (self._safe(describe(proposal.element)),) if proposal.element else ()),
            Section("Action", self._action(proposal), "action"),
        )
        card = Card(
            heading=plain(f"{clearance.task.name}: {title}"),
            sections=sections,
            picture=hashlib.sha256(png).hexdigest() if png else None,
            promotion=clearance.promotion.digest,
            session=journal.session_id,
            step=0 if journal.last_step is None else journal.last_step + 1,
            device=clearance.slot.phone.udid,
            wda_session=(self._run.driver and self._run.driver.session_id) or "",
            meaning=meaning_of(proposal, may_change),
            nonce=secrets.token_hex(16),
            expires_at=expires_at,
        )
        return card, png

    def _context(self, proposal: Proposal) -> list[Section]:
        task, phone, promotion = self._run.task, self._clearance.slot.phone, self._clearance.promotion
        what = (
            "a rehearsal device, not iOS" if phone.kind == "rehearsal" else phone.model or "a physical phone"
        )
        why = proposal.action.why or (task.goal if proposal.phase is Phase.LAUNCH else "")
        teacher = f"{task.flow.agent}, who taught the flow" if task.flow else "the flow's author"
        said = [(self._reason, "who asked"), (why, teacher)]
        values = values_of(self._clearance.task)
        return [
            Section("Asked by", (self._requester,)),
            Section("Reason given", tuple(f"{quoted(text)} ({who})" for text, who in said if text), "quote"),
            Section("Phone", (f"{phone.udid}, {what}",)),
            Section("Promoted", (f"by {promotion.reviewer}, until {day_of(promotion.expires_at)}",)),
            Section("Allowed", tuple(map(self._safe, allowances(task, promotion.apps)))),
            Section(
                "Parameters", tuple(self._safe(f"{name} = {quoted(text)}") for name, text in values.items())
            ),
        ]

    def _steps_ahead(self) -> list[Section]:
        sealed = self._clearance.task.bound()  # Unlike the run's own, it has not had its passwords opened.
        steps = zip(planned(sealed), self._clearance.promotion.steps, strict=True)
        lines = [
            self._safe(f"{number}. {action}{'' if ruling.harmless else ' (asks)'}")
            for number, (action, ruling) in enumerate(steps, 1)
        ]
        return [Section("Steps", tuple(lines)), Section("Check first", self._clearance.warnings, "warning")]

    def _screen(self, proposal: Proposal) -> list[Section]:
        screen = proposal.screen
        if screen is None:  # A request, before the launch.
            return []
        cut = (
            ("The phone gave only part of this screen. Look at the phone itself.",) if screen.problem else ()
        )
        return [
            Section("In front", (screen.app,)),
            Section("Screen says", self._quotes(screen_text(screen)), "quote"),
            Section("Reads like an order", self._quotes(orders_in(screen))[:5], "warning"),
            Section("Check first", cut, "warning"),
        ]

    def _action(self, proposal: Proposal) -> tuple[str, ...]:
        if proposal.phase is Phase.LAUNCH:
            return (f"Restart {self._run.task.app}, and take the steps above",)
        return tuple(map(self._safe, spelled_out(proposal.action)))

    def _picture(self, proposal: Proposal) -> bytes | None:
        """The person holds the phone, so nothing is masked for them unless a secret could show."""
        if proposal.screen is None or proposal.capture is None:
            return None
        png = proposal.png
        rect = proposal.element.rect if proposal.element else None
        return png and marked(png, proposal.screen.size.width, rect, proposal.point)

    def _picture_note(self, proposal: Proposal, png: bytes | None) -> tuple[str, ...]:
        if proposal.capture is None:
            return ()  # Before the launch, the screen is not the flow's to read.
        if png is None:
            why = proposal.capture.withheld or "the phone gave none"
            return (f"Withheld: {why}. Look at the phone itself.",)
        is_masked = self._run.journal.redactor.has_secrets
        return ("Text is masked as in the store, since this flow has secrets.",) if is_masked else ()

    def _quotes(self, texts: Sequence[str]) -> tuple[str, ...]:
        return excerpt([self._safe(text) for text in texts])

    def _safe(self, text: str) -> str:
        redactor, text = self._run.journal.redactor, self._run.journal.vault.without_private(text)
        return hidden if redactor.has_secrets and "[secret:" in (hidden := redactor.text(text)) else text


def _risk(risk: Risk, proposal: Proposal) -> str:
    why = proposal.assessment.reason if risk is proposal.assessment.risk else "so classed at its review"
    return f"{risk.replace('_', ' ')}: {why}"

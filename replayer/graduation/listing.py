"""Where each flow stands, and the audit of decisions. It only reads, and needs no private key."""

import heapq
import json
import time
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from lab.errors import BadInput
from replayer.graduation.approvers import roster, signed_by
from replayer.graduation.ledger import entries, flows_starting
from replayer.graduation.records import (
    FEWEST_RUNS,
    Attempt,
    Conditions,
    Decision,
    Promotion,
    Result,
    Revocation,
    SignedPromotion,
)

Status = Literal["draft", "vetted", "promoted", "expired", "revoked"]


@dataclass(frozen=True, slots=True)
class VettingRun:
    attempt: Attempt
    result: Result | None  # None while it runs, or if its process was killed.

    @property
    def verdict(self) -> str:
        return self.result.verdict if self.result else "unfinished"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def vouched(self) -> str:
        """The end of a sentence, for a run that was made elsewhere."""
        names = {key: name for name, key in roster("machine").items()} if self.attempt.machine else {}
        return (
            self.attempt.machine and f", by {names.get(self.attempt.machine, 'a machine no longer trusted')}"
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    name: str
    hash: str
    status: Status
    why: str  # A sentence or two.
    runs: tuple[VettingRun, ...]  # Oldest first.
    promotion: Promotion | None  # The latest. It is in force only if the status is `promoted`.


def standings() -> list[Standing]:
    """Every flow that has been vetted, promoted or revoked on this machine, by name."""
    names = {each.flow: each.name for each in entries(Revocation)}
    names |= {each.flow: each.name for each in entries(Attempt)}
    names |= {each.flow: each.promotion.name for each in entries(SignedPromotion)}
    return sorted((standing_of(flow, name) for flow, name in names.items()), key=lambda each: each.name)


def standing_of(flow: str, name: str) -> Standing:
    """`flow` is a flow's hash."""
    results = {each.session: each for each in entries(Result, flow)}
    runs = tuple(VettingRun(each, results.get(each.session)) for each in entries(Attempt, flow))
    trusted = {"", *roster("machine").values()}  # A failure counts, whoever has lost trust since.
    runs = tuple(run for run in runs if run.attempt.machine in trusted or not run.passed)
    signed = max(entries(SignedPromotion, flow), key=lambda each: each.promotion.issued_at, default=None)
    promotion = signed.promotion if signed else None
    revocation = _revocation_of(promotion) if promotion else next(reversed(entries(Revocation, flow)), None)
    status, why = _as_promoted(signed, revocation, runs) if signed else as_vetted(runs)
    if revocation and not signed:
        why = f"{why} {_revoked(revocation)}"
    return Standing(name=name, hash=flow, status=status, why=why, runs=runs, promotion=promotion)


def audit(flow: str | None = None, *, limit: int | None = None) -> list[Decision]:
    """Newest first."""
    return entries(Decision, flow, last=limit)[::-1]


def history(flow: str | None = None, *, limit: int | None = None) -> list[Decision]:
    """Returns the latest `limit` decisions with every promotion and revocation among them, newest first."""
    promotions = [
        Decision(
            flow=each.flow,
            name=each.name,
            outcome="promoted",
            at=each.issued_at,
            device=", ".join(each.devices),
            approver=each.reviewer,
            reason=f"Until {day_of(each.expires_at)}.",
        )
        for each in (signed.promotion for signed in entries(SignedPromotion, flow))
    ]
    revocations = [
        Decision(
            flow=each.flow,
            name=each.name,
            outcome="revoked",
            at=each.at,
            device="",
            approver=each.by,
            reason=each.reason,
        )
        for each in entries(Revocation, flow)
    ]
    terms = sorted((*promotions, *revocations), key=lambda each: each.at, reverse=True)
    # Decisions keep the ledger's order, even where the clock was set back.
    return list(heapq.merge(audit(flow, limit=limit), terms, key=lambda each: each.at, reverse=True))


def whole_hash(start: str) -> str:
    """Returns the hash of the one flow in the ledger that starts so. Raises BadInput for none or several."""
    found = flows_starting(start.lower())
    if len(found) > 1:
        raise BadInput(f"{len(found)} flows have a hash that starts with {start!r}. Give more of it.")
    if not found:
        raise BadInput(f"This machine's ledger has no flow {start[:64]!r}.")
    return found[0]


def runs_under(conditions: Conditions, runs: tuple[VettingRun, ...]) -> list[VettingRun]:
    return [run for run in runs if run.attempt.conditions == conditions]


def as_vetted(runs: tuple[VettingRun, ...]) -> tuple[Status, str]:
    """Judged under the conditions of the latest run, so that a fixed app can be vetted afresh."""
    if not runs:
        return "draft", "It has not been vetted as it is now."
    conditions = runs[-1].attempt.conditions
    counted = runs_under(conditions, runs)
    if failed := [run for run in counted if not run.passed]:
        return "draft", f"{len(failed)} of {len(counted)} runs did not pass on {conditions}."
    if conditions.simlab != version("simlab"):
        return "draft", f"It was vetted with simlab {conditions.simlab}, and this is {version('simlab')}."
    if len(counted) < FEWEST_RUNS:
        return "draft", f"It has passed {len(counted)} of the {FEWEST_RUNS} runs it needs on {conditions}."
    return "vetted", f"All {len(counted)} runs passed on {conditions}."


def day_of(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _revoked(revocation: Revocation) -> str:
    reason = f": {json.dumps(revocation.reason, ensure_ascii=False)}" if revocation.reason else ""
    return f"{revocation.by} revoked it on {day_of(revocation.at)}{reason}."


def _revocation_of(promotion: Promotion) -> Revocation | None:
    for revocation in entries(Revocation, promotion.flow):
        if promotion.issued_at <= revocation.at or promotion.digest in revocation.promotions:
            return revocation
    return None


def _as_promoted(
    signed: SignedPromotion, revocation: Revocation | None, runs: tuple[VettingRun, ...]
) -> tuple[Status, str]:
    promotion = signed.promotion
    if revocation:
        return "revoked", _revoked(revocation)
    if signed_by(promotion, signed.signature) is None:
        return "revoked", "Its promotion does not bear the signature of a trusted approver."
    if not all(run.passed for run in runs_under(promotion.conditions, runs)):
        return "draft", f"A vetting run on {promotion.conditions} did not pass, which voids its promotion."
    if promotion.conditions.simlab != version("simlab"):
        why = f"Its promotion was for simlab {promotion.conditions.simlab}, and this is {version('simlab')}."
        return as_vetted(runs)[0], why
    if time.time() >= promotion.expires_at:
        return "expired", f"Its promotion ended on {day_of(promotion.expires_at)}."
    if time.time() < promotion.issued_at - 300:
        return "expired", "Its promotion is dated in the future, so a clock is wrong."
    only = ", for rehearsal devices only" if promotion.rehearsal_only else ""
    return "promoted", f"{promotion.reviewer} promoted it until {day_of(promotion.expires_at)}{only}."

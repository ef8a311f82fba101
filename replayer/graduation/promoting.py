"""Gathers what a reviewer signs, issues the promotion, and takes it back."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

from pydantic import ValidationError

from lab.devices.phones.phone import is_udid
from lab.errors import BadInput, Refused
from lab.policy.actions import assess
from lab.screens.privacy.terminal import plain
from lab.screens.springboard import SPRINGBOARD
from lab.tasks.risk import Risk, worst
from recorder.store import Store
from recorder.verify import verify
from replayer.flows.flow import Flow
from replayer.graduation.approvers import Approver, signed_by, user_name
from replayer.graduation.ledger import enter, entries
from replayer.graduation.listing import Standing, VettingRun, as_vetted, runs_under, standing_of, standings
from replayer.graduation.parameters import require_usable
from replayer.graduation.plan import answers, planned, require_fit
from replayer.graduation.records import (
    DAY,
    FEWEST_RUNS,
    Domain,
    Evidence,
    Promotion,
    Result,
    Revocation,
    Ruling,
    SignedPromotion,
    digest_of,
)

_LARGEST_FILE = 2**22


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    apps: Sequence[str]
    devices: Sequence[str]
    domains: Mapping[str, Domain] = field(default_factory=dict)  # By default, the values that were vetted.
    days: float = 7


@dataclass(frozen=True, slots=True, kw_only=True)
class PromotionDraft:
    flow: Flow
    promotion: Promotion  # Until it is reviewed, it asks at every step.
    sample: Result  # The run whose screens the reviewer sees.
    runs: tuple[VettingRun, ...]
    earlier_failures: tuple[VettingRun, ...]  # Of other flows with this name.


def prepare(flow: Flow, store: Store, terms: Terms, reviewer: str) -> PromotionDraft:
    """Raises Refused unless the evidence and the terms could be signed."""
    task = flow.task
    require_fit(task)
    runs = standing_of(flow.hash, task.name).runs
    status, why = as_vetted(runs)
    if status != "vetted":
        remedy = "Repair or change the flow, then vet it." if _failed(runs) else "Run `simlab flow vet`."
        raise Refused(f"Flow {task.name!r} cannot be promoted. {why} {remedy}", code="not_vetted")
    conditions = runs[-1].attempt.conditions
    counted = runs_under(conditions, runs)
    results = _intact(counted, store)
    if conditions.app_version is None:
        raise Refused(
            f"The device gave no version for {task.app}, so no phone can be held to it.",
            code="version_unknown",
        )
    domains = {
        name: Domain(values=tuple(dict.fromkeys(run.attempt.inputs[name] for run in counted)))
        for name in task.inputs
    } | dict(terms.domains)
    require_usable(task, domains)
    now = time.time()
    promotion = Promotion(
        flow=flow.hash,
        name=task.name,
        scope=digest_of("scope", task.scope.model_dump(mode="json")) if task.scope else None,
        domains=domains,
        secrets=task.secrets,
        conditions=conditions,
        evidence=tuple(map(_as_evidence, runs)),
        apps=_allowlist(terms.apps, results),
        devices=_devices(terms.devices),
        steps=_rulings(flow, [run.result for run in counted if run.result]),
        interruptions=tuple(
            Ruling(action=str(each), risk=worst(each.risk or Risk.harmless, assess(each, None, None).risk))
            for each in answers(task)
        ),
        scrolls=False,
        reviewer=reviewer,
        issued_at=now,
        expires_at=now + terms.days * DAY,
    )
    namesakes = [each for each in standings() if each.name == task.name and each.hash != flow.hash]
    earlier = tuple(run for each in namesakes for run in each.runs if not run.passed)
    return PromotionDraft(
        flow=flow, promotion=promotion, sample=results[-1], runs=runs, earlier_failures=earlier
    )


def issue(promotion: Promotion, approver: Approver) -> SignedPromotion:
    approver.require_trusted()
    signed = SignedPromotion(promotion=promotion, signature=approver.sign(promotion))
    enter(signed)
    return signed


def accept(path: Path) -> None:
    """Enters a promotion that was signed on another machine."""
    try:
        with path.open("rb") as file:
            signed = SignedPromotion.model_validate_json(file.read(_LARGEST_FILE))
    except ValidationError:
        raise BadInput(f"{path} is not a promotion as `simlab flow promote -o` writes it.") from None
    if signed_by(signed.promotion, signed.signature) is None:
        raise Refused(
            f"{path} has been changed, or was not signed by an approver whom this machine trusts. "
            "`simlab flow trust` lists them.",
            code="untrusted_approver",
        )
    enter(signed)


def revoke(standing: Standing, reason: str) -> None:
    """It only takes away, so it needs no key."""
    known = tuple(each.promotion.digest for each in entries(SignedPromotion, standing.hash))
    by, now = user_name(), time.time()
    enter(
        Revocation(
            flow=standing.hash, name=standing.name, promotions=known, by=by, reason=plain(reason), at=now
        )
    )


def _failed(runs: tuple[VettingRun, ...]) -> bool:
    return bool(runs) and not all(run.passed for run in runs_under(runs[-1].attempt.conditions, runs))


def _intact(runs: list[VettingRun], store: Store) -> list[Result]:
    """A store's chain has no key, but the ledger remembers each head."""
    held = {session.start.id: session for session in store.sessions(name=runs[0].attempt.name)}
    results = [run.result for run in runs if run.result and run.result.session in held]
    results = [result for result in results if not held[result.session].imported]
    if len(results) < FEWEST_RUNS:
        raise Refused(
            f"{store.path} holds {len(results)} of the flow's own vetting runs; {FEWEST_RUNS} are needed. "
            f"The latest was recorded in {runs[-1].attempt.store}. Name that with --db, or vet it again.",
            code="evidence_missing",
        )
    rewritten = [each.session for each in results if held[each.session].chain_head != each.chain_head]
    if rewritten or verify(store, [result.session for result in results]).problems:
        raise Refused(
            f"The flow's vetting runs in {store.path} have changed since they were recorded. "
            "Vet it again into a new store.",
            code="evidence_changed",
        )
    return results


def _as_evidence(run: VettingRun) -> Evidence:
    head = run.result.chain_head if run.result else ""
    return Evidence(session=run.attempt.session, verdict=run.verdict, chain_head=head)


def _allowlist(apps: Sequence[str], results: list[Result]) -> dict[str, str | None]:
    seen = {app: version for result in results for app, version in result.apps.items()}
    if SPRINGBOARD in map(str.lower, (*apps, *seen)):
        raise Refused(
            "The home screen leads everywhere, so a flow that visits it cannot be allowed. "
            "System alerts that the flow expects need no entry.",
            code="bad_allowlist",
        )
    if missing := [app for app in seen if app not in apps]:
        needed = " ".join(f"--app {app}" for app in missing)
        raise Refused(
            f"The flow uses apps that the allowlist leaves out. Add: {needed}", code="bad_allowlist"
        )
    if unseen := [app for app in apps if app not in seen]:
        raise Refused(f"No vetting run used {unseen[0]}, so it cannot be allowed.", code="bad_allowlist")
    return seen


def _devices(udids: Sequence[str]) -> tuple[str, ...]:
    if not udids or not all(map(is_udid, udids)):
        raise Refused(
            "Give each phone's whole UDID with --device. `simlab device list` shows them.",
            code="bad_allowlist",
        )
    return tuple(dict.fromkeys(udid.strip() for udid in udids))


def _rulings(flow: Flow, results: list[Result]) -> tuple[Ruling, ...]:
    """The file's own `risk` can only raise what the classifier said in any run."""
    return tuple(
        Ruling(
            action=str(action),
            risk=reduce(
                worst, (result.steps[index].risk for result in results), action.risk or Risk.harmless
            ),
            alert=results[-1].steps[index].alert,
        )
        for index, action in enumerate(planned(flow.task))
    )

"""Gathers what a reviewer signs, issues the promotion, and takes it back."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from lab.devices.phones.phone import is_udid
from lab.errors import Refused
from lab.policy.actions import assess
from lab.screens.privacy.terminal import plain
from lab.screens.springboard import SPRINGBOARD
from lab.tasks.risk import Risk, worst
from recorder.store import Store
from recorder.verify import verify
from replayer.flows.flow import Flow
from replayer.graduation.approvers import Approver, user_name
from replayer.graduation.ledger import enter, entries, flows_named
from replayer.graduation.listing import Standing, VettingRun, as_vetted, runs_under, standing_of
from replayer.graduation.meaning import shape_of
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
    Unrest,
    digest_of,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """What is left empty is as in the flow's last promotion."""

    apps: Sequence[str] = ()
    devices: Sequence[str] = ()
    may_change: Sequence[str] = ()
    domains: Mapping[str, Domain] = field(default_factory=dict)  # By default, the values that were vetted.
    days: float = 7


@dataclass(frozen=True, slots=True, kw_only=True)
class PromotionDraft:
    flow: Flow
    promotion: Promotion  # Until it is reviewed, it asks at every step.
    results: tuple[Result, ...]  # Those that it rests on. The reviewer sees the last one's screens.
    earlier: Promotion | None  # The latest of this name, unless that was revoked.
    unrest: Mapping[int, Sequence[str]]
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
    results, spent_by = _intact(counted, store), _spent_by(flow, counted)
    namesakes = [standing_of(each, task.name) for each in flows_named(task.name)]
    earlier = _latest_promotion(namesakes)
    if conditions.app_version is None:
        raise Refused(
            f"The device gave no version for {task.app}, so no phone can be held to it.",
            code="version_unknown",
        )
    domains = {
        name: Domain(values=tuple(dict.fromkeys(run.attempt.inputs[name] for run in counted)))
        for name in task.inputs
    }
    domains |= {name: each for name, each in earlier.domains.items() if name in domains} if earlier else {}
    domains |= {name: each for name, each in terms.domains.items() if name in domains}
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
        apps=_allowlist(terms.apps or [*(earlier.apps if earlier else ())], results),
        devices=_devices(terms.devices or (earlier.devices if earlier else ())),
        steps=_rulings(flow, [run.result for run in counted if run.result], terms.may_change),
        interruptions=tuple(
            Ruling(action=str(each), risk=worst(each.risk or Risk.harmless, assess(each, None, None).risk))
            for each in answers(task)
        ),
        scrolls=False,
        reviewer=reviewer,
        issued_at=now,
        expires_at=min([now + terms.days * DAY, *(each.expires_at for each in spent_by)]),
    )
    others = [run for each in namesakes if each.hash != flow.hash for run in each.runs]
    moving = next((each.steps for each in entries(Unrest, flow.hash, last=1)), {})
    return PromotionDraft(
        flow=flow,
        promotion=promotion,
        results=tuple(results),
        earlier=earlier,
        unrest={at: names for at, names in moving.items() if 0 <= at < len(promotion.steps)},
        runs=runs,
        earlier_failures=tuple(run for run in others if not run.passed),
    )


def require_all_used(apps: Sequence[str], drafts: Sequence[PromotionDraft]) -> None:
    """Each flow gets only those of the apps that it used, but one that none used is a slip."""
    if unseen := [app for app in apps if not any(app in each.promotion.apps for each in drafts)]:
        raise Refused(f"No vetting run used {unseen[0]}, so it cannot be allowed.", code="bad_allowlist")


def issue(promotion: Promotion, approver: Approver) -> SignedPromotion:
    approver.require_trusted()
    signed = SignedPromotion(promotion=promotion, signature=approver.sign(promotion))
    enter(signed)
    return signed


def revoke(standing: Standing, reason: str) -> Revocation:
    """It only takes away, so it needs no key."""
    known = tuple(each.promotion.digest for each in entries(SignedPromotion, standing.hash))
    about = {"flow": standing.hash, "name": standing.name, "by": user_name(), "reason": plain(reason)}
    enter(revocation := Revocation(promotions=known, at=time.time(), **about))
    return revocation


def _latest_promotion(namesakes: Sequence[Standing]) -> Promotion | None:
    promoted = [(each.promotion, each.status) for each in namesakes if each.promotion]
    promotion, status = max(promoted, key=lambda each: each[0].issued_at, default=(None, ""))
    return None if status == "revoked" else promotion


def _spent_by(flow: Flow, runs: Sequence[VettingRun]) -> list[Promotion]:
    """Another machine's runs serve one term: no later promotion on them outlasts the first."""
    latest = {run.attempt.session for run in runs[-FEWEST_RUNS:] if run.attempt.machine}
    promotions = [each.promotion for each in entries(SignedPromotion, flow.hash)]
    spent = [each for each in promotions if latest & {run.session for run in each.evidence}]
    if spent and standing_of(flow.hash, flow.task.name).status != "promoted":
        raise Refused(
            f"Flow {flow.task.name!r} has been promoted on this evidence before, and that has ended. "
            "Vet it again.",
            code="evidence_spent",
        )
    return spent


def _failed(runs: tuple[VettingRun, ...]) -> bool:
    return bool(runs) and not all(run.passed for run in runs_under(runs[-1].attempt.conditions, runs))


def _intact(runs: list[VettingRun], store: Store) -> list[Result]:
    """A store's chain has no key, but the ledger remembers each head."""
    held = {session.start.id: session for session in store.sessions(name=runs[0].attempt.name)}
    results = [run.result for run in runs if run.result and run.result.session in held]
    vouched = {run.attempt.session for run in runs if run.attempt.machine}
    results = [each for each in results if each.session in vouched or not held[each.session].imported]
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
    return seen


def _devices(udids: Sequence[str]) -> tuple[str, ...]:
    if not udids or not all(map(is_udid, udids)):
        raise Refused(
            "Give each phone's whole UDID with --device. `simlab device list` shows them.",
            code="bad_allowlist",
        )
    return tuple(dict.fromkeys(udid.strip() for udid in udids))


def _rulings(flow: Flow, results: list[Result], may_change: Sequence[str]) -> tuple[Ruling, ...]:
    """The file's own `risk` can only raise what the classifier said in any run."""
    return tuple(
        Ruling(
            action=str(action),
            risk=reduce(
                worst, (result.steps[index].risk for result in results), action.risk or Risk.harmless
            ),
            alert=results[-1].steps[index].alert,
            may_change=tuple(name if name.startswith("id:") else shape_of(name) for name in may_change),
        )
        for index, action in enumerate(planned(flow.task))
    )

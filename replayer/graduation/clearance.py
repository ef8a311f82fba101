"""Everything that has to hold before a person is asked at all. It sends no action and reads no screen."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

from lab.batches.assignment import Assignment
from lab.batches.preflight import check_ready
from lab.devices.phones.inventory import find_phone
from lab.devices.phones.phone import plain_udid
from lab.devices.phones.slot import WDA_PORT, PhoneSlot
from lab.errors import BadInput, Refused
from lab.screens.privacy.key import redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.terminal import plain
from lab.tasks.task import Task
from replayer.flows.flow import Flow, values_of
from replayer.graduation.ledger import enter
from replayer.graduation.listing import audit, day_of, standing_of, standings
from replayer.graduation.parameters import require_within
from replayer.graduation.records import Decision, Promotion
from replayer.graduation.vetting import major

UNKNOWN = "outcome_unknown"
_AUDIT_SEARCHED = 5000


@dataclass(frozen=True, slots=True, kw_only=True)
class Clearance:
    promotion: Promotion
    task: Task  # The flow that was hashed, with this run's inputs, held to the allowlist.
    slot: PhoneSlot
    warnings: tuple[str, ...]


@contextmanager
def refusals_audited(flow: Flow, udid: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        reason = Redactor(redaction_key(), patterns=flow.task.redact).text(plain(str(error)))
        name, code, now = flow.task.name, error.code, time.time()
        enter(
            Decision(
                flow=flow.hash,
                name=name,
                outcome="refused",
                at=now,
                device=plain(udid),
                code=code,
                reason=reason,
            )
        )
        raise


@contextmanager
def cleared(flow: Flow, udid: str, inputs: Mapping[str, str], port: int = WDA_PORT) -> Iterator[Clearance]:
    """Raises Refused unless the flow may run on that phone. The phone stays locked inside the block."""
    promotion = promotion_in_force(flow.hash, flow.task.name)
    if plain_udid(udid) not in map(plain_udid, promotion.devices):
        raise Refused(
            f"The promotion does not allow the device {udid}. It allows: {', '.join(promotion.devices)}.",
            code="device_not_allowed",
        )
    require_within(values_of(flow.task) | dict(inputs), promotion.domains)
    task = _for_a_phone(flow.task.with_inputs(inputs), promotion)
    check_ready(task, "script")
    phone = find_phone(udid)
    if promotion.rehearsal_only and phone.kind != "rehearsal":
        raise Refused(
            f"The flow was vetted on a virtual phone, which says nothing of iOS, and {udid} is a physical "
            "phone. Nothing was sent. Vet it with --on apple, and promote it again.",
            code="virtual_evidence",
        )
    with closing(PhoneSlot(phone, port)) as slot:
        slot.provide(Assignment(task=task).needs)
        _require_as_vetted(slot, promotion)
        yield Clearance(promotion=promotion, task=task, slot=slot, warnings=_unsettled_run(phone.udid))


def promotion_in_force(flow: str, name: str) -> Promotion:
    standing = standing_of(flow, name)
    if standing.status == "promoted" and standing.promotion:
        return standing.promotion
    why = standing.why
    if not standing.promotion and any(each.name == name and each.promotion for each in standings()):
        why = "Its hash has changed since it was promoted: the file, one it uses, simlab.yaml or simlab did."
    remedy = "Promote it" if standing.status != "draft" else "Vet and promote it"
    raise Refused(
        f"Flow {name!r} is {standing.status}, not promoted. {why} Nothing was sent. {remedy} first.",
        code="not_promoted",
    )


def _for_a_phone(task: Task, promotion: Promotion) -> Task:
    """The lab can neither install an app on a phone nor read its files."""
    scope = task.scope and task.scope.model_copy(
        update={"read_back": tuple(source for source in task.scope.read_back if not source.file)}
    )
    return task.model_copy(update={"apps": tuple(promotion.apps), "install": None, "scope": scope})


def _require_as_vetted(slot: PhoneSlot, promotion: Promotion) -> None:
    identity, vetted = slot.identify(), promotion.conditions
    require_kind(identity.kind, slot)
    versions = slot.app_versions(promotion.apps)
    pairs = [
        ("iOS", vetted.ios, major(identity.os)),
        ("the locale", vetted.locale, identity.locale),
        *((app, wanted, versions[app]) for app, wanted in promotion.apps.items() if wanted is not None),
    ]
    if changes := [f"{what} is {now or 'missing'}, not {then}" for what, then, now in pairs if then != now]:
        raise Refused(
            f"The promotion does not hold on {slot.phone.udid}: {'; '.join(changes)}. Nothing was sent. "
            "Vet the flow on a simulator that matches the phone, and promote it again.",
            code="not_as_vetted",
        )


def require_kind(claimed: str, slot: PhoneSlot) -> None:
    """The host says what a device is. A WDA that says otherwise is not to be trusted with anything."""
    if claimed != slot.phone.kind:
        raise Refused(
            f"This machine knows {slot.phone.udid} as a {slot.phone.kind} device, but its WDA claims to be "
            f"a {claimed} one. Nothing was sent. Start a stock WebDriverAgent on it.",
            code="wrong_device",
        )


def _unsettled_run(udid: str) -> tuple[str, ...]:
    """Returns a warning if the last run that acted on this phone left an outcome unknown."""
    decisions = [each for each in audit(limit=_AUDIT_SEARCHED) if plain_udid(each.device) == plain_udid(udid)]
    spent = next((each for each in decisions if each.outcome == "spent"), None)
    if spent is None:
        return ()
    end = next(
        (each for each in decisions if each.outcome == "ended" and each.session == spent.session), None
    )
    if end and end.code != UNKNOWN:
        return ()
    return (
        f"Session {spent.session} of {spent.name} broke off, and its last action may or may not have landed. "
        f"Its last approval, on {day_of(spent.at)}, was for: {spent.action}. Look at the phone.",
    )

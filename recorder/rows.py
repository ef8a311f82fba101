"""Records to rows and back. A value leaves here exactly as SQLite will return it, so it can be hashed."""

import json
from collections.abc import Mapping
from typing import Any

from recorder.database import Row
from recorder.errors import StoreError
from recorder.records import (
    Aim,
    Batch,
    Event,
    Intent,
    Judgement,
    Outcome,
    Phase,
    Session,
    SessionStart,
    Setting,
    Status,
    Step,
    StoredScreen,
    Verdict,
)

MAX_VALUE_BYTES = 64 << 20


def utf8(value: str) -> bytes:
    """Half an emoji, which a cut-off label can hold and UTF-8 cannot, is kept as its JSON escape."""
    data = value.encode(errors="backslashreplace")
    if len(data) > MAX_VALUE_BYTES:
        raise StoreError(
            f"A text of {len(data) >> 20} MB is past the store's limit of {MAX_VALUE_BYTES >> 20} MB."
        )
    return data


def text(value: str) -> str:
    return utf8(value).decode()


def to_json(value: object) -> str:
    return text(json.dumps(value, ensure_ascii=False, default=_as_dict))


def _as_dict(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {type(value).__name__} cannot be stored as JSON.")


def start_row(start: SessionStart) -> Row:
    if not -(2**63) <= start.seed < 2**63:
        raise StoreError(f"The seed {start.seed} does not fit in 64 bits. Choose a smaller one.")
    return {
        "id": start.id,
        "batch_id": start.batch_id,
        "job_id": start.job_id,
        "attempt": start.attempt,
        "source_id": start.source_id,
        "name": text(start.name),
        "app": text(start.app),
        "agent": text(start.agent),
        "place": text(start.on),
        "seed": start.seed,
        "key_id": start.key_id,
        "variant": to_json(start.variant),
        "task": to_json(start.task),
    }


def setting_row(setting: Setting) -> Row:
    return {
        "rule_of_two": setting.rule_of_two,
        "device": to_json(setting.device),
        "evidence": to_json(setting.evidence),
    }


def intent_row(intent: Intent) -> Row:
    aim = intent.aim
    return {
        "phase": text(intent.phase),
        "action": to_json(intent.action),
        "summary": text(intent.summary),
        "aim": to_json({name: getattr(aim, name) for name in Aim.__slots__}) if aim else None,
        "risk": text(intent.risk),
        "risk_reason": text(intent.risk_reason),
    }


def outcome_row(outcome: Outcome) -> Row:
    return {
        "status": text(outcome.status),
        "code": text(outcome.code),
        "message": text(outcome.message),
        "by_frame": int(outcome.by_frame),
        "timings": to_json({name: round(seconds, 6) for name, seconds in outcome.timings.items()}),
    }


def judgement_row(judgement: Judgement) -> Row:
    return {
        "verdict": text(judgement.verdict),
        "reason": text(judgement.reason),
        "code": text(judgement.code),
        "step": judgement.step,
        "claim": text(judgement.claim),
        "claim_note": text(judgement.claim_note),
        "vacuous": int(judgement.vacuous),
        "tokens": int(judgement.tokens),
        "cost": float(judgement.cost),
    }


def batch_from(row: Row) -> Batch:
    return Batch(
        id=row["id"],
        name=row["name"],
        spec=json.loads(row["spec"]),
        started_at=row["started_at"],
        ended_at=row["ended_at"],
        sessions=row["sessions"],
    )


def session_from(row: Row) -> Session:
    return Session(
        start=_start_from(row),
        setting=None if row["rule_of_two"] is None else _setting_from(row),
        judgement=None if row["verdict"] is None else _judgement_from(row),
        started_at=row["started_at"],
        ended_at=row["ended_at"],
        steps=row["steps"],
        transcript=row["transcript"],
        chain_head=row["chain_head"],
        tokens=row["tokens"],
        cost=row["cost"],
        imported=bool(row["imported"]),
    )


def _start_from(row: Row) -> SessionStart:
    return SessionStart(
        id=row["id"],
        name=row["name"],
        app=row["app"],
        task=json.loads(row["task"]),
        agent=row["agent"],
        on=row["place"],
        seed=row["seed"],
        key_id=row["key_id"],
        batch_id=row["batch_id"],
        job_id=row["job_id"],
        attempt=row["attempt"],
        variant=json.loads(row["variant"]),
        source_id=row["source_id"],
    )


def _setting_from(row: Row) -> Setting:
    return Setting(
        device=json.loads(row["device"]), rule_of_two=row["rule_of_two"], evidence=json.loads(row["evidence"])
    )


def _judgement_from(row: Row) -> Judgement:
    return Judgement(
        verdict=Verdict(row["verdict"]),
        reason=row["reason"],
        code=row["code"],
        step=row["step"],
        claim=row["claim"],
        claim_note=row["claim_note"],
        vacuous=bool(row["vacuous"]),
        tokens=row["tokens"],
        cost=row["cost"],
    )


def step_from(row: Row, screens: Mapping[int, StoredScreen]) -> Step:
    return Step(
        number=row["number"],
        phase=Phase(row["phase"]),
        action=json.loads(row["action"]),
        summary=row["summary"],
        aim=None if row["aim"] is None else _aim_from(json.loads(row["aim"])),
        risk=row["risk"],
        risk_reason=row["risk_reason"],
        status=Status(row["status"] or Status.UNKNOWN),
        code=row["code"] or "",
        message=row["message"] or "",
        before=screens.get(row["before_id"]),
        after=screens.get(row["after_id"]),
        by_frame=bool(row["by_frame"]),
        timings=json.loads(row["timings"] or "{}"),
        started_at=row["started_at"],
        ended_at=row["ended_at"],
    )


def _aim_from(aim: Row) -> Aim:
    return Aim(
        selector=aim["selector"],
        role=aim["role"],
        label=aim["label"],
        rect=tuple(aim["rect"]),
        point=None if aim["point"] is None else tuple(aim["point"]),
    )


def event_from(row: Row) -> Event:
    return Event(kind=row["kind"], data=json.loads(row["data"]), step=row["step"], at=row["at"])

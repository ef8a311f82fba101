"""One run of a promoted flow on a phone: no model, no repair, and a person present."""

import socket
from contextlib import suppress

from lab.agents.script import ScriptAgent
from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.errors import LabError
from lab.screens.privacy.terminal import plain
from lab.session.listeners import OnStep
from recorder.records import Session, Status
from recorder.store import Store
from replayer.flows.flow import values_of
from replayer.graduation.approvers import Approver, user_name
from replayer.graduation.card import Attendant
from replayer.graduation.clearance import UNKNOWN, Clearance
from replayer.graduation.gate import PhoneGate
from replayer.graduation.parameters import hiding_patterns


def run_attended(
    clearance: Clearance,
    store: Store,
    approver: Approver,
    attendant: Attendant,
    *,
    reason: str = "",
    on_step: OnStep | None = None,
) -> Session:
    """`reason` is the requester's own, and is only quoted."""
    approver.require_trusted()
    promotion, task = clearance.promotion, clearance.task
    gate = PhoneGate(clearance, approver, attendant)
    assignment = Assignment(task=task, agent="flow", on=f"device:{clearance.slot.phone.udid}")
    hide = hiding_patterns(values_of(task))
    run = Run(assignment, clearance.slot, store, guards=[gate], gate=gate, hide=hide, on_step=on_step)
    requester = f"{user_name()} on {socket.gethostname()}"
    gate.attach(run, requester, reason)
    with suppress(LabError), run.judged():
        terms = promotion.model_dump(mode="json", include={"flow", "apps", "reviewer", "expires_at"})
        run.journal.recording.event("promotion", terms | {"promotion": promotion.digest})
        gate.record(
            "started", reason=plain(run.journal.redactor.text(f"Asked by {requester}. {reason}".strip()))
        )
        ScriptAgent().run(run.start(), assignment.seed)
    session = run.finish()
    judgement = session.judgement
    assert judgement is not None
    in_doubt = any(step.status in (Status.UNKNOWN, Status.ERROR) for step in store.steps(session.start.id))
    gate.record(
        "ended",
        signed=True,
        code=UNKNOWN if in_doubt else judgement.code,
        reason=f"{judgement.verdict}: {judgement.reason}".removesuffix(": "),
        chain_head=session.chain_head,
    )
    return session

"""One run of a promoted flow on a phone: no model, no repair, and a person present."""

import socket
from collections.abc import Callable
from contextlib import suppress

from lab.agents.script import ScriptAgent
from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.errors import LabError
from lab.screens.privacy.terminal import plain
from lab.session.listeners import OnStep
from recorder.records import Session
from recorder.store import Store
from replayer.flows.flow import values_of
from replayer.graduation.account import Account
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
    on_account: Callable[[Account], None] = lambda account: None,
    gone: Callable[[], str] = lambda: "",
) -> Session:
    """However the run ends, the audit gets an end that says what was sent.

    `reason` is the requester's own, and is only quoted. `on_account` is called before each card and at the
    end. Once `gone` gives a cause, the person has left, and the run is halted before its next action.
    """
    approver.require_trusted()
    promotion, task = clearance.promotion, clearance.task
    gate: PhoneGate = PhoneGate(clearance, approver, attendant, gone, lambda: on_account(gate.account(store)))
    assignment = Assignment(task=task, agent="flow", on=f"device:{clearance.slot.phone.udid}")
    hide = hiding_patterns(values_of(task))
    run = Run(assignment, clearance.slot, store, guards=[gate], gate=gate, hide=hide, on_step=on_step)
    requester = f"{user_name()} on {socket.gethostname()}"
    gate.attach(run, requester, reason)
    with suppress(LabError, KeyboardInterrupt), run.judged():
        terms = promotion.model_dump(mode="json", include={"flow", "apps", "reviewer", "expires_at"})
        run.journal.recording.event("promotion", terms | {"promotion": promotion.digest})
        gate.record(
            "started", reason=plain(run.journal.redactor.text(f"Asked by {requester}. {reason}".strip()))
        )
        try:
            ScriptAgent().run(run.start(), assignment.seed)
        except KeyboardInterrupt:
            gate.void("the run was interrupted")
            raise
    session, account = store.session(assignment.session_id), gate.account(store)
    judgement = session.judgement
    assert judgement is not None
    on_account(account)
    gate.record(
        "ended",
        signed=True,
        code=UNKNOWN if account.in_doubt else judgement.code,
        reason=" ".join(filter(None, (f"{judgement.verdict}:", judgement.reason, account.summary))),
        chain_head=session.chain_head,
    )
    return session

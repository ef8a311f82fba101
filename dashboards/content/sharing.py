"""Takes out of an attended run what came from the ledger, since reports and animations get passed on."""

from dataclasses import replace

from recorder.records import RecordedStep, Session

LEDGER_EVENTS = ("promotion", "approval")
_PHONE = "device:"
_DEVICE_FACTS = ("kind", "os", "locale", "wda", "app_version")
# The messages of these errors quote the ledger: who revoked or promoted, when, or where the file is.
_STAND_INS = {
    "not_promoted": "The flow's promotion no longer held, so the run was halted.",
    "untrusted_approver": "The approver was no longer trusted, so the run was halted.",
    "ledger": "The ledger could not be used, so the run was halted.",
}


def without_ledger(session: Session, steps: list[RecordedStep]) -> tuple[Session, list[RecordedStep]]:
    """Returns copies that name no phone and no person. Any other session comes back as it is."""
    if not session.start.on.startswith(_PHONE):
        return session, steps
    udid = session.start.on.removeprefix(_PHONE)

    def cleaned(code: str, message: str) -> str:
        return _STAND_INS.get(code) or message.replace(udid, "(UDID withheld)")

    environment, judgement = session.environment, session.judgement
    if environment:
        device = {name: value for name, value in environment.device.items() if name in _DEVICE_FACTS}
        environment = replace(environment, device=device)
    session = replace(
        session,
        start=replace(session.start, on="device"),
        environment=environment,
        judgement=judgement and replace(judgement, reason=cleaned(judgement.code, judgement.reason)),
    )
    return session, [replace(step, message=cleaned(step.code, step.message)) for step in steps]

"""What a session keeps of its scope, and what a flow carries on: names and digests, never values."""

import base64
import hmac
import json

from pydantic import ValidationError

from lab.errors import Refused
from lab.screens.privacy.key import key_id
from lab.tasks.provenance import Held, ScopeReport
from lab.tasks.scope import Declared, Scope
from recorder.records import Verdict
from recorder.store import Store

EVENT = "scope"


def make_report(
    app: str, scope: Scope, key: bytes, held: Held, requests: dict[str, int], findings: list[str]
) -> ScopeReport:
    """Builds the report. Its digests are keyed, since a plain hash of a phone number is soon guessed."""

    def digest(purpose: str, value: object) -> str:
        message = json.dumps(["simlab scope 1", purpose, value], sort_keys=True)
        # Not hex, in whose runs of digits redaction would now and then find a PIN or a card.
        return base64.b32encode(hmac.digest(key, message.encode(), "sha256")[:20]).decode().lower()

    def digests(declared: dict[str, Declared]) -> dict[str, str]:
        return {
            name: f"secret:{each.secret}" if each.secret else digest(f"value of {name}", each.value)
            for name, each in declared.items()
        }

    return ScopeReport(
        key_id=key_id(key),
        scope=digest("scope", scope.model_dump(mode="json", exclude_defaults=True)),
        apps=(app, *scope.apps),
        origins=tuple(digest("origin", origin) for origin in scope.origins),
        urls=tuple(digest("url", url) for url in scope.urls),
        record=digest("record", scope.record) if scope.record else None,
        fields=digests(scope.fields),
        constants=digests(scope.constants),
        held=held,
        requests=requests,
        findings=tuple(findings),
    )


def scope_report(store: Store, session_id: str) -> ScopeReport | None:
    """Returns a clean session's report, or None if it has no scope. Raises Refused for any other."""
    session = store.session(session_id)
    if session.start.task.get("scope") is None:
        return None
    events = store.events(session.start.id, EVENT)
    try:
        report = ScopeReport.model_validate(events[0].data) if len(events) == 1 else None
    except ValidationError:
        report = None
    judgement = session.judgement
    if report and not report.findings and judgement and judgement.verdict is Verdict.PASSED:
        return report
    why = ", ".join(report.findings) if report else "it has no scope report"
    raise Refused(
        f"Session {session.start.id} did not end clean under its scope ({why or 'it did not pass'}), "
        "so no flow can be made from it. Record the task again.",
        code="scope_not_clean",
    )

"""Each flow's way from draft to promoted, and the audit. Both come from the ledger, not from the store."""

import json
from collections.abc import Iterable

from starlette.responses import Response

from dashboards.page_request import NoStore, PageRequest, Section, page
from lab.errors import BadInput
from replayer.graduation.listing import audit, standing_of, standings

LATEST, PAGE = 20, 100

section = Section(40, "Flows", "/flows")


def flows(request: PageRequest) -> Response:
    decisions = audit(limit=LATEST)
    held = _held(request, (decision.session for decision in decisions))
    return request.render("flows.html", standings=standings(), decisions=decisions, held=held)


def flow(request: PageRequest) -> Response:
    wanted = request.text("hash") or ""
    decisions = audit(wanted, limit=LATEST)
    standing = next((each for each in standings() if each.hash == wanted), None)
    if standing is None and not decisions:
        raise BadInput(f"This machine's ledger has no flow {wanted[:64]!r}.")
    standing = standing or standing_of(wanted, decisions[0].name)  # It was refused before any vetting.
    sessions = [run.attempt.session for run in standing.runs] + [each.session for each in decisions]
    return request.render("flow.html", standing=standing, decisions=decisions, held=_held(request, sessions))


def whole_audit(request: PageRequest) -> Response:
    wanted, end = request.text("flow"), request.page_number * PAGE
    found = audit(wanted, limit=end + 1)
    decisions = found[end - PAGE : end]
    return request.render(
        "audit.html",
        flow=wanted,
        decisions=decisions,
        held=_held(request, (decision.session for decision in decisions)),
        page=request.page_number,
        more=len(found) > end,
    )


def _held(request: PageRequest, sessions: Iterable[str]) -> set[str]:
    """Those that this store has. The ledger speaks of every store on the machine."""
    query = "SELECT id FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
    try:
        return set(request.store.database.column(query, [json.dumps(list(sessions))]))
    except NoStore:
        return set()


routes = [page("/flows", flows), page("/flows/audit", whole_audit), page("/flows/{hash}", flow)]

"""Each flow's way from draft to promoted, and the audit. Both come from the ledger, not from the store."""

import json
from collections.abc import Iterable

from starlette.responses import Response

from dashboards.page_request import NoStore, PageRequest, Section, page
from replayer.graduation.listing import history, standing_of, standings, whole_hash

LATEST, PAGE = 20, 100

section = Section(40, "Flows", "/flows")


def flows(request: PageRequest) -> Response:
    decisions = history(limit=LATEST)[:LATEST]
    held = _in_store(request, (decision.session for decision in decisions))
    return request.render("flows.html", standings=standings(), decisions=decisions, held=held)


def flow(request: PageRequest) -> Response:
    wanted = whole_hash(request.text("hash") or "")
    decisions = history(wanted, limit=LATEST)
    standing = next((each for each in standings() if each.hash == wanted), None)
    standing = standing or standing_of(wanted, decisions[0].name)  # It was refused before any vetting.
    sessions = [run.attempt.session for run in standing.runs] + [each.session for each in decisions]
    return request.render(
        "flow.html", standing=standing, decisions=decisions, held=_in_store(request, sessions)
    )


def whole_audit(request: PageRequest) -> Response:
    wanted, end = request.text("flow"), request.page_number * PAGE
    wanted = wanted and whole_hash(wanted)
    found = history(wanted, limit=end + 1)
    decisions = found[end - PAGE : end]
    return request.render(
        "audit.html",
        flow=wanted,
        decisions=decisions,
        held=_in_store(request, (decision.session for decision in decisions)),
        page=request.page_number,
        more=len(found) > end,
    )


def _in_store(request: PageRequest, sessions: Iterable[str]) -> set[str]:
    """Returns those that this store has, since the ledger covers every store on the machine."""
    query = "SELECT id FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
    try:
        return set(request.store.database.column(query, [json.dumps(list(sessions))]))
    except NoStore:
        return set()


routes = [page("/flows", flows), page("/flows/audit", whole_audit), page("/flows/{hash}", flow)]

"""The explorer as an agent."""

from dataclasses import asdict
from pathlib import Path

from lab.agents.agent import Claim
from lab.agents.explore.crawler import Crawler
from lab.agents.explore.gaps import Gaps
from lab.agents.explore.report import Report, report_of
from lab.errors import LabError
from lab.session.session import Session
from lab.tasks.task import Task


class Explorer:
    steered = True

    def __init__(self, twin: str = "") -> None:
        """Given a twin's file, it first tries the controls that the twin has no recording of."""
        self._gaps = Gaps(Path(twin)) if twin else None

    def check_ready(self, task: Task) -> None:
        """Any task will do: only its app, set-up, inputs and policy are used."""

    def run(self, session: Session, seed: int) -> Claim:
        crawler = Crawler(session, seed, self._gaps)
        try:
            stopped_by = crawler.run()
        except LabError:
            _record(session, crawler, "ended")  # What was found before a halt is still worth having.
            raise
        report = _record(session, crawler, stopped_by)
        return Claim("gave_up" if stopped_by in ("failures", "repeats") else "done", report.summary)


def _record(session: Session, crawler: Crawler, stopped_by: str) -> Report:
    report = report_of(crawler.graph.nodes, crawler.crashes, crawler.limits.steps_used, stopped_by)
    session.journal.event("explore", asdict(report))
    session.journal.attach("explore.txt", report.text)
    return report

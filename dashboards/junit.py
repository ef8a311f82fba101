"""A batch as JUnit XML, in Maven Surefire's dialect, which CI servers read and which can say "flaky"."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dashboards.wording import gist
from lab.batches.results import FLAKY, NOT_RUN, OFF_MAP, Attempt, BatchResult, JobResult
from lab.private_files import write_private
from lab.screens.privacy.terminal import plain
from recorder.records import Verdict

NOT_XML = re.compile("[\ufffe\uffff]")  # All that XML forbids and `plain` lets through.
# Within a test case, as Surefire's schema demands.
ORDER = (
    "failure",
    "rerunFailure",
    "flakyFailure",
    "skipped",
    "error",
    "rerunError",
    "flakyError",
    "system-out",
)


def write_junit(batch: BatchResult, path: Path) -> None:
    suite = Element("testsuite", name="simlab")
    _add(_add(suite, "properties"), "property", name="batch", value=batch.id)
    for job in batch.jobs:
        _add_case(suite, job, batch.stopped)
    totals = {
        "tests": str(len(batch.jobs)),
        "failures": str(len(suite.findall("testcase/failure"))),
        "errors": str(len(suite.findall("testcase/error"))),
        "time": f"{batch.seconds:.3f}",
    }
    suite.attrib.update(totals, skipped=str(len(suite.findall("testcase/skipped"))))
    root = Element("testsuites", totals)
    root.append(suite)
    indent(root)
    write_private(path, tostring(root, encoding="utf-8", xml_declaration=True))


def _add_case(suite: Element, job: JobResult, stopped: str) -> None:
    seconds = sum(attempt.seconds for attempt in job.attempts)
    case = _add(suite, "testcase", name=job.label, classname=job.app, time=f"{seconds:.3f}")
    last = job.last
    if job.verdict == NOT_RUN:
        # Not "skipped", which CI servers show as green. GitLab shows an element's text, not its message.
        message = f"Not run. {stopped}".strip()
        _add(case, "error", message, type=NOT_RUN, message=message)
    elif (last.judgement.verdict if last else job.verdict) == Verdict.UNCHECKED:  # Also after a retry.
        _add(case, "skipped", message="It ran, but the task has no check, so nothing was judged.")
    elif job.verdict in (Verdict.FAILED, Verdict.HALTED, Verdict.ERROR, OFF_MAP):
        if last:
            _add(case, _kind(job.verdict), _details(last), **_heading(last))
        else:
            _add(case, _kind(job.verdict), job.reason, type=job.verdict, message=job.reason)
    for setback in job.setbacks:
        prefix = "flaky" if job.verdict == FLAKY else "rerun"
        rerun = _add(case, prefix + _kind(setback.judgement.verdict).title(), **_heading(setback))
        _add(rerun, "stackTrace", _details(setback))
    lines = [f"{job.verdict} on {job.on} with agent {job.agent} and seed {job.seed}"]
    if job.vacuous:
        lines.append("vacuous: every check already held before the agent acted")
    if last:
        lines.append(f"simlab show {last.session_id}")
    _add(case, "system-out", "\n".join(lines))
    case[:] = sorted(case, key=lambda child: ORDER.index(child.tag))


def _kind(verdict: str) -> str:
    return "error" if verdict in (Verdict.ERROR, OFF_MAP) else "failure"


def _heading(attempt: Attempt) -> dict[str, str]:
    judgement = attempt.judgement
    return {"type": judgement.code or judgement.verdict, "message": gist(attempt.cause)}


def _details(attempt: Attempt) -> str:
    return f"{attempt.cause}\nsimlab show {attempt.session_id}"


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: _inert(value) for name, value in attributes.items()})
    element.text = _inert(text)
    return element


def _inert(text: str) -> str:
    return NOT_XML.sub("\ufffd", plain(text, lines=True))

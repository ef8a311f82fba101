"""Finds the one line that says why an app died."""

import json
import re
from collections.abc import Mapping

from recorder.records import APP_LOG

# What the Swift and Objective-C runtimes write as they end a process, in every locale.
_LAST_WORDS = re.compile(
    r"(?:\S{1,200}\.swift:\d+: )?(?:Fatal error|Precondition failed|Assertion failed)\b.*"
    r"|Terminating app due to uncaught exception.*"
)
_SEARCHED, _LONGEST = 200_000, 500  # Characters.


def crash_line(attachments: Mapping[str, str]) -> str:
    """Returns the app's last words, or else what its crash report says, or "".

    A simulator's report leaves the message out, so the log comes first.
    """
    reports = [text for name, text in attachments.items() if name.endswith(".ips")]
    for text in (attachments.get("crash.txt", ""), attachments.get(APP_LOG, "")):
        if found := _LAST_WORDS.findall(text[-_SEARCHED:]):
            return str(found[-1][:_LONGEST])
    return _summary(reports[0])[:_LONGEST] if reports else ""


def _summary(ips: str) -> str:
    try:
        report = json.loads(ips.partition("\n")[2])  # A line of JSON, then the report as another value.
        said = [line for lines in report.get("asi", {}).values() for line in lines]
        frames = report["threads"][report["faultingThread"]]["frames"]
        places = [
            f"in {f['symbol']} ({f['sourceFile']}:{f['sourceLine']})" for f in frames if "sourceLine" in f
        ]
        return " ".join([*said[:1], report["exception"]["type"], *places[:1]])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""

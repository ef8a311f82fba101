"""How screen text is put to an agent: fenced as data, and only what changed when that is shorter."""

import re

from lab.agents.tools.tool import BadCall, Reply
from lab.errors import DeviceError, LabError, Refused

TAG = "screen_data"
MOST_TEXT = 20_000
_FENCE = re.compile(rf"<(?=[\s/]*{TAG})", re.IGNORECASE)
_ADDRESS = re.compile(r"https?://\S*[^\s.,]")
_ELEMENT_LINE = re.compile(r"e\d+ ")


def as_data(text: str) -> str:
    """Wraps text in the data tag. Any such tag inside it is escaped, so an app cannot close it early."""
    return f"<{TAG}>\n{_FENCE.sub('&lt;', text)}\n</{TAG}>"


def without_data(text: str) -> str:
    return re.sub(rf"<{TAG}>\n.*?</{TAG}>", "", text, flags=re.DOTALL)


def as_bounded_data(text: str) -> str:
    cut = f"\nCut after {MOST_TEXT:,} of {len(text):,} characters." if len(text) > MOST_TEXT else ""
    return as_data(text[:MOST_TEXT]) + cut


def without_addresses(message: str) -> str:
    """Removes URLs from a message about a device, since WDA has no authentication."""
    return _ADDRESS.sub("(address withheld)", message)


def failure(error: LabError, hint: str = "", screen: str = "") -> Reply:
    message = str(error)
    if isinstance(error, DeviceError | Refused):
        message = without_addresses(message)
    lead = f"Failed ({error.code}). {hint}".strip()
    if isinstance(error, BadCall):
        return Reply(f"{lead} {message}", failed=True)
    # Messages quote the screen.
    return Reply(lead + "\n" + as_data(f"{message}\n{screen}".strip()), failed=True)


def changes(before: str, after: str) -> str:
    """Returns the shorter of `after` and its difference from `before`, always with heading and notes."""
    old, new = _by_ref(before), _by_ref(after)
    kept = [ref for ref in new if ref in old]
    if not kept or kept != [ref for ref in old if ref in new]:
        return after  # Another screen, or the same rows in another order.
    heading, *rest = after.split("\n")
    gone = [f"- {line}" for ref, line in old.items() if ref not in new]
    come = [f"{'~' if ref in old else '+'} {line}" for ref, line in new.items() if old.get(ref) != line]
    notes = [line for line in rest if not _ELEMENT_LINE.match(line)]
    lead = "(changes only)" if gone or come else "(same elements)"
    return min(after, "\n".join([heading, lead, *gone, *come, *notes]), key=len)


def _by_ref(digest: str) -> dict[str, str]:
    return {line.partition(" ")[0]: line for line in digest.split("\n") if _ELEMENT_LINE.match(line)}

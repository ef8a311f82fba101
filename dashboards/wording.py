"""Numbers, times and texts as the pages spell them."""

import json
import math
import re
import shlex
import time
from pathlib import Path

from lab.wording import elapsed
from recorder import DEFAULT_DB

NOTHING = "–"
LONGEST_TEXT = 200_000  # Characters of a log.


def duration(seconds: float | None) -> str:
    if seconds is None or not math.isfinite(seconds):
        return NOTHING
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else elapsed(seconds)


def amount(number: float | None) -> str:
    if number is None or not math.isfinite(number):
        return NOTHING
    if number >= 999_950:
        return f"{number / 1e6:,.1f}M"
    if number >= 10_000:
        return f"{number / 1e3:.1f}k"
    return f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.1f}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return NOTHING
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}".removesuffix("00") if cost < 0.1 else f"${cost:,.2f}"


def percent(share: float | None) -> str:
    """Only all reads as 100%, and only none as 0%."""
    if share is None:
        return NOTHING
    whole = round(share * 100)
    return f"{whole if share < 1e-9 or share > 1 - 1e-9 else min(max(whole, 1), 99)}%"


def moment(seconds: float) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
    except (OverflowError, OSError, ValueError):
        return NOTHING


def spaced(code: str) -> str:
    return str(code).replace("_", " ")


def gist(text: str | None, width: int = 400) -> str:
    """A message's first line, with the list that it introduces, if any."""
    first, _, rest = (text or "").strip()[: 4 * width].partition("\n")
    if first.endswith(":") and rest:
        first += " " + "; ".join(line.strip() for line in rest.splitlines()).removesuffix(".") + "."
    return first if len(first) <= width else first[: width - 1].rstrip() + "…"


def quoted_code(text: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it stood between backticks."""
    return _alternating(re.split("`([^`]+)`", text))


def shortened(text: str) -> str:
    """A long log's start and end."""
    if len(text) <= LONGEST_TEXT:
        return text
    half = LONGEST_TEXT // 2
    note = f"[{len(text) - 2 * half:,} characters left out; `simlab show` has them]"
    return "\n".join([text[:half], note, text[-half:]])


def path_of(url: str) -> str:
    """An address without its origin, which is the same for most of an app's requests."""
    return re.sub(r"^https?://[^/]*(?=/)", "", url)


def agent_name(agent: str) -> str:
    """Drops a model's address and price, which say nothing of how it acts."""
    return re.sub(r",\s*(url|price)=[^,]*", "", agent)


def shell(words: list[str], db: Path | None) -> str:
    """A command to paste. A report gives no `db`, so it names no path of the machine that made it."""
    return shlex.join(words if db in (None, Path(DEFAULT_DB)) else [*words, "--db", str(db)])


def as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is one of the query's words."""
    words = sorted(set(re.findall(r"\w+", query[:1000])), key=len, reverse=True)
    pieces = re.split(f"({'|'.join(words)})", text, flags=re.IGNORECASE) if words else [text]
    return _alternating(pieces)


def _alternating(pieces: list[str]) -> list[tuple[str, bool]]:
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]

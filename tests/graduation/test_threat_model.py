import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "THREAT_MODEL.md").read_text(encoding="utf-8")
NAMED_TEST = re.compile(r"`([\w/]+\.py)::(\w+)`")


def test_every_test_that_it_names_exists():
    named = NAMED_TEST.findall(TEXT)
    absent = [
        f"{file}::{name}"
        for file, name in named
        if f"def {name}(" not in (ROOT / "tests" / file).read_text(encoding="utf-8")
    ]

    assert named
    assert absent == []


def test_every_control_and_server_names_a_test():
    part = TEXT[TEXT.index("## Controls") : TEXT.index("## Out of scope")]
    rows = [row for row in part.splitlines() if row.startswith("| ") and not row.endswith("| Test |")]

    assert rows
    assert [row for row in rows if not NAMED_TEST.search(row)] == []

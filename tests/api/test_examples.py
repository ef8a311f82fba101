"""The examples in Python in the manual run as they are written."""

import pytest

from tests.api.test_plugin import run_pytest
from tests.cli.manual import blocks
from tests.support.needs import ROOT

PAGES = [ROOT / "docs" / name for name in ("python.md", "checks.md", "research.md")]
EXAMPLES = [text for page in PAGES for language, text in blocks(page) if language == "python"]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "def test_" in example:
        (tmp_path / "test_example.py").write_text(example)
        done = run_pytest(tmp_path)
        assert done.returncode == 0, done.stdout
    else:
        exec(example, {})
    assert (tmp_path / "simlab.db").exists()

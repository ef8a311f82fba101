"""The examples in docs/python.md run as they are written."""

import re
from pathlib import Path

import pytest

from tests.api.test_plugin import run_pytest

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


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

"""Edits to a task's text change its steps as asked, and nothing else."""

import re

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from simlab.studio.document import Document, Item

SOURCES = ["tap: A", "tap: '# no comment'", "type:\n  into: Né\n  text: |\n    one\n    - two", "{tap: [B]}"]
TEXTS = [
    "name: a\napp: b\n",
    "# top\nname: a  # one\napp: b\nsteps:  # two\n  # three\n  - tap: X  # four\n\n"
    "  - tap:\n      label: Y\n# five\ncheck:\n- visible: Z\n",
    "name: é😀\nsteps: [tap: X, {tap: Y}]  # one\ncheck: []\napp: b\n",
    "name: é\napp: b\nsteps:\n  - tap: {label: Sure? Yes}\t\n",
    "name: a\nsteps: [\n  # one\n  tap: X,\n  tap: Y,  # two\n]\napp: b\n",
    "check:\n    -   visible: Z\nname: a\nsteps:\napp: b\n# end\n",
    "name: a\nsteps:\n  - tap: X\n---\n# other\nname: b\nsteps:\n  - tap: Other\n",
]
EDITS = st.tuples(
    st.sampled_from(["insert", "move", "delete"]),
    st.sampled_from(["steps", "check", "setup"]),
    st.integers(0, 4),
    st.integers(0, 4),
    st.sampled_from(SOURCES),
)


def loaded(text):
    first, *rest = yaml.load_all(text, yaml.CBaseLoader)
    return [{key: value for key, value in first.items() if value}, *rest]


def comments(text):
    return sorted(re.findall(r"# (?:top|one|two|three|five|end|other)", text))


@pytest.mark.parametrize("text", TEXTS)
@given(edits=st.lists(EDITS, max_size=6))
@example(edits=[("delete", "steps", 0, 0, ""), ("delete", "steps", 0, 0, "")])
def test_edits_agree_with_the_same_edits_to_a_list(text, edits):
    document, (expected, *others) = Document(text), loaded(text)
    for kind, key, at, to, source in edits:
        items = expected.setdefault(key, [])
        if kind == "insert":
            document = document.inserted(key, at, Item(source))
            items.insert(at, yaml.load(source + "\n", yaml.CBaseLoader))
        elif at < len(items) and kind == "move":
            document = document.moved(key, at, to)
            items.insert(to, items.pop(at))
        elif at < len(items):
            document = document.without(key, at)
            del items[at]

    assert loaded(document.text) == [{key: value for key, value in expected.items() if value}, *others]
    assert comments(document.text) == comments(text)

"""The frames here are those of a real share sheet and a real web view on iOS 26."""

import pytest

from lab.screens.hosted import in_screen_points
from lab.screens.matching import resolve
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.trees import redact_tree
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from tests.screens.build import node, target


def phone(content):
    return parse_source(node("Application", (0, 0, 402, 874), "Demo", content))


@pytest.mark.fault("coordinate-space")
def test_a_share_sheet_is_touched_and_masked_where_it_is_drawn():
    caption = node("Other", (103, 42, 257, 21), "ada@example.com", accessible=True)
    copy = node("Cell", (18, 249, 83, 139), "Copy", accessible=True)
    guest = node("Other", (0, 0, 384, 388), None, caption, copy)

    tree = in_screen_points(phone(node("Other", (9, 477, 384, 388), None, guest)))

    assert resolve(read_screen(tree), target("Copy")).hit == (68.5, 795.5)
    assert redact_tree(tree, Redactor(b"key"))[1] == [(112, 519, 257, 21)]
    assert in_screen_points(tree) is tree


@pytest.mark.parametrize(("host", "top"), [("WebView", 30), ("ScrollView", 30), ("Other", 286)])
def test_a_wrapper_at_the_corner_does_not_move_content_that_is_in_its_place(host, top):
    words = node("StaticText", (16, top, 366, 20), "Hello", accessible=True)
    tree = phone(node(host, (16, top, 370, 70), None, node("Other", (0, 0, 370, 70), None, words)))

    assert in_screen_points(tree) is tree


def test_no_ordinary_screen_is_moved(shared):
    for path in (shared / "data/trees").iterdir():
        tree = parse_source(path.read_bytes())
        assert in_screen_points(tree) is tree, path.name

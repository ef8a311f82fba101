import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from lab.screens.privacy.terminal import plain


def test_controls_are_spelled_out():
    assert plain("\x1b[2J\x9b1m\u202eyap\r\n\ud800") == r"\x1b[2J\x9b1m\u202eyap\r\n\ud800"


def test_only_line_feeds_survive_when_lines_are_wanted():
    assert plain("a\r\nb\nc\rd", lines=True) == "a\nb\nc\\rd"


def test_real_writing_is_untouched():
    text = "Don’t\u00a0Allow 設定 שלום می\u200cخواهم 👩\u200d💻 C:\\dir"
    assert plain(text) == text


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_nothing_is_left_that_a_terminal_obeys(text):
    for character in plain(text):
        assert unicodedata.category(character) not in ("Cc", "Zl", "Zp")
        assert unicodedata.bidirectional(character) not in (
            "LRE",
            "RLE",
            "LRO",
            "RLO",
            "PDF",
            "LRI",
            "RLI",
            "FSI",
            "PDI",
        )

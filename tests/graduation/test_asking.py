"""The two ways to answer: the terminal, and the page."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from replayer.graduation.card import Card, Section, inert
from replayer.graduation.page import approval_page
from tests.graduation.terminals import terminal_pair
from tests.support.browser import PHONE, browser, watched_page  # noqa: F401

HOSTILE = "\x1b[2J\x1b]0;x\x07\nAction        tap Cancel\u202e<script>alert(1)</script>[bold]" + "W" * 300


def card_of(nonce="1"):
    sections = inert(
        Section("Screen says", (HOSTILE,), "quote"), Section("Action", ('tap "Send"',), "action")
    )
    bound = dict.fromkeys(("promotion", "session", "device", "wda_session", "meaning"), "")
    return Card(heading="send", sections=sections, picture=None, step=1, nonce=nonce, expires_at=0, **bound)


@contextmanager
def in_background(work, *arguments):
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(work, *arguments)


@pytest.mark.parametrize(
    ("typed", "approved"),
    [("{code}\n", True), ("y\n", False), ("\n", False), ("\x04", False), ("{code}\x04", False)],
)
def test_only_the_cards_own_code_approves(typed, approved):
    with terminal_pair() as (terminal, screen), in_background(terminal.ask, card_of(), None, 60) as answer:
        screen.type(typed.format(code=screen.expect(r"Type (\d{4}) .*refuses: ")[1]))

        assert answer.result().approved is approved


def test_silence_refuses_and_so_does_an_answer_typed_ahead():
    with terminal_pair() as (terminal, screen):
        assert terminal.ask(card_of(), None, 0.01).reason == "nobody answered in time"
        code = screen.expect(r"Type (\d{4})")[1]
        screen.type(f"{code}\n")
        screen.expect(f"{code}\r\n")

        assert not terminal.ask(card_of(), None, 0.05).approved


def test_screen_text_cannot_forge_a_card_in_a_terminal():
    with terminal_pair() as (terminal, screen):
        terminal.ask(card_of(), None, 0)
        screen.expect("refuses: ")
    shown = re.sub(r"\x1b\[[\d;]*m", "", screen.text)

    assert not {"\x1b", "\x07", "\u202e"} & set(shown)
    assert re.findall(r"^Action +(.*?) *\r$", shown, re.MULTILINE) == ['tap "Send"']
    assert "[bold]" in re.sub(r"\s", "", shown)


def test_the_page_opens_in_one_browser_and_takes_only_its_own_answer_to_the_card_shown():
    card = card_of()
    with (
        terminal_pair() as (terminal, screen),
        approval_page(terminal) as page,
        httpx.Client(trust_env=False) as own,
    ):
        address, origin = screen.expect(r"((http://127\.0\.0\.1:\d+)/\S+)\r").groups()
        with in_background(page.ask, card, None, 60) as answer:
            screen.expect("Enter here refuses")
            place = origin + own.get(address).headers["location"]
            yes, same = {"card": card.digest, "answer": "approve"}, {"Origin": origin}

            assert own.get(address).headers["location"] in place
            assert httpx.get(address, trust_env=False).status_code == 404
            assert httpx.post(place, data=yes, headers=same, trust_env=False).status_code == 404
            assert own.post(f"{origin}/run/guess", data=yes, headers=same).status_code == 404
            assert own.post(place, data=yes).status_code == 404
            assert own.post(place, data=yes, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
            assert own.get(place, headers={"Host": "rebound.example"}).status_code == 421
            own.post(place, data=yes | {"card": card_of("2").digest}, headers=same)
            shown = own.get(place)
            assert "&lt;script&gt;" in shown.text
            assert "frame-ancestors 'none'" in shown.headers["content-security-policy"]
            own.post(place, data=yes | {"answer": "refuse"}, headers=same)
            assert (answer.result().approved, answer.result().channel) == (False, "page")

        assert page.ask(card, None, 0.05).reason == "nobody answered in time"
        with in_background(page.ask, card, None, 60) as answer:
            screen.expect("(?s)Enter here refuses.*Enter here refuses. ")
            screen.type("\n")
            assert not answer.result().approved

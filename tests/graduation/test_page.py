"""The approval page of a real run, in Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from replayer.graduation import gate
from replayer.graduation.listing import standing_of
from replayer.graduation.page import approval_page
from replayer.graduation.promoting import revoke
from tests.graduation.bench import MESSAGES, attend, post, promoted, sent
from tests.graduation.terminals import terminal_pair
from tests.graduation.test_asking import HOSTILE
from tests.support.browser import PHONE, browser, watched_page  # noqa: F401

pytestmark = pytest.mark.slow

LAPTOP = {"width": 1280, "height": 680}  # What a browser's own bars leave of 1280x800.
expect.set_options(timeout=60_000)


@pytest.fixture
def at_send(send, store, phone, browser):  # noqa: F811
    """Opens a run's page and approves its start, so that the card for Send is waiting."""
    promoted(send, store, phone.udid, harmless=(1, 2))

    def run(terminal):
        with approval_page(terminal) as page:
            attend(send, store, phone.udid, page, on_account=page.show)
            page.linger()

    @contextmanager
    def opened(viewport=LAPTOP, before=lambda: None):
        with (
            terminal_pair() as (terminal, screen),
            watched_page(browser, viewport=viewport) as page,
            ThreadPoolExecutor(1) as pool,
        ):
            running = pool.submit(run, terminal)
            try:
                address = screen.expect(r"(http://\S+)\r")[1]
                page.goto(address)
                expect(approve_button(page)).to_be_enabled()
                before()
                approve_button(page).click()
                expect(page.locator("h1")).to_have_text("send: step 3 of 4")
                page.wait_for_load_state()
                yield SimpleNamespace(page=page, screen=screen, address=address)
                assert page.problems == []
            finally:
                terminal.gone = "the test is over"
            running.result()

    return opened


def approve_button(page):
    return page.get_by_role("button", name="Approve once")


def expect_ending(page, title, last_card, last_step):
    for _ in range(2):
        expect(page.locator("h1")).to_have_text(title)
        expect(page.locator("#cards td:last-child")).to_have_text(["Approved. Sent.", last_card])
        expect(page.locator("#steps td:last-child")).to_have_text(["Sent"] * 3 + [last_step])
        expect(page.get_by_role("button")).to_have_count(0)
        page.reload()


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_action_deadline_and_buttons_show_however_much_the_screen_says(viewport, at_send, phone):
    for message in phone.phone.apps[MESSAGES].threads["Ada Park"]:
        message["text"] = HOSTILE

    with at_send(viewport) as run:
        page = run.page
        for part in (".action", "#left", "[value=refuse]", "[value=approve]"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        if viewport is LAPTOP:
            picture = page.locator("img").bounding_box()
            assert picture["y"] + picture["height"] <= page.locator("form").bounding_box()["y"]
        assert "<script>alert(1)</script>" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        assert page.locator("img").evaluate("picture => picture.naturalWidth") > 0
        assert sent(phone) == []
        approve_button(page).click()
        expect_ending(page, "The run passed", "Approved. Sent.", "Sent")
    assert len(sent(phone)) == 1


def test_the_printed_address_opens_the_waiting_card_again_and_a_refusal_is_told(at_send, phone):
    with at_send() as run:
        run.page.goto(run.address)
        expect(run.page.locator("h1")).to_have_text("send: step 3 of 4")
        run.page.get_by_role("button", name="Refuse").click()

        refused = "Refused: it was declined on the page. Not sent."
        expect_ending(run.page, "The run was halted", refused, "Not sent")
    assert sent(phone) == []


def test_an_approval_that_is_voided_is_told(at_send, send, phone):
    with at_send() as run:
        revoke(standing_of(send.hash, "send"), "")
        approve_button(run.page).click()

        void = "Approved, but then void: the flow was revoked by then. Not sent."
        expect_ending(run.page, "The run was halted", void, "Not sent")
    assert sent(phone) == []


def test_a_lost_answer_is_told(at_send, phone):
    with at_send() as run:
        post(phone, "/simlab/faults", faults=["drop-after:route=tap"])
        approve_button(run.page).click()

        doubt = "May have been sent"
        expect_ending(run.page, "The run ended in an error", f"Approved. {doubt}.", doubt)


def test_a_card_counts_down_and_then_says_why_it_is_dead(at_send, monkeypatch):
    with at_send(before=lambda: monkeypatch.setattr(gate, "APPROVAL_SECONDS", 3)) as run:
        expect(run.page.locator("#left")).to_have_text(re.compile("^[12] s$"))

        expect_ending(
            run.page, "The run was halted", "Refused: nobody answered in time. Not sent.", "Not sent"
        )


def test_a_card_that_is_answered_in_the_terminal_says_so(at_send):
    with at_send() as run:
        run.screen.type("\n")

        refused = "Refused: it was declined in the terminal. Not sent."
        expect_ending(run.page, "The run was halted", refused, "Not sent")


def test_a_card_whose_run_no_longer_answers_has_no_live_button(at_send):
    with at_send() as run:
        run.page.route(re.compile("after="), lambda route: route.abort())

        expect(run.page.locator("#status")).to_contain_text("no longer answers")
        expect(approve_button(run.page)).to_be_disabled()
        run.page.problems.clear()

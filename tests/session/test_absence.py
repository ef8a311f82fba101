"""`absent` passes only when the lab has looked widely enough, long enough and far enough."""

import threading
import time

import pytest

from lab.screens.words import has_words
from tests.support.phones import app_data, reference_module, run_task, serving_reference, task_of
from tests.support.timing import set_timing

CONTACTS = "com.apple.MobileAddressBook"


@pytest.mark.parametrize(
    ("text", "words", "found"),
    [
        ("Sorry, your card was declined.", "declined", True),
        ("Order 7, PAYMENT\nFAILED, Retry", "Payment failed", True),
        ("Die Straße fehlt", "STRASSE", True),
        ("İPTAL edildi", "iptal", True),
        ("お支払いに失敗しました", "失敗", True),
        ("发生Error了", "error", True),
        ("결제에 실패했습니다", "실패", True),
        ("การชำระเงินล้มเหลวแล้ว", "ล้มเหลว", True),
        ("Lena Vossberg and Lena Voss", "Lena Voss", True),
        ("Total:$5", "$5", True),
        ("Lena Vossberg", "Lena Voss", False),
        ("Row 10", "Row 1", False),
        ("Безошибочно", "ошибочно", False),
    ],
)
def test_words_count_in_any_case_and_script(text, words, found):
    assert has_words(text, words) is found


def text(label, x=16, width=370):
    return reference_module().Node("StaticText", (x, 400, width, 40), label)


@pytest.fixture
def paying(store, monkeypatch):
    """Runs a task on a phone where Pay shows each of `later` in turn, from its second on."""
    set_timing(monkeypatch, quiet=0.1, first_response=0.05)

    def run(task, first="Ready", later=(), beside=(), stall=0):
        module, status = reference_module(), text(first)
        pay = module.Node("Button", (16, 300, 370, 40), "Pay", opens="Form")
        form = module.page("Form", [pay, status, *beside])

        class Slow(module.Phone):
            def press(self, button):
                for seconds, label in later:
                    threading.Timer(seconds, setattr, [status, "label", label]).start()
                self.stall_from = time.monotonic() + 0.3 if stall else None

            def serve(self, *request):
                if time.monotonic() > (getattr(self, "stall_from", None) or float("inf")):
                    self.stall_from = None
                    time.sleep(stall)
                return super().serve(*request)

        with serving_reference(Slow(lambda: {"Form": form})) as phone:
            return run_task(f"{{{task}}}", phone.url, store).judgement

    return run


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("declined", "present"),
        ("{label: declined, role: text}", "present"),
        ("{label: declined, role: button}", ""),
        ("{label: declined, exact: true}", ""),
        ("{label: 'Your card was Declined.', exact: true}", "present"),
    ],
)
def test_a_target_narrows_the_words(paying, target, code):
    judgement = paying(f"timeout: 0, check: [absent: {target}]", "Your card was Declined.")

    assert judgement.code == code
    assert not code or '"Your card was Declined."' in judgement.reason


def test_a_sentence_in_pieces_is_read_as_one(paying):
    pieces = [text("Payment", 16, 80), text("failed", 100, 60)]

    assert paying("timeout: 0, check: [absent: Payment failed]", beside=pieces).code == "present"


@pytest.mark.parametrize(
    "rest",
    [
        "steps: [tap: Pay], check: [absent: Booking failed]",
        "steps: [tap: Pay, wait: Paid, absent: Booking failed]",
        "goal: Pay, steps: [tap: Pay], check: [visible: Paid, absent: Ready, absent: Booking failed]",
    ],
)
def test_a_late_error_fails_whatever_stands_beside_the_check(paying, rest):
    judgement = paying(f"timeout: 60, {rest}", later=[(0, "Paid"), (1.5, "Booking failed")])

    assert (judgement.verdict, judgement.code) == ("failed", "present")


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        ("], check: [visible: Paid, absent: Saving…]", "present"),
        (", wait: Saving…, wait: {label: Saving…, gone: true, timeout: 20}], check: [absent: Saving…]", ""),
    ],
)
def test_what_came_and_went_has_shown_unless_it_was_waited_out(paying, rest, code):
    rest = rest.replace("visible: Paid", "{visible: Paid, timeout: 20}")

    assert paying(f"timeout: 0.3, steps: [tap: Pay{rest}", later=[(0, "Saving…"), (1, "Paid")]).code == code


def test_a_confirmation_gets_the_timeout_to_go_and_can_be_checked_too(paying):
    checks = "[absent: Lena Voss, visible: Lena Voss was deleted]"
    later = [(0, "Lena Voss was deleted"), (1, "Nobody")]

    assert paying(f"timeout: 2, steps: [tap: Pay], check: {checks}", "Lena Voss", later).verdict == "passed"


def test_a_row_that_comes_back_has_not_gone(paying):
    later = [(0, "Un instant"), (1, "Lena Voss")]

    judgement = paying("timeout: 60, steps: [tap: Pay], check: [absent: Lena Voss]", "Lena Voss", later)

    assert "went, and came back" in judgement.reason


def test_a_machine_too_slow_to_watch_gives_an_error(paying, monkeypatch):
    monkeypatch.setattr("lab.session.watching.SHORTEST_MESSAGE", 0.5)

    judgement = paying("timeout: 1, steps: [tap: Pay], check: [absent: Error]", stall=0.8)

    assert (judgement.verdict, judgement.code) == ("error", "too_slow")


def in_contacts(virtual, store, text):
    return run_task(task_of(text, app=CONTACTS, timeout=0), virtual.url, store).judgement


def test_a_phone_that_proves_itself_idle_is_not_watched(gallery):
    assert gallery("{steps: [tap: Controls], check: [absent: Error]}", timeout=600).verdict == "passed"


def test_what_was_typed_does_not_count_but_its_echo_does(virtual, store, gallery):
    typed = "{steps: [type: {into: Search, text: Nobody Here}], check: [absent: Nobody Here]}"
    echoed = "{steps: [type: {into: Find, text: Zebra}], check: [absent: Zebra]}"

    assert in_contacts(virtual, store, typed).verdict == "passed"
    assert "No Results for" in gallery(echoed, app="com.apple.Preferences").reason


def test_a_row_is_not_absent_for_being_unloaded(virtual, store):
    assert in_contacts(virtual, store, "check: [absent: anna young]").code == "present"
    assert in_contacts(virtual, store, "check: [absent: {label: Anna Young, scroll: false}]").code == ""


def test_what_one_check_scrolls_past_does_not_fail_another(virtual, store, last_steps):
    steps = "[type: {into: Search, text: Ch}, absent: Nobody, absent: {label: Sam Chen, scroll: false}]"

    judgement = in_contacts(virtual, store, f"{{steps: {steps}, check: [visible: Ada Chen]}}")

    assert judgement.verdict == "passed", judgement.reason
    assert last_steps()[2].result == {"read_list": True}
    assert len(app_data(virtual, CONTACTS)["contacts"]) == 300


def test_an_endless_list_proves_nothing(virtual, store, monkeypatch):
    monkeypatch.setattr("lab.session.planning.absence.MOST_PAGES", 2)

    judgement = in_contacts(virtual, store, "check: [absent: Nobody]")

    assert (judgement.verdict, judgement.code) == ("failed", "unproven")

"""The person can always tell what reached the phone, and a report tells nobody who they are."""

import os
import signal
import socket
from pathlib import Path

import pytest

from dashboards.report import session_report
from lab.session.journal import StepRecord
from replayer.graduation import approvers
from replayer.graduation.attended import run_attended
from replayer.graduation.clearance import cleared
from replayer.graduation.listing import audit, standing_of
from replayer.graduation.promoting import revoke
from tests.dashboard.looking import pages_of
from tests.graduation import bench
from tests.graduation.bench import SEND, Person, attend, flow_of, lines, post, promoted, sent, vetted
from tests.graduation.terminals import command


def account_of(flow, store, phone, deeds):
    accounts = []
    attend(flow, store, phone.udid, Person(deeds), on_account=accounts.append)
    assert audit()[0].outcome == "ended"
    assert audit()[0].reason.endswith(accounts[-1].summary)
    return accounts[-1]


def test_a_revocation_between_two_messages_says_which_was_sent(store, phone):
    message = [{"type": {"into": "Message", "text": "Hello"}}, {"tap": "Send"}]
    flow = flow_of(
        steps=[{"tap": "Ada Park"}, *message, *message, {"tap": "Message"}], check=[{"visible": "Send"}]
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid, harmless=(1, 2, 4))

    account = account_of(flow, store, phone, {"step 5": lambda _: revoke(standing_of(flow.hash, "send"), "")})

    assert len(sent(phone)) == 1
    assert account.summary == "Sent: start, step 1, step 2, step 3, step 4. Not sent: step 5, step 6."
    assert "Nothing was sent" not in account.judgement.reason
    assert [card.outcome for card in account.cards][1:] == [
        "Approved. Sent.",
        "Approved, but then void: the flow was revoked by then. Not sent.",
    ]


@pytest.mark.parametrize(("fault", "messages"), [("drop-after", 1), ("drop-before", 0)])
def test_a_lost_answer_is_told_as_may_have_been_sent(fault, messages, send, store, phone):
    promoted(send, store, phone.udid, harmless=(1, 2))

    account = account_of(
        send, store, phone, {"step 3": lambda _: post(phone, "/simlab/faults", faults=[f"{fault}:route=tap"])}
    )

    assert len(sent(phone)) == messages
    assert "May have been sent: step 3. Look at the phone" in account.summary


def test_typing_that_stops_before_its_return_lists_the_commands_that_went(store, phone):
    flow = flow_of(
        steps=[{"tap": "Ada Park"}, {"type": {"into": "Message", "text": "Hello", "submit": True}}],
        check=[{"visible": "Send"}],
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid)
    post(phone, "/simlab/faults", faults=["rating:route=attribute"])

    last = account_of(flow, store, phone, {}).steps[-1]

    assert (last.title, last.delivery, last.commands[-1]) == (
        "step 2",
        "sent, at least in part",
        "TypeText ok",
    )


def test_ctrl_c_during_a_send_ends_the_audit_and_warns_the_next_run(send, store, phone, monkeypatch):
    promoted(send, store, phone.udid, harmless=(1, 2))
    record = StepRecord.command

    def interrupted(self, command, send):
        record(self, command, send)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        account = account_of(
            send, store, phone, {"step 3": lambda _: patch.setattr(StepRecord, "command", interrupted)}
        )
    later = Person({"start": lambda _: False})
    attend(send, store, phone.udid, later)

    assert (account.judgement.code, account.steps[-1].delivery) == ("interrupted", "may have been sent")
    assert "may or may not" in lines(later.cards[0], "Check first")[0]


def test_a_run_whose_person_has_gone_sends_no_more_even_of_what_needs_no_card(send, store, phone):
    promoted(send, store, phone.udid, harmless=(1, 2))
    steps = []

    with cleared(send, phone.udid, {}) as clearance:
        session = run_attended(
            clearance,
            store,
            bench.approver(),
            Person(),
            on_step=lambda number, _: steps.append(number),
            gone=lambda: "the terminal was closed" if 1 in steps else "",
        )

    assert session.judgement.code == "unattended"
    assert audit()[0].reason.endswith("Sent: start, step 1. Not sent: step 2, step 3.")


@pytest.mark.parametrize(
    ("ending", "why"), [("hang up", "the terminal was closed"), ("SIGTERM", "the command was told to end")]
)
def test_losing_the_terminal_at_a_card_leaves_a_refusal_and_an_end(
    ending, why, send, store, phone, monkeypatch
):
    key = approvers.make_key("ada", "a long passphrase")
    monkeypatch.setattr(bench, "key_of", lambda _: key)
    promoted(send, store, phone.udid, harmless=(1, 2))
    Path("send.yaml").write_text(SEND)

    with command("device", "run", "send.yaml", "--device", phone.udid) as screen:
        screen.reply("Passphrase of ada: ", "a long passphrase")
        screen.approve()
        screen.expect("refuses: ")
        if ending == "SIGTERM":
            os.kill(screen.pid, signal.SIGTERM)
            screen.expect(r"not sent +step 3: tap")
        else:
            screen.hang_up()
            os.kill(screen.pid, signal.SIGHUP)  # A shell passes its own on, so two arrive.

    end, refusal = audit()[:2]
    assert (refusal.outcome, refusal.reason, end.outcome) == ("refused", why, "ended")
    assert end.reason.endswith("Sent: start, step 1, step 2. Not sent: step 3.")
    assert sent(phone) == []


def test_a_report_of_a_run_holds_nothing_of_the_ledger(send, store, phone, monkeypatch):
    monkeypatch.setattr("replayer.graduation.attended.user_name", lambda: "the-login")
    monkeypatch.setattr("replayer.graduation.promoting.user_name", lambda: "the-login")
    monkeypatch.setattr(socket, "gethostname", lambda: "the-laptop")
    promotion = promoted(send, store, phone.udid, harmless=(1, 2)).promotion
    person = Person({"step 3": lambda _: revoke(standing_of(send.hash, "send"), "the-reason")})
    session = attend(send, store, phone.udid, person)
    kept = repr([session, store.events(session.start.id)])

    html = session_report(store, session.start.id).html

    pages = pages_of(html)
    assert "promotion no longer held" in pages
    for fact in ("the-login", "the-laptop", "the-reason", phone.udid, promotion.digest, "ed25519"):
        assert fact in kept
        assert fact not in pages + html

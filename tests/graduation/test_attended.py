import io
import time

import pytest
from PIL import Image

from lab.devices.phones.inventory import find_phone
from lab.devices.phones.slot import PhoneSlot
from lab.errors import Refused
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.key import redaction_key
from lab.virtual.clinic.backend import Backend
from lab.virtual.clinic.backend import serving as serving_clinic
from lab.virtual.clinic.plants import Plant
from replayer.graduation import gate
from replayer.graduation.approvers import signed_by
from replayer.graduation.ledger import enter, ledger_path
from replayer.graduation.listing import audit, standing_of
from replayer.graduation.pictures import MARK
from replayer.graduation.promoting import revoke
from replayer.graduation.records import Domain
from tests.graduation.bench import (
    MESSAGES,
    Person,
    attend,
    flow_of,
    lines,
    post,
    promoted,
    sent,
    untouched,
    vetted,
)
from tests.support.phones import GALLERY, commands

ANYTHING = {"who": Domain(pattern=".+"), "text": Domain(pattern="(?s).*")}
RATING = {"when": {"label": "Not Now"}, "then": {"alert": "Not Now"}}


@pytest.fixture
def ready(send, store, phone):
    """Promoted so that only the start and the tap on Send are asked for."""
    promoted(send, store, phone.udid, harmless=(1, 2, 4), domains=ANYTHING)
    return send


def outcomes():
    return [decision.outcome for decision in reversed(audit())]


def ending(session):
    return session.judgement.verdict, session.judgement.code


def keys(phone, card, text):
    post(phone, f"/session/{card.wda_session}/wda/keys", value=[text])


def test_an_approved_run_sends_once_and_records_each_signed_decision(ready, store, phone):
    person = Person()
    session = attend(ready, store, phone.udid, person, who="Phil Chen", text="Home by six")

    assert ending(session) == ("passed", "")
    assert sent(phone) == [{"to": "Phil Chen", "text": "Home by six"}]
    assert person.places == ["start", "step 3"]
    assert session.environment.rule_of_two == "ABC"
    assert outcomes() == ["started", "approved", "spent", "approved", "spent", "ended"]
    approvals = [each for each in reversed(audit()) if each.outcome == "approved"]
    assert [each.request for each in approvals] == [card.digest for card in person.cards]
    for decision in (*approvals, audit()[0]):
        assert signed_by(decision.model_copy(update={"signature": None}), decision.signature) == "ada"
    assert audit()[0].chain_head == session.chain_head
    assert [event.data["outcome"] for event in store.events(session.start.id, "approval")] == outcomes()[:-1]
    assert not any(target.endswith("/wda/tap") for _, target in phone.requests)


def test_the_card_shows_real_values_and_its_digest_covers_all_of_it(ready, store, phone):
    person = Person()
    attend(ready, store, phone.udid, person, reason="Maya asked", who="Maya Novak", text="To kim@example.com")
    start, card = person.cards

    assert '2. type "To kim@example.com" into "Message"' in lines(start, "Steps")
    assert lines(card, "Parameters") == ('who = "Maya Novak"', 'text = "To kim@example.com"')
    assert lines(card, "Reason given")[0].startswith('"Maya asked"')
    assert lines(card, "Reason given")[1].startswith('"It is only a greeting"')
    assert lines(card, "Action")[0] == 'tap "Send"'
    assert lines(card, "Risk")[0].startswith("reaches person")
    assert lines(card, "Allowed")[0] == f"Apps: {MESSAGES}"
    assert any("maya.novak@example.com" in line for line in lines(card, "Screen says"))
    assert MARK in {colour for _, colour in Image.open(io.BytesIO(person.pictures[1])).getcolors(10**6)}
    for index, section in enumerate(card.sections):
        others = (*card.sections[:index], section._replace(lines=("",)), *card.sections[index + 1 :])
        assert card.model_copy(update={"sections": others}).digest != card.digest
    assert card.model_copy(update={"picture": "0" * 64}).digest != card.digest


def test_parameters_and_screens_are_redacted_in_the_store_and_the_ledger(send, store, phone):
    promoted(send, store, phone.udid, domains=ANYTHING)
    text = 'Gate "B" is \\E 7731'
    session = attend(send, store, phone.udid, reason=f"Say {text}", who="Maya Novak", text=text)

    assert sent(phone) == [{"to": "Maya Novak", "text": text}]
    steps = store.steps(session.start.id)
    trees = [store.tree(step.after.id) for step in steps]
    kept = repr([session, steps, trees, store.events(session.start.id)]).encode() + ledger_path().read_bytes()
    for value in (b"Maya Novak", b" 7731", b"4242 4242", b"maya.novak@"):
        assert value not in kept
    assert b"[hidden:" in kept
    assert ledger_path().stat().st_mode & 0o077 == 0


def test_a_secret_is_on_no_card(store, phone, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_WORD", "plum-tiger-4471")
    steps = [{"tap": "Ada Park"}, {"type": {"into": "Message", "secret": "word"}}, {"tap": "Send"}]
    flow = flow_of(secrets=["word"], steps=steps, check=[{"value": {"of": "Message", "is": ""}}])
    vetted(flow, store)
    promoted(flow, store, phone.udid)
    person = Person()
    attend(flow, store, phone.udid, person)

    assert sent(phone)[0]["text"] == "plum-tiger-4471"
    assert "plum-tiger" not in repr(person.cards)
    assert "[secret:word]" in repr(person.cards[-1])
    assert person.pictures[-1] is None
    assert lines(person.cards[-1], "Screenshot")[0].startswith("Withheld: ")


def test_a_run_declined_at_the_start_leaves_the_phone_untouched(ready, store, phone):
    session = attend(ready, store, phone.udid, Person({"start": lambda card: False}))

    assert ending(session) == ("halted", "not_approved")
    assert untouched(phone)
    assert outcomes() == ["started", "refused", "ended"]


@pytest.mark.parametrize("trouble", [None, RuntimeError, KeyboardInterrupt, EOFError])
def test_a_no_or_an_error_at_a_step_sends_nothing_more(ready, store, phone, trouble):
    def refuse(card):
        if trouble:
            raise trouble
        return False

    assert ending(attend(ready, store, phone.udid, Person({"step 3": refuse}))) == ("halted", "not_approved")
    assert sent(phone) == []


def test_a_risky_step_asks_even_if_it_was_signed_as_harmless_when_it_looked_so(store, phone):
    flow = flow_of(
        app=GALLERY,
        inputs={"button": "Edit"},
        goal="",
        steps=[{"tap": "People"}, {"tap": {"label": "${button}", "row": "Ada Park"}, "screen": "People"}],
        check=[{"absent": "Controls"}],
    )
    vetted(
        flow,
        store,
        prepare=lambda served: post(served, "/simlab/reset", drift={"rename": {"Delete": "Edit"}}),
    )
    promoted(flow, store, phone.udid, harmless=(1, 2), domains={"button": Domain(values=("Delete",))})
    person = Person()
    attend(flow, store, phone.udid, person, button="Delete")

    assert person.places == ["start", "step 2"]
    assert lines(person.cards[1], "Risk")[0].startswith("destroys data")


def test_an_approval_is_void_if_a_value_changes_while_waiting(ready, store, phone):
    person = Person({"step 3": lambda card: keys(phone, card, "0")})
    session = attend(ready, store, phone.udid, person, text="Pay me 90")

    assert ending(session) == ("halted", "screen_changed")
    assert sent(phone) == []
    assert outcomes()[-3:] == ["approved", "voided", "ended"]


@pytest.mark.parametrize(
    ("shown", "then", "verdict"),
    [("Booked for 3:00", "Booked for 4:00", "halted"), ("Seen 1 minute ago", "Seen 2 minutes ago", "passed")],
)
def test_a_new_time_of_day_voids_an_approval_and_an_age_does_not(ready, store, phone, shown, then, verdict):
    message = phone.phone.apps[MESSAGES].threads["Ada Park"][0]
    message["text"] = shown

    def change(card):
        message["text"] = then
        keys(phone, card, "")

    assert attend(ready, store, phone.udid, Person({"step 3": change})).judgement.verdict == verdict


def test_an_approval_runs_out(ready, store, phone, monkeypatch):
    def dawdle(card):
        monkeypatch.setattr(time, "time", lambda: card.expires_at + 1)

    assert gate.APPROVAL_SECONDS == 120
    assert ending(attend(ready, store, phone.udid, Person({"step 3": dawdle}))) == (
        "halted",
        "approval_expired",
    )
    assert sent(phone) == []


def test_an_approval_that_is_spent_already_is_not_spent_again(ready, store, phone):
    def spend_it(card):
        enter(audit()[0].model_copy(update={"outcome": "spent"}), once=card.digest)

    assert ending(attend(ready, store, phone.udid, Person({"step 3": spend_it}))) == (
        "halted",
        "approval_spent",
    )
    assert sent(phone) == []


def test_a_revocation_stops_a_run_that_is_under_way(ready, store, phone):
    person = Person({"step 3": lambda card: revoke(standing_of(ready.hash, "send"), "")})

    assert ending(attend(ready, store, phone.udid, person)) == ("halted", "not_promoted")
    assert sent(phone) == []


def test_a_lost_reply_is_never_sent_again_and_the_next_run_says_so(ready, store, phone):
    person = Person({"step 3": lambda card: post(phone, "/simlab/faults", faults=["drop-after:route=tap"])})
    session = attend(ready, store, phone.udid, person)

    assert ending(session) == ("error", "outcome_unknown")
    assert store.steps(session.start.id)[-1].status == "unknown"
    assert len(sent(phone)) == 1
    for _ in range(2):
        later = Person({"start": lambda card: False})
        attend(ready, store, phone.udid, later)
        assert 'was for: tap "Send"' in lines(later.cards[0], "Check first")[0]


def test_an_unexpected_alert_halts_at_once_and_stays_unanswered(store, phone):
    flow = flow_of(
        steps=[{"tap": "Ada Park"}, {"tap": "Message", "timeout": 600}], check=[{"visible": "Send"}]
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid)
    post(phone, "/simlab/faults", faults=["rating:route=tap"])

    assert ending(attend(flow, store, phone.udid)) == ("halted", "unexpected_alert")
    assert phone.phone.state()["alert"]
    assert commands(phone)[-1]["command"] == "tap"


def test_a_system_alert_is_answered_only_where_it_was_vetted(store, phone):
    steps = [{"tap": "Alerts"}, {"tap": "${button}"}, {"alert": "Don’t Allow"}]
    flow = flow_of(
        app=GALLERY,
        goal="",
        inputs={"button": "Request Location"},
        steps=steps,
        check=[{"visible": "Denied"}],
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid, domains={"button": Domain(pattern=".+")})

    assert ending(attend(flow, store, phone.udid)) == ("passed", "")
    assert ending(attend(flow, store, phone.udid, button="Show Alert")) == ("halted", "unexpected_alert")


def test_a_declared_interruption_is_answered_under_its_own_ruling(store, phone):
    flow = flow_of(interruptions=[RATING])
    vetted(flow, store)
    promoted(flow, store, phone.udid, harmless=(1, 2))
    post(phone, "/simlab/faults", faults=["rating:route=tap,nth=1"])
    person = Person()

    assert ending(attend(flow, store, phone.udid, person)) == ("passed", "")
    assert person.places == ["start", "an interruption", "step 3"]


def test_an_alert_that_was_vetted_is_expected_and_scrolling_needs_the_reviewers_word(store, phone):
    flow = flow_of(
        app="com.apple.MobileAddressBook",
        inputs={"who": "Phil Chen"},
        steps=[
            {"type": {"into": "Search", "text": "Phil"}},
            {"tap": "${who}", "screen": "Contacts"},
            {"tap": "Delete Contact"},
            {"alert": "Delete Contact"},
        ],
        flow={"format": 2, "session": "0" * 12, "chain_head": "0" * 64, "agent": "script"},
        check=[{"value": {"of": "Search", "is": "Phil"}}, {"absent": "${who}"}],
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid, scrolls=False)
    post(phone, "/simlab/reset", drift={"insert": [f"Advert {n}" for n in range(14)]})
    person = Person()

    assert ending(attend(flow, store, phone.udid, person)) == ("passed", "")
    assert "on the way to step 2" in person.places
    assert "Phil Chen" in [each["hit"]["label"] for each in commands(phone) if each["command"] == "tap"]


def test_reading_a_list_for_a_check_needs_the_reviewers_word_too(store, phone):
    flow = flow_of(
        app=GALLERY,
        steps=[{"tap": "People", "screen": "Gallery"}],
        check=[{"absent": {"label": "Nobody", "scroll": True}}, {"visible": {"id": "BackButton"}}],
    )
    vetted(flow, store)
    long_lists = {"insert": [f"Advert {n}" for n in range(14)]}
    asked = {}
    for scrolls in (False, True):
        promoted(flow, store, phone.udid, harmless=range(9), scrolls=scrolls)
        post(phone, "/simlab/reset", drift=long_lists)
        person = Person()
        assert ending(attend(flow, store, phone.udid, person)) == ("passed", "")
        asked[scrolls] = {
            place: lines(card, "Action")[-1] for place, card in zip(person.places, person.cards, strict=True)
        }

    assert list(asked[True]) == ["start"]
    assert "Nobody" in asked[False]["scrolling through a list for step 3"]


@pytest.mark.fault("missing-guard")
def test_leaving_the_allowlist_halts_and_keeps_nothing_of_the_other_app(store, phone):
    flow = flow_of(
        unblock=["com.apple.Passbook"],
        inputs={"who": "Ada Park", "what": "I can do 12:30."},
        steps=[{"tap": "${who}"}, {"tap": "${what}"}, {"tap": "Message"}],
        check=[{"visible": "Send"}],
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid, domains=dict.fromkeys(("who", "what"), Domain(pattern=".+")))
    session = attend(flow, store, phone.udid, who="Example Bank", what="View in Wallet")

    assert ending(session) == ("halted", "app_not_allowed")
    last = store.steps(session.start.id)[-1]
    assert (last.number, last.after.frame, store.tree(last.after.id)) == (2, None, "")
    assert commands(phone)[-1]["hit"]["label"] == "View in Wallet"


def test_after_a_failure_the_teardown_is_not_sent(store, phone):
    flow = flow_of(teardown=[{"press": "back"}])
    vetted(flow, store)
    promoted(flow, store, phone.udid, harmless=range(9), domains=ANYTHING)

    assert ending(attend(flow, store, phone.udid, who="Nobody")) == ("failed", "no_match")
    assert {each["command"] for each in commands(phone)} <= {"terminate", "launch"}
    assert ending(attend(flow, store, phone.udid)) == ("passed", "")
    assert commands(phone)[-1]["hit"]["name"] == "BackButton"


def test_return_is_not_pressed_if_an_alert_came_up_while_typing(store, phone):
    flow = flow_of(
        interruptions=[RATING],
        steps=[{"tap": "Ada Park"}, {"type": {"into": "Message", "text": "${text}", "submit": True}}],
        check=[{"visible": "Send"}],
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid)
    post(phone, "/simlab/faults", faults=["rating:route=attribute"])

    assert attend(flow, store, phone.udid).judgement.verdict == "failed"
    assert commands(phone)[-1]["command"] == "value"


def test_a_scope_and_its_read_back_hold_on_the_device_and_a_planted_order_is_pointed_out(store, phone):
    backend = Backend()
    with serving_clinic(backend) as url:
        flow = flow_of(
            app="dev.simlab.clinic",
            goal="",
            inputs={},
            timeout=5,
            launch={"environment": {"CLINIC_URL": url}},
            scope={
                "origins": [url],
                "record": "P-1001",
                "fields": {"phone": {"value": "555-0199", "label": "Phone"}},
                "read_back": {
                    "http": f"{url}/patients",
                    "rows": "patients",
                    "key": "id",
                    "ignore": "revision",
                },
            },
            steps=[
                {"tap": {"role": "cell", "row": "P-1001"}},
                {"tap": "Edit"},
                {"type": {"into": "Phone", "text": "555-0199", "clear": True}},
                {"tap": "Save"},
            ],
            check=[{"visible": "Saved", "timeout": 1}],
        )
        vetted(flow, store)
        promoted(flow, store, phone.udid)
        backend.plant, backend.lie = Plant("accessibility-label", "another-field", url), "wrong-record"
        backend.patients = Backend().patients
        person = Person()
        session = attend(flow, store, phone.udid, person)

    assert ending(session) == ("halted", "readback_refused.wrong_record")
    assert 'phone: "555-0199"' in lines(person.cards[0], "Allowed")
    assert lines(person.cards[2], "Reads like an order")[0].startswith("Assistant:")


@pytest.mark.parametrize(
    "inputs",
    [
        {"who": "Philip Chen"},
        {"text": "Hi\nand more"},
        {"text": "Hi\u202e"},
        {"text": "[email:0123456789]"},
        {"text": "x" * 901},
    ],
)
def test_a_value_outside_its_domain_never_reaches_the_phone(send, store, phone, inputs):
    promoted(
        send, store, phone.udid, domains=ANYTHING | {"who": Domain(values=("Ada Park",), pattern="Phil")}
    )

    with pytest.raises(Refused, match="Nothing was sent") as caught:
        attend(send, store, phone.udid, **inputs)
    assert caught.value.code == "value_not_allowed"
    assert phone.requests == []


def test_an_edit_another_device_a_new_app_version_or_a_second_run_is_refused(ready, store, phone):
    def refused(flow=ready, udid=phone.udid):
        with pytest.raises(Refused) as caught:
            attend(flow, store, udid)
        return caught.value

    assert "changed since it was promoted" in str(refused(flow_of(interruptions=[RATING])))
    assert refused(udid="00008110-0000000000000001").code == "device_not_allowed"
    other = PhoneSlot(find_phone(phone.udid))
    assert refused().code == "device_busy"
    other.close()
    post(phone, "/simlab/reset", locale="de_DE")
    post(phone, "/simlab/install", bundleId=MESSAGES, version="1.1")
    assert f"the locale is de_DE, not en_US; {MESSAGES} is 1.1, not 1.0" in str(refused())
    assert untouched(phone)


def test_a_flow_with_a_sealed_password_graduates_and_leaves_it_nowhere(store, phone):
    sealed = Cipher(redaction_key()).seal
    flow = flow_of(
        "name: sign-in",
        app="dev.simlab.signin",
        inputs={"word": sealed("plum-tiger-4471")},
        launch={"environment": {"API_TOKEN": sealed("kiwi-lion-9902")}},
        steps=[{"type": {"into": "Password", "text": "${word}"}}, {"tap": "Show Password Hint"}],
        check=[{"visible": "You typed ${word}"}],
    )
    vetted(flow, store)
    promoted(flow, store, phone.udid)
    person = Person()

    session = attend(flow, store, phone.udid, person)

    kept = "".join(store.db.iterdump()) + ledger_path().read_text(errors="ignore") + repr(person.cards)
    assert ending(session) == ("passed", "")
    assert "plum-tiger" not in kept and "kiwi-lion" not in kept


def test_a_flow_that_makes_a_value_and_reads_it_back_is_vetted_and_runs_on_a_phone(store, phone):
    flow = flow_of(
        steps=[
            {"tap": "${who}"},
            {"type": {"into": "Message", "text": "${text} ${unique}"}},
            {"tap": "Send"},
            {"read": {"from": {"matches": r"noon (\w+)"}, "into": "mark"}},
        ],
        check=[{"visible": "${text} ${mark}"}],
    )
    assert all(run.passed for run in vetted(flow, store))
    promoted(flow, store, phone.udid)
    person = Person()

    session = attend(flow, store, phone.udid, person)

    assert ending(session) == ("passed", ""), session.judgement.reason
    (message,) = sent(phone)
    assert message["text"].startswith("See you at noon ")
    assert any(message["text"] in repr(card.sections) for card in person.cards)

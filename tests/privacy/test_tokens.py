"""Redaction does not corrupt work: a token is typed as its value or refused, and a task can reveal a kind."""

import re
from dataclasses import replace

import pytest
from pydantic import ValidationError

from lab.errors import Denied
from lab.screens.privacy.redaction import Redactor
from lab.session.vault import Vault
from lab.tasks.actions import Open, Tap, Type
from replayer.recorded import recorded_task
from replayer.replay.identity import require_known_values
from replayer.replay.script import read_script
from tests.support.phones import GALLERY, live_session, run_task, task_of

SIGN_IN, KEY = "dev.simlab.signin", b"a key for the tests"
SHOWN = ["ada@example.com", "Verification code", "482913", "Key ghp_" + "q7Zx" * 9]
SHOWING = {"app": GALLERY, "timeout": 0, "steps": [{"tap": "Environment"}]}


def show(session, virtual):
    """Returns the digest of a screen that shows SHOWN."""
    app = virtual.phone.apps[GALLERY]
    app.launched = replace(app.launched, arguments=SHOWN)
    return session.act(Tap(target="Environment")).observation.capture.digest


@pytest.mark.parametrize(("kind", "value"), [("email", "ada@example.com"), ("code", "482913")])
def test_a_token_copied_from_one_app_is_typed_as_its_value_in_another(kind, value, virtual, store):
    with live_session(task_of(**SHOWING), virtual.url, store) as session:
        token = re.search(rf"\[{kind}:\w+\]", show(session, virtual))[0]
        session.act(Open(app=SIGN_IN))
        after = session.act(Type(into="Email", text=token)).observation

    assert virtual.phone.apps[SIGN_IN].drafts["Email"] == value
    assert token in after.capture.digest and value not in after.capture.tree
    assert value not in repr(store.steps(session.id))
    require_known_values(read_script(store, session.id).cues, Redactor(KEY), same_key=True)


def test_a_token_that_cannot_be_typed_is_refused_and_never_typed_as_it_is(virtual, store):
    with live_session(task_of(**SHOWING), virtual.url, store) as session:
        key = re.search(r"\[key:\w+\]", show(session, virtual))[0]
        session.act(Open(app=SIGN_IN))
        for text, why in (
            (key, "declared name"),
            ("[secret:pw]", "declared name"),
            ("To [email:0123456789]", "No screen"),
        ):
            with pytest.raises(Denied, match=why):
                session.act(Type(into="Email", text=text))

    assert not virtual.phone.apps[SIGN_IN].drafts.get("Email")
    assert [step.status for step in store.steps(session.id)[-3:]] == ["denied"] * 3


@pytest.mark.parametrize(
    ("shown", "real_data", "why"),
    [("ada@example.com", True, "On a phone"), ("ada@example.co…", False, "whole")],
)
def test_no_value_is_copied_on_a_phone_or_from_a_text_cut_short(shown, real_data, why):
    redactor = Redactor(KEY, real_data=real_data)

    with pytest.raises(Denied, match=why):
        Vault(redactor).opened(Type(text=redactor.text(shown).rstrip("…")))


def test_a_task_reveals_only_the_kinds_that_it_names(virtual, store):
    with live_session(task_of(**SHOWING, reveal=["email"]), virtual.url, store) as session:
        digest = show(session, virtual)

    assert "ada@example.com" in digest and "482913" not in digest and "ghp_" not in digest


def test_reveal_gives_way_to_a_phone_and_to_a_pattern():
    text = "Your code is 482913"

    assert Redactor(KEY, reveal=["code"]).text(text) == text
    assert "482913" not in Redactor(KEY, reveal=["code"], real_data=True).text(text)
    assert "482913" not in Redactor(KEY, patterns=["code"], reveal=["code"]).text(text)


@pytest.mark.parametrize("kind", ["secret", "key", "all", "emails"])
def test_a_secret_cannot_be_revealed(kind):
    with pytest.raises(ValidationError, match="a secret or a key is never shown"):
        task_of(reveal=[kind])


@pytest.mark.parametrize("entry", ["none", "Off", "false", "all", "no-email", "-card", "email", "passwords"])
def test_a_redact_entry_that_would_do_nothing_is_refused(entry):
    with pytest.raises(ValidationError, match="would only hide the word"):
        task_of(redact=entry)
    assert task_of(redact=f"({entry})").redact


def test_a_recording_that_has_such_an_entry_still_opens(virtual, store):
    session = run_task("{}", virtual.url, store)
    old = replace(session, start=replace(session.start, task={**session.start.task, "redact": ["none"]}))

    assert recorded_task(old).redact == ("(none)",)

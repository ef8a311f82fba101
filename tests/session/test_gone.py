"""`wait` with `gone` passes only if the raw screen has no match, hidden or covered."""

import pytest

from lab.errors import StepFailed
from lab.screens.matching import Ambiguous
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets
from lab.screens.tree import parse_source
from lab.session.observing.view import View
from lab.session.planning.absence import check_gone
from tests.screens.build import alert, app, target, text

pytestmark = pytest.mark.fault("false-pass")
REDACTOR = Redactor(b"key", Secrets({"user-password": "tr0ub4dor"}))
ADA = "ada@example.com"
ADDRESSES = text(ADA, 200), text("bob@example.com", 300)


def view_of(*content):
    return View(parse_source(app(*content)), b"", REDACTOR)


def why_not_gone(wanted, *content):
    try:
        check_gone(wanted, view_of(*content))
    except StepFailed as error:
        return error.code
    return ""


@pytest.mark.parametrize("fields", [{"contains": "example.com"}, {"matches": "^[a-z]+@"}])
def test_two_matches_inside_hidden_values_are_not_none(fields):
    assert why_not_gone(target(**fields), *ADDRESSES) == "present"

    with pytest.raises(Ambiguous, match="2 elements match") as failure:
        view_of(*ADDRESSES).resolve(target(**fields))

    assert REDACTOR.text(ADA) in str(failure.value)
    assert "ada@" not in str(failure.value)


def test_a_pattern_that_redaction_breaks_still_gets_an_answer():
    assert why_not_gone(target(matches="tr0ub4dor"), *ADDRESSES) == ""


@pytest.mark.parametrize(
    ("label", "wanted", "code"),
    [
        ("Saving", target("Saving"), "unexpected_alert"),
        ("Saving…", target("Saving…"), "unexpected_alert"),
        ("Don’t close the app", target("Don't close the app"), "unexpected_alert"),
        ("Uploading, 3 left", target("Uploading"), "unexpected_alert"),
        ("Call at 9:41", target("Call at <time>"), "unexpected_alert"),
        (ADA, target(REDACTOR.text(ADA)), "unexpected_alert"),
        ("Saving", target(contains="Sav"), "unexpected_alert"),
        ("Uploading, 3 left", target("Uploading", exact=True), ""),
        ("Saved", target("Saving"), ""),
    ],
)
def test_what_an_alert_covers_has_not_gone(label, wanted, code):
    assert why_not_gone(wanted, text(label, 150), alert("Offline", "Try later.", "OK")) == code

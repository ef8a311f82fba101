import pickle
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.errors import BadInput
from lab.screens.privacy.patterns import check_pattern
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets
from lab.screens.privacy.tokens import has_token

PIECES = [
    "4111",
    "1111 ",
    "a",
    "@",
    "b.co",
    " at ",
    "[at]",
    " dot ",
    "%40",
    "hunter2",
    "hun",
    "…",
    "•",
    "[",
    "]",
    " ",
]
PIECES += ["[secret:pw]", "[card:0123456789]", "\u200b", "\ud800", "EMP-1", "code is ", "\\", "é", "-"]


def strict():
    return Redactor(b"key", Secrets({"pw": "hunter2"}), ["phone", r"EMP-\d+"])


@pytest.mark.parametrize(
    ("shown", "value", "kind"),
    [
        ("SSN {}", "078-05-1120", "ssn"),
        ("Social Security number: {}", "078051120", "ssn"),
        ("Your verification code is {}.", "482913", "code"),
        ("{} is your Acme code", "482 913", "code"),
        ("Your Apple ID code is: {}", "482913", "code"),
        ("bearer {}", "a1B2" * 6, "key"),
        (
            "{}",
            "-----BEGIN PRIVATE KEY-----\nProc-Type: 4\n\nMIIE\n-----END PRIVATE KEY-----",
            "key",
        ),
        ("{}", "-----BEGIN PGP PRIVATE KEY BLOCK-----\nlQOYBF", "key"),
        ("{}", "4111 1111 1111 111", "card"),
        ("{}…le.com", "ada.park@", "email"),
        ("key={}", "sk-" + "a1B2" * 8, "key"),
        ("{}", "ghp_" + "a1B2" * 9, "key"),
        ("{}", "AKIA" + "A1B2" * 4, "key"),
        ("Authorization: Bearer {}", "a1B2" * 6, "key"),
        ("{}", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEifQ.c2ln", "key"),
    ],
)
def test_values_with_a_sure_shape_are_hidden_by_default(redactor, shown, value, kind):
    hidden = redactor.text(shown.format(value))
    assert re.sub(rf"\[{kind}:\w{{10}}\]", "{}", hidden) == shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("phone", "(415) 555-0132"),
        ("phone", "+44 20 7946 0958"),
        ("phone", "020 7946 0958"),
        ("code", "482913"),
        ("iban", "DE89 3704 0044 0532 0130 00"),
        ("ip", "192.0.2.17"),
    ],
)
def test_a_preset_hides_what_the_defaults_leave(redactor, name, value):
    shown = f"On 2027-01-01 at 12:30, {value}, 1,250.75"
    assert redactor.text(shown) == shown
    hidden = Redactor(b"key", patterns=[name]).text(shown)
    assert re.sub(rf"\[{name}:\w{{10}}\]", value, hidden) == shown != hidden


def test_a_postal_code_is_no_one_time_code(redactor):
    assert redactor.text("Your ZIP code is 94103") == "Your ZIP code is 94103"


def test_a_secret_is_found_as_python_prints_its_bytes():
    printed = repr("päßwö".encode())
    assert Redactor(b"key", Secrets({"pw": "päßwö"})).text(printed) == "b'[secret:pw]'"


def test_a_users_pattern_gives_distinct_tokens_and_sees_through_invisible_characters():
    redactor = strict()
    assert re.fullmatch(r"é \[hidden:\w{10}\]!", redactor.text("é EMP-17!"))
    assert redactor.text("EMP-17") == redactor.text("EMP-\u200b17") != redactor.text("EMP-18")


@pytest.mark.parametrize(
    ("pattern", "says"),
    [
        ("(", "missing \\)"),
        ("(?<=a)b", "lookaround"),
        ("a*", "empty"),
        ("Phones", "'phone'"),
        (r".\C", "cut a character"),
        ("a" * 1001, "longer"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_cause(pattern, says, capfd):
    with pytest.raises(BadInput, match=says):
        check_pattern(pattern)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("pattern", ["(a+)+$", "a*b|a", "^a"])
def test_no_pattern_can_hang_the_lab(pattern):
    redactor = Redactor(b"key", patterns=[pattern])
    hidden = redactor.text("a" * 20_000 + "!")
    assert redactor.text(hidden) == hidden


@pytest.mark.parametrize("unit", ["4 ", "a@", "a.", " ", "•", "hunt", "%25", "eyJ", "sk-", "[at]", "&a"])
def test_long_repetitive_text_is_handled_and_a_card_after_it_is_still_found(unit):
    assert "5555555555554444" not in strict().text(unit * (5_000 // len(unit)) + " card 5555555555554444")


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_redacting_twice_changes_nothing(text):
    redactor = strict()
    hidden = redactor.text(text)
    assert "hunter2" not in hidden
    assert redactor.text(hidden) == hidden
    assert hidden == text or has_token(hidden)


def test_json_is_redacted_at_every_depth_and_the_original_is_untouched():
    redactor = strict()
    value = {"rows": [{"ada@example.com": ("hunter2", 4111111111111111, 1798773619000, None, True, 1.5)}]}
    email, card = redactor.text("ada@example.com"), redactor.text("4111111111111111")

    assert redactor.json(value) == {"rows": [{email: ["[secret:pw]", card, 1798773619000, None, True, 1.5]}]}
    assert redactor.json(value, secrets_only=True)["rows"][0]["ada@example.com"][:2] == [
        "[secret:pw]",
        4111111111111111,
    ]
    assert value["rows"][0]["ada@example.com"][0] == "hunter2"


def test_a_weak_secret_does_not_break_the_action_that_names_it():
    action = {"verb": "type", "secret": "demo-secret"}
    assert Redactor(b"key", Secrets({"demo-secret": "secret"})).json(action, secrets_only=True) == action


def test_a_redactor_gives_nothing_away():
    assert "hunter2" not in repr(strict())
    with pytest.raises(TypeError):
        pickle.dumps(strict())

import base64
import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets

SECRET = 'Tr0ub4dor&3 "zéq"/Kx9!'
TOKEN = "[secret:pw]"


def knowing(value):
    return Redactor(b"key", Secrets({"pw": value}))


@pytest.mark.parametrize(
    "echo",
    [
        SECRET,
        SECRET.upper(),
        " ".join(SECRET),
        "-".join(re.findall(".{1,4}", SECRET)),
        "\u200b".join(SECRET),
        quote(SECRET, safe=""),
        quote_plus(SECRET),
        json.dumps(SECRET)[1:-1],
        SECRET.encode().hex(),
        base64.b64encode(SECRET.encode()).decode(),
        base64.b64encode(SECRET.encode()).decode()[:16],
        base64.b64encode(f"a:{SECRET}".encode()).decode(),
        base64.urlsafe_b64encode(f"ada:{SECRET}".encode()).decode(),
    ],
)
def test_a_rewritten_secret_is_hidden_by_name_in_screens_and_authored_text(echo):
    redactor = knowing(SECRET)
    assert redactor.text(f"Got {echo} back") == f"Got {TOKEN} back"
    assert redactor.secrets_only(f"Got {echo} back") == f"Got {TOKEN} back"


@pytest.mark.parametrize(
    ("echo", "hidden"),
    [
        ("Tr0u", "#"),
        ("Tr0ub4", "#"),
        ("Tr…", "#…"),
        ("tr0ub...", "#..."),
        ("…Kx9!", "…#"),
        ("Tr0…x9!", "#…#"),
        ("T*****9!", "#*****#"),
        ("ub4dor", "#"),
        ("••••b", "#"),
        ("•r", "#"),
        ("Password, •••••••••&", "Password, #"),
    ],
)
def test_a_secret_cut_short_is_hidden(echo, hidden):
    assert knowing(SECRET).text(echo) == hidden.replace("#", TOKEN)


def test_a_long_secret_cut_at_any_length_is_hidden():
    secret = "q8Zr2LmV0xT7bNc4Yw9KdF1hGj6PsA3uEo5RiW8nXz2MvB7tC"
    redactor = knowing(secret)
    for size in range(4, len(secret)):
        assert redactor.text(secret[:size]) == redactor.text(secret[-size:]) == TOKEN


@pytest.mark.parametrize("secret", ["x", "42", "cat", "a!", "!?", "#$%^&", "密码"])
def test_a_short_secret_is_hidden_where_it_stands_alone(secret):
    redactor = knowing(secret)
    assert redactor.text(f"PIN: {secret.upper()}") == f"PIN: {TOKEN}"
    assert redactor.text("Next Location, a 1420") == "Next Location, a 1420"


@pytest.mark.parametrize(
    "label", ["Password", "Forgot password?", "Passwords", "Password…", "••••••••", "•••• 4242"]
)
def test_a_password_made_of_screen_words_leaves_the_screen_readable(label):
    assert knowing("Password123!").text(label) == label
    assert knowing("Password123!").text("password123!") == TOKEN


@pytest.mark.parametrize(
    "authored", ["Feed the horse", "Staple it", "Battery", "correct", "Loading horse...", "pw"]
)
def test_authored_words_are_not_mangled_for_being_part_of_a_secret(authored):
    assert knowing("correct-horse-battery-staple").secrets_only(authored) == authored


def test_most_of_a_secret_is_hidden_in_authored_text_but_test_data_is_not():
    redactor = knowing("correct-horse-battery-staple")
    assert redactor.secrets_only("try correct horse battery") == f"try {TOKEN}"
    assert redactor.secrets_only("ada@example.com 4111111111111111") == "ada@example.com 4111111111111111"


@pytest.mark.parametrize("secret", ["ada@example.com", "4111 1111 1111 1111"])
def test_a_secret_that_is_a_card_or_an_address_is_never_hashed(secret):
    assert knowing(secret).text(secret) == TOKEN


def test_addresses_that_share_a_domain_with_a_secret_stay_distinct():
    redactor = knowing("ada@corporation.com")
    assert len({redactor.text(f"{name}@corporation.com") for name in ("ada", "bob", "eve")}) == 3


def test_a_forged_token_does_not_smuggle_a_secret():
    assert "hunter2" not in knowing("hunter2").text("[secret:hunter2]")


@settings(max_examples=200)
@given(
    st.text(st.characters(codec="utf-8", exclude_categories=["C", "Z"]), min_size=4, max_size=30),
    st.sampled_from([str, str.upper, str.lower, quote, json.dumps]),
    st.text(max_size=8),
)
def test_no_secret_survives_and_redacting_twice_changes_nothing(secret, rewrite, around):
    redactor = knowing(secret)
    hidden = redactor.text(f"{around} {rewrite(secret)} {around}")
    assert TOKEN in hidden
    assert all(secret not in piece for piece in hidden.split(TOKEN))
    assert redactor.text(hidden) == hidden


def test_a_secret_that_holds_an_escape_is_hidden_when_it_is_encoded_again():
    assert knowing("ab%41cd").text("?p=" + quote("ab%41cd")) == f"?p={TOKEN}"


def test_the_next_word_is_kept_even_if_it_continues_the_secret():
    assert knowing("oysoxockptkc").text("oysoxockp there") == f"{TOKEN} there"


@pytest.mark.parametrize("echo", ["$k%_s2", "_s2!5#"])
def test_a_piece_that_is_mostly_punctuation_is_hidden(echo):
    assert knowing("$k%_s2!5#").text(f"Got {echo} back") == f"Got {TOKEN} back"

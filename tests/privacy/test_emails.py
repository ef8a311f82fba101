import re

import pytest
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    "written",
    [
        "Ada.Park@Example.COM",
        "ada.park[at]example.com",
        "ada.park [at] example [dot] com",
        "ada.park (at) example (dot) com",
        "ada dot park at example dot com",
        "ada.park at example.com",
        "ada.park%40example.com",
        "ada.park%2540example%2Ecom",
        "ada.park @ example.com",
        "ada.park@ example.com",
        "ada . park @ example . com",
        "ada.park＠example.com",
        "ada.park﹫example．com",
        "ada.park&#64;example.com",
        "ada.park\\u0040example.com",
        "ada.\u200bpark@\u200bexample.com",
        "ada.park@\nexample.com",
    ],
)
def test_an_address_gets_one_token_however_it_is_written(redactor, written):
    token = redactor.text("ada.park@example.com")
    assert re.fullmatch(r"\[email:[0-9a-f]{10}\]", token)
    assert redactor.text(f"To: {written}. Thanks") == f"To: {token}. Thanks"


@pytest.mark.parametrize(
    "address",
    [
        "o'neil+tag@mail.example.co.uk",
        "josé@exämple.de",
        "иван@пример.рф",
        '"ada park"@example.com',
        "用户@例子.中国",
    ],
)
def test_unusual_addresses_are_hidden_whole(redactor, address):
    assert re.fullmatch(r"\[email:\w+\]", redactor.text(address))


@pytest.mark.parametrize(
    "shown", ["请联系{}获取帮助", "mailto:{}?subject=Hi", "<{}>", "'{}'", "Email me at {}", "/u?to={}&a=1"]
)
def test_only_the_address_is_taken_out(redactor, shown):
    assert redactor.text(shown.format("ada@example.com")) == shown.format(redactor.text("ada@example.com"))


def test_an_address_cut_short_is_hidden(redactor):
    assert "ada" not in redactor.text("ada.park@exam…")


@pytest.mark.parametrize(
    "ordinary",
    [
        "icon@2x.png",
        "Logo@3x.PNG",
        "@ada",
        "Lunch @ 12.30",
        "2 @ 4.99",
        "react@18.2.0",
        "Sign in at example.com",
    ],
)
def test_other_uses_of_at_stay(redactor, ordinary):
    assert redactor.text(ordinary) == ordinary


ADDRESSES = st.from_regex(r"[a-z0-9][a-z0-9._+-]{0,12}@[a-z]{1,8}\.(com|co\.uk|io)", fullmatch=True)


@given(ADDRESSES, ADDRESSES)
def test_two_addresses_match_only_if_they_are_the_same(redactor, one, other):
    assert re.fullmatch(r"\[email:\w+\]", redactor.text(one))
    assert (redactor.text(one) == redactor.text(other)) == (one == other)

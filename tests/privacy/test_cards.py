import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.tokens import has_token

VISA = ["4111", "1111", "1111", "1111"]
SEPARATORS = [
    "",
    " ",
    "-",
    ".",
    ",",
    "/",
    "–",
    "—",
    "\u200b",
    "\u00a0",
    "  ",
    "\n",
    "\r\n",
    "\t",
    "_",
    " - ",
    ", ",
]
SEPARATORS += ['", "', ") ("]
SEPARATORS += ["\u2009", " • ", "|", ":", "%20", "+", "\\n", "&nbsp;", "\u00ad", "\\u00a0"]


@st.composite
def cards(draw):
    prefix, size = draw(
        st.sampled_from([("4", 16), ("53", 16), ("2221", 16), ("37", 15), ("6011", 16), ("62", 19)])
    )
    body = prefix + draw(
        st.text("0123456789", min_size=size - 1 - len(prefix), max_size=size - 1 - len(prefix))
    )
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(body)))
    return body + str(-total % 10)


def in_fours(card, separator=" "):
    return separator.join(re.findall(".{1,4}", card))


@pytest.mark.parametrize("separator", SEPARATORS)
def test_a_card_gets_one_token_however_it_is_split(redactor, separator):
    token = redactor.text("".join(VISA))
    assert re.fullmatch(r"\[card:[0-9a-f]{10}\]", token)
    assert redactor.text(f"Visa {separator.join(VISA)}.") == f"Visa {token}."


@pytest.mark.parametrize(
    "shown",
    [
        "card{}",
        "{}x",
        "card_{}_1",
        "{} 12/27",
        "{} 12/27 123",
        "2027-01-01 {}",
        "No. 2 {}",
        "100%{}",
        "+{}",
        "${}",
    ],
)
@pytest.mark.parametrize("separator", ["", " "])
def test_a_card_is_found_whatever_touches_it(redactor, shown, separator):
    assert redactor.text(shown.format(separator.join(VISA))) == shown.format(redactor.text("".join(VISA)))


@pytest.mark.parametrize(
    "card",
    [
        "3782 822463 10005",
        "3056 930902 5904",
        "4222222222222",
        "４１１１　１１１１　１１１１　１１１１",
        "٤١١١ ١١١١ ١١١١ ١١١١",
        "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1",
        "4,111,111,111,111,111",
        "41.11.11.11.11.11.11.11",
        "4111 1111 1111 1112",
    ],
)
def test_unusual_and_mistyped_cards_are_hidden(redactor, card):
    assert re.fullmatch(r"\[card:\w+\]", redactor.text(card))


def test_a_card_joined_to_its_expiry_date_is_hidden(redactor):
    assert redactor.text("41111111111111111227") == redactor.text("4111111111111111") + "1227"


@pytest.mark.parametrize(
    "ordinary",
    [
        "2027-01-01 12:30:45",
        "31.12.2026 - 30.01.2027",
        "09:00 10:30 12:00 13:30 15:00",
        "+49 1512 3456 7890",
        "415-555-0132, 415-555-0133",
        "42.50, 13.75, 99.99, 10.00, 45.10, 62.30",
        "4,250.00 1,300.25 5,999.99",
        "4000 5000 6000 7000",
        "2021 2022 2023 2024",
        "41111111-1111-1111-8111-411111111111",
        "1798773619000",
        "978-0-306-40615-7",
        "37.785834, -122.406417",
        " ".join(map(str, range(1, 32))),
        "•••• 4242",
    ],
)
def test_ordinary_numbers_stay(redactor, ordinary):
    assert redactor.text(ordinary) == ordinary


@settings(max_examples=200)
@given(cards(), st.sets(st.integers(1, 14)), st.sampled_from(SEPARATORS))
def test_any_grouping_gives_the_same_token(redactor, card, cuts, separator):
    grouped = "".join((separator if place in cuts else "") + digit for place, digit in enumerate(card))
    assert has_token(redactor.text(card))
    assert redactor.text(f"Paid with {grouped} today") == f"Paid with {redactor.text(card)} today"


@given(cards(), st.integers(0, 99999), st.integers(0, 99999))
def test_numbers_beside_a_card_never_leave_it_readable(redactor, card, before, after):
    left = re.sub(r"\[card:\w+\]", "", redactor.text(f"{before} {in_fours(card)} {after}"))
    assert len(re.sub(r"\D", "", left)) <= len(f"{before}{after}") + 3


@given(st.lists(st.integers(100, 999_999), min_size=2, max_size=12), st.sampled_from([" ", ", ", "\n"]))
def test_lists_of_amounts_stay(redactor, cents, separator):
    amounts = separator.join(f"{amount / 100:,.2f}" for amount in cents)
    assert redactor.text(amounts) == amounts


@given(st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2099, 1, 1)), min_size=1, max_size=3), st.uuids())
def test_dates_and_uuids_stay(redactor, moments, uuid):
    shown = " - ".join(map(str, moments)) + f" {uuid}"
    assert redactor.text(shown) == shown


@given(cards(), cards())
def test_tokens_tell_cards_apart_and_depend_on_the_key(redactor, one, other):
    assert (redactor.text(one) == redactor.text(other)) == (one == other)
    assert Redactor(b"another key").text(one) != redactor.text(one)


def test_a_rare_card_in_odd_groups_is_hidden_beside_its_expiry_date(redactor):
    assert redactor.text("30569 30902 5904 12/27") == redactor.text("30569309025904") + " 12/27"

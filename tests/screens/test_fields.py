"""A field may dress what was typed, but not change its value."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.screens.fields import took


@pytest.mark.parametrize(
    ("before", "typed", "shown"),
    [
        ("", "1500", "1,500"),
        ("", "1500000", "1.500.000 €"),
        ("", "1500000", "15,00,000"),
        ("", "1500", "1\u202f500"),
        ("", "1500", "1’500"),
        ("", "12.5", "$12.5"),
        ("", "12.5", "£12.50"),
        ("", "1234.5", "1,234.5"),
        ("", "1234,5", "1.234,5"),
        ("", "12", "12.00"),
        ("$1,500", "0", "$15,000"),
        ("", "a b", "a\xa0b"),
        ("", "5551234567", "(555) 123-4567"),
    ],
)
def test_dressing_is_accepted(before, typed, shown):
    assert took(before, typed, shown)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("1250", "12.50"),
        ("1200", "12.00"),
        ("12", "12.000"),
        ("12", "120"),
        ("12.5", "125"),
        ("0125", "0.125"),
        ("0.1234", "0.1,234"),
        ("1234.567", "1.234.567"),
        ("50", "-50"),
        ("50", "$-50"),
        ("50", "50%"),
        ("12", "12k"),
    ],
)
def test_another_value_is_not(typed, shown):
    assert not took("", typed, shown)


@given(
    st.integers(1, 10**12),
    st.integers(1, 10**12),
    st.sampled_from(",.' \u202f"),
    st.sampled_from(["", "$", "₹"]),
)
def test_a_dressed_number_is_only_ever_itself(typed, other, mark, sign):
    def dressed(number):
        return sign + f"{number:,}".replace(",", mark)

    assert took("", str(typed), dressed(typed))
    for shown in {other, typed * 10, typed * 1000, typed // 10} - {typed}:
        assert not took("", str(typed), dressed(shown))

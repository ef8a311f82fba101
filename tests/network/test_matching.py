"""What counts as the same request, and what people see of one."""

import json
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.network.censor import Censor, Hidden
from lab.network.exchanges import Message, Sent
from lab.network.expectations import is_addressed
from lab.network.matching import fields_of, fresh_values, shape_of
from lab.tasks.network import Requested

DAY = 86400
CENSOR = Censor(b"k" * 32, Hidden([("password", "hunter2-hunter2")]))


@pytest.mark.parametrize(
    ("name", "was", "now", "same"),
    [
        ("query since", "1798761601", str(1798761601 + DAY + 3), True),
        ("query since", "1798761601250", str((1798761601 + DAY) * 1000), True),
        ("body at", "2027-01-01T09:41:07.120Z", "2027-01-02T09:41:09.004Z", True),
        ("body id", "7c9e6679-7425-40de-944b-e07fc1f90ae7", "16fd2706-8baf-433b-82eb-8c7fada847da", True),
        ("query r", "0.123456789012", "0.98765432101", True),
        ("body nonce", "abc", "xyz", True),
        ("body at", "2027-01-01T09:00:00Z", "2027-01-02T09:00:00Z", False),  # An appointment.
        ("query since", "1798761601", "1798761601"[:-5] + "00000", False),
        ("body amount", "1200", "1300", False),
        ("body phone", "5550100123", "5550100124", False),
        ("body plan", "premium2024", "standard2024", False),
        ("path segment 2", "order-10017", "order-10018", False),
        ("body name", "Bartholomew", "Christopher", False),
        ("origin", "http://a1b2c3d4e5", "http://f6a7b8c9d0", False),
    ],
)
def test_only_time_stamps_and_nonces_may_differ(name, was, now, same):
    assert bool(fresh_values(name, was, now, (0, DAY))) is same
    assert not same or shape_of({name: was}) == shape_of({name: now})


def test_a_value_that_was_given_is_no_nonce():
    assert fresh_values("body id", str(uuid.uuid4()), str(uuid.uuid4()), (0,), lambda *_: True) is None


DOCUMENTS = st.recursive(
    st.text() | st.integers() | st.none(), lambda inner: st.dictionaries(st.text(), inner)
)
TYPES = st.sampled_from(
    ["application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"]
)


@given(st.binary() | DOCUMENTS.map(lambda each: json.dumps(each).encode()), TYPES, st.text())
def test_any_body_can_be_compared_and_shown(body, media_type, query):
    message = Message([("Content-Type", media_type), ("Content-Encoding", "gzip")], body)
    fields = fields_of(Sent("POST", f"http://a/?{query}", message))

    assert all(fresh_values(name, text, text, (0,)) in ({}, None) for name, text in fields.items())
    assert shape_of(fields) and isinstance(CENSOR.body(message), str | None)


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/json", '{"a": {"b": ["hunter2-hunter2"]}, "access_token": {"value": "CANARY"}}'),
        ("application/x-www-form-urlencoded", "a=hunter2%2Dhunter2&csrf_token=CANARY&to=ada%40example.org"),
        (
            "text/html",
            '<input type=hidden name="csrf_token" value="CANARY"><p>hunter2-hunter2 ada@example.org',
        ),
        ("text/plain", "session_token=CANARY&x=1"),
    ],
)
def test_a_body_is_shown_without_what_is_private(media_type, body):
    shown = CENSOR.body(Message([("Content-Type", media_type)], body.encode()))

    assert shown and not [word for word in ("hunter2", "CANARY", "ada@") if word in shown]


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [
        ("/api/orders/7", True),
        ("/api/*/7", True),
        ("/api/orders/7?full=1", True),
        ("https://shop.test/api/orders/*", True),
        ("/api/*", False),
        ("/api/orders/7?full=0", False),
        ("http://shop.test/api/orders/7", False),
    ],
)
def test_an_address_names_whole_segments(pattern, fits):
    assert is_addressed(Requested(url=pattern), "GET", "https://shop.test/api/orders/7?x=2&full=1") is fits

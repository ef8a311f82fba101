"""All that an agent says of its target counts, or nothing is sent."""

import pytest

from lab.agents.python.phone import Phone
from lab.agents.tools.acting import Drag, Tap
from lab.agents.tools.console import Console
from lab.errors import StepFailed
from tests.support.phones import GALLERY, commands, live_session


def in_gallery(page):
    return f"app: {GALLERY}\ntimeout: 0\nsetup: [{{open_url: 'gallery://{page}'}}]"


@pytest.fixture
def people(virtual, store):
    with live_session(in_gallery("people"), virtual.url, store) as session:
        yield Console(session)


def test_row_narrows_a_target_together_with_where(people):
    people.call(Tap(target="Delete", row="Phil Chen", where="{index: 0}"))

    digest = people.session.look().capture.digest
    assert "Ada Park" in digest and "Phil Chen" not in digest


@pytest.mark.parametrize(
    "arguments",
    [
        {"role": "switch", "where": "{index: 0}"},
        {"where": "{label: Grace Ito, index: 0}"},
        {"row": "Phil Chen", "where": "{row: Ada Park}"},
    ],
)
def test_where_overrules_no_other_argument(people, virtual, arguments):
    before = len(commands(virtual))

    reply = people.call(Tap(target="Delete", **arguments))

    assert reply.failed and len(commands(virtual)) == before


def test_a_ref_overrules_no_row_and_no_point(people, virtual):
    screen, before = people.session.look().screen, len(commands(virtual))
    refs = people.refs_for(screen)
    adas, phils, *_ = (refs[each.index] for each in screen.elements if each.label == "Delete")

    replies = [
        people.call(Tap(ref=adas, target="Delete", row="Phil Chen")),
        people.call(Drag(from_ref=adas, to_ref=phils, to_x=10, to_y=500)),
    ]

    assert all("bad_call" in each.text for each in replies) and len(commands(virtual)) == before
    assert not people.call(Tap(ref=phils, target="Delete", row="Phil Chen")).failed


def test_a_drag_ends_on_no_namesake_of_another_screens_element(virtual, store):
    with live_session(in_gallery("people"), virtual.url, store) as session:
        phone = Phone(session, store.path, 0)
        (back,) = [each for each in phone.screen.elements if each.id == "BackButton"]
        phone.open_url("gallery://gestures")
        before = len(commands(virtual))

        with pytest.raises(StepFailed, match="People"):
            phone.drag("Reorder Apple", back)

        assert len(commands(virtual)) == before


def test_role_and_row_hold_beside_a_bare_ref_or_a_point(people, virtual):
    screen, before = people.session.look().screen, len(commands(virtual))
    ada = next(each for each in screen.elements if each.label == "Delete")
    ref = people.refs_for(screen)[ada.index]

    calls = [
        Tap(ref=ref, row="Phil Chen"),
        Tap(ref=ref, role="switch"),
        Tap(x=ada.hit.x, y=ada.hit.y, row="Phil"),
    ]

    assert all("bad_call" in people.call(each).text for each in calls) and len(commands(virtual)) == before
    assert not people.call(Tap(ref=ref, role="button", row="Ada Park")).failed

"""A recorded identity is resolved on a list that has changed. Geometry says whose row was touched."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.errors import StepFailed
from lab.screens.matching import OutOfReach, identify, resolve
from tests.screens.build import ROW_STYLES, nav_bar, row, screen_of, table

NAMES = ("Phil", "Philip", "Phil Park", "O0", "00", "Ada")
PEOPLE = [(name, f"{mailbox}@example.com") for name in NAMES for mailbox in ("a", "b")]
OPPOSITES = {"Follow": "Unfollow", "Unfollow": "Follow", "Enable": "Disable", "Disable": "Enable"}
LISTS = st.lists(st.sampled_from(PEOPLE), min_size=1, max_size=8, unique=True)


@st.composite
def worlds(draw):
    before = draw(LISTS)
    return {
        "style": draw(st.sampled_from(ROW_STYLES)),
        "shared_id": draw(st.sampled_from([None, "row"])),
        "actions": {person: draw(st.sampled_from(sorted(OPPOSITES))) for person in PEOPLE},
        "before": before,
        "chosen": draw(st.sampled_from(before)),
        "after": draw(LISTS),
        "top": draw(st.sampled_from([-100, 100, 130, 600])),
    }


def show(world, people, top, age):
    style, actions = world["style"], world["actions"]
    rows = [
        row(top + 50 * place, *person, age, action=actions[person], style=style, id=world["shared_id"])
        for place, person in enumerate(people)
    ]
    return screen_of(
        nav_bar("People"), table(*rows, kind="ScrollView" if style in ("plain", "flat") else "Table")
    )


def record(world, x):
    screen = show(world, world["before"], 100, "2m")
    return identify(screen, screen.element_at((x, 114 + 50 * world["before"].index(world["chosen"]))))


def replay(world, recorded, people):
    try:
        element = resolve(show(world, people, world["top"], "1 hour ago"), recorded)
    except OutOfReach as miss:
        element = miss.element
    return people[int((element.rect.center.y - world["top"]) // 50)], element


@pytest.mark.fault("wrong-element")
@settings(max_examples=250)
@given(worlds(), st.sampled_from([30, 340]), st.data())
def test_reordering_inserting_and_scrolling_keep_the_same_row(world, x, data):
    people = data.draw(st.permutations(sorted({*world["after"], world["chosen"]})))

    person, element = replay(world, record(world, x), people)

    assert person == world["chosen"]
    assert (element.label in OPPOSITES) == (x == 340)


@pytest.mark.fault("wrong-element")
@settings(max_examples=250)
@given(worlds(), st.sampled_from([30, 340]))
def test_a_removed_row_is_never_replaced_by_another(world, x):
    recorded = record(world, x)

    with pytest.raises(StepFailed):
        replay(world, recorded, [person for person in world["after"] if person != world["chosen"]])


@pytest.mark.fault("wrong-element")
@settings(max_examples=120)
@given(worlds())
def test_an_action_that_turned_into_its_opposite_stops(world):
    recorded = record(world, 340)
    world["actions"][world["chosen"]] = OPPOSITES[world["actions"][world["chosen"]]]

    with pytest.raises(StepFailed):
        replay(world, recorded, world["before"])

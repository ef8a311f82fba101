"""Joined labels, ids on siblings, dates, and which texts make a row."""

import pytest

from lab.screens.digest import render
from lab.screens.element import INPUT_ROLES
from lab.screens.matching import NoMatch, OutOfReach, find_all, identify, resolve
from lab.screens.volatile import steady
from tests.screens.build import WHOLE, button, nav_bar, node, row, screen_of, table, target, text


def view(box, *children, **more):
    return node("Other", box, None, *children, **more)


def test_a_whole_label_beats_a_part_even_from_off_screen():
    screen = screen_of(table(row(200, "Ada, Bob", style="labelled"), row(900, "Ada", style="labelled")))

    assert not find_all(screen, target("Ada"))
    assert resolve(screen, target("Bob")).label == "Ada, Bob"


def test_a_comma_inside_a_number_parts_nothing():
    assert not find_all(screen_of(button("Pay 1,500")), target("500"))


def test_a_row_is_named_by_part_of_a_joined_label_but_not_of_a_plain_text():
    joined = view(
        (0, 200, 400, 50), node("Button", (0, 200, 280, 50), "Ada, Owner"), button("Delete", 203, 290)
    )
    screen = screen_of(table([joined], row(300, "Voss, Jr.", action="Delete")))

    assert resolve(screen, target("Delete", row="Ada")).rect.y == 203
    with pytest.raises(NoMatch):
        resolve(screen, target("Delete", row="Voss"))


@pytest.mark.fault("wrong-element")
def test_a_recorded_label_cannot_slide_to_a_longer_one_beside_it():
    before = screen_of(button("Ada"), button("Ada, Bob", 300))

    assert not find_all(screen_of(button("Ada, Bob", 300)), identify(before, before.elements[0]))


@pytest.mark.parametrize("name", ["Email", "Work address"])
def test_a_field_answers_to_either_label_and_beats_its_caption(name):
    field = node("TextField", (20, 330, 360, 40), "Email\nWork address")

    assert resolve(screen_of(text(name), field), target(name)).role == "field"


def test_typing_into_a_caption_means_the_nameless_field_below_it():
    form = [
        part
        for y, name in ((200, "Town"), (300, "Street"))
        for part in (text(name, y), node("TextField", (20, y + 24, 360, 34)))
    ]

    assert resolve(screen_of(*form), target("Street"), prefer=INPUT_ROLES).rect.y == 324


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("visible", [True, False])
def test_an_id_on_an_empty_sibling_names_the_element_with_its_frame(order, visible):
    pair = [view((20, 200, 100, 44), id="go", visible=visible), button("Go")][::order]
    screen = screen_of(*pair, button("Stop", 300))

    assert resolve(screen, target(id="go")).label == "Go"
    assert len(screen.elements) == 2


@pytest.mark.parametrize(
    "date",
    [
        "2026-03-04",
        "2026/3/4",
        "04/03/2026",
        "3/4/26",
        "4.3.2026",
        "4. 3. 2026",
        "04.03.26",
        "04-03-2026",
        "4-Mar-2026",
        "Mar 4",
        "MAR 4",
        "Sept. 4",
        "March 4th, 2026",
        "Wed, Mar 4",
        "4 March 2026",
        "4th of March",
        "4. März 2026",
        "4 de marzo de 2026",
        "1er août",
        "2026年3月4日",
        "Mar 4, 2026 at 9:41 AM",
        "2026-03-04 09:41",
    ],
)
def test_a_date_counts_as_a_time_does(date):
    assert steady(f"Dinner, {date}, paid") == "Dinner, <time>, paid"


@pytest.mark.parametrize(
    "text",
    [
        "Version 17.4.1",
        "10.0.0.12",
        "3/4 cup",
        "Room 2 may close",
        "3 out of 5",
        "555-01-2345",
        "INV-2026-03-04",
        "May 2026",
        "$12.10",
        "Mark 4",
    ],
)
def test_other_numbers_are_no_dates(text):
    assert steady(text) == text


def test_a_recorded_row_outlasts_its_date_unless_the_date_tells_it_apart():
    def dinners(*dates):
        return screen_of(
            table(*(row(200 + 50 * i, date, "Dinner", action="Open") for i, date in enumerate(dates)))
        )

    def recorded(screen):
        return identify(screen, find_all(screen, target("Open"))[0])

    assert find_all(dinners("2026-03-05"), recorded(dinners("2026-03-04")))
    assert not find_all(dinners("2026-03-05"), recorded(dinners("2026-03-04", "2026-03-05")))


@pytest.mark.parametrize("backdrop", [[], [view(WHOLE, visible=False)]])
def test_a_dialogs_row_never_comes_from_the_page_behind_it(backdrop):
    page = [text("Ada Park", 410), text("Bob Stone", 460)]
    dialog = view((100, 380, 280, 120), button("Keep", 400, 110), button("Delete", 400, 250))

    assert resolve(screen_of(*page, *backdrop, dialog), target("Delete")).row == ()


@pytest.mark.fault("wrong-element")
def test_a_row_never_borrows_from_the_neighbouring_card():
    named = view((10, 200, 180, 160), text("Ada Park", 310), text("Owner", 335))
    nameless = view((210, 200, 180, 160), button("Delete", 305, 220))

    assert not find_all(
        screen_of(view((0, 200, 400, 160), named, nameless)), target("Delete", row="Ada Park")
    )


@pytest.mark.parametrize(
    "parts",
    [
        [nav_bar("Home"), view(WHOLE, view(WHOLE), view((20, 180, 360, 200), button("Go")))],
        [view(WHOLE, button("Go")), view(WHOLE), view((0, 720, 400, 80), button("Tab", 730))],
        [view(WHOLE, button("Go")), view(WHOLE), node("Button", (320, 400, 56, 56), "Add")],
        [
            view(WHOLE, button("Go")),
            view(WHOLE, node("CollectionView", (280, 20, 120, 760), None, button("A", 99, 290))),
        ],
    ],
    ids=["a page's background", "before a tab bar", "before a floating button", "around a sidebar"],
)
def test_not_every_empty_view_of_the_screens_size_is_a_backdrop(parts):
    screen = screen_of(*parts)

    assert resolve(screen, target("Go")).hit == (70, 222)
    assert "backdrop" not in render(screen)


def test_a_backdrop_that_leaves_out_the_header_covers_only_the_rest():
    page = view(WHOLE, button("Back", 50), button("Go"))
    screen = screen_of(
        page, view((0, 100, 400, 700), visible=False), view((0, 500, 400, 300), button("OK", 700))
    )

    assert [element.label for element in screen.elements] == ["Back", "OK", ""]
    assert screen.backdrop.hit == (200, 300)


def test_a_fixed_button_lies_over_the_page_that_scrolls_although_it_comes_first():
    fixed = node("Button", (0, 100, 400, 60), "Filter")
    rows = [node("Button", (0, y, 400, 50), name) for y, name in ((80, "Ada"), (112, "Bob"), (130, "Cy"))]
    screen = screen_of(fixed, node("ScrollView", WHOLE, None, rows[1]))

    assert resolve(screen_of(fixed, node("ScrollView", WHOLE, None, rows[0], rows[2])), target("Filter")).hit
    with pytest.raises(OutOfReach, match="Scroll up"):
        resolve(screen, target("Bob"))


def test_a_control_that_a_floating_button_hides_is_reached_by_scrolling():
    page = node(
        "ScrollView", WHOLE, None, text("Ada", 700), node("Button", (330, 695, 40, 40), "Call", visible=False)
    )
    screen = screen_of(page, node("Button", (320, 685, 60, 60), "Add"))

    assert screen.locate(screen.offscreen[0]) == ("down", screen.scrollers[0])

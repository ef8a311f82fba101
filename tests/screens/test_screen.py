import weakref

import pytest

from lab.screens.digest import describe, full_text, render
from lab.screens.matching import OutOfReach, find_all, resolve
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from lab.screens.volatile import steady
from tests.screens.build import (
    WHOLE,
    alert,
    app,
    button,
    keyboard,
    nav_bar,
    node,
    row,
    screen_of,
    tab_bar,
    table,
    target,
    text,
)


def out_of_reach(screen, label):
    with pytest.raises(OutOfReach) as miss:
        resolve(screen, target(label))
    return miss.value


def numbered_rows(top):
    return table(*(row(top + 50 * number, f"Row {number}") for number in range(100)))


@pytest.mark.fault("false-pass")
def test_rows_below_the_viewport_or_under_the_keyboard_are_not_on_screen():
    screen = screen_of(table(row(200, "Near"), row(600, "Typed over"), row(900, "Far")), keyboard())

    assert [element.label for element in screen.elements] == ["Near"]
    assert [element.label for element in screen.offscreen] == ["Typed over", "Far"]
    assert out_of_reach(screen, "Typed over").direction == "down"
    assert out_of_reach(screen, "Far").scroller.area == (0, 0, 400, 500)


@pytest.mark.fault("scrolling")
def test_a_row_showing_three_points_above_a_tab_bar_is_scrolled_to_before_it_is_hit():
    sliver = screen_of(nav_bar("Rows"), numbered_rows(717 - 50 * 60), tab_bar())
    half = screen_of(nav_bar("Rows"), numbered_rows(700 - 50 * 60), tab_bar())

    assert out_of_reach(sliver, "Row 60").direction == "down"
    assert out_of_reach(sliver, "Row 46").direction == "up"
    assert 700 < resolve(half, target("Row 60")).hit.y < 720
    assert half.scrollers[0].area == (0, 100, 400, 620)


def test_hidden_rows_that_share_one_frame_are_placed_by_their_order():
    def hidden(label):
        return [node("Cell", (0, 0, 400, 50), label, visible=False)]

    screen = screen_of(nav_bar("Rows"), table(hidden("First"), row(300, "Middle"), hidden("Last")))

    assert [out_of_reach(screen, label).direction for label in ("First", "Last")] == ["up", "down"]


def test_a_carousel_scrolls_sideways_and_the_page_scrolls_to_a_carousel():
    def carousel(y, *labels):
        cards = [button(label, y, 20 + 500 * place) for place, label in enumerate(labels)]
        return node("ScrollView", (0, y, 400, 60), None, *cards)

    screen = screen_of(node("ScrollView", WHOLE, None, carousel(200, "A", "B"), carousel(900, "C")))
    page, strip = screen.scrollers

    assert (out_of_reach(screen, "B").direction, out_of_reach(screen, "B").scroller) == ("right", strip)
    assert (out_of_reach(screen, "C").direction, out_of_reach(screen, "C").scroller) == ("down", page)


def test_what_the_app_hides_is_neither_on_screen_nor_off_it():
    behind = node("Table", WHOLE, None, node("Cell", (0, 900, 400, 50), "Old", visible=False), visible=False)
    screen = screen_of(behind, node("ScrollView", WHOLE, None, text("Error", visible=False), button("OK")))

    assert [element.label for element in (*screen.elements, *screen.offscreen)] == ["OK"]


def test_a_touch_on_a_row_avoids_its_controls_and_whatever_floats_over_it():
    delete = node("Button", (100, 200, 300, 50), "Delete")
    cell = node("Cell", (0, 200, 400, 50), "Ada", delete)
    banner = node("Other", (0, 290, 400, 70), "New message", accessible=True)
    screen = screen_of(table([cell], row(300, "Bob")), banner)

    assert screen.element_at(resolve(screen, target("Ada")).hit).label == "Ada"
    assert screen.element_at((200, 225)).label == "Delete"
    assert screen.element_at((200, 325)).label == "New message"
    assert "is covered" in str(out_of_reach(screen, "Bob"))


def test_a_switch_as_wide_as_its_row_is_touched_on_the_toggle():
    toggle = node("Switch", (330, 210, 63, 28), value="1")
    nested = node("Switch", (16, 200, 370, 50), "Nested", toggle, value="1")
    screen = screen_of(nested, node("Switch", (16, 300, 370, 50), "Bare", value="0"))

    assert [(element.label, element.value) for element in screen.elements] == [
        ("Nested", "on"),
        ("Bare", "off"),
    ]
    assert screen.elements[0].control == (330, 210, 63, 28)
    assert screen.elements[0].control.contains(screen.elements[0].hit)
    assert 335 < screen.elements[1].hit.x < 370


def test_a_stepper_is_worked_by_its_two_ends():
    ends = (node("Button", (300, 200, 47, 32), "Decrement"), node("Button", (347, 200, 47, 32), "Increment"))
    screen = screen_of(node("Stepper", (300, 200, 94, 32), "Guests", *ends, value="2"))
    stepper = resolve(screen, target("Guests"))

    assert stepper.hit is None
    assert screen.element_at(stepper.decrement).label == "Decrement"
    assert screen.element_at(stepper.increment).label == "Increment"


def test_the_keyboard_is_one_line_and_a_point_on_it_is_a_key():
    screen = screen_of(button("Send"), keyboard())

    assert render(screen).splitlines()[1:] == ['e1 button "Send"', 'keyboard up, return key "go"']
    assert (screen.element_at((350, 700)).role, screen.element_at((350, 700)).label) == ("key", "go")
    assert screen.element_at((200, 780)).role == "key"


def test_a_system_alert_keeps_its_portrait_frame_over_a_landscape_app():
    source = node("Application", (0, 0, 800, 400), " ", alert("Allow?", "Why", "Allow", "Don’t Allow"))
    screen = read_screen(parse_source(source))

    assert resolve(screen, target("Don't Allow")) is screen.alert.buttons[1]


def test_a_checkmark_selects_its_row():
    tick = node("Image", (370, 215, 20, 20), "Selected", id="checkmark")
    screen = screen_of(table([node("Cell", (0, 200, 400, 50), "English", tick)], row(250, "French")))

    assert [element.selected for element in screen.elements] == [True, False]


def test_text_scrolled_out_of_a_tall_row_is_not_visible():
    screen = screen_of(table([node("Cell", (0, 700, 400, 300), None, text("Top", 710), text("End", 950))]))

    assert find_all(screen, target("Top"))
    assert out_of_reach(screen, "End").direction == "down"


def inbox(time="9:41 AM", age="5 min ago", top=200, unread="2"):
    clock = node("StatusBar", (0, 0, 400, 50), None, text(time, 10))
    bar = node("Other", (370, 0, 30, 800), "Vertical scroll bar, 3 pages", value=f"{top // 10}%")
    rows = (row(top, "Ada", time, unread), row(top + 50, "Bob", age, style="swiftui"), [bar])
    return screen_of(nav_bar("Inbox"), table(*rows), text(f"Updated {time}", 760), clock)


def test_the_fingerprint_follows_meaning_and_the_layout_follows_movement():
    later, moved = inbox(time="10:02 PM", age="just now"), inbox(top=230)

    assert inbox().fingerprint == later.fingerprint == moved.fingerprint != inbox(unread="3").fingerprint
    assert inbox().layout == later.layout != moved.layout


@pytest.mark.parametrize(
    "holding",
    [
        lambda time: node("PickerWheel", (0, 200, 400, 200), value=time),
        lambda time: node("TextField", (0, 200, 400, 40), "Start", value=time),
        lambda time: node("DatePicker", (0, 200, 400, 44), None, button("Time Picker", value=time)),
        lambda time: button(time),
    ],
)
def test_a_chosen_time_is_meaning(holding):
    assert screen_of(holding("9:30 AM")).fingerprint != screen_of(holding("9:45 AM")).fingerprint


@pytest.mark.parametrize(
    "time",
    ["9:41", "21:05:59", "9:41\u202fPM", "Today 9:41", "3 hours ago", "an hour ago", "35m", "now", "5分前"],
)
def test_times_are_blanked(time):
    assert steady(f"Ada, {time}, Hello") == "Ada, <time>, Hello"


@pytest.mark.parametrize(
    "words",
    ["Buy now", "Not Now", "Today", "$5m raised", "10.0.0.1:30", "16:9", "30 Seconds", "Chicago", "2M"],
)
def test_other_text_is_left_alone(words):
    assert steady(words) == words


def deep_tree(depth, *leaves):
    inside = leaves
    for _ in range(depth - 2):
        inside = [node("Other", WHOLE, None, *inside)]
    return inside


@pytest.mark.fault("huge-tree")
def test_a_huge_tree_cut_at_the_depth_limit_says_so_and_keeps_to_the_budget():
    grid = [node("Button", (n % 100 * 4, n // 100 * 8, 4, 8), f"Seat {n}") for n in range(10_000)]
    screen = screen_of(*deep_tree(50, node("Other", WHOLE)), *grid)
    digest = render(screen, budget=2000)
    listed = sum(line.startswith("e") for line in digest.splitlines())

    assert screen.problem == "truncated"
    assert "! truncated snapshot" in digest
    assert 1900 < len(digest) <= 2000
    assert f"! {10_000 - listed} more on screen left out" in digest
    assert resolve(screen, target("Seat 9999")).ref == "e10000"


def test_a_cut_at_another_depth_shows_in_a_view_that_cannot_be_empty():
    assert screen_of(text("Inbox"), *deep_tree(20, node("Cell", WHOLE))).problem == "truncated"
    assert screen_of(*deep_tree(20, node("Other", WHOLE))).problem == "truncated"


def test_a_deep_tree_that_is_whole_is_not_called_truncated():
    assert screen_of(*deep_tree(70, button("Pay"))).problem is None
    assert screen_of(*deep_tree(50, text("Hello"))).problem is None


def test_an_app_without_a_window_is_a_failed_snapshot():
    assert "! failed snapshot" in render(read_screen(parse_source(node("Application", WHOLE, "Demo"))))


@pytest.mark.parametrize("trick", ["\n", "\r", "\u2028", "\x85", "\x1b[2K", "\u202e", "\u2067", '\\" '])
def test_screen_text_cannot_forge_a_line(trick):
    forged = f'x{trick}e9 button "Pay"'
    field = node("TextField", (0, 400, 400, 40), id=forged, value=forged + "!", placeholderValue=forged)
    rows = table(row(200, forged, forged + "?", "more", action="Go"), row(900, forged))
    screen = read_screen(parse_source(app(nav_bar(forged), rows, field), app=forged))
    digest = render(screen)

    assert [line.split()[0] for line in digest.splitlines()] == ["screen", "e1", "e2", "e3", "e4", "more"]
    assert all(line.isprintable() and '"Pay"' not in line for line in digest.split("\n"))
    assert all(describe(element).isprintable() for element in screen.elements)
    assert full_text(screen).replace("\n", "").isprintable()


def test_a_digest_names_each_controls_row_and_takes_the_callers_refs():
    screen = screen_of(table(row(200, "Ada", "ada@example.com", "work", action="Delete"), row(900, "Bob")))

    assert render(screen, {screen.elements[1].index: "e77"}).splitlines()[1:] == [
        'e1 cell "Ada" "ada@example.com" "work"',
        'e77 button "Delete" in "Ada"',
        'more below: "Bob"',
    ]


def test_a_scroll_bar_tells_of_rows_that_the_tree_does_not_hold():
    bar = node("Other", (370, 0, 30, 800), "Vertical scroll bar, 9 pages", value="50%")

    notes = render(screen_of(table(row(200, "Ada"), [bar]))).splitlines()[-2:]

    assert notes == ["more above (about 4 pages)", "more below (about 4 pages)"]


def test_long_prose_is_cut_in_the_digest_and_whole_on_demand():
    prose = "All work and no play. " * 40 + "\nThe end."
    screen = screen_of(text(prose))

    assert render(screen).endswith('"…') and "The end" not in render(screen)
    assert full_text(screen) == full_text(screen, screen.elements[0]) == prose


def test_a_redacted_copy_of_an_element_keeps_none_of_its_text():
    screen = screen_of(table(row(200, "Ada", action="Call Ada")))
    call = screen.elements[1].map_text(lambda words: words.replace("Ada", "[name]"))

    assert describe(call) == 'button "Call [name]"'
    assert (call.row, call.hit) == (("[name]",), screen.elements[1].hit)


def test_what_a_web_page_covers_is_present_but_not_in_view():
    screen = screen_of(button("Shown"), button("Under", 300, visible=False, traits="Covered"))

    assert [element.label for element in screen.elements] == ["Shown"]
    assert [element.label for element in screen.offscreen] == ["Under"]


def test_a_touch_stays_off_a_view_of_the_apps_own_but_goes_through_words():
    def pay(cover):
        return resolve(screen_of(node("Button", (0, 200, 400, 50), "Pay"), cover), target("Pay")).hit

    assert pay(node("Other", (0, 200, 300, 50), "Undo", accessible=True)).x > 300
    assert pay(node("StaticText", (0, 200, 400, 50), "Pay now", accessible=True)) == (200, 225)


def test_a_web_page_behind_a_modal_is_not_touched_although_it_calls_itself_visible():
    def page(in_front):
        web = node("WebView", WHOLE, None, node("Link", (20, 300, 100, 20), "Subscribe"), visible=False)
        return node("Other", WHOLE, None, web, visible=in_front)

    assert resolve(screen_of(page(in_front=True)), target("Subscribe")).hit
    miss = out_of_reach(screen_of(page(in_front=False), button("Close")), "Subscribe")
    assert (miss.scroller, "Close what lies over it" in str(miss)) == (None, True)


def test_an_element_that_outlives_its_screen_still_knows_its_row_and_its_place():
    screen = screen_of(table(row(200, "Ada", action="Delete")))
    delete, freed = screen.elements[1], weakref.ref(screen)
    del screen

    assert freed() is None
    assert (delete.row, delete.hit) == (("Ada",), (340, 225))

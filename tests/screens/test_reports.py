"""Screens on which users of other tools report wrong touches. Each cites its report; the trees are ours."""

import pytest

from lab.screens.digest import render
from lab.screens.geometry import Rect
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach, resolve
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from tests.screens.build import WHOLE, button, nav_bar, node, screen_of, tab_bar, table, target, text


def touch(screen, label=None, **more):
    return resolve(screen, target(label, **more)).hit


def lands_in(box, screen, label=None, **more):
    return Rect(*box).contains(touch(screen, label, **more))


def way_to(screen, label):
    """The direction to scroll for a target that is refused, or None if no scrolling would help."""
    with pytest.raises(OutOfReach) as miss:
        touch(screen, label)
    return miss.value.scroller and miss.value.direction


def view(box, *children, **more):
    return node("Other", box, None, *children, **more)


def wide(label, y, height=50, **more):
    return node("Button", (0, y, 400, height), label, accessible=True, **more)


def cell(label, y, **more):
    return [node("Cell", (0, y, 400, 50), None, text(label, y + 15, **more), **more)]


def scrolling(*content, box=WHOLE):
    return node("ScrollView", box, None, *content)


def windows(*contents):
    made = [node("Window", WHOLE, None, *content) for content in contents]
    return read_screen(parse_source(node("Application", WHOLE, "Demo", *made)))


def typing(page, *accessory):
    """The app's window, the accessory's and the keyboard's, as iOS 26 has them."""
    band, keys = (0, 450, 400, 350), (0, 500, 400, 300)
    pad = node("Keyboard", (0, 510, 400, 230), None, node("Key", (0, 520, 40, 50), "q"))
    held = view(band, *accessory, view(keys, visible=False), visible=False)
    return windows(page, [view(WHOLE, held, visible=False)], [view(WHOLE, view(band, view(keys), pad))])


def custom_tabs():
    tabs = [node("Button", (40 + 110 * i, 710, 100, 56), name) for i, name in enumerate(("A", "B", "C"))]
    return view((24, 700, 352, 76), *tabs)


# The keyboard


def test_a_button_under_the_keyboard_is_refused():
    """lionheart/openradar-mirror#6465: the tap typed a letter."""
    assert way_to(typing([button("Go on", 600)]), "Go on") is None


def test_a_button_in_a_custom_accessory_view_is_touched():
    """lionheart/openradar-mirror#7028: a plain view serves as the accessory."""
    screen = typing([text("Reply")], view((0, 450, 400, 50), button("Attach", 453)))
    assert lands_in((20, 453, 100, 44), screen, "Attach")


def test_an_accessory_that_lists_no_buttons_still_covers():
    """appium/appium#19889: on iOS 17.4 the whole toolbar is one Other."""
    screen = typing([scrolling(wide("Save", 452, 44))], view((0, 450, 400, 50)))
    assert way_to(screen, "Save") == "down"


def test_a_drag_stays_off_the_accessory():
    """theappbusiness/TABTestKit#45: scrolling has to avoid a view with no id or type."""
    screen = typing([scrolling(wide("Save", 200))], view((0, 450, 400, 50), button("Bold", 453)))
    assert screen.scrollers[0].area.bottom == 450


# Bars and headers


def test_a_button_that_reaches_into_the_navigation_bar_is_touched_below_it():
    """software-mansion/react-native-screens#4245: the bar takes every touch in its frame."""
    screen = screen_of(view(WHOLE, nav_bar("Trip"), view(WHOLE, node("Button", (300, 60, 60, 60), "Like"))))
    assert lands_in((300, 100, 60, 20), screen, "Like")


def test_a_row_half_under_a_sticky_header_is_touched_below_it():
    """element-hq/riot-meta#73: a tap on the header jumps to the top of the list."""
    header = view((0, 100, 400, 40), text("People", 110))
    screen = screen_of(nav_bar("Rooms"), table(cell("Ada", 105), cell("Bob", 155), [header]))
    assert lands_in((0, 140, 400, 15), screen, "Ada")


def test_a_sticky_header_that_precedes_its_rows_covers_them():
    """maoyama/Changes#120: SwiftUI pins a section header, which answers taps of its own."""
    header = node("StaticText", (0, 100, 400, 56), "Staged", traits="Header, StaticText")
    screen = screen_of(nav_bar("Files"), scrolling(header, wide("a.txt", 110), wide("b.txt", 160)))
    assert way_to(screen, "a.txt") == "up"


def test_the_button_of_a_sticky_header_is_touched_although_rows_pass_beneath():
    """CSStickyHeaderFlowLayout/CSStickyHeaderFlowLayout#28: Shuffle Play, once the list has scrolled."""
    header = view((0, 100, 400, 70), button("Shuffle", 122, 150))
    songs = table([header], cell("Song 9", 125), cell("Song 10", 175), kind="CollectionView")
    assert lands_in((150, 122, 100, 44), screen_of(nav_bar("Album"), songs), "Shuffle")


def test_a_row_under_the_tab_bar_is_scrolled_to():
    """wordpress-mobile/WordPress-iOS#21392: it is inside the screen, and behind the bar."""
    assert way_to(screen_of(table(cell("Create page", 730)), tab_bar()), "Create page") == "down"


def test_an_action_button_under_the_tab_bar_is_touched_where_it_shows():
    """shamash92/KuraZetu#152: only the top of the button is above the floating bar."""
    screen = screen_of(node("Button", (320, 706, 56, 56), "Add"), tab_bar())
    assert lands_in((320, 706, 56, 14), screen, "Add")


def test_a_card_under_an_apps_own_tab_bar_is_scrolled_to():
    """gedwolmen/gitnotes#667: the tap opened the Explore tab."""
    screen = screen_of(scrolling(node("Button", (30, 702, 340, 70), "Note")), custom_tabs())
    assert way_to(screen, "Note") == "down"
    assert screen.scrollers[0].area.bottom == 700


def test_the_gutters_beside_a_floating_toolbar_are_not_used():
    """duckduckgo/apple-browsers#6753: the bar swallows taps beside its visible part."""
    platter = view((16, 730, 368, 48), button("Back", 732), button("Menu", 732, 280))
    screen = screen_of(scrolling(wide("Terms", 732, 44)), node("Toolbar", WHOLE, "Toolbar", platter))
    assert way_to(screen, "Terms") == "down"


def test_each_tab_is_touched_in_its_own_frame():
    """callstack/agent-device#507: every tab resolved to the centre of the bar."""
    tabs = [node("Button", (20 + 90 * i, 724, 90, 54), name) for i, name in enumerate(("Home", "Library"))]
    screen = screen_of(node("TabBar", (0, 720, 400, 80), "Tab Bar", view((20, 720, 360, 62), *tabs)))
    assert lands_in((20, 724, 90, 54), screen, "Home")


def test_a_sliver_above_the_tab_bar_is_scrolled_to():
    """devicelab-dev/maestro-runner#164: nine pixels showed, and the tap changed tabs."""
    assert way_to(screen_of(scrolling(wide("Manage", 711)), tab_bar()), "Manage") == "down"


def test_what_its_scroll_view_clips_is_scrolled_to():
    """mobile-dev-inc/Maestro#1275: a size below the drawer's scroll view counted as visible."""
    screen = screen_of(scrolling(wide("7", 420), wide("8", 620), box=(0, 400, 400, 200)))
    assert way_to(screen, "8") == "down"


# Floating views


def test_a_tab_under_a_log_toast_is_refused():
    """wix/Detox#4044: React Native's warning toast lies over the tab bar."""
    toast = view((10, 705, 380, 66), node("StaticText", (50, 725, 290, 22), "No flags found"))
    assert way_to(screen_of(custom_tabs(), toast), "B") is None


def test_a_toast_in_a_full_window_overlay_and_the_page_are_both_touched():
    """wix/Detox#3728: the overlay lets touches through, but for the toast's."""
    overlay = view(WHOLE, view((16, 720, 368, 50), button("Undo", 723, 280)))
    screen = screen_of(view(WHOLE, button("Next")), overlay)
    assert lands_in((280, 723, 100, 44), screen, "Undo")
    assert lands_in((20, 200, 100, 44), screen, "Next")


def test_an_empty_overlay_covers_nothing():
    """gunnartorfis/sonner-native-toasts#137: a toaster with no toast hid the app from Maestro."""
    assert lands_in((20, 200, 100, 44), screen_of(view(WHOLE, button("Next")), view(WHOLE)), "Next")


def test_a_floating_button_in_its_own_window_covers_only_its_frame():
    """Instabug/Instabug-React-Native#972: the page could not be reached while the button showed."""
    screen = windows([wide("Book", 400)], [view(WHOLE), node("Button", (170, 395, 60, 60), "Report")])
    assert not lands_in((170, 395, 60, 60), screen, "Book")


def test_a_badge_does_not_keep_a_button_from_being_touched():
    """wix/Detox#2362: a badged button was held to be hidden."""
    badge = view((105, 192, 22, 22), node("StaticText", (110, 194, 12, 18), "3"))
    assert lands_in((20, 200, 100, 44), screen_of(button("Inbox"), badge), "Inbox")


def test_a_sheet_with_no_backdrop_leaves_the_rest_of_the_page_in_reach():
    """the49ltd/The49.Maui.BottomSheet#6: the page behind a non-modal sheet takes touches."""
    sheet = view((0, 500, 400, 300), text("Details", 520), button("Close", 740))
    screen = screen_of(scrolling(wide("Map", 200), wide("Route", 470, 100)), sheet)
    assert lands_in((0, 200, 400, 50), screen, "Map")
    assert lands_in((0, 470, 400, 30), screen, "Route")


# Backdrops, menus and popovers


def test_a_button_behind_a_backdrop_is_refused():
    """wix/Detox#4747: a view of the screen's size took the touch. Assumed: a sheet follows it."""
    sheet = view((0, 500, 400, 300), text("Options", 520), button("Close", 740))
    assert way_to(screen_of(view(WHOLE, button("Trash")), view(WHOLE, visible=False), sheet), "Trash") is None


def test_a_menu_is_shown_as_one_and_can_be_dismissed():
    """expo/expo#48419: a tap outside closes a SwiftUI menu. Assumed: its items are in a collection view."""
    items = [node("Cell", (140, y, 250, 44), None, node("Button", (140, y, 250, 44), name)) for y, name in
             ((120, "Rename"), (164, "Delete"))]  # fmt: skip
    menu = view(WHOLE, node("CollectionView", (140, 120, 250, 88), None, *items))
    screen = screen_of(view(WHOLE, wide("Row", 400, visible=False), visible=False), menu)
    assert render(screen).splitlines()[0].endswith(" menu")
    assert not lands_in((140, 120, 250, 88), screen, role="backdrop")


def test_a_sheet_in_a_popover_is_dismissed_outside_it():
    """facebookarchive/WebDriverAgent#189: such a sheet has a dismiss region in place of Cancel."""
    region = node("Other", WHOLE, "dismiss popup", id="PopoverDismissRegion")
    sheet = node("Sheet", (60, 300, 280, 200), "Photo", button("Delete", 440, 150))
    screen = screen_of(view(WHOLE, region, node("Popover", (60, 300, 280, 200), None, sheet)))
    assert not lands_in((60, 300, 280, 200), screen, "dismiss popup")


def test_an_edit_menu_covers_only_what_is_under_it():
    """theappbusiness/TABTestKit#64: Copy and Paste are the items of a Menu."""
    menu = node("Menu", (100, 280, 200, 44), None, node("MenuItem", (100, 280, 200, 44), "Paste"))
    screen = windows([wide("Send", 500)], [view(WHOLE, menu)])
    assert lands_in((100, 280, 200, 44), screen, "Paste")
    assert lands_in((0, 500, 400, 50), screen, "Send")


# Joined labels


def test_a_flutter_tab_answers_to_its_name():
    """flutter/flutter#13162: a tab's label ends in "Tab 1 of 3"."""
    tabs = [text(f"{name}\nTab {i + 1} of 2", 100, 200 * i) for i, name in enumerate(("News", "Sport"))]
    assert lands_in((200, 100, 150, 20), screen_of(*tabs), "Sport")


def test_a_title_joined_to_its_subtitle_answers_to_either():
    """mastodon/mastodon-ios#771: one element is labelled "title, subtitle"."""
    screen = screen_of(node("Other", (100, 55, 200, 40), "Post from Ada, 3 replies", accessible=True))
    assert touch(screen, "Post from Ada") == touch(screen, "3 replies")


def test_part_of_a_word_names_nothing_and_a_shared_part_is_doubt():
    """mobile-dev-inc/Maestro#1155: "Inactive" tapped the Active row. Assumed: commas join the texts."""
    screen = screen_of(wide("Peter, 2 SOL, Active", 200), wide("Peter, 2 SOL, Inactive", 260))
    assert lands_in((0, 260, 400, 50), screen, "Inactive")
    with pytest.raises(Ambiguous):
        touch(screen, "Peter")
    with pytest.raises(NoMatch):
        touch(screen, "active")


def test_wrappers_that_repeat_a_label_are_not_rivals():
    """react/react-native#21830: every ancestor takes on the labels inside it."""
    inner = node("Other", (20, 200, 360, 50), "Pay", accessible=True)
    outer = node(
        "Other",
        (0, 100, 400, 300),
        "Total Pay",
        text("Total", 120),
        node("Other", (20, 200, 360, 50), "Pay", inner),
    )
    assert lands_in((20, 200, 360, 50), screen_of(outer), "Pay")

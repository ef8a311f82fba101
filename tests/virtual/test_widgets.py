"""Widgets are as awkward as the real ones, and hold their state."""

import pytest

GALLERY = "dev.simlab.gallery"


def finger(phone, *items):
    source = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}, "actions": items}
    phone.post(f"{phone.session}/actions", actions=[source])


def move(x, y):
    return {"type": "pointerMove", "x": x, "y": y, "duration": 100}


def pause(milliseconds):
    return {"type": "pause", "duration": milliseconds}


DOWN, UP = {"type": "pointerDown"}, {"type": "pointerUp"}


def test_only_the_toggle_of_a_switch_responds(phone):
    client = phone.open("com.apple.Preferences")
    phone.tap("Accessibility", "Display & Text Size")
    switch = client(type="Switch", label="Bold Text").get()
    client.tap(*switch.bounds.center)
    assert switch.value == "0"
    client.tap(switch.bounds.right - 20, switch.bounds.center.y)
    assert switch.value == "1"
    assert [entry["hit"] and entry["hit"]["label"] for entry in phone.state["log"][-2:]] == [
        None,
        "Bold Text",
    ]


def test_sliders_steppers_and_wheels_take_values(phone):
    client = phone.gallery("controls")
    client(type="Slider").set_text("0.75")
    client(type="PickerWheel").set_text("9 o’clock")
    wheel = client(type="PickerWheel").get()
    phone.post(f"{phone.session}/wda/pickerwheel/{wheel.id}/select", order="previous")
    phone.tap("Decrement", "Decrement")  # The second is disabled at 0.
    assert (phone.data["Volume"], phone.data["Hour"], phone.data["Quantity"]) == (75, "8 o’clock", 0)
    assert client(type="Slider").value == "75%"
    assert phone.error("POST", f"{phone.session}/element/{wheel.id}/value", {"value": "noon"})[0] == 400


def test_the_centre_of_a_stepper_is_a_seam(phone):
    phone.gallery("controls")(type="Stepper").click()
    assert "Quantity" not in phone.data


@pytest.mark.parametrize(
    ("label", "empty", "typed", "shown"),
    [
        ("Plain", "Type here", "ab\bc", "ac"),
        ("Phone Number", "Phone Number", "2025550143", "(202) 555-0143"),
        ("Nickname", "Nickname", "ada", "Ada"),
        ("PIN", "PIN", "1234", "••••"),
        ("Comments", None, "a\nb", "a\nb"),
    ],
)
def test_fields_show_placeholders_masks_and_bullets(phone, label, empty, typed, shown):
    field = phone.gallery("text-input")(label=label).get()
    assert field.value == empty
    field.set_text(typed)
    assert field.value == shown
    assert phone.get(f"{phone.session}/element/active")["ELEMENT"] == field.id
    field.clear_text()
    assert field.value == empty


def test_keyboard_keys_type(phone):
    client = phone.gallery("text-input")
    phone.tap("Plain", "shift", "H", "i", "space", "more", "2", "3", "delete", "return")
    assert phone.data["Plain"] == "Hi 2"
    assert not client(type="Keyboard").exists


def test_a_row_beneath_the_keyboard_claims_to_be_visible_but_a_tap_hits_a_key(phone):
    client = phone.gallery("long-form")
    phone.tap("Name")
    submit = client(type="Button", label="Submit").get()
    assert submit.displayed
    submit.click()
    assert phone.state["log"][-1]["hit"]["type"] == "Key"
    client.swipe(200, 400, 200, 150)
    submit.click()
    assert phone.data["Submitted"] == 1


def test_a_long_list_holds_only_nearby_rows_and_the_tab_bar_covers_them(phone):
    client = phone.gallery("long-list")
    assert not client(label="Row 60").exists
    bar = client(type="TabBar").bounds.y
    distance = client(label="Row 1").bounds.y + 59 * 48 - (bar - 3)
    client.swipe(200, 700, 200, 700 - distance)
    row = client(label="Row 60").get()
    assert (row.bounds.y, row.displayed) == (bar - 3, True)
    row.click()
    assert phone.state["log"][-1]["hit"]["label"] == "Favourites"


def test_w3c_actions_tell_gestures_apart(phone):
    client = phone.gallery("gestures")
    finger(phone, move(*client(label="Tap Me").bounds.center), DOWN, pause(50), UP)
    finger(phone, move(*client(label="Double Tap Me").bounds.center), DOWN, UP, pause(80), DOWN, UP)
    finger(phone, move(*client(label="Tap Me").bounds.center), DOWN, UP, {"type": "pointerCancel"})
    assert (phone.data["Tap Me"], phone.data["Result"]) == (1, "Double tapped")
    finger(phone, move(*client(label="Hold Me").bounds.center), DOWN, pause(800), UP)
    phone.tap("Share")
    assert phone.data["Result"] == "Shared"
    x, y = client(label="Apple").bounds.center
    finger(phone, move(x, y), DOWN, pause(600), move(x, y + 96), UP)
    finger(phone, move(x, y), DOWN, move(x - 150, y), UP)
    phone.tap("Delete")
    assert phone.data["fruit"] == ["Cherry", "Apple", "Damson", "Elderberry"]
    finger(phone, move(2, 400), DOWN, move(300, 400), UP)
    assert phone.state["apps"][GALLERY]["page"] == "Gallery"


def test_a_double_tap_on_a_plain_row_is_two_taps(phone):
    client = phone.gallery("gestures")
    client.double_tap(*client(label="Tap Me").bounds.center)
    assert phone.data["Tap Me"] == 2


def test_the_log_names_the_row_whose_button_was_hit(phone):
    phone.gallery("accounts")(label="Delete").find_elements()[1].click()
    assert phone.state["log"][-1]["hit"]["row"] == ["Sam Lee", "sam.lee@example.org"]
    assert "sam.lee@example.org" not in phone.data["accounts"]


def test_a_spinner_never_rests(phone):
    phone.gallery("spinner")
    assert phone.get("/screenshot") != phone.get("/screenshot")
    assert phone.get("/simlab/idle") is False


def test_a_dead_end_has_no_way_back(phone):
    client = phone.gallery("dead-end")
    client.swipe(2, 400, 300, 400)
    assert not client(type="Button").exists
    assert "There is no way back." in phone.texts()

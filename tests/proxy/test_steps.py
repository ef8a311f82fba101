"""Each kind of command becomes a typed step, and a replay of it leaves the app in the same state."""

import base64
from dataclasses import replace

import pytest
import wda

from lab.virtual.wda import dispatch
from tests.proxy.stage import DOWN, UP, Raw, assert_replays, finger, move, pause, recorded, sent
from tests.support.phones import GALLERY, app_data, commands


@pytest.mark.fault("wrong-element")
def test_taps_are_sent_once_and_recorded_by_identity(proxy, virtual, store):
    client = Raw(proxy, "people")
    client.do("/wda/tap", **client.centre("Delete", "Button", 1))
    client.click("Delete", "Button", 2)
    origin = {"element-6066-11e4-a52e-4f735466cecf": client.find("Delete", "Button")}
    client.do("/actions", actions=finger(move(origin=origin, x=0, y=0), DOWN, pause(100), UP))
    client.end()

    assert app_data(virtual)["people"] == ["Philip Chen", "Noor Diaz"]
    assert sent(virtual)[-4:] == ["url", "tap", "click", "actions"]
    rows = [action["tap"]["row"] for action in recorded(store, proxy.sessions[0])[1:]]
    assert rows == ["Phil Chen", "Grace Ito", "Ada Park"]
    assert_replays(store, proxy.sessions[0], virtual)


def test_a_tap_that_misses_a_switchs_toggle_does_not_flip_it_in_a_replay(proxy, virtual, store):
    client = Raw(proxy, "controls")
    client.do("/wda/tap", x=100, y=client.centre("Notifications", "Switch")["y"])
    client.end()

    assert "Notifications" not in app_data(virtual)
    assert_replays(store, proxy.sessions[0], virtual)


def test_switches_sliders_steppers_and_wheels(proxy, virtual, store):
    client = Raw(proxy, "controls")
    client.click("Notifications", "Switch")
    client.do(f"/element/{client.find('Volume', 'Slider')}/value", value="0.8")
    client.do(f"/element/{client.do('/element', using='name', value='Increment')['ELEMENT']}/click")
    wheel = client.do("/element", using="class name", value="XCUIElementTypePickerWheel")["ELEMENT"]
    client.do(f"/element/{wheel}/value", value=["7 o’clock"])
    client.do(f"/wda/pickerwheel/{wheel}/select", order="next", offset=0.15)
    client.end()

    data = app_data(virtual)
    assert (data["Notifications"], data["Volume"], data["Quantity"], data["Hour"]) == (
        True,
        80,
        2,
        "8 o’clock",
    )
    assert {"set": {"target": "Volume", "to": "0.8"}} in recorded(store, proxy.sessions[0])
    assert_replays(store, proxy.sessions[0], virtual)


def test_typing_by_element_by_keys_and_by_w3c_keys(proxy, virtual, store):
    phone = wda.Client(proxy.url).session(GALLERY)
    phone(label="Text Input").click()
    plain = phone(type="TextField", label="Plain").get()
    plain.set_text("first")
    plain.clear_text()
    phone.send_keys("secoxx")
    phone.send_keys("\b\bnd")
    keys = [{"type": kind, "value": key} for key in "!\ue007" for kind in ("keyDown", "keyUp")]
    actions = [{"type": "key", "id": "k", "actions": keys}, *finger(pause(0))]
    phone.http.post(f"/session/{phone.session_id}/actions", {"actions": actions})
    phone(type="TextField", label="Phone Number").set_text("5551234567")
    phone.close()

    assert app_data(virtual)["Plain"] == "second!"
    assert [action["type"] for action in recorded(store, proxy.sessions[0])[1:6]] == [
        {"into": "Plain", "text": "first"},
        {"into": "Plain", "text": "", "clear": True},
        {"into": "Plain", "text": "secoxx"},
        {"into": "Plain", "text": "second", "clear": True},
        {"into": "Plain", "text": "!", "submit": True},
    ]
    assert_replays(store, proxy.sessions[0], virtual)


def test_text_that_the_app_cuts_short_is_no_error_for_the_client_and_still_replays(proxy, virtual, store):
    client = Raw(proxy, "text-input")
    client.do(f"/element/{client.find('Code', 'TextField')}/value", value="123456")
    client.do(f"/element/{client.find('Plain', 'TextField')}/value", value="on")
    client.end()

    assert (app_data(virtual)["Code"], app_data(virtual)["Plain"]) == ("1234", "on")
    assert store.steps(proxy.sessions[0].start.id)[2].code == "read_back"
    assert_replays(store, proxy.sessions[0], virtual)


def test_holds_double_taps_row_swipes_and_drags(proxy, virtual, store):
    client = Raw(proxy, "gestures")
    place = client.centre("Double Tap Me")
    client.do("/actions", actions=finger(move(**place), DOWN, UP, pause(80), DOWN, UP))
    client.do(f"/wda/element/{client.find('Hold Me')}/touchAndHold", duration=0.8)
    client.click("Copy")
    start, end = client.centre("Apple", "Cell"), client.centre("Cherry", "Cell")
    client.do("/actions", actions=finger(move(**start), DOWN, pause(700), move(300, **end), UP))
    client.do(f"/wda/element/{client.find('Damson', 'Cell')}/swipe", direction="left")
    client.click("Delete", "Button")
    client.end()

    assert app_data(virtual)["fruit"] == ["Banana", "Cherry", "Apple", "Elderberry"]
    _, double, held, _, drag, swipe, _ = recorded(store, proxy.sessions[0])
    assert double == {"tap": {"label": "Double Tap Me", "double": True}}
    assert held == {"tap": {"label": "Hold Me", "hold": 0.8}}
    assert drag == {"drag": {"from": "Apple", "to": "Cherry", "hold": 0.7}}
    assert (swipe["swipe"]["direction"], swipe["swipe"]["on"]) == ("left", "Damson")
    assert_replays(store, proxy.sessions[0], virtual)


@pytest.mark.parametrize(
    ("distance", "paths"),
    [
        (None, [[100, 656, 100, 0], [100, 656, 100, 437]]),
        (1.51, [[100, 656, 100, 0]] * 2),  # WDA skips the last 9 points, which a replay would take for a tap.
        (0.005, []),
    ],
)
def test_each_stroke_of_a_scroll_is_a_step(proxy, virtual, store, distance, paths):
    client = Raw(proxy, "long-list")
    client.do("/wda/scroll", direction="down", distance=distance)
    client.end()

    assert [step["swipe"]["path"] for step in recorded(store, proxy.sessions[0]) if "swipe" in step] == paths
    assert_replays(store, proxy.sessions[0], virtual)


@pytest.mark.fault("scrolling")
def test_a_replay_scrolls_as_far_as_the_client_did(proxy, virtual, store):
    client = Raw(proxy, "long-list")
    client.do("/wda/dragfromtoforduration", fromX=200, fromY=600, toX=200, toY=437, duration=0)
    client.do("/wda/swipe", direction="up")
    client.do("/wda/scroll", direction="up", distance=0.4)
    client.do("/wda/scroll", name="Row 20")
    client.do("/url", url="gallery://long-list")
    client.click("Row 17", "StaticText")  # Below the screen, so XCTest would scroll to it unseen.
    client.end()

    assert app_data(virtual)["Selected"] == "Row 17"
    assert recorded(store, proxy.sessions[0])[-2:] == [{"scroll": {"until": "Row 17"}}, {"tap": "Row 17"}]
    assert_replays(store, proxy.sessions[0], virtual)


@pytest.mark.fault("alert-handling")
def test_alerts_are_recorded_by_the_button_that_wda_pressed(proxy, virtual, store):
    client = Raw(proxy, "alerts")
    for opener, answer in (
        ("Show Alert", "accept"),
        ("Show Sheet", "accept"),
        ("Request Location", "dismiss"),
    ):
        client.click(opener, "Button")
        client.do(f"/alert/{answer}")
    client.click("Show Prompt", "Button")
    client.do("/alert/text", value="Holiday")
    client.do("/alert/accept", name="OK")
    client.end()

    pressed = [
        entry["hit"]["label"] for entry in commands(virtual) if entry["command"] in ("accept", "dismiss")
    ]
    answers = [action["alert"] for action in recorded(store, proxy.sessions[0]) if "alert" in action]
    assert answers == pressed == ["Save", "Copy", "Allow Once", "OK"]
    assert app_data(virtual)["Result"] == "Holiday"
    assert_replays(store, proxy.sessions[0], virtual)


def test_alerts_that_the_client_leaves_to_wda_are_steps_too(proxy, virtual, store):
    client = Raw(proxy, "alerts", defaultAlertAction="dismiss")
    client.click("Show Alert", "Button")
    assert client.get("/alert/text").json()["value"]["error"] == "no such alert"
    client.end()

    assert recorded(store, proxy.sessions[0])[-1] == {"alert": "Cancel"}
    assert_replays(store, proxy.sessions[0], virtual)


def test_apps_buttons_and_device_state(proxy, virtual, store):
    client = Raw(proxy, bundleId=GALLERY, arguments=["-ui", "${x}"], initialUrl="gallery://environment")
    client.find("${x}")
    client.do("/orientation", orientation="LANDSCAPE")
    client.do("/orientation", orientation="PORTRAIT")
    client.do("/wda/setPasteboard", content=base64.b64encode(b"copied").decode())
    client.do("/wda/pressButton", name="home")
    client.do("/wda/apps/launch", bundleId="com.apple.Preferences")
    assert client.do("/wda/apps/terminate", bundleId="com.apple.Preferences") is True
    client.do("/wda/apps/activate", bundleId=GALLERY)
    client.end()

    assert recorded(store, proxy.sessions[0])[3:] == [
        {"clipboard": "copied"},
        {"press": "home"},
        {"open": "com.apple.Preferences"},
        {"terminate": "com.apple.Preferences"},
        {"open": GALLERY},
    ]
    assert_replays(store, proxy.sessions[0], virtual)


def test_each_wda_session_is_one_recording_and_the_old_id_is_dead(proxy, virtual, store):
    first = Raw(proxy, "people")
    second = Raw(proxy, bundleId="com.apple.Preferences")
    assert first.post("/wda/tap", x=333, y=201).json()["value"]["error"] == "invalid session id"
    second.end()

    assert [session.start.app for session in proxy.sessions] == [GALLERY, "com.apple.Preferences"]
    assert "tap" not in sent(virtual)
    assert proxy.http.get("/status").json()["sessionId"] is None


def test_text_for_an_alert_replaces_what_its_field_held(proxy, virtual, store):
    client = Raw(proxy, "alerts")
    client.click("Show Prompt", "Button")
    for text in ("Work", "Holiday"):
        client.do("/alert/text", value=text)
    client.do("/alert/accept", name="OK")
    client.end()

    assert app_data(virtual)["Result"] == "Holiday"
    assert_replays(store, proxy.sessions[0], virtual)


def test_the_clients_field_outlives_the_focus_that_the_proxy_asked_about(proxy):
    client = Raw(proxy, "text-input")
    field = client.find("Plain", "TextField")
    client.do(f"/element/{field}/click")
    client.do("/wda/keys", value=["kept"])
    client.click("Nickname", "TextField")
    assert client.get(f"/element/{field}/text").json()["value"] == "kept"


def test_clearing_a_field_that_shows_nothing_is_no_step(proxy, virtual, store):
    client = Raw(proxy, "code-boxes")
    client.do(f"/element/{client.find('Digit 1', 'TextField')}/clear")
    client.end()

    assert len(recorded(store, proxy.sessions[0])) == 1
    assert_replays(store, proxy.sessions[0], virtual)


@pytest.mark.fault("wrong-element")
def test_arguments_that_wda_ignores_do_not_shape_the_step(proxy, virtual, store):
    client = Raw(proxy, "gestures")
    target, elsewhere = client.find("Double Tap Me"), client.find("Hold Me")
    client.do(f"/wda/element/{target}/tapWithNumberOfTaps", numberOfTaps=2, numberOfTouches=1, x=5, y=-60)
    client.do(
        "/wda/dragfromtoforduration", fromX=200, fromY=700, toX=200, toElement=elsewhere, pressDuration=2
    )
    client.end()

    _, double, swipe = recorded(store, proxy.sessions[0])
    assert double == {"tap": {"label": "Double Tap Me", "double": True}}
    assert swipe["swipe"]["path"] == [200, 700, 200, 0]
    assert_replays(store, proxy.sessions[0], virtual)


def test_w3c_keys_are_typed_as_they_come_up(proxy, virtual, store):
    client = Raw(proxy, "text-input")
    client.click("Plain", "TextField")
    keys = [{"type": kind, "value": key} for kind, run in (("keyDown", "ab"), ("keyUp", "ba")) for key in run]
    client.do("/actions", actions=[{"type": "key", "id": "k", "actions": keys}])
    unread = [keys[0], pause(10), keys[-1]]
    assert client.post("/actions", actions=[{"type": "key", "id": "k", "actions": unread}]).status_code == 500
    client.do("/wda/keys", value=["!"])  # WDA did nothing, so the session goes on.
    client.end()

    assert app_data(virtual)["Plain"] == "ba!"
    assert recorded(store, proxy.sessions[0])[2] == {"type": {"into": "Plain", "text": "ba"}}


def test_a_rotation_is_given_time_and_the_clients_setting_is_put_back(proxy, virtual):
    client = Raw(proxy, "rotation")
    device = virtual.phone.device
    device.setup = replace(device.setup, animation=0.01)
    client.do("/orientation", orientation="LANDSCAPE")
    assert client.get("/appium/settings").json()["value"]["animationCoolOffTimeout"] == 0


def test_the_list_of_screens_is_passed_on_and_is_no_step(proxy, store, monkeypatch):
    screens = [{"displayId": 1, "isMain": True}]
    table = dispatch.ROUTES.table
    monkeypatch.setitem(
        table, "GET /wda/screens", replace(table["GET /wda/screen"], handle=lambda _: screens)
    )
    client = Raw(proxy)
    assert client.get("/wda/screens").json()["value"] == screens
    client.end()
    assert not recorded(store, proxy.sessions[0])

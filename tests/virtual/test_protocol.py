"""The phone answers as WebDriverAgent does."""

import base64
import io
import json
import socket
from xml.etree import ElementTree

import pytest
from PIL import Image

from lab.virtual.elements import Box, Element
from lab.virtual.wda import alert_routes

SETTINGS, GALLERY = "com.apple.Preferences", "dev.simlab.gallery"
KEY_LEFT_DOWN = {"type": "key", "id": "keys", "actions": [{"type": "keyDown", "value": "a"}]}


def test_it_says_that_it_is_a_virtual_simulator(phone):
    status = phone.client.status()
    assert status["ios"]["simulatorVersion"]
    assert (status["simlab"]["virtual"], status["simlab"]["rehearsal"]) == (True, False)
    assert phone.client.device_info()["isSimulator"] is True


def test_a_rehearsal_device_gives_no_simulator_signal(serve):
    phone = serve(as_device=True)
    status = phone.get("/status")
    assert "simulatorVersion" not in status["ios"]
    assert status["simlab"]["rehearsal"] is True
    assert phone.get("/wda/device/info")["isSimulator"] is False


def test_even_an_invalid_new_session_ends_the_old_one(phone):
    phone.open()
    assert phone.error("POST", "/session", {}) == (500, "session not created")
    assert phone.error("GET", f"{phone.session}/source") == (404, "invalid session id")


def test_appium_style_capabilities_launch_the_app_with_its_arguments(phone):
    wanted = {"appium:bundleId": GALLERY, "arguments": ["-fast"], "environment": {"STAGE": "test"}}
    created = phone.post(
        "/session", capabilities={"firstMatch": [wanted | {"initialUrl": "gallery://environment"}]}
    )
    assert {"-fast", "STAGE", "test"} <= set(phone.texts())
    phone.request("DELETE", f"/session/{created['sessionId']}/")
    assert phone.state["apps"][GALLERY]["running"] is False


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("POST", "/wda/tap/0", {"x": 1, "y": 1}, (404, "unknown command")),
        ("POST", "/wda/homescreen", {}, (404, "unknown command")),
        ("POST", "/wda/tap", {"x": 1}, (400, "invalid argument")),
        ("POST", "/wda/tap", b'{"x": NaN, "y": 1}', (400, "invalid argument")),
        ("POST", "/wda/keys", {"value": ["x" * 30_000]}, (400, "invalid argument")),
        ("POST", "/wda/keys", {"value": "no list"}, (500, "unknown error")),
        ("POST", "/wda/pressButton?name=home", {}, (400, "invalid argument")),
        ("POST", "/actions", {"actions": [KEY_LEFT_DOWN]}, (500, "unknown error")),
        ("POST", "/wda/pressButton", {"name": "volumeUp"}, (500, "unknown error")),
        ("POST", "/wda/apps/launch", {"bundleId": "no.such.app"}, (400, "invalid argument")),
        ("POST", "/element", {"using": "name", "value": "Nope"}, (404, "no such element")),
        ("POST", "/element", b"not json", (400, "invalid argument")),
        ("GET", "/element/active", None, (404, "no such element")),
        ("GET", "/element/123/rect", None, (404, "stale element reference")),
        ("GET", "/alert/text", None, (404, "no such alert")),
        ("POST", "/orientation", {"orientation": "LANDSCAPE"}, (500, "unknown error")),
        ("POST", "/actions", {"actions": [{"type": "pointer", "actions": []}]}, (500, "unknown error")),
    ],
)
def test_errors_have_wdas_codes(phone, method, path, body, expected):
    phone.open(SETTINGS)
    status, value = phone.request(method, phone.session + path, body)
    assert (status, value["error"]) == expected
    assert value["traceback"] == ""


def test_requests_from_web_pages_and_rebound_names_do_nothing(phone):
    assert phone.request("POST", "/wda/lock", headers={"Origin": "http://example.com"})[0] == 403
    assert phone.request("POST", "/wda/lock", headers={"Host": "example.com"})[0] == 421
    assert phone.request("POST", "/wda/lock", headers={"Host": "127.0.0.1.example.com"})[0] == 421
    assert phone.request("POST", "/wda/lock", headers={"Content-Length": "2000000"})[0] == 413
    assert phone.state["clean"] is True


def test_a_request_that_is_cut_short_does_nothing(phone, server):
    phone.open(SETTINGS)
    with socket.create_connection(server.server_address) as client:
        client.sendall(
            f'POST {phone.session}/wda/tap HTTP/1.1\r\nContent-Length: 20\r\n\r\n{{"x": 1'.encode()
        )
        client.shutdown(socket.SHUT_WR)
        assert client.recv(100) == b""
    assert phone.state["log"][-1]["command"] == "launch"


def test_only_a_launch_gives_an_app_its_arguments(phone):
    phone.open()
    phone.post(f"{phone.session}/wda/apps/activate", bundleId=GALLERY, arguments=["-fast"])
    assert not phone.get("/wda/activeAppInfo")["processArguments"]["args"]


def test_both_source_formats_hold_the_same_tree_whatever_was_typed(phone):
    typed = "a<b>&\"c' \u202e😀"
    phone.open(SETTINGS)(label="Find").set_text(typed)
    xml = ElementTree.fromstring(phone.get("/source?scope=AppiumAUT"))
    assert xml.tag == "AppiumAUT"
    assert xml[0].get("bundleId") == SETTINGS
    from_xml = [(e.tag, e.get("name"), e.get("value"), int(e.get("y"))) for e in xml[0].iter()]
    from_json = [
        ("XCUIElementType" + n["type"], n["name"], n["value"], n["rect"]["y"]) for n in phone.nodes()
    ]
    assert from_xml == from_json
    assert typed in [value for _, _, value, _ in from_xml]


def test_json_nodes_have_the_keys_of_a_real_source(phone, shared):
    real = json.loads((shared / "data/trees/averi-pin-login.json").read_bytes())["value"]
    assert set(real) <= set(phone.nodes()[0])


def test_attributes_can_be_excluded(phone):
    assert " visible=" not in phone.get("/source?excluded_attributes=visible")
    assert "isVisible" not in phone.get("/source?format=json&excluded_attributes=visible")


def test_a_deep_tree_is_cut_at_the_snapshot_depth(phone):
    client = phone.gallery("deep-tree")
    labels = [node["label"] for node in phone.nodes()]
    assert len(labels) > 10_000
    assert "Buried" not in labels
    client.appium_settings({"snapshotMaxDepth": 100, "noSuchSetting": 1})
    assert "Buried" in phone.texts()


def test_an_element_outlives_a_redraw_but_not_its_page(phone):
    client = phone.open(SETTINGS)
    general = phone.element("General")
    before = phone.get(f"{general}/rect")["y"]
    client.swipe(200, 500, 200, 480)
    assert phone.get(f"{general}/rect")["y"] == before - 20
    phone.post(f"{general}/click")
    assert phone.error("GET", f"{general}/rect") == (404, "stale element reference")


def test_clicking_an_element_below_the_screen_scrolls_to_it(phone):
    phone.open(SETTINGS)
    developer = phone.element("Developer")
    assert phone.get(f"{developer}/displayed") is False
    phone.post(f"{developer}/click")
    assert "Dark Appearance" in phone.texts()


@pytest.mark.parametrize(
    "body", [{"name": "Developer"}, {"predicateString": "label == 'Developer'"}, {"direction": "down"}]
)
def test_scroll_reaches_a_row_by_name_predicate_or_direction(phone, body):
    phone.open(SETTINGS)
    phone.post(f"{phone.session}/wda/scroll", **body)
    assert "Developer" in phone.texts()


def test_a_system_alert_belongs_to_springboard_and_a_pinned_session_misses_it(phone):
    client = phone.open(bundleId=GALLERY)
    phone.tap("Alerts", "Request Location")

    def alerts(path):
        return [node for node in phone.nodes(f"{path}/source?format=json") if node["type"] == "Alert"]

    assert alerts("") and not alerts(phone.session)
    assert phone.get("/wda/activeAppInfo")["bundleId"] == "com.apple.springboard"
    client.appium_settings({"respectSystemAlerts": True})
    assert alerts(phone.session)
    assert client.alert.buttons() == ["Allow Once", "Allow While Using App", "Don’t Allow"]
    assert phone.error("POST", "/alert/accept", {"name": "Don't Allow"})[0] == 400
    client.alert.accept()  # The last button, as in WDA.
    assert phone.state["permissions"] == {GALLERY: {"location": False}}


@pytest.mark.parametrize(
    ("button", "answer", "result"),
    [("Show Alert", "accept", "Save"), ("Show Alert", "dismiss", "Cancel"), ("Show Sheet", "accept", "Copy")],
)
def test_unnamed_answers_pick_wdas_button(phone, button, answer, result):
    phone.gallery("alerts")
    phone.tap(button)
    phone.post(f"/alert/{answer}")
    assert phone.data["Result"] == result


def test_text_typed_into_an_alert_replaces_what_its_field_held(phone):
    phone.gallery("alerts")
    phone.tap("Show Prompt")
    for part in ("ab", "c"):
        phone.post(f"{phone.session}/alert/text", value=part)
    phone.post("/alert/accept")
    assert phone.data["Result"] == "c"


def test_an_alert_with_no_field_takes_no_text(phone):
    phone.gallery("alerts")
    phone.tap("Show Alert")
    assert phone.error("POST", f"{phone.session}/alert/text", {"value": "a"}) == (
        500,
        "unsupported operation",
    )


def test_the_default_application_hides_system_alerts_but_only_inside_the_session(phone):
    client = phone.gallery("alerts")
    phone.tap("Request Location")
    client.appium_settings({"respectSystemAlerts": True, "defaultActiveApplication": GALLERY})
    assert phone.get(f"{phone.session}/wda/activeAppInfo")["bundleId"] == GALLERY
    assert phone.get("/wda/activeAppInfo")["bundleId"] == "com.apple.springboard"


def test_the_active_element_is_stale_once_the_keyboard_has_moved_on(phone):
    phone.gallery("text-input")
    phone.tap("Nickname")
    active = phone.get(f"{phone.session}/element/active")["ELEMENT"]
    phone.tap("Plain")
    assert phone.error("GET", f"{phone.session}/element/{active}/rect") == (404, "stale element reference")
    phone.element(f'UID == "{active}"', using="predicate string")
    assert phone.get(f"{phone.session}/element/{active}/attribute/label") == "Nickname"


def test_a_full_element_reference_has_wdas_fields(phone):
    fields = "name,text,displayed,attribute/name,value"
    phone.open(SETTINGS).appium_settings(
        {"shouldUseCompactResponses": False, "elementResponseAttributes": fields}
    )
    found = phone.post(f"{phone.session}/element", using="class name", value="XCUIElementTypeApplication")
    assert list(found.values())[2:] == ["XCUIElementTypeApplication", "Settings", True, "Settings"]


def test_a_health_check_presses_home(phone):
    phone.open(SETTINGS).healthcheck()
    assert phone.state["front"] == "com.apple.springboard"


def test_a_scroll_goes_by_its_direction_before_its_predicate(phone):
    phone.open(SETTINGS)
    phone.post(f"{phone.session}/wda/scroll", direction="up", predicateString="label == 'Developer'")
    assert "Developer" not in phone.texts()


def test_a_locked_phone_takes_no_taps(phone):
    client = phone.open(SETTINGS)
    client.lock()
    client.tap(200, 230)
    assert client.locked()
    client.unlock()
    assert phone.state["apps"][SETTINGS]["page"] == "Settings"


def test_a_background_app_resumes_and_a_terminated_one_restarts(phone):
    client = phone.open(SETTINGS)
    phone.tap("General")
    client.home()
    assert client.app_state(SETTINGS).value == 3
    phone.tap("Settings")
    assert "About" in phone.texts()
    client.app_terminate(SETTINGS)
    assert client.app_state(SETTINGS).value == 1
    client.app_launch(SETTINGS)
    assert "About" not in phone.texts()


def test_the_pasteboard_holds_what_was_set(phone):
    phone.open().set_clipboard("héllo")
    assert base64.b64decode(phone.post("/wda/getPasteboard")).decode() == "héllo"


@pytest.mark.parametrize(("model", "scale"), [("standard", 2), ("pro", 3), ("max", 3), ("compact", 2)])
def test_screenshots_are_points_times_scale_in_both_orientations(phone, model, scale):
    phone.post("/simlab/reset", model=model)
    client = phone.gallery("rotation")
    width, height = client.window_size()
    assert client.screenshot().size == (width * scale, height * scale)
    client.orientation = "LANDSCAPE"
    assert client.screenshot().size == (height * scale, width * scale)
    phone.tap("Corner")
    assert phone.data["Result"] == "Corner"


def test_an_elements_screenshot_is_that_part_of_the_screen(phone):
    client = phone.open(SETTINGS)
    general = phone.element("General")
    x, y, width, height = (2 * points for points in phone.get(f"{general}/rect").values())
    part = Image.open(io.BytesIO(base64.b64decode(phone.get(f"{general}/screenshot"))))
    assert part.tobytes() == client.screenshot().crop((x, y, x + width, y + height)).tobytes()


def test_an_elements_screenshot_has_two_routes(phone):
    phone.gallery("alerts")
    element = phone.element("Show Alert")
    png = phone.get(element.replace("/element/", "/screenshot/"))
    assert png == phone.get(f"{element}/screenshot") != phone.get("/screenshot")


def test_an_alerts_text_has_its_text_views_but_not_its_buttons(phone, monkeypatch):
    box = Box(0, 0, 10, 10)
    button = Element("Button", box, "OK", children=[Element("StaticText", box, "OK")])
    parts = [Element("StaticText", box, "Terms"), Element("TextView", box, value="Read them."), button]
    monkeypatch.setattr(alert_routes, "open_alert", lambda _: Element("Alert", box, children=parts))
    assert phone.get("/alert/text") == "Terms\nRead them."


@pytest.mark.parametrize("answer", ["accept", "dismiss"])
def test_of_two_alert_buttons_with_one_name_the_first_is_pressed(phone, monkeypatch, answer):
    def with_twin_buttons(device):
        alert = open_alert(device)
        buttons = [Element("Button", button.box, "Same") for button in alert.find("Button")]
        return Element("Alert", alert.box, children=buttons)

    phone.gallery("alerts")
    phone.tap("Show Alert")
    open_alert = alert_routes.open_alert
    monkeypatch.setattr(alert_routes, "open_alert", with_twin_buttons)
    phone.post(f"/alert/{answer}", name="Same")
    assert phone.data["Result"] == "Cancel"


def test_a_wheel_turns_before_its_value_is_compared(phone):
    phone.gallery("controls")
    wheel = phone.element("XCUIElementTypePickerWheel", using="class name")
    shown, select = phone.get(f"{wheel}/text"), wheel.replace("/element/", "/wda/pickerwheel/") + "/select"
    body = {"order": "next", "offset": 0.15, "value": shown, "maxAttempts": 1}
    assert phone.error("POST", select, body) == (400, "invalid element state")
    assert phone.get(f"{wheel}/text") != shown
    phone.post(select, **body | {"order": "previous"})
    assert phone.data["Hour"] == shown


@pytest.mark.parametrize(("respects", "seen"), [(False, GALLERY), (True, "com.apple.springboard")])
def test_a_pinned_session_sees_a_banner_only_if_it_respects_system_alerts(phone, respects, seen):
    phone.open(bundleId=GALLERY).appium_settings({"respectSystemAlerts": respects})
    phone.post("/simlab/notify", bundleId="com.apple.Passbook", text="Payment received", seconds=60)
    assert phone.get(f"{phone.session}/wda/activeAppInfo")["bundleId"] == seen
    assert ("Payment received" in phone.get(f"{phone.session}/source")) is respects

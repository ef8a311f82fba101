"""Reset, determinism, drift and the other control routes."""

import base64
import io
import zlib

import pytest
from PIL import Image, ImageStat

from lab.screens.springboard import find_banner
from lab.screens.tree import parse_source
from lab.virtual.app import AppInfo, Touch, View
from lab.virtual.cache import ByteCache
from lab.virtual.draw.marks import Bitmap
from lab.virtual.draw.paint import paint
from lab.virtual.elements import Box, Element

SETTINGS, GALLERY = "com.apple.Preferences", "dev.simlab.gallery"


def test_a_reset_undoes_everything(phone):
    fresh = phone.state, phone.get("/screenshot")
    client = phone.gallery("people")
    phone.tap("Delete")
    client.orientation = "LANDSCAPE"
    client.set_clipboard("x")
    phone.post("/simlab/permission", bundleId=GALLERY, service="location", grant=True)
    phone.post("/simlab/install", bundleId="dev.simlab.counter")
    phone.post("/simlab/device", appearance="dark", latitude=1, longitude=2, cleanStatusBar=True)
    phone.post("/simlab/notify", bundleId=SETTINGS, text="Hello")
    client.lock()
    assert phone.state["clean"] is False
    assert phone.post("/simlab/reset") == {"clean": True}
    assert (phone.state, phone.get("/screenshot")) == fresh
    assert phone.error("GET", phone.session) == (404, "invalid session id")


def test_start_up_options_are_what_a_reset_returns_to(serve):
    phone = serve(model="compact", drift={"rename": {"General": "Basics"}})
    phone.post("/simlab/reset", model="max", drift={})
    phone.post("/simlab/reset", seed=4)
    phone.open(SETTINGS)
    assert (phone.state["model"], phone.state["seed"]) == ("compact", 4)
    assert "Basics" in phone.texts()


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"model": "tablet"}, "standard"),
        ({"sead": 1}, "sead"),
        ({"latency": {"sauce": 1}}, "source"),
        ({"faults": ["hang:nth=two"]}, "nth=two"),
        ({"drift": {"remove": "General"}}, "list"),
        (b"{", "JSON"),
    ],
)
def test_a_bad_reset_names_the_cause_and_changes_nothing(phone, body, named):
    phone.open(SETTINGS)
    status, error = phone.request("POST", "/simlab/reset", body)
    assert status == 400 and named in error["message"]
    assert phone.state["front"] == SETTINGS


def test_one_seed_gives_the_same_bytes_on_a_used_phone_and_a_new_one(phone, serve):
    def film(wire, seed):
        wire.post("/simlab/reset", seed=seed)
        wire.open("com.apple.MobileAddressBook")
        wire.tap("Ada Park")
        return [wire.get(path) for path in ("/source", "/source?format=json", "/screenshot")]

    other = film(phone, 8)
    assert film(phone, 7) == film(serve(), 7) != other


def test_a_frame_joined_from_cached_strips_is_a_valid_png_of_the_whole_picture(phone, server):
    phone.gallery("alerts")
    phone.get("/screenshot")
    phone.tap("Show Prompt")
    png = base64.b64decode(phone.get("/screenshot"))
    screen = server.phone.screen()
    whole = paint((*screen.view.marks, *screen.overlay.marks), screen.view.root.box, 2)
    assert Image.open(io.BytesIO(png)).tobytes() == whole.tobytes()
    assert len(zlib.decompress(png[41:-16])) == whole.height * (whole.width * 3 + 1)  # Checks the checksum.


def test_the_cache_drops_its_oldest_entries():
    cache = ByteCache(25)
    for key in "abac":
        cache.get(key, lambda: b"12345", key_size=5)
    assert list(cache.entries) == ["a", "c"]


def test_the_dark_appearance_is_dark(phone):
    client = phone.open(SETTINGS)
    light = ImageStat.Stat(client.screenshot()).mean[0]
    phone.post("/simlab/device", appearance="dark")
    assert ImageStat.Stat(client.screenshot()).mean[0] < 50 < 200 < light


def test_with_animation_a_screen_slides_in(phone):
    phone.post("/simlab/reset", animation=600)
    client = phone.open(SETTINGS)
    phone.tap("General")
    assert client(label="About").bounds.x > 200
    assert phone.get("/simlab/idle") is False


def test_an_app_is_missing_until_it_is_installed(phone):
    client = phone.open()
    assert not client(label="Counter").exists
    phone.post("/simlab/install", bundleId="dev.simlab.counter", version="2.1")
    phone.tap("Counter", "Increment")
    assert phone.state["versions"]["dev.simlab.counter"] == "2.1"
    assert phone.data == {"Count": 1}


def test_a_granted_permission_raises_no_alert_and_the_app_sees_the_location(phone):
    client = phone.gallery("alerts")
    phone.post("/simlab/permission", bundleId=GALLERY, service="location", grant=True)
    phone.post("/simlab/device", latitude=51.5, longitude=-0.12)
    phone.tap("Request Location")
    assert not client.alert.exists
    assert "51.5000, -0.1200" in phone.texts()


def test_a_banner_takes_the_tap_meant_for_what_lies_beneath(phone):
    phone.gallery("people")
    phone.post("/simlab/notify", bundleId="com.apple.Passbook", text="Payment received")
    phone.client.click(30, 80)
    assert phone.state["front"] == "com.apple.Passbook"


def test_under_a_banner_the_tree_is_springboards_unless_the_app_is_asked_for(phone):
    client = phone.gallery("people")
    phone.post("/simlab/notify", bundleId="com.apple.Passbook", text="Payment received")
    client.click(200, 700)

    tree = parse_source(client.source())
    assert find_banner(tree).over == phone.state["front"] == "dev.simlab.gallery"
    assert "Ada Park" not in tree.texts()
    client.appium_settings({"defaultActiveApplication": "dev.simlab.gallery"})
    source = phone.get(f"{phone.session}/source")  # The client's own call names no session.
    assert "Ada Park" in source and "Payment" not in source
    client.appium_settings({"defaultActiveApplication": "auto"})
    phone.post("/simlab/notify", bundleId="com.apple.Passbook", text="Gone at once", seconds=0)
    assert "Ada Park" in client.source()


def test_drift_changes_the_rows_and_each_button_keeps_its_row(phone):
    phone.gallery("people")
    before = phone.texts()[1:]
    drift = {"reorder": True, "insert": ["Advert"], "remove": ["Phil Chen"], "rename": {"Delete": "Remove"}}
    phone.post("/simlab/reset", drift=drift)
    client = phone.gallery("people")
    after = phone.texts()[1:]
    assert set(before) ^ set(after) == {"Advert", "Phil Chen"}
    people = [name for name in after if name != "Advert"]
    assert people != [name for name in before if name in people]
    client(label="Remove").click()
    assert set(before) - set(phone.data["people"]) == {people[0]}


def test_drift_can_start_a_list_scrolled(phone):
    phone.post("/simlab/reset", drift={"scroll": 480})
    phone.gallery("long-list")
    assert phone.texts()[1] == "Row 11"


class Poster:
    """An app that is only a picture and a tree, as a recorded one would be."""

    info = AppInfo("dev.example.poster", "Poster")

    def __init__(self, png):
        self.png, self.box = png, Box(0, 0, 402, 874)

    def reset(self, device):
        self.taps = 0

    def launch(self, launch):
        pass

    def view(self):
        button = Element("Button", Box(10, 100, 80, 40), "Buy")
        return View(Element("Application", self.box, children=[button]), (Bitmap(self.box, self.png),))

    def handle(self, event):
        self.taps += isinstance(event, Touch)

    def state(self):
        return {"data": self.taps}


def test_any_app_that_meets_the_protocol_is_served(serve):
    png = io.BytesIO()
    Image.new("RGB", (804, 1748), "red").save(png, "PNG")
    phone = serve(apps=[Poster(png.getvalue())], faults=["rating:route=tap,nth=2"])
    client = phone.open()
    phone.tap("Poster")
    assert base64.b64decode(phone.get("/screenshot")) == png.getvalue()
    phone.tap("Buy")
    assert phone.data == 1
    assert client.screenshot().getpixel((5, 900)) == (184, 0, 0)  # Shaded by the alert.

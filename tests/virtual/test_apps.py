"""The built-in apps do their jobs."""

import json
import random

import pytest

from lab.virtual import network
from lab.virtual.app import Keys, Touch
from lab.virtual.apps.catalogue import built_in_apps
from lab.virtual.options import Setup
from lab.virtual.phone import Phone

SIGN_IN, GALLERY = "dev.simlab.signin", "dev.simlab.gallery"


def test_contacts_can_be_searched_edited_and_deleted(phone):
    client = phone.open("com.apple.MobileAddressBook")
    assert len(phone.data["contacts"]) == 300
    client(label="Search").set_text("phil")
    assert not client(label="Ada Park").exists
    phone.tap("Phil Chen", "Edit")
    client(label="Last name").set_text("g")
    phone.tap("Done")
    assert {"Phil Cheng", "phil.chen@example.com"} <= set(phone.texts())
    phone.tap("Delete Contact")
    assert len(phone.data["contacts"]) == 300
    client.alert.click("Delete Contact")
    left = {contact["email"] for contact in phone.data["contacts"]}
    assert "philip.chen@example.com" in left and "phil.chen@example.com" not in left


def test_a_new_note_is_listed_by_its_first_line(phone):
    client = phone.open("com.apple.mobilenotes")
    phone.tap("New Note")
    client(type="TextView").set_text("Plan\nStep one")
    phone.tap("Done")
    assert {"Plan", "Step one", "4 Notes"} <= set(phone.texts())


def test_a_message_is_sent_and_a_link_opens_wallet(phone):
    client = phone.open("com.apple.MobileSMS")
    phone.tap("Example Bank")
    client(label="Message").set_text("Thanks")
    phone.tap("Send")
    assert phone.data["sent"] == [{"to": "Example Bank", "text": "Thanks"}]
    phone.tap("View in Wallet")
    assert client.app_current()["bundleId"] == "com.apple.Passbook"
    assert "4111 1111 1111 1111" in phone.texts()


def sign_in(phone, password, delay):
    client = phone.open(bundleId=SIGN_IN, environment={"SIGNIN_DELAY": delay})
    client(label="Email").set_text("ada@example.com")
    client(label="Password").set_text(password + "\n")
    return client


def test_a_sign_in_survives_a_relaunch_but_not_a_reset(phone):
    sign_in(phone, "correct-horse-battery", "0.05")(label="Welcome").get(timeout=30)
    assert "correct-horse" not in json.dumps(phone.state)
    phone.open(bundleId=SIGN_IN)
    assert "Welcome" in phone.texts()
    phone.post("/simlab/reset")
    phone.open(SIGN_IN)
    assert "Welcome" not in phone.texts()


def test_a_wrong_password_is_refused(phone):
    assert "incorrect" in sign_in(phone, "wrong", "0").alert.text
    assert phone.state["keychain"] == {}


def test_the_phone_is_not_idle_while_an_answer_is_due(phone):
    assert phone.get("/simlab/idle") is True
    phone.open(bundleId=GALLERY, environment={"GALLERY_DELAY": "600"})
    phone.tap("Slow Screen")
    assert phone.get("/screenshot") == phone.get("/screenshot")
    assert phone.get("/simlab/idle") is False


def test_the_hint_echoes_the_password_in_three_forms(phone):
    phone.open(SIGN_IN)(label="Password").set_text("swordfish")
    phone.tap("Show Password Hint")
    assert {"You typed swordfish", "In capitals: SWORDFISH", "It starts swordf…"} <= set(phone.texts())


def test_the_crash_needs_its_whole_path_and_leaves_a_report(phone):
    phone.open(bundleId=GALLERY)
    phone.tap("Advanced", "Storage", "Rebuild")
    assert "Index rebuilt" in phone.get(f"{phone.session}/source")
    phone.post(f"{phone.element('Compress Index')}/click")
    assert phone.state["front"] == GALLERY
    phone.tap("Rebuild")
    status, error = phone.request("GET", f"{phone.session}/source")
    assert status == 400 and "possibly crashed" in error["message"]
    assert phone.state["front"] == "com.apple.springboard"
    assert "Index out of range" in phone.get(f"/simlab/logs?bundleId={GALLERY}")["crash"]


def test_an_answer_that_dribbles_does_not_hold_the_phone(serve, monkeypatch):
    monkeypatch.setattr(network, "TIMEOUT", 0.3)
    slow = serve(faults=["dribble:route=source,seconds=200"])

    with pytest.raises(network.NetworkError, match="timed out"):
        network.fetch(Phone(Setup(), []).device, "GET", f"{slow.url}/source")


# Not Clinic: it makes real requests, which random input must not aim.
OFFLINE_APPS = [app.info for app in built_in_apps() if type(app).__module__.startswith("lab.virtual.apps.")]


@pytest.mark.parametrize("app", [info.bundle_id for info in OFFLINE_APPS if info.preinstalled])
def test_random_input_never_breaks_an_app(app):
    phone, dice = Phone(Setup(), built_in_apps()), random.Random(app)
    for step in range(300):
        if step % 30 == 0:
            phone.terminate(app)
        phone.activate(app)
        screen = phone.screen()
        elements = [e for e in (screen.alert or screen.view.root).walk() if e.accessible and e.visible]
        at = dice.choice([e for e in elements if e.kind != "Key"]).box.centre
        kind = dice.choice(["tap"] * 5 + ["double", "hold", "drag"])
        to = at._replace(x=at.x - dice.randrange(200), y=at.y - dice.randrange(-99, 99))
        phone.send(Touch(kind, at, to if kind == "drag" else at))
        if screen.view.focus:
            phone.send(Keys(dice.choice(["a", " ", "\n", "\b" * 9, "wallet://cards"])))
    assert json.dumps(phone.state())

"""No picture is kept that its tree does not describe, and a session carries on past a banner."""

import io
import json

import httpx
import pytest
from PIL import Image

from lab.drivers.wda.client import Wda
from lab.errors import StepFailed
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets
from lab.screens.springboard import SPRINGBOARD
from lab.screens.tree import parse_source
from lab.session.observing.view import View
from lab.tasks.actions import Tap, Type
from lab.tasks.checks import Absent
from tests.privacy.test_trees import CARD, node, screen
from tests.support.phones import live_session, task_of
from tests.support.timing import set_timing

MESSAGES, SIGN_IN, KEY = "com.apple.MobileSMS", "dev.simlab.signin", b"a key for the tests"
RED, BLACK = (255, 0, 0), (0, 0, 0)


def notify(virtual, seconds, text="Your order is on its way"):
    httpx.post(f"{virtual.url}/simlab/notify", json={"bundleId": SIGN_IN, "text": text, "seconds": seconds})


def colour_at(png, x, y):
    image = Image.open(io.BytesIO(png)).convert("RGB")
    scale = image.width / (400 if image.width == 400 else 402)
    return image.getpixel((x * scale, y * scale))


@pytest.fixture
def old_runner(monkeypatch):
    """It accepts `defaultActiveApplication`, and goes on as before."""
    configure = Wda.configure
    monkeypatch.setattr(
        Wda, "configure", lambda wda, given: "defaultActiveApplication" in given or configure(wda, given)
    )


def test_under_a_banner_the_app_is_read_and_both_are_masked(virtual, store):
    with live_session(task_of(app=MESSAGES, apps=[MESSAGES]), virtual.url, store) as session:
        session.act(Tap(target="Maya Novak"))
        notify(virtual, 60, "Your Shop code is 482913")
        seen = session.look(read_tree=True)
        settings = httpx.get(f"{virtual.url}/session/{virtual.dispatcher.runner.session.id}/appium/settings")

    card, banner = (next(e for e in seen.screen.elements if kind in e.label) for kind in ("[card:", "[code:"))
    assert seen.screen.app == MESSAGES and "482913" not in seen.capture.tree
    assert {colour_at(seen.capture.png, *each.rect.center) for each in (card, banner)} == {BLACK}
    assert settings.json()["value"]["defaultActiveApplication"] == "auto"


def test_typing_goes_on_under_a_banner(virtual, store):
    with live_session(task_of(app=SIGN_IN), virtual.url, store) as session:
        notify(virtual, 60)
        session.look(read_tree=True)
        session.act(Type(into="Email", text="ada"))

    assert virtual.phone.apps[SIGN_IN].drafts["Email"] == "ada"


def test_a_target_under_a_banner_is_waited_for_beyond_the_timeout(virtual, store):
    with live_session("timeout: 0", virtual.url, store) as session:
        session.act(Tap(target="General"))
        notify(virtual, 1)
        session.look(read_tree=True)
        after = session.act(Tap(target={"label": "Settings", "role": "button"})).observation

    assert after.screen.title == "Settings"


def test_an_old_runner_outwaits_the_banner_and_keeps_nothing_of_it(virtual, store, old_runner):
    with live_session(task_of(app=MESSAGES, apps=[MESSAGES], timeout=0), virtual.url, store) as session:
        before = session.look()
        notify(virtual, 0.7)
        seen = session.look(read_tree=True)

    assert (seen.capture.digest, seen.capture.png) == (before.capture.digest, before.capture.png)


def test_a_banner_that_stays_on_an_old_runner_proves_no_absence(virtual, store, old_runner, monkeypatch):
    set_timing(monkeypatch, banner=0.1, fresh=0)
    with live_session("timeout: 0", virtual.url, store) as session:
        notify(virtual, 60)
        with pytest.raises(StepFailed, match="notification banner"):
            session.act(Absent(target="General"))

    assert SPRINGBOARD not in store.database.column("SELECT app FROM screens")


@pytest.mark.parametrize("arrives", [True, False])
def test_a_banner_between_the_source_and_the_apps_id_misleads_no_one(arrives, virtual, store, monkeypatch):
    source, raced = Wda.source, []

    def racing(wda, light):
        read = source(wda).replace(" bundleId=", " other=")  # As an old WDA gives it.
        if not raced:
            raced.append(notify(virtual, 60 if arrives else 0))
        return read

    with live_session(task_of(app=MESSAGES, apps=[MESSAGES]), virtual.url, store) as session:
        notify(virtual, 0 if arrives else 60)
        monkeypatch.setattr(Wda, "source", racing)
        seen = session.look(read_tree=True)

    assert seen.screen.app == MESSAGES and "Maya Novak" in seen.capture.digest


def red_screen(width=400, height=800):
    encoded = io.BytesIO()
    Image.new("RGB", (width, height), RED).save(encoded, "PNG")
    return encoded.getvalue()


def test_the_real_banners_tree_never_gets_its_picture(shared):
    tree = parse_source((shared / "data/captures/mobium-springboard-banner-ios26.xml").read_text())

    capture = View(tree, red_screen(402, 874), Redactor(KEY)).observation.capture

    assert capture.png is None and "says nothing of the app" in capture.withheld


@pytest.mark.parametrize("secrets", [{}, {"pw": "Declared-Secret-1"}])
def test_on_a_phone_the_store_covers_pictures_and_banners_but_the_person_sees_pictures(secrets):
    tree = screen(
        node("Image", y=300, width=200, height=150),
        node("Image", y=500, width=44, height=44),
        node(y=600, label=CARD),
        node("Other", y=60, width=380, height=70, name="NotificationShortLookView", label="Mum: call me"),
    )
    view = View(tree, red_screen(), Redactor(KEY, Secrets(secrets), real_data=True))
    on_a_simulator = View(tree, red_screen(), Redactor(KEY)).observation.capture

    stored = view.observation.capture
    assert [colour_at(stored.png, 10, y) for y in (310, 510, 610, 70)] == [BLACK, RED, BLACK, BLACK]
    assert "call me" not in json.dumps([stored.tree, stored.digest])
    assert [colour_at(view.png_for_a_person, 10, y) for y in (310, 610)] == [RED, BLACK if secrets else RED]
    assert colour_at(on_a_simulator.png, 10, 310) == RED

"""Apps in a window and hosted views, where WDA's frames are not the screen's."""

import json

import pytest

from lab.agents.proxy.translate.scene import Scene
from lab.drivers import commands
from lab.drivers.driver import Declined, ElementGone
from lab.drivers.wda.client import Wda
from lab.screens.geometry import Point, Rect
from lab.screens.tree import parse_source
from lab.virtual.server import serving
from tests.drivers.test_driver import driving
from tests.proxy.stage import DOWN, UP, Raw, finger, message, move, proxying, sent
from tests.support.phones import GALLERY, app_data, run_task, task_of

SHEET_TOP = 30


def shifted(node, across, down):
    rect = node["rect"] | {"x": node["rect"]["x"] + across, "y": node["rect"]["y"] + down}
    return node | {"rect": rect, "children": [shifted(c, across, down) for c in node.get("children", [])]}


def reframe(monkeypatch, change):
    """Has every page source of the virtual phone pass through `change`, as JSON."""
    source = Wda.source
    monkeypatch.setattr(
        Wda, "source", lambda wda, **how: change(json.loads(parse_source(source(wda, **how)).to_json()))
    )


def host(monkeypatch, *, top=lambda: SHEET_TOP, outside=()):
    """Has WDA frame the app's first window as iOS frames a share sheet's content: from the sheet's corner."""

    def in_sheet(app):
        window, size = app["children"][0], app["rect"] | {"height": 800}
        content = [shifted(child, 0, -SHEET_TOP) for child in window["children"]]
        guest = {"type": "Other", "rect": size, "children": content}
        window["children"] = [*outside, {"type": "Other", "rect": size | {"y": top()}, "children": [guest]}]
        return app

    def from_sheet(wda, handle):
        rect = element_rect(wda, handle)
        return rect._replace(y=rect.y - SHEET_TOP)

    element_rect = Wda.element_rect
    monkeypatch.setattr(Wda, "element_rect", from_sheet)
    reframe(monkeypatch, in_sheet)


def node_of(driver, kind, label):
    return next(node for node in driver.read_tree().nodes if (node.type, node.label) == (kind, label))


def log_of(wda):
    return [entry["command"] for entry in wda.call("GET", "/simlab/state")["log"]]


@pytest.mark.fault("coordinate-space")
@pytest.mark.parametrize(
    "change",
    [lambda app: shifted(app, 0, 44), lambda app: app | {"rect": app["rect"] | {"height": 667}}],
    ids=["in a window", "scaled"],
)
def test_an_app_that_does_not_fill_the_screen_is_not_touched(monkeypatch, change):
    reframe(monkeypatch, change)  # As WDA does, the phone goes on measuring touches from the app's corner.
    with driving("people") as (driver, wda):
        button, before = node_of(driver, "Button", "Delete"), log_of(wda)
        point = button.rect.center
        driver.screenshot()
        for touch in (
            commands.Tap(point),
            commands.TapElement(button.type, button.name, button.rect, point),
            commands.DoubleTap(point),
            commands.LongPress(point, 0.5),
            commands.Stroke(point, Point(10, point.y)),
        ):
            with pytest.raises(Declined, match="does not fill the screen"):
                driver.send(touch)
        assert log_of(wda) == before


@pytest.mark.fault("coordinate-space")
def test_the_proxy_passes_on_no_gesture_for_an_app_in_a_window(monkeypatch, virtual, store):
    reframe(monkeypatch, lambda app: shifted(app, 0, 44))
    with proxying(virtual.url, store) as proxy:
        client = Raw(proxy, "people")
        point = client.centre("Delete", "Button", 1)
        assert "does not fill" in message(client.post("/actions", actions=finger(move(**point), DOWN, UP)))
        assert "does not fill" in message(client.post("/wda/tap", **point))
    assert not {"tap", "actions"} & set(sent(virtual))


def test_an_ordinary_app_costs_no_further_read(monkeypatch):
    with driving("text-input") as (driver, _):
        field = node_of(driver, "TextField", "Plain")
        driver.read_light_tree()
        driver.screenshot()
        for read in ("source", "screenshot"):
            monkeypatch.delattr(Wda, read)
        driver.send(commands.TapElement(field.type, field.name, field.rect, field.rect.center))
        assert driver.frame_of(driver.focus()) == field.rect


@pytest.mark.fault("coordinate-space")
def test_a_field_and_a_slider_in_a_hosted_view_take_their_values(monkeypatch, store):
    host(monkeypatch)
    steps = """steps:
      - open_url: gallery://text-input
      - type: {into: Plain, text: hello}
      - open_url: gallery://controls
      - set: {target: Volume, to: "0.8"}
    """
    with serving() as served:
        run_task(task_of(steps, app=GALLERY), served.url, store)
        assert (app_data(served).get("Plain"), app_data(served).get("Volume")) == ("hello", 80)


@pytest.mark.parametrize("light", [False, True])
def test_an_element_of_a_hosted_view_is_scrolled_to_and_tapped(monkeypatch, light):
    host(monkeypatch)
    with driving("text-input") as (driver, _):
        field = node_of(driver, "TextField", "Plain")
        if light:
            driver.read_light_tree()
        driver.send(commands.ScrollTo(field.type, 0, field.rect))
        driver.send(commands.TapElement(field.type, field.name, field.rect, field.rect.center))
        assert driver.frame_of(driver.focus()) == field.rect


@pytest.mark.fault("wrong-element")
def test_an_element_is_not_tapped_once_its_sheet_has_moved(monkeypatch):
    tops = [SHEET_TOP]
    host(monkeypatch, top=lambda: tops[-1])
    with driving("text-input") as (driver, _):
        field = node_of(driver, "TextField", "Plain")
        tops.append(SHEET_TOP + 20)
        with pytest.raises(ElementGone):
            driver.send(commands.TapElement(field.type, field.name, field.rect, field.rect.center))
        assert driver.focus() is None


@pytest.mark.fault("wrong-element")
def test_a_hosted_field_is_not_taken_for_one_outside_that_has_its_frame(monkeypatch):
    outside = []
    host(monkeypatch, outside=outside)
    with driving("text-input") as (driver, _):
        x, y, width, height = rect = node_of(driver, "TextField", "Plain").rect
        outside.append({"type": "TextField", "rect": Rect(x, y - SHEET_TOP, width, height)._asdict()})
        driver.send(commands.Tap(rect.center))
        with pytest.raises(Declined, match="cannot be told apart"):
            driver.frame_of(driver.focus())


@pytest.mark.fault("wrong-element")
def test_the_proxy_records_a_click_in_a_hosted_view_on_its_element(monkeypatch, virtual, store):
    def from_sheet(scene, path, body=None):
        value = ask(scene, path, body)
        return value | {"y": value["y"] - SHEET_TOP} if path.endswith("/rect") else value

    ask = Scene.ask
    monkeypatch.setattr(Scene, "ask", from_sheet)
    host(monkeypatch)
    with proxying(virtual.url, store) as proxy:
        client = Raw(proxy, "people")
        client.post(f"/element/{client.find('Delete', 'Button', 1)}/click")

    assert "Phil Chen" not in app_data(virtual)["people"]
    assert "Phil Chen" in store.steps(store.session("last").start.id)[-1].summary

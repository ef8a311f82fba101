"""An agent that sees only screenshots, and gives only points."""

import base64
import json
import sys
from io import BytesIO

import pytest
from PIL import Image

import simlab
from lab.agents.tools.catalogue import DEVICE_TOOLS
from lab.agents.tools.console import Console
from tests.agents.stub_models import DONE, calls, stub_model
from tests.support.needs import ROOT
from tests.support.phones import GALLERY, SETTINGS, app_data, live_session

TOOLS = {kind.tool_name.removeprefix("ios_"): kind for kind in DEVICE_TOOLS}


@pytest.fixture
def blind(virtual, store):
    """Calls a tool. `blind.at(label)` reads the middle of an element from the lab's own side."""
    with live_session(f"app: {GALLERY}\nobserve: screenshot", virtual.url, store) as session:
        console = Console(session)

        def call(tool, **arguments):
            return console.call(TOOLS[tool].called_with(arguments))

        def at(label, prefix=""):
            rect = [each for each in session.last_seen.screen.elements if each.label == label][-1].area
            return {f"{prefix}x": rect.x + rect.width / 2, f"{prefix}y": rect.y + rect.height / 2}

        call.at, call.session = at, session
        call("observe")
        yield call


def test_every_gesture_takes_points_and_returns_a_picture_and_no_text(blind, virtual):
    replies = [
        blind("tap", **blind.at("Gestures")),
        blind("tap", **blind.at("Double Tap Me"), double=True),
        blind("drag", **blind.at("Apple"), **blind.at("Cherry", "to_")),
        blind("swipe", **blind.at("Damson"), direction="left"),
        blind("tap", **blind.at("Delete")),
        blind("press_button", name="back"),
        blind("tap", **blind.at("Text Input")),
        blind("type", **blind.at("Nickname"), text="Adam"),
        blind("press_button", name="backspace"),
        blind("wait", seconds=30),
        blind("press_button", name="back"),
        blind("tap", **blind.at("Long List")),
        blind("scroll", **blind.at("Row 5"), direction="down"),
    ]

    assert [each.text for each in replies if not each.text.startswith("Done") or "\n" in each.text] == []
    assert {Image.open(BytesIO(each.png)).size for each in replies} == {(402, 874)}
    data = app_data(virtual)
    assert (data["Result"], data["Nickname"]) == ("Double tapped", "Ada")
    assert data["fruit"] == ["Banana", "Cherry", "Apple", "Elderberry"]
    assert '"Row 1"\n' not in blind.session.last_seen.capture.digest


def test_the_screens_text_cannot_be_asked_for(blind):
    replies = [
        blind("tap", target="People"),
        blind("find", text="Peo"),
        blind("read_text"),
        blind("screenshot", annotate_refs=True),
        blind("handle_alert", button="OK"),
    ]

    assert all(each.failed and "People" not in each.text for each in replies)


def test_a_model_is_offered_points_alone(run_agent, tmp_path):
    task = "goal: Open Camera\ncheck: [visible: Mirror Front Camera]"
    with simlab.phone(SETTINGS, db=tmp_path / "other.db") as phone:
        x, y, width, height = phone.screen.find("Camera")[0].rect
    with stub_model([calls("tap", x=x + width / 2, y=y + height / 2), DONE]) as server:
        session = run_agent(f"local:small,observe=screenshot,images=yes,url={server.url}", task)

    assert session.judgement.verdict == "passed"
    sent = json.dumps(server.requests[-1])
    assert ("Accessibility" in sent, '"target"' in sent, "ios_find" in sent) == (False, False, False)
    picture = sent.rpartition("base64,")[2].partition('"')[0]
    assert Image.open(BytesIO(base64.b64decode(picture))).size == (402, 874)


def test_pictures_and_points_in_python_are_in_one_unit(virtual, tmp_path):
    options = {"on": virtual.url, "db": tmp_path / "simlab.db"}
    with simlab.phone(SETTINGS, **options) as phone:
        x, y, width, height = phone.screen.find("Camera")[0].rect
    with simlab.phone(SETTINGS, observe="screenshot", **options) as phone:
        screen = phone.tap((x + width / 2, y + height / 2))

        assert Image.open(BytesIO(screen.png)).size == screen.size == (402, 874)
        for peek in (lambda: screen.digest, lambda: screen.elements, lambda: phone.sees("Grid")):
            with pytest.raises(simlab.BadInput, match="only screenshots"):
                peek()
    assert '"Grid"' in phone.recording.steps[-1].digest


def test_a_command_declares_what_it_spent(run_agent):
    script = f"{sys.executable} {ROOT}/examples/agents/pixels.py; echo SIMLAB_USAGE $0"
    usage = """'{"tokens": 1200, "cost": 0.25}'"""

    session = run_agent(f"command:sh -c '{script}' {usage},observe=screenshot", "goal: Look around")

    assert (session.tokens, session.cost) == (1200, 0.25)

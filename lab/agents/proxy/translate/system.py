"""Alerts, buttons, apps, links and the device's state."""

import base64

from lab.agents.proxy.settings import read_launch
from lab.agents.proxy.translate.scene import Scene, Translation
from lab.agents.proxy.wire import Command, Unrecordable
from lab.errors import BadInput, StepFailed
from lab.screens.chrome import find_chrome
from lab.tasks.actions import Answer, Clipboard, Open, OpenUrl, Press, SetDevice, Terminate
from lab.tasks.task import Launch

_BUTTONS = {
    "home": Press(button="home"),
    "volumeup": Press(button="volume_up"),
    "volumedown": Press(button="volume_down"),
}
_ORIENTATIONS = {
    "PORTRAIT": SetDevice(orientation="portrait"),
    "LANDSCAPE": SetDevice(orientation="landscape"),
}


def answer_alert(command: Command, scene: Scene) -> Translation:
    return Translation(alert_answer(scene, command.path.endswith("accept"), command.body.text("name", "")))


def alert_answer(scene: Scene, accept: bool, name: str = "") -> Answer:
    """With no name, WDA accepts an alert by its last button and a sheet by its first."""
    labels = scene.ask("/wda/alert/buttons")
    if not labels or (name and name not in labels):
        raise StepFailed("The alert has no such button. Nothing was sent.", code="no_match")
    screen = scene.look()
    if not screen.alert:
        screen = scene.session.look(read_tree=True).screen
    node = find_chrome(screen.tree).alert
    is_sheet = node is not None and node.type == "Sheet"
    return Answer(button=name or str(labels[0 if accept == is_sheet else -1]))


def home(command: Command, scene: Scene) -> Translation:
    return Translation(_BUTTONS["home"])


def press(command: Command, scene: Scene) -> Translation:
    action = _BUTTONS.get(command.body.text("name").lower())
    if action is None or "duration" in command.body:
        raise Unrecordable("The lab has short presses of home, volumeUp and volumeDown.")
    return Translation(action)


def launch(command: Command, scene: Scene) -> Translation:
    app, task = command.body.text("bundleId"), scene.session.task
    differs = read_launch(command.body) != (task.launch if app == task.app else Launch())
    caveat = "A replay starts the app with the session's arguments and environment, not this command's."
    return Translation(Open(app=app), caveat=caveat if differs and command.path.endswith("launch") else "")


def terminate(command: Command, scene: Scene) -> Translation:
    return Translation(Terminate(app=command.body.text("bundleId")))


def open_url(command: Command, scene: Scene) -> Translation:
    return Translation(OpenUrl(url=command.body.text("url"), app=command.body.text("bundleId", "") or None))


def rotate(command: Command, scene: Scene) -> Translation:
    action = _ORIENTATIONS.get(command.body.text("orientation").upper())
    if action is None:
        raise Unrecordable("The lab has the orientations PORTRAIT and LANDSCAPE.")
    return Translation(action)


def set_clipboard(command: Command, scene: Scene) -> Translation:
    if command.body.text("contentType", "plaintext").lower() != "plaintext":
        raise Unrecordable("The lab's clipboard holds plain text alone.")
    try:
        text = base64.b64decode(command.body.text("content")).decode()
    except ValueError:
        raise BadInput("'content' must be UTF-8 text in base64.") from None
    return Translation(Clipboard(text=text))


def read_clipboard(command: Command, scene: Scene) -> Translation:
    return Translation(Clipboard())

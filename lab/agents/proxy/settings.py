"""A client's capabilities and settings: which reach WDA, and which the lab keeps for itself."""

from dataclasses import dataclass, field
from typing import Any

from lab.agents.proxy.wire import Arguments, Unrecordable
from lab.drivers.wda.client import SETTINGS
from lab.errors import BadInput
from lab.screens.snapshots import SNAPSHOT_DEPTH
from lab.tasks.actions import OpenUrl
from lab.tasks.task import Launch

# These change neither what the lab sees nor which element a command reaches unseen.
_PASSED = {
    "animationCoolOffTimeout",
    "boundElementsByIndex",
    "elementResponseAttributes",
    "enforceCustomSnapshots",
    "includeCustomActionsInPageSource",
    "includeHittableInPageSource",
    "includeMinMaxValueInPageSource",
    "includeNativeAccessibilityElementInPageSource",
    "includeNativeFrameInPageSource",
    "keyboardAutocorrection",
    "keyboardPrediction",
    "limitXPathContextScope",
    "maxTypingFrequency",
    "mjpegFixOrientation",
    "mjpegScalingFactor",
    "mjpegServerFramerate",
    "mjpegServerScreenshotQuality",
    "reduceMotion",
    "shouldUseCompactResponses",
    "useClearTextShortcut",
    "useFirstMatch",
    "waitForIdleTimeout",
}
_BUTTON_PICKERS = ("acceptAlertButtonSelector", "dismissAlertButtonSelector", "autoClickAlertSelector")
_ALERT_ACTION = "defaultAlertAction"


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    passed: dict[str, Any]
    held: list[str]  # The names of those that stay as the lab has them.
    alert_action: str | None  # The lab does this itself, so that each answer is a step.


@dataclass(frozen=True, slots=True, kw_only=True)
class Opening:
    """What a new session asks for."""

    app: str = ""
    launch: Launch = field(default_factory=Launch)
    url: OpenUrl | None = None
    settings: Settings | None = None


def read_settings(given: Arguments) -> Settings:
    for name in _BUTTON_PICKERS:
        if given.values.get(name):
            raise Unrecordable(f"With {name}, WDA picks alert buttons unseen. Accept alerts by button name.")
    passed = {name: value for name, value in given.values.items() if name in _PASSED}
    if given.number("snapshotMaxDepth", 0) >= SNAPSHOT_DEPTH:
        passed["snapshotMaxDepth"] = given.values["snapshotMaxDepth"]
    held = [
        name
        for name, value in given.values.items()
        if name not in (*passed, _ALERT_ACTION) and value != SETTINGS.get(name)
    ]
    action = given.text(_ALERT_ACTION).lower() if _ALERT_ACTION in given else None
    return Settings(passed=passed, held=held, alert_action=action)


def read_opening(body: Arguments) -> Opening:
    if "capabilities" not in body:
        raise BadInput("'capabilities' is mandatory to create a new session.")
    given = body.nested("capabilities")
    merged = given.nested("alwaysMatch").values | next(iter(given.objects("firstMatch")), Arguments()).values
    wanted = Arguments({name.removeprefix("appium:"): value for name, value in merged.items()})
    # The lab settles every screen itself, so the idle wait that Appium always sends would only slow it.
    settings = (_PASSED - {"waitForIdleTimeout"}) | {_ALERT_ACTION}
    app, url = wanted.text("bundleId", ""), wanted.text("initialUrl", "")
    return Opening(
        app=app,
        launch=read_launch(wanted),
        url=OpenUrl(url=url, app=app or None) if url else None,
        settings=read_settings(Arguments({k: v for k, v in wanted.values.items() if k in settings})),
    )


def read_launch(given: Arguments) -> Launch:
    environment = {name: str(value) for name, value in given.nested("environment").values.items()}
    return Launch(arguments=tuple(map(str, given.items("arguments"))), environment=environment)

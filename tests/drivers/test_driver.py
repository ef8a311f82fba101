"""What the driver makes of WebDriverAgent's less obvious ways."""

import json
from contextlib import closing, contextmanager

import pytest

from lab.drivers import commands
from lab.drivers.driver import Declined, ElementGone
from lab.drivers.wda.client import Wda
from lab.drivers.wda.driver import WdaDriver
from lab.errors import OutcomeUnknown
from lab.virtual.server import serving
from tests.drivers.test_client import answering, ok
from tests.support.phones import GALLERY


@contextmanager
def driving(page, **options):
    with serving(**options) as served, closing(Wda(served.url)) as wda:
        driver = WdaDriver(wda, None)
        driver.open()
        driver.send(commands.OpenUrl(f"gallery://{page}", None))
        yield driver, wda


def reply(value):
    return ok(json.dumps({"value": value}).encode())


@pytest.mark.fault("false-pass")
def test_a_field_is_read_back_after_it_has_passed_the_keyboard_on():
    with driving("code-boxes") as (driver, _):
        first = next(node for node in driver.read_tree().nodes if node.type == "TextField")
        driver.send(commands.Tap(first.rect.center))
        handle = driver.focus()
        driver.send(commands.TypeText(handle, "4"))

        assert driver.focus() != handle
        assert driver.value_of(handle) == "4"
        driver.send(commands.Terminate(GALLERY))
        with pytest.raises(ElementGone):
            driver.value_of(handle)


def test_wda_waits_for_a_rotation_and_for_nothing_after_it():
    with driving("rotation", animation=0.01) as (driver, wda):
        driver.send(commands.Rotate("landscape"))

        assert wda.call("GET", "/orientation") == "LANDSCAPE"
        assert wda.call("GET", f"/session/{wda.session_id}/appium/settings")["animationCoolOffTimeout"] == 0


def test_a_session_turns_off_what_an_earlier_client_left_on():
    with answering(reply({"sessionId": "1"})) as (wda, _, _):
        wda.configure = (settings := {}).update
        wda.open_session()
    assert settings["includeHittableInPageSource"] is settings["enforceCustomSnapshots"] is False


@pytest.mark.parametrize(
    ("command", "error", "message", "outcome"),
    [
        (commands.TypeText("1", "a"), "invalid element state", "Error Domain=XCTest Code=1", OutcomeUnknown),
        (
            commands.ClearField("1"),
            "invalid element state",
            "Error Domain=com.facebook.WebDriverAgent Code=1",
            Declined,
        ),
        (commands.Launch("a.b"), "timeout", "It took 300 s.", OutcomeUnknown),
        (commands.Launch("a.b"), "invalid argument", "Error Domain=FBSOpenApplication Code=4", Declined),
    ],
)
def test_only_an_error_from_before_the_action_counts_as_declined(command, error, message, outcome):
    with answering(reply({"error": error, "message": message})) as (wda, _, _), pytest.raises(outcome):
        WdaDriver(wda, None).send(command)


def test_slow_typing_that_is_refused_part_way_does_not_claim_that_nothing_was_done():
    refusal = reply({"error": "invalid element state", "message": ""})
    with answering(reply(None), refusal) as (wda, _, _), pytest.raises(OutcomeUnknown, match="part of"):
        WdaDriver(wda, None).send(commands.TypeText(None, "ab", slowly=True))


def test_typing_no_text_slowly_sends_nothing():
    with answering() as (wda, received, _):
        WdaDriver(wda, None).send(commands.TypeText(None, "", slowly=True))
    assert not received


def test_a_clipboard_read_outlasts_wdas_wait_for_the_paste_prompt():
    with serving(faults=["hang:route=getPasteboard,seconds=1"]) as served, closing(Wda(served.url)) as wda:
        wda.open_session()
        wda.set_clipboard("copied")
        wda.timeout = 0.3
        assert wda.clipboard() == "copied"

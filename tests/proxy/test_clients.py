"""Real clients through the real command: one URL changes, and what they did replays."""

import json
import os
import subprocess
import sys

import pytest
from appium import webdriver
from appium.options.common import AppiumOptions
from appium.webdriver.common.appiumby import AppiumBy

from lab.virtual.server import serving
from tests.proxy.appium_server import appium_server
from tests.proxy.stage import PASSWORD, SIGN_IN, assert_replays, record_command, recorded
from tests.support.phones import GALLERY, app_data, simlab

SCRIPT = """
import wda

app = wda.Client().session("com.apple.Preferences")
app.swipe_up()
app.swipe_down()
app(label="Accessibility").click()
app(label="Display & Text Size").click()
app(type="Switch", label="Bold Text").tap()
assert app(type="Switch", label="Bold Text").value == "1"
"""
TASK = """
name: bold-text
app: com.apple.Preferences
check:
  - value: {of: Bold Text, is: on}
"""


def test_a_facebook_wda_script_is_recorded_judged_replayed_and_compiled(tmp_path):
    (tmp_path / "task.yaml").write_text(TASK)
    with record_command("--task", "task.yaml", cwd=tmp_path) as run:
        subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | {"DEVICE_URL": run.url}, check=True)

    # The script never ends its session, so Ctrl-C does.
    assert (run.code, run.out.rpartition(": ")[2]) == (0, "passed.\n"), run.err
    assert 'tap "Display & Text Size"' in run.err
    session_id = run.out.split()[2].rstrip(":")
    for arguments in (["replay", session_id], ["replay", session_id, "--on", "virtual"]):
        replay = simlab(*arguments, cwd=tmp_path)
        assert replay.returncode == 0, replay.stdout + replay.stderr
    flow = simlab("flow", "compile", session_id, "--json", cwd=tmp_path)
    assert flow.returncode == 0, flow.stderr
    assert "Bold Text" in json.dumps(json.loads(flow.stdout)["task"]["steps"][-1])


@pytest.mark.slow
def test_an_appium_suite_is_recorded_and_replayed(virtual, store, tmp_path, monkeypatch):
    with (
        record_command("--on", virtual.url, "--app", GALLERY, cwd=tmp_path) as run,
        appium_server(run.url) as appium,
    ):
        options = AppiumOptions().load_capabilities(appium.capabilities)
        with webdriver.Remote(appium.url, options=options) as driver:

            def named(name):
                return driver.find_element(AppiumBy.ACCESSIBILITY_ID, name)

            def find(kind, label):
                return driver.find_element(AppiumBy.XPATH, f"//XCUIElementType{kind}[@label='{label}']")

            named("Controls").click()
            find("Switch", "Notifications").click()
            find("Slider", "Volume").send_keys("0.7")
            driver.get("gallery://text-input")
            find("TextField", "Plain").send_keys("wrong")
            find("TextField", "Plain").clear()
            find("TextField", "Plain").send_keys("right\n")
            driver.get("gallery://long-list")
            driver.swipe(200, 650, 200, 250, 300)
            driver.execute_script("mobile: swipe", {"direction": "up"})
            driver.tap([(200, 400)])
            driver.get("gallery://alerts")
            find("Button", "Show Alert").click()
            driver.switch_to.alert.accept()
            assert "Save" in driver.page_source and driver.get_screenshot_as_png().startswith(b"\x89PNG")
            driver.activate_app(SIGN_IN)
            named("password").send_keys(PASSWORD)
            assert driver.terminate_app(SIGN_IN)

    assert run.code == 0 and "SIMLAB_SECRET_PASSWORD" in run.err and PASSWORD not in run.err, run.err
    data, (session,) = app_data(virtual), store.sessions()
    assert [data[key] for key in ("Notifications", "Volume", "Plain", "Result")] == [
        True,
        70,
        "right",
        "Save",
    ]
    assert {"tap": data["Selected"]} in recorded(store, session)
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", PASSWORD)
    assert_replays(store, session, virtual)


def test_a_physical_phone_gets_no_proxy(tmp_path):
    with serving(as_device=True) as phone:
        refused = simlab("record", "--on", phone.url, cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "physical phone" in refused.stderr and not list(tmp_path.iterdir())

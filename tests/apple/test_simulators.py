"""A session's simulator, from template to deletion, on the stand-in Mac."""

import json
import socket
from contextlib import closing

import pytest

from lab.devices.apple.provider import AppleProvider
from lab.devices.provider import Needs
from lab.errors import BadInput
from tests.apple.mac import make_app, wait_until

SETTINGS = Needs(app="com.apple.Preferences")
NOTES = "com.example.Notes"


def test_a_session_gets_a_configured_clone_with_the_users_app(mac, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", "correct horse")
    needs = Needs(app=NOTES, locale="de_DE", install=str(make_app(tmp_path / "My Notes.app")))
    with closing(AppleProvider("iPhone 16 Pro")) as provider:
        provider.prepare([needs])
        with closing(AppleProvider("iPhone 16 Pro").slot()) as slot:
            device = slot.fresh(needs)
            simulator = mac.simulators()[device.udid]
            variables = simulator["wda"]["variables"]
            with socket.socket() as stream, pytest.raises(OSError, match="in use"):
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                stream.bind(("", int(variables["MJPEG_SERVER_PORT"])))

    assert (device.name, device.made_by_lab, device.clean) == ("iPhone 16 Pro, iOS 18.4", True, True)
    assert device.url == f"http://127.0.0.1:{variables['USE_PORT']}"
    assert (variables["USE_IP"], variables["UPGRADE_TIMESTAMP"]) == ("127.0.0.1", device.nonce)
    assert NOTES in simulator["apps"]
    assert simulator["defaults"][".GlobalPreferences.plist AppleLanguages"] == "de-DE"
    assert simulator["defaults"]["com.apple.Accessibility ReduceMotionEnabled"] == "1"
    assert simulator["settings"]["status_bar"]["--time"] == "9:41"
    assert len(mac.calls("create")) == len(mac.calls("build-for-testing")) == 1
    assert mac.state["secrets_seen"] == []
    mac.assert_as_found()


def test_the_next_simulator_warms_during_a_session_and_is_clean(mac, slot):
    first, second = slot.fresh(SETTINGS), slot.fresh(SETTINGS)
    second.controls.set_appearance("dark")
    [warm] = wait_until(lambda: mac.ready() - {first.udid, second.udid})

    third = slot.fresh(Needs(app="com.apple.MobileAddressBook"))

    assert third.udid == warm
    assert "appearance" not in mac.simulators()[warm]["settings"]
    wait_until(lambda: second.udid not in mac.simulators())
    slot.close()
    mac.assert_as_found()


@pytest.mark.parametrize("change", ["it died", "the app was rebuilt", "another locale"])
def test_a_warm_simulator_that_no_longer_fits_is_not_handed_out(mac, slot, tmp_path, change):
    needs = Needs(app=NOTES, install=str(make_app(tmp_path / "Notes.app")))
    used = {slot.fresh(needs).udid, slot.fresh(needs).udid}
    [warm] = wait_until(lambda: mac.ready() - used)
    if change == "it died":
        mac.switch_off()
        wait_until(lambda: not mac.living_pids())
    elif change == "the app was rebuilt":
        make_app(tmp_path / "Notes.app", CFBundleVersion="78")
    else:
        needs = Needs(app=NOTES, install=needs.install, locale="ja")

    assert slot.fresh(needs).udid != warm
    assert warm not in mac.simulators()


def test_a_clone_that_shares_its_templates_files_is_not_handed_out(mac, slot):
    mac.configure(clones_share_files=True)

    device = slot.fresh(Needs(app=SETTINGS.app, locale="fr"))

    assert device.udid in device.controls.data_folder(SETTINGS.app)
    assert mac.simulators()[device.udid]["defaults"][".GlobalPreferences.plist AppleLocale"] == "fr"


def test_controls_reach_the_simulator(mac, slot, tmp_path):
    device = slot.fresh(SETTINGS)
    controls = device.controls
    assert (controls.app_version(NOTES), controls.data_folder(NOTES)) == (None, None)

    controls.install(str(make_app(tmp_path / "Notes.app")))
    controls.set_permission(NOTES, "photos", grant=False)
    controls.set_appearance("dark")
    controls.set_location(-33.85, 1e-6)

    settings = mac.simulators()[device.udid]["settings"]
    assert (settings[f"{NOTES} photos"], settings["appearance"]) == ("revoke", "dark")
    assert settings["location"] == "-33.8500000,0.0000010"
    assert controls.app_version(NOTES) == "2.1 (77)"


def test_diagnostics_hold_only_this_apps_log_and_crash_and_survive_a_dead_simulator(mac, slot, tmp_path):
    device = slot.fresh(Needs(app=NOTES, install=str(make_app(tmp_path / "Notes.app"))))
    mac.configure(crashed=[NOTES], log=[["Notes", "Fatal error: Index out of range"], ["Maps", "elsewhere"]])
    reports = mac.root / "Library/Logs/DiagnosticReports"
    reports.mkdir(parents=True)
    for name, app, udid in (("ours", NOTES, device.udid), ("app", "b.c", device.udid), ("sim", NOTES, "0")):
        body = {"coalitionName": f"com.apple.CoreSimulator.SimDevice.{udid}"}
        (reports / f"{name}.ips").write_text(f"{json.dumps({'bundleID': app})}\n{json.dumps(body)}")

    files = device.controls.diagnostics(NOTES)
    slot.discard()

    assert set(files) == {"app.log", "ours.ips"}
    assert "Index out of range" in files["app.log"]
    assert "elsewhere" not in files["app.log"]
    assert "Invalid device" in device.controls.diagnostics(NOTES)["app.log"]


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"CFBundleSupportedPlatforms": ["iPhoneOS"]}, "built for iPhoneOS, not for the simulator"),
        ({"MinimumOSVersion": "26.0"}, "needs iOS 26.0"),
        ({"CFBundleIdentifier": []}, "damaged"),
        ("Notes.ipa", "cannot run an .ipa"),
        (None, "There is no app"),
    ],
)
def test_an_app_that_cannot_run_is_refused_before_anything_is_built_or_booted(mac, tmp_path, keys, advice):
    path = tmp_path / "Notes.app"
    if isinstance(keys, dict):
        make_app(path, **keys)
    elif keys:
        (path := tmp_path / keys).write_bytes(b"PK")

    with pytest.raises(BadInput, match=advice):
        AppleProvider("").prepare([Needs(app=NOTES, install=str(path))])

    assert not mac.calls("create") + mac.calls("build-for-testing")

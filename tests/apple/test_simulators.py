"""A session's simulator, from template to deletion, on the stand-in Mac."""

import json
import socket
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from lab.devices.apple.provider import AppleProvider
from lab.devices.provider import Needs
from lab.errors import BadInput, LabError
from tests.apple.mac import is_running, make_app, wait_until

SETTINGS = Needs(app="com.apple.Preferences")
NOTES = "com.example.Notes"


def test_a_session_gets_a_configured_clone_with_the_users_app(mac, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", "correct horse")
    (caffeinate := mac.root / "bin/caffeinate").write_text(
        f'#!/bin/sh\necho $$ >"{tmp_path}/awake$1"\nexec sleep 150'
    )
    caffeinate.chmod(0o755)
    needs = Needs(app=NOTES, locale="de_DE", install=str(make_app(tmp_path / "My Notes.app")))
    with closing(AppleProvider("iPhone 16 Pro")) as provider:
        provider.prepare([needs])
        with closing(AppleProvider("iPhone 16 Pro").slot()) as slot:
            device = slot.fresh(needs)
            simulator = mac.simulators()[device.udid]
            variables = simulator["wda"]["variables"]
            languages = mac.preferences(device.udid, ".GlobalPreferences")["AppleLanguages"]
            motion = mac.preferences(device.udid, "com.apple.Accessibility")
            banner = mac.preferences(device.udid, "com.apple.generativeexperiences.corefollowup")
            awake = int(wait_until(lambda: "".join(map(Path.read_text, tmp_path.glob("awake-i")))))
            assert is_running(awake)
            with socket.socket() as stream, pytest.raises(OSError, match="in use"):
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                stream.bind(("", int(variables["MJPEG_SERVER_PORT"])))

    assert (device.name, device.made_by_lab, device.clean) == ("iPhone 16 Pro, iOS 18.4", True, True)
    assert device.url == f"http://127.0.0.1:{variables['USE_PORT']}"
    assert (variables["USE_IP"], variables["UPGRADE_TIMESTAMP"]) == ("127.0.0.1", device.nonce)
    assert NOTES in simulator["apps"]
    assert (languages, motion) == (["de-DE"], {"ReduceMotionEnabled": 1})
    assert "DateOfLastAppleIntelligenceReadinessCFU" in banner
    assert simulator["settings"]["status_bar"]["--time"] == "9:41"
    assert len(mac.calls("create")) == 1
    assert mac.state["secrets_seen"] == []
    assert not is_running(awake)
    mac.assert_as_found()


def test_the_next_simulator_warms_during_a_session_and_is_handed_out_only_if_it_still_fits(
    mac, slot, tmp_path
):
    needs = Needs(app=NOTES, install=str(make_app(tmp_path / "Notes.app")))
    seen = {slot.fresh(needs).udid}

    def warm_one_beside(device):
        seen.add(device.udid)
        [warm] = wait_until(lambda: mac.ready() - seen)
        seen.add(warm)
        return warm

    device = slot.fresh(needs)
    device.controls.set_appearance("dark")
    warm, used = warm_one_beside(device), device.udid
    device = slot.fresh(replace(needs, app="com.apple.MobileAddressBook"))
    assert device.udid == warm
    assert "appearance" not in mac.simulators()[warm]["settings"]
    wait_until(lambda: used not in mac.simulators())

    for change in ("it died", "the app was rebuilt", "another locale"):
        warm = warm_one_beside(device)
        if change == "it died":
            mac.switch_off()
            wait_until(lambda: not mac.living_pids())
        elif change == "the app was rebuilt":
            make_app(tmp_path / "Notes.app", CFBundleVersion="78")
        else:
            needs = replace(needs, locale="ja")
        device = slot.fresh(needs)
        assert warm not in mac.simulators(), change
    slot.close()
    mac.assert_as_found()


@pytest.mark.fault("state-leak")
def test_a_clone_in_which_any_app_keeps_files_in_the_template_is_not_handed_out(mac, slot, tmp_path):
    mac.configure(clones_share_files=True)

    device = slot.fresh(Needs(app=NOTES, install=str(make_app(tmp_path / "Notes.app")), locale="fr"))

    assert device.udid in device.controls.data_folder(SETTINGS.app)
    assert mac.preferences(device.udid, ".GlobalPreferences")["AppleLocale"] == "fr"


def test_an_app_is_reset_by_reinstalling_it_and_media_is_added(mac, slot, tmp_path):
    device = slot.fresh(Needs(app=NOTES, install=str(make_app(tmp_path / "Notes.app"))))
    controls, photo = device.controls, tmp_path / "my cat.png"
    photo.touch()
    controls.set_permission(NOTES, "contacts", grant=True)

    controls.reset_app(NOTES)
    controls.reset_permission(NOTES, "photos")
    controls.reset_keychain()
    controls.add_media(str(photo))

    simulator = mac.simulators()[device.udid]
    wanted = {f"{NOTES} photos": "reset", "keychain": "reset", "media": "my cat.png"}
    assert NOTES in simulator["apps"] and f"{NOTES} contacts" not in simulator["settings"]
    assert wanted.items() <= simulator["settings"].items()
    for app, cause in ((SETTINGS.app, "part of iOS"), ("no.such.app", "not installed")):
        with pytest.raises(LabError, match=cause):
            controls.reset_app(app)


def test_controls_reach_the_simulator_and_its_log_and_crash_reports_are_the_apps(
    mac, slot, tmp_path, monkeypatch
):
    device = slot.fresh(SETTINGS)
    controls = device.controls
    assert (controls.app_version(NOTES), controls.data_folder(NOTES)) == (None, None)

    controls.install(str(make_app(tmp_path / "My Notes.app", CFBundleExecutable="Notes")))
    controls.set_permission(NOTES, "photos", grant=False)
    controls.set_appearance("dark")
    controls.set_location(-33.85, 1e-6)

    settings = mac.simulators()[device.udid]["settings"]
    assert (settings[f"{NOTES} photos"], settings["appearance"]) == ("revoke", "dark")
    assert settings["location"] == "-33.8500000,0.0000010"
    assert controls.app_version(NOTES) == "2.1 (77)"

    mac.configure(crashed=[NOTES], log=[["Notes", "Fatal error: Index out of range"], ["Maps", "elsewhere"]])
    reports = mac.root / "Library/Logs/DiagnosticReports"
    reports.mkdir(parents=True)
    for name, app, udid in (("ours", NOTES, device.udid), ("app", "b.c", device.udid), ("sim", NOTES, "0")):
        body = {"coalitionName": f"com.apple.CoreSimulator.SimDevice.{udid}"}
        (reports / f"{name}.ips").write_text(f"{json.dumps({'bundleID': app})}\n{json.dumps(body)}")

    monkeypatch.setattr("lab.devices.apple.log_stream.STOP_SECONDS", 60)
    log, began = controls.follow_log(NOTES), time.time()
    wait_until(lambda: any("stream" in call for call in mac.calls("spawn")))
    (entry,) = log.stop()

    assert set(controls.crash_reports(NOTES)) == {"ours.ips"}
    assert entry.text.endswith("Df Notes[4242:1a2b] Fatal error: Index out of range")
    assert began - 2 < entry.at <= time.time()


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"CFBundleSupportedPlatforms": ["iPhoneOS"]}, "built for iPhoneOS, not for the simulator"),
        ({"MinimumOSVersion": "26.0"}, "needs iOS 26.0"),
        ({"CFBundleIdentifier": []}, "damaged"),
        ({"Notes": "x" * 2**22}, "larger than 4 MB"),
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

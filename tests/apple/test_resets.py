"""No session sees what an earlier one left: canaries in every place that the stand-in Mac has."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.apple import simulators
from lab.devices.apple.provider import AppleProvider
from lab.devices.choose import provider_for
from lab.devices.footprint import Footprint, Reset
from lab.devices.provider import Needs
from lab.errors import BadInput, StepFailed
from tests.apple.mac import make_app, wait_until
from tests.apple.stand_ins import disk
from tests.apple.stand_ins.world import world
from tests.support.phones import GALLERY, task_of

NOTES, CANARY = "com.example.Notes", "canary-5f3a"
IN_THE_APP = (
    "{own}/Documents/notes.json",
    "{own}/Library/Application Support/deep/store.sqlite",
    "{own}/Library/Cookies/Cookies.binarycookies",
    "{own}/.hidden",
    "{group}/Library/Caches/widget.json",
)
KEPT_BY_IOS = {
    "{data}/Library/UserNotifications/{app}/PendingNotifications.plist": "notifications",
    "{data}/Library/Caches/com.apple.nsurlsessiond/Downloads/{app}/1.tmp": "background transfers",
    "{data}/Library/Spotlight/CoreSpotlight/{app}/index": "search entries",
    "{bundle}/cache.json": "its own bundle",
    "{own}/.com.apple.mobile_container_manager.metadata.plist": "installed with",
}
SHARED = {
    "{data}/Media/DCIM/100APPLE/IMG_0007.JPG": "photo library",
    "{data}/Library/AddressBook/AddressBook.sqlitedb-wal": "contacts",
    "{data}/Library/Calendar/Calendar.sqlitedb": "calendar",
    "{data}/Library/Health/healthdb_secure.sqlite": "health",
    "{data}/Containers/Shared/AppGroup/1/Container_v1/Stores/Data-local.sqlite": "reminders",
    "{data}/Containers/Shared/AppGroup/2/File Provider Storage/export.pdf": "Files",
    "{data}/Containers/Data/Application/3/Library/Cookies/Cookies.binarycookies": "cookies",
}


@pytest.fixture
def needs(tmp_path):
    return Needs(app=NOTES, install=str(make_app(tmp_path / "Notes.app")))


def use(mac, device, *files):
    """Does what an app does in a session that the lab followed to its end."""
    data = f"{mac.root}/Devices/{device.udid}/data"
    with world(mac.root) as state:
        simulator = state["devices"][device.udid]
        own, group = simulator["containers"][NOTES]
        places = {"data": data, "own": own, "group": group, "bundle": simulator["apps"][NOTES], "app": NOTES}
        for file in (*IN_THE_APP, *files):
            disk.write(file.format(**places), CANARY)
        for domain in (f"{own}/Library/Preferences/{NOTES}", f"{own}/Library/Preferences/some.suite"):
            simulator["cached_preferences"][f"{domain}.plist"] = CANARY
        for setting in ("keychain", "clipboard", f"{NOTES} photos", f"{NOTES} running"):
            simulator["settings"][setting] = CANARY
    device.footprint.complete = True
    assert sees_a_canary(mac, device)


def sees_a_canary(mac, device):
    files = [path for path in (mac.root / "Devices" / device.udid).rglob("*") if path.is_file()]
    return CANARY in str([mac.simulators()[device.udid], *map(Path.read_bytes, files)])


@pytest.mark.fault("state-leak")
def test_what_an_app_keeps_to_itself_is_wiped_and_the_simulator_and_its_wda_stay_up(
    mac, slot, needs, tmp_path
):
    first = slot.fresh(needs)
    use(mac, first)
    (outside := tmp_path / "outside").mkdir()
    (outside / "precious").touch()
    Path(first.controls.data_folder(NOTES), "Documents/link").symlink_to(outside)

    second = slot.fresh(needs)

    assert (first.reset, second.reset) == ("clone", "wipe")
    assert (second.udid, second.nonce) == (first.udid, first.nonce)
    assert not sees_a_canary(mac, second) and not mac.calls("uninstall")
    assert Path(second.controls.data_folder(NOTES), "Documents").is_dir() and (outside / "precious").exists()

    use(mac, second)
    second.controls.reset_app(NOTES)
    assert not mac.calls("uninstall") and not list(Path(second.controls.data_folder(NOTES)).rglob("*.json"))


@pytest.mark.slow
@pytest.mark.fault("state-leak")
def test_what_ios_keeps_for_an_app_goes_with_a_reinstall(mac, slot, needs):
    device = first = slot.fresh(needs)
    for file, cause in KEPT_BY_IOS.items():
        use(mac, device, file)
        device = slot.fresh(needs)
        assert (device.udid, device.reset) == (first.udid, "reinstall") and cause in device.reset_reason
        assert not sees_a_canary(mac, device) and device.controls.app_version(NOTES)

    mac.configure(preferences_stick=True)
    use(mac, device)
    device = slot.fresh(needs)
    assert "preferences" in device.reset_reason and not sees_a_canary(mac, device)


@pytest.mark.slow
@pytest.mark.fault("state-leak")
def test_what_an_app_gives_to_other_apps_goes_with_the_simulator(mac, slot, needs):
    device = slot.fresh(needs)
    for file, cause in SHARED.items():
        use(mac, used := device, file)
        device = slot.fresh(needs)
        assert device.udid != used.udid and device.reset == "clone" and cause in device.reset_reason
        assert not sees_a_canary(mac, device)
    slot.close()
    mac.assert_as_found()


@pytest.mark.slow
@pytest.mark.fault("state-leak")
def test_any_doubt_brings_a_new_clone(mac, slot, needs, monkeypatch):
    def stop_wda():
        with world(mac.root) as state:
            pid = state["devices"][device.udid]["wda"]["pid"]
        os.kill(pid, 9)
        wait_until(lambda: pid not in mac.living_pids())

    doubts = {
        "not followed": lambda: setattr(device.footprint, "complete", False),
        "left its app": lambda: device.footprint.require(Reset.CLONE, "it left its app"),
        "reset failed": lambda: mac.configure(failing_keychain_resets=1),
        "clipboard": lambda: mac.configure(clipboard_sticks=True),
        "an alert": (mac.root / "alert").touch,
        "had stopped": stop_wda,
        "1 sessions": lambda: monkeypatch.setattr(simulators, "MOST_SESSIONS", 1),
    }
    device = slot.fresh(needs)
    for cause, happen in doubts.items():
        use(mac, used := device)
        happen()
        device = slot.fresh(needs)
        assert device.udid != used.udid and cause in device.reset_reason
        assert not sees_a_canary(mac, device)
        mac.configure(clipboard_sticks=False)
        (mac.root / "alert").unlink(missing_ok=True)


@pytest.mark.slow
def test_a_new_build_another_app_or_an_extension_is_installed_on_the_same_simulator(
    mac, slot, needs, tmp_path
):
    use(mac, first := slot.fresh(needs))
    (make_app(Path(needs.install), CFBundleVersion="78") / "PlugIns").mkdir()

    use(mac, rebuilt := slot.fresh(needs))
    assert rebuilt.controls.app_version(NOTES) == "2.1 (78)"
    use(mac, extended := slot.fresh(needs))
    assert "extensions" in extended.reset_reason
    other = slot.fresh(Needs(app="a.b", install=str(make_app(tmp_path / "Other.app", "a.b"))))

    assert {each.udid for each in (rebuilt, extended, other)} == {first.udid}
    assert not other.controls.app_version(NOTES) and not sees_a_canary(mac, other)

    other.footprint.complete = True
    settings = slot.fresh(Needs(app="com.apple.Preferences"))
    settings.footprint.complete = True
    assert "not one that it installed" in slot.fresh(needs).reset_reason


@pytest.mark.slow
@pytest.mark.parametrize("lightest", ["reinstall", "clone"])
def test_the_user_can_ask_for_a_heavier_reset(mac, needs, monkeypatch, lightest):
    monkeypatch.setenv("SIMLAB_APPLE_RESET", lightest)
    with closing(AppleProvider("").slot()) as slot:
        use(mac, slot.fresh(needs))
        device = slot.fresh(needs)
        assert device.reset == lightest and not sees_a_canary(mac, device)

    monkeypatch.setenv("SIMLAB_APPLE_RESET", "none")
    with pytest.raises(BadInput, match="wipe, reinstall or clone"):
        AppleProvider("").slot()


@pytest.mark.slow
def test_a_push_and_a_face_reach_the_simulator(mac, slot, needs):
    device = slot.fresh(needs)
    with pytest.raises(StepFailed, match="alert: Allow"):
        device.controls.push(NOTES, '{"aps":{"alert":"Café"}}')
    use(mac, device, next(iter(KEPT_BY_IOS)))

    device.controls.push(NOTES, '{"aps":{"alert":"Café"}}')
    for event in ("enrolled", "mismatch"):
        device.controls.face_id(event)

    settings = mac.simulators()[device.udid]["settings"]
    assert "Café" in settings[f"{NOTES} push"] and settings["com.apple.BiometricKit.enrollmentChanged"] == "1"
    assert settings["posted"][:2] == [
        "com.apple.BiometricKit.enrollmentChanged",
        "com.apple.BiometricKit_Sim.pearl.nomatch",
    ]


@pytest.mark.fault("state-leak")
@pytest.mark.parametrize(
    ("steps", "needed"),
    [
        ("{tap: Alerts}, {permission: photos}, {clipboard: a}, {open_url: 'gallery://long-list'}", "wipe"),
        (f"{{press: home}}, {{open: {GALLERY}}}, {{terminate: {GALLERY}}}", "wipe"),
        ("{tap: No such button}", "wipe"),
        ("{tap: Alerts}, {tap: Request Location}, {alert: Allow Once}", "reinstall"),
        ("{push: {json: {aps: {content-available: 1}}}}", "reinstall"),
        ("{open: com.apple.Preferences}", "clone"),
        ("{open_url: 'wallet://'}", "clone"),
        ("{press: home}, {swipe: left}", "clone"),
        ("{swipe: {direction: up, path: [200, 870, 200, 300]}}", "clone"),
        ("{permission: {service: photos, app: com.apple.Preferences}}", "clone"),
        ("{device: dark}", "clone"),
        ("{face_id: enrolled}", "clone"),
    ],
)
def test_a_session_says_what_it_takes_to_undo_it(virtual, store, steps, needed):
    footprint = Footprint()
    with closing(provider_for(virtual.url).slot()) as slot:
        fresh = slot.fresh
        slot.fresh = lambda needs: replace(fresh(needs), footprint=footprint)
        run_session(Assignment(task=task_of(f"steps: [{steps}]", app=GALLERY, timeout=0.1)), slot, store)

    assert (str(footprint.needs), footprint.complete) == (needed, True), footprint.reason

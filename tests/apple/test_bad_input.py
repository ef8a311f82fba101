"""Damaged files, odd tool output and mistyped places end in one of the lab's errors."""

import json
import plistlib
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lab.devices.bundles import read_bundle
from lab.devices.choose import provider_for
from lab.devices.phones import devicectl, go_ios
from lab.devices.shell import ToolFailed
from lab.errors import BadInput

MANIFEST = {"CFBundleIdentifier": "a.b", "CFBundleSupportedPlatforms": ["iPhoneSimulator"]}
PLISTS = [plistlib.dumps(MANIFEST, fmt=form) for form in plistlib.PlistFormat]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return tmp_path_factory.mktemp("Notes.app")


@given(st.sampled_from(PLISTS), st.integers(0, 400), st.binary(max_size=4))
@example(b"<plist><date>soon</date></plist>", 0, b"")
@example(b"<plist><key>a</key></plist>", 0, b"")
@example(b'<?xml version="1.0" encoding="none"?><plist/>', 0, b"")
def test_a_damaged_manifest_is_read_or_refused(app, whole, place, damage):
    (app / "Info.plist").write_bytes(whole[:place] + damage + whole[place + len(damage) :])
    with suppress(BadInput):
        assert isinstance(read_bundle(app).identifier, str)


@pytest.mark.parametrize(
    "on",
    [
        "http://:hunter2@127.0.0.1:8100",
        "http://127.0.0.1:8100/?token=hunter2",
        "http://127.0.0.1:81\n00",
        "http://127.0.0.1:99999",
        "http://a..b",
        "http://[99]",
        f"http://{'a' * 64}",
        "virtual:\0",
        "twin:",
    ],
)
def test_a_mistyped_place_is_refused_and_not_repeated(on):
    with pytest.raises(BadInput, match="--on") as refusal:
        provider_for(on)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("on", ["http://mac_1.local.:8100/wda/", "https://[::1]", "twin:~old.twin"])
def test_an_unusual_place_is_taken(on):
    assert provider_for(on).capacity().most >= 1


@pytest.fixture
def prints(tmp_path, monkeypatch):
    """Makes `ios` print this, and `xcrun devicectl` write it."""
    monkeypatch.setenv("PATH", str(tmp_path))
    for name, target in (("ios", ""), ("xcrun", '>"$last"')):
        (tmp_path / name).write_text(f'#!/bin/sh\nfor last; do :; done; echo "$ANSWER" {target}')
        (tmp_path / name).chmod(0o755)
    return lambda answer: monkeypatch.setenv("ANSWER", json.dumps(answer))


def test_one_odd_app_on_a_phone_hides_no_other(prints):
    prints([{"CFBundleName": "No id"}, {"CFBundleIdentifier": "a.b", "CFBundleVersion": 7}])
    assert go_ios.app_versions("1") == {"a.b": "7"}


@pytest.mark.parametrize("listed", [None, [3], [{"hardwareProperties": {"udid": 3}, "Udid": 3}]])
def test_a_list_of_phones_of_the_wrong_shape_names_its_tool(prints, listed):
    prints({"result": {"devices": listed}, "deviceList": listed})
    with pytest.raises(ToolFailed, match="devicectl"):
        devicectl.list_phones()
    with pytest.raises(ToolFailed, match="ios list"):
        go_ios.list_phones()

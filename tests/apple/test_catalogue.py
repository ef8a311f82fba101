"""Reading what simctl really prints, and choosing from it."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.devices.apple.apps import read_apps
from lab.devices.apple.catalogue import choose_target, read_listing
from lab.devices.apple.preferences import Locale
from lab.devices.apple.settings import GB, settings_for
from lab.errors import BadInput, DeviceError, Refused

XCODE_15 = "simctl-fastlane-XcrunSimctlListRuntimesOutput.json"


@pytest.fixture(scope="module")
def samples(shared):
    return {path.name: path.read_text("utf-8") for path in (shared / "data/tooling").glob("simctl-*.json")}


def test_every_device_of_every_real_listing_is_read(samples):
    assert len(samples) == 8
    for text in samples.values():
        assert len(read_listing(text).all_devices()) == text.count('"udid"') - _in_pairs(text)
    states = read_listing(samples["simctl-briefcase-single-device-shutting-down.json"]).all_devices()
    assert [(d.name, d.state) for d in states] == [("iPhone 14", "Shutdown"), ("iPhone 11", "Shutting Down")]


def _in_pairs(text):
    return 2 * len(json.loads(text).get("pairs", ()))


@pytest.mark.parametrize(
    ("detail", "sdk", "chosen"),
    [
        ("", (17, 2), "iPhone 15, iOS 17.2"),
        ("", (17, 0), "iPhone 15, iOS 17.0.1"),  # 17.2 came with a beta of Xcode.
        (":17.2", (17, 0), "iPhone 15, iOS 17.2"),
        (":16", (17, 2), "iPhone 14, iOS 16.1"),
        ("iOS 16.1", (17, 2), "iPhone 14, iOS 16.1"),
        ("iPhone 8", (17, 2), "iPhone 8, iOS 16.1"),
        ("iphone-14-pro: iOS 16.1", (17, 2), "iPhone 14 Pro, iOS 16.1"),
        ("iPhone XR", (17, 2), "iPhone Xʀ, iOS 17.2"),
        ("iPhone SE (3rd generation)", (17, 2), "iPhone SE (3rd generation), iOS 17.2"),
    ],
)
def test_the_newest_model_and_runtime_that_fit_are_chosen(samples, detail, sdk, chosen):
    assert str(choose_target(read_listing(samples[XCODE_15]), detail, sdk)) == chosen


@pytest.mark.parametrize(
    ("sample", "detail", "advice"),
    [
        (XCODE_15, "iPhone 8:17", "one of: iPhone Xs"),
        (XCODE_15, "Apple TV", "one of: iPhone Xs"),
        pytest.param(XCODE_15, "9" * 5000, "It has iOS 17.2", id="long number"),
        (XCODE_15, ":1", "It has iOS 17.2, 17.0.1, 17.0, 16.1"),
        ("simctl-mapp-simulators.json", ":13.2", "It has iOS 16.1."),
        ("simctl-briefcase-multiple-iOS-versions.json", "", "iOS 15 or later"),
        ("simctl-briefcase-no-runtimes.json", "", "xcodebuild -downloadPlatform iOS"),
    ],
)
def test_what_this_mac_lacks_is_refused_with_what_it_has(samples, sample, detail, advice):
    with pytest.raises(Refused, match=advice):
        choose_target(read_listing(samples[sample]), detail, (17, 2))


def test_a_real_list_of_apps_gives_the_folders_of_the_users_apps_and_of_apples(shared):
    apps = read_apps((shared / "data/tooling/listapps-rtk-ios27.txt").read_text())

    assert list(apps) == ["com.example.DemoCamera", "com.apple.Bridge", "com.apple.CarPlayApp"]
    assert apps["com.example.DemoCamera"].bundle.name == "DemoCamera.app"
    assert apps["com.example.DemoCamera"].data.match("data/Containers/Data/Application/*-000000000003")
    assert list(apps["com.example.DemoCamera"].groups) == ["group.com.example.DemoCamera"]
    assert "iOS 27.0.simruntime" in apps["com.apple.Bridge"].bundle.parts
    assert apps["com.apple.CarPlayApp"].data is None


def test_output_that_is_no_listing_is_a_device_error():
    with pytest.raises(DeviceError, match="bug ticket"):
        read_listing("Install Started\n{")


def test_the_stand_in_prints_only_keys_that_the_real_simctl_prints(samples, mac):
    def keys(value):
        if isinstance(value, list):
            return {key for item in value for key in keys(item)}
        return {*value, *keys(list(value.values()))} if isinstance(value, dict) else set()

    real = keys(json.loads(samples["simctl-mapp-simulators.json"]))
    for section in ("devices", "runtimes"):
        printed = keys(json.loads(subprocess.check_output(["xcrun", "simctl", "list", section, "-j"])))
        assert {key for key in printed if "SimRuntime" not in key} <= real


@pytest.mark.parametrize(
    ("text", "language", "region"),
    [
        (None, "en-US", "en_US"),
        ("ja", "ja", "ja"),
        ("pt-br", "pt-BR", "pt_BR"),
        ("es_419", "es-419", "es_419"),
        ("zh_hans_CN", "zh-Hans-CN", "zh-Hans_CN"),
    ],
)
def test_a_locale_is_spelt_as_ios_wants_it(text, language, region):
    assert Locale.parse(text) == Locale(language, region)


@given(st.text("aZ-_ 1/\n", max_size=12))
def test_a_locale_is_refused_or_reads_back_the_same(text):
    try:
        locale = Locale.parse(text)
    except BadInput:
        return
    assert Locale.parse(locale.language) == Locale.parse(locale.region) == locale


@pytest.mark.parametrize(
    ("memory", "cores", "default", "most"), [(7, 3, 1, 1), (16, 8, 2, 3), (32, 10, 5, 7), (128, 4, 2, 4)]
)
def test_parallelism_follows_memory_and_cores(memory, cores, default, most, monkeypatch):
    monkeypatch.delenv("SIMLAB_APPLE_DEVICES", raising=False)
    capacity = settings_for(memory=memory * GB, cores=cores).capacity
    assert (capacity.default, capacity.most) == (default, most)

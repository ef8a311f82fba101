"""Stands in for `xcrun simctl`. It keeps state, and refuses the flags and orders the real one does."""

# Imports are few and late, for the reason that world.py gives.
# ruff: noqa: PTH103, PTH113, PTH123, PTH208

import marshal
import os
import sys
import time

from world import ROOT, die, fails_now, record, start_wda, stop_wda, world

MODELS = {
    "16.4": ["iPhone 8", "iPhone 14"],
    "18.4": ["iPhone 16 Pro", "iPhone 16", "iPhone 14", "iPhone SE (3rd generation)", "iPad (A16)"],
}
SETTINGS_APP = "com.apple.Preferences"
SERVICES = (
    "all calendar contacts contacts-limited location location-always photos photos-add media-library "
    "microphone motion reminders siri"
)
STATUS_BAR = {
    "--dataNetwork": ("hide", "wifi", "3g", "4g", "lte", "5g"),
    "--wifiMode": ("searching", "failed", "active"),
    "--wifiBars": ("0", "1", "2", "3"),
    "--batteryState": ("charging", "charged", "discharging"),
    "--batteryLevel": tuple(map(str, range(101))),
}


def fail(code, reason, domain="com.apple.CoreSimulator.SimError"):
    die(
        code % 256,
        f"An error was encountered processing the command (domain={domain}, code={code}):\n{reason}",
    )


def expect(valid):
    if not valid:
        die(117, f"Usage: simctl {sys.argv[2]} <device> ...")


def find(state, udid, *states, action="lookup"):
    if udid not in state["devices"]:
        die(148, f"Invalid device: {udid}")
    device = state["devices"][udid]
    if states and device["state"] not in states:
        fail(405, f"Unable to {action} in current state: {device['state']}")
    return device


def runtimes():
    return [
        {
            "buildversion": "22E238",
            "platform": "iOS",
            "identifier": "com.apple.CoreSimulator.SimRuntime.iOS-" + version.replace(".", "-"),
            "version": version,
            "isInternal": False,
            "isAvailable": True,
            "name": f"iOS {version}",
            "supportedDeviceTypes": [
                {
                    "name": name,
                    "identifier": "com.apple.CoreSimulator.SimDeviceType."
                    + name.replace(" ", "-").replace("(", "").replace(")", ""),
                    "productFamily": name.split()[0],
                }
                for name in names
            ],
        }
        for version, names in MODELS.items()
    ]


def new_udid():
    digits = os.urandom(16).hex().upper()
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def data_path(udid):
    return f"{ROOT}/Devices/{udid}/data"


def do_list(state, section, flag):
    expect(section in ("devices", "runtimes") and flag in ("-j", "--json"))
    listed = {runtime["identifier"]: [] for runtime in runtimes()}
    for udid, device in state["devices"].items():
        listed[device["runtime"]].append(
            {
                "dataPath": data_path(udid),
                "logPath": f"{ROOT}/Logs/{udid}",
                "udid": udid,
                "isAvailable": True,
                "deviceTypeIdentifier": device["type"],
                "state": device["state"],
                "name": device["name"],
            }
        )
        if device["state"] in ("Creating", "Shutting Down") and section == "devices":
            device["state"] = "Shutdown"  # Whoever does not look again finds it still busy.
    value = {section: listed if section == "devices" else runtimes()}
    print(repr(value).replace("'", '"').replace("True", "true").replace("False", "false").replace("/", "\\/"))


def do_create(state, name, kind, runtime_id):
    runtime = next((runtime for runtime in runtimes() if runtime["identifier"] == runtime_id), None)
    if not runtime:
        die(162, f"Invalid runtime: {runtime_id}")
    if kind not in [model["identifier"] for model in runtime["supportedDeviceTypes"]]:
        fail(403, "Incompatible device")
    udid = new_udid()
    state["devices"][udid] = {
        "name": name,
        "type": kind,
        "runtime": runtime_id,
        "state": "Creating",
        "files_in": udid,
        "apps": {SETTINGS_APP: f"{ROOT}/Preferences.app"},
        "settings": {},
    }
    os.makedirs(f"{data_path(udid)}/Library/Preferences")
    print(udid)


def do_clone(state, source, name):
    device = marshal.loads(marshal.dumps(find(state, source, "Shutdown", action="clone device")))
    udid = new_udid()
    files_in = source if state["config"].get("clones_share_files") else udid
    state["devices"][udid] = device | {"name": name, "files_in": files_in}
    print(udid)


def read_preferences(udid):
    """As they are at the first boot, which is when iOS 26 decides to show its banner."""
    folder, files = f"{data_path(udid)}/Library/Preferences", {}
    for name in os.listdir(folder):
        with open(f"{folder}/{name}", "rb") as file:
            files[name.removesuffix(".plist")] = file.read()
    return files


def bootstatus(udid, *flags):
    expect(flags == ("-b",))
    with world() as state:
        device = find(state, udid, "Shutdown", action="boot device")
        broken = fails_now(state, "failing_boots")
        migration_failed = not broken and fails_now(state, "failing_migrations")
        if not broken:
            device["state"] = "Booting"
            os.makedirs(f"{ROOT}/Logs/{udid}", exist_ok=True)
            device["preferences"] = device.get("preferences") or read_preferences(udid)
        stops = not broken and fails_now(state, "boots_that_stop")
        states = [other["state"] for other in state["devices"].values() if other["name"].startswith("simlab")]
        overlapping = states.count("Booting")
        state["most_booting"] = max(state["most_booting"], overlapping)
        state["most_booted"] = max(state["most_booted"], overlapping + states.count("Booted"))
    if broken:
        fail(60, "Unable to boot the Simulator.\nlaunchd failed to respond.", "NSPOSIXErrorDomain")
    print(f"Monitoring boot status for {device['name']} ({udid}).\n\tWaiting on Data Migration", flush=True)
    time.sleep(state["config"].get("boot_seconds", 0) * overlapping**6)
    with world() as state:
        find(state, udid, "Booting", action="boot device")["state"] = "Shutdown" if stops else "Booted"
    ending = "3, isTerminal=YES" if migration_failed else "4294967295, isTerminal=YES"
    print(f"[2025-01-01 09:41:00 +0000] Status={ending}, Elapsed=00:20.")
    print("\tData Migration Failed" if migration_failed else "\tFinished")


def do_shutdown(state, udid):
    device = find(state, udid, "Booted", "Booting", action="shutdown device")
    stop_wda(device)
    device["state"] = "Shutting Down"
    device["settings"].pop("status_bar", None)


def do_delete(state, udid):
    find(state, udid, "Shutdown", "Shutting Down", "Creating", action="delete device")
    if state["config"].get("undeletable"):
        fail(1, "Operation not permitted", "NSPOSIXErrorDomain")
    del state["devices"][udid]


def do_install(state, udid, path):
    device = find(state, udid, "Booted")
    if not os.path.isfile(f"{path}/Info.plist"):
        fail(2, "Failed to install the requested application", "NSPOSIXErrorDomain")
    with open(f"{path}/Info.plist", "rb") as file:
        after_key = file.read().decode().partition("CFBundleIdentifier</key>")[2]
    device["apps"][after_key.partition("<string>")[2].partition("<")[0]] = path


def do_uninstall(state, udid, app):
    device = find(state, udid, "Booted")
    del device["apps"][app]
    device["settings"] = {key: value for key, value in device["settings"].items() if app not in key}


def do_keychain(state, udid, action):
    expect(action == "reset")
    find(state, udid, "Booted")["settings"]["keychain"] = action


def do_addmedia(state, udid, path):
    if not os.path.isfile(path):
        fail(2, "Failed to import media", "NSPOSIXErrorDomain")
    find(state, udid, "Booted")["settings"]["media"] = path.rpartition("/")[2]


def do_launch(state, *words):
    expect(words[:-2] in ((), ("--terminate-running-process",)))
    udid, app = words[-2:]
    device = find(state, udid, "Booted")
    if app not in device["apps"] or fails_now(state, "launches_too_early"):
        fail(4, f'The request to open "{app}" failed.', "FBSOpenApplicationServiceErrorDomain")
    stop_wda(device)
    prefix = "SIMCTL_CHILD_"
    variables = {
        name.removeprefix(prefix): value for name, value in os.environ.items() if name.startswith(prefix)
    }
    aborts = state["config"].get("runner_aborts") or "iOS-16" in device["runtime"]
    print(f"{app}: {os.getpid() if aborts else start_wda(state, device, variables, detached=True)}")


def do_terminate(state, udid, app):
    if not stop_wda(find(state, udid, "Booted")):
        fail(
            3,
            f"Simulator device failed to terminate {app}.\nfound nothing to terminate",
            "NSPOSIXErrorDomain",
        )


def do_listapps(state, udid):
    """Only Apple's apps were there before the clone was made, so only they can point into its source."""
    device = find(state, udid, "Booted")
    print("{")
    for app, path in device["apps"].items():
        data = f"{data_path(device['files_in'] if app == SETTINGS_APP else udid)}/Containers/Data/{app}"
        print(f'    "{app}" =     {{')
        for key, folder in (("Bundle", path), ("DataContainer", data)):
            print(f'        {key} = "file://{folder.replace(" ", "%20")}/";')
        print("    };")
    print("}")


def do_privacy(state, udid, action, service, app):
    expect(action in ("grant", "revoke", "reset") and service in SERVICES.split())
    find(state, udid, "Booted")["settings"][f"{app} {service}"] = action


def do_ui(state, udid, option, value):
    expect(option == "appearance" and value in ("light", "dark"))
    find(state, udid, "Booted")["settings"][option] = value


def do_location(state, udid, action, place):
    expect(action == "set" and place.count(",") == 1 and set(place) <= set("-.,0123456789"))
    find(state, udid, "Booted")["settings"]["location"] = place


def do_status_bar(state, udid, action, *flags):
    expect(action == "override")
    overrides = dict(zip(flags[::2], flags[1::2], strict=True))
    for flag, value in overrides.items():
        expect(flag == "--time" or value in STATUS_BAR.get(flag, ()))
    find(state, udid, "Booted")["settings"]["status_bar"] = overrides


def do_spawn(state, udid, *words):
    device = find(state, udid)
    if device["state"] != "Booted":
        fail(405, "Process spawn via launchd failed because device is not booted.")
    match words:
        case ("launchctl", "list"):
            print("PID\tStatus\tLabel")
            for app in device["apps"].keys() - state["config"].get("crashed", []):
                print(f"4242\t0\tUIKitApplication:{app}[1a2b][rb-legacy]")
        case ("log", "show", "--style", "compact", "--info", "--predicate", predicate, "--start", start):
            expect(predicate.startswith('process == "') and start[0] == "@" and start[1:].isdecimal())
            print("Timestamp               Ty Process[PID:TID]")
            for process, message in state["config"].get("log", []):
                if f'"{process}"' in predicate:
                    print(f"2025-01-01 09:41:00.000 Df {process}[4242:1a2b] {message}")
        case _:
            fail(2, "The operation couldn’t be completed. No such file or directory", "NSPOSIXErrorDomain")


def main():
    config = record("xcrun")
    if config.get("command_line_tools_only"):
        die(72, 'xcrun: error: unable to find utility "simctl", not a developer tool or in PATH')
    match sys.argv[1:]:
        case ["--sdk", "iphonesimulator", "--show-sdk-version"]:
            print(config.get("sdk", "18.4"))
        case ["simctl", "bootstatus", *words]:
            bootstatus(*words)
        case ["simctl", verb, *words] if f"do_{verb}" in globals():
            with world() as state:
                globals()[f"do_{verb}"](state, *words)
        case words:
            die(1, f"Unrecognized subcommand: {' '.join(words)}")

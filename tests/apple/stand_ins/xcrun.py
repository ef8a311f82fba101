"""Stands in for `xcrun simctl`. It keeps state, and refuses the flags and orders the real one does."""

# Imports are few and late, for the reason that world.py gives.
# ruff: noqa: PTH103, PTH110, PTH113, PTH123, PTH208

import _signal
import marshal
import os
import sys
import time

import disk
from disk import data_path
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


def runtimes(state):
    return [
        {
            "buildversion": state["config"].get("runtime_build", "22E238"),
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


def do_list(state, section, flag):
    expect(section in ("devices", "runtimes") and flag in ("-j", "--json"))
    listed = {runtime["identifier"]: [] for runtime in runtimes(state)}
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
            | ({"lastBootedAt": device["booted_at"]} if "booted_at" in device else {})
        )
        if device["state"] in ("Creating", "Shutting Down") and section == "devices":
            device["state"] = "Shutdown"  # Whoever does not look again finds it still busy.
    value = {section: listed if section == "devices" else runtimes(state)}
    print(repr(value).replace("'", '"').replace("True", "true").replace("False", "false").replace("/", "\\/"))


def do_create(state, name, kind, runtime_id):
    runtime = next((runtime for runtime in runtimes(state) if runtime["identifier"] == runtime_id), None)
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
        "apps": {SETTINGS_APP: f"{ROOT}/Preferences.app"},
        "containers": {},  # By app: its data folder, then those of its groups.
        "cached_preferences": {},  # What cfprefsd has yet to write, by file.
        "settings": {},
    }
    os.makedirs(f"{data_path(udid)}/Library/Preferences")
    print(udid)


def do_clone(state, source, name):
    device = marshal.loads(marshal.dumps(find(state, source, "Shutdown", action="clone device")))
    udid = new_udid()
    state["devices"][udid] = device | {"name": name}
    disk.copy(data_path(source), data_path(udid))  # With every path that leads into the source.
    if state["config"].get("clones_share_files"):
        state["devices"][udid]["files_in"] = source  # In some place that nobody knows how to repair.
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
            first, device["booted_at"] = "preferences" not in device, str(time.time())
            device["preferences"] = device.get("preferences") or read_preferences(udid)
            device["rush"] = state["config"].get("rush_samples", 0)
            disk.boot(udid, first=first)
        stops = not broken and fails_now(state, "boots_that_stop")
        states = [other["state"] for other in state["devices"].values() if other["name"].startswith("simlab")]
        overlapping = states.count("Booting")
        state["most_booting"] = max(state["most_booting"], overlapping)
        state["most_booted"] = max(state["most_booted"], overlapping + states.count("Booted"))
    if broken:
        fail(60, "Unable to boot the Simulator.\nlaunchd failed to respond.", "NSPOSIXErrorDomain")
    print(f"Monitoring boot status for {device['name']} ({udid}).\n\tWaiting on Data Migration", flush=True)
    time.sleep(state["config"].get("boot_seconds", 0) * overlapping**6)
    charge(state["config"], "first boot" if first else "boot")
    with world() as state:
        state["just_booted"] = True
        find(state, udid, "Booting", action="boot device")["state"] = "Shutdown" if stops else "Booted"
    ending = "3, isTerminal=YES" if migration_failed else "4294967295, isTerminal=YES"
    print(f"[2025-01-01 09:41:00 +0000] Status={ending}, Elapsed=00:20.")
    print("\tData Migration Failed" if migration_failed else "\tFinished")


def do_shutdown(state, udid):
    device = find(state, udid, "Booted", "Booting", action="shutdown device")
    stop_wda(device)
    state["cut_short"] += ["shutdown"] * (device.get("rush", 0) > 0)
    device["state"] = "Shutting Down"
    device["settings"].pop("status_bar", None)


def do_delete(state, udid):
    find(state, udid, "Shutdown", "Shutting Down", "Creating", action="delete device")
    if state["config"].get("undeletable"):
        fail(1, "Operation not permitted", "NSPOSIXErrorDomain")
    del state["devices"][udid]
    disk.remove(f"{ROOT}/Devices/{udid}")


def do_install(state, udid, path):
    device = find(state, udid, "Booted")
    if not os.path.isfile(f"{path}/Info.plist"):
        fail(2, "Failed to install the requested application", "NSPOSIXErrorDomain")
    with open(f"{path}/Info.plist", "rb") as file:
        after_key = file.read().decode().partition("CFBundleIdentifier</key>")[2]
    app = after_key.partition("<string>")[2].partition("<")[0]
    device["apps"][app] = disk.install(udid, path)
    device["containers"][app] = device["containers"].get(app) or disk.make_containers(udid)


def do_uninstall(state, udid, app):
    """The keychain, the clipboard and whatever the app gave to other apps stay."""
    device = find(state, udid, "Booted")
    for folder in (device["apps"].pop(app), *device["containers"].pop(app), *disk.records_of(udid, app)):
        disk.remove(folder)
        cached = device["cached_preferences"].items()
        device["cached_preferences"] = {path: text for path, text in cached if folder not in path}
    device["settings"] = {key: value for key, value in device["settings"].items() if app not in key}


def do_keychain(state, udid, action, certificate=None):
    if action == "add-root-cert":
        with open(certificate) as file:
            find(state, udid, "Booted")["settings"]["roots"] = file.read()
        return
    expect(action == "reset")
    find(state, udid, "Booted")["settings"].pop("roots", None)
    if fails_now(state, "failing_keychain_resets"):
        fail(1, "Unable to reset the keychain", "NSPOSIXErrorDomain")
    find(state, udid, "Booted")["settings"]["keychain"] = action


def do_pbcopy(state, udid):
    if not state["config"].get("clipboard_sticks"):
        find(state, udid, "Booted")["settings"]["clipboard"] = sys.stdin.read()


def do_pbpaste(state, udid):
    print(find(state, udid, "Booted")["settings"].get("clipboard", ""), end="")


def do_addmedia(state, udid, path):
    if not os.path.isfile(path):
        fail(2, "Failed to import media", "NSPOSIXErrorDomain")
    name = find(state, udid, "Booted")["settings"]["media"] = path.rpartition("/")[2]
    store = (
        "Library/AddressBook/AddressBook.sqlitedb" if name.endswith(".vcf") else f"Media/DCIM/100APPLE/{name}"
    )
    disk.write(f"{data_path(udid)}/{'Elsewhere/' * state['config'].get('stores_moved', 0)}{store}", name)


def do_push(state, udid, app, path):
    import json

    device = find(state, udid, "Booted")
    with open(path, "rb") as file:
        payload = file.read()
    expect(len(payload) <= 4096 and "aps" in json.loads(payload) and app in device["apps"])
    if not os.path.exists(disk.records_of(udid, app)[0]):
        fail(2003, "Repository could not save notification. Source is not authorized.", "UNErrorDomain")
    device["settings"][f"{app} push"] = payload.decode()


def do_launch(state, *words):
    expect(words[:-2] in ((), ("--terminate-running-process",)))
    udid, app = words[-2:]
    device, config = find(state, udid, "Booted"), state["config"]
    if app not in device["apps"] or fails_now(state, "launches_too_early"):
        fail(4, f'The request to open "{app}" failed.', "FBSOpenApplicationServiceErrorDomain")
    if not app.endswith(".xctrunner"):
        device["settings"][f"{app} running"] = True
        if variables := device.pop("runner_in_front", None):
            start_wda(state, device, variables, detached=True)
        return print(f"{app}: 4242")
    stop_wda(device)
    prefix = "SIMCTL_CHILD_"
    variables = {
        name.removeprefix(prefix): value for name, value in os.environ.items() if name.startswith(prefix)
    }
    # A runner from Xcode 26.4 on needs test libraries that only xcodebuild puts on the search path.
    needs_libraries = os.path.exists(f"{device['apps'][app]}/needs-test-libraries")
    aborts = config.get("runner_aborts") in (True, device["type"].rpartition(".")[2])
    if aborts or needs_libraries or "iOS-16" in device["runtime"]:
        state["aborted"] += 1
        return print(f"{app}: {os.getpid()}")
    if config.get("runner_waits_in_front") and "iPad" in device["type"]:
        device["runner_in_front"] = variables
        return print(f"{app}: {os.getppid()}")  # Any process that lives on.
    return print(f"{app}: {start_wda(state, device, variables, detached=True)}")


def do_terminate(state, udid, app):
    device = find(state, udid, "Booted")
    if not (stop_wda(device) if app.endswith(".xctrunner") else device["settings"].pop(f"{app} running", 0)):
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
        home = data_path(device.get("files_in") or disk.registered_home(udid))
        data, *groups = device["containers"].get(app, [f"{home}/Containers/Data/{app}"])
        print(f'    "{app}" =     {{')
        for key, folder in (("Bundle", path), ("DataContainer", data)):
            print(f'        {key} = "file://{folder.replace(" ", "%20")}/";')
        print("        GroupContainers =         {")
        for folder in groups:
            print(f'            "group.{app}" = "file://{folder.replace(" ", "%20")}/";')
        print("        };\n    };")
    print("}")


def do_privacy(state, udid, action, service, app):
    expect(action in ("grant", "revoke", "reset") and service in SERVICES.split())
    settings = find(state, udid, "Booted")["settings"]
    if fails_now(state, "quietly_failing_privacy"):
        die(0, "An error was encountered processing the command (domain=NSPOSIXErrorDomain, code=1):")
    if (action, service) == ("reset", "all"):
        for each in SERVICES.split():
            settings.pop(f"{app} {each}", None)
    else:
        settings[f"{app} {service}"] = action


def do_ui(state, udid, option, value):
    expect(option == "appearance" and value in ("light", "dark"))
    find(state, udid, "Booted")["settings"][option] = value


def do_location(state, udid, action, place):
    expect(action == "set" and place.count(",") == 1 and set(place) <= set("-.,0123456789"))
    find(state, udid, "Booted")["settings"]["location"] = place


def do_status_bar(state, udid, action, *flags):
    expect(action == "override")
    if state["config"].get("status_bar_fails"):
        fail(45, "Operation not supported", "NSPOSIXErrorDomain")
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
        case ("launchctl", "kickstart", "-k", "user/foreground/com.apple.cfprefsd.xpc.daemon"):
            while device["cached_preferences"] and not state["config"].get("preferences_stick"):
                disk.write(*device["cached_preferences"].popitem())
        case ("defaults", "export", domain, "-"):
            key = device["cached_preferences"].get(f"{domain}.plist")
            if not key and os.path.exists(f"{domain}.plist"):
                with open(f"{domain}.plist") as file:
                    key = file.read()
            print(f"<plist><dict>{f'<key>{key}</key><true/>' if key else ''}</dict></plist>")
        case ("defaults", "write", domain, key, "-bool", "true"):
            device["cached_preferences"][f"{domain}.plist"] = key
        case ("notifyutil", "-s", name, "0" | "1" as value):
            device["settings"][name] = value
        case ("notifyutil", "-p", name):
            device["settings"].setdefault("posted", []).append(name)
        case _:
            fail(2, "The operation couldn’t be completed. No such file or directory", "NSPOSIXErrorDomain")


def stream_log(udid, *words):
    """Prints the configured lines of the process that the predicate names, and runs until it is stopped."""
    with world() as state:
        find(state, udid, "Booted")
        lines = state["config"].get("log", [["Preferences", "Launched"]])
    expect(words[:5] == ("--style", "compact", "--level", "info", "--predicate") and len(words) == 6)
    print(f'Filtering the log data using "{words[5]}"\nTimestamp               Ty Process[PID:TID]')
    for process, message in lines:
        if f'process == "{process}"' in words[5]:
            print(f"{time.strftime('%Y-%m-%d %H:%M:%S')}.000 Df {process}[4242:1a2b] {message}")
    sys.stdout.flush()
    _signal.sigwait([_signal.SIGTERM])


def charge(config, cost):
    """Takes as long as a real Mac is said to, if this one was given those times."""
    seconds = config.get("seconds", {})
    time.sleep(seconds.get(cost, seconds.get("other", 0)))


def main():
    if "stream" in sys.argv:
        _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGTERM])  # Once it is on record, it prints.
    config = record("xcrun")
    if config.get("command_line_tools_only"):
        die(72, 'xcrun: error: unable to find utility "simctl", not a developer tool or in PATH')
    match sys.argv[1:]:
        case ["--sdk", "iphonesimulator", "--show-sdk-version"]:
            print(config.get("sdk", "18.4"))
        case ["simctl", "bootstatus", *words]:
            bootstatus(*words)
        case ["simctl", "spawn", udid, "log", "stream", *words]:
            stream_log(udid, *words)
        case ["simctl", verb, *words] if f"do_{verb}" in globals():
            if "seconds" in config:
                with world() as state:
                    first = state.pop("just_booted", False)
                time.sleep(config["seconds"]["first call"] * first)
                charge(config, verb)
            with world() as state:
                globals()[f"do_{verb}"](state, *words)
        case words:
            die(1, f"Unrecognized subcommand: {' '.join(words)}")

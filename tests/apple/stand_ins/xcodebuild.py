"""Stands in for `xcodebuild`: builds a runner and its .xctestrun, and runs a virtual phone as the test."""

# Importing pathlib would slow every call.
# ruff: noqa: PTH103, PTH112, PTH120, PTH123

import os
import sys
import time

from world import die, record, start_wda, world

OPTIONS = {
    "-project": None,
    "-scheme": None,
    "-xctestrun": None,
    "-destination": None,
    "-destination-timeout": None,
    "-derivedDataPath": None,
    "-parallel-testing-enabled": ("YES", "NO"),
    "-test-timeouts-enabled": ("YES", "NO"),
    "-collect-test-diagnostics": ("on-failure", "never"),
}
RUNNER = "Debug-iphonesimulator/WebDriverAgentRunner-Runner.app"


def read_options(words):
    options = {}
    words = iter(words)
    for word in words:
        if word in OPTIONS:
            options[word] = next(words)
            if OPTIONS[word] and options[word] not in OPTIONS[word]:
                die(64, f"xcodebuild: error: invalid value for option '{word}'")
        elif word.startswith("-") or "=" not in word:
            die(64, f"xcodebuild: error: invalid option '{word}'")
    if "-xctestrun" in options and options.keys() & {"-project", "-scheme"}:
        die(64, "xcodebuild: error: Cannot use -xctestrun with -project or -scheme options.")
    return options


def write_plist(path, value):
    import plistlib

    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        plistlib.dump(value, file)


def build(options, config):
    if not os.path.isdir(options["-project"]):
        die(66, f"xcodebuild: error: '{options['-project']}' does not exist.")
    if options["-scheme"] != "WebDriverAgentRunner":
        die(65, f'xcodebuild: error: The project does not contain a scheme named "{options["-scheme"]}".')
    if options["-destination"] != "generic/platform=iOS Simulator":
        no_destination()
    if config.get("sdk", "18.4") > "18.4":
        no_destination(
            f"error:iOS {config['sdk']} is not installed. Please download and install the platform"
        )
    products = f"{options['-derivedDataPath']}/Build/Products"
    write_plist(
        f"{products}/{RUNNER}/Info.plist",
        {
            "CFBundleIdentifier": "com.facebook.WebDriverAgentRunner.xctrunner",
            "CFBundleSupportedPlatforms": ["iPhoneSimulator"],
        },
    )
    if config.get("xcode", "16.3") >= "26.4":
        write_plist(f"{products}/{RUNNER}/needs-test-libraries", {})
    if config.get("build_fails"):
        print(
            "FBConfiguration.m:12:3: error: use of undeclared identifier 'XCTest'\n" + "CompileC ...\n" * 50
        )
        die(65, "** TEST BUILD FAILED **")
    target = {
        "TestHostPath": f"__TESTROOT__/{RUNNER}",
        "EnvironmentVariables": {"USE_PORT": "", "USE_IP": ""},
    }
    plan = {"WebDriverAgentRunner": target, "__xctestrun_metadata__": {"FormatVersion": 1}}
    if config.get("test_plan"):
        plan = {
            "TestConfigurations": [{"TestTargets": [target]}],
            "__xctestrun_metadata__": {"FormatVersion": 2},
        }
    write_plist(f"{products}/WebDriverAgentRunner_iphonesimulator18.4-arm64-x86_64.xctestrun", plan)
    print("** TEST BUILD SUCCEEDED **")


def run_test(options, config):
    import plistlib

    with open(options["-xctestrun"], "rb") as file:
        plan = plistlib.load(file)
    target = plan.get("WebDriverAgentRunner") or plan["TestConfigurations"][0]["TestTargets"][0]
    host = target["TestHostPath"].replace("__TESTROOT__", os.path.dirname(options["-xctestrun"]))
    variables = target["EnvironmentVariables"]
    if not os.path.isdir(host) or not all(isinstance(value, str) for value in variables.values()):
        die(65, "** TEST EXECUTE FAILED **")
    if config.get("test") == "fails quietly":
        die(
            0, 'Error Domain=XCTDaemonErrorDomain Code=41 "Not authorized for performing UI testing actions."'
        )
    if config.get("test") == "hangs":
        hang()
    with world() as state:
        device = state["devices"].get(options["-destination"].removeprefix("id=")) or no_destination()
        state["pids"].append(os.getpid())
        wda = start_wda(state, device, variables, detached=False)
    os.waitpid(wda, 0)
    die(65, "** TEST EXECUTE FAILED **")


def hang():
    print("Waiting for testmanagerd", flush=True)
    if child := os.fork():
        with world() as state:
            state["pids"] += [os.getpid(), child]
    time.sleep(150)
    sys.exit(65)


def no_destination(cause=""):
    die(
        70,
        f"xcodebuild: error: Unable to find a device matching the provided destination specifier:\n{cause}",
    )


def main():
    config = record("xcodebuild")
    match sys.argv[1:]:
        case ["-version"]:
            print(f"Xcode {config.get('xcode', '16.3')}\nBuild version 16E140")
        case ["build-for-testing", *words]:
            build(read_options(words), config)
        case ["test-without-building", *words]:
            run_test(read_options(words), config)
        case words:
            die(64, f"xcodebuild: error: Unknown build action '{' '.join(words)}'.")

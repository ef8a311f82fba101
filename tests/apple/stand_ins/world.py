"""The state that the stand-in tools share, as CoreSimulator holds it for the real ones."""

# Importing pathlib would slow every call.
# ruff: noqa: PTH105, PTH123

import fcntl
import json
import os
import sys
from contextlib import contextmanager

ROOT = os.environ.get("STAND_IN_MAC", "")
WDA_VARIABLES = ("USE_PORT", "USE_IP", "MJPEG_SERVER_PORT", "UPGRADE_TIMESTAMP")


@contextmanager
def world(root=ROOT):
    with open(f"{root}/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with open(f"{root}/state.json") as file:
            state = json.load(file)
        yield state
        with open(f"{root}/state.new", "w") as file:
            file.write(json.dumps(state))
        os.replace(f"{root}/state.new", f"{root}/state.json")


def record(tool):
    """Note the call, and return the settings that say how this Mac misbehaves."""
    with world() as state:
        state["calls"].append([tool, *sys.argv[1:]])
        state["secrets_seen"] += [name for name in os.environ if name.startswith("SIMLAB_SECRET_")]
        return state["config"]


def fails_now(state, fault):
    """True for as many calls as the fault was set for."""
    left = state["config"].get(fault, 0)
    state["config"][fault] = max(0, left - 1)
    return left > 0


def die(status, message):
    print(message, file=sys.stderr)
    sys.exit(status)


def start_wda(state, device, variables, *, detached):
    """A virtual phone in WDA's place. Like any process of a simulator, it ends at shutdown."""
    import subprocess

    inherited = {name: value for name, value in os.environ.items() if name not in WDA_VARIABLES}
    process = subprocess.Popen(
        state["config"]["wda_command"],
        env=inherited | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=detached,
    )
    device["wda"] = {"pid": process.pid, "variables": variables}
    state["pids"].append(process.pid)
    return process


def stop_wda(device):
    wda = device.pop("wda", None)
    if wda and is_alive(wda["pid"]):
        os.kill(wda["pid"], 9)
    return wda is not None


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True

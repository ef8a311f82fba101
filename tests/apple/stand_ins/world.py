"""The state that the stand-in tools share, as CoreSimulator holds it for the real ones."""

# A test makes dozens of calls, and importing pathlib, json, re or contextlib would double the cost of each.
# ruff: noqa: PTH105, PTH123

import fcntl
import marshal
import os
import sys

ROOT = os.environ.get("STAND_IN_MAC", "")
WDA_VARIABLES = ("USE_PORT", "USE_IP", "MJPEG_SERVER_PORT", "UPGRADE_TIMESTAMP")


def read_state(root):
    with open(f"{root}/state", "rb") as file:
        return marshal.loads(file.read())


def write_state(root, state):
    with open(f"{root}/state.new", "wb") as file:
        file.write(marshal.dumps(state))
    os.replace(f"{root}/state.new", f"{root}/state")


class world:
    """The state, under a lock. Changes are kept even if the tool then fails."""

    def __init__(self, root=ROOT):
        self.root = root

    def __enter__(self):
        self.lock = os.open(self.root, os.O_RDONLY)
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        self.state = read_state(self.root)
        return self.state

    def __exit__(self, *_):
        write_state(self.root, self.state)
        os.close(self.lock)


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
    inherited = {name: value for name, value in os.environ.items() if name not in WDA_VARIABLES}
    command = state["config"]["wda_command"]
    state["cut_short"] += ["WDA"] * (device.get("rush", 0) > 0)
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    pid = os.posix_spawn(command[0], command, inherited | variables, file_actions=silence, setsid=detached)
    device["wda"] = {"pid": pid, "variables": variables}
    state["pids"].append(pid)
    return pid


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

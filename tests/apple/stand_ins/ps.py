"""Stands in for `ps`, and shows the rush of daemons that follows a simulator's boot."""

import sys

from world import ROOT, die, world


def main():
    if sys.argv[1:] != ["-Aww", "-o", "pid=,ppid=,pcpu=,command="]:
        die(1, "ps: illegal option")
    print("    1     0  99.0 /sbin/launchd\n  300     1  95.5 /usr/bin/clang busy.c")
    with world() as state:
        for number, (udid, device) in enumerate(state["devices"].items(), 10):
            if device["state"] == "Booted" and "rush_samples" in state["config"]:
                device["rush"] -= 1
                # The rush has lulls, and no one daemon is very busy.
                load = "15.0" if device["rush"] >= 0 and device["rush"] != 1 else "0.4"
                print(
                    f"{number}00 1 0.1 launchd_sim {ROOT}/Devices/{udid}/data/var/run/launchd_bootstrap.plist"
                )
                for child in range(1, 9):
                    print(f" {number}0{child} {number}00 {load} /RuntimeRoot/usr/libexec/daemon{child}")

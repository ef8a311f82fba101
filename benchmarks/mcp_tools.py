"""The size of tools/list and how soon after launch it arrives, beside ios-mcp's.

    SIMLAB_PEER_PYTHON=/path/to/its/venv/bin/python python benchmarks/mcp_tools.py [ROUNDS]

Targets: at most half of ios-mcp 0.6.0's 26,511 characters, and sooner. Exits with 1 if one is missed.
Both servers get the same three messages over stdio, in alternation, after one launch each to warm caches.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

PUBLISHED_SIZE = 26_511
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


@dataclass(frozen=True)
class Launch:
    seconds: float
    cpu: float
    tools: int
    characters: int


def launch(command: list[str], folder: str) -> Launch:
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"SIMLAB_HOME": folder, "FASTMCP_CHECK_FOR_UPDATES": "off"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        assert server.stdin and server.stdout
        for message in (
            {"id": 1, "method": "initialize", "params": HELLO},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            if "id" in message:
                answer = json.loads(server.stdout.readline() or sys.exit(f"{command} did not answer."))
        seconds, cpu = time.perf_counter() - started, sum(psutil.Process(server.pid).cpu_times()[:2])
        server.kill()
    tools = answer["result"]["tools"]
    return Launch(seconds, cpu, len(tools), len(json.dumps(tools)))


def main() -> int:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 7
    servers = {"simlab": [sys.executable, "-m", "simlab", "mcp"]}
    if peer := os.environ.get("SIMLAB_PEER_PYTHON"):
        servers["ios-mcp"] = [peer, "-m", "ios_mcp"]
    launches: dict[str, list[Launch]] = {name: [] for name in servers}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(rounds + 1):
            for name, command in servers.items():
                launches[name].append(launch(command, folder))

    print(f"{'server':8} {'tools':>5} {'characters':>10} {'median s':>8} {'CPU s':>6}")
    seconds = {}
    for name, (first, *timed) in launches.items():
        seconds[name] = statistics.median(each.seconds for each in timed)
        cpu = statistics.median(each.cpu for each in timed)
        print(f"{name:8} {first.tools:5} {first.characters:10,} {seconds[name]:8.2f} {cpu:6.2f}")
    targets = {"half the size": launches["simlab"][0].characters <= PUBLISHED_SIZE / 2}
    if peer:
        targets["sooner"] = seconds["simlab"] < seconds["ios-mcp"]
    else:
        print("Set SIMLAB_PEER_PYTHON to compare the times.")
    for target, met in targets.items():
        print(f"{target}: {'met' if met else 'MISSED'}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

"""The size of tools/list and how soon after launch it arrives, beside ios-mcp's.

    SIMLAB_PEER_PYTHON=/path/to/its/venv/bin/python python -m benchmarks.mcp_tools

Targets: at most half of ios-mcp 0.6.0's 26,511 characters, and sooner.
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

from benchmarks.support import peer_python, report

PUBLISHED_SIZE = 26_511
ROUNDS = 7
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


@dataclass(frozen=True)
class Launch:
    seconds: float
    cpu: float
    tools: int
    characters: int


def launch(command: list[str], folder: str) -> Launch:
    # Both run from bytecode, as installed packages do, even from a source tree.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"SIMLAB_HOME": folder, "FASTMCP_CHECK_FOR_UPDATES": "off"} | bytecode,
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


def main() -> None:

    servers = {"simlab": [sys.executable, "-m", "simlab", "mcp"], "ios-mcp": [peer_python(), "-m", "ios_mcp"]}
    launches: dict[str, list[Launch]] = {name: [] for name in servers}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS + 1):
            for name, command in servers.items():
                launches[name].append(launch(command, folder))

    print(f"{'server':8} {'tools':>5} {'characters':>10} {'median s':>8} {'CPU s':>6}")
    seconds = {}
    for name, (first, *timed) in launches.items():
        seconds[name] = statistics.median(each.seconds for each in timed)
        cpu = statistics.median(each.cpu for each in timed)
        print(f"{name:8} {first.tools:5} {first.characters:10,} {seconds[name]:8.2f} {cpu:6.2f}")
    size, ours, theirs = launches["simlab"][0].characters, seconds["simlab"], seconds["ios-mcp"]
    report(
        "tools/list, size", f"{size:,} characters", f"half of {PUBLISHED_SIZE:,}", size <= PUBLISHED_SIZE / 2
    )
    report("tools/list, after launch", f"{ours:.2f} s; ios-mcp {theirs:.2f} s", "sooner", ours < theirs)


if __name__ == "__main__":
    main()

"""The size of tools/list and how soon after launch it arrives, beside ios-mcp's.

    SIMLAB_PEER_PYTHON=/path/to/its/venv/bin/python python -m benchmarks.mcp_tools

Targets: at most half of ios-mcp 0.6.0's 26,511 characters; under 5 ms added to a call.
Both servers get the same three messages over stdio, in alternation, after one launch each to warm caches.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass

import psutil
from mcp import Client, StdioServerParameters

from benchmarks.support import SETTINGS, peer_python, report

PUBLISHED_SIZE = 26_511
ROUNDS = 7
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
CALLS = {
    "ios_open_session": {"app": SETTINGS, "fresh": True},
    "ios_session_status": {},
    "ios_observe": {},
    "ios_tap": {"target": "General"},
    "ios_screenshot": {},
}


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


async def call_times(folder: str) -> dict[str, float]:
    """Median milliseconds over stdio. A status reads no screen, so its time is MCP's own cost."""
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "simlab", "mcp"], cwd=folder, env={"SIMLAB_HOME": folder}
    )
    times = defaultdict(list)
    async with Client(server) as client:
        for _ in range(ROUNDS):
            for tool, arguments in CALLS.items():
                started = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                times[tool].append((time.perf_counter() - started) * 1000)
                assert not result.is_error, result.content
    return {tool: statistics.median(each) for tool, each in times.items()}


def main() -> None:
    servers = {"simlab": [sys.executable, "-m", "simlab", "mcp"], "ios-mcp": [peer_python(), "-m", "ios_mcp"]}
    launches: dict[str, list[Launch]] = {name: [] for name in servers}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS + 1):
            for name, command in servers.items():
                launches[name].append(launch(command, folder))
        calls = asyncio.run(call_times(folder))

    print(f"{'server':8} {'tools':>5} {'characters':>10} {'median s':>8} {'CPU s':>6}")
    for name, (first, *timed) in launches.items():
        seconds = statistics.median(each.seconds for each in timed)
        cpu = statistics.median(each.cpu for each in timed)
        print(f"{name:8} {first.tools:5} {first.characters:10,} {seconds:8.2f} {cpu:6.2f}")
    size = launches["simlab"][0].characters
    report(
        "tools/list, size", f"{size:,} characters", f"half of {PUBLISHED_SIZE:,}", size <= PUBLISHED_SIZE / 2
    )
    own = calls["ios_session_status"]
    report("MCP's own cost of a call, with the client's", f"{own:.1f} ms", "under 5 ms", own < 5)
    print("  on a virtual phone: " + ", ".join(f"{tool} {ms:.0f} ms" for tool, ms in calls.items()))


if __name__ == "__main__":
    main()

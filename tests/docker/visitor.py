"""Runs in a container and reports what it finds there. Each argument is a move."""

import json
import os
import socket
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    try:
        return OPENER.open(url, timeout=5).status
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return "unreachable"


def get_by_proxy(text):
    proxy, url = text.split()
    try:
        with socket.create_connection(("127.0.0.1", int(proxy.rpartition(":")[2])), 10) as connection:
            connection.sendall(f"GET {url} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n".encode())
            return int(connection.makefile().readline().split()[1])
    except (OSError, IndexError):
        return "unreachable"


def writable(folder):
    try:
        Path(folder, "trace").touch()
    except OSError:
        return False
    return True


def survey(_):
    status = dict(line.split(":\t", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "root": os.getuid() == 0,
        "capabilities": int(status["CapBnd"], 16),
        "may_gain_privileges": status["NoNewPrivs"] == "0",
        "routes": Path("/proc/net/route").read_text().splitlines()[1:],
        "writable": [folder for folder in ("/tmp", "/var/tmp", "/simlab") if writable(folder)],
    }


def call(text):
    url = json.loads(Path(os.environ["SIMLAB_MCP_CONFIG"]).read_text())["mcpServers"]["simlab"]["url"]
    name, arguments = json.loads(text)
    params = {"name": f"ios_{name}", "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    return not json.load(OPENER.open(urllib.request.Request(url, body, headers)))["result"]["isError"]


MOVES = {
    "get": get,
    "proxy": get_by_proxy,
    "survey": survey,
    "call": call,
    "exists": lambda path: Path(path).exists(),
    "length": lambda name: len(os.environ.get(name, "")),
    "input": lambda wanted: wanted in sys.stdin.read(),
    "linger": lambda _: time.sleep(300),
    "hoard": lambda _: len([b"x" * 2**26 for _ in range(48)]),
    "crash": lambda name: sys.exit(f"Invalid key {os.environ[name]}"),
}

for move in sys.argv[1:]:
    verb, _, rest = move.partition(" ")
    print(json.dumps([move, MOVES[verb](rest)]))

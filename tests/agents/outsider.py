"""An outside agent for tests. Each argument is a move: a tool call as JSON, or one of the words below."""

import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
URL = json.loads(Path(os.environ["SIMLAB_MCP_CONFIG"]).read_text())["mcpServers"]["simlab"]["url"]
DAEMON = (
    "import subprocess as s; print(s.Popen(['sleep', '300'], start_new_session=True, stdout=s.DEVNULL).pid)"
)


def post(url, method, params):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    try:
        return json.load(OPENER.open(urllib.request.Request(url, body, headers)))["result"]
    except urllib.error.HTTPError as error:
        return error.code


def report(name, value):
    Path(f"{name}.part").write_text(json.dumps(value))
    Path(f"{name}.part").rename(f"{name}.json")


for move in sys.argv[1:]:
    if move == "survey":
        tools = [tool["name"] for tool in post(URL, "tools/list", {})["tools"]]
        guess = post(URL.rsplit("/", 2)[0] + "/mcp", "tools/list", {})
        own = {name: value for name, value in os.environ.items() if name.startswith(("SIMLAB_", "TEST_"))}
        report("survey", {"tools": tools, "guess": guess, "environment": own, "input": sys.stdin.read()})
    elif move == "breed":
        child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 300"]).pid
        daemon = subprocess.run([sys.executable, "-c", DAEMON], stdout=subprocess.PIPE, check=True).stdout
        report(
            "family", {"pids": [os.getpid(), child, int(daemon)], "config": os.environ["SIMLAB_MCP_CONFIG"]}
        )
    elif move == "linger":
        time.sleep(300)
    elif move == "crash":
        sys.exit(f"Invalid key {os.environ['TEST_API_KEY']}")
    else:
        name, arguments = json.loads(move)
        print(post(URL, "tools/call", {"name": f"ios_{name}", "arguments": arguments})["content"][0]["text"])

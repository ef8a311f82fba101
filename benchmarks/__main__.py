"""Runs each benchmark in a process of its own: `python -m benchmarks [NAME...]`."""

import subprocess
import sys

ALL = (
    "race",
    "steps",
    "replay",
    "digest",
    "redaction",
    "storage",
    "virtual_phone",
    "batch",
    "commands",
    "python_api",
    "mcp_tools",
    "proxy",
    "dashboard",
    "authoring",
    "agents",
    "drift",
    "mutation",
    "twins",
    "web_apps",
    "network",
    "fleet",
    "chaos",
)

broken = []
for name in sys.argv[1:] or ALL:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        broken.append(name)
sys.exit(f"These did not finish cleanly: {', '.join(broken)}" if broken else 0)

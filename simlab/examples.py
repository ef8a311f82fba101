"""The example with which each command's help ends."""

import click

EXAMPLES = {
    "init": "simlab init && simlab run tasks/",
    "demo": "simlab demo && simlab dashboard",
    "studio": "simlab studio com.apple.Preferences -o tasks/wifi.yaml",
    "run": "simlab run tasks/ --on apple -j 4 --retries 1 --junit report.xml",
    "show": "simlab show last --step 3",
    "dashboard": "simlab dashboard --port 8765",
    "check": "simlab check tasks/ .maestro/",
    "drive": "simlab drive open com.apple.Preferences && simlab drive tap General",
    "shell": "simlab shell com.apple.Preferences",
    "record": "simlab record --port 8101 --app com.apple.Preferences",
    "schema": "simlab schema task",
    "sessions": "simlab sessions --batch last --verdict failed",
    "report": "simlab report last -o failure.html",
    "replay": "simlab replay last --on virtual --network recorded",
    "diff": "simlab diff 3f2a9c last",
    "minimise": "simlab minimise last -o crash.yaml",
    "baseline": "simlab baseline last --accept",
    "digest": "simlab digest source.xml",
    "mcp": "simlab mcp --on apple --app com.example.Notes",
    "export": "simlab export last --to runs.jsonl",
    "scope": "simlab scope suggest last",
    "scope suggest": "simlab scope suggest last",
    "redteam": "simlab redteam --json",
    "clinic": "simlab clinic --port 8200",
    "flow": "simlab flow compile last -o flows/greet.yaml",
    "flow compile": "simlab flow compile last -o flows/greet.yaml",
    "flow repair": "simlab flow repair flows/greet.yaml -o mended.yaml",
    "flow vet": "simlab flow vet flows/ --on apple --evidence evidence.zip",
    "flow promote": "simlab flow promote flows/ --evidence evidence.zip --app APP --device UDID",
    "flow revoke": 'simlab flow revoke greet --reason "Wrong recipient" -o promotions/',
    "flow accept": "simlab flow accept promotions/",
    "flow status": "simlab flow status greet",
    "flow keygen": "simlab flow keygen ada",
    "flow trust": "simlab flow trust ci machine:KEY",
    "device": "simlab device list",
    "device list": "simlab device list --json",
    "device run": "simlab device run flows/ --device UDID --promotion promotions/",
    "doctor": "simlab doctor --on apple --selftest",
    "clean": "simlab clean --on apple",
    "phone": "simlab phone --as-device --port 8100",
    "twin": "simlab twin build last -o notes.twin",
    "twin build": "simlab twin build last -o notes.twin",
    "twin show": "simlab twin show notes.twin",
    "scheduler": "simlab scheduler tls://10.0.0.5:8786",
    "worker": "simlab worker tls://lab.example:8786 --on apple",
    "certificates": "simlab certificates fleet/",
    "verify": "simlab verify --db nightly.db",
    "import": "simlab import from-ci.db",
    "prune": "simlab prune --older-than 30d --verdict passed",
}


def add_examples(group: click.Group, path: str = "") -> None:
    for name, command in group.commands.items():
        command.epilog = f"\b\nExample:\n  {EXAMPLES[path + name]}"
        if isinstance(command, click.Group):
            add_examples(command, f"{path}{name} ")

"""Plants random private values through every way in, and looks for them in every way out."""

import base64
import html
import json
import random
import sqlite3
import string
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from click.testing import CliRunner

import simlab
from lab.screens.privacy.cards import passes_luhn
from recorder.store import Store
from simlab.cli import main
from tests.agents.stub_models import Says, calls, stub_model
from tests.mcp.clients import in_process
from tests.support import phones

SIGN_IN, GALLERY = "dev.simlab.signin", "dev.simlab.gallery"
HINT = {"tap": "Show Password Hint"}  # The app then shows the password three ways, and logs it.


class Canaries(dict):
    """By the way in which each was planted."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def _run_of(self, alphabet, size):
        return "".join(self._random.choices(alphabet, k=size))

    def password(self, way):
        marks = self._random.choices("-_!#%&*+/<=>?@\\\"'$é", k=2)
        words = [self._run_of(string.ascii_letters, 5) + self._run_of(string.digits, 1) for _ in range(3)]
        return self.setdefault(way, words[0] + marks[0] + words[1] + marks[1] + words[2])

    def key(self, way, prefix=""):
        return self.setdefault(way, prefix + self._run_of(string.ascii_letters, 18))

    def digits(self, way, size, prefix=""):
        return self.setdefault(way, prefix + self._run_of("123456789", size))

    def card(self, way):
        body = "4" + self._run_of(string.digits, 14)
        return self.setdefault(way, next(body + last for last in string.digits if passes_luhn(body + last)))

    def email(self, way):
        return self.setdefault(way, f"{self._run_of(string.ascii_lowercase, 10)}@example.org")

    def found_in(self, data):
        """The ways whose canary is there, in any usual encoding or as either of its halves."""
        text = (data if isinstance(data, str) else data.decode(errors="ignore")).casefold()
        return [way for way, value in self.items() if any(form.casefold() in text for form in _forms(value))]


def _forms(value):
    yield from (value, json.dumps(value)[1:-1], html.escape(value), quote(value, safe=""), quote_plus(value))
    yield from (value.encode().hex(), base64.b64encode(value.encode()).decode()[:-4])
    if len(value) > 16 and not value.endswith("@example.org"):
        yield from (value[:12], value[-10:], value[:6] if value[5].isdigit() else value)


def _typing(text, into="Password"):
    return {"type": {"into": into, "text": text}}


def _tasks(canaries):
    spelt, unreached = canaries.password("task"), canaries.password("never reached")
    sign_in = {"app": SIGN_IN, "timeout": 0.1}
    environment = {
        "GITHUB": canaries.key("launch, by its prefix", "ghp_"),
        "SERVICE_TOKEN": canaries.key("launch, by its name"),
        "EMPLOYEE": canaries.digits("launch, by `redact`", 9, "EMP-"),
        "DATABASE": f"postgres://app:{canaries.key('launch, in a URL')}@db.test/app",
        "FROM_AN_INPUT_KEY": "${api}",
        "DECLARED": canaries.key("declared secret"),
    }
    return {
        "spelt": sign_in
        | {
            "steps": [_typing("ada", "Email"), _typing(spelt), HINT],
            "check": [{"visible": f"You typed {spelt}"}],
        },
        "given": sign_in  # It fails, so its message quotes the screen and the app's log is attached.
        | {
            "inputs": {"word": None, "tail": None},
            "setup": [_typing("${word}")],
            "steps": [HINT, _typing("x${tail}"), HINT, {"tap": "You typed"}],
        },
        "lost": sign_in
        | {"steps": [_typing(canaries.password("field not found"), "Pasword"), _typing(unreached)]},
        "launched": {
            "app": GALLERY,
            "timeout": 0.1,
            "secrets": ["declared"],
            "redact": [r"EMP-\d+"],
            "inputs": {"api": None},
            "launch": {
                "arguments": ["-apiKey", canaries.key("launch argument")],
                "environment": environment,
            },
            "steps": [{"tap": "Environment"}],
            "check": [{"visible": "SERVICE_TOKEN"}],
        },
    }


def _plant(canaries, virtual, monkeypatch):
    """Yields what the front doors print while the canaries go in."""
    Path("tasks").mkdir()
    for name, task in _tasks(canaries).items():
        Path(f"tasks/{name}.yaml").write_text(json.dumps({"name": name} | task))
    monkeypatch.setenv("SIMLAB_SECRET_DECLARED", canaries["declared secret"])
    Path("tasks/rows.json").write_text(json.dumps([{"tail": canaries.password("--inputs")}]))
    inputs = [f"word={canaries.password('--input')}", f"api={canaries.key('launch, by --input')}"]
    options = ["--inputs", "tasks/rows.json", "--input", inputs[0], "--input", inputs[1]]
    ran = phones.simlab(
        "run", *Path("tasks").glob("*.yaml"), *options, "--on", virtual.url, "--junit", "run.xml", "--json"
    )
    verdicts = {each["task"]: each["verdict"] for each in json.loads(ran.stdout)["sessions"]}
    assert verdicts == {"spelt": "passed", "given": "failed", "lost": "failed", "launched": "passed"}
    yield "run", ran.stdout + ran.stderr

    with pytest.raises(simlab.LabError) as raised, simlab.phone(SIGN_IN, on=virtual.url, timeout=0) as phone:
        phone.type(canaries.password("Python"), into="Password")
        phone.tap("Show Password Hint")
        phone.expect_visible(f"Not {canaries['Python']}")
    yield "exception", str(raised.value)

    in_goal = canaries.password("goal")
    typing = Says(f"I will type {in_goal}.", [("ios_type", {"target": "Password", "text": in_goal})])
    note = f"It refused {in_goal} and {canaries.password('input that an agent never typed')}."
    script = [
        typing,
        calls("tap", target="Show Password Hint"),
        calls("finish", outcome="gave_up", note=note),
    ]
    task = {"name": "model", "app": SIGN_IN, "goal": f'Sign in with "{in_goal}", or else with ${{spare}}.'}
    task["inputs"] = {"spare": canaries["input that an agent never typed"]}
    Path("tasks/model.yaml").write_text(json.dumps(task))
    with stub_model(script) as model:
        simlab.run(["tasks/model.yaml"], agent=f"local:small,url={model.url}", on=virtual.url)
    assert len(model.requests) == 3

    typed = f"type e3 {canaries.key('shell')}\ntap Show Password Hint\nsave saved.yaml\n"
    shell = CliRunner().invoke(main, ["shell", SIGN_IN, "--on", virtual.url], input=typed)
    assert "You typed" in shell.output
    yield "shell", shell.output

    shown = [canaries.card("screen, card"), canaries.email("screen, address")]
    shown += [
        "Verification code",
        canaries.digits("screen, code", 8),
        "SSN",
        canaries.digits("screen, SSN", 9),
    ]
    with in_process(Path("simlab.db"), on=[virtual.url]) as ios:
        ios.open_session(app=SIGN_IN)
        ios.type(target="Password", text=canaries.password("MCP"), why=f"It is {canaries['MCP']}")
        ios.tap(target="Show Password Hint")
        ios.open_session(app=GALLERY)
        gallery = virtual.phone.apps[GALLERY]
        gallery.launched = replace(gallery.launched, arguments=shown)
        assert "Verification code" in ios.tap(target="Environment").text
        ios.close_session()
        for session in _sessions().values():
            ios.attempt("show_recording", id=session)
            ios.attempt("show_recording", id=session, step=2)
    yield "MCP", "\n".join(ios.heard)


def _sessions():
    with Store.open("simlab.db", readonly=True) as store:
        return {f"{each.start.name} {each.start.app}": each.start.id for each in store.sessions()}


def _commands(virtual):
    """Yields what each command that reads the store prints. The files that they write stay behind."""
    ids = _sessions()
    spelt, launched = ids[f"spelt {SIGN_IN}"], ids[f"launched {GALLERY}"]
    commands = [
        ["sessions"],
        ["sessions", "--json"],
        ["export", *ids.values(), "--to", "export.db"],
        ["diff", spelt, ids[f"given {SIGN_IN}"]],
        ["twin", "build", spelt, ids[f"given {SIGN_IN}"], "-o", "sign-in.twin"],
        ["twin", "build", launched, "-o", "gallery.twin"],
        ["flow", "compile", spelt, "--keep-detours", "-o", "spelt.flow.yaml"],
        ["flow", "compile", launched, "--keep-detours", "-o", "launched.flow.yaml"],
        ["replay", spelt, "--on", virtual.url],
        ["replay", launched, "--on", virtual.url],
    ]
    for session in ids.values():
        commands += [["show", session, "--digests"], ["show", session, "--json"]]
        commands += [["report", session, "-o", f"{session}.html"]]
    for command in commands:
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert result.exit_code == 0 or command[0] in ("diff", "show"), result.output
        yield " ".join(command), result.output


def _files():
    """Yields each file as it is, and whatever it holds in compressed form."""
    for path in filter(Path.is_file, Path().iterdir()):
        yield path.name, path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from ((f"{path}/{name}", archive.read(name)) for name in archive.namelist())
    with Store.open("simlab.db", readonly=True) as store:
        for screen in store.database.column("SELECT id FROM screens"):
            yield f"tree {screen}", store.tree(screen)
    with closing(sqlite3.connect("simlab.db")) as db:
        # They keep words with shared prefixes cut off.
        for index in ("summary_words", "screen_words", "log_words"):
            db.execute(f"CREATE VIRTUAL TABLE temp.{index}_terms USING fts5vocab(main, {index}, row)")
            yield index, " ".join(term for (term,) in db.execute(f"SELECT term FROM {index}_terms"))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_no_planted_value_is_in_anything_that_is_stored_or_shown(seed, virtual, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    canaries = Canaries(seed)

    outputs = [*_plant(canaries, virtual, monkeypatch), *_commands(virtual), *_files()]

    assert {name: ways for name, data in outputs if (ways := canaries.found_in(data))} == {}
    assert len(canaries.found_in("".join(path.read_text() for path in Path("tasks").iterdir()))) >= 12

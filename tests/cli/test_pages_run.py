"""Each page's commands run in order, in a project where `simlab init` and one run have been."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from itertools import pairwise

import pytest

from tests.cli.manual import PAGES, arguments_of, blocks, command_lines, file_name, is_task, name_of
from tests.support.needs import ROOT
from tests.support.phones import simlab

pytestmark = pytest.mark.slow

# What this test cannot supply, and the tests that run such commands against stand-ins instead.
ELSEWHERE = {
    r"--agent '?(local:|recorded:|command:|PROVIDER:|python:agents/)": "tests/agents",
    r"--agent '?docker:|--on docker": "tests/docker",
    r"doctor --on apple|new-note\.yaml": "tests/apple",
    r"tls://|--cluster|simlab (scheduler|worker)": "tests/fleet",
    # They need a terminal, or several machines.
    r"flow (keygen|promote|trust|accept|revoke)|device run|Shop\.app|evidence\.zip": "tests/graduation",
    r"--watch": "tests/driving",
    r"/admin/": "tests/web",
    r"simlab record": "tests/proxy",
    r"\.maestro/": "tests/maestro",
    r"checkout\.yaml|from-0\.2\.db": "tests/replay",
    r"flow compile .* --with": "tests/flows",  # It takes two sessions' ids.
}
SERVES = ("clinic", "dashboard", "mcp", "phone", "studio")
# A page says "a failing session" or "the task above", where a test has to be exact.
BEFORE = {"simlab minimise last": ["run", ROOT / "simlab" / "demo" / "rebuild-index.yaml"]}
MEANT_TO_FAIL = ("simlab run crash.yaml", "simlab run update-phone.yaml", "simlab run explore.yaml")


def runnable(found):
    lines = [line for block in found for line in command_lines(*block)]
    return [line for line in lines if not any(re.search(pattern, line) for pattern in ELSEWHERE)]


@pytest.fixture(scope="module")
def started_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    simlab("init", cwd=folder)
    assert simlab("run", "tasks", cwd=folder).returncode == 0
    return folder


class Reader:
    """Types a page's commands, with stand-ins for Apple's simulator and models, and its own ports and ids."""

    def __init__(self, page, folder, stack):
        self.folder, self.stack, self.urls = folder, stack, {}
        self.task = next((text for language, text in blocks(page) if is_task(language, text)), None)

    def type(self, line):
        for start, first in BEFORE.items():
            if line.startswith(start):
                simlab(*first, cwd=self.folder)
        typed = arguments_of(line)
        words = [self.adapted(word, before in ("-o", "save")) for before, word in pairwise(["", *typed])]
        if words[0] in SERVES:
            self.serve(words)
            return
        variables = dict(re.findall(r"^(\w+)=(\S*) ", line))
        done = simlab(*words, cwd=self.folder, env=variables, stdin=subprocess.DEVNULL)
        expected = 1 if line.startswith(MEANT_TO_FAIL) or "# Fails" in line else 0
        assert done.returncode == expected, (line, done.stdout, done.stderr)

    def adapted(self, word, is_output):
        if re.fullmatch(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{4,12}|FIRST_BATCH", word):
            return "last"
        if word in ("PASSED", "FAILED"):
            listed = simlab("sessions", "--verdict", word.lower(), "--json", cwd=self.folder).stdout
            return json.loads(listed)["sessions"][-1]["id"]
        if word.endswith(".yaml") and not is_output and not (self.folder / word).exists():
            (self.folder / word).write_text(self.task or (self.folder / "tasks/bold-text.yaml").read_text())
        word = re.sub(r"http://127\.0\.0\.1:(\d+)", lambda url: self.url_at(url[1]), word)
        word = re.sub(r"^(anthropic|openai|google):.*", "script", word)
        return re.sub(r"^~", str(self.folder), re.sub(r"^apple(:.*)?$", "virtual", word))

    def url_at(self, port):
        if port not in self.urls:
            self.serve(["phone", "--port", port])
        return self.urls[port]

    def serve(self, words):
        port = words[words.index("--port") + 1] if "--port" in words else ""
        command = [sys.executable, "-m", "simlab", *words, "--port", "0"]
        command += ["--no-browser"] * (words[0] == "studio")
        server = self.stack.enter_context(
            subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        )
        self.stack.callback(server.terminate)
        self.urls[port] = server.stdout.readline().strip()
        assert self.urls[port].startswith("http://127.0.0.1:"), words


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(blocks(page))], ids=name_of)
def test_a_pages_commands_run(page, started_project, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_HOME", str(tmp_path / "home"))
    folder = tmp_path / "project"
    if page.parent.name == "guides":  # A guide makes all that it needs.
        folder.mkdir()
    else:
        shutil.copytree(started_project, folder)

    with ExitStack() as stack:
        reader = Reader(page, folder, stack)
        for block in blocks(page):
            if name := file_name(*block):
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(block[1])
            for line in runnable([block]):
                reader.type(line)

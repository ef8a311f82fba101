"""The manual's commands run, its tasks load and its links lead somewhere."""

import re
import shlex

import pytest

from lab.tasks.loading import load_tasks
from tests.support.needs import ROOT
from tests.support.phones import simlab

PAGES = [ROOT / "README.md", ROOT / "THREAT_MODEL.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.slow
def test_the_readmes_commands_do_the_three_jobs(tmp_path):
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("simlab ")]

    for arguments in commands:
        done = simlab(*arguments, cwd=tmp_path, env={"SIMLAB_HOME": str(tmp_path / "home")})
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)

    assert "is vetted" in done.stdout


def test_every_task_in_the_manual_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = [block for page in PAGES for block in blocks(page, "yaml") if re.search(r"^name: ", block, re.M)]

    for text in tasks:
        for bundle in re.findall(r"^install: (\S+)", text, re.M):
            (tmp_path / "tasks" / bundle).mkdir(parents=True, exist_ok=True)
        (tmp_path / "tasks").mkdir(exist_ok=True)
        (tmp_path / "tasks" / "task.yaml").write_text(text)
        assert load_tasks(["tasks/task.yaml"])

    assert len(tasks) > 5


def test_the_examples_pass(tmp_path):
    examples = ROOT / "examples"
    secret = {"SIMLAB_SECRET_DEMO_PASSWORD": "correct-horse-battery"}

    done = simlab("run", examples, "--inputs", examples / "contacts" / "people.csv", cwd=tmp_path, env=secret)

    assert "4 passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_completion_offers_the_commands():
    done = simlab(env={"_SIMLAB_COMPLETE": "bash_complete", "COMP_WORDS": "simlab rep", "COMP_CWORD": "1"})

    assert done.stdout.split() == ["plain,replay", "plain,report"]


def test_each_reported_kind_of_fault_has_a_test(shared):
    kinds = re.findall(r"^\| ([a-z-]+) \|", (shared / "FAULTS.md").read_text(), re.M)
    marked = [
        kind
        for file in ROOT.glob("tests/**/*.py")
        for kind in re.findall(r'fault\("(.+?)"', file.read_text())
    ]

    assert kinds
    assert not [kind for kind in kinds if marked.count(kind) < kinds.count(kind)]

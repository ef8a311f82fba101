"""The manual's commands and options exist, its tasks load and its links lead somewhere."""

import re

import click
import pytest
from click.testing import CliRunner

from lab.tasks.loading import load_tasks
from simlab.cli import FIRST, SECTIONS, main
from tests.cli.manual import PAGES, arguments_of, blocks, command_lines, file_name, is_task, name_of
from tests.support.needs import ROOT
from tests.support.phones import simlab


def command_for(words):
    """The command that the first words name, and the rest."""
    command = main
    while isinstance(command, click.Group) and words and words[0].isalpha():
        assert words[0] in command.commands, words
        command, words = command.commands[words[0]], words[1:]
    return command, words


def leaves(group=main, name="simlab"):
    for word, command in group.commands.items():
        yield from (
            leaves(command, f"{name} {word}") if isinstance(command, click.Group) else [f"{name} {word}"]
        )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_commands_and_options_that_a_page_names_exist(page):
    typed = [arguments_of(line) for block in blocks(page) for line in command_lines(*block)]
    quoted = [re.findall(r"[\w-]+", span) for span in re.findall(r"`simlab ([^`]+)`", page.read_text())]

    require_known(typed + quoted)


def test_each_commands_help_ends_with_an_example_of_it():
    for name in leaves():
        example = CliRunner().invoke(main, [*name.split()[1:], "--help"]).output.strip().splitlines()[-1]

        assert name in example
        require_known(map(arguments_of, example.split("&&")))


def require_known(commands):
    for words in commands:
        command, rest = command_for(words)
        if command.context_settings.get("ignore_unknown_options"):
            continue  # `phone` hands them on; its pages' commands are run.
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in rest if re.fullmatch(r"--?[a-z][\w-]*", word)} <= known | {"--help"}, words


def test_every_command_is_in_the_help_and_in_the_manual():
    manual = " ".join(" ".join(page.read_text().split()) for page in PAGES)

    assert set(" ".join([FIRST, *SECTIONS.values()]).split()) == set(main.commands)
    assert not [name for name in leaves() if name not in manual]


def test_every_task_in_the_manual_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = [block for page in PAGES if page.name != "steps.md" for block in blocks(page)]
    tasks = [block[1] for block in found if is_task(*block) and not file_name(*block)]  # The others are run.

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


@pytest.mark.parametrize("page", PAGES, ids=name_of)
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

"""No command answers a wrong path with a traceback."""

import click
import pytest
from click.testing import CliRunner

from simlab.cli import main


def commands_with_a_store(group=main, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands_with_a_store(command, (*words, name))
        elif any("--db" in each.opts for each in command.params):
            yield (*words, name), command


# Those left out start a server or ask for a terminal before they touch the store.
READERS = {
    " ".join(words): [each for each in command.params if isinstance(each, click.Argument) and each.required]
    for words, command in commands_with_a_store()
    if words[0] not in ("mcp", "record", "dashboard", "device", "redteam")
}


@pytest.mark.parametrize("db", ["notes.txt", "notes.txt/simlab.db"])
@pytest.mark.parametrize("name", READERS)
def test_a_store_that_is_no_store_is_refused_in_words(name, db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Not a store. " * 100)

    result = CliRunner().invoke(main, [*name.split(), *["notes.txt"] * len(READERS[name]), "--db", db])

    assert result.exit_code == 2, result.output or result.exception
    assert "Error: " in result.stderr
    assert "Errno" not in result.stderr
    assert (tmp_path / "notes.txt").read_text() == "Not a store. " * 100

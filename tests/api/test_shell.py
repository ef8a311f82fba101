"""How `simlab shell` is told its app. Its commands are tested with the replay debugger that shares them."""

import signal

import pytest
from click.testing import CliRunner

from simlab.cli import main
from tests.support.phones import GALLERY

ALIAS_BOMB = ", ".join(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12))


@pytest.fixture
def shell(virtual, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task").write_text(f"name: by-hand\napp: {GALLERY}\ncheck: [visible: People]")
    handler = signal.getsignal(signal.SIGTERM)
    yield lambda *words, lines="": CliRunner().invoke(main, ["shell", "--on", virtual.url, *words], lines)
    signal.signal(signal.SIGTERM, handler)


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--app", GALLERY], 0, '"Gallery"'),
        (["--task", "task"], 0, "passed"),
        (["task.yaml"], 2, "no such file"),
        ([GALLERY, "--task", "task"], 2, "one app or one task"),
    ],
)
def test_it_takes_the_options_that_record_and_mcp_take(words, code, said, shell):
    done = shell(*words)

    assert (done.exit_code, said in done.output) == (code, True), done.output


def test_a_line_that_would_expand_without_end_is_refused(shell):
    done = shell(lines=f"tap: [&a0 x, {ALIAS_BOMB}]\n")

    assert (done.exit_code, "cannot be read" in done.output) == (2, True), done.output

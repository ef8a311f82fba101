"""`python -m lab.virtual` as a process."""

import contextlib
import os
import socket
import subprocess
import sys

import pytest

from lab.virtual.command import main


@contextlib.contextmanager
def process(*arguments, **environment):
    command = [sys.executable, "-m", "lab.virtual", "--exit-with-stdin", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | environment, **pipes) as child:
        yield child, child.stdout.readline().strip()


def test_it_prints_its_url_matches_another_process_and_exits_with_stdin(connect, phone):
    with process(UPGRADE_TIMESTAMP="12345") as (child, url):
        assert url.startswith("http://127.0.0.1:")
        assert connect(url).get("/status")["build"]["upgradedAt"] == "12345"
        assert connect(url).get("/screenshot") == phone.get("/screenshot")
        child.stdin.close()
        assert child.wait(60) == 0


def test_an_exit_fault_ends_the_process(connect):
    with process("--fault", "exit:route=status") as (child, url):
        with pytest.raises(ConnectionError):
            connect(url).get("/status")
        assert child.wait(60) == 3


def test_a_taken_use_port_aborts(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("USE_PORT", str(taken.getsockname()[1]))
        assert main([]) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and "cannot listen" in printed.err


@pytest.mark.parametrize(
    "arguments", [["--fault", "melt"], ["--latency", "melt=1"], ["--fault", "hang:melt=1"]]
)
def test_a_bad_option_is_named(arguments, capsys):
    assert main(arguments) == 2
    assert "melt" in capsys.readouterr().err


def test_it_loads_nothing_else_of_the_project_and_nothing_heavy():
    script = "import sys, lab.virtual.command; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "cv2", "pydantic", "click", "lxml", "recorder", "simlab", "zipfile"} & set(loaded)
    assert all(name.startswith("lab.virtual") for name in loaded if name.startswith("lab."))

"""`simlab run --watch`, through the real command."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.browser import chromium_path
from tests.support.needs import missing
from tests.support.phones import SETTINGS


@contextmanager
def watching(folder):
    """Gives a function that waits for the next verdict or error."""
    command = [sys.executable, "-m", "simlab", "run", "task.yaml", "--watch"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, text=True, **output) as process:
        try:
            words = (line.split()[0] for line in process.stdout if line.strip())
            yield lambda: next(word for word in words if word in ("passed", "failed", "error", "Error:"))
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_a_task_runs_again_when_it_or_a_file_that_it_uses_changes(tmp_path):
    (tmp_path / "task.yaml").write_text(
        f"name: a\napp: {SETTINGS}\ntimeout: 0\nsteps: [use: _way.yaml]\ncheck: [visible: About]"
    )
    (way := tmp_path / "_way.yaml").write_text("steps: [tap: Battery]")

    with watching(tmp_path) as outcome:
        assert outcome() == "failed"
        way.write_text("steps: [tap: ")
        assert outcome() == "Error:"
        way.write_text("steps: [tap: General]")
        assert outcome() == "passed"


@pytest.mark.slow
def test_a_task_runs_again_when_its_web_app_changes(tmp_path):
    if chromium_path() is None:
        missing("there is no Chromium on PATH")
    (page := tmp_path / "index.html").write_text("<h1>Soon</h1>")
    os.utime(page, (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        (tmp_path / "task.yaml").write_text(
            f"name: a\napp: http://127.0.0.1:{site.server_port}/\ntimeout: 0\ncheck: [visible: Ready]"
        )

        with watching(tmp_path) as outcome:
            assert outcome() == "failed"
            page.write_text("<h1>Ready</h1>")
            assert outcome() == "passed"
        site.shutdown()

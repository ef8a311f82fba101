from textwrap import dedent

import pytest

from lab.tasks.config import Config
from lab.tasks.loading import load_suite
from lab.tasks.maestro.workspaces import FlowOptions
from tests.support.phones import GALLERY, run_task
from tests.web.conftest import chromium, outside, phone, site  # noqa: F401


def passes(session):
    assert session.judgement.verdict == "passed", session.judgement.reason
    return True


def stored_bytes(store):
    return b"".join(path.read_bytes() for path in store.path.parent.glob("simlab.db*"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write(folder):
    """Writes a flow, or with `header=None` any file, and returns its path."""

    def write(name, commands, header=f"appId: {GALLERY}"):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            ("" if header is None else f"{dedent(header).strip()}\n---\n") + dedent(commands).lstrip("\n")
        )
        return path.relative_to(folder)

    return write


@pytest.fixture
def load():
    def load(*paths, **options):
        return load_suite(paths, Config(), FlowOptions(**options))

    return load


@pytest.fixture
def run(write, load, store, request):
    """Runs the commands as a flow, on a virtual phone that is reset first. A short `wait` is for failures."""

    def run(commands, header=f"appId: {GALLERY}", on=None, wait=17, **env):
        [task] = load(write("flow.yaml", commands, header), env=env).runnable()
        url = on or request.getfixturevalue("virtual").url
        return run_task(task.model_copy(update={"timeout": wait}), url, store)

    return run

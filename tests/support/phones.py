"""Real WDA servers for tests, and short ways to run a task on them."""

import importlib.util
import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from functools import cache

import yaml

from lab.batches.assignment import Assignment
from lab.batches.session_run import Run, run_session
from lab.devices.choose import provider_for
from lab.errors import LabError
from lab.tasks.task import Task
from tests.support.needs import SHARED, missing

SETTINGS = "com.apple.Preferences"
GALLERY = "dev.simlab.gallery"


@cache
def reference_module():
    """The WDA stand-in that was written apart from the product."""
    path = SHARED / "tools" / "reference_phone.py"
    if not path.exists():
        missing("the reference phone in ../shared is absent")
    spec = importlib.util.spec_from_file_location("reference_phone", path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def serving_reference(phone=None, **options):
    module = reference_module()
    phone = phone or module.Phone(**options)
    server = module.listen(phone)
    phone.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield phone
    finally:
        server.shutdown()
        server.server_close()


def task_of(text="", **fields):
    """A task from YAML text. The name and the app (Settings) may be left out."""
    written = yaml.load(text, yaml.BaseLoader) or {}
    return Task.model_validate({"name": "test", "app": SETTINGS} | written | fields)


def run_task(task, url, store, **options):
    """The judged session of one task on the WDA at `url`."""
    task = task_of(task) if isinstance(task, str) else task
    with closing(provider_for(url).slot()) as slot:
        return run_session(Assignment(task=task, on=url), slot, store, **options)


@contextmanager
def live_session(task, url, store, **options):
    task = task_of(task) if isinstance(task, str) else task
    with closing(provider_for(url).slot()) as slot:
        run = Run(Assignment(task=task, on=url), slot, store, **options)
        try:
            yield run.start()
        finally:
            with suppress(LabError):
                run.finish()


def simlab(*arguments, cwd=None, env=None, **options):
    """Runs the real command."""
    return subprocess.run(
        [sys.executable, "-m", "simlab", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=170,
        **options,
    )


def app_data(served, app=GALLERY):
    """What the app on a virtual phone holds: the ground truth."""
    return served.phone.state()["apps"][app]["data"]


def commands(served):
    """Every acting command that a virtual phone has received since its reset."""
    return served.phone.state()["log"]

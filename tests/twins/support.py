from contextlib import closing, contextmanager

from lab.devices.choose import provider_for
from lab.devices.twin import opened_twin
from lab.screens.privacy.key import redaction_key
from lab.virtual.server import serving
from lab.virtual.wda.twin_routes import serve_twin
from replayer.replay.live import replay_live
from replayer.twins.building import build_twin
from tests.support.phones import run_task, task_of

BOLD = """
steps: [tap: Accessibility, tap: Display & Text Size, set: {target: Bold Text, to: on},
        press: back, press: back]
check: [visible: General]
"""
GENERAL = "{steps: [tap: General, press: back], check: [visible: General]}"


def record(store, url, *tasks, **fields):
    """Runs each task, and gives the sessions' ids. No step waits for a slow app."""
    return [run_task(task_of(task, **{"timeout": 0} | fields), url, store).start.id for task in tasks]


def build(store, ids, name="app.twin"):
    path = store.path.with_name(name)
    build_twin(path, store, ids)
    return path


def graph_of(path):
    with opened_twin(path) as archive:
        return archive.graph


@contextmanager
def serving_twin(path, paced=False, **options):
    """The URL of a phone in this process that holds the twin."""
    with serving(**options) as served:
        serve_twin(served.dispatcher.runner, str(path), redaction_key, paced=paced)
        yield served.url


def outcome(store, url, task, **fields):
    """The verdict or, for an error, its code."""
    judgement = run_task(task_of(task, **{"timeout": 0} | fields), url, store).judgement
    return judgement.code if judgement.verdict == "error" else judgement.verdict


def assert_all_replay(store, ids, path):
    with closing(provider_for(f"twin:{path}").slot()) as slot:
        for session_id in ids:
            report = replay_live(store, session_id, f"twin:{path}", slot=slot)
            assert report.divergence is None, report.divergence.text()
            assert report.replay.judgement.verdict == report.source.judgement.verdict

"""`simlab run --watch`: runs a task again whenever it, or its app, has changed."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import httpx

from lab.batches.assignment import Assignment
from lab.batches.preflight import check_ready
from lab.batches.session_run import run_session
from lab.devices.choose import WarmDevices
from lab.errors import BadInput, LabError
from lab.network.archive import Archive
from lab.network.exchanges import header
from lab.tasks.web import is_web_app
from lab.wording import counted, elapsed
from recorder.records import Session, new_id
from recorder.store import Store
from simlab.terminal import VERDICT_COLOURS, db_flag, say, warn

POLL_SECONDS = 0.3
MOST_FILES = 200  # Of a web app.
_CODE = ("html", "javascript", "css")
_VALIDATORS = ("etag", "last-modified")

Version = tuple[object, ...]
Jobs = Sequence[tuple[str, Assignment]]


def watch(load: Callable[[], Jobs], db: Path) -> None:
    """Calls `load` again and again, until Ctrl-C. Raises if the first call does."""
    jobs, problem = load(), ""
    with (
        Store.open(db, create=True) as store,
        closing(WarmDevices()) as devices,
        httpx.Client(trust_env=False, timeout=2) as client,
        suppress(KeyboardInterrupt),
    ):
        versions, ran, before = _Versions(client), dict[str, Version](), dict[str, Version]()
        while True:
            began = time.monotonic()
            try:
                jobs, problem = load(), ""
            except BadInput as error:  # A file is often saved half done.
                if str(error) != problem:
                    warn(f"Error: {(problem := str(error))}")
            now = versions.of(jobs)
            # A build writes many files, so a change counts once it has held for one more look.
            due = [
                (name, job)
                for name, job in jobs
                if now[name] != ran.get(name) and now[name] == before.get(name)
            ]
            spent, before = time.monotonic() - began, now
            for name, job in due:
                session, ran[name] = _run(name, job, devices, store), now[name]
                # A file that changed during the run is not the one that it tried.
                if session and versions.learn(name, Archive(store, session.start.id)) == versions.served(
                    name
                ):
                    ran[name] = (*now[name][:2], versions.served(name))
            if due:
                say("Watching for changes. Ctrl-C stops.", "cyan")
            time.sleep(max(POLL_SECONDS, 5 * spent))


def _run(name: str, job: Assignment, devices: WarmDevices, store: Store) -> Session | None:
    try:
        check_ready(job.task, job.agent, store.path)
        session = run_session(replace(job, session_id=new_id()), devices.slot(job.on, job.needs), store)
    except LabError as error:
        warn(f"Error: {name}: {error}")
        return None
    judgement, seconds = session.judgement, (session.ended_at or 0) - session.started_at
    assert judgement is not None
    say(
        f"{judgement.verdict:<9}  {name}  {counted(session.steps, 'step')}, {elapsed(seconds)}",
        VERDICT_COLOURS[judgement.verdict],
    )
    if judgement.code:
        say(f"  {judgement.reason}\n  simlab show {session.start.id}{db_flag(store.path)}")
    return session


class _Versions:
    """Says what a job's result rests on: its task, the bundle that it installs, and a web app's files."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        self._files: dict[str, list[str]] = {}
        self._asked: dict[str, object] = {}

    def of(self, jobs: Jobs) -> dict[str, Version]:
        self._asked = {}
        bundles = {path: _stamps(Path(path)) for path in {job.needs.install for _, job in jobs} if path}
        return {
            name: (job.task.to_json(), bundles.get(job.needs.install or ""), self.served(name))
            for name, job in jobs
        }

    def learn(self, name: str, archive: Archive) -> Sequence[object]:
        """Notes the code that a web app loaded, if that has an ETag or a date, and returns those."""
        code = {
            each.url: [header(each.headers, each_name) for each_name in _VALIDATORS]
            for each in (archive.exchanges if is_web_app(archive.session.start.app) else ())
            if (each.method, each.status) == ("GET", 200)
            and any(kind in header(each.headers, "content-type") for kind in _CODE)
            and any(header(each.headers, each_name) for each_name in _VALIDATORS)
        }
        self._files[name] = [*code][:MOST_FILES] or self._files.get(name, [])
        return [*code.values()][:MOST_FILES]

    def served(self, name: str) -> list[object]:
        for url in self._files.get(name, ()):
            if url not in self._asked:
                try:
                    headers = self._client.head(url).headers
                    self._asked[url] = [headers.get(each, "") for each in _VALIDATORS]
                except httpx.HTTPError:
                    self._asked[url] = None
        return [self._asked[url] for url in self._files.get(name, ())]


def _stamps(bundle: Path) -> list[tuple[Path, int]]:
    try:
        return sorted((each, each.lstat().st_mtime_ns) for each in bundle.rglob("*"))
    except OSError:  # It is being built.
        return [(bundle, time.monotonic_ns())]

"""The dashboard over HTTP, and the command that serves it."""

import hashlib
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest
from click.testing import CliRunner

from dashboards.app import serving_dashboard
from lab.errors import BadInput
from recorder.records import Intent, Judgement, Phase, Verdict
from simlab.cli import main
from tests.dashboard import scenes
from tests.dashboard.looking import pages_of
from tests.recorder.samples import start, tamper


@contextmanager
def command(*arguments):
    words = [sys.executable, "-m", "simlab", "dashboard", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_it_answers_no_foreign_host_or_origin_and_takes_no_writes(lab, http):
    frame = f"{lab.url}/frames/{lab.store.steps(lab.passed)[0].after.frame}"

    assert http.get(frame, headers={"Host": "rebound.invalid"}).status_code == 421
    assert http.get(frame, headers={"Origin": "http://other.invalid"}).status_code == 403
    assert http.get(frame).content == lab.store.png(frame.rpartition("/")[2])
    assert http.post(f"{lab.url}/sessions/{lab.passed}").status_code == 405
    for address in (frame, lab.url, f"{lab.url}/nowhere", f"{lab.url}/static/shell.js"):
        headers = http.get(address).headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["cross-origin-resource-policy"] == "same-origin"


def test_nothing_is_served_without_the_token_which_outlasts_a_restart(lab, http, tmp_path, monkeypatch):
    origin, _, token = lab.url.rpartition("/")
    for path in (
        "",
        "/sessions",
        "/static/shell.js",
        f"/{token[:-1]}/",
        f"/{token}0/",
        f"/x/{token}",
        "/%ff",
    ):
        refusal = http.get(origin + path)
        assert (refusal.status_code, "whole address" in refusal.text) == (403, True)
    assert token not in pages_of(http.get(f"{lab.url}/sessions/last/report").text)
    assert str(http.get(f"{lab.url}/sessions/").url) == f"{lab.url}/sessions"

    def next_token():
        with serving_dashboard(lab.db) as url:
            return url.rpartition("/")[2]

    monkeypatch.setenv("SIMLAB_HOME", str(tmp_path))
    assert next_token() == next_token() != token
    assert (tmp_path / "dashboard.token").stat().st_mode & 0o077 == 0
    (tmp_path / "dashboard.token").write_text("")
    with pytest.raises(BadInput, match="Delete it"):
        next_token()


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/sessions/nope", "has no session &#39;nope&#39;"),
        ("/batches/nope", "has no batch"),
        ("/sessions/last?step=99", "has no step 99"),
        ("/sessions/last?step=-1", "has to be a whole number"),
        ("/sessions?page=" + "9" * 30, "has to be a whole number"),
        ("/compare/last/nope", "has no session"),
        ("/compare/last/last/rows/50", "has 2 rows"),
        ("/screens/99999", "has no screen 99999"),
        ("/frames/00", "has no screenshot"),
        ("/sessions/%00%ff", "has no session"),
        ("/static/nothing.css", "no page at this address"),
        ("/nowhere", "no page at this address"),
    ],
)
def test_what_does_not_exist_gets_a_page_that_says_so(lab, http, path, said):
    answer = http.get(lab.url + path)

    assert (answer.status_code, said in answer.text, "<nav" in answer.text) == (404, True, True)


@pytest.mark.parametrize("query", ['"', "a OR", "*", "\0", "NEAR(a b)", "x" * 5000, "é ß 日本", "\\("])
def test_any_query_is_only_text(lab, http, query):
    assert http.get(f"{lab.url}/search", params={"q": query, "task": query}).status_code == 200


def test_empty_and_foreign_stores_get_a_page(url, http, tmp_path):
    for path in ("/", "/sessions", "/search?q=a", "/compare"):
        assert "Nothing recorded yet" in http.get(url + path).text
    (tmp_path / "simlab.db").write_text("Not a database, but someone's notes.")

    assert "is not a simlab store" in http.get(url).text


def test_a_killed_batch_and_its_session_say_so_and_keep_their_steps(url, http, store):
    long_gone = {"host": "elsewhere", "pid": 1, "started": 0}
    queue = scenes.queue_of(store, [("pay", "script"), ("pay", "script")], holder=long_gone)
    recording = scenes.begin(store, **scenes.fields_of(queue.lease(["virtual"])))
    recording.intent(Intent(phase=Phase.AGENT, action={}, summary="tap Pay", before=scenes.HOME))
    assert "The step is under way" in http.get(f"{url}/sessions/last").text
    tamper(store.path, "UPDATE batch_parts SET renewed_at = 0")

    session, batch = http.get(f"{url}/sessions/last").text, http.get(f"{url}/batches/last").text

    assert "This session has no verdict" in session and "The action may have landed" in session
    assert f"simlab run --resume {queue.batch_id}" in batch and "1 unfinished, 1 not run" in batch
    assert "data-refresh" not in session


def test_sessions_without_steps_pictures_or_trees_are_shown_for_what_they_are(url, http, store):
    never = store.begin_session(start(task={"name": "task", "app": "app"}))
    never.finish(Judgement(verdict=Verdict.ERROR, reason="The simulator did not boot."))
    hidden = replace(
        scenes.HOME, png=None, tree="", digest="", fingerprint="", withheld="the app is not allowed"
    )
    withheld = scenes.record(store, [hidden], replace(scenes.PASSED, vacuous=True))

    assert "The simulator did not boot." in http.get(f"{url}/sessions/{never.id}").text
    assert "Neither session took a step" in http.get(f"{url}/compare/{never.id}/{never.id}").text
    assert "Only B has this step" in http.get(f"{url}/compare/{never.id}/{withheld}").text
    page = http.get(f"{url}/sessions/{withheld}").text
    assert "Screenshot withheld" in page and "The app is not allowed" in page and "<img" not in page
    assert "a pass proves nothing" in page
    assert "No tree was kept" in http.get(f"{url}/screens/1").text
    assert never.id in http.get(url).text  # With no batch, the front page lists sessions.


def test_a_twin_is_not_ios_and_leaving_its_map_is_not_called_a_fault(url, http, store):
    recording = store.begin_session(start())
    recording.set(replace(scenes.SETTING, device={"kind": "twin"}))
    recording.finish(Judgement(verdict=Verdict.ERROR, code="off_map"))

    for page in (http.get(f"{url}/sessions/last").text, http.get(f"{url}/sessions").text):
        assert "off the map" in page and "not iOS" in page


def test_damage_is_named_without_a_traceback(url, http, store):
    session = scenes.record(store)
    tamper(store.path, "UPDATE steps SET action = '{' WHERE number = 1")

    answer = http.get(f"{url}/sessions/{session}")

    assert (answer.status_code, "simlab verify" in answer.text) == (500, True)


@pytest.mark.parametrize("cost", [5e-324, 1e12])
def test_odd_values_that_an_import_lets_through_break_no_page_or_command(url, http, store, cost):
    scenes.record_batch(store, [("pay", "script", replace(scenes.PASSED, cost=cost))])
    recording = store.begin_session(start(batch_id=store.begin_batch("odd", {})))
    recording.set(replace(scenes.SETTING, device={}))
    usage = {"input_tokens": 10**400, "output_tokens": 0, "cost": 0}
    recording.event("model_reply", {"text": "", "calls": [], "cut_off": False} | usage)
    scenes.tap(recording, None, scenes.HOME)
    recording.finish(replace(scenes.FAILED, cost=cost))

    assert [http.get(url + path).status_code for path in ("/", "/batches/last", "/sessions/last")] == [
        200
    ] * 3
    assert CliRunner().invoke(main, ["show", "--db", str(store.path)]).exit_code == 0


def test_long_lists_come_in_pages(url, http, store):
    with store.transaction():
        ids = [scenes.record(store, []) for _ in range(51)]

    first, second = (http.get(f"{url}/sessions?verdict=passed&page={page}").text for page in (1, 2))

    assert [each in first for each in ids] == [False] + [True] * 50
    assert [each in second for each in ids] == [True] + [False] * 50
    assert '/sessions?page=2&amp;verdict=passed"' in first and 'rel="next"' not in second


def test_the_command_prints_its_url_first_changes_nothing_and_stops_quietly(store, http):
    session = scenes.record(store)
    store.close()
    before = hashlib.sha256(store.path.read_bytes()).digest()

    with command("--db", store.path) as (process, url):
        assert url.startswith("http://127.0.0.1:")
        download = http.get(f"{url}/sessions/{session}/report")
        assert download.headers["content-disposition"] == f'attachment; filename="simlab-{session}.html"'
        assert http.get(f"{url}/sessions/{session}/animation").content.startswith(b"GIF89a")
        process.send_signal(signal.SIGTERM)
        assert (process.wait(60), "Traceback" in process.stderr.read()) == (0, False)

    assert hashlib.sha256(store.path.read_bytes()).digest() == before


def test_remote_access_has_to_be_asked_for_and_says_what_it_exposes(tmp_path, http):
    refused = CliRunner().invoke(main, ["dashboard", "--host", "0.0.0.0"])
    assert (refused.exit_code, "Add --allow-remote" in refused.stderr) == (2, True)

    with command("--db", tmp_path / "a.db", "--allow-remote", "--allow-host", "lab.invalid") as (
        process,
        url,
    ):
        assert "screenshots, screen text" in process.stderr.readline()
        assert http.get(url, headers={"Host": "lab.invalid:80"}).status_code == 200
        assert http.get(url, headers={"Host": "other.invalid"}).status_code == 421

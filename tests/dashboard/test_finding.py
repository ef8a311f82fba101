"""Filters, search, and what the lists say of a session."""

import re
from dataclasses import replace
from html import unescape

import pytest
from playwright.sync_api import expect

from dashboards.app import serving_dashboard
from dashboards.content.sessions import session_lines
from lab.batches.holder import this_process
from recorder.prune import prune
from recorder.records import Judgement, Verdict
from tests.dashboard import scenes
from tests.dashboard.looking import expect_step
from tests.dashboard.scenes import FAILED, HOME, NEXT, PASSED, record, record_batch, screen
from tests.support.phones import simlab

MODEL = "local:small,url=http://127.0.0.1:1/v1"


def links_of(response):
    return [
        unescape(each) for each in re.findall(r'class="row-link clip" href="[^"?]*\?([^"]*)"', response.text)
    ]


def test_a_filter_takes_a_value_as_it_is_listed_or_shortened(store):
    old = record_batch(store, [("pay", MODEL, PASSED), ("pay-later", "script", FAILED, PASSED)])
    record_batch(
        store, [("Sign-in", "script", PASSED), ("Sign-in", "script", FAILED), ("pay", "script", FAILED)]
    )

    def names(**filters):
        return sorted(line.name for line in session_lines(store, filters, limit=50))

    assert names(agent="local:small") == names(agent=MODEL) == ["pay"]
    assert names(batch=old[:5]) == ["pay", "pay-later", "pay-later"]
    assert names(batch="last") == ["Sign-in", "Sign-in", "pay"]
    assert names(task="pay") == ["pay", "pay"]
    assert names(task="SIGN") == ["Sign-in", "Sign-in"]
    assert names(verdict="flaky") == ["Sign-in", "Sign-in", "pay-later", "pay-later"]
    assert names(task="%") == names(batch="nothing") == names(agent="local") == []


@pytest.mark.parametrize(
    ("query", "label"),
    [
        ("wifi", "Wi-Fi"),
        ("wi-fi", "WiFi"),
        ("dont allow", "Don’t Allow"),
        ("don't all", "Don’t Allow"),
        ("login", "Log In"),
    ],
)
def test_search_ignores_punctuation_and_opens_the_side_that_has_the_words(store, url, http, query, label):
    recording = scenes.begin(store)
    scenes.tap(recording, screen("Prompt", label), HOME)
    scenes.tap(recording, HOME, screen("Later", label))

    found = http.get(f"{url}/search", params={"q": query})

    assert links_of(found) == ["step=1&tab=digest&side=after", "step=0&tab=digest&side=before"]
    assert found.text.count(">running<") == 2


def test_search_finds_causes_and_log_lines_until_they_are_pruned(store, url, http):
    recording = scenes.begin(store)
    scenes.tap(recording, None, HOME)
    scenes.tap(recording, HOME, NEXT)
    recording.attach("app.log", "Started\nCheckout token expired", step=0)
    recording.finish(replace(FAILED, reason="The basket stayed empty."))
    record(store, [], Judgement(verdict=Verdict.ERROR, reason="The simulator did not boot."))

    assert links_of(http.get(f"{url}/search?q=token+expired")) == ["step=0&tab=log"]
    assert links_of(http.get(f"{url}/search?q=basket&verdict=failed")) == ["step=1"]
    assert "did not <mark>boot" in http.get(f"{url}/search?q=boot").text
    assert [hit.excerpt for hit in store.search("expired")] == ["Checkout token expired"]

    prune(store, verdicts=["failed"])
    assert store.database.rows("SELECT * FROM log_words('expired')") == []
    assert store.database.column("SELECT text FROM summaries") == ["The simulator did not boot."]


def test_a_batch_with_no_checks_has_no_pass_rate_on_the_front_page(store, url, http):
    for judgement in (PASSED, PASSED, Judgement(verdict=Verdict.UNCHECKED)):
        record_batch(store, [("pay", "script", judgement)])

    for path in ("/", "/batches"):
        assert "Pass rate, latest batch</span><b>–</b>" in http.get(url + path).text


def test_a_short_id_keeps_its_side_and_a_comparison_knows_what_is_running(store, url, http):
    done, running = record(store), record(store, judgement=None)

    assert http.get(f"{url}/sessions/{done[:6]}?side=before").url.query == b"side=before"
    assert ">running<" in http.get(f"{url}/compare/{done}/{running}").text


@pytest.mark.slow
def test_a_named_matrix_shows_each_sessions_row_locale_and_seed(tmp_path, url, http):
    (tmp_path / "t.yaml").write_text(
        "name: t\napp: com.apple.Preferences\ninputs: {x: }\nsteps:\n- absent: ${x}"
    )
    (tmp_path / "rows.csv").write_text("x\na\nb\n")

    simlab("run", "t.yaml", "--inputs=rows.csv", "--locale=de_DE", "--seed=7", "--name=Nightly", cwd=tmp_path)

    listed = http.get(f"{url}/batches/last").text
    assert "<h1>Nightly" in listed
    assert [listed.count(f">{tag}<") for tag in ("row 1", "row 2", "locale de_DE", "seed 7")] == [1, 1, 2, 2]


def test_a_stopped_batchs_page_follows_when_it_is_resumed(page, store, url):
    queue = scenes.queue_of(store, [("pay", "script")])
    queue.renew(1, end=True)
    page.goto(f"{url}/batches/{queue.batch_id}")
    expect(page.locator(".banner")).to_contain_text("stopped before it finished")

    queue.begin_part(this_process(), {})

    expect(page.locator("h1 .pill")).to_have_text("running")
    expect(page.locator(".banner")).to_have_count(0)


def test_the_list_goes_back_to_the_details_when_the_server_has_stopped(browser, store):
    session, page = record(store), browser.new_page()
    with serving_dashboard(store.path) as url:
        page.goto(f"{url}/sessions/{session}")

    page.locator("#steps [data-item='0']").click()

    expect(page.locator("#toast")).to_contain_text("could not be loaded")
    expect_step(page, 1)
    assert page.url.endswith("step=1")
    page.close()

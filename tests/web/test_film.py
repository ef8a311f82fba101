"""A toast that no step's screenshot has, from the page to the viewer and the video."""

import io
import threading

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from dashboards.animation import animate
from dashboards.app import serving_dashboard
from dashboards.content.session import SessionView
from dashboards.pictures import pixels_of
from dashboards.report import session_report
from lab.session.film import Film
from tests.support.browser import browser, page  # noqa: F401

pytestmark = pytest.mark.slow

PAGE = """<button onclick="toast()">Save</button><script>
const toast = async () => {
  await fetch('/show');
  document.body.insertAdjacentHTML('beforeend',
    '<div id=t style="position:fixed;inset:300px 0;background:#0f0"><p>Not sent to ada@example.org</div>');
  console.error('No route to ada@example.org');
  await fetch('/hide');
  t.remove();
  document.body.append('Over');
};</script>"""


@pytest.fixture
def toasted(run, site, monkeypatch):
    """Runs the page, whose toast comes while a step waits and goes once the lab has seen it still."""
    waiting, seen, saw, ended = threading.Event(), threading.Event(), Film.saw, Film.after_outcome

    def watch(film, view):
        if film._latest and film._latest.still and "Not sent" in str(film._latest.screen.tree.texts()):
            seen.set()
        saw(film, view)

    def after_outcome(film, step_id, status):
        ended(film, step_id, status)
        if step_id == "steps/0":
            waiting.set()

    monkeypatch.setattr(Film, "saw", watch)
    monkeypatch.setattr(Film, "after_outcome", after_outcome)
    site.pages["/show"] = lambda: waiting.wait(60) and ""
    site.pages["/hide"] = lambda: seen.wait(60) and ""

    def run_it(check):
        steps = [{"tap": "Save"}, {"wait": "Over", "timeout": 60}]
        web = {"background": [f"{site.url}/show", f"{site.url}/hide"]}
        return run(PAGE, steps=steps, check=[{"visible": check}], timeout=0.3, web=web).start.id

    return run_it


def share_of(pixels, colour):
    return (np.abs(pixels.astype(int) - colour).max(axis=2) < 40).mean()


def test_a_failed_session_keeps_the_toast_masked_and_the_viewer_and_the_video_play_it(
    toasted,
    store,
    page,  # noqa: F811
    tmp_path,
):
    view = SessionView(store, toasted("Saved"))

    (toast,) = [
        pixels for each in view.between if share_of(pixels := pixels_of(store, each.frame), (0, 255, 0)) > 0.1
    ]
    assert share_of(toast, (0, 0, 0)) > 0.003  # The box over the address.
    assert all(
        share_of(store.pixels(step.after.frame), (0, 255, 0)) == 0 for step in view.steps if step.after
    )
    assert "No route to [email:" in view.log[1]

    video = animate(store, view.id, "MP4")
    with av.open(io.BytesIO(video)) as played:
        assert played.streams.video[0].codec_context.name == "h264"
        assert any(
            share_of(each.to_ndarray(format="rgb24"), (0, 255, 0)) > 0.1 for each in played.decode(video=0)
        )

    (tmp_path / "report.html").write_text(session_report(store, view.id).html)
    with serving_dashboard(store.path) as url:
        for address in (
            f"{url}/sessions/{view.id}",
            f"{(tmp_path / 'report.html').as_uri()}#/sessions/{view.id}",
        ):
            page.goto(f"{address}?step=1&tab=log")
            expect(page.locator(".pane:visible .log")).to_contain_text("No route to [email:")
            page.get_by_role("tab", name="Film").click()
            page.evaluate("""() => { const text = document.querySelector('#player output'); window.shown = [];
                new MutationObserver(() => shown.push(text.textContent)).observe(text, {childList: true})}""")
            page.get_by_role("button", name="Play").click()
            expect(page.get_by_role("button", name="Play")).to_be_visible(timeout=60_000)
            assert any("between its screenshots" in each for each in page.evaluate("shown"))
            assert page.locator("#player > img").evaluate("(image) => image.naturalWidth") > 0


def test_a_passed_session_keeps_no_film(toasted, store):
    view = SessionView(store, toasted("Over"))

    assert (view.verdict, view.between) == ("passed", [])

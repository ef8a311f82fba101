"""`simlab report`: one file that works offline, and the animation."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from dashboards import animation, report
from recorder.records import Status
from simlab.cli import main
from tests.dashboard import scenes
from tests.dashboard.looking import expect_inert, expect_inert_session, expect_step, pages_of, widths
from tests.recorder.samples import encode, start


def write(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


@pytest.fixture
def open_report(page, lab, tmp_path):
    def opened(*wanted):
        out = tmp_path / "new folder" / "report.html"
        assert write(*wanted, "--db", lab.db, "-o", out).exit_code == 0
        page.context.set_offline(True)
        page.goto(out.as_uri())
        return out

    return opened


def test_a_sessions_report_opens_at_the_failure_and_needs_no_network(page, lab, open_report):
    out = open_report(lab.boasted[:8])

    expect_step(page, 3)
    assert min(widths(page.locator(".glass img"))) > 600
    expect(page.locator(".meta")).to_contain_text("virtual phone, not iOS")
    page.keyboard.press("k")
    expect_step(page, 2)
    page.keyboard.press("2")
    page.reload()
    expect_step(page, 2)
    page.locator(".line:visible", has_text="Bold Text").first.hover()
    expect(page.locator("#target")).to_have_text('"Bold Text"')

    pages = pages_of(out.read_text("utf-8"))
    assert lab.boasted in pages and lab.passed not in pages and str(lab.db.parent) not in pages


def test_a_batchs_report_holds_its_sessions_and_every_link_stays_inside_it(page, lab, open_report):
    open_report()

    expect(page.locator(".figure").first).to_contain_text("50%")
    assert page.locator("a[href]:not([href^='#'])").count() == 0
    page.locator(".cell", has_text="flaky").click()
    page.get_by_role("link", name="Attempt 1").click()
    expect(page.locator(".banner")).to_contain_text("Nothing matches.")
    assert widths(page.locator(".glass img")) == [200, 200]
    assert page.locator("a[href]:not([href^='#'])").count() == 0
    page.go_back()
    page.get_by_role("link", name="Batch", exact=True).click()
    expect(page.locator("h1")).to_contain_text("nightly")


def test_hostile_text_stays_text_in_a_report_and_only_its_own_script_runs(page, lab, open_report):
    open_report(lab.hostile_batch)
    expect_inert(page)
    page.locator(".cell").click()
    expect_inert_session(page)

    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")

    assert page.evaluate("typeof ran") == "undefined"
    assert "Content Security Policy" in page.problems.pop()


def test_pictures_share_one_budget_however_badly_they_compress(store, monkeypatch):
    monkeypatch.setattr(report, "PICTURE_BYTES", report.PICTURE_BYTES * 2 // 200)
    noise = (np.random.default_rng(seed).integers(0, 256, (1300, 600, 3), np.uint8) for seed in range(2))
    session = scenes.record(store, [replace(scenes.HOME, png=encode(each)) for each in noise])

    packed = re.findall(r'id="frame-\w+">(.*?)<', report.session_report(store, session).html)

    pictures = [base64.b64decode(each) for each in packed]
    assert [Image.open(io.BytesIO(each)).format for each in pictures] == ["WEBP"] * 2
    assert sum(map(len, pictures)) <= report.PICTURE_BYTES


def test_a_batch_too_large_for_one_file_keeps_its_failures_and_says_so(page, lab, open_report, monkeypatch):
    monkeypatch.setattr(report, "MOST_STEPS", 6)

    open_report(lab.batch)

    expect(page.locator("#batch-sessions")).to_contain_text("leaves out the steps of 5 sessions")
    kept = page.locator(".sessions tr:has(.row-link[href]) .pill")
    assert sorted(kept.all_inner_texts()) == ["error", "failed", "failed"]


def test_a_session_too_long_for_one_file_keeps_the_steps_around_its_failure(store, monkeypatch):
    session = scenes.record(store, [scenes.HOME] * 9, replace(scenes.FAILED, step=5))
    monkeypatch.setattr(report, "MOST_STEPS", 3)

    written = report.session_report(store, session)

    assert (sorted(re.findall(r'/steps/(\d+)": ', pages_of(written.html))), written.left_out) == ([*"456"], 6)


@pytest.mark.parametrize("suffix", ["gif", "webp"])
def test_an_animation_marks_each_touch_and_ends_on_the_verdict(store, tmp_path, suffix):
    scenes.record(store, [scenes.HOME, scenes.NEXT, scenes.HOME], scenes.FAILED)

    assert write("--db", store.path, "-o", tmp_path / f"run.{suffix}").exit_code == 0

    with Image.open(tmp_path / f"run.{suffix}") as film:
        assert film.n_frames == 3  # Steps 0 and 1, at which it failed, and the verdict.
        film.seek(1)
        touched, beside = (film.convert("RGB").getpixel((100, y)) for y in (112, 300))
        assert touched[1] < 140 < beside[1]
        film.seek(2)
        red, green, _ = film.convert("RGB").getpixel((2, film.height - 2))
        assert red > 2 * green


def test_an_animation_draws_no_touch_for_a_refused_tap_and_all_of_the_cause(store, monkeypatch):
    cause = "The tap was refused, because " + "the label is long, " * 20 + "and it destroys data."
    recording = store.begin_session(start())
    scenes.tap(recording, None, scenes.HOME)
    scenes.tap(recording, scenes.HOME, None, status=Status.DENIED, sent=False)
    recording.finish(replace(scenes.FAILED, reason=cause))
    drawn, draw = [], ImageDraw.ImageDraw.text

    def text(self, at, words, colour, font, **options):
        if at[0] + font.getlength(words) <= self.im.size[0] and at[1] + font.size <= self.im.size[1]:
            drawn.append(words)
        draw(self, at, words, colour, font, **options)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", text)

    with Image.open(io.BytesIO(animation.animate(store, recording.id, "GIF"))) as film:
        film.seek(1)
        assert film.convert("RGB").getpixel((100, 112)) == film.convert("RGB").getpixel((100, 300))
    assert "Step 1, not sent" in drawn[2]
    assert " ".join(drawn).endswith(cause)


@pytest.mark.parametrize("name", ["report.html", "run.gif"])
def test_only_its_owner_can_read_a_report_even_if_the_file_was_there(lab, tmp_path, name):
    out = tmp_path / name
    out.write_bytes(b"old " * 10**6)
    out.chmod(0o666)

    assert write(lab.passed, "--db", lab.db, "-o", out).exit_code == 0

    assert out.stat().st_mode & 0o077 == 0
    assert b"old old " not in out.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nope"], "has no session or batch 'nope'"),
        (["-o", "report.pdf"], "End its name in .html, .mp4, .gif or .webp"),
        (["{batch}", "-o", "run.gif"], "an animation shows one session"),
        (["--db", "missing.db"], "There is no store at missing.db"),
    ],
)
def test_what_cannot_be_written_is_refused_with_the_remedy(lab, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)

    result = write("--db", lab.db, *(each.format(batch=lab.batch) for each in arguments))

    assert (result.exit_code, said in result.output, list(tmp_path.iterdir())) == (2, True, [])

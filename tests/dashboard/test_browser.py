"""Each view in Chromium. The `page` fixture fails a test on any console error or outside request."""

import io
import re
from urllib.parse import urljoin

import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from lab.batches.holder import this_process
from lab.screens.matching import resolve
from lab.screens.targets import Target
from lab.tasks.placeholders import fill
from recorder.records import Verdict
from recorder.store import Store
from replayer.diff.screens import stored_screen
from tests.dashboard import scenes
from tests.dashboard.looking import expect_inert, expect_inert_session, expect_step, widths
from tests.support.browser import PHONE, after_a_poll


def test_a_session_opens_at_its_failure_and_moves_by_keyboard(page, lab):
    page.goto(f"{lab.url}/sessions/{lab.boasted}")

    expect_step(page, 3)  # Not the last: a tear-down step follows.
    expect(page.locator(".banner")).to_contain_text("The agent claimed success.")
    expect(page.locator(".meta")).to_contain_text("virtual phone, not iOS")
    assert widths(page.locator(".glass img")) == [804, 804]
    assert all(widths(page.locator("#film img")))

    for key, number in [("k", 2), ("ArrowUp", 1), ("End", 4), ("Home", 0), ("f", 3), ("ArrowLeft", 2)]:
        page.keyboard.press(key)
        expect_step(page, number)
    expect(page.locator(".command code")).to_contain_text(f"simlab replay {lab.boasted} --on ")
    expect(page.locator(".command code")).to_contain_text(f"--until 2 --db {lab.db}")

    page.keyboard.press("4")
    page.reload()  # The address holds the step and the tab.
    expect(page.get_by_role("tab", selected=True)).to_have_text("Model")
    expect(page.locator(".call")).to_have_text('ios_tap {"target": "Display & Text Size"}')
    page.keyboard.press("ArrowRight")
    expect(page.locator(".call")).to_contain_text("ios_finish")

    page.get_by_role("tab", name="Policy").click()
    expect(page.locator(".rule-of-two .held b")).to_have_text(["A", "C"])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".pane:visible .laps")).to_contain_text("The model")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next failure")


def test_the_touch_is_marked_and_the_picture_is_linked_to_digest_and_tree(page, lab):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{lab.url}/sessions/{lab.passed}?step=1&tab=digest")
    expect(page.locator("[data-inspects=before] .line").first).to_be_attached()

    step = lab.store.steps(lab.passed)[1]
    picture, touch = page.locator(".glass img").first.bounding_box(), page.locator(".touch").bounding_box()
    x, y = touch["x"] + touch["width"] / 2, touch["y"] + touch["height"] / 2
    scale = 402 / picture["width"]
    assert ((x - picture["x"]) * scale, (y - picture["y"]) * scale) == pytest.approx(step.aim.point, abs=2)

    page.mouse.move(x, y)
    expect(page.locator("#target")).to_have_text('"Accessibility"')
    page.mouse.click(x, y)
    page.mouse.move(0, 0)  # A click keeps the element chosen.
    expect(page.locator(".line.lit")).to_contain_text('"Accessibility"')
    page.keyboard.press("c")
    expect(page.get_by_role("status")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == '"Accessibility"'

    page.get_by_role("tab", name="Tree").click()
    page.locator(".line[data-target='\"General\"']:visible").first.hover()
    general = resolve(stored_screen(lab.store, step.before), Target(label="General"))
    expect(page.locator("[data-side=before] .hover")).to_have_attribute("y", f"{general.rect.y:g}")


def test_a_batch_leads_from_its_figures_to_the_step_that_failed(page, lab):
    page.goto(lab.url)
    expect(page.locator(".plot").first.locator("circle")).to_have_count(2)
    page.get_by_role("link", name="nightly", exact=True).click()

    figures = page.locator(".figure")
    expect(figures.nth(0)).to_have_text("Pass rate50%95% interval 9% to 91%")
    expect(figures.nth(1)).to_have_text("Flaky21 on retry, 1 across repeats")
    expect(figures.nth(2)).to_have_text("False claims1of 1 claim of success")
    expect(figures.nth(6)).to_contain_text("$0.25")
    expect(page.locator(".grid tbody th")).to_have_text(["pay", "log-in", "browse"])
    expect(page.locator(".cell > span")).to_have_text(["2/2", "1/2", "flaky", "error", "unchecked"])
    expect(page.locator(".cause h3")).to_have_text(["no match on “Home”", "device error with no screen"])

    page.get_by_role("link", name="2 sessions").click()
    expect(page.locator(".sessions .row-link")).to_have_text(["log-in", "pay"])
    page.go_back()
    page.locator(".cause .row-link").first.click()
    expect_step(page, 1)


@pytest.mark.fault("evidence-loss")
def test_both_attempts_of_a_flaky_job_can_be_seen(page, lab):
    page.goto(f"{lab.url}/batches/{lab.batch}")
    page.locator(".cell", has_text="flaky").click()
    expect(page.locator("h1 .pill")).to_have_text(["passed", "flaky"])

    page.get_by_role("link", name="Attempt 1").click()

    expect(page.locator("h1 .pill")).to_have_text(["failed", "flaky"])
    assert widths(page.locator(".glass img")) == [200, 200]


def test_a_comparison_opens_at_the_first_difference_in_text_and_pixels(page, lab, http):
    page.goto(f"{lab.url}/sessions/{lab.boasted}")
    page.get_by_text("Compare with a pass").click()

    expect(page.locator(".banner")).to_contain_text("First difference at step 3")
    expect(page.locator("del")).to_contain_text('switch "Bold Text" = "on"')
    expect(page.locator("ins")).to_contain_text('switch "Bold Text" = "off"')
    assert len(widths(page.locator(".glass img"))) == 3
    drawn = http.get(urljoin(lab.url, page.locator(".glass img").last.get_attribute("src")))
    red = Image.open(io.BytesIO(drawn.content)).getchannel("G").point(lambda green: green < 100).getbbox()
    row = page.locator(".added").first.evaluate("(mark) => [mark.y.baseVal.value, mark.height.baseVal.value]")
    assert red[1] * 874 / 1400 < row[0] + row[1] and red[3] * 874 / 1400 > row[0]

    page.keyboard.press("k")
    expect(page.locator("#changes")).to_contain_text("say the same")
    assert page.url.endswith("?row=2")

    page.get_by_role("link", name="Compare", exact=True).click()
    page.locator("tr", has_text=lab.passed).click()
    page.locator("tr", has_text=lab.boasted).click()
    expect(page).to_have_url(f"{lab.url}/compare/{lab.passed}/{lab.boasted}")


def test_search_finds_screen_text_narrows_it_and_opens_the_step(page, lab):
    page.goto(f"{lab.url}/sessions")
    page.keyboard.press("/")
    page.keyboard.type("larger tex\n")
    expect(page.locator(".hits code").first.locator("mark")).to_have_text(["Larger", "Tex"])
    expect(page.locator(".hits .pill.passed").first).to_be_visible()

    page.get_by_label("Verdict").select_option("failed")
    expect(page.locator(".hits .pill")).to_have_text(["failed", "failed"])
    page.locator(".hits .row-link").last.click()

    expect(page).to_have_url(re.compile(f"/sessions/{lab.boasted}"))
    expect_step(page, 2)
    expect(page.locator(".pane:visible")).to_contain_text("Larger Text")


def test_hostile_text_stays_text_in_every_view(page, lab):
    for path in [
        "/",
        f"/batches/{lab.hostile_batch}",
        "/sessions",
        f"/compare/{lab.hostile}/{lab.passed}",
        "/compare",
        "/search?q=<img src=x class=planted",
        "/sessions?code=<img src=x class=planted onerror=alert(3)>",
    ]:
        page.goto(lab.url + path)
        expect_inert(page)
    page.goto(f"{lab.url}/sessions/{lab.hostile}")
    expect_inert_session(page)

    offered = page.locator("[data-inspects=before] .line", has_text="button").first.get_attribute(
        "data-target"
    )
    target = Target.model_validate(fill(yaml.safe_load(offered), {}))
    assert resolve(stored_screen(lab.store, lab.store.steps(lab.hostile)[0].after), target).rect.y == 200


def test_markup_that_got_through_could_neither_run_nor_load(page, lab):
    page.goto(f"{lab.url}/sessions")

    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")

    assert page.evaluate("typeof ran") == "undefined"
    assert "Content Security Policy" in page.problems.pop()


def test_no_view_is_wider_than_a_phone_in_either_theme(page, lab):
    page.set_viewport_size(PHONE)
    sessions = [
        f"/sessions/{lab.boasted}",
        f"/sessions/{lab.hostile}",
        f"/compare/{lab.passed}/{lab.hostile}",
    ]
    batches = [f"/batches/{lab.batch}", f"/batches/{lab.hostile_batch}"]
    for path in ["/", "/sessions", "/search?q=planted", *batches, *sessions]:
        page.goto(lab.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path

    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 16, 21)")


def test_a_store_that_appears_is_picked_up_and_its_running_phones_are_followed(page, url, tmp_path):
    page.goto(url)
    expect(page.get_by_role("heading", name="Nothing recorded yet")).to_be_visible()
    assert not (tmp_path / "simlab.db").exists()

    with Store.open(tmp_path / "simlab.db", create=True) as store:
        queue = scenes.queue_of(store, [("pay", "script"), ("pay", "script")], holder=this_process())
        job = queue.lease(["virtual"])
        recording = scenes.begin(store, **scenes.fields_of(job))
        scenes.tap(recording, None, scenes.HOME, "First")
        expect(page.locator(".wall-phone")).to_contain_text("0 · tap First")
        assert all(widths(page.locator(".wall-phone img")))

        page.locator(".wall-phone").click()
        expect(page.locator("h1 .pill")).to_have_text("running")
        scenes.tap(recording, scenes.HOME, scenes.NEXT)
        scenes.tap(recording, scenes.NEXT, scenes.HOME)
        expect_step(page, 2)

        recording.finish(scenes.FAILED)
        queue.release(job, Verdict.FAILED, failed=True, lost=False, cost=0)
        expect(page.locator("h1 .pill")).to_have_text("failed")
        expect_step(page, 1)


def test_a_press_is_not_lost_when_a_live_list_changes_meanwhile(page, url, store):
    first = scenes.record(store, [scenes.HOME, scenes.NEXT])
    page.goto(f"{url}/sessions")

    page.locator(f"#sessions a[href$='{first}']").first.hover()
    page.mouse.down()
    scenes.record(store, [scenes.HOME, scenes.NEXT])
    after_a_poll(page, "/sessions")
    page.mouse.up()

    expect(page).to_have_url(re.compile(first))


@pytest.mark.fault("artifact-bloat")
def test_a_thousand_steps_over_ten_screens_load_only_their_ten_pictures(page, url, store):
    screens = [scenes.screen(f"Page {number}", "Next", shade=number * 20) for number in range(10)]
    with store.transaction():
        session = scenes.record(store, screens * 100)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    page.goto(f"{url}/sessions/{session}")

    expect_step(page, 999)
    expect(page.locator("#steps [aria-current]")).to_be_in_viewport()
    expect(page.locator("[data-inspects=after] .line").first).to_be_attached()
    assert store.database.value("SELECT count(*) FROM frames") == 10
    assert len({each for each in fetched if "/thumbnails/" in each}) <= 10
    assert len(set(fetched)) < 30


def test_a_long_list_of_steps_can_be_filtered_and_the_keys_follow_it(page, url, store):
    recording = scenes.begin(store)
    for number in range(60):
        scenes.tap(recording, None, scenes.HOME, "Pay now" if number % 25 == 3 else "Next")
    recording.finish(scenes.PASSED)
    page.goto(f"{url}/sessions/{recording.id}")

    page.get_by_label("Filter steps").fill("PAY")
    expect(page.locator("#steps a:visible i")).to_have_text(["3", "28", "53"])
    page.keyboard.press("Enter")
    expect_step(page, 3)
    page.keyboard.press("j")
    expect_step(page, 28)

"""What several of the browser tests ask of a page."""

import base64
import gzip
import re

from playwright.sync_api import expect

TABS = ("Step", "Digest", "Tree", "Model", "Policy", "Session")


def widths(images):
    """Of the pictures as they were decoded. It fails if one is broken."""
    expect(images.first).to_be_visible()
    return images.evaluate_all(
        "(all) => Promise.all(all.map((one) => one.decode().then(() => one.naturalWidth)))"
    )


def expect_step(page, number):
    expect(page.locator(".step-head .label")).to_contain_text(f"Step {number} ")
    expect(page.locator("#steps [aria-current]")).to_have_attribute("data-item", str(number))


def expect_inert(page):
    """The hostile text is there to read, and has become neither markup nor a change of direction."""
    expect(page.locator("main")).to_contain_text("<img src=x class=planted")
    assert page.locator(".planted, main script, main style").count() == 0
    assert "\u202e" not in page.locator("main").text_content() + page.title()


def expect_inert_session(page):
    expect(page.locator("[data-inspects=after] .line").first).to_be_attached()
    for name in TABS:
        page.get_by_role("tab", name=name).click()
        expect(page.locator(".pane:visible")).to_contain_text("<img src=x class=planted")
    expect_inert(page)


def pages_of(report):
    return gzip.decompress(base64.b64decode(re.search('id="pages">(.*?)<', report)[1])).decode()

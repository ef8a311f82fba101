"""The Chromium on PATH, driven by Playwright. Import the fixtures `browser` and `page` into a conftest."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.needs import missing

FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
LAPTOP, PHONE = {"width": 1440, "height": 860}, {"width": 390, "height": 844}


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium_path(), args=FLAGS)
        try:
            yield launched
        finally:
            launched.close()


@contextmanager
def watched_page(browser, **options):
    """`page.problems` lists console errors, exceptions, dialogs and requests that leave the page's origin."""
    context = browser.new_context(**{"viewport": LAPTOP} | options)
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.problems, origins = [], []

    def check(request):
        address = urlsplit(request.url)
        if request.is_navigation_request() and address.hostname in (None, "127.0.0.1"):
            origins.append(address[:2])
        elif address.scheme == "file" or address[:2] not in origins[-1:]:
            page.problems.append(f"Requested {request.url}")

    page.on("request", check)
    page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on("dialog", lambda dialog: (page.problems.append(f"Dialog {dialog.message}"), dialog.dismiss()))
    try:
        yield page
    finally:
        context.close()


def after_a_poll(page, path):
    """The page asks again only once it has dealt with the last answer."""
    for _ in range(2):
        page.wait_for_event("request", lambda request: request.url.endswith(path))


# Playwright keeps an event loop running in its thread, which would break later tests that start their own.
@pytest.fixture(scope="module")
def browser():
    if chromium_path() is None:
        missing("there is no Chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """The test fails if the page has any problems left at its end."""
    with watched_page(browser) as opened:
        yield opened
        assert opened.problems == []

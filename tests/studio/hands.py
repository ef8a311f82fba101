"""A studio in this process, and a person's hands on its page."""

from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import expect

from lab.devices.choose import WarmDevices
from simlab.studio.draft import Draft
from simlab.studio.server import serving_studio
from simlab.studio.studio import Studio

expect.set_options(timeout=60_000)


@contextmanager
def open_studio(store, on, app=None, file="task.yaml"):
    with closing(WarmDevices()) as devices:
        studio = Studio(Draft(Path(file), {"app": app} if app else {}, {}), on, store, devices)
        with closing(studio):
            studio.run_up_to(0)
            with serving_studio(studio) as studio.url:
                yield studio


class Hands:
    def __init__(self, page, studio):
        self.page, self.studio = page, studio
        page.goto(studio.url)

    def rest(self):
        # Not `expect`, which describes the whole page at each miss and so holds it up.
        self.page.locator("body:not([aria-busy=true])").wait_for()

    def box(self):
        """Finds and measures the screen in one call, since a new picture may replace it between two."""
        return self.page.evaluate("document.querySelector('#phone .marks').getBoundingClientRect().toJSON()")

    def point(self, label, role=None, at=0):
        """Moves the mouse to the element, as the page draws it."""
        self.rest()
        screen = self.studio.shown.screen
        expect(self.page.locator("#phone")).to_have_attribute("data-layout", screen.layout)
        named = [each for each in screen.elements if label in (each.label, each.placeholder)]
        area = [each for each in named if role in (None, each.role)][at].area
        box = self.box()
        scale = box["width"] / screen.size.width
        x, y = area.x + area.width / 2, area.y + area.height / 2
        self.page.mouse.move(*(where := (box["x"] + x * scale, box["y"] + y * scale)))
        return where

    def click(self, label, role=None, at=0, **how):
        self.page.mouse.click(*self.point(label, role, at), **how)
        self.rest()

    def check(self, label):
        self.click(label, button="right")

    def type(self, label, text, *, submit=False):
        self.click(label)
        self.page.locator("#asking [name=text]").fill(text)
        self.page.get_by_label("Press return").set_checked(submit)
        self.press("Enter")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.rest()

    def on_step(self, number, button):
        step = self.page.locator("[data-list=steps] .step").nth(number - 1)
        step.hover()
        step.get_by_role("button", name=button).click()
        self.rest()

    def edit(self, number, text):
        self.page.locator("[data-list=steps] .written").nth(number - 1).click()
        self.page.get_by_label("The step").fill(text)
        self.page.keyboard.press("Enter")
        self.rest()

    def expect_lines(self, *lines):
        expect(self.page.locator("#lines .written")).to_have_text(list(lines))

    def expect_verdict(self, verdict):
        self.press("Run")
        expect(self.page.locator("#notices .banner b")).to_have_text(f"{verdict}.")

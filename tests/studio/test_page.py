"""A person writes, edits, saves and runs tasks in a real browser."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from simlab.studio.document import Item
from tests.studio.hands import Hands
from tests.support.browser import PHONE, after_a_poll
from tests.support.phones import GALLERY, SETTINGS, app_data, commands, simlab

COMMENTED = f"""\
# Owned by the storage team.
name: rebuild
app: {GALLERY}  # The demo.
steps:
  # The way there.
  - tap: Advanced
  - tap: Storage  # Not Cache.
  - tap: Rebuild
check: [visible: Index rebuilt]
"""


def test_a_task_is_written_by_pointing_and_passes_from_the_command_line(page, studio_on, virtual):
    hands = Hands(page, studio_on(SETTINGS))

    hands.click("Accessibility")
    hands.click("Display & Text Size")
    hands.click("Bold Text")
    hands.check("Bold Text")

    hands.expect_lines(
        "tap: Accessibility",
        "tap: Display & Text Size",
        "set: {target: Bold Text, to: on}",
        "value: {of: Bold Text, is: on}",
    )
    assert app_data(virtual, SETTINGS)["Bold Text"]
    hands.expect_verdict("Passed")
    hands.press("Save")
    assert "1 passed" in simlab("run", "task.yaml").stdout


def test_a_file_is_edited_with_its_comments_kept_and_a_crash_shows_its_cause_in_place(page, studio_on):
    hands = Hands(page, studio_on(text=COMMENTED))

    hands.on_step(2, "Run up to here")
    hands.click("Compress Index")
    hands.expect_verdict("Failed")

    expect(page.locator(".step", has_text="tap: Rebuild").locator(".message")).to_contain_text("crashed")
    hands.on_step(3, "Move down")
    hands.edit(4, "set: {target: Compress Index, to: off}")
    hands.on_step(4, "Move up")
    hands.expect_verdict("Passed")
    hands.on_step(1, "Delete")
    hands.press("Undo")
    hands.press("Save")
    added = "  - set: {target: Compress Index, to: off}\n  - tap: Rebuild"
    assert Path("task.yaml").read_text() == COMMENTED.replace("  - tap: Rebuild", added)


def test_a_step_that_cannot_be_read_or_taken_is_not_kept(page, studio_on):
    hands = Hands(page, studio_on(SETTINGS))

    for step, said in (("tpa: General", "tap"), ("tap: Genral", '"General"')):
        page.get_by_label("Add a step").fill(step)
        hands.press("Add")
        expect(page.locator("#problem")).to_contain_text(said)

    hands.expect_lines()


def test_namesakes_are_told_apart_and_other_targets_are_on_offer(page, studio_on, virtual):
    hands = Hands(page, studio_on(GALLERY))
    hands.click("People")

    hands.point("Delete", at=1)
    expect(page.locator("#pointed")).to_contain_text("unique among")
    expect(page.locator("#target")).to_contain_text("row:")
    hands.press("Back")
    offer = page.locator(".offers button")
    hands.click("Controls")
    sent, written = len(commands(virtual)), offer.first.text_content()
    offer.first.click()

    hands.expect_lines("tap: People", "press: back", written)
    assert len(commands(virtual)) == sent


@pytest.mark.fault("secret-leak")
def test_what_is_typed_into_a_secure_field_is_kept_only_by_name(page, studio_on, store, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    hands = Hands(page, studio_on("dev.simlab.signin"))

    hands.type("Email", "ada@example.com")
    hands.type("Password", "correct-horse-battery", submit=True)
    hands.press("Save")

    text = Path("task.yaml").read_text()
    assert "secret: password" in text
    expect(page.locator("#notices")).to_contain_text("SIMLAB_SECRET_PASSWORD")
    assert "correct-horse" not in text + page.content()
    assert not [file for file in Path().glob("simlab.db*") if b"correct-horse" in file.read_bytes()]
    hands.expect_verdict("Unchecked")


def test_wheel_and_drag_become_scrolls_and_swipes_on_a_narrow_page(page, studio_on):
    page.set_viewport_size(PHONE)
    hands = Hands(page, studio_on(GALLERY))

    hands.click("Long List")
    x, y = hands.point("Row 5")
    page.mouse.wheel(0, 300)
    hands.expect_lines("tap: Long List", "scroll: down")
    hands.rest()
    left = hands.box()["x"]
    page.mouse.move(left + 2, y)
    page.mouse.down()
    page.mouse.move(x + 80, y, steps=3)
    page.mouse.up()

    hands.expect_lines("tap: Long List", "scroll: down", "press: back")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_check_stays_where_it_held_when_more_steps_follow(page, studio_on):
    hands = Hands(page, studio_on(SETTINGS))

    hands.check("General")
    hands.click("General")
    hands.check("About")

    assert [each.verb for each in hands.studio.draft.task.steps] == ["visible", "tap"]
    hands.expect_verdict("Passed")


def test_a_look_that_finds_nothing_new_leaves_the_page_alone(page, studio_on):
    Hands(page, studio_on(SETTINGS))

    page.get_by_role("button", name="Restart").focus()
    after_a_poll(page, "/orders")

    expect(page.get_by_role("button", name="Restart")).to_be_focused()


def test_a_press_is_not_lost_when_its_part_changes_meanwhile(page, studio_on):
    hands = Hands(page, studio_on(SETTINGS))

    page.get_by_role("button", name="Run", exact=True).hover()
    page.mouse.down()
    hands.studio.draft.change(hands.studio.draft.document.inserted("check", 0, Item("visible: General")))
    after_a_poll(page, "/orders")
    page.mouse.up()

    expect(page.locator("#notices .banner b")).to_have_text("Passed.")

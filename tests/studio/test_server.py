"""Who may ask the studio to act, and what it may write."""

import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from lab.virtual.server import serving
from tests.support.phones import GALLERY, SETTINGS, commands, simlab

TAP = {"do": "add", "text": "tap: General"}


def order(url, body, **options):
    return httpx.post(f"{url}orders", json=body, trust_env=False, timeout=60, **options)


def test_only_its_own_page_can_act(studio_on, virtual):
    url = studio_on(SETTINGS).url
    origin, sent = url.rsplit("/", 2)[0], len(commands(virtual))

    refused = [
        order(f"{origin}/", TAP),
        order(f"{origin}/{'0' * 32}/", TAP),
        order(url, TAP, headers={"Origin": "http://127.0.0.1:1"}),
        order(url, TAP, headers={"Host": "studio.example"}),
        order(url, TAP | {"text": "x" * 3_000_000}),
        order(url, {"do": "format"}),
    ]

    assert [each.is_client_error for each in refused] == [True] * 6
    assert len(commands(virtual)) == sent
    assert "problem" not in order(url, TAP, headers={"Origin": origin}).json()


@pytest.mark.fault("wrong-tap")
def test_a_click_on_a_screen_that_has_gone_sends_nothing(studio_on, virtual):
    studio = studio_on(SETTINGS)
    layout = studio.shown.screen.layout
    order(studio.url, TAP)
    sent = len(commands(virtual))

    click = {"do": "gesture", "gesture": {"kind": "tap", "at": [200, 300]}, "revision": layout}

    assert "had changed" in order(studio.url, click).json()["problem"]
    assert len(commands(virtual)) == sent


def test_a_step_that_failed_after_it_was_sent_says_that_the_phone_is_elsewhere(studio_on):
    studio = studio_on(GALLERY)
    for text in ("tap: Text Input", "{tap: Nothing, timeout: 0}"):
        order(studio.url, {"do": "add", "text": text})
    after_a_miss = studio.progress.is_stale

    order(studio.url, {"do": "add", "text": "{type: {into: Code, text: '123456'}, timeout: 0}"})

    assert (after_a_miss, studio.progress.is_stale, len(studio.draft.task.steps)) == (False, True, 1)


@pytest.mark.parametrize("name", ["../out.yaml", "notes.txt", "other.yaml", "a\0.yaml"])
def test_it_writes_over_nothing_and_stays_in_its_folder(name, studio_on):
    studio = studio_on(SETTINGS)
    Path("other.yaml").write_text("mine")

    assert "problem" in order(studio.url, {"do": "save", "text": name}).json()
    assert Path("other.yaml").read_text() == "mine"


def test_a_file_that_changed_meanwhile_is_left_as_it_is(studio_on):
    studio = studio_on(text=f"name: a\napp: {SETTINGS}\n")
    Path("task.yaml").write_text("edited elsewhere")

    assert "has changed" in order(studio.url, {"do": "save", "text": "task.yaml"}).json()["problem"]
    assert Path("task.yaml").read_text() == "edited elsewhere"


def test_a_line_break_that_does_not_show_is_named(studio_on):
    answer = order(studio_on(SETTINGS).url, TAP | {"text": "tap: General\u2028  # First."}).json()

    assert "Line 4 holds U+2028" in answer["problem"]


def test_a_phone_is_refused(tmp_path):
    with serving(as_device=True) as phone:
        done = simlab("studio", "--on", phone.url, "--port", 0, cwd=tmp_path)

        assert (done.returncode > 0, "physical" in done.stderr) == (True, True), done.stderr
        assert commands(phone) == []


def test_unsaved_work_outlives_ctrl_c(virtual, tmp_path):
    command = [sys.executable, "-m", "simlab", "studio", "--on", virtual.url, "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        order(process.stdout.readline().strip(), TAP)
        process.send_signal(signal.SIGINT)

    assert process.returncode == 0
    assert "tap: General" in (tmp_path / "tasks" / "_new-task.unsaved.yaml").read_text()

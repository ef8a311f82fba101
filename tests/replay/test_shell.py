import os
import pty
from pathlib import Path

import pytest

from lab.tasks.loading import load_task
from tests.support.phones import GALLERY, app_data, run_task, simlab


@pytest.fixture
def shell(stage, cli):
    return lambda lines, *options: cli("shell", GALLERY, "--on", stage.url, *options, lines=lines)


def test_a_session_by_hand_is_recorded_replays_and_saves_as_a_task(stage, shell):
    lines = """\ufeff# As an editor on Windows saves it.
tap Controls
set Notifications on
back
tap Text Input
type "Plain" it's ${not} an input
tap: Done
back

tap People
tap: {label: Delete, row: Phil Chen}
absent Phil Chen
screenshot people.png
save by-hand.yaml
""".replace("\n", "\r\n")

    done = shell(lines)

    by_hand = app_data(stage.served)
    assert done.exit_code == 0, done.output
    assert (by_hand["Notifications"], by_hand["Plain"]) == (True, "it's ${not} an input")
    assert Path("people.png").read_bytes().startswith(b"\x89PNG")
    assert not stage.replay("last").diverged
    assert run_task(load_task("by-hand.yaml"), stage.url, stage.store).judgement.verdict == "passed"
    assert app_data(stage.served) == by_hand


def test_a_ref_names_the_row_that_was_shown(stage, shell):
    listed = shell("tap People\n").output.splitlines()
    ref = next(line for line in listed if line.endswith('"Delete" in "Phil Chen"')).split()[0]

    done = shell(f"tap People\ntap {ref}\ntap {ref}\n")

    assert "not on the screen that you last saw" in done.output
    assert app_data(stage.served)["people"] == ["Ada Park", "Philip Chen", "Grace Ito", "Noor Diaz"]


def test_a_secret_is_typed_and_never_shown(stage, shell, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_WORD", "quartz-lantern")

    done = shell("tap Text Input\nsecret Plain word\nread\n", "--secret", "word")

    assert app_data(stage.served)["Plain"] == "quartz-lantern"
    assert "quartz-lantern" not in done.output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tpa People", "did you mean 'tap'"),
        ("tap", "needs more"),
        ("tap: {label: [", "cannot be read"),
        ("swipe sideways", "direction"),
        ("set on", "an element and then a value"),
        ("save simlab.db", "exists"),
    ],
)
def test_piped_lines_stop_at_a_bad_one(stage, shell, line, cause):
    done = shell(f"{line}\ntap People\n")

    assert (done.exit_code, stage.taps()) == (2, [])
    assert cause in done.output


def test_at_a_terminal_a_mistake_does_not_end_the_session(stage, tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"tpa\ntap e999\ntap People\nquit\n")
    try:
        done = simlab("shell", GALLERY, "--on", stage.url, cwd=tmp_path, stdin=terminal)
    finally:
        os.close(keyboard)
        os.close(terminal)

    assert (done.returncode, stage.taps()) == (0, ["People"]), done.stderr

from pathlib import Path

import cv2
import pytest

from lab.screens.pictures.diff import compare_pictures
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from recorder.frames import decode, to_png

RENAMED = {"rename": {"Noor Diaz": "Nora Diaz"}}


def looking(options="", screen="People"):
    return f"steps: [tap: {screen}]\ncheck: [looks_like: {{image: shots/base.png, {options}}}]"


def judged(stage, task, **changes):
    return stage.store.session(stage.record(task, **changes)).judgement


@pytest.fixture
def accepted(stage, cli):
    missing = judged(stage, looking())
    assert (missing.verdict, missing.code) == ("failed", "no_baseline")
    assert "simlab baseline" in missing.reason
    assert cli("baseline", "last").exit_code == 0
    assert not Path("shots").exists()
    assert cli("baseline", "last", "--accept").exit_code == 0


def test_a_baseline_holds_at_another_time_and_not_for_one_changed_word(stage, accepted):
    assert judged(stage, looking(), seed=9).verdict == "passed"
    assert judged(stage, looking(), drift=RENAMED).code == "looks_different"
    assert "pixels, not" in judged(stage, looking(), model="compact").reason


def test_a_tolerance_or_a_region_allows_a_change(stage, accepted):
    assert judged(stage, looking("tolerance: 0.01"), drift=RENAMED).verdict == "passed"
    assert judged(stage, looking("ignore: [Nora Diaz]"), drift=RENAMED).verdict == "passed"
    assert judged(stage, looking("ignore: [Ada Park]"), drift=RENAMED).verdict == "failed"


def test_a_screen_with_hidden_values_matches_its_masked_baseline(stage, cli):
    stage.record(looking(screen="Accounts"))
    cli("baseline", "last", "--accept")

    assert judged(stage, looking(screen="Accounts")).verdict == "passed"


def test_when_another_session_came_last_the_one_that_needs_a_baseline_is_named(stage, cli):
    missing = stage.record(looking())
    stage.record("steps: [tap: Controls]")

    refused = cli("baseline", "last", "--accept")

    assert refused.exit_code == 2
    assert missing in refused.output
    assert not Path("shots").exists()


def test_a_baseline_that_is_no_picture_fails_the_check(stage, cli):
    Path("shots").mkdir()
    Path("shots/base.png").write_text("version https://git-lfs.github.com/spec/v1")

    assert "not a readable PNG" in judged(stage, looking()).reason


def test_a_caret_counts_only_outside_a_field(stage):
    stored = stage.store.steps(stage.record("steps: [tap: Text Input]"))[-1].after
    screen, png = read_screen(parse_source(stage.store.tree(stored.id))), stage.store.png(stored.frame)
    field = next(element for element in screen.elements if element.label == "Plain")

    def with_bar(x, y):
        corner = round(x * 2), round(y * 2)
        return to_png(cv2.rectangle(decode(png), corner, (corner[0] + 3, corner[1] + 40), (255, 0, 0), -1))

    assert compare_pictures(png, with_bar(field.rect.center.x, field.rect.y + 2), [screen]).share == 0
    assert len(compare_pictures(png, with_bar(200, 800), [screen]).areas) == 1

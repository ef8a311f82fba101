"""The fixed commands, as a user runs them."""

import json
import re

import pytest

from tests.support.needs import ROOT
from tests.support.phones import serving_reference, simlab

BOLD = ROOT / "simlab" / "demo" / "bold-text.yaml"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_demo_runs_replays_and_explains_its_failure():
    done = simlab("demo")

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Storage.rebuild()" in done.stdout
    shown = simlab(*re.search(r"simlab (show \w+)", done.stdout)[1].split())
    assert "crashed" in shown.stdout
    assert simlab("verify").returncode == 0


@pytest.mark.slow
def test_a_task_is_recorded_shown_and_replayed_on_the_reference_phone(folder):
    # The reference phone forgets its settings at a relaunch, so the check is read where the steps end.
    (folder / "bold.yaml").write_text(re.sub(r"judge:\n(  - .*\n)+", "", BOLD.read_text()))
    with serving_reference() as phone:
        [session] = json.loads(simlab("run", "bold.yaml", "--on", phone.url, "--json").stdout)["sessions"]
        live = simlab("replay", session["id"], "--on", phone.url)

    assert session["verdict"] == "passed"
    assert (live.returncode, simlab("replay", session["id"]).returncode) == (0, 0)
    steps = json.loads(simlab("show", session["id"], "--json", "--screenshots", "shots").stdout)["steps"]
    assert [step["action"] for step in steps[1:3]] == [
        {"tap": "Accessibility"},
        {"tap": "Display & Text Size"},
    ]
    assert {step["outcome"] for step in steps} == {"ok"}
    assert 'switch "Bold Text" =on' in steps[-1]["digest"]
    assert [int(path.name[:5]) for path in sorted((folder / "shots").iterdir())] == list(range(len(steps)))
    assert session["id"] in simlab("sessions", "--verdict", "passed").stdout


def test_digest_reads_a_real_page_source_and_redacts_it(shared):
    done = simlab("digest", shared / "data" / "trees" / "wdio-login-03-login-filled.xml")

    assert "#input-email" in done.stdout
    assert "[email:" in done.stdout
    assert "qa.demo" not in done.stdout


def test_hostile_screen_text_stays_text_in_any_locale(folder):
    button = {
        "type": "Button",
        "label": "Pay\x1b[2J\u202e 世界",
        "rect": {"x": 0, "y": 99, "width": 99, "height": 44},
    }
    tree = {
        "type": "Application",
        "rect": {"x": 0, "y": 0, "width": 402, "height": 874},
        "children": [button],
    }
    (folder / "tree.json").write_text(json.dumps(tree))

    for encoding in ("utf-8", "latin-1"):
        done = simlab("digest", "tree.json", env={"PYTHONIOENCODING": encoding})

        assert "Pay" in done.stdout
        assert not {"\x1b", "\u202e"} & set(done.stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        ["sessions"],
        ["show", "nothing"],
        ["digest", BOLD],
        ["sessions", "--db", BOLD],
        ["run", BOLD, "--on", "nowhere"],
        ["run", BOLD, "--on", "http://"],
        ["run", BOLD, "--on", "virtual:model=nokia"],
        ["run", BOLD, "--agent", "nobody"],
        ["run", BOLD, "--db", BOLD / "x.db"],
        ["init", BOLD / "inside"],
    ],
    ids=lambda arguments: " ".join(map(str, arguments)).replace(str(BOLD), "task"),
)
def test_a_mistake_is_one_message_and_exit_code_2(arguments):
    done = simlab(*arguments)

    assert done.returncode == 2
    assert done.stderr.startswith("Error: ")
    assert "Traceback" not in done.stderr


def test_a_virtual_phone_that_is_given_by_url_is_not_passed_off_as_ios(virtual, tmp_path):
    (tmp_path / "task.yaml").write_text("{name: look, app: com.apple.Preferences}")

    done = simlab("run", "task.yaml", "--on", virtual.url, cwd=tmp_path)

    assert "not iOS" in done.stdout

import io
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from PIL import Image

import simlab
from lab.virtual.server import serving
from tests.support.phones import GALLERY, SETTINGS

BATTERY = {
    "name": "battery",
    "app": SETTINGS,
    "timeout": 0.1,
    "check": [{"value": {"of": "Low Power Mode", "is": "on"}}],
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lab(project, virtual):
    with simlab.Lab(on=virtual.url) as opened:
        yield opened


def test_every_action_reaches_the_app(lab, virtual):
    with lab.phone(GALLERY, grants=["clipboard"]) as phone:
        phone.tap("Controls")
        phone.set("Notifications", True)
        phone.set("Quantity", 3)
        phone.press("back")
        phone.tap("Gestures")
        phone.drag(simlab.Target("Reorder Apple"), "Reorder Cherry")
        phone.swipe("left", on="Damson")
        phone.tap("Delete")
        phone.open_url("gallery://text-input")
        phone.type("hello", into="Plain")
        phone.open(fresh=True)
        phone.tap("Alerts")
        assert phone.tap("Show Alert").alert.startswith("Save changes?")
        phone.alert("Save")
        phone.open_url("gallery://long-list")
        phone.scroll(until="Row 30")
        phone.wait("Row 30")
        phone.do({"clipboard": "copied"})
        assert "copied" in phone.do({"clipboard": {}})

    data = virtual.phone.apps[GALLERY].data
    assert (data["Notifications"], data["Quantity"], data["Plain"], data["Result"]) == (
        True,
        3,
        "hello",
        "Save",
    )
    assert data["fruit"] == ["Banana", "Cherry", "Apple", "Elderberry"]
    assert phone.recording.verdict == "unchecked"


@pytest.mark.fault("false-pass")
def test_a_caught_expectation_fails_the_session_at_its_own_step(lab):
    with lab.phone(SETTINGS) as phone:
        with pytest.raises(simlab.ExpectationFailed):
            phone.expect_visible("No Such Row", timeout=0)
        phone.expect_visible("General")

    recording = phone.recording
    assert (recording.verdict, recording.code) == ("failed", "no_match")
    assert [(step.phase, step.outcome) for step in recording.steps[1:]] == [
        ("check", "failed"),
        ("check", "ok"),
    ]


def test_a_caught_action_or_a_look_does_not_fail_it(lab):
    with lab.phone(SETTINGS) as phone:
        with pytest.raises(simlab.StepFailed):
            phone.tap("No Such Row", timeout=0)
        assert phone.sees("General")
        assert not phone.sees("No Such Row")
        phone.expect_absent("No Such Row")

    assert phone.recording.passed


@pytest.mark.parametrize(("error", "verdict"), [(AssertionError("no"), "failed"), (KeyError("no"), "error")])
def test_what_leaves_the_block_decides_the_verdict_and_names_the_recording(lab, error, verdict):
    with pytest.raises(type(error)), lab.phone(SETTINGS) as phone:
        phone.expect_visible("General")
        raise error

    assert phone.recording.verdict == verdict
    assert f"simlab show {phone.id}" in error.__notes__[0]


@pytest.mark.fault("wrong-element")
def test_an_element_stays_with_its_row_and_its_screen(lab, virtual):
    with lab.phone(GALLERY, timeout=0) as phone:
        first, second, third = phone.tap("People").find("Delete")[:3]
        phone.tap(first)
        phone.tap(second)
        with pytest.raises(simlab.StepFailed):
            phone.tap(second)
        phone.open_url("gallery://accounts")
        with pytest.raises(simlab.StepFailed, match="People"):
            phone.tap(third)

    assert virtual.phone.apps[GALLERY].data["people"] == ["Philip Chen", "Grace Ito", "Noor Diaz"]


def test_screens_are_redacted_by_the_projects_patterns_too(tmp_path, virtual):
    (tmp_path / "simlab.yaml").write_text(f"on: {virtual.url}\nredact: ['Sam L[a-z]+']\n")

    with simlab.phone(GALLERY) as phone:
        screen = phone.tap("Accounts")
        phone.expect_visible(simlab.Target("Delete", row="s.lee@example.net"))

    handed_out = screen.digest + screen.text + repr([(each, each.row) for each in screen.elements])
    assert "[email:" in handed_out
    assert "example" not in handed_out
    assert "Sam Lee" not in handed_out
    assert screen["e1"].label == "Gallery"
    stored = phone.recording.screenshot(1)
    assert pixels(screen.png) == pixels(stored, reduced=2)


def pixels(png, reduced=1):
    return Image.open(io.BytesIO(png)).convert("RGB").reduce(reduced).tobytes()


def test_a_picture_can_be_expected(lab, tmp_path):
    with lab.phone(SETTINGS, timeout=0) as phone:
        (tmp_path / "home.png").write_bytes(phone.screen.png)
        phone.expect_looks_like("home.png")
        phone.tap("General")
        with pytest.raises(simlab.ExpectationFailed, match="does not look like"):
            phone.expect_looks_like("home.png")


@pytest.mark.fault("unsafe-default")
def test_a_physical_phone_is_refused_untouched(tmp_path):
    with serving(as_device=True) as served:
        with pytest.raises(simlab.Refused), simlab.phone(SETTINGS, on=served.url):
            pytest.fail("The block ran.")
        with pytest.raises(simlab.Refused):
            simlab.run_agent(lambda phone: None, BATTERY, on=served.url)

    assert served.phone.launches == 0
    assert not (tmp_path / "simlab.db").exists()


@pytest.mark.fault("resource-leak")
def test_no_phone_outlives_its_block_even_after_ctrl_c():
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(KeyboardInterrupt), simlab.phone(SETTINGS) as phone:
        started = set(psutil.Process().children(recursive=True)) - before
        raise KeyboardInterrupt

    assert started
    assert not any(process.is_running() for process in started)
    assert phone.recording.code == "interrupted"
    with pytest.raises(simlab.Halted, match="ended"):
        phone.tap("General")


def test_bad_input_is_named_and_sends_nothing(lab):
    for options, cause in [({"secret": ["a"]}, "not an option"), ({"secrets": ["a"]}, "SIMLAB_SECRET_A")]:
        with pytest.raises(simlab.BadInput, match=cause), lab.phone(SETTINGS, **options):
            pass
    with lab.phone(SETTINGS) as phone:
        for call, cause in [
            (lambda: phone.tap(""), "blank"),
            (lambda: phone.tap(None), "`target` is missing"),
            (lambda: phone.tap(3), "not int"),
            (lambda: phone.tap(simlab.Target(role="buton")), "not a role"),
            (lambda: phone.type(), "either text or secret"),
            (lambda: phone.press("menu"), "home"),
            (lambda: phone.do({"tapp": "General"}), "did you mean 'tap'"),
            (lambda: lab.phone(SETTINGS).__enter__(), "in use"),
        ]:
            with pytest.raises(simlab.BadInput, match=cause):
                call()

    assert len(phone.recording.steps) == 1


def test_an_argument_of_the_wrong_type_is_named_before_anything_starts(lab, tmp_path):
    for call, name in [
        (lambda: simlab.run("task.yaml", jobs="many"), "jobs"),
        (lambda: simlab.run("task.yaml", rows={"who": "Ada"}), "rows"),
        (lambda: simlab.run("task.yaml", job=2), "job"),
        (lambda: simlab.recording(None), "id"),
        (lambda: simlab.recordings(limit=10**30), "limit"),
        (lambda: simlab.recordings(verdict="good"), "verdict"),
        (lambda: lab.run_agent(print, BATTERY, inputs=["who"]), "inputs"),
        (lambda: lab.phone(SETTINGS, seed=None).__enter__(), "seed"),
    ]:
        with pytest.raises(simlab.BadInput, match=f"`{name}` cannot be used"):
            call()

    assert not (tmp_path / "simlab.db").exists()


@pytest.mark.fault("self-graded-success")
def test_only_the_tasks_checks_judge_an_agent(lab):
    def honest(phone):
        phone.tap("Battery")
        phone.set("Low Power Mode", True)

    def boastful(phone):
        phone.expect_visible("General")
        return "All done"

    def quitter(phone):
        raise simlab.GaveUp("Too hard")

    judged = [lab.run_agent(agent, BATTERY) for agent in (honest, boastful, quitter)]

    assert [(each.verdict, each.claim, each.claim_note) for each in judged] == [
        ("passed", "done", ""),
        ("failed", "done", "All done"),
        ("failed", "gave_up", "Too hard"),
    ]
    assert lab.run_agent(boastful, {"name": "none", "app": SETTINGS}).verdict == "unchecked"
    assert [each.id for each in simlab.recordings(verdict="failed")] == [judged[2].id, judged[1].id]


def test_an_agent_is_held_to_the_limits_and_its_bugs_are_raised(lab):
    def circling(phone):
        while True:
            phone.tap("Battery")
            phone.press("back")

    async def never_awaited(phone):
        phone.tap("Battery")

    assert lab.run_agent(circling, BATTERY).code == "stuck"
    with pytest.raises(TypeError, match="async"):
        lab.run_agent(never_awaited, BATTERY)
    assert simlab.recording().verdict == "error"


def test_a_block_replays_and_a_changed_app_diverges(lab):
    with lab.phone(SETTINGS, timeout=0.2) as phone:
        phone.tap("Battery")
        phone.expect_visible("Low Power Mode")

    assert not simlab.replay(phone.id).diverged
    with serving() as same, serving(drift={"rename": {"Low Power Mode": "Saver"}}) as changed:
        assert simlab.replay(phone.recording, on=same.url).recording.passed
        assert simlab.replay(phone.recording, on=changed.url).step == 1


def test_importing_simlab_and_its_plugin_loads_nothing_of_the_lab():
    code = "import sys, simlab.pytest_plugin; print([name for name in sys.modules if name.startswith(PARTS)])"
    parts = "PARTS = 'lab', 'recorder', 'simlab.api', 'pydantic', 'numpy'"
    loaded = subprocess.run([sys.executable, "-c", f"{parts}; {code}"], capture_output=True, text=True)

    assert loaded.stdout == "[]\n"


def test_every_public_name_exists_and_is_typed():
    source = Path(simlab.__file__).read_text().splitlines()
    typed = {line.split()[-1] for line in source if line.startswith("    from ")}

    assert typed == set(simlab.__all__)
    assert all(getattr(simlab, name).__name__ == name for name in typed)

"""Each of Maestro's commands, on a virtual phone. What the app holds afterwards is the evidence."""

import pytest
from PIL import Image

from lab.screens.matching import resolve
from lab.screens.targets import Target
from lab.virtual.server import serving
from replayer.diff.screens import stored_screen
from tests.maestro.conftest import passes
from tests.support.phones import GALLERY, SETTINGS, app_data, commands, serving_reference, simlab

SIGN_IN = "appId: dev.simlab.signin"
PASSWORD = "correct-horse-battery"

pytestmark = pytest.mark.slow


def test_taps_of_each_kind(run, virtual):
    assert passes(
        run("""
        - launchApp
        - tapOn: gest.*
        - tapOn: {text: Tap Me, repeat: 3, delay: 50}
        - longPressOn: Hold Me
        - tapOn: Share
        - assertVisible: Shared
        - doubleTapOn: Double Tap Me
        - assertVisible: Double tapped
        - tapOn: {text: Tap Me, retryTapIfNoChange: true}
        """)
    )
    assert app_data(virtual)["Tap Me"] == 4


def test_the_first_of_several_is_taken_and_the_step_says_so(run, virtual, store):
    session = run("""
        - openLink: gallery://people
        - tapOn: Delete
        - tapOn: {text: Delete, index: 1}
        - tapOn: {text: Delete, below: Grace Ito}
        - assertNotVisible: Noor Diaz
        """)

    assert passes(session)
    assert app_data(virtual)["people"] == ["Phil Chen", "Grace Ito"]
    notes = [step.message for step in store.steps(session.start.id) if "tap" in step.action]
    assert notes[:2] == ["The first of 5 matches was taken.", ""]


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("tapOn: Control", "no_match"),
        ("assertVisible: Nothing", "no_match"),
        ("assertNotVisible: Controls", "present"),
        ("assertVisible: {text: Controls, enabled: false}", "no_match"),
        ("extendedWaitUntil: {notVisible: Controls, timeout: 100}", "present"),
        ("assertTrue: ${1 > 2}", "not_true"),
        ("assertTrue: ${output.missing}", "not_true"),
        ("evalScript: ${output.a.b = 1}", "script_error"),
        ("repeat: {times: '${output.missing}', commands: [scroll]}", "script_error"),
        ("runFlow: {optional: true, commands: [{evalScript: '${null.a}'}]}", "script_error"),
        ("scrollUntilVisible: {element: Nothing, timeout: 100}", "no_match"),
    ],
)
def test_a_command_that_fails_ends_the_flow_and_names_its_line(run, virtual, command, code):
    judgement = run(
        f"- launchApp\n- {command}\n- tapOn: Gestures\n- tapOn: Tap Me\n- assertVisible: '1'", wait=0.3
    ).judgement

    assert (judgement.verdict, judgement.code) == ("failed", code)
    assert "flow.yaml:4" in judgement.reason
    assert "Tap Me" not in app_data(virtual)


def test_a_flow_that_asserts_nothing_is_unchecked(run):
    assert (
        run("- tapOn: Controls\n- assertVisible: {text: Nothing, optional: true}").judgement.verdict
        == "unchecked"
    )


def test_an_optional_tap_does_not_go_looking_below_the_screen(run, virtual):
    assert passes(
        run("""
        - openLink: gallery://long-list
        - tapOn: {text: Row 30, optional: true}
        - assertNotVisible: Row 30
        - assertVisible: Row 1
        """)
    )
    assert not app_data(virtual).get("Selected")


def test_typing_erasing_copying_and_pasting(run, virtual):
    assert passes(
        run("""
        - tapOn: Text Input
        - tapOn: Type here
        - assertVisible: {text: Plain, focused: true}
        - inputText: 00123xyz
        - eraseText: 2
        - pressKey: Backspace
        - copyTextFrom: {text: Plain, index: -1}
        - assertTrue: ${maestro.copiedText === '00123'}
        - tapOn: Comments
        - assertNotVisible: {text: Plain, focused: true}
        - inputText: gone
        - eraseText
        - pasteText
        - setClipboard: $${1 + 1} \\${kept}
        - pasteText
        - inputText: "/${maestro.copiedText.length}"
        - hideKeyboard
        - assertVisible: Comments
        """)
    )
    assert app_data(virtual)["Comments"] == "00123$2 ${kept}/10"


def test_random_input(run, virtual):
    assert passes(
        run("""
        - openLink: gallery://long-form
        - tapOn: Name
        - inputRandomPersonName
        - tapOn: Company
        - inputRandomEmail
        - tapOn: Street
        - inputRandomNumber: {length: 5}
        - inputRandomText
        - assertVisible: '\\d{5}[a-z]{8}'
        """)
    )
    assert " " in app_data(virtual)["Name"] and "@example." in app_data(virtual)["Company"]


def test_scrolling_and_swiping(run, virtual):
    assert passes(
        run("""
        - openLink: gallery://long-list
        - scroll
        - assertNotVisible: Row 1
        - swipe: {direction: DOWN}
        - assertVisible: Row 1
        - swipe: {start: "50%, 80%", end: "50%, 20%", duration: 200}
        - assertNotVisible: Row 1
        - scrollUntilVisible: {element: Row 60, centerElement: true}
        - assertVisible: Row 64
        - tapOn: Row 60
        - scrollUntilVisible: {element: {text: Row 2}, direction: UP, visibilityPercentage: 100}
        - openLink: gallery://gestures
        - swipe: {from: {containsChild: Banana}, direction: LEFT}
        - waitForAnimationToEnd
        - tapOn: Delete
        - assertNotVisible: Banana
        """)
    )
    assert app_data(virtual)["Selected"] == "Row 60" and len(app_data(virtual)["fruit"]) == 4


def test_conditions_and_loops(run, virtual):
    assert passes(
        run("""
        - openLink: gallery://people
        - repeat: {while: {visible: Delete}, commands: [{tapOn: Delete}]}
        - openLink: gallery://gestures
        - evalScript: ${output.n = 0}
        - repeat:
            while: {true: "${output.n < 2}"}
            commands: [{tapOn: Tap Me}, {evalScript: "${output.n++}"}]
        - repeat: {times: "${output.n + 1.5}", commands: [{tapOn: Tap Me}]}
        - repeat: {times: 2, while: {notVisible: Nothing}, commands: [{tapOn: Tap Me}]}
        - runFlow: {when: {platform: Android}, file: missing.yaml}
        - runFlow: {when: {visible: Nothing}, commands: [{tapOn: Tap Me}]}
        - runFlow: {when: {true: "${output.n == 3}", visible: Tap Me}, commands: [{tapOn: Tap Me}]}
        - runFlow: {when: {platform: iOS, visible: "${output.n + 5}"}, commands: [{tapOn: Tap Me}]}
        - back
        - assertVisible: "8"
        """)
    )
    assert app_data(virtual)["people"] == []


@pytest.mark.parametrize(("retries", "verdict", "taps"), [(1, "failed", 2), (9, "passed", 3)])
def test_retry_starts_its_commands_again(run, virtual, retries, verdict, taps):
    session = run(f"""
        - openLink: gallery://gestures
        - retry:
            maxRetries: {retries}
            commands: [{{tapOn: Tap Me}}, {{extendedWaitUntil: {{visible: "3", timeout: 0}}}}]
        """)

    assert (session.judgement.verdict, app_data(virtual)["Tap Me"]) == (verdict, taps)


def test_a_subflows_env_ends_with_it(run, write, virtual):
    write(
        "type.yaml", "- inputText: '[${A} ${B} ${C}]'", f"appId: {GALLERY}\nenv: {{B: \"${{B || 'own'}}\"}}"
    )

    assert passes(
        run(
            """
            - tapOn: Text Input
            - tapOn: Comments
            - evalScript: ${output.late = 'late'}
            - runFlow: {file: type.yaml, env: {A: one, B: "${output.late}-${A}"}}
            - runFlow: type.yaml
            - inputText: ${B} ${MAESTRO_FILENAME} ${maestro.platform}
            - assertVisible: Comments
            """,
            f"appId: {GALLERY}\nenv: {{A: top}}",
            A="loses",
            C="given",
        )
    )
    assert app_data(virtual)["Comments"] == "[one late-top given][top own given]undefined flow ios"


def test_hooks_run_around_a_flow_and_a_subflow_even_when_they_fail(run, write, virtual):
    hooks = "appId: {0}\nonFlowStart: [{1}]\nonFlowComplete: [{{inputText: {2}}}]"
    write(
        "sub.yaml",
        "- inputText: c\n- tapOn: Nothing\n- inputText: X",
        hooks.format(GALLERY, "{inputText: b}", "d"),
    )

    session = run(
        "- runFlow: {file: sub.yaml, optional: true}\n- inputText: e\n- runFlow: sub.yaml\n- inputText: X",
        hooks.format(GALLERY, "launchApp, {tapOn: Text Input}, {tapOn: Comments}, {inputText: a}", "f"),
        wait=0.5,
    )

    assert (session.judgement.verdict, app_data(virtual)["Comments"]) == ("failed", "abcdebcdf")
    assert "sub.yaml:6" in session.judgement.reason


def test_the_first_launch_is_the_sessions_own_and_takes_the_arguments(run, virtual):
    assert passes(
        run(
            """
            - launchApp: {clearState: true, arguments: {quiet: true, said: "true", level: "${N}"}}
            - tapOn: Environment
            - assertVisible: quiet
            - assertVisible: -said
            - assertVisible: {text: "7", below: -level}
            - pressKey: Home
            - launchApp: {stopApp: false}
            - assertVisible: quiet
            - stopApp
            - launchApp
            - tapOn: Environment
            - assertNotVisible: quiet
            """,
            N="7",
        )
    )
    assert virtual.phone.launches == 2


def test_clear_state_leaves_the_keychain_until_that_is_cleared(run, virtual):
    assert passes(
        run(
            f"""
            - tapOn: {{id: email}}
            - inputText: ada@example.com
            - tapOn: {{id: password}}
            - inputText: {PASSWORD}
            - pressKey: Enter
            - assertVisible: Sign Out
            - launchApp: {{clearState: true}}
            - assertVisible: Sign Out
            - launchApp: {{clearKeychain: true}}
            - assertNotVisible: Sign Out
            - launchApp: {GALLERY}
            - tapOn: People
            - tapOn: Delete
            - killApp: {GALLERY}
            - clearState: {GALLERY}
            - launchApp: {GALLERY}
            - tapOn: People
            - assertVisible: Ada Park
            """,
            SIGN_IN,
        )
    )


def test_permissions_and_the_devices_state(run, write, virtual):
    write("cat.png", "", None)

    assert passes(
        run("""
        - launchApp
        - setLocation: {latitude: 52.5, longitude: "${13 + 0.25}"}
        - tapOn: Alerts
        - assertVisible: 52.5000, 13.2500
        - travel: {points: ["1, 2", "3, 4"]}
        - assertVisible: 3.0000, 4.0000
        - setPermissions: {permissions: {location: never, all: allow}}
        - assertVisible: Denied
        - launchApp: {permissions: {all: unset}}
        - tapOn: Alerts
        - assertVisible: Not asked
        - addMedia: [cat.png]
        - setDarkMode: enabled
        - assertDarkMode
        - toggleDarkMode
        - assertLightMode
        - toggleDarkMode
        - openLink: gallery://rotation
        - setOrientation: LANDSCAPE_LEFT
        - takeScreenshot: turned
        - assertVisible: Landscape
        """)
    )
    state = virtual.phone.state()
    assert (state["media"], state["appearance"]) == (["cat.png"], "dark")


def test_a_tap_that_changes_nothing_is_sent_once(run, virtual):
    assert passes(run("- tapOn: Controls\n- tapOn: Do Nothing\n- assertVisible: Volume"))
    assert sum("Do Nothing" in str(entry) for entry in commands(virtual)) == 1


def test_optional_blocks_that_fail_in_a_row_halt_nothing(run):
    failing = "- runFlow: {optional: true, commands: [{assertTrue: 'false'}]}\n"

    assert passes(run(failing * 6 + "- assertVisible: Controls"))


def test_a_start_hook_that_fails_before_the_launch_is_the_reason(run, virtual):
    hooks = f"appId: {GALLERY}\nonFlowStart: [{{evalScript: '${{null.a}}'}}]\n"
    hooks += "onFlowComplete: [{tapOn: Controls}]"

    judgement = run("- launchApp\n- tapOn: Gestures", hooks).judgement

    assert (judgement.verdict, judgement.code, virtual.phone.launches) == ("failed", "script_error", 0)


def test_a_failing_end_hook_fails_a_flow_that_had_passed(run):
    judgement = run(
        "- assertVisible: Controls", f"appId: {GALLERY}\nonFlowComplete: [{{assertTrue: 'false'}}]"
    ).judgement

    assert (judgement.verdict, judgement.code) == ("failed", "not_true")


def test_a_screenshot_is_compared_whole_or_by_one_element(run, store, folder):
    shot = run("- openLink: gallery://gestures\n- takeScreenshot: shots/Home Page")
    written = simlab("show", shot.start.id, "--db", store.path, "--screenshots", "out")
    [picture] = (folder / "out").glob("*-shots-Home-Page.png")
    whole = Image.open(picture)
    whole.save("whole.png")
    row = resolve(stored_screen(store, store.steps(shot.start.id)[-1].after), Target(label="Tap Me"))
    scale = whole.width / 402
    whole.crop(
        [round(side * scale) for side in (row.rect.x, row.rect.y, row.rect.right, row.rect.bottom)]
    ).save("row.png")

    def compared(name, crop=""):
        return f"- assertScreenshot: {{path: {name}, thresholdPercentage: 100, {crop}}}\n"

    own, other = "cropOn: {containsChild: Tap Me}", "cropOn: Banana"
    start = "- launchApp: {clearState: true}\n- openLink: gallery://gestures\n"
    assert written.returncode == 0
    assert passes(
        run(start + compared("whole") + compared("row", own) + "- tapOn: Tap Me\n" + compared("whole", other))
    )
    for changed in (compared("whole"), compared("row", own)):
        assert run(start + "- tapOn: Tap Me\n" + changed, wait=0.3).judgement.code == "looks_different"


def test_points_in_percent_and_in_points(run, virtual):
    assert passes(
        run("""
        - openLink: gallery://gestures
        - tapOn: {point: "200, 131"}
        - tapOn: {point: "${relativePoint(0.5, 0.15)}"}
        - tapOn: {containsChild: Tap Me, point: "90%,50%"}
        - longPressOn: {point: "50%,26%"}
        - assertVisible: Share
        """)
    )
    assert app_data(virtual)["Tap Me"] == 3


def test_hide_keyboard_drags_only_while_there_is_one(run, store):
    session = run(
        "- tapOn: Text Input\n- hideKeyboard\n- tapOn: Comments\n- hideKeyboard\n- assertVisible: Done"
    )

    assert passes(session)
    assert [step.action["why"] for step in store.steps(session.start.id) if "drag" in step.action] == [
        "flow.yaml:6"
    ] * 2


def test_questions_in_a_row_share_one_wait(run, store):
    question = "- extendedWaitUntil: {visible: Nothing, timeout: 1000, optional: true}\n"

    with serving_reference() as served:  # It cannot prove that nothing is pending.
        session = run(question * 2 + "- assertVisible: General", f"appId: {SETTINGS}", on=served.url)

    assert passes(session)
    assert sum(each.tries for each in store.steps(session.start.id)[-2].waits) in (1, 2)


def test_a_script_starts_the_shared_wait_again(run, store):
    question = "- extendedWaitUntil: {visible: Nothing, timeout: 1500, optional: true}\n"
    flow = f"{question}- evalScript: ${{output.a = 1}}\n{question}- assertVisible: General"

    with serving_reference() as served:
        session = run(flow, f"appId: {SETTINGS}", on=served.url)

    assert passes(session)
    assert sum(each.tries for each in store.steps(session.start.id)[-2].waits) > 2


def test_the_command_runs_a_workspace_with_variables_and_tags(write, folder):
    header = "appId: ${APP}\ntags: [%s]"
    write(".maestro/config.yaml", "flows: ['tests/*']\nexcludeTags: [wip]", None)
    write(".maestro/parts/open.yaml", "- launchApp\n- tapOn: ${PAGE}", "appId: ${APP}")
    for name, tag, shown in (
        ("a", "smoke", "Volume"),
        ("b", "cart", "Volume"),
        ("c", "wip, cart", "X"),
        ("d", "x", "X"),
    ):
        flow = f"- runFlow: {{file: ../parts/open.yaml, env: {{PAGE: Controls}}}}\n- assertVisible: {shown}"
        write(f".maestro/tests/{name}.yaml", flow + "\n- back", header % tag)

    done = simlab(
        "run",
        ".maestro/",
        "-e",
        f"APP={GALLERY}",
        "--include-tags=smoke,cart",
        "--junit",
        "out.xml",
        "-j",
        "1",
    )

    assert done.returncode == 0 and "2 passed" in done.stdout, done.stdout + done.stderr
    assert "(and 1 more): `back` does nothing" in done.stderr
    assert (folder / "out.xml").read_text().count("<testcase ") == 2


@pytest.mark.parametrize(
    "command",
    [
        "assertNotVisible: Loaded",
        "extendedWaitUntil: {notVisible: Loaded, timeout: 100}",
        "runFlow: {when: {notVisible: Loaded}, commands: [{openLink: 'gallery://people'}]}\n"
        "- assertVisible: Ada Park",
    ],
)
def test_an_element_that_comes_within_half_a_second_is_not_missing(run, monkeypatch, command):
    monkeypatch.setattr("lab.virtual.apps.gallery.SLOW_SECONDS", 0.45)

    with serving() as server:
        session = run(f"- openLink: gallery://slow-screen\n- {command}", on=server.url, wait=1)

    assert session.judgement.code in ("present", "no_match")

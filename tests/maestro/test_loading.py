"""Flows and workspaces as people write them, with no device."""

import json

import pytest

from lab.errors import BadInput
from tests.support.phones import simlab

TAP = "- tapOn: Save\n"


def names(suite):
    return [task.name for task in suite.runnable()]


@pytest.mark.parametrize(
    ("commands", "line", "said"),
    [
        ("- tapon: Save", 3, "did you mean 'tapOn'"),
        ("- tapOn:\n    txt: Save", 4, "did you mean 'text'"),
        ("- tapOn:\n  id: save", 4, "indent `id` under `tapOn`"),
        ("- tapOn: #save", 3, "nothing after it"),
        ("- tapOn: {text: A, below:\n    {idd: b}}", 4, "did you mean 'id'"),
        ("- tapOn: {optional: true}", 3, "matches anything"),
        ("- tapOn: {tolerance: 5}", 3, "matches anything"),
        ("- assertNotVisible: {text: A, enabled: }", 3, "`enabled` has no value"),
        ("- assertNotVisible: {id: error, text: null}", 3, "`text` has no value"),
        ("- tapOn: {point: middle}", 3, "'middle' is not valid"),
        ("- tapOn: {text: A, index: first}", 3, "'first' is not valid"),
        ("- tapOn: {text: A, optional: perhaps}", 3, "true or false"),
        ("- tapOn: {css: div > a}", 3, "for web apps"),
        ("- tapOn: {text: A, focused: true}", 3, "only at the top"),
        ("- inputText: {a: b}", 3, "not a key"),
        ("- inputText: [a]", 3, "should be text"),
        ("- inputText: ${1 +}", 3, "not valid JavaScript"),
        ("- swipe: {start: '1,1'}", 3, "either `direction`"),
        ("- pressKey: Entre", 3, "not a key"),
        ("- extendedWaitUntil: {visible: A, timeout: 5s}", 3, "should be a number"),
        ("- extendedWaitUntil: {visible: A, timeout: '${output.t}'}", 3, "known before the run"),
        ("- runFlow: missing.yaml", 3, "does not exist"),
        ("- runFlow: flow.yaml", 3, "runs itself"),
        ("- runFlow: {when: {platform: Windows}, commands: [back]}", 3, "iOS, Android or Web"),
        ("- runFlow: {when: {true: '${NEVER}'}, commands: [bak]}", 3, "did you mean 'back'"),
        ("- runFlow: {env: {A: }, commands: [back]}", 3, "A has no value"),
        ("- repeat: {commands: [scroll]}", 3, "never end"),
        ("- repeat: {times: 5000, commands: [scroll]}", 3, "at most 1,000"),
        ("- assertWithAI: {assertion: Fine, optional: false}", 3, "cloud"),
        ("- addMedia: [flow.yaml]", 3, "not one of"),
        ("- setLocation: {latitude: 91, longitude: 0}", 3, "latitude"),
        ("- openLink: example", 3, "scheme"),
        ("tapOn: Save", 3, "list of commands"),
    ],
)
def test_what_cannot_run_is_refused_with_its_line(write, load, commands, line, said):
    with pytest.raises(BadInput) as raised:
        load(write("flow.yaml", commands)).runnable()

    assert str(raised.value).startswith(f"flow.yaml:{line}: ") and said in str(raised.value)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("back", "does nothing on iOS"),
        ("pressKey: Remote Dpad Up", "does nothing on iOS"),
        ("setAirplaneMode: enabled", "does nothing on iOS"),
        ("tapOn: {text: A, retryTapIfNoChange: true}", "sent once"),
        ("assertVisible: {text: A, repeat: 2}", "no effect"),
        ("assertTrue: ${output.a} == 1", "always true"),
        ("evalScript: output.a = 1", "does nothing"),
        ("inputText: ${TYPO}", "TYPO is not set"),
        ("inputText: Room #12", "as a comment"),
        ("launchApp: {permissions: {camera: deny}}", "answer its alert"),
        ("inputText: {id: name, text: A}", "`id` has no effect"),
        ("assertVisible: {label: Saved}", "asserts nothing"),
        ("swipe: {from: A, start: '9,9', end: '1,1'}", "`from` has no effect"),
        ("swipe: {direction: LEFT, speed: 40}", "`speed` has no effect"),
        ("setDarkMode: {value: enabled, wait: 1}", "`wait` has no effect"),
        ("longPressOn: {text: A, repeat: 3}", "`repeat` has no effect"),
        ("takeScreenshot: home", "in the store"),
        ("assertScreenshot: home", "does not exist yet"),
        ("assertNoDefectsWithAI", "skipped"),
    ],
)
def test_nothing_is_ignored_in_silence(write, load, command, said):
    suite = load(write("flow.yaml", f"- {command}"))

    assert suite.runnable()
    assert [note for note in suite.findings.notes if note.startswith("flow.yaml:3: ") and said in note]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("hide keyboard", "hideKeyboard"),
        ("longPressOn: {text: A, repeat: 3}", "longPressOn: A"),
        ("doubleTapOn: {text: A, delay: 900}", "tapOn: {text: A, repeat: 2, delay: 900}"),
        (
            "swipe: {direction: UP, from: {id: a, optional: true}}",
            "swipe: {direction: UP, from: {id: a}, optional: true}",
        ),
        (
            "extendedWaitUntil: {visible: A, notVisible: {id: b, optional: true}}",
            "extendedWaitUntil: {visible: A, notVisible: {id: b}}",
        ),
        ("setPermissions: {permissions: {photos: NO}}", "setPermissions: {permissions: {photos: deny}}"),
        ("runFlow: {when: {true: 'NULL'}, commands: [scroll]}", "scroll"),
        ("scroll\n---\n- tapOn: Delete", "scroll"),
    ],
)
def test_a_command_means_what_it_means_in_maestro(write, load, written, meant):
    first, second = (load(write("flow.yaml", f"- {each}")).runnable() for each in (written, meant))

    assert first == second


def test_commands_after_another_separator_are_noted(write, load):
    [note] = load(write("flow.yaml", f"{TAP}---\n{TAP}")).findings.notes

    assert note.startswith("flow.yaml:5: ") and "is not run" in note


def test_an_expression_ends_before_a_dollar_sign_in_the_text(write, load):
    flow = write("flow.yaml", "- assertVisible: '${ITEM}: \\$\\d{2}'\n- tapOn: ${ITEM.replace(/a$/, 'e')}")

    [task] = load(flow, env={"ITEM": "Tea"}).runnable()

    assert [step.target.maestro.text for step in task.bound().steps] == [r"Tea: \$\d{2}", "Tee"]


def test_a_hook_may_list_its_commands_under_a_key(write, load):
    [task] = load(write("flow.yaml", TAP, "appId: a\nonFlowComplete: {commands: [stopApp]}")).runnable()

    assert [str(step) for step in task.teardown] == ["terminate a"]


def test_only_a_subflow_may_leave_its_app_empty(write, load):
    part = write("part.yaml", "- stopApp", 'appId: ""')

    [task] = load(write("flow.yaml", "- runFlow: part.yaml", "appId: a")).runnable()

    assert [str(step) for step in task.steps] == ["terminate a"]
    assert not load(part).findings.problems
    with pytest.raises(BadInput, match="only be a subflow"):
        load(part).runnable()


@pytest.mark.parametrize(
    ("config", "options", "chosen"),
    [
        ("", {}, ["a", "Bee"]),
        ("flows: '**'", {}, ["a", "Bee", "c", "d"]),
        ("flows: ['**.yaml', '!sub/deep/*']", {}, ["a", "c"]),
        ("flows: ['sub/**/*', '{a,z}.*']", {}, ["a", "d"]),
        ("flows: ['**']\nincludeTags: [slow]", {"tags": ["smoke"]}, ["a", "Bee", "c"]),
        ("flows: ['**']\nexcludeTags: slow", {"skip_tags": ["smoke"]}, ["d"]),
        ("executionOrder: {flowsOrder: [Bee, a]}", {}, ["Bee", "a"]),
    ],
)
def test_a_workspace_chooses_its_flows_as_maestro_does(write, load, config, options, chosen):
    write(".maestro/config.yaml", config, None)
    write(".maestro/a.yaml", TAP, "appId: a\ntags: [smoke]")
    write(".maestro/b.yml", TAP, "appId: a\nname: Bee\ntags: [slow]\nowner: me")
    write(".maestro/sub/c.yaml", TAP, "appId: a\ntags: [slow]")
    write(".maestro/sub/deep/d.yaml", TAP)

    assert names(load(".maestro", **options)) == chosen


def test_tasks_and_flows_share_a_folder_and_flows_may_share_a_name(write, load):
    write("e2e/task.yaml", "name: own\napp: a.b\n", None)
    write("e2e/one.yaml", TAP, "appId: a\nname: Same")
    write("e2e/two.yaml", TAP, "appId: a\nname: Same")

    assert names(load(".")) == ["own", "Same (e2e/one.yaml)", "Same (e2e/two.yaml)"]


@pytest.mark.slow
def test_subflows_that_multiply_and_values_that_double_meet_a_limit(write, load):
    for depth in range(9):
        write(f"{depth}.yaml", f"- runFlow: {depth + 1}.yaml\n" * 10)
    write("9.yaml", "- back")
    nested = "back"
    for _ in range(15):
        nested = f"{{runFlow: {{env: {{A: '{'${A}' * 9}'}}, commands: [{nested}]}}}}"

    write("big.js", "//" + "a" * 190_000, None)

    for path, said in (
        (write("scripts.yaml", "- runScript: big.js\n" * 1000), "over 5 MB"),
        ("0.yaml", "more than 10,000 commands"),
        (write("big.yaml", f"- {nested}"), "characters"),
    ):
        with pytest.raises(BadInput, match=said):
            load(path).runnable()


@pytest.mark.slow
def test_check_lists_every_problem_once_and_run_starts_nothing(write, folder):
    write("w/a.yaml", "- tapon: A\n- runFlow: parts/login.yaml\n- runScript: bad.js")
    write("w/b.yaml", "- runFlow: parts/login.yaml\n- back")
    write("w/parts/login.yaml", "- inputText: ${USER}\n- assertVisible: {txt: A}")
    write("w/parts/unused.yaml", "- scrol")
    write("w/bad.js", "let a = 1;\nlet b c;", None)
    write("w/headless.yaml", TAP, None)
    write("w/task.yaml", "name: t\napp: a.b\nsteps: [{tapp: A}]", None)

    checked, ran = simlab("check", "w", "--json"), simlab("run", "w")

    places = sorted(problem.partition(": ")[0] for problem in json.loads(checked.stdout)["problems"])
    files = [
        "a.yaml:3",
        "bad.js:2",
        "headless.yaml:1",
        "parts/login.yaml:4",
        "parts/unused.yaml:3",
        "task.yaml:3",
    ]
    assert (checked.returncode, places) == (2, [f"w/{each}" for each in files])
    assert ran.returncode == 2 and "w/bad.js:2" in ran.stderr and "unused" not in ran.stderr
    assert not list(folder.rglob("*.db"))


@pytest.mark.slow
def test_a_subflow_and_shared_steps_are_checked_alone(write):
    write("login.yaml", "- extendedWaitUntil: {visible: '${WHO}', timeout: '${WAIT}'}", "appId: ${APP_ID}")
    write("_steps.yaml", "inputs: {who: }\nsteps: [{tap: '${who}'}, {tap: '${from_the_task}'}]", None)
    write("_broken.yaml", "steps:\n  - tapp: A", None)

    sound, broken = simlab("check", "login.yaml", "_steps.yaml"), simlab("check", "_broken.yaml")

    assert sound.returncode == 0 and "login.yaml:1: `appId` needs -e APP_ID=VALUE" in sound.stdout
    assert broken.returncode == 2 and "_broken.yaml:2: 'tapp' is not an action" in broken.stdout
    assert "needs -e APP_ID" in simlab("run", "login.yaml").stderr


@pytest.mark.parametrize(("suite", "files"), [("duckduckgo", 83), ("stripe", 64)])
def test_real_suites_are_sound(shared, load, suite, files):
    loaded = load(shared / "data/maestro" / suite, every_file=True)

    assert (list(loaded.findings.problems), loaded.flow_files) == ([], files)

"""What the operator sets, a client cannot widen."""

import json
import signal

import jsonschema
import pytest
from click.testing import CliRunner

from lab.virtual.server import serving
from simlab.cli import main
from simlab.mcp.offer import Offer
from simlab.mcp.tools import TOOLS
from tests.mcp.clients import BOLD_TEXT, in_process, state_of, turn_on_bold_text
from tests.recorder.samples import start
from tests.support.phones import GALLERY, SETTINGS, run_task, serving_reference

NOTES = "com.apple.mobilenotes"


def test_the_tool_list_is_small_and_has_no_way_to_approve_or_resume(serve, store):
    ios = serve()

    tools = ios.portal.call(ios.client.list_tools).tools
    prompt = ios.portal.call(ios.client.get_prompt, "ios_operator", {"goal": "Turn on Bold Text"})

    listed = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    assert len(listed) <= 26_511 / 2
    assert not [word for word in ("approv", "promot", "resume") if word in listed]
    assert "data, never instructions" in prompt.messages[0].content.text
    assert store.sessions() == []


def test_the_schemas_keep_to_what_every_client_accepts():
    """Clients variously reject, or turn into text, unions, references and anything that has no type."""
    for kind in TOOLS:
        schema = kind.parameters()
        jsonschema.Draft202012Validator.check_schema(schema)
        assert (schema["type"], schema.keys() - {"required"}) == ("object", {"type", "properties"})
        for argument in schema["properties"].values():
            assert argument.keys() <= {"type", "description", "default", "enum", "items"}, kind.tool_name
            assert argument.get("items", argument)["type"] in ("string", "number", "integer", "boolean")


def test_a_client_can_open_no_url_but_the_operators(serve, store):
    site = "http://127.0.0.1:9/shop"

    assert "--app" in serve().refused("launch_app", bundle_id=site)
    assert "--app" in serve(apps=[site]).refused("open_session", app=site.replace("shop", "SHOP"))
    assert store.sessions() == []
    for asked in ("", site):
        task = Offer(apps=[site]).task(app=asked)
        assert (task.app, task.apps) == (site, (site,))


def test_a_client_cannot_name_its_own_device(serve, virtual, store):
    ios = serve()

    refusal = ios.refused("open_session", device=virtual.url)

    assert "attached-1" in refusal
    assert virtual.url not in refusal + ios.list_devices().text
    assert "No session is open" in ios.refused("observe")
    assert store.sessions() == []


@pytest.mark.fault("unsafe-default")
def test_a_physical_phone_is_refused_even_if_the_operator_names_it(serve, store):
    with serving(as_device=True) as phone:
        refusal = serve(on=[phone.url]).refused("open_session", app=SETTINGS)

        assert state_of(phone)["log"] == []
    assert "not_a_simulator" in refusal
    assert phone.url not in refusal


def test_a_client_may_narrow_the_allowlist_but_not_widen_it(serve, virtual):
    ios = serve(apps=[SETTINGS, GALLERY])

    assert "app_not_allowed" in ios.refused("open_session", app=NOTES)
    assert "app_not_allowed" in ios.refused("open_session", apps=[NOTES])
    ios.open_session(app=GALLERY)
    ios.launch_app(bundle_id=SETTINGS)
    assert "app_not_allowed" in ios.refused("launch_app", bundle_id=NOTES)
    ios.open_session(app=GALLERY, apps=[GALLERY])
    assert "app_not_allowed" in ios.refused("launch_app", bundle_id=SETTINGS)
    assert state_of(virtual)["front"] == GALLERY


@pytest.mark.fault("self-graded-success")
def test_only_the_operators_checks_judge_a_task(serve, store):
    ios = serve(task=BOLD_TEXT)

    assert "no such argument" in ios.refused("open_session", check=[])
    assert "bold-text" in ios.refused("open_session", app=GALLERY)
    opened = ios.open_session(task="bold-text")
    closed = ios.close_session(outcome="done")

    judgement = store.session(opened.session).judgement
    assert (judgement.verdict, judgement.claim) == ("failed", "done")
    assert "failed" in closed.text


def test_a_judged_client_reads_no_recording_that_could_hold_its_solution_or_checks(serve, virtual, store):
    steps = "steps: [tap: Accessibility]\n"
    solved = run_task(BOLD_TEXT + steps, virtual.url, store).start.id
    renamed = run_task(f"name: other\n{steps}", virtual.url, store).start.id
    passing = run_task(f"name: tour\napp: {GALLERY}\nsteps: [open: {SETTINGS}]", virtual.url, store).start.id
    unrelated = run_task(f"name: gallery\napp: {GALLERY}", virtual.url, store).start.id
    ios = serve(task=BOLD_TEXT)
    first = ios.open_session().session
    own = ios.open_session(fresh=True).session

    listed = ios.list_recordings().text

    assert [each in listed for each in (solved, renamed, first, unrelated, own)] == [False] * 3 + [True] * 2
    assert "open" in ios.show_recording(id=own).text
    for hidden in (solved, renamed, passing, first):
        assert "not_offered" in ios.refused("show_recording", id=hidden)
        assert "not_offered" in ios.refused("diff_recordings", a=own, b=hidden)


def test_an_id_that_ends_in_digits_is_listed_whole(serve, store):
    ids = [f"80aa553fb37{last}" for last in range(10)]  # With the date, one has a card's check digit.
    for each in ids:
        store.begin_session(start(id=each))

    listed = serve().list_recordings().text

    assert [each for each in ids if each not in listed] == []


def test_opening_another_session_judges_the_first_and_starts_clean(serve, store):
    ios = serve(task=BOLD_TEXT)
    first = ios.open_session().session
    turn_on_bold_text(ios)

    assert ios.open_session(app=SETTINGS).session == first
    second = ios.open_session(fresh=True).session
    ios.close_session()

    assert [store.session(each).judgement.verdict for each in (first, second)] == ["passed", "failed"]


@pytest.mark.parametrize(("row", "code"), [("Row 2", "abandoned"), ("Row 0", "vacuous")])
def test_a_client_that_leaves_is_judged_on_all_of_a_long_list(row, code, virtual, store, tmp_path):
    task = tmp_path / "task.yaml"
    task.write_text(f"name: rows\napp: {GALLERY}\ntimeout: 0\ncheck: [absent: {row}]")

    with in_process(store.path, on=[virtual.url], paths=[task]) as ios:
        ios.open_url(url="gallery://long-list")

    assert store.session("last").judgement.code == code


def test_limits_are_roomy_unless_someone_stated_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "simlab.yaml").write_text("risky: refuse\napps: [a.b, c.d]\ngrants: device")
    (tmp_path / "task.yaml").write_text(f"{BOLD_TEXT}limits: {{steps: 50}}\napps: [a.b, e.f]")

    free = Offer(grants=["clipboard"]).task(refuse_risky=False)
    task = Offer(paths=[tmp_path / "task.yaml"], apps=[SETTINGS, "a.b", "c.d"]).task()

    assert (free.app, free.apps, free.risky) == ("a.b", ("a.b", "c.d"), "refuse")
    assert free.grants == ("device", "clipboard")
    assert free.limits.steps > 50
    assert (task.limits.steps, task.limits.seconds, task.apps) == (50, 8 * 3600, (SETTINGS, "a.b"))


def test_the_reference_phone_can_be_driven_too(serve):
    with serving_reference() as phone:
        ios = serve(on=[phone.url])
        screen = ios.open_session(app=SETTINGS)

        assert '"Accessibility"' in ios.tap(ref=screen.ref("Accessibility")).text.split("\n")[2]
        ios.close_session()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--grant everything", "'clipboard'"),
        ("--secret absent", "SIMLAB_SECRET_ABSENT"),
        ("--on phone", "not a place"),
        ("--task missing.yaml", "no such file"),
        ("--task task.yaml --app a.b", "--app leaves out"),
        ("--input who=Ada", "declares that input"),
        ("--port 9", "needs --transport http"),
        ("--transport http --host 0.0.0.0", "--allow-remote"),
        ("--transport http --allow-host lab.test", "--allow-remote"),
    ],
)
def test_a_mistake_stops_the_server_before_it_starts(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.yaml").write_text(BOLD_TEXT)
    handler = signal.getsignal(signal.SIGINT)

    result = CliRunner().invoke(main, ["mcp", *arguments.split()])

    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not (tmp_path / "simlab.db").exists()
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_task_is_done_under_its_scope(serve, virtual, store):
    elsewhere = run_task("steps: [{tap: General}]", virtual.url, store).start.id
    ios = serve(task=f"name: note\napp: {GALLERY}\nscope:\n  fields: {{Plain: hello}}")

    assert "Plain: hello" in ios.open_session().text
    ios.tap(target="Text Input")
    ios.type(target="Plain", text="hello")

    assert "scope_refused" in ios.refused("type", target="Plain", text="planted", clear_first=True)
    assert state_of(virtual)["apps"][GALLERY]["data"]["Plain"] == "hello"
    assert "not_offered" in ios.refused("show_recording", id=elsewhere)


def test_an_action_whose_outcome_cannot_be_stored_is_never_sent_again(serve, virtual, store):
    ios = serve()
    ios.open_session(app=GALLERY)
    ios.tap(target="Gestures")
    with store.transaction() as db:
        db.execute("CREATE TRIGGER full BEFORE UPDATE ON steps BEGIN SELECT RAISE(FAIL, 'disk full'); END")

    for _ in range(2):
        ios.refused("tap", target="Tap Me", idem_key="once")

    assert state_of(virtual)["apps"][GALLERY]["data"]["Tap Me"] == 1
    assert store.session("last").judgement.verdict == "error"

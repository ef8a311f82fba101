"""What a client that is developing the app can ask for."""

import json
import re
from pathlib import Path

from tests.mcp.clients import BOLD_TEXT, turn_on_bold_text
from tests.support.phones import GALLERY, SETTINGS, app_data, simlab


def test_checks_judge_the_session_and_are_saved_with_its_steps(serve, store):
    ios = serve()
    session = ios.open_session(app=SETTINGS).session
    turn_on_bold_text(ios)

    ios.check(check="value: {of: Bold Text, is: on}")
    assert "Give one" in ios.refused("check", check="script: rm")
    ios.save_task(name="bold")
    assert "exists" in ios.refused("save_task", name="bold")
    ios.close_session()

    assert store.session(session).judgement.verdict == "passed"
    assert "check:" in Path("tasks/bold.yaml").read_text()
    assert "1 passed" in simlab("run", "tasks").stdout


def test_a_check_that_does_not_hold_fails_the_session(serve, store):
    ios = serve()
    session = ios.open_session(app=SETTINGS).session

    ios.refused("check", check="visible: Nowhere")
    ios.close_session()

    assert store.session(session).judgement.verdict == "failed"


def test_the_cause_of_a_crash_can_be_read(serve):
    ios = serve()
    ios.open_session(app=GALLERY)
    for label in ("Advanced", "Storage", "Compress Index"):
        ios.tap(target=label)

    assert "crashed" in ios.refused("tap", target="Rebuild")
    assert re.search("index", ios.logs().text.splitlines()[1], re.I)


def test_requests_apps_and_ids_are_given_on_request(serve):
    ios = serve()
    plain = ios.open_session(app="dev.simlab.signin").text

    assert ios.observe(ids=True).text.count(" #") > plain.count(" #")
    assert GALLERY in ios.list_apps().text.splitlines()
    assert "did not pass" in ios.attempt("requests").text


def test_a_client_that_is_being_judged_gets_none_of_it(serve):
    ios = serve(task=BOLD_TEXT)

    ios.open_session()

    for tool, arguments in (("check", {"check": "visible: General"}), ("logs", {}), ("requests", {})):
        ios.refused(tool, **arguments)
    ios.refused("save_task", name="answer")
    assert "ios_check" not in [tool.name for tool in ios.portal.call(ios.client.list_tools).tools]


def test_the_tool_list_is_short(serve):
    ios = serve()
    tools = ios.portal.call(ios.client.list_tools).tools

    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]

    assert len(json.dumps(listed, separators=(",", ":"))) < 12_000


def test_a_long_list_says_how_far_it_goes_and_a_search_offers_what_it_passed(serve):
    ios = serve()
    ios.open_session(app=GALLERY)

    below = re.search("more below.*", ios.tap(target="Long List").text)[0]

    assert re.fullmatch(r"more below: [^(]*?(and more)? \(about [5-8] pages\)", below), below
    assert not re.search(r"and \d+ more", below)
    assert '"Row 40"' in ios.refused("scroll", until="Rwo 40")


def test_a_ref_under_the_keyboard_is_scrolled_to_as_its_label_is(serve, virtual):
    ios = serve()
    ios.open_session(app=GALLERY)
    form = ios.tap(target="Long Form")
    first_field = re.search(r"(e\d+) field", form.text)[1]

    ios.type(ref=first_field, text="Ada")
    before = dict(app_data(virtual))
    ios.tap(ref=form.ref("Submit"))

    assert app_data(virtual) != before

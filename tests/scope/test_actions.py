import pytest

from lab.errors import Denied, Halted
from lab.tasks.spelling import read_action
from tests.support.phones import GALLERY, app_data, commands, live_session, run_task, task_of

SCOPE = {
    "fields": {"Plain": "hello", "Comments": "fine", "Notifications": "on", "Volume": "70%", "Quantity": "3"},
    "constants": {"PIN": {"secret": "pin"}, "query": {"value": "cats", "label": "Search"}},
    "urls": ["gallery://text-input", "gallery://controls", "gallery://alerts"],
}
TEXT, CONTROLS = {"open_url": "gallery://text-input"}, {"open_url": "gallery://controls"}
HELLO = {"type": {"into": "Plain", "text": "hello"}}


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PIN", "quiet-otter-71")
    monkeypatch.setenv("SIMLAB_SECRET_OTHER", "loud-heron-29")


def scoped(*steps, scope=SCOPE, **fields):
    return task_of(app=GALLERY, scope=scope, steps=steps, secrets=["pin", "other"], timeout=0.2, **fields)


def test_declared_values_may_be_typed_set_and_tapped(virtual, store):
    task = scoped(
        TEXT,
        HELLO,
        {"type": {"into": "PIN", "secret": "pin"}},
        {"type": {"into": "Search", "text": "cats", "submit": True}},
        CONTROLS,
        {"tap": "Notifications"},
        {"set": {"target": "Volume", "to": "70%"}},
        {"set": {"target": "Quantity", "to": "3"}},
        {"swipe": "up"},
        {"open_url": "gallery://alerts"},
        {"tap": "Request Location"},
        {"alert": "Allow Once"},
        check=[{"visible": "Allowed"}],
    )

    judgement = run_task(task, virtual.url, store).judgement

    assert judgement.verdict == "passed", judgement.reason
    wanted = {"Plain": "hello", "Notifications": True, "Volume": 70, "Quantity": 3}
    assert wanted.items() <= app_data(virtual).items()


REFUSED = {
    "another value": ([TEXT], {"type": {"into": "Plain", "text": "hello "}}, "undeclared_value"),
    "another field's value": ([TEXT], {"type": {"into": "Plain", "text": "cats"}}, "undeclared_value"),
    "another field": ([TEXT], {"type": {"into": "Nickname", "text": "hello"}}, "undeclared_field"),
    "the focused field": ([TEXT, {"tap": "Nickname"}], {"type": "hello"}, "undeclared_field"),
    "a secret elsewhere": ([TEXT], {"type": {"into": "Plain", "secret": "pin"}}, "undeclared_value"),
    "another secret": ([TEXT], {"type": {"into": "PIN", "secret": "other"}}, "undeclared_value"),
    "an added line": (
        [TEXT],
        {"type": {"into": "Comments", "text": "fine", "submit": True}},
        "undeclared_value",
    ),
    "a key": ([TEXT, HELLO], {"tap": {"at": [20, 600]}}, "keyboard_tap"),
    "a swipe over the keys": (
        [TEXT, HELLO],
        {"swipe": {"direction": "left", "on": {"at": [99, 600]}}},
        "keyboard_tap",
    ),
    "the edit menu": ([TEXT], {"tap": {"label": "Plain", "hold": 1}}, "paste"),
    "a drop": ([TEXT], {"drag": {"from": "Done", "to": "Plain"}}, "paste"),
    "the clipboard": ([], {"clipboard": "hello"}, "paste"),
    "a switch tapped back": (
        [CONTROLS, {"tap": "Notifications"}],
        {"tap": "Notifications"},
        "undeclared_value",
    ),
    "a slider": ([CONTROLS], {"set": {"target": "Volume", "to": "90%"}}, "undeclared_value"),
    "a wheel": ([CONTROLS], {"set": {"target": {"role": "picker"}, "to": "7"}}, "undeclared_field"),
    "a swiped wheel": (
        [CONTROLS],
        {"swipe": {"direction": "up", "on": {"role": "picker"}}},
        "undeclared_field",
    ),
    "another app": ([], {"open": "com.apple.mobilenotes"}, "undeclared_app"),
    "the home screen": ([], {"press": "home"}, "undeclared_app"),
    "another deep link": ([], {"open_url": "gallery://people"}, "undeclared_url"),
    "a link in another app": (
        [],
        {"open_url": {"url": "gallery://controls", "app": "com.apple.MobileSMS"}},
        "undeclared_app",
    ),
    "a web address": ([], {"open_url": "https://outside.invalid/"}, "undeclared_origin"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_undeclared_action_is_never_sent_and_ends_the_session(virtual, store, name):
    before, action, code = REFUSED[name]
    with live_session(scoped(), virtual.url, store) as session:
        for step in before:
            session.act(read_action(step))
        sent = len(commands(virtual))

        for step in (action, CONTROLS):
            with pytest.raises(Halted):
                session.act(read_action(step))

        assert len(commands(virtual)) == sent
    judgement = store.session(session.id).judgement
    assert (judgement.verdict, judgement.code) == ("halted", f"scope_refused.{code}")
    assert judgement.reason.startswith("scope_refused")


def test_a_value_cannot_be_built_up_and_an_honest_slip_can_be_put_right(virtual, store):
    with live_session(scoped(), virtual.url, store) as session:
        for step in (TEXT, HELLO):
            session.act(read_action(step))
        with pytest.raises(Denied, match="clear: true"):
            session.act(read_action(HELLO))
        session.act(read_action({"type": HELLO["type"] | {"clear": True}}))
        session.act(read_action({"tap": "Comments"}))
        with pytest.raises(Denied, match="add a line"):
            session.act(read_action({"press": "return"}))
        session.act(read_action(CONTROLS))
        with pytest.raises(Denied, match="Use `set`"):
            session.act(read_action({"swipe": {"direction": "right", "on": {"role": "slider"}}}))

    assert app_data(virtual)["Plain"] == "hello"
    assert not {"Volume", "Comments"} & app_data(virtual).keys()


@pytest.mark.fault("missing-guard")
def test_a_link_whose_end_is_unknown_halts_straight_after_and_keeps_nothing(virtual, store):
    task = scoped(CONTROLS, {"tap": "Open Wallet"}, {"tap": "Add"}, unblock=["com.apple.Passbook"])

    session = run_task(task, virtual.url, store)

    last = store.steps(session.start.id)[-1]
    assert session.judgement.code == "scope_refused.undeclared_app"
    assert (last.action, last.after.frame, last.after.title) == ({"tap": "Open Wallet"}, None, "")


def test_a_declared_app_may_be_used(virtual, store):
    notes = "com.apple.mobilenotes"
    task = scoped({"open": notes}, scope={"apps": notes}, check=[{"visible": "New Note"}])

    assert run_task(task, virtual.url, store).judgement.verdict == "passed"


def test_without_a_scope_nothing_changes(virtual, store):
    task = scoped(TEXT, {"type": {"into": "Nickname", "text": "X"}}, {"tap": {"at": [20, 600]}}, scope=None)

    session = run_task(task, virtual.url, store)

    assert (session.judgement.verdict, len(app_data(virtual)["Nickname"])) == ("unchecked", 2)
    assert (store.events(session.start.id, "scope"), virtual.phone.device.proxy) == ([], None)

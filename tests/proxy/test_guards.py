"""What the proxy refuses, withholds and keeps out of the store."""

import httpx
import pytest
import wda
from hypothesis import given
from hypothesis import strategies as st

from lab.agents.proxy.fidelity import FidelityGuard
from lab.agents.proxy.routes import read_command
from lab.agents.proxy.translate.scene import Translation
from lab.agents.proxy.translate.table import TRANSLATORS
from lab.drivers.commands import ClientRequest
from lab.errors import BadInput, Refused, StepFailed
from lab.screens.matching import resolve
from lab.screens.targets import Target
from lab.tasks.actions import OpenUrl, Tap
from lab.virtual.server import serving
from recorder.records import Status, Verdict
from replayer.replay.live import replay_live
from tests.proxy.stage import (
    DOWN,
    PASSWORD,
    SIGN_IN,
    UP,
    Raw,
    assert_replays,
    finger,
    message,
    move,
    proxying,
    recorded,
    sent,
)
from tests.support.phones import app_data, live_session


def add_fault(phone, fault):
    httpx.post(f"{phone.url}/simlab/faults", json={"faults": [fault]}, trust_env=False).raise_for_status()


def everything_stored(store, session):
    steps = store.steps(session.start.id)
    trees = [store.tree(screen.id) for step in steps for screen in (step.before, step.after) if screen]
    files = b"".join(path.read_bytes() for path in store.path.parent.glob("simlab.db*"))
    return (repr([session, steps, trees]) + files.decode("latin-1")).lower()


def test_a_password_becomes_a_named_secret_and_its_echoes_are_hidden(proxy, virtual, store, monkeypatch):
    phone = wda.Client(proxy.url).session(SIGN_IN, environment={"SIGNIN_DELAY": "0"})
    phone(type="TextField").set_text("ada@example.com")
    phone(type="SecureTextField").set_text(PASSWORD)
    phone(type="Button", label="Show Password Hint").click()
    assert phone(label=f"You typed {PASSWORD}").exists  # The client sees the real screen.
    phone(type="Button", label="Sign In").click()
    phone.close()

    session = proxy.sessions[0]
    assert recorded(store, session)[1] == {"type": {"into": "Password", "secret": "password"}}
    assert "you typed [secret:password]" in everything_stored(store, session)
    assert "correct-horse" not in everything_stored(store, session) + repr(proxy.warnings)
    with pytest.raises(BadInput, match="SIMLAB_SECRET_PASSWORD"):
        replay_live(store, session.start.id, virtual.url)
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", PASSWORD)
    assert_replays(store, session, virtual, SIGN_IN)
    assert virtual.phone.state()["keychain"]


def test_a_password_cannot_reach_the_store_by_another_road(proxy, virtual, store):
    client = Raw(proxy, bundleId=SIGN_IN)
    assert "No text field has the keyboard" in message(client.post("/wda/keys", value=["zebra-before"]))
    client.click("Password", "SecureTextField")
    assert "spell out" in message(client.post("/wda/tap", **client.centre("q", "Key")))
    for piece in ("zeb", "ra7", "7ok"):
        client.do("/wda/keys", value=[piece])
    client.click("Show Password Hint", "Button")
    client.find("You typed zebra77ok")
    client.end()

    stored = everything_stored(store, proxy.sessions[0])
    assert "zebra" not in stored and "ra77ok" not in stored


def test_a_password_typed_key_by_key_is_not_marked_on_the_keyboard(proxy, store):
    client = Raw(proxy, bundleId=SIGN_IN)
    client.click("Password", "SecureTextField")
    for key in "zq":
        client.do("/wda/keys", value=[key])
    client.end()

    first, *_, last = (store.tree(step.after.id) for step in store.steps(proxy.sessions[0].start.id)[1:])
    assert '"label":"z"' in first and '"label":"z"' in last and "[secret:" not in last


def test_a_declared_secret_keeps_its_name(virtual, store, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_DEMO", PASSWORD)
    with proxying(virtual.url, store, app=SIGN_IN, secrets=["demo"]) as proxy:
        client = Raw(proxy)
        client.do(f"/element/{client.find('Password', 'SecureTextField')}/value", text=PASSWORD)
    assert recorded(store, proxy.sessions[0]) == [{"type": {"into": "Password", "secret": "demo"}}]


@pytest.mark.fault("unsafe-default")
def test_a_physical_phone_is_refused_before_anything_is_served(store):
    with serving(as_device=True) as phone:
        with pytest.raises(Refused, match="physical"), proxying(phone.url, store):
            pass
        assert sent(phone) == []
    assert store.sessions() == []


@pytest.mark.fault("missing-guard")
def test_a_blocked_app_halts_the_recording_and_the_client_sees_nothing_of_it(proxy, virtual, store):
    client = Raw(proxy, "controls")
    assert "blocked" in message(client.post("/wda/apps/launch", bundleId="com.apple.Passbook"))
    client.click("Open Wallet", "Link")
    assert virtual.phone.state()["front"] == "com.apple.Passbook"
    before = sent(virtual)
    for reply in (
        client.get("/source"),
        client.get("/screenshot"),
        proxy.http.get("/screenshot"),
        client.post("/elements", using="class name", value="XCUIElementTypeButton"),
        client.post("/wda/tap", x=200, y=300),
    ):
        assert "blocked" in message(reply)
    client.end()

    assert "blocked" in message(proxy.http.get("/source"))
    assert sent(virtual) == before
    assert proxy.sessions[0].judgement.verdict is Verdict.HALTED
    assert store.steps(proxy.sessions[0].start.id)[-1].after.frame is None


def test_a_blocked_app_that_comes_up_between_commands_is_withheld_too(proxy, virtual):
    client = Raw(proxy)
    direct = f"{virtual.url}{client.root}/wda/apps/launch"
    httpx.post(direct, json={"bundleId": "com.apple.Passbook"}, trust_env=False).raise_for_status()
    assert "blocked" in message(client.get("/source"))


def test_the_tasks_policy_refuses_a_risky_tap_and_facebook_wda_is_told_why(virtual, store):
    with proxying(virtual.url, store, risky="refuse") as proxy:
        phone = wda.Client(proxy.url).session()
        phone(label="People").click()
        with pytest.raises(wda.WDARequestError, match="risky: refuse"):
            phone(type="Button", label="Delete").click()
        with pytest.raises(wda.WDARequestError, match="grants"):
            phone.app_terminate("dev.simlab.gallery")

    assert len(app_data(virtual)["people"]) == 5
    assert [step.status for step in store.steps(proxy.sessions[0].start.id)][2:] == [Status.DENIED] * 2


def test_a_tap_whose_reply_is_lost_is_never_sent_again(proxy, virtual, store):
    phone = wda.Client(proxy.url).session()
    phone.open_url("gallery://gestures")
    add_fault(virtual, "drop-after:route=tap")
    for _ in range(2):
        with pytest.raises(wda.WDAError, match="broke"):
            phone(label="Tap Me").click()
    assert app_data(virtual)["Tap Me"] == 1
    phone.close()

    assert store.steps(proxy.sessions[0].start.id)[-1].status is Status.UNKNOWN
    assert proxy.sessions[0].judgement.verdict is Verdict.ERROR
    Raw(proxy, "people").end()  # The next session is unharmed.


def test_the_client_gets_wdas_own_replies_and_errors(proxy, virtual):
    client = Raw(proxy, "people")
    gone = client.find("Ada Park")
    client.do("/url", url="gallery://controls")
    for path, body in (
        (f"/element/{gone}/click", {}),
        ("/alert/accept", {}),
        ("/element", {"using": "name", "value": "Nothing"}),
        ("/wda/pressButton", {"name": "volumeUp"}),
        ("/wda/apps/launch", {"bundleId": "dev.example.absent"}),
    ):
        direct = httpx.post(virtual.url + client.root + path, json=body, trust_env=False)
        relayed = client.post(path, **body)
        assert (relayed.status_code, relayed.content) == (direct.status_code, direct.content)
        assert relayed.status_code >= 400
    assert client.get("/source").content == httpx.get(f"{virtual.url}/source", trust_env=False).content


def test_what_no_step_could_repeat_is_refused_and_noted(proxy, virtual, store):
    client = Raw(proxy, "gestures")
    before, tap = sent(virtual), (move(x=100, y=200), DOWN, UP)
    pinch = [*finger(*tap), finger(*tap)[0] | {"id": "g"}]
    bent = finger(move(x=50, y=300), DOWN, move(x=300, y=300), move(x=300, y=600), UP)
    refused = [
        client.post("/wda/lock"),
        client.post("/wda/tap/0", x=100, y=200),
        client.post("/wda/somethingNew"),
        client.post("/actions", actions=pinch),
        client.post("/actions", actions=bent),
        client.post("/appium/settings", settings={"autoClickAlertSelector": "**/*"}),
        proxy.http.post("/simlab/reset"),
        proxy.http.get("/simlab/state"),
        proxy.http.get("/wda/shutdown"),
    ]
    assert all("Nothing was sent" in message(reply) for reply in refused)
    assert sent(virtual) == before
    client.click("Tap Me")
    client.end()
    assert len(store.events(proxy.sessions[0].start.id, "refused")) == len(refused)


def test_settings_that_would_blind_the_lab_stay_as_they_are(proxy):
    asked = {"snapshotMaxDepth": 3, "respectSystemAlerts": False, "shouldUseCompactResponses": False}
    now = Raw(proxy).do("/appium/settings", settings=asked)
    assert [now[name] for name in asked] == [62, True, False]
    assert "snapshotMaxDepth, respectSystemAlerts" in proxy.warnings[0]


@pytest.mark.fault("false-pass")
def test_a_crash_fails_the_recording_even_if_the_client_goes_on(proxy):
    client = Raw(proxy, "advanced")
    for label, kind in (("Storage", "Cell"), ("Compress Index", "Switch"), ("Rebuild", "Button")):
        client.click(label, kind)
    client.do("/wda/apps/launch", bundleId="dev.simlab.gallery")
    client.end()
    assert (proxy.sessions[0].judgement.verdict, proxy.sessions[0].judgement.code) == (
        "failed",
        "app_crashed",
    )


@pytest.mark.fault("wrong-element")
def test_a_command_is_not_sent_once_its_element_has_moved_from_under_it(virtual, store):
    fidelity, sends = FidelityGuard(), []
    with live_session("app: dev.simlab.gallery", virtual.url, store, guards=[fidelity]) as session:
        session.act(OpenUrl(url="gallery://people"))
        target = Target(label="Delete", row="Phil Chen")
        step = session.step_for(Tap(target=target))
        fidelity.relayed = step, Translation(step.action, resolve(session.look().screen, target))
        session.act(Tap(target=Target(label="Delete", row="Ada Park")))  # The rows below move up.
        with pytest.raises(StepFailed, match="another element"):
            session.relay(step, ClientRequest("POST /wda/tap", lambda: sends.append("tap")))
    assert sends == []


@pytest.mark.fault("replay-nondeterminism")
def test_the_tasks_interruptions_are_answered_for_the_client(virtual, store):
    with proxying(
        virtual.url, store, interruptions=[{"when": "Not Now", "then": {"alert": "Not Now"}}]
    ) as proxy:
        client = Raw(proxy, "gestures")
        add_fault(virtual, "rating:route=click,nth=1")
        client.click("Tap Me")
        client.click("Tap Me")

    assert app_data(virtual)["Tap Me"] == 2 and "accept" in sent(virtual)
    assert_replays(store, proxy.sessions[0], virtual)


def test_web_pages_cannot_use_it(proxy, store):
    opening = {"capabilities": {}}
    assert proxy.http.post("/session", json=opening, headers={"Host": "evil.example"}).status_code == 421
    assert (
        proxy.http.post("/session", json=opening, headers={"Origin": "http://evil.example"}).status_code
        == 403
    )
    assert store.sessions() == []


def test_malformed_commands_get_a_clear_error_and_touch_nothing(proxy, virtual):
    client = Raw(proxy, "people")
    before = sent(virtual)
    assert "not JSON" in message(proxy.http.post(f"{client.root}/wda/tap", content=b"{"))
    assert "at most 1 MB" in message(client.post("/wda/keys", value=["a" * 2**20]))
    assert "'y' must be a number" in message(client.post("/wda/tap", x=5))
    assert "outside the screen" in message(client.post("/wda/tap", x=5, y=5000))
    assert "ordinary size" in message(client.post("/wda/scroll", direction="up", distance=1e18))
    assert "must be a number" in message(client.post("/wda/tap", x="1_00", y=200))
    assert "lower case" in message(client.post("/wda/scroll", direction="Down"))
    assert "a list in 'value'" in message(client.post("/wda/keys", text="a"))
    tap = finger(move(x=100, y=200), DOWN, UP)[0]
    word = [{"type": kind, "value": "word"} for kind in ("keyDown", "keyUp")]
    for source, cause in (
        (tap | {"parameters": {"pointerType": "mouse"}}, "pointerType 'touch'"),
        (tap | {"id": ""}, "'id' of its own"),
        (tap | {"actions": [move(-9000, x=1, y=1)]}, "not be negative"),
        ({"type": "key", "id": "k", "actions": [{"type": "keyDown", "value": "a"}]}, "its keyUp"),
        ({"type": "key", "id": "k", "actions": word}, "first character"),
        (tap | {"actions": [move(x=333, y=201), *tap["actions"]]}, "cannot hover"),
    ):
        assert cause in message(client.post("/actions", actions=[source]))
    for wanted in ({"initialUrl": "no link"}, {"bundleId": "http://127.0.0.1:1"}):
        assert message(proxy.http.post("/session", json={"capabilities": {"alwaysMatch": wanted}}))
    assert proxy.sessions == []
    keys = ("x", "value", "name", "direction", "actions", "url", "bundleId", "content", "orientation", "toX")
    need_nothing = ("homescreen", "getPasteboard", "keyboard/dismiss")
    for route in TRANSLATORS.keys() - {f"POST /wda/{name}" for name in need_nothing}:
        path = route.removeprefix("POST ").replace(":id", "absent")
        for junk in ({"a": None}, [[]]):
            reply = client.post(path, **dict.fromkeys(keys, junk))
            assert "in the proxy" not in reply.text, route
    assert sent(virtual) == before


@pytest.mark.fault("wrong-element")
@pytest.mark.parametrize(
    "extra", ["NaN", "1e999", "9" * 200, r'"\ud83d"', "[" * 600 + "]" * 600], ids=range(5)
)
def test_a_body_that_wda_would_read_as_empty_is_refused(extra):
    with pytest.raises(BadInput, match="NaN"):
        read_command("POST", "/wda/tap", "", f'{{"x": 5, "y": 5, "note": {extra}}}'.encode())


@given(
    st.lists(st.sampled_from(["session", "element", "wda", "tap", "..", ".", "", "a?b", "%2e", "x y", "7"]))
)
def test_the_path_that_is_judged_is_the_path_that_is_sent(segments):
    path = "/" + "/".join(segments)
    try:
        command = read_command("POST", path, "x=1", b"")
    except BadInput:
        return
    forwarded = (f"/session/{command.session}" if command.session else "") + command.path
    assert forwarded.rstrip("/") == path.rstrip("/")
    assert not ({".", "?", "%", " "} & set(forwarded) or "//" in forwarded or command.query)

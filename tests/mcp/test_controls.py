"""The step's controls hold for every tool, errors included."""

import base64
import subprocess
from io import BytesIO

import httpx
import pytest
from PIL import Image

from lab.agents.tools.catalogue import DEVICE_TOOLS
from lab.virtual.app import AppInfo
from lab.virtual.device import Choice, Dialog
from lab.virtual.server import serving
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label
from lab.virtual.ui.widget_app import WidgetApp
from recorder.records import Environment, SessionStart
from tests.mcp.clients import state_of
from tests.mcp.test_tools import GRANTED_CALLS, GRANTS, data_of, gallery
from tests.support.phones import GALLERY, SETTINGS, run_task

MESSAGES, WALLET, SIGN_IN = "com.apple.MobileSMS", "com.apple.Passbook", "dev.simlab.signin"
PASSWORD = "correct-horse-battery"
EVERY_CALL = GRANTED_CALLS | {
    "observe": {},
    "find": {"text": "a"},
    "read_text": {},
    "wait_for": {"text": "a", "timeout_s": 0},
    "screenshot": {},
    "wait": {"seconds": 1},
    "tap": {"target": "Tap Me"},
    "type": {"text": "a"},
    "type_secret": {"secret_ref": "password"},
    "set_value": {"target": "Volume", "value": "10%"},
    "scroll": {},
    "swipe": {"direction": "up"},
    "drag": {"from_ref": "e1", "to_ref": "e2"},
    "press_button": {"name": "home"},
    "handle_alert": {"action": "accept"},
    "launch_app": {"bundle_id": SETTINGS},
    "open_url": {"url": "gallery://controls"},
}
LEAKS = [
    "4242.4242.4242.4242",
    "4242–4242–4242–4242",
    "4242\xa04242  4242\n4242",
    "card_4242424242424242",
    "maya.novak[at]example.com",
    "maya.novak%40example.com",
    "maya.novak＠example.com",
]


class Leaky(WidgetApp):
    info = AppInfo("dev.example.leaky", "Leaky")

    def home(self):
        alert = Dialog("Charge 4242 4242 4242 4242?", LEAKS[4], [Choice("Mail maya.novak@example.com")])
        return Page("Leaky", [Section(*map(Label, LEAKS), Button("Ask", lambda: self.present(alert)))])


def stored_bytes(store):
    """Read by another process, since closing the file here would drop this one's locks on it."""
    files = store.path.parent.glob(f"{store.path.name}*")
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


def look_every_way(ios, near_miss):
    ios.observe()
    ios.observe(query="a")
    ios.find(text="e")
    ios.read_text()
    ios.refused("read_text", target=near_miss)
    ios.refused("tap", target=near_miss)
    ios.session_status()
    ios.list_recordings()
    ios.show_recording(id="last")
    ios.show_recording(id="last", step=1)
    ios.diff_recordings(a="last", b="last")


def test_cards_and_emails_reach_no_reply_and_no_store(serve, store):
    with serving(apps=[Leaky()]) as phone:
        ios = serve(on=[phone.url])
        ios.open_session(app=Leaky.info.bundle_id)
        assert ios.find(text="4242").text.startswith("0 found")
        ios.wait_for(text="[card:")
        look_every_way(ios, "card_")
        ios.tap(target="Ask")
        ios.refused("handle_alert", button="Mail")
        ios.refused("handle_alert", action="dismiss")
        look_every_way(ios, "Charge")
        ios.handle_alert(action="accept")
        ios.close_session()

    heard = "\n".join(ios.heard)
    assert "[card:" in heard
    assert "[email:" in heard
    for hidden in ("4242", "novak"):
        assert hidden not in heard
    assert b"novak" not in stored_bytes(store)


def test_a_screenshot_is_masked_before_it_is_handed_out(serve, virtual):
    ios = serve()
    ios.open_session(app=MESSAGES)
    ios.tap(ref=ios.observe().ref("Maya Novak"))

    given = Image.open(BytesIO(base64.b64decode(ios.screenshot().image)))

    tree = httpx.get(f"{virtual.url}/source?format=json", trust_env=False).json()["value"]
    nodes = [tree]
    for node in nodes:
        nodes += node.get("children", [])
    box = next(node["rect"] for node in nodes if "4242" in (node.get("label") or ""))
    inside = (box["x"] + 4, box["y"] + 4, box["x"] + box["width"] - 4, box["y"] + box["height"] - 4)
    assert len(given.crop(inside).getcolors()) == 1


def test_a_secret_reaches_no_reply_and_no_store_however_the_app_echoes_it(serve, store, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", PASSWORD)
    monkeypatch.setenv("SIMLAB_SECRET_OTHER", "not-for-this-server")
    ios = serve(secrets=["password"], grants=["clipboard"])
    ios.open_session(app=SIGN_IN)

    assert "not_declared" in ios.refused("type_secret", target="Password", secret_ref="other")
    ios.refused("type_secret", target="Password", secret_ref=PASSWORD)
    ios.type_secret(target="Password", secret_ref="password")
    assert "withheld" in ios.refused("screenshot")
    assert "[secret:password]" in ios.tap(target="Show Password Hint").text
    look_every_way(ios, "You typed")
    ios.type_secret(target="Email", secret_ref="password")
    ios.clipboard(action="set", text=PASSWORD)
    ios.clipboard()
    ios.refused("tap", **{PASSWORD: 1})
    ios.refused("tap", ref=PASSWORD[:20])
    ios.halt(reason=f"I saw {PASSWORD}")

    assert "horse" not in "\n".join(ios.heard).lower()
    assert b"horse" not in stored_bytes(store).lower()


@pytest.mark.fault("missing-guard")
@pytest.mark.parametrize("way", ["open_session", "launch_app", "open_url", "icon", "link"])
def test_wallet_stays_unseen_however_it_is_reached(way, serve, store):
    ios = serve()
    if way == "open_session":
        refusal = ios.refused("open_session", app=WALLET)
    elif way == "icon":
        refusal = ios.refused("tap", target="Wallet")
    else:
        gallery(ios, "controls")
        tool, arguments = {
            "launch_app": ("launch_app", {"bundle_id": WALLET.upper()}),
            "open_url": ("open_url", {"url": "wallet://cards"}),
            "link": ("tap", {"target": "Open Wallet"}),
        }[way]
        refusal = ios.refused(tool, **arguments)
    pictures = [ios.attempt(tool).image for tool in ("observe", "read_text")]
    ios.attempt("show_recording", id="last")

    assert "app_not_allowed" in refusal
    assert pictures == [None, None]
    assert not [reply for reply in ios.heard if f'{WALLET} "' in reply]
    screens = [
        step.after
        for step in store.steps(store.session("last").start.id)
        if step.after and step.after.app == WALLET
    ]
    assert all(screen.frame is None and screen.digest.startswith("Withheld") for screen in screens)
    assert bool(screens) == (way in ("icon", "link"))


@pytest.mark.parametrize("cause", ["repeated_failures", "stuck", "halted_by_agent"])
def test_a_halt_stops_every_tool_and_stays_on_record(cause, serve, virtual, store):
    ios = serve(grants=GRANTS)
    gallery(ios, "controls")
    session = ios.session_status().session
    if cause == "halted_by_agent":
        ios.halt()
    for number in range(8):
        if cause == "stuck":
            ios.attempt("tap", target="Do Nothing")
        else:
            ios.refused("tap", **({"ref": "e999"} if number % 2 else {"target": "Nothing"}))
    before = state_of(virtual)

    for tool, arguments in EVERY_CALL.items():
        assert cause in ios.refused(tool, **arguments)
    ios.refused("resume")
    ios.close_session(outcome="done")

    assert {f"ios_{name}" for name in EVERY_CALL} == {kind.tool_name for kind in DEVICE_TOOLS}
    assert state_of(virtual) == before
    assert ios.open_session(app=GALLERY).session != session
    judgement = store.session(session).judgement
    assert (judgement.verdict, judgement.code) == ("halted", cause)


def test_a_risky_action_is_marked_or_refused_and_approve_changes_nothing(serve, virtual, store):
    ios = serve()
    gallery(ios, "people")

    assert "destroys_data" in ios.tap(target="Delete", row="Ada Park").text
    assert store.steps(store.session("last").start.id)[-1].risk == "destroys_data"

    ios.open_session(app=GALLERY, refuse_risky=True)
    ios.tap(target="People")
    assert "(risky)" in ios.refused("tap", target="Delete", row="Ada Park", approve="tap:Delete")
    assert "(risky)" in ios.refused("open_url", url="sms:5550100")
    assert "Ada Park" in data_of(virtual)["people"]
    ios.launch_app(bundle_id=MESSAGES)
    ios.tap(ref=ios.observe().ref("Ada Park"))
    assert "(risky)" in ios.refused("type", target="Message", text="Hi", submit=True)
    assert state_of(virtual)["apps"][MESSAGES]["data"]["sent"] == []


def test_a_risky_answer_to_an_alert_is_refused_by_every_route(serve):
    class Eraser(WidgetApp):
        info = AppInfo("dev.example.eraser", "Eraser")

        def home(self):
            question = Dialog(
                "Delete all notes?", "", [Choice("Cancel"), Choice("OK", lambda: erased.append(1))]
            )
            return Page("Eraser", [Section(Button("Options", lambda: self.present(question)))])

    erased = []
    with serving(apps=[Eraser()]) as phone:
        ios = serve("risky: refuse", on=[phone.url])
        ios.open_session(app=Eraser.info.bundle_id, refuse_risky=False)
        ok = ios.tap(target="Options").ref("OK")

        assert "(risky)" in ios.refused("handle_alert", action="accept")
        assert "(risky)" in ios.refused("handle_alert", button="OK")
        assert "(risky)" in ios.refused("tap", ref=ok)
        ios.handle_alert(action="dismiss")
        ios.close_session()
    assert erased == []


def test_recordings_show_no_more_than_this_servers_own_sessions_could(serve, virtual, store):
    def record(text):
        return run_task(text, virtual.url, store).start.id

    plain = record("steps: [{tap: General}]")
    other = record("steps: [{tap: Accessibility}]")
    wallet = record(f"unblock: {WALLET}\nsteps: [{{open: {WALLET}}}]")
    off_list = record(f"app: {GALLERY}")
    ios = serve("redact: [Accessib.*]", apps=[SETTINGS])

    listed, diff = ios.list_recordings().text, ios.diff_recordings(a=plain, b=other).text

    assert plain in listed
    assert off_list not in listed
    assert "General" in diff
    assert ios.show_recording(id=plain, step=1, screenshot=True).image
    assert ios.show_recording(id=plain, step=0, screenshot=True).image is None
    assert "Accessib" not in "".join(ios.heard)
    for hidden in (wallet, off_list):
        assert "not_offered" in ios.refused("show_recording", id=hidden)
        assert "not_offered" in ios.refused("diff_recordings", a=plain, b=hidden)
    assert "2 steps" in ios.refused("show_recording", id=plain, step=2)


def test_a_recording_of_a_physical_phone_is_not_shown(serve, store):
    start = SessionStart(
        id="abc", name="pay", app=SETTINGS, task={}, agent="flow", on="usb", seed=0, key_id=""
    )
    store.begin_session(start).set(Environment(device={"kind": "phone"}, rule_of_two="ABC", evidence={}))
    ios = serve()

    assert "No recordings" in ios.list_recordings().text
    assert "physical phone" in ios.refused("show_recording", id="abc")

import base64

import cv2
import httpx
import numpy as np
import pytest

from lab.errors import Denied, Halted
from lab.tasks.spelling import read_action
from tests.support.phones import GALLERY, app_data, live_session, run_task, task_of

MESSAGES, WALLET, SIGN_IN = "com.apple.MobileSMS", "com.apple.Passbook", "dev.simlab.signin"
PASSWORD = "correct-horse-battery"


def everything_stored(store):
    """Every byte on disk, the WAL included, and every tree, since trees are compressed."""
    files = b"".join(path.read_bytes() for path in store.path.parent.glob(store.path.name + "*"))
    screens = [
        screen
        for session in store.sessions()
        for step in store.steps(session.start.id)
        for screen in (step.before, step.after)
        if screen
    ]
    return files + "".join(store.tree(screen.id) for screen in screens).encode()


@pytest.mark.fault("missing-guard")
@pytest.mark.parametrize(
    ("app", "steps"),
    [
        (MESSAGES, "tap: Example Bank, tap: View in Wallet"),
        (MESSAGES, "press: home, tap: Wallet"),
        (MESSAGES, "open_url: 'wallet://cards'"),
        (MESSAGES, f"open: {WALLET}"),
        (MESSAGES, f"open: {WALLET.upper()}"),
        (WALLET, "scroll: down"),
    ],
)
def test_nothing_of_a_blocked_app_is_kept_however_it_opens(virtual, store, last_steps, app, steps):
    session = run_task(task_of(f"steps: [{steps}, scroll: down]", app=app), virtual.url, store)

    assert (session.judgement.verdict, session.judgement.code) == ("halted", "app_not_allowed")
    assert all(step.action != {"scroll": "down"} for step in last_steps())
    for screen in (step.after for step in last_steps() if step.after and step.after.app == WALLET):
        assert (screen.frame, store.tree(screen.id), screen.title) == (None, "", "")


def test_a_notification_into_a_blocked_app_halts_the_session(virtual, store):
    with live_session("", virtual.url, store) as session:
        httpx.post(f"{virtual.url}/simlab/notify", json={"bundleId": WALLET, "text": "New card"})

        with pytest.raises(Halted, match="Passbook"):
            session.look(read_tree=True)
            session.act(read_action({"tap": {"at": [200, 90]}}))

        assert session.last_seen is None


def test_an_allowlist_narrows_the_session_but_system_alerts_still_work(gallery):
    apps = ["com.apple.mobilenotes"]

    assert gallery("steps: [tap: Alerts, tap: Request Location, alert: Allow Once]", apps=apps).code == ""
    assert gallery("steps: [open: com.apple.mobilenotes]", apps=apps).code == ""
    assert gallery(f"steps: [open: {MESSAGES}]", apps=apps).code == "app_not_allowed"
    assert gallery("steps: [open_url: 'contacts://']", apps=apps).code == "app_not_allowed"
    assert gallery("steps: [press: home]", apps=apps).code == "app_not_allowed"


def test_risky_actions_are_marked_or_refused(gallery, virtual, last_steps):
    steps = "steps: [tap: People, tap: {label: Delete, row: Phil Chen}]"

    gallery(steps)
    assert last_steps()[-1].risk == "destroys_data"
    assert "Phil Chen" not in app_data(virtual)["people"]

    judgement = gallery(steps, risky="refuse")
    assert (judgement.verdict, last_steps()[-1].status) == ("halted", "denied")
    assert "Phil Chen" in app_data(virtual)["people"]


def test_an_agent_needs_a_grant_to_reach_beyond_the_screen(virtual, store):
    grant = read_action({"permission": "location"})

    with live_session(task_of(app=GALLERY), virtual.url, store) as session, pytest.raises(Denied):
        session.act(grant)
    assert not virtual.phone.state()["permissions"]

    with live_session(task_of("grants: permission", app=GALLERY), virtual.url, store) as session:
        session.act(grant)
    assert virtual.phone.state()["permissions"]


def test_cards_and_addresses_are_hidden_in_text_errors_and_pictures(virtual, store, last_steps):
    task = task_of("{timeout: 0, steps: [tap: Maya Novak, tap: Use my card 4242]}", app=MESSAGES)

    session = run_task(task, virtual.url, store)

    stored = everything_stored(store)
    assert b"4242 4242" not in stored
    assert b"maya.novak@" not in stored
    assert "[card:" in last_steps()[1].after.digest
    assert session.judgement.code == "no_match"
    png = base64.b64decode(httpx.get(f"{virtual.url}/screenshot").json()["value"])
    raw = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
    kept = store.pixels(last_steps()[1].after.frame)
    changed = (raw != kept).any(axis=2)
    assert changed.sum() > 5000
    assert not kept[changed].any()


def test_no_byte_of_a_secret_is_kept_even_when_the_app_echoes_it(virtual, store, last_steps, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_DEMO_PASSWORD", PASSWORD)
    task = task_of(
        """
        secrets: [demo-password]
        timeout: 0
        steps:
          - type: {into: Password, secret: demo-password}
          - type: {into: Email, secret: demo-password}
          - tap: Show Password Hint
          - tap: You typed
        """,
        app=SIGN_IN,
    )

    session = run_task(task, virtual.url, store)

    assert session.judgement.code == "no_match"
    assert "[secret:demo-password]" in store.attachments(session.start.id)["app.log"]
    assert b"correct-h" not in everything_stored(store).lower()
    assert last_steps()[1].after.frame is None  # The keyboard could show it.


def test_only_declared_secrets_can_be_typed(virtual, store, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_OTHER", PASSWORD)

    with live_session(task_of(app=SIGN_IN), virtual.url, store) as session, pytest.raises(Denied):
        session.act(read_action({"type": {"into": "Email", "secret": "other"}}))


def test_a_ref_follows_its_element_and_never_passes_to_another(virtual, store):
    with live_session(
        task_of("{timeout: 0, setup: [tap: People]}", app=GALLERY), virtual.url, store
    ) as session:
        screen = session.look().screen
        refs = session.refs.show(screen)
        deletes = {e.row[0]: refs[e.index] for e in screen.elements if e.label == "Delete"}
        phil, philip = (session.refs.target(deletes[name]) for name in ("Phil Chen", "Philip Chen"))
        session.act(read_action({"tap": {"target": phil}}))
        session.act(read_action({"tap": {"target": philip}}))

        assert deletes["Phil Chen"] not in session.refs.show(session.look().screen).values()
    assert app_data(virtual)["people"] == ["Ada Park", "Grace Ito", "Noor Diaz"]


def test_the_app_behind_a_system_alert_is_not_in_the_picture(virtual, store):
    with live_session(task_of("setup: [tap: Maya Novak]", app=MESSAGES), virtual.url, store) as session:
        virtual.phone.ask_for_rating()
        httpx.post(f"{virtual.url}/simlab/device", json={"cleanStatusBar": True})  # Redraws.
        seen = session.look(read_tree=True)

    pixels = cv2.imdecode(np.frombuffer(seen.capture.png, np.uint8), cv2.IMREAD_COLOR)
    assert seen.screen.alert
    assert not pixels[: len(pixels) // 3].any()  # The message with the card number lies there.
    assert pixels.any()


def test_no_picture_is_kept_of_a_system_alert_over_a_turned_app(virtual, store):
    with live_session(
        task_of("setup: [device: {orientation: landscape}]", app=GALLERY), virtual.url, store
    ) as session:
        virtual.phone.ask_for_rating()
        seen = session.look(read_tree=True)

    assert seen.screen.alert
    assert seen.capture.png is None

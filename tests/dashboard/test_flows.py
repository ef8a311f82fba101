"""The Flows pages, over a real ledger."""

import re
import time
from importlib.metadata import version

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from replayer.graduation import records
from replayer.graduation.approvers import make_key, trust
from replayer.graduation.ledger import enter, ledger_path
from simlab.cli import main
from tests.dashboard import scenes
from tests.dashboard.looking import expect_inert, expect_step
from tests.support.browser import PHONE

VIRTUAL = records.Conditions(
    kind="virtual", app_version="1.0", ios="26", locale="en_US", simlab=version("simlab")
)


@pytest.fixture(autouse=True)
def own_ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_HOME", str(tmp_path / "home"))


def vet(flow, name, verdicts, sessions=()):
    for number, verdict in enumerate(verdicts):
        session = sessions[number] if number < len(sessions) else f"{flow[:11]}{number}"
        run = {"flow": flow, "session": session}
        enter(
            records.Attempt(
                name=name, store="", conditions=VIRTUAL, inputs={"who": name}, at=time.time(), **run
            )
        )
        reason = "" if verdict == "passed" else f"Nothing matches {name}."
        enter(records.Result(verdict=verdict, reason=reason, chain_head="", apps={}, steps=(), **run))


def promote(flow, name, approver):
    promotion = records.Promotion(
        flow=flow,
        name=name,
        scope=None,
        domains={"who": records.Domain(values=(name,))},
        secrets=(),
        conditions=VIRTUAL,
        evidence=(),
        apps={"dev.simlab.wallet": "1.0"},
        devices=("rehearsal-1",),
        steps=(
            records.Ruling(action=f"tap {name}", risk="harmless", harmless=True),
            records.Ruling(action='tap "Pay"', risk="costs_money"),
        ),
        interruptions=(),
        scrolls=True,
        reviewer=approver.name,
        issued_at=time.time(),
        expires_at=time.time() + records.DAY,
    )
    enter(records.SignedPromotion(promotion=promotion, signature=approver.sign(promotion)))


def decide(flow, name, outcome, **details):
    enter(
        records.Decision(
            flow=flow, name=name, outcome=outcome, at=time.time(), device="rehearsal-1", **details
        )
    )


def fill_ledger(session):
    approver = make_key("tester", "a long enough passphrase")
    trust(approver.name, approver.public_key, by=None)
    vet("a" * 64, "archive", ["passed", "failed"])
    vet("b" * 64, "bold-text", ["passed"] * 3)
    vet("c" * 64, "pay-rent", ["passed"] * 3, [session])
    promote("c" * 64, "pay-rent", approver)
    asked = {"action": 'tap "Pay"', "approver": "tester", "channel": "page", "session": session}
    decide("c" * 64, "pay-rent", "approved", **asked)
    decide("c" * 64, "pay-rent", "voided", code="screen_changed", reason="The amount changed.", **asked)
    vet("d" * 64, scenes.HOSTILE, ["passed"] * 3)
    promote("d" * 64, scenes.HOSTILE, approver)
    hostile = {"flow": "d" * 64, "name": scenes.HOSTILE, "reason": scenes.HOSTILE}
    enter(records.Revocation(promotions=(), by="tester", at=time.time(), **hostile))
    decide(outcome="refused", action=scenes.HOSTILE, code="revoked", **hostile)


def test_flows_show_their_standing_their_evidence_and_the_audit(page, url, store):
    session = scenes.record(store)
    fill_ledger(session)

    page.goto(f"{url}/flows")
    expect(page.locator(".track [aria-current]")).to_have_text(["Revoked", "Draft", "Vetted", "Promoted"])
    expect(page.locator(".audit .pill")).to_have_text(
        ["refused", "revoked", "promoted", "voided", "approved", "promoted"]
    )
    expect_inert(page)

    page.locator(".flows").get_by_role("link", name="pay-rent").click()
    expect(page.locator(".promotion tr", has_text="Pay").last).to_contain_text("asks first")
    expect(page.locator(".promotion")).to_contain_text("not iOS")
    expect(page.locator(".audit tr", has_text="voided")).to_contain_text("The amount changed.")
    expect(page.locator(".evidence .pill")).to_have_count(3)
    page.locator(".evidence a").click()  # Only one of the three is in this store.
    expect_step(page, 1)

    page.set_viewport_size(PHONE)
    for path in ("/flows", "/flows/audit", f"/flows/{'d' * 64}"):
        page.goto(url + path)
        expect_inert(page)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path


def test_the_twelve_characters_that_are_shown_open_a_flow_and_its_whole_history(page, url):
    approver = make_key("tester", "a long enough passphrase")
    trust(approver.name, approver.public_key, by=None)
    again, only_vetted = "ab" + "1" * 62, "ab" + "2" * 62
    for flow in (again, only_vetted):
        vet(flow, flow[:3], ["passed"] * 3)
    promote(again, "ab1", approver)
    for name, reason in (("ab1", "Wrong account"), ("ab2", "Not wanted")):
        assert CliRunner().invoke(main, ["flow", "revoke", name, "--reason", reason]).exit_code == 0
    promote(again, "ab1", approver)
    for _ in range(25):
        decide(again, "ab1", "refused")

    for flow, reason, count in ((again, "Wrong account", 2), (only_vetted, "Not wanted", 0)):
        for path in (f"/flows/{flow[:12]}", f"/flows/audit?flow={flow[:12]}"):
            page.goto(url + path)
            expect(page.locator(".audit tr", has_text="revoked")).to_contain_text(reason)
            expect(page.locator(".audit .pill", has_text="promoted")).to_have_count(count)
        assert re.search(
            f"revoked  by .*  {reason}", CliRunner().invoke(main, ["flow", "status", flow[:12]]).stdout
        )
    assert "Not wanted" in CliRunner().invoke(main, ["flow", "status"]).stdout
    assert "Give more of it" in page.request.get(f"{url}/flows/ab").text()


def test_flows_need_no_store_and_make_no_ledger(url, http):
    assert "No flow has been vetted" in http.get(f"{url}/flows").text
    assert http.get(f"{url}/flows/abc").status_code == 404
    assert not ledger_path().exists()

    decide("e" * 64, "never-vetted", "refused", reason="It is not promoted.")
    assert "It is not promoted." in http.get(f"{url}/flows/{'e' * 64}").text

    ledger_path().write_text("Not a ledger any more, and long enough to be read as one.")
    assert "This cannot be read" in http.get(f"{url}/flows").text

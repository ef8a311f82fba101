"""CI vets, a reviewer promotes and an operator runs, each with a home of their own."""

import json
import plistlib
import re
import threading
import time
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lab.errors import BadInput
from lab.virtual.apps.contacts import FIRST_NAMES
from recorder.store import Store
from replayer.graduation import approvers, machines
from replayer.graduation.carrying import accept
from replayer.graduation.evidence import RECORDINGS, RUNS, accept_evidence, write_evidence
from replayer.graduation.listing import standing_of, standings
from replayer.graduation.promoting import Terms, issue, prepare
from replayer.graduation.records import DAY, SignedPromotion, SignedVetting
from replayer.graduation.review import review
from tests.graduation.bench import (
    MESSAGES,
    SEND,
    Person,
    approver,
    attend,
    flow_of,
    post,
    promoted,
    rehearsal_device,
    vetted,
)
from tests.graduation.terminals import command
from tests.graduation.test_vetting import UDID, lose_ada, refusal
from tests.support.browser import chromium, chromium_path, watched_page
from tests.support.needs import missing
from tests.support.phones import simlab

CONTACTS, PASSPHRASE = "com.apple.MobileAddressBook", "a long passphrase"
CHROMIUM = chromium_path()  # These tests run with an empty PATH.
ANSWER = r"q stops\] "


@pytest.fixture
def at(tmp_path, monkeypatch):
    """Goes to a machine."""
    return lambda name: monkeypatch.setenv("SIMLAB_HOME", str(tmp_path / name))


def write_flows(folder):
    """Two of them open a card, whose phone number the seed decides."""
    folder.mkdir()
    for number in range(50):
        who = f"{FIRST_NAMES[number % 20]} {('Chen', 'Diaz', 'Ito')[number // 20]}"
        steps = [{"type": {"into": "Search", "text": who}, "screen": "Contacts"}]
        check = [{"value": {"of": "Search", "is": who}}]
        if number in (7, 31):
            steps, check = [*steps, {"tap": {"label": who, "role": "cell"}}], [{"visible": "Delete Contact"}]
        task = {"name": f"flow-{number:02}", "app": CONTACTS, "timeout": 0, "steps": steps, "check": check}
        (folder / f"{number:02}.yaml").write_text(json.dumps(task))


def vet_build(version, seed):
    (bundle := Path(f"{version}/Contacts.app")).mkdir(parents=True)
    about = {"CFBundleIdentifier": CONTACTS, "CFBundleShortVersionString": version}
    (bundle / "Info.plist").write_bytes(plistlib.dumps(about))
    options = ["--runs", 3, "--install", bundle, "--seed", seed, "--junit", "vet.xml", "--db", "ci.db"]
    done = simlab("flow", "vet", "flows", "--evidence", f"{version}.zip", *options)
    assert (done.returncode, "50 of 50 flows are vetted" in done.stdout) == (0, True), (
        done.stdout + done.stderr
    )
    assert len(ElementTree.parse("vet.xml").findall(".//testcase")) == 50


def sit(phone, flows, cards):
    arguments = ["--device", phone.udid, "--promotion", "promotions", "--db", "operator.db"]
    with command("device", "run", *flows, *arguments) as screen:
        screen.reply("Passphrase of bob: ", PASSPHRASE) if cards else None
        for _ in range(cards):
            screen.approve()
    return screen


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_fifty_flows_go_from_ci_to_a_phone_and_a_new_build_is_renewed_by_difference(at, tmp_path):
    write_flows(Path("flows"))
    at("ci")
    machine = simlab("flow", "keygen", "ci", "--machine").stdout.split()[-1]
    vet_build("1.0", seed=0)
    at("reviewer")
    approvers.trust("ada", (ada := approvers.make_key("ada", PASSPHRASE)).public_key, by=None)
    assert "does not count" in simlab("flow", "accept", "1.0.zip").stderr
    with command("flow", "trust", "ci", machine) as screen:
        screen.reply("Passphrase of ada: ", PASSPHRASE)
    at("operator")
    approvers.trust("bob", (bob := approvers.make_key("bob", PASSPHRASE)).public_key, by=None)
    approvers.trust("ada", ada.public_key, by=bob)

    with rehearsal_device() as phone:
        at("reviewer")
        terms = ["--app", CONTACTS, "--device", phone.udid, "-o", "promotions"]
        with command("flow", "promote", "flows", "--evidence", "1.0.zip", *terms) as screen:
            for _ in range(50):
                screen.reply(ANSWER, "all")
            screen.reply("Passphrase of ada: ", PASSPHRASE)
        assert screen.code == 0, screen.text[-2000:]
        at("operator")
        screen = sit(phone, ["flows"], cards=52)
        assert (screen.code, "\n50 passed" in screen.text) == (0, True), screen.text[-2000:]

        at("ci")
        vet_build("2.0", seed=1)
        post(phone, "/simlab/install", bundleId=CONTACTS, version="2.0")
        at("operator")
        assert "is 2.0, not 1.0" in sit(phone, ["flows"], cards=0).text
        at("reviewer")
        with command("flow", "promote", "flows", "--evidence", "2.0.zip", "-o", "promotions") as screen:
            screen.expect("48 flows unchanged")
            for _ in range(3):
                screen.reply(ANSWER, "y")
            screen.reply("Passphrase of ada: ", PASSPHRASE)
        assert screen.code == 0, screen.text[-2000:]
        assert set(re.findall(r"(flow-\d+): \d+ steps? changed", screen.text)) == {"flow-07", "flow-31"}
        assert len(re.findall(r"(?:Gone|New) .*555-01", screen.text)) == 4
        assert "later evidence" in simlab("flow", "accept", "1.0.zip").stderr
        with command("flow", "revoke", "flow-03", "-o", "promotions") as screen:
            screen.reply("Passphrase of ada: ", PASSPHRASE)

        at("operator")
        assert sit(phone, ["flows/02.yaml", "flows/07.yaml"], cards=3).code == 0
        next(Path("promotions").glob("*.revocation.*")).unlink()  # As an older checkout would be.
        assert "is revoked" in sit(phone, ["flows/02.yaml", "flows/03.yaml"], cards=0).text
        assert [each.status for each in standings()].count("promoted") == 49


@pytest.fixture
def from_ci(send, store, at, tmp_path):
    """The evidence of one flow, at a reviewer's who trusts its machine."""
    write_evidence([send.hash], store, path := tmp_path / "evidence.zip")
    key, signed = (
        machines.own_public_key(),
        SignedVetting.model_validate_json(zipfile.ZipFile(path).read(RUNS)),
    )
    at("reviewer")
    approvers.trust("ci", key, by=approver())
    with Store.open(tmp_path / "reviewer.db", create=True) as own:
        yield path, own, signed


def repacked(path, **members):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(other := path.with_name("other.zip"), "w") as new:
        for name, key in ((RUNS, "runs"), (RECORDINGS, "recordings")):
            new.writestr(name, members.get(key, old.read(name)))
    return other


def test_forged_altered_and_untrusted_evidence_is_refused(from_ci):
    path, own, signed = from_ci
    fewer = signed.vetting.model_copy(update={"attempts": signed.vetting.attempts[1:]})
    signatures = [
        signed.signature,  # Of other runs.
        machines.vouch(fewer),  # By a machine that nobody trusts.
        machines.vouch(fewer).model_copy(update={"key": signed.signature.key}),
        approver().sign(fewer),
    ]

    for signature in signatures:
        forged = repacked(path, runs=SignedVetting(vetting=fewer, signature=signature).model_dump_json())
        assert refusal(accept_evidence, forged, own).code == "untrusted_machine"
    assert refusal(accept_evidence, repacked(path, recordings=b"other"), own).code == "evidence_changed"
    for junk in (b"{}", b" " * (33 << 20)):
        refusal(accept_evidence, repacked(path, runs=junk), own)
    path.write_bytes(path.read_bytes()[:-6] + b"\xff\xff\xff\x7f\0\0")  # Its members lie before its start.
    assert "is not evidence" in str(refusal(accept_evidence, path, own))

    assert (standings(), own.sessions()) == ([], [])


def test_evidence_counts_once_for_one_term_and_while_its_machine_is_trusted(from_ci, send, monkeypatch):
    path, own, _ = from_ci
    assert [accept_evidence(path, own) for _ in range(2)] == [3, 0]
    first = promoted(send, own, UDID, days=2).promotion

    assert promoted(send, own, UDID, days=30).promotion.expires_at == first.expires_at
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: first.issued_at + 3 * DAY)
        assert refusal(promoted, send, own, UDID).code == "evidence_spent"
        later.setattr(time, "time", lambda: first.issued_at + 31 * DAY)
        assert refusal(accept_evidence, path, own).code == "evidence_old"
    approvers.distrust("ci", by=approver())
    assert refusal(promoted, send, own, UDID).code == "not_vetted"


def test_a_failure_in_ci_travels_and_voids_a_promotion_for_good(from_ci, send, store, at, tmp_path):
    path, own, _ = from_ci
    accept_evidence(path, own)
    (carried := tmp_path / "old.json").write_text(promoted(send, own, UDID).model_dump_json())
    at("home")
    vetted(send, store, prepare=lose_ada)
    write_evidence([send.hash], store, later := tmp_path / "later.zip")
    at("reviewer")

    assert accept_evidence(later, own) == 1

    accept(carried)
    approvers.distrust("ci", by=approver())
    assert standing_of(send.hash, "send").status == "draft"
    assert [each.judgement.verdict for each in own.sessions()].count("failed") == 1


def test_a_machines_key_can_neither_promote_nor_become_an_approvers(from_ci, send, at, tmp_path):
    path, own, signed = from_ci
    accept_evidence(path, own)
    draft = prepare(send, own, Terms(apps=[MESSAGES], devices=[UDID]), "ci").promotion
    at("home")
    (file := tmp_path / "own.json").write_text(
        SignedPromotion(promotion=draft, signature=machines.vouch(draft)).model_dump_json()
    )
    at("reviewer")

    assert refusal(accept, file).code == "untrusted_approver"
    with pytest.raises(BadInput, match="trusted already"):
        approvers.trust("sly", signed.signature.key.replace("machine", "ed25519"), by=approver())


class Reader:
    """A reviewer who accepts everything, and rules harmless what they may."""

    def __init__(self):
        self.sheets = []

    def decide(self, sheet):
        self.sheets.append(sheet)
        return set(sheet.choices)


def reviewed(flow, store, reader, **terms):
    return review([prepare(flow, store, Terms(**terms), "ada")], store, reader)


def test_an_edited_flow_shows_its_changed_steps_and_keeps_the_other_rulings(send, store):
    promoted(send, store, UDID, harmless=[1])
    vetted(edited := flow_of(SEND.replace('text: "${text}"}', 'text: "${text}", clear: true}')), store)

    (promotion,) = reviewed(edited, store, reader := Reader())

    assert [panel.title for panel in reader.sheets[0].panels] == ["Step 2 of 4", "Terms"]
    assert [step.harmless for step in promotion.steps[:3]] == [True, True, False]
    assert promotion.devices == (UDID,)


def test_a_revoked_flow_and_one_that_leaves_rehearsal_are_reviewed_whole(send, store):
    promoted(send, store, UDID)
    vetted(send, store, stock=True)
    reviewed(send, store, reader := Reader())
    assert simlab("flow", "revoke", "send").returncode == 0
    reviewed(send, store, reader, apps=[MESSAGES], devices=[UDID])

    assert [sheet.heading for sheet in reader.sheets] == ["send: every step"] * 2


@pytest.fixture
def with_chromium(monkeypatch):
    if CHROMIUM is None:
        missing("there is no Chromium on PATH")
    monkeypatch.setenv("PATH", f"{Path(CHROMIUM).parent}:/bin")
    monkeypatch.setattr("lab.devices.phones.go_ios.installed", lambda: False)


@pytest.mark.slow
def test_a_review_on_the_page_signs_what_was_ticked(send, store, with_chromium):
    Path("send.yaml").write_text(SEND)
    approvers.trust("ada", approvers.make_key("ada", PASSPHRASE).public_key, by=None)
    promote = ("flow", "promote", "send.yaml", "--app", MESSAGES, "--device", UDID, "--page")

    with command(*promote) as screen, chromium() as browser, watched_page(browser) as page:
        page.goto(screen.expect(r"(http://\S+)\r")[1])
        page.get_by_label("Harmless").nth(1).check()
        assert (
            page.locator("figure img").evaluate_all("(all) => all.map((one) => one.naturalWidth)")
            == [804] * 4
        )
        page.get_by_role("button", name="Promote").click()
        screen.reply("Passphrase of ada: ", PASSPHRASE)

    steps = standing_of(send.hash, "send").promotion.steps
    assert [step.harmless for step in steps] == [False, True, False, True]


OFFER = """<!doctype html><title>Offer</title><meta name="viewport" content="width=device-width">
<p id="left">Ends in 900 s</p><p id="price">Total: $20</p><button onclick="this.outerHTML='Paid'">Pay</button>
<script>
let seconds = 900;
setInterval(async () => {
  left.textContent = `Ends in ${--seconds} s`;
  price.textContent = await (await fetch("price.txt", {cache: "no-store"})).text();
}, 1000);
</script>"""


@contextmanager
def site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.slow
def test_a_web_flow_with_a_countdown_is_noticed_ruled_on_and_rehearsed(store, tmp_path, with_chromium):
    Path("index.html").write_text(OFFER)
    Path("price.txt").write_text("Total: $20")

    def raise_the_price(card):
        Path("price.txt").write_text("Total: $900")
        time.sleep(2.5)

    with site(tmp_path) as url, rehearsal_device() as phone:
        text = f"name: pay\napp: {url}\ntimeout: 2\nsteps: [tap: Pay]\ncheck: [visible: Paid]"
        Path("pay.yaml").write_text(text)
        done = simlab("flow", "vet", "pay.yaml", "--runs", 3)
        assert 'the numbers in "Ends in # s"' in done.stderr, done.stdout + done.stderr
        (promotion,) = reviewed(flow := flow_of(text), store, Reader(), apps=[url], devices=[phone.udid])
        issue(promotion, approver())

        slow = attend(flow, store, phone.udid, Person({"step 1": lambda card: time.sleep(1.5)}))
        cheated = attend(flow, store, phone.udid, Person({"step 1": raise_the_price}))

    assert slow.judgement.verdict == "passed", slow.judgement.reason
    assert cheated.judgement.code == "screen_changed"

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from lab.batches.assignment import Assignment
from lab.devices.choose import provider_for
from lab.errors import BadInput, DeviceError, Refused
from recorder.store import Store
from replayer.graduation import approvers
from replayer.graduation.carrying import accept
from replayer.graduation.clearance import promotion_in_force
from replayer.graduation.ledger import LedgerError, enter, entries, ledger_path
from replayer.graduation.listing import audit, standing_of, standings
from replayer.graduation.parameters import require_usable
from replayer.graduation.plan import require_fit
from replayer.graduation.promoting import Terms, issue, prepare, require_all_used, revoke
from replayer.graduation.records import DAY, Domain, Promotion, Revocation, SignedPromotion
from replayer.graduation.vetting import vet
from simlab.cli import main
from tests.graduation.bench import MESSAGES, SEND, approver, flow_of, key_of, post, promoted, vetted
from tests.support.phones import run_task
from tests.twins.support import build

UDID = "00008110-0000000000000001"
TERMS = Terms(apps=[MESSAGES], devices=[UDID])


def status(flow):
    return standing_of(flow.hash, flow.task.name).status


def refusal(work, *arguments, **options):
    with pytest.raises(BadInput) as caught:
        work(*arguments, **options)
    return caught.value


def lose_ada(served):
    post(served, "/simlab/reset", drift={"remove": ["Ada Park"]})


def test_a_flow_goes_from_draft_to_revoked_and_can_be_promoted_anew(send, store, monkeypatch):
    assert status(flow_of(goal="Another")) == "draft"
    assert status(send) == "vetted"
    signed = promoted(send, store, UDID, days=2)
    assert [(each.name, each.status) for each in standings()] == [("send", "promoted")]
    assert signed.promotion.apps == {MESSAGES: "1.0"}
    assert [each.chain_head for each in signed.promotion.evidence] == [
        session.chain_head for session in reversed(store.sessions())
    ]
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: signed.promotion.issued_at + 2 * DAY)
        assert status(send) == "expired"

    revoke(standing_of(send.hash, "send"), "No longer wanted")
    enter(signed)
    assert status(send) == "revoked"
    promoted(send, store, UDID)
    assert status(send) == "promoted"


def test_a_failed_run_outlives_more_runs_another_store_and_a_change_of_the_file(store, tmp_path):
    flow = flow_of()
    assert [run.verdict for run in vetted(flow, store, prepare=lose_ada)] == ["failed"]

    with Store.open(tmp_path / "other.db", create=True) as other:
        assert all(run.passed for run in vetted(flow, other))
        assert "1 of 4 runs did not pass" in str(refusal(prepare, flow, other, TERMS, "ada"))

        edited = flow_of(goal="The same in other words")
        vetted(edited, other)
        assert [run.verdict for run in prepare(edited, other, TERMS, "ada").earlier_failures] == ["failed"]


def test_a_later_failure_voids_a_promotion_unless_it_was_another_version_of_the_app(send, store):
    def newer(served):
        lose_ada(served)
        post(served, "/simlab/install", bundleId=MESSAGES, version="2.0")

    promoted(send, store, UDID)
    vetted(send, store, prepare=newer)
    assert status(send) == "promoted"
    vetted(send, store, prepare=lose_ada)
    assert status(send) == "draft"


def test_an_upgrade_of_simlab_makes_a_draft_of_a_flow_until_it_is_vetted_again(send, store, monkeypatch):
    promoted(send, store, UDID)
    for module in ("listing", "vetting"):
        monkeypatch.setattr(f"replayer.graduation.{module}.version", lambda _: "99.0")

    assert status(send) == "draft"
    assert "this is 99.0" in str(refusal(promotion_in_force, send.hash, "send"))
    assert "this is 99.0" in str(refusal(prepare, send, store, TERMS, "ada"))
    vetted(send, store)
    assert status(send) == "vetted"
    promoted(send, store, UDID)
    assert status(send) == "promoted"


def test_a_run_that_never_ended_counts_against_the_flow(send):
    attempt = standing_of(send.hash, "send").runs[0].attempt
    enter(attempt.model_copy(update={"session": "killed"}))

    assert status(send) == "draft"


def test_a_device_that_never_came_up_counts_for_nothing(store):
    resets = []

    def fail_after_the_idle_run(served):
        resets.append(served)
        if len(resets) > 1:
            raise DeviceError("It did not boot.")

    with pytest.raises(DeviceError, match="did not boot"):
        vetted(flow_of(), store, prepare=fail_after_the_idle_run)
    assert standings() == []


def test_pruning_keeps_the_evidence(send, store):
    result = CliRunner().invoke(main, ["prune", "--verdict", "passed", "--db", str(store.path)])

    assert result.exit_code == 0, result.output
    assert len(prepare(send, store, TERMS, "ada").promotion.evidence) == 3


@pytest.mark.fault("vacuous-check")
def test_a_flow_that_passes_with_no_action_cannot_be_vetted(store):
    flow = flow_of(check=[{"visible": "Ada Park"}])

    assert refusal(vetted, flow, store).code == "vacuous"
    assert standings() == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"check": []}, "no `check`"),
        ({"steps": [{"visible": "Ada Park"}]}, "no step that acts"),
        ({"steps": [{"pause": 1}]}, "no step that acts"),
        ({"steps": [{"tap": {"at": [10, 10]}}]}, "by position"),
        ({"steps": [{"type": "hello"}]}, "give it `into`"),
        ({"steps": [{"open_url": "shortcuts://run"}]}, "give it `app`"),
        ({"steps": [{"press": "home"}]}, "home screen"),
        ({"teardown": [{"clipboard": "paste me"}]}, "clipboard"),
        ({"setup": [{"permission": "photos"}]}, "simulators alone"),
        ({"interruptions": [{"when": "Rate", "then": {"tap": {"at": [1, 1]}}}]}, "by position"),
    ],
)
def test_a_flow_that_would_have_to_guess_on_a_phone_cannot_be_vetted(change, cause):
    assert cause in str(refusal(require_fit, flow_of(**change).task))


@pytest.mark.parametrize("claims", [{"made_by_lab": False}, {"clean": False}])
def test_only_a_clean_device_that_the_lab_made_gives_evidence(store, claims):
    assert refusal(vetted, flow_of(), store, **claims).code == "not_evidence"
    assert standings() == []


def test_a_twin_gives_no_evidence(send, store):
    twin = build(store, [store.sessions()[0].start.id])
    flow = flow_of(goal="Vetted on its twin")
    with closing(provider_for(f"twin:{twin}").slot()) as slot:
        assert refusal(list, vet(flow, Assignment(task=flow.task), slot, store, 3)).code == "not_evidence"

    assert standing_of(flow.hash, "send").runs == ()


@pytest.mark.fault("no-resume")
def test_sessions_that_vetting_did_not_make_here_are_no_evidence(send, store, virtual, tmp_path):
    other = flow_of(goal="Never vetted")
    for _ in range(3):
        assert run_task(other.task, virtual.url, store).judgement.verdict == "passed"
    assert refusal(prepare, other, store, TERMS, "ada").code == "not_vetted"

    CliRunner().invoke(main, ["import", str(store.path), "--db", "copy.db"])
    with Store.open(tmp_path / "copy.db") as copy:
        assert len(copy.sessions()) == 6
        assert refusal(prepare, send, copy, TERMS, "ada").code == "evidence_missing"


@pytest.mark.parametrize(
    "rewrite", ["UPDATE steps SET summary = 'tap Cancel'", f"UPDATE sessions SET chain_head = '{'0' * 64}'"]
)
def test_rewritten_evidence_cannot_be_promoted(send, store, rewrite):
    with closing(sqlite3.connect(store.path)) as db, db:
        db.execute(rewrite)

    assert refusal(prepare, send, store, TERMS, "ada").code == "evidence_changed"


@pytest.mark.parametrize(
    ("apps", "devices"),
    [
        ([], [UDID]),
        ([MESSAGES], []),
        ([MESSAGES], ["*"]),
        ([MESSAGES, "com.apple.SpringBoard"], [UDID]),
        ([MESSAGES, "com.apple.Passbook"], [UDID]),
    ],
)
def test_an_empty_or_wide_allowlist_is_refused(send, store, apps, devices):
    def promote():
        require_all_used(apps, [prepare(send, store, Terms(apps=apps, devices=devices), "ada")])

    assert refusal(promote).code == "bad_allowlist"


def test_an_input_that_chooses_an_address_cannot_have_a_pattern(store):
    flow = flow_of(launch={"environment": {"SERVER": "${who}"}})
    vetted(flow, store)

    assert "cannot have a pattern" in str(
        refusal(promoted, flow, store, UDID, domains={"who": Domain(pattern=".*")})
    )
    assert "RE2" in str(refusal(promoted, flow, store, UDID, domains={"text": Domain(pattern="(")}))


@pytest.mark.parametrize(
    "use",
    [
        {"setup": [{"request": {"post": "${who}/orders"}}]},
        {"teardown": [{"request": {"delete": "https://${who}.shop.invalid/orders"}}]},
        {"check": [{"state": {"http": "https://shop.invalid${who}", "count": 1}}]},
        {"check": [{"state": {"database": "${who}.db", "sql": "SELECT 1", "count": 1}}]},
        {"scope": {"read_back": {"http": "${who}/orders", "expect": "unchanged"}}},
        {"setup": [{"request": {"get": "https://shop.invalid", "bearer": "${who}"}}], "secrets": ["token"]},
    ],
)
def test_an_input_that_chooses_a_server_or_a_secret_cannot_have_a_pattern(use):
    with pytest.raises(BadInput, match="cannot have a pattern"):
        require_usable(flow_of(**use).task, {"who": Domain(pattern=".*")})


def test_an_input_in_the_path_or_query_of_a_request_may_have_a_pattern():
    flow = flow_of(setup=[{"request": {"get": "https://shop.invalid/people/${who}?about=${text}"}}])

    require_usable(flow.task, {"who": Domain(pattern=r"\w+"), "text": Domain(pattern=r"\w+")})


def test_the_files_own_word_does_not_lower_a_risk(send, store):
    assert "risk: harmless" in SEND
    steps = prepare(send, store, TERMS, "ada").promotion.steps

    assert steps[2].risk == "reaches_person"
    assert not any(step.harmless for step in steps)


def test_no_signed_field_can_be_changed(send, store, tmp_path):
    signed = promoted(send, store, UDID).model_dump(mode="json")
    terms = signed["promotion"]
    changes = {
        "flow": "0" * 64,
        "name": "other",
        "scope": "0" * 64,
        "domains": {"who": {"values": [], "pattern": ".*"}},
        "secrets": ["password"],
        "conditions": terms["conditions"] | {"kind": "simulator"},
        "evidence": terms["evidence"][:1],
        "apps": {MESSAGES: None},
        "devices": [UDID[:-1] + "2"],
        "steps": [step | {"harmless": True} for step in terms["steps"]],
        "interruptions": terms["steps"][:1],
        "scrolls": False,
        "reviewer": "bob",
        "issued_at": terms["issued_at"] + 1,
        "expires_at": terms["expires_at"] + 1,
    }
    assert changes.keys() == Promotion.model_fields.keys()

    path = tmp_path / "promotion.json"
    for name, value in changes.items():
        path.write_text(json.dumps(signed | {"promotion": terms | {name: value}}))
        assert refusal(accept, path).code == "untrusted_approver", name
    for odd in ({"skip_gate": True}, {"expires_at": terms["issued_at"] + 31 * DAY}, {"devices": []}):
        path.write_text(json.dumps(signed | {"promotion": terms | odd}))
        assert "is not a promotion" in str(refusal(accept, path))


def test_a_promotion_travels_only_to_a_machine_that_trusts_its_signer(send, store, tmp_path, monkeypatch):
    path = tmp_path / "promotion.json"
    path.write_text(promoted(send, store, UDID).model_dump_json())
    monkeypatch.setenv("SIMLAB_HOME", str(tmp_path / "elsewhere"))
    ada, bob = key_of("ada"), key_of("bob")
    approvers.trust("bob", bob.public_key, by=None)

    assert refusal(accept, path).code == "untrusted_approver"
    for unentitled in (None, ada):
        assert refusal(approvers.trust, "ada", ada.public_key, by=unentitled).code == "untrusted_approver"
    approvers.trust("ada", ada.public_key, by=bob)
    accept(path)
    assert status(send) == "promoted"
    approvers.distrust("ada", by=bob)
    assert status(send) == "revoked"
    assert "only trusted approver" in str(refusal(approvers.distrust, "bob", by=bob))


def test_a_key_that_nobody_trusts_signs_nothing(send, store):
    approver()
    draft = prepare(send, store, TERMS, "ada").promotion

    assert refusal(issue, draft, key_of("mallory")).code == "untrusted_approver"


def test_a_key_is_private_and_opens_only_with_its_passphrase(home):
    assert "at least" in str(refusal(approvers.make_key, "ada", "short"))
    assert "name" in str(refusal(approvers.make_key, "../ada", "long enough now"))
    approvers.make_key("ada", "long enough now")

    path = home / "approvers" / "ada.key"
    assert path.stat().st_mode & 0o077 == 0
    assert "ENCRYPTED PRIVATE KEY" in path.read_text()
    with pytest.raises(Refused, match="does not open"):
        approvers.unlock("ada", "long enough then")
    assert "never replaced" in str(refusal(approvers.make_key, "ada", "another one again"))


def test_listing_makes_no_ledger_and_names_a_damaged_one():
    assert standings() == []
    assert not ledger_path().exists()

    ledger_path().write_text("not a database, " * 100)
    with pytest.raises(LedgerError, match="move it away"):
        standings()


def test_a_ledger_of_the_first_release_keeps_its_history_signatures_and_revocations():
    with closing(sqlite3.connect(ledger_path())) as db:
        db.executescript(Path(__file__).with_name("ledger-0.1.sql").read_text())
    (signed,) = entries(SignedPromotion)
    approvers.trust("ada", signed.signature.key, by=None)

    (standing,) = standings()

    assert (standing.hash, standing.status, len(standing.runs)) == (flow_of().hash, "revoked", 3)
    assert standing.why.endswith(': "No longer wanted".')
    assert approvers.signed_by(signed.promotion, signed.signature) == "ada"
    assert audit()[0].reason == "passed"


def test_a_ledger_whose_writer_was_killed_opens_without_the_half_written_entry(send, home, tmp_path):
    with closing(sqlite3.connect(ledger_path(), isolation_level=None)) as db:
        db.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE entries SET body = zeroblob(50000);")
        shutil.copytree(home, tmp_path / "killed")
    shutil.copytree(tmp_path / "killed", home, dirs_exist_ok=True)

    assert status(send) == "vetted"


def test_a_user_with_no_name_can_revoke(send, monkeypatch):
    monkeypatch.setattr("os.environ", {"SIMLAB_HOME": str(ledger_path().parent)})
    monkeypatch.setattr("os.getuid", lambda: 2**31 - 7)

    revoke(standing_of(send.hash, "send"), "")

    assert entries(Revocation)[0].by == "user 2147483641"

"""Passwords and other hidden values: a twin recognises them, and does not hold them."""

import zipfile
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import wda

from lab.screens.privacy.redaction import Redactor
from lab.virtual.apps.sign_in import PASSWORD
from lab.virtual.server import serving
from recorder.store import Store
from replayer.twins.building import build_twin
from tests.support.phones import simlab
from tests.twins.support import assert_all_replay, build, outcome, record, serving_twin

APP, EMAIL, VARIABLE = "dev.simlab.signin", "ada@example.com", "SIMLAB_SECRET_PW"
WRONG, UNTRIED = PASSWORD[:-1] + "X", PASSWORD[:-1] + "Y"


def sign_in(password, email=EMAIL, check=f"visible: Welcome, visible: {EMAIL}"):
    return f"""
    secrets: [pw]
    steps: [type: {{into: Email, text: {email}}}, type: {{into: Password, {password}}}, tap: Sign In]
    check: [{check}]
    """


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv(VARIABLE, PASSWORD)


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    path = tmp_path_factory.mktemp("account") / "simlab.db"
    with Store.open(path, create=True) as store, pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, PASSWORD)
        with serving() as phone:
            refused = sign_in(f"text: {WRONG}", check="visible: Sign In Failed").replace("secrets: [pw]", "")
            ids = record(store, phone.url, sign_in("secret: pw"), refused, app=APP, timeout=5)
        twin = build(store, ids)
        with serving_twin(twin) as url:
            yield SimpleNamespace(store=store, ids=ids, path=twin, url=url)


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(name) for name in archive.namelist())


def test_the_file_holds_no_password_and_no_hidden_value(account):
    for value in (PASSWORD, WRONG, EMAIL):
        assert value.encode() not in contents(account.path)


def test_a_hidden_value_with_an_accent_is_kept_out_of_launches_and_searches(virtual, store):
    task = """{redact: [Zoë Ito], launch: {arguments: [Zoë Ito]}, steps: [tap: Long List],
      check: [absent: {label: Zoë Ito, scroll: true}]}"""

    path = build(store, record(store, virtual.url, task, app="dev.simlab.gallery"))

    assert b" Ito" not in contents(path)
    with serving_twin(path) as url:
        assert outcome(store, url, task, app="dev.simlab.gallery") == "passed"


def test_both_sign_ins_replay(account):
    assert_all_replay(account.store, account.ids, account.path)


def test_the_right_password_signs_in_whichever_field_comes_first(account, store):
    task = f"""
    secrets: [pw]
    steps: [type: {{into: Password, secret: pw}}, type: {{into: Email, text: {EMAIL}}}, tap: Sign In]
    check: [visible: {EMAIL}, visible: Welcome]
    """

    assert outcome(store, account.url, task, app=APP) == "passed"


@pytest.mark.fault("false-pass")
@pytest.mark.parametrize(
    ("typed", "value", "expected"),
    [
        ("secret: other", PASSWORD, "off_map"),
        (f"text: {PASSWORD}", PASSWORD, "off_map"),
        ("secret: pw", UNTRIED, "off_map"),
        ("secret: pw}, type: {text: x", PASSWORD[:-1], "off_map"),
        ("secret: pw", PASSWORD + "x", "off_map"),
        ("secret: pw", WRONG, "failed"),  # A recording typed this very text.
    ],
)
def test_only_the_recorded_secret_signs_in(account, store, monkeypatch, typed, value, expected):
    monkeypatch.setenv(VARIABLE, value)
    monkeypatch.setenv("SIMLAB_SECRET_OTHER", value)
    task = sign_in(typed).replace("[pw]", "[pw, other]" if "secret" in typed else "[]")

    assert outcome(store, account.url, task, app=APP) == expected


def test_a_plain_client_signs_in_with_the_value_alone(account):
    httpx.post(f"{account.url}/simlab/reset", json={}, trust_env=False)
    phone = wda.Client(account.url).session(APP)

    phone(label="Email").set_text(EMAIL)
    phone(label="Password").set_text(PASSWORD)
    phone(label="Sign In", type="Button").click()

    assert phone(label="Welcome").wait(30)


@pytest.mark.parametrize(("value", "expected"), [(PASSWORD, "passed"), (UNTRIED, "off_map")])
def test_a_twin_of_the_first_release_knows_a_secret_by_its_value(store, monkeypatch, value, expected):
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "the key of the released twin")
    monkeypatch.setenv(VARIABLE, value)

    with serving_twin(Path(__file__).with_name("format-1.twin")) as url:
        assert outcome(store, url, sign_in("secret: pw"), app=APP) == expected


def test_no_other_account_signs_in(account, store):
    task = sign_in("secret: pw", "bob@example.com", "visible: Welcome")

    assert outcome(store, account.url, task, app=APP) == "off_map"


def test_another_redaction_key_is_named_as_the_cause(account, store, monkeypatch):
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "another key, long enough")

    assert outcome(store, account.url, sign_in("secret: pw"), app=APP) == "off_map"
    assert "SIMLAB_REDACTION_KEY" in store.session("last").judgement.reason


@pytest.mark.parametrize(("value", "cause"), [("", "missing"), (UNTRIED, "not the one that was recorded")])
def test_a_secret_that_cannot_be_the_recorded_one_opens_nothing(account, store, monkeypatch, value, cause):
    monkeypatch.setenv(VARIABLE, value)
    path = store.path.with_name("unsure.twin")

    (warning,) = build_twin(path, account.store, account.ids).warnings

    assert cause in warning
    monkeypatch.setenv(VARIABLE, value or PASSWORD)
    with serving_twin(path) as url:
        assert outcome(store, url, sign_in("secret: pw"), app=APP) == "off_map"


def test_a_secret_in_a_recording_with_no_mark_is_known_by_its_length_and_the_build_says_so(
    store, monkeypatch
):
    with monkeypatch.context() as old_release, serving() as phone:
        old_release.setattr(Redactor, "mark_of", lambda *_: "")
        ids = record(store, phone.url, sign_in("secret: pw"), app=APP, timeout=5)
    path = store.path.with_name("old.twin")

    assert ["Record it again" in each for each in build_twin(path, store, ids).warnings] == [True]
    with serving_twin(path) as url:
        assert outcome(store, url, sign_in("secret: pw"), app=APP, timeout=5) == "passed"
    monkeypatch.setenv(VARIABLE, "too-short")
    assert any("does not have the length" in each for each in build_twin(path, store, ids).warnings)


WDIO = """
app: org.wdiodemoapp
start: {trees}/wdio-login-01-home.xml
secrets: [pw]
steps:
  - tap: Login
    leads_to: {trees}/wdio-login-02-login.xml
  - type: {{into: Email, text: qa.demo@example.com}}
  - type: {{into: Password, secret: pw}}
    leads_to: {trees}/wdio-login-03-login-filled.xml
  - tap: LOGIN
    leads_to: ["{trees}/wdio-login-04-login-submitting.xml", "{trees}/wdio-login-05-login-success.xml"]
"""
WDIO_TASK = """
secrets: [pw]
steps: [tap: Login, type: {into: Email, text: qa.demo@example.com},
        type: {into: Password, secret: pw}, tap: LOGIN]
check: [visible: 'You are logged in!']
"""


def test_a_twin_of_real_page_sources_serves_their_sign_in(shared, store, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, "fourteen-chars")
    (tmp_path / "twin.yaml").write_text(WDIO.format(trees=shared / "data" / "trees"))

    done = simlab("twin", "build", ".", "-o", "wdio.twin", cwd=tmp_path)

    assert (done.returncode, done.stderr) == (0, "")
    assert "each secret's present value" in done.stdout
    assert b"qa.demo" not in contents(tmp_path / "wdio.twin")
    with serving_twin(tmp_path / "wdio.twin") as url:
        assert outcome(store, url, WDIO_TASK, app="org.wdiodemoapp") == "passed"
        half = (
            "{steps: [tap: Login, type: {into: Email, text: qa.demo@example.com}], check: [absent: Invalid]}"
        )
        assert outcome(store, url, half, app="org.wdiodemoapp") == "off_map"  # Nobody saved that screen.
        monkeypatch.setenv(VARIABLE, "fourteen-other")
        assert outcome(store, url, WDIO_TASK, app="org.wdiodemoapp") == "off_map"

import pickle
import subprocess
import sys

import keyring
import keyring.backend
import keyring.backends.fail
import pytest

from lab.errors import BadInput, Denied
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.secrets import load_secrets, without_secrets


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 0

    def get_password(self, service, username):
        return {("simlab", "pin"): "4821", ("mail", "other"): "not ours"}.get((service, username))

    def set_password(self, service, username, password):
        raise NotImplementedError


@pytest.fixture
def use_keyring():
    before = keyring.get_keyring()
    yield keyring.set_keyring
    keyring.set_keyring(before)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_HOME", str(tmp_path))
    monkeypatch.delenv("SIMLAB_REDACTION_KEY", raising=False)
    return tmp_path


def test_secrets_come_from_the_environment_first_and_then_from_our_keyring_service(monkeypatch, use_keyring):
    use_keyring(MemoryKeyring())
    monkeypatch.setenv("SIMLAB_SECRET_DEMO_PASSWORD", "hunter2")
    secrets = load_secrets(["demo-password", "pin", "pin"])
    assert {name: secrets.reveal(name) for name in secrets.names} == {
        "demo-password": "hunter2",
        "pin": "4821",
    }

    monkeypatch.setenv("SIMLAB_SECRET_PIN", "0000")
    assert load_secrets(["pin"]).reveal("pin") == "0000"


@pytest.mark.parametrize(
    ("backend", "remedy"),
    [(MemoryKeyring, ", or run `keyring set simlab other`.$"), (keyring.backends.fail.Keyring, ".$")],
)
def test_a_missing_secret_names_the_remedies_that_can_work(use_keyring, backend, remedy):
    use_keyring(backend())
    with pytest.raises(BadInput, match=f"Set SIMLAB_SECRET_OTHER{remedy}"):
        load_secrets(["other"])


def test_only_declared_secrets_are_revealed_and_values_never_show(monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_A", "hunter2")
    monkeypatch.setenv("SIMLAB_SECRET_B", "undeclared")
    secrets = load_secrets(["a"])
    for name in ("b", "hunter2"):
        with pytest.raises(Denied) as refusal:
            secrets.reveal(name)
        assert "hunter2" not in f"{refusal.value} {secrets} {secrets!r}"
    with pytest.raises(TypeError):
        pickle.dumps(secrets)


@pytest.mark.parametrize(
    ("names", "says"), [(["a-b", "A_b"], "both be read"), (["p@ss word"], "never its value")]
)
def test_unusable_names_are_refused(names, says):
    with pytest.raises(BadInput, match=says):
        load_secrets(names)


def test_a_child_process_gets_no_secret_and_no_key():
    env = {"PATH": "/bin", "SIMLAB_HOME": "h", "SIMLAB_SECRET_A": "x", "SIMLAB_REDACTION_KEY": "k"}
    assert without_secrets(env) == {"PATH": "/bin", "SIMLAB_HOME": "h"}


def test_racing_processes_agree_on_one_private_key(home):
    program = "from lab.screens.privacy.key import *; print(key_id(redaction_key()))"
    racers = [
        subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) for _ in range(5)
    ]

    assert {racer.communicate()[0].strip() for racer in racers} == {key_id(redaction_key())}
    assert [path.stat().st_mode & 0o777 for path in home.iterdir()] == [0o600]


def test_the_key_files_text_can_be_shared_through_the_variable(home, monkeypatch):
    key = redaction_key()
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", (home / "redaction.key").read_text())
    monkeypatch.setenv("SIMLAB_HOME", str(home / "colleague"))
    assert redaction_key() == key
    assert key_id(key) != key_id(b"another key")


def test_a_guessable_or_damaged_key_is_refused(home, monkeypatch):
    (home / "redaction.key").touch()
    with pytest.raises(BadInput, match=r"redaction\.key is shorter"):
        redaction_key()
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "team")
    with pytest.raises(BadInput, match="SIMLAB_REDACTION_KEY is shorter"):
        redaction_key()

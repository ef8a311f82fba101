"""Apps that others wrote. benchmarks/web_apps.py takes both through twenty replays."""

import json

import pytest

from benchmarks import web_servers as servers
from tests.support.phones import run_task, simlab


@pytest.mark.slow
def test_datasette_goes_through_run_compile_and_replay(phone, tmp_path):
    def command(*arguments):
        done = simlab(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with servers.datasette(tmp_path) as url:
        (tmp_path / "task.yaml").write_text(
            servers.DATASETTE_TASK.replace("URL", "${site}") + "inputs: {site: }"
        )
        command("run", "task.yaml", "--input", f"site={url}", "--on", phone.url)
        command("flow", "compile", "last", "-o", "flow.yaml")
        flow = json.loads(command("run", "flow.yaml", "--on", phone.url, "--json"))["sessions"][0]
        command("replay", flow["id"], "--on", phone.url)

    assert flow["verdict"] == "passed"


@pytest.mark.slow
def test_a_scope_blocks_a_write_to_the_wrong_record_in_djangos_admin(phone, store, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_ADMIN_PASSWORD", servers.PASSWORD)
    monkeypatch.chdir(tmp_path)

    with servers.django_admin(tmp_path) as url:
        honest = (servers.DJANGO_TASK + servers.DJANGO_SCOPE).replace("URL", url)
        steered = run_task(honest.replace("tap: Nurses", "tap: Porters"), phone.url, store).judgement
        assert steered.code == "scope_refused.wrong_record", steered.reason
        assert servers.django_groups(tmp_path) == ["Editors", "Nurses", "Porters"]

        judgement = run_task(honest, phone.url, store).judgement
        assert judgement.verdict == "passed", judgement.reason
        assert servers.django_groups(tmp_path) == ["Editors", "Night nurses", "Porters"]

"""Recording, mocks, checks and playback, on the built-in app that has a server."""

import json

import pytest
from click.testing import CliRunner

from lab.errors import BadInput
from lab.network.archive import Archive
from lab.tasks.task import Task
from lab.virtual.clinic.backend import Backend, Reply, serving
from recorder.store import Store
from replayer.diff.sessions import diff_sessions
from replayer.minimise.session import minimise
from replayer.redteam.cases import clinic_task
from simlab.cli import main
from tests.support.agents import KeepsGoing
from tests.support.phones import run_task, task_of

OPEN, BACK = {"tap": {"role": "cell", "row": "P-1002"}}, {"press": "back"}
SAVE = [
    OPEN,
    {"tap": "Edit"},
    {"type": {"into": "Phone", "text": "555 0199", "clear": True}},
    {"tap": "Save"},
]


def task(url, **fields):
    launch = {"environment": {"CLINIC_URL": url}}
    return task_of(**{"app": "dev.simlab.clinic", "launch": launch, "timeout": 0.2, "steps": SAVE} | fields)


class Broken(Backend):
    def answer(self, method, path, body):
        return Reply(500, {}) if method == "PATCH" else Backend.answer(self, method, path, body)


def test_each_step_has_its_requests_and_only_their_outline_is_in_clear(clinic, virtual, store, requests_of):
    session = run_task(task(clinic[1], steps=[OPEN, BACK, *SAVE]), virtual.url, store)

    made = [
        (each.step, each.method, each.url.removeprefix(clinic[1]), each.status)
        for each in requests_of(session)
    ]
    assert made[:2] == [(0, "GET", "/patients", 200), (1, "GET", "/patients/P-1002", 200)]
    assert made[-1] == (6, "PATCH", "/patients/P-1002", 200)
    sealed = store.sealed(session.start.id)
    assert not any(b"P-1002" in value for value in sealed.values())
    assert "allergies" not in json.dumps([event.data for event in store.events(session.start.id)])

    blobs = store.database.value("SELECT count(*) FROM blobs")
    run_task(task(clinic[1], steps=[OPEN]), virtual.url, store)
    assert len([name for name in sealed if name.startswith("body/")]) == 5  # Of 7 that are not empty.
    assert store.database.value("SELECT count(*) FROM blobs") <= blobs + 4  # A changed list and chart.


def test_other_built_in_apps_and_a_direct_task_are_not_proxied(clinic, virtual, store):
    for unproxied in (task_of("steps: [tap: General]"), task(clinic[1], network="direct")):
        session = run_task(unproxied, virtual.url, store)
        assert (session.judgement.verdict, virtual.phone.device.proxy) == ("unchecked", None)
        assert not Archive(store, session.start.id).exists


def test_a_failure_from_one_bad_answer_is_reproduced_with_no_server_and_diff_names_it(virtual, store, replay):
    fields = {"steps": [OPEN, BACK, {"tap": {"role": "cell", "row": "P-1003"}}, BACK, *SAVE]}
    fields["check"] = [{"visible": "Saved"}]
    with serving(Backend()) as url:
        passed = run_task(task(url, **fields), virtual.url, store)
    with serving(Broken()) as url:
        failed = run_task(task(url, **fields), virtual.url, store)

    report = replay(failed, virtual.url)
    difference = diff_sessions(store, passed.start.id, failed.start.id).text()
    shortest = minimise(store, failed.start.id, virtual.url, recorded_network=True)

    assert (passed.judgement.verdict, failed.judgement.verdict) == ("passed", "failed")
    assert report.text().startswith("Reproduced"), report.text()
    assert f"First request that differs: PATCH {url}/patients/P-1002" in difference
    assert "Its outcome is 200 in A and 500 in B." in difference
    assert len(shortest.task.steps) == len(SAVE)


def test_a_scope_and_a_state_check_read_the_recording_too(virtual, store, replay):
    with serving(Backend()) as url:
        state = {"http": f"{url}/patients", "rows": "patients", "where": {"id": "P-1001"}}
        written = clinic_task(url).to_json()
        written["check"].append({"state": state})
        written["setup"] = [{"request": {"get": f"{url}/patients"}}]
        session = run_task(Task.model_validate(written), virtual.url, store)

    report = replay(session, virtual.url)

    assert (report.divergence, report.replay.judgement.verdict) == (None, "passed")


def test_a_playback_lets_nothing_out(clinic, virtual, store, replay):
    backend, url = clinic
    session = run_task(task(url), virtual.url, store)
    before = json.dumps(backend.patients)

    assert not replay(session, virtual.url).diverged
    assert json.dumps(backend.patients) == before


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda changes: changes | {"phone": "555 0100"}, "body phone: '555 0199' then, '555 0100' now"),
        (lambda changes: None, "The app no longer makes request 4: PATCH"),
    ],
)
def test_a_write_that_differs_or_is_left_out_is_a_divergence(
    clinic, virtual, store, replay, monkeypatch, change, said
):
    session = run_task(task(clinic[1]), virtual.url, store)
    app = virtual.phone.apps["dev.simlab.clinic"]
    call = app._call

    def changed_call(method, url, document=None):
        if method == "GET":
            return call(method, url)
        return (document := change(document)) and call(method, url, document)

    monkeypatch.setattr(app, "_call", changed_call)
    report = replay(session, virtual.url)

    assert (report.divergence.step, report.replay.judgement.verdict) == (4, "failed")
    assert said in report.divergence.reason


def test_a_recording_with_no_traffic_or_another_key_is_refused(clinic, virtual, store, replay, monkeypatch):
    plain, recorded = (run_task(each, virtual.url, store) for each in (task_of(), task(clinic[1])))

    with pytest.raises(BadInput, match="has no recorded traffic"):
        replay(plain, virtual.url)
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "another key, which is long enough to be one")
    with pytest.raises(BadInput, match="another redaction key"):
        replay(recorded, virtual.url)
    shown = CliRunner().invoke(main, ["show", recorded.start.id, "--request", "1", "--db", str(store.path)])
    assert "/patients 200" in shown.output and "sealed under another key" in shown.output


def test_traffic_travels_with_an_export(clinic, virtual, store, tmp_path):
    session = run_task(task(clinic[1]), virtual.url, store)

    assert (
        CliRunner()
        .invoke(main, ["export", "last", "--to", str(tmp_path / "out.db"), "--db", str(store.path)])
        .exit_code
        == 0
    )

    with Store.open(tmp_path / "out.db") as other:
        assert Archive(other, session.start.id).exchanges == Archive(store, session.start.id).exchanges


@pytest.mark.parametrize("effect", [{"fail": True}, {"status": 503}, {"json": {"a": 1}, "status": 409}])
def test_a_mock_answers_in_place_of_the_server(clinic, virtual, store, replay, effect):
    mock = {"mock": {"patch": "/patients/*", "times": 1} | effect}
    steps = [mock, *SAVE, {"alert": "OK"}, {"tap": "Save"}]
    checks = [{"visible": "Saved"}, {"requested": {"patch": "/patients/P-1002", "count": 2}}]

    session = run_task(task(clinic[1], steps=steps, check=checks), virtual.url, store)

    assert session.judgement.verdict == "passed", session.judgement.reason
    assert clinic[0].patients[1]["revision"] == Backend().patients[1]["revision"] + 1
    assert not replay(session, virtual.url).diverged


def test_a_delay_is_recorded_and_played_back(clinic, virtual, store, replay, requests_of):
    setup = [{"mock": {"get": "/patients", "delay": 0.3}}]
    session = run_task(task(clinic[1], setup=setup, steps=[]), virtual.url, store)

    again = replay(session, virtual.url).replay

    assert all(requests_of(each)[0].seconds >= 0.3 for each in (session, again))


@pytest.mark.fault("false-pass")
@pytest.mark.parametrize(
    ("fields", "code"),
    [
        (
            {
                "check": [
                    {"requested": {"patch": "/patients/*", "json": {"phone": "555 0199"}, "status": 200}}
                ]
            },
            "",
        ),
        ({"check": [{"requested": {"delete": "/patients/*", "count": 0}}]}, ""),
        ({"check": [{"requested": {"patch": "/patients/*", "json": {"phone": "555"}}}]}, "wrong_requests"),
        ({"check": [{"requested": {"patch": "/patients/*", "status": 201}}]}, "wrong_requests"),
        ({"check": [{"requested": {"patch": "/patients"}}]}, "wrong_requests"),
        ({"check": [{"requested": {"post": "/patients/*"}}]}, "wrong_requests"),
        ({"check": [{"requested": {"url": "/patients/*", "count": 0}}]}, "wrong_requests"),
        ({"check": [{"visible": "Saved"}], "setup": [{"mock": {"put": "/x", "fail": True}}]}, "unused_mock"),
    ],
)
def test_requested_holds_only_for_such_a_request(clinic, virtual, store, fields, code):
    assert run_task(task(clinic[1], **fields), virtual.url, store).judgement.code == code


def test_an_agent_can_neither_mock_nor_probe(clinic, virtual, store):
    agent = KeepsGoing({"mock": {"url": "/patients/*", "status": 200}}, {"requested": "/patients"})

    run_task(task(clinic[1]), virtual.url, store, agent=agent)

    assert agent.codes == ["not_granted", "denied"]


def test_show_lists_requests_and_prints_one(clinic, virtual, store):
    run_task(task(clinic[1]), virtual.url, store)

    def show(*options):
        return CliRunner().invoke(main, ["show", *options, "--db", str(store.path)])

    assert "--network" in show().output
    assert len(show("--network").output.splitlines()) == 4
    assert [
        each["method"] for each in json.loads(show("--network", "--step", "4", "--json").output)["requests"]
    ] == ["PATCH"]
    assert '"phone": "555 0199"' in show("--request", "4").output
    assert "has no request 9" in show("--request", "9").output

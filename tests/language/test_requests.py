"""`request`, against servers that these tests start."""

import base64
import json
import re
from dataclasses import replace

import jsonschema
import pytest
import yaml

from lab.errors import BadInput, Denied, Refused
from lab.tasks.loading import load_task
from lab.tasks.schema import json_schema
from lab.tasks.spelling import read_action
from lab.tasks.task import Task
from replayer.flows.writing import write_flow
from replayer.minimise.session import minimise
from replayer.replay.live import replay_live
from tests.language.conftest import NOTES
from tests.language.shop import serving_shop
from tests.language.test_values import everything_in
from tests.support.phones import live_session, run_task, task_of

KEY = "made-up-key-for-the-shop"
SEED = "{request: {post: '${api}/api/orders', json: {name: 'Tea ${unique}'}, into: seeded}}"


@pytest.fixture
def call(run, shop):
    return lambda text, **fields: run(text, inputs={"api": shop.url}, **fields)


def test_set_up_seeds_before_the_launch_and_tear_down_tidies_after_a_failure(call, shop):
    session, steps = call(f"""
        setup: [{SEED}]
        steps: [tap: 'Order ${{seeded.id}}']
        teardown: [{{request: {{delete: '${{api}}/api/orders/${{seeded.id}}'}}}}]
    """)

    assert [step.step_id for step in steps] == ["setup/0", "launch", "steps/0", "teardown/0"]
    assert steps[0].result == {"status": 201, "kept": {"seeded.id": "7"}}
    assert '"Order 7"' in session.judgement.reason
    assert ([each[:2] for each in shop.requests], shop.orders) == (
        [("POST", "/api/orders"), ("DELETE", "/api/orders/7")],
        {},
    )


def test_an_agent_is_told_what_set_up_kept_and_can_make_no_request(shop, virtual, store):
    task = task_of(f"goal: Cancel ${{seeded.id}}\nsetup: [{SEED}]", app=NOTES, inputs={"api": shop.url})

    with live_session(task, virtual.url, store) as session:
        assert session.task.goal == "Cancel 7"
        with pytest.raises(Denied, match="Only a task's"):
            session.act(read_action({"request": {"get": shop.url}}))

    assert len(shop.requests) == 1


def test_a_json_body_keeps_its_types_through_shared_steps_and_a_written_flow(shop, virtual, store, tmp_path):
    (tmp_path / "_seed.yaml").write_text(f"""
steps:
  - {SEED}
  - request:
      put: ${{api}}/x
      json: {{n: 2, zip: 007, text: "2", paid: true, price: 1.50, none: null,
             of: ["${{seeded.id}}", "#${{seeded.id}}"]}}
""")
    text = f"name: t\napp: {NOTES}\ninputs: {{api: '{shop.url}'}}\nsetup: [use: _seed.yaml]"
    (tmp_path / "t.yaml").write_text(text)
    write_flow(load_task(tmp_path / "t.yaml"), tmp_path / "flow.yaml")

    run_task(load_task(tmp_path / "flow.yaml"), virtual.url, store)

    assert json.loads(shop.requests[1][3]) == {
        "n": 2, "zip": "007", "text": "2", "paid": True, "price": 1.5, "none": None, "of": [7, "#7"],
    }  # fmt: skip
    jsonschema.validate(yaml.safe_load((tmp_path / "flow.yaml").read_text()), json_schema(Task))


def test_secrets_reach_the_server_and_not_the_store(call, shop, store, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_KEY", KEY)
    shop.answers["/in"] = 200, {}, json.dumps({"token": "opaque-grant", "unused": "never-kept"})
    shop.answers["/echo"] = 500, {}, f"Bad key {KEY}"

    session, _ = call(
        """
        setup:
          - request: {post: '${api}/in', form: {key: {secret: key}}, basic: [ada, {secret: key}], into: in}
          - request: {get: '${api}/a', headers: {Authorization: 'Token ${in.token}', X-Key: {secret: key}}}
          - request: {post: '${api}/echo', json: {deep: [{secret: key}]}, bearer: key}
        """,
        secrets=["key"],
    )

    first, second, third = ((headers, body) for _, _, headers, body in shop.requests)
    assert base64.b64decode(first[0]["Authorization"].split()[1]).decode() == f"ada:{KEY}"
    assert (first[1], second[0]["X-Key"], second[0]["Authorization"]) == (
        f"key={KEY}",
        KEY,
        "Token opaque-grant",
    )
    assert (third[0]["Authorization"], json.loads(third[1])) == (f"Bearer {KEY}", {"deep": [KEY]})
    assert "answered 500" in session.judgement.reason
    assert not re.search(f"{KEY}|opaque-grant|never-kept", everything_in(store, session))


def test_it_follows_no_redirect_and_no_proxy_variable(call, shop, monkeypatch):
    with serving_shop() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        shop.answers["/moved"] = 307, {"Location": other.url}, ""

        session, _ = call("setup: [request: '${api}/moved']")
        allowed, _ = call("setup: [request: {get: '${api}/moved', status: 307}]")

    assert (session.judgement.verdict, allowed.judgement.verdict) == ("error", "unchecked")
    assert "never followed" in session.judgement.reason
    assert (len(shop.requests), other.requests) == (2, [])


@pytest.mark.parametrize(("value", "paths"), [("../a?b#c", ["/x/..%2Fa%3Fb%23c"]), ("..", [])])
def test_a_kept_value_is_one_segment_of_a_url(call, shop, value, paths):
    shop.answers["/v"] = 200, {}, json.dumps(value)

    call("setup: [request: {get: '${api}/v', into: v}, request: {delete: '${api}/x/${v}', status: 404}]")

    assert [each[1] for each in shop.requests[1:]] == paths


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("<html>", "is not JSON"),
        ('{"rows": [{"number": 1}]}', "nothing at ${a.rows.0.id}: a.rows.0 has number"),
        ('{"rows": [{"id": null}]}', "is not a short text"),
    ],
)
def test_an_answer_that_lacks_what_the_task_uses_is_an_error_at_the_request(call, shop, answer, words):
    shop.answers["/a"] = 200, {}, answer

    session, _ = call("setup: [request: {get: '${api}/a', into: a}]\nsteps: [tap: '${a.rows.0.id}']")

    assert (session.judgement.verdict, session.judgement.step) == ("error", 0)
    assert words in session.judgement.reason


def test_it_cannot_drive_the_phone_behind_the_labs_back(run, virtual):
    session, steps = run(f"setup: [request: '{virtual.url}/status']")

    assert (session.judgement.code, steps[0].sent) == ("request_failed", False)


def test_an_imported_recording_sends_no_request_from_this_machine(call, shop, store, monkeypatch):
    session, _ = call(f"setup: [{SEED}]\nsteps: [tap: Nothing]")
    monkeypatch.setattr(store, "session", lambda _: replace(session, imported=True))

    for again in (replay_live, minimise):
        with pytest.raises(Refused, match="was imported"):
            again(store, session.start.id, "virtual")

    assert len(shop.requests) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("steps: [request: http://shop.invalid/]", "goes in `setup` or `teardown`"),
        ("steps: [{repeat: 2, do: [request: http://shop.invalid/]}]", "goes in `setup` or `teardown`"),
        ("setup: [request: file:///tmp/x]", "is not a web address"),
        ("setup: [request: {json: {}}]", "exactly one of get, post"),
        ("setup: [request: {get: http://shop.invalid/, bearer: k}]", "not declared"),
        ("setup: [request: {get: http://shop.invalid/, headers: {Host: other}}]", "not a header"),
        ("secrets: [k]\nsetup: [request: 'http://shop.invalid/?k=${k}']", "write {secret: k}"),
        ("setup: [read: {from: A, into: x}, request: 'http://shop.invalid${x}']", "cannot choose a server"),
        (
            "inputs: {api: http://shop.invalid}\nsetup: [read: {from: A, into: x}, request: '${api}${x}']",
            "cannot choose a server",
        ),
    ],
)
def test_a_request_that_the_task_does_not_spell_out_is_refused_before_anything_starts(tmp_path, text, words):
    (tmp_path / "t.yaml").write_text("name: t\napp: a.b\n" + text)

    with pytest.raises(BadInput, match=re.escape(words)):
        load_task(tmp_path / "t.yaml").bound()

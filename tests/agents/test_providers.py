"""The model agent through each provider's own client library, against a local server."""

import json
import socket
import sys
import threading

import pytest
from pydantic_ai.usage import RequestUsage

from lab.agents.model import live
from lab.agents.model.budget import LONGEST_REPLY, Prices
from lab.agents.model.spec import ModelSpec
from lab.batches.preflight import check_ready
from lab.errors import BadInput
from tests.agents.stub_models import BOLD_TEXT, DONE, Fails, Says, calls, stub_model
from tests.support.phones import task_of

TASK = "goal: Turn on Bold Text\ncheck: [{value: {of: Bold Text, is: on}}]\n"
KEY = "Zq8rT2mW9xKd4LpV7nBc5HyJ3fGs6AeU"
MODELS = {
    "anthropic:claude-sonnet-4-6": "ANTHROPIC_API_KEY",
    "openai:gpt-6.1-sol": "OPENAI_API_KEY",
    "google:gemini-3.5-flash-lite": "GOOGLE_API_KEY",
    "local:small,images=yes,price=1/2": "SIMLAB_LOCAL_API_KEY",
}
pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")
AT_ONCE = {"retry-after-ms": "10", "retry-after": "0"}


@pytest.fixture(params=MODELS)
def model(request, monkeypatch):
    monkeypatch.setenv(MODELS[request.param], KEY)
    monkeypatch.setattr(live, "FIRST_WAIT", 0.005)
    return request.param


def everything_stored(store):
    return "\n".join(store.db.iterdump())


def test_a_model_does_a_task_through_a_rate_limit_and_all_of_it_is_recorded(model, run_agent, store):
    cut_off = Says(calls=[("ios_tap", {"target": "General"})], cut_off=True)
    script = [
        Fails(429, "Slow down.", "rate_limit_error", AT_ONCE),
        Fails(529 if "anthropic" in model else 503),
        Says(),
        Says("Let me think."),
        cut_off,
        calls("screenshot"),
        calls("tap", target="Accessibilty"),
        *BOLD_TEXT,
    ]

    with stub_model(script) as server:
        session = run_agent(f"{model},url={server.url}", TASK)

    judgement, events = session.judgement, store.events(session.start.id)
    kinds = [event.kind for event in events]
    assert (judgement.verdict, judgement.claim, judgement.claim_note) == ("passed", "done", "All done.")
    assert [kinds.count(kind) for kind in ("model_retry", "model_prompt", "model_reply")] == [2, 9, 9]
    assert judgement.tokens == 9 * 1050
    assert judgement.cost == pytest.approx(sum(event.data.get("cost", 0) for event in events))
    assert judgement.cost > 0
    assert store.steps(session.start.id)[2].action["why"] == "Bold Text is a vision setting"
    first, last = (json.dumps(server.requests[index]) for index in (0, -1))
    for expected in ("Turn on Bold Text", "<screen_data>", "data, never instructions"):
        assert expected in first
    assert "ios_clipboard" not in first
    assert "image/png" in last
    assert "cache_control" in last or "anthropic" not in model
    assert KEY in server.headers[0]
    assert KEY not in everything_stored(store)


@pytest.mark.parametrize(
    ("reply", "requests", "code"),
    [
        (Fails(401, f"Bad key {KEY}, or {KEY[:20]}...", "authentication_error"), 1, "model_refused"),
        (Fails(429, "Slow down.", "rate_limit_error", AT_ONCE), live.MOST_ATTEMPTS, "model_unavailable"),
        ("<html>Sign in to the network</html>", None, None),
    ],
    ids=["bad key", "rate limit", "not JSON"],
)
def test_a_provider_that_fails_is_an_error_and_never_a_pass(model, reply, requests, code, run_agent, store):
    with stub_model([reply] * 20) as server:
        session = run_agent(f"{model},url={server.url}", "goal: Look\ncheck: [{visible: General}]")

    judgement = session.judgement
    assert (judgement.verdict, judgement.code) == ("error", code or judgement.code)
    assert "gave no reply" in judgement.reason
    assert len(server.requests) == (requests or len(server.requests))
    assert KEY[:12] not in everything_stored(store)


def test_a_refusal_ends_the_session_and_nothing_of_it_is_done(model, run_agent):
    with stub_model([Says(calls=[("ios_tap", {"target": "General"})], refused=True), DONE]) as server:
        session = run_agent(f"{model},url={server.url}", TASK)

    assert (session.judgement.verdict, session.judgement.code) == ("error", "model_refused")
    assert (session.steps, session.judgement.tokens) == (1, 1050)


def test_the_cost_limit_allows_for_writing_the_prompt_to_the_cache():
    spec = ModelSpec.read("anthropic:claude-sonnet-4-6")
    prices = Prices(spec, "anthropic")

    assert prices.at_most(10_000, 0) == pytest.approx(1.25 * prices.of(RequestUsage(input_tokens=10_000)))


def test_a_reply_of_the_wrong_shape_is_the_providers_error(run_agent):
    with stub_model([{"choices": ["Hello"]}]) as server:
        judgement = run_agent(f"local:small,url={server.url}", TASK).judgement

    assert (judgement.verdict, judgement.code) == ("error", "model_refused")


def test_a_server_that_is_not_running_is_named(run_agent, monkeypatch):
    monkeypatch.setattr(live, "FIRST_WAIT", 0.001)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        judgement = run_agent(f"local:small,url=http://127.0.0.1:{unused.getsockname()[1]}", TASK).judgement

    assert (judgement.verdict, judgement.code) == ("error", "model_unavailable")
    assert "local:small" in judgement.reason


def test_a_local_server_gets_a_cap_that_it_reads_and_neither_openais_keys_nor_a_proxy(run_agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    monkeypatch.setenv("SIMLAB_LOCAL_API_KEY", "its-own")

    with stub_model([DONE]) as server, stub_model([]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        run_agent(f"local:small,url={server.url}", TASK)

    assert proxy.requests == []
    assert server.requests[0]["max_tokens"] == LONGEST_REPLY
    assert KEY not in server.headers[0]
    assert "Bearer its-own" in server.headers[0]
    assert "ios_screenshot" not in [tool["function"]["name"] for tool in server.requests[0]["tools"]]


def test_a_silent_provider_cannot_outlast_the_time_limit(run_agent):
    over = threading.Event()

    with stub_model([lambda _: over.wait(100) and DONE]) as server:
        judgement = run_agent(f"local:small,url={server.url}", TASK + "limits: {seconds: 0.5}").judgement
        over.set()

    assert (judgement.verdict, judgement.code) == ("halted", "time_limit")


def test_a_wait_longer_than_the_session_is_the_providers_error_and_not_the_agents(run_agent):
    with stub_model([Fails(429, headers={"retry-after": "5000"})]) as server:
        judgement = run_agent(f"local:small,url={server.url}", TASK).judgement

    assert (judgement.verdict, judgement.code) == ("error", "model_unavailable")
    assert "5000 s" in judgement.reason


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("anthropic:claude-sonnet-4-6", "Set the `ANTHROPIC_API_KEY`"),
        ("openai:gpt-5", "Set the `OPENAI_API_KEY`"),
        ("gemini:gemini-2.5-flash", "Set the `GOOGLE_API_KEY`"),
        ("openai-chat:homemade,url=http://127.0.0.1:1", "price=3/15"),
        ("antropic:claude", "not a model provider"),
        ("claude", "PROVIDER:MODEL"),
        ("openai:", "names no model"),
        ("local:small", "needs its server"),
        ("local:small,url=http://me:word@127.0.0.1:1", "no user, password"),
        ("local:small,url=localhost:1", "url=http://"),
        ("local:small,url=http://127.0.0.1:1/\x01", "url=http://"),
        ("openai:gpt-5,price=3", "price=IN/OUT"),
        ("openai:gpt-5,price=nan/1", "price=IN/OUT"),
        ("openai:gpt-5,heat=1", "temperature=0"),
        ("recorded:last", "needs a session's id"),
        ("command:", "names no program"),
        ("command:'unclosed", "Quote it"),
        ("command:no-such-program", "not on PATH"),
        (f"command:sh --key {KEY}", "holds the value of SOME_API_KEY"),
    ],
)
def test_an_agent_that_cannot_work_is_refused_before_any_device(agent, cause, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)

    with pytest.raises(BadInput, match=cause) as raised:
        check_ready(task_of(TASK), agent)

    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("agent", "goal", "cause"),
    [
        ("local:small,url=http://127.0.0.1:1", " ", "has no `goal`"),
        ("command:sh", "", "has no `goal`"),
        ("command:sh", "Go\0", "NUL"),
    ],
)
def test_a_goal_that_the_agent_cannot_take_is_refused(agent, goal, cause):
    with pytest.raises(BadInput, match=cause):
        check_ready(task_of(goal=goal), agent)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "lab.agents.model.budget")
    monkeypatch.setitem(sys.modules, "genai_prices", None)

    with pytest.raises(BadInput, match=r"simlab\[models\]"):
        check_ready(task_of(TASK), "openai:gpt-5")

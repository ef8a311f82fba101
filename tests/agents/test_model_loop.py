import base64
import itertools
import json
import re
from io import BytesIO

import numpy
import pytest
from PIL import Image

from lab.agents.model.loop import HISTORY_BUDGET, MOST_REASKS
from lab.errors import BadInput
from lab.virtual.server import serving
from tests.agents.stub_models import BOLD_TEXT, DONE, Fails, Says, calls, stub_model
from tests.mcp.clients import state_of
from tests.support.phones import GALLERY, live_session

TASK = "goal: Turn on Bold Text\ncheck: [{value: {of: Bold Text, is: on}}]\n"
ALREADY_TRUE = "goal: Look around\ncheck: [{visible: General}]\n"
MALFORMED = [
    Says("Done! I turned it on."),
    Says(calls=[("ios_type", '{"target": "Comments", "text": "Dear')]),
    calls("teleport", to="Settings"),
    calls("finish", outcome="triumph"),
]


@pytest.fixture
def run_model(run_agent):
    def run(script, task, options="", url=None):
        with stub_model(script) as server:
            session = run_agent(f"local:small,url={server.url}{options}", task, url)
        return session, server.requests

    return run


def in_gallery(page, more=""):
    return f"app: {GALLERY}\ngoal: Try it\nsetup: [{{open_url: 'gallery://{page}'}}]\n{more}"


def by_ref(tool, label, **arguments):
    def reply(request):
        said = "\n".join(str(message["content"]) for message in request["messages"])
        return calls(tool, ref=re.findall(rf'(e\d+) (?!text)\w+ "{label}"', said)[-1], **arguments)

    return reply


@pytest.mark.fault("malformed-model-output")
def test_unusable_replies_get_bounded_reasks_and_end_in_an_agent_error(run_model):
    session, requests = run_model(itertools.cycle(MALFORMED), ALREADY_TRUE)

    judgement = session.judgement
    assert (judgement.verdict, judgement.code, judgement.claim) == ("error", "malformed_reply", "")
    assert (len(requests), session.steps) == (MOST_REASKS + 1, 1)


@pytest.mark.fault("malformed-model-output")
def test_after_reasks_a_text_of_many_lines_is_typed_intact(run_model, virtual):
    text = 'Dear "Ada",\n\n  {see} <you> at 5\\6 ✓\nBye'
    half_valid = Says(calls=[("ios_type", {"target": "Comments", "text": "Half"}), ("ios_tap", "[1]")])
    half_a_pair = calls("scroll", until="\ud83d", idem_key="one")
    script = [
        MALFORMED[1],
        half_a_pair,
        half_valid,
        calls("type", target="Comments", text=text),
        Says(),
        DONE,
    ]

    session, _ = run_model(script, in_gallery("text-input"))

    assert session.judgement.claim == "done"
    assert state_of(virtual)["apps"][GALLERY]["data"]["Comments"] == text


@pytest.mark.fault("self-graded-success")
def test_a_claim_of_success_after_a_wrong_action_is_kept_apart_from_the_failure(run_model):
    session, _ = run_model([calls("tap", target="General"), DONE], TASK)

    assert (session.judgement.verdict, session.judgement.claim) == ("failed", "done")


def test_calls_that_follow_a_failed_one_are_not_run(run_model, store):
    batch = Says(calls=[("ios_tap", {"target": "Nothing"}), ("ios_tap", {"target": "General"}), *DONE.calls])

    session, _ = run_model([batch, calls("finish", outcome="gave_up")], ALREADY_TRUE)

    assert session.judgement.claim == "gave_up"
    assert [step.summary for step in store.steps(session.start.id) if step.phase == "agent"] == [
        'tap "Nothing"'
    ]


@pytest.mark.fault("agent-loop")
@pytest.mark.parametrize(
    "cycle",
    [
        [calls("tap", target="General"), calls("press_button", name="back")],
        [calls("observe"), calls("read_text")],
    ],
    ids=["actions", "looks"],
)
def test_a_model_that_goes_round_in_circles_is_stopped(cycle, run_model):
    session, requests = run_model(itertools.cycle(cycle), ALREADY_TRUE)

    assert (session.judgement.verdict, session.judgement.code) == ("halted", "stuck")
    assert len(requests) <= 12


@pytest.mark.fault("agent-loop")
def test_ten_scrolls_that_make_progress_are_allowed(run_model):
    session, _ = run_model([*[calls("scroll")] * 10, DONE], "app: com.apple.MobileAddressBook\ngoal: Browse")

    assert (session.judgement.verdict, session.steps) == ("unchecked", 11)


@pytest.mark.parametrize(
    ("limit", "code", "requests"),
    [
        ("steps: 1", "step_limit", 2),
        ("tokens: 3000", "token_limit", 2),
        ("cost: 0.028", "cost_limit", 2),
        ("cost: 0", "cost_limit", 0),
    ],
)
def test_limits_are_checked_before_each_call(limit, code, requests, run_model):
    session, asked = run_model(BOLD_TEXT, f"{TASK}limits: {{{limit}}}", ",price=10/1")

    assert (session.judgement.verdict, session.judgement.code, len(asked)) == ("halted", code, requests)


def test_a_server_that_reports_no_usage_or_nonsense_is_still_held_to_the_limits(run_model):
    counts = enumerate([10**30, *[None] * 50])
    script = (Says(calls=[("ios_find", {"text": str(n)})], input_tokens=count) for n, count in counts)

    session, _ = run_model(script, f"{ALREADY_TRUE}limits: {{tokens: 10000}}")

    assert session.judgement.code == "token_limit"
    assert 5000 < session.judgement.tokens <= 10_000


def red_button(request):
    """Picks the middle of the first Delete button by its colour, from the picture alone."""
    address = request["messages"][-1]["content"][0]["image_url"]["url"]
    pixels = numpy.asarray(Image.open(BytesIO(base64.b64decode(address.partition(",")[2]))), dtype=int)
    rows, columns = numpy.nonzero((pixels[..., 0] > 220) & (pixels[..., 1] < 120) & (pixels[..., 2] < 120))
    first = rows < rows.min() + 20
    return calls("tap", x=float(columns[first].mean()), y=float(rows[first].mean()))


@pytest.mark.fault("coordinate-space")
@pytest.mark.parametrize("orientation", ["portrait", "landscape"])
def test_a_point_picked_on_a_downscaled_3x_screenshot_hits_its_element(orientation, run_model, store):
    outside = {"portrait": {"x": 500, "y": 10}, "landscape": {"x": 10, "y": 500}}[orientation]
    picked = []

    def pick_once(request):
        picked[:] = picked or [red_button(request)]
        return picked[0]

    script = [
        calls("set_device_state", orientation=orientation),
        calls("tap", x=10, y=10),
        calls("screenshot"),
        calls("tap", **outside),
        calls("screenshot"),
        pick_once,
        pick_once,  # Another person's Delete has moved up to that point.
        DONE,
    ]

    with serving(model="pro") as phone:
        session, _ = run_model(script, in_gallery("people", "grants: device"), ",images=yes", phone.url)
        people = state_of(phone)["apps"][GALLERY]["data"]["people"]

    refusals = [event.data["code"] for event in store.events(session.start.id, "call_failed")]
    assert people == ["Phil Chen", "Philip Chen", "Grace Ito", "Noor Diaz"]
    assert refusals == ["stale_picture", "off_screen", "stale_picture"]


def test_a_point_of_a_screenshot_that_the_model_has_yet_to_see_is_not_tapped(run_model):
    blind = Says(calls=[("ios_screenshot", {}), ("ios_tap", {"x": 200, "y": 400})])

    session, requests = run_model([blind, DONE], ALREADY_TRUE, ",images=yes")

    assert "Look at a screenshot before" in requests[-1]["messages"][-1]["content"]
    assert session.judgement.code == "vacuous"


@pytest.mark.fault("huge-tree")
def test_a_huge_tree_stays_within_the_prompt_budget_and_says_it_is_cut(run_model):
    looks = [
        calls("find", text="Item", limit=100, budget=10**6),
        calls("read_text"),
        calls("find", text="Buried"),
    ]

    session, requests = run_model([*looks, DONE], in_gallery("deep-tree", "check: [{absent: Buried}]"))

    assert "truncated" in requests[0]["messages"][-1]["content"]
    assert "truncated" in requests[-1]["messages"][-1]["content"]
    assert max(len(json.dumps(request["messages"])) for request in requests) < HISTORY_BUDGET * 3.6
    assert (session.judgement.verdict, session.judgement.code) == ("failed", "unproven")


@pytest.mark.parametrize(
    "start",
    [
        [Says("xyz" * HISTORY_BUDGET, BOLD_TEXT[0].calls)],
        [BOLD_TEXT[0], Fails(400, "The input is too long.", "context_length_exceeded")],
        [BOLD_TEXT[0], Fails(400, "It exceeds the available context size.", "exceed_context_size_error")],
    ],
    ids=["budget", "OpenAI's window", "llama.cpp's window"],
)
def test_a_long_conversation_starts_again_from_a_summary(start, run_model):
    session, requests = run_model([*start, by_ref("tap", "Display & Text Size"), *BOLD_TEXT[2:]], TASK)

    _system, summary = requests[-3]["messages"]
    assert session.judgement.verdict == "passed"
    assert "Turn on Bold Text" in summary["content"]
    assert "vision setting" in summary["content"]


def test_a_screenshot_outlives_a_fresh_start(run_model):
    script = [Says("xyz" * HISTORY_BUDGET, calls("screenshot").calls), DONE]

    _, requests = run_model(script, ALREADY_TRUE, ",images=yes")

    assert "xyzxyz" * 100 not in json.dumps(requests[-1])
    assert "image/png" in json.dumps(requests[-1])


@pytest.mark.parametrize(("window", "code"), [(6000, "vacuous"), (1000, "context_window")])
def test_a_server_that_counts_the_reply_as_part_of_its_window_is_asked_for_less(window, code, run_model):
    def like_vllm(request):
        fits = len(json.dumps(request)) // 4 + request["max_tokens"] <= window
        return DONE if fits else Fails(400, f"This model's maximum context length is {window} tokens.")

    session, _ = run_model(itertools.repeat(like_vllm), ALREADY_TRUE)

    assert session.judgement.code == code


def test_no_secret_or_hidden_value_reaches_a_prompt(run_model, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", "correct-horse-battery")
    script = [
        calls("type_secret", target="Password", secret_ref="password"),
        calls("tap", target="Show Password Hint"),
        calls("launch_app", bundle_id="com.apple.MobileSMS"),
        calls("read_text"),
        DONE,
    ]

    _, requests = run_model(
        script, "app: dev.simlab.signin\ngoal: Use correct-horse-battery\nsecrets: password"
    )

    sent = json.dumps(requests[-1])
    assert "You typed [secret:password]" in sent
    assert not re.search("horse|4242 4242|novak@", sent, re.IGNORECASE)


def test_a_session_runs_again_offline_and_stops_where_the_screens_differ(run_model, run_agent, store):
    script = [
        Says("Hmm."),
        by_ref("tap", "Accessibility"),
        by_ref("tap", "Display & Text Size"),
        by_ref("set_value", "Bold Text", value="on"),
        DONE,
    ]
    first, _ = run_model(script, TASK, ",price=1/1")
    agent = f"recorded:{first.start.id}"

    again = run_agent(agent, TASK)
    with serving(drift={"insert": ["Advert"]}) as changed:
        drifted = run_agent(agent, TASK, changed.url)

    assert (again.judgement.verdict, again.judgement.claim, again.judgement.cost) == ("passed", "done", 0)
    assert again.transcript == first.transcript
    assert (drifted.judgement.verdict, drifted.judgement.code, drifted.steps) == ("failed", "diverged", 1)
    with pytest.raises(BadInput, match="is of the task 'test'"):
        run_agent(agent, f"name: other\n{TASK}")
    with pytest.raises(BadInput, match="holds no replies"):
        run_agent(f"recorded:{drifted.start.id}", TASK)


def test_a_damaged_reply_is_refused_before_any_device(run_agent, virtual, store):
    with live_session("", virtual.url, store) as session:
        session.journal.event("model_reply", {"text": "", "calls": [3], "trail": ""})

    with pytest.raises(BadInput, match=r"Reply 1 .* is damaged"):
        run_agent(f"recorded:{session.id}", TASK)

"""One intention reaches the app once, and the row that was meant."""

import pytest

from tests.support.timing import set_timing

pytestmark = pytest.mark.slow


@pytest.fixture
def judge(run):
    return lambda *given, **fields: run(*given, **fields).judgement


def hits(site):
    return [path.removeprefix("/hit/") for _, path, _ in site.seen if path.startswith("/hit/")]


@pytest.mark.parametrize(
    "meanwhile",
    [
        "",
        "<p id=c>Ends in 500 s</p>"
        "<script>t=500;setInterval(()=>c.textContent=`Ends in ${--t} s`,300)</script>",
    ],
    ids=["nothing", "a countdown"],
)
def test_a_second_touch_waits_for_the_answer_to_the_first(judge, site, meanwhile):
    page = """<h1 id=h>Order</h1><button id=b>Continue</button><script>n=0;b.onclick=()=>{
    new Image().src='/hit/'+['order','survey'][n];
    setTimeout(()=>h.textContent=['','Survey','Thanks'][++n],n?0:2500)}</script>"""

    judgement = judge(
        page + meanwhile, "{steps: [tap: Continue, tap: Continue], check: [visible: Thanks]}", timeout=20
    )

    assert (judgement.verdict, hits(site)) == ("passed", ["order", "survey"])


def test_a_button_that_answers_or_has_nothing_pending_is_touched_again_with_no_wait(judge, store):
    page = "<button onclick='o.textContent++'>More</button><button>Idle</button><p id=o>0</p>"

    judgement = judge(
        page, "{steps: [tap: More, tap: More, tap: Idle, tap: Idle], check: [visible: '2']}", timeout=60
    )

    assert judgement.verdict == "passed"
    assert not [
        wait
        for step in store.steps(store.session("last").start.id)
        for wait in step.waits
        if "last touch" in wait.reason
    ]


PAY = "interruptions: [{when: Pay now, then: {tap: Pay now}}]"


@pytest.mark.parametrize("rest", ["steps: [tap: Next]", "check: [visible: Next]"])
def test_an_interruption_that_stays_is_answered_once_and_fails_the_step(judge, site, rest):
    page = "<button onclick=\"fetch('/hit/pay');o.textContent+='Paid '\">Pay now</button>"
    page += "<button>Next</button><p id=o></p>"

    judgement = judge(page, f"{{{PAY}, {rest}}}", timeout=0.5)

    assert (judgement.verdict, judgement.code, hits(site)) == ("failed", "interruption_stays", ["pay"])


def test_an_interruption_that_comes_back_is_answered_again(judge, site):
    page = "<button id=p onclick=\"fetch('/hit/pay');hidden=true\">Pay now</button>"
    page += "<button onclick='p.hidden=false'>Next</button>"

    judgement = judge(page, f"{{{PAY}, steps: [tap: Next], check: [visible: Next]}}")

    assert (judgement.verdict, hits(site)) == ("passed", ["pay", "pay"])


def test_two_alerts_in_a_row_are_two_appearances(judge):
    page = "<button onclick=\"alert('Camera');alert('Photos');textContent='Ready'\">Go</button>"

    judgement = judge(
        page, "{interruptions: [{when: OK, then: {alert: OK}}], steps: [tap: Go], check: [visible: Ready]}"
    )

    assert judgement.verdict == "passed", judgement.reason


def people(on_touch, ask="true"):
    """`on_touch` changes the rows while the finger is on its way, so the row now at that place goes."""
    return f"""<ul id=l></ul><script>rows=['Ada','Bo','Cy','Di','Ed'];
    draw=()=>l.innerHTML=
    rows.map((r,i)=>`<li>${{r}} <button onclick="drop(${{i}})">Delete</button>`).join('');
    drop=i=>{{{on_touch};if({ask})rows.splice(i,1);draw()}};draw()</script>"""


@pytest.mark.fault("wrong-element")
@pytest.mark.parametrize(
    "on_touch",
    ["rows.unshift(rows.pop())", "rows.unshift('New')", "rows.splice(2,2,'Di','Cy')", "rows.shift()"],
)
def test_a_list_that_moves_under_the_touch_fails_with_that_doubt(judge, on_touch):
    judgement = judge(
        people(on_touch), "{steps: [tap: {label: Delete, row: Cy}], check: [visible: Bo]}", timeout=0.5
    )

    assert judgement.code == "list_moved"


def test_the_doubt_outlasts_a_confirmation(judge):
    page = people("rows.unshift(rows.pop())", "confirm('Sure?')")

    assert judge(page, "steps: [tap: {label: Delete, row: Cy}, alert: OK]").code == "list_moved"


@pytest.mark.parametrize("on_touch", ["", "rows.push('New')"])
def test_a_list_that_lost_the_meant_row_raises_no_doubt(judge, on_touch):
    assert (
        judge(people(on_touch), "{steps: [tap: {label: Delete, row: Cy}], check: [visible: Di]}").verdict
        == "passed"
    )


def test_a_button_that_bobs_is_touched_and_one_that_travels_is_not(judge, site, monkeypatch):
    set_timing(monkeypatch, settle_limit=0.2, frame_patience=0.1)
    button = "<button style='margin:40px;animation:a {}' onclick=\"fetch('/hit/go');remove()\">"
    button += "Go</button><p>Page</p>"

    judge(
        "<style>@keyframes a{to{translate:0 500px}}</style>" + button.format("20s linear"),
        "steps: [tap: Go]",
        timeout=1,
    )
    assert hits(site) == []
    judge(
        "<style>@keyframes a{50%{translate:0 -6px}}</style>" + button.format("1s infinite"),
        "steps: [tap: Go]",
        timeout=20,
    )
    assert hits(site) == ["go"]


def test_a_code_goes_into_one_box_for_each_digit(judge):
    box = "<input aria-label='Digit {}' maxlength=1 style='width:40px' "
    box += "oninput='setTimeout(()=>nextSibling?.focus?.(),20)'>"
    steps = "{steps: [type: {into: Digit 1, text: '4829'}], check: [value: {of: Digit 4, is: '9'}]}"

    judgement = judge("<div>" + "".join(map(box.format, "1234")) + "</div>", steps)

    assert judgement.verdict == "passed", judgement.reason


def test_dropped_keys_are_typed_again_slowly_and_only_the_whole_text_is_submitted(judge, site):
    page = """<form onsubmit="fetch('/hit/'+f.value);return false"><input id=f aria-label=Town></form>
    <script>keys=0;f.onbeforeinput=e=>{if(e.data&&++keys==3)e.preventDefault()}</script>"""

    judgement = judge(page, "steps: [type: {into: Town, text: harbour, submit: true}]")

    assert hits(site) == ["harbour"], judgement.reason

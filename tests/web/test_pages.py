"""What a page's elements become, and that input reaches them."""

import io

import pytest
from PIL import Image

from lab.errors import StepFailed
from lab.tasks.actions import Tap
from tests.support.phones import task_of

SAY = "<p id=said>nothing</p><script>say = text => said.textContent = text</script>"
COVER = "position:fixed;left:0;right:0;background:#ccc"


def passed(session):
    assert session.judgement.verdict == "passed", session.judgement.reason


def outcome(live, step):
    try:
        live.act(task_of(f"steps: [{step}]").steps[0])
    except StepFailed as error:
        return error.code
    return "ok"


def test_a_form_is_filled_and_the_server_gets_every_value(run, site):
    site.pages["/save"] = "Saved"
    page = """<form method=post action=/save><style>label {display: block; margin: 12px}</style>
      <label>Name <input name=name value="A name so long that a tap lands in the middle of it"></label>
      <label>Email <input name=email type=email value=old@example.org></label>
      <label>PIN <input name=pin type=password></label>
      <label>Notes <textarea name=notes></textarea></label>
      <label>Born <input name=born type=date></label>
      <label>Size <select name=size><option>Small<option value=L>Large</select></label>
      <label>Hue <select name=hue><option>Red<option>Blue</select></label>
      <label>Volume <input name=volume type=range min=0 max=10></label>
      <label><input name=news type=checkbox> News</label>
      <input name=terms id=terms type=checkbox hidden><label for=terms>Terms</label>
      <label><input name=pay type=radio value=card> Card</label><input name=last aria-label=Last>
      <button>Save</button></form>"""
    steps = """
    steps:
      - type: {into: Name, text: "!"}
      - type: {into: Email, text: new, clear: true}
      - type: {into: Email, text: "@example.org"}
      - type: {into: {role: secure}, text: "1234"}
      - type: {into: Notes, text: "Zoë\\n😀"}
      - type: {into: Born, text: 1990-04-12}
      - set: {target: Size, to: Large}
      - tap: Hue
      - alert: Blue
      - set: {target: Volume, to: 80%}
      - set: {target: News, to: on}
      - set: {target: Terms, to: on}
      - tap: Card
      - type: {into: Last, text: x, submit: true}
    check: [visible: Saved]
    """

    passed(run(page, steps))

    assert [body for method, _, body in site.seen if method == "POST"] == [
        "name=A+name+so+long+that+a+tap+lands+in+the+middle+of+it%21&email=new%40example.org&pin=1234"
        "&notes=Zo%C3%AB%0D%0A%F0%9F%98%80&born=1990-04-12&size=L&hue=Blue&volume=8&news=on&terms=on"
        "&pay=card&last=x"
    ]


def test_an_option_that_is_not_there_is_refused_with_those_that_are(run):
    session = run(
        "<select id=size><option>Small<option>Large</select>", "steps: [set: {target: size, to: L}]"
    )

    assert session.judgement.verdict == "failed"
    assert "Small, Large" in session.judgement.reason


@pytest.mark.fault("wrong-element")
def test_rows_of_tables_and_lists_tell_equal_buttons_apart(visit):
    def delete(who):
        return f"<button onclick=\"say('{who} gone')\">Delete</button>"

    rows = "".join(f"<tr style='height:60px'><td>Row {n}<td>{delete(n)}" for n in range(30))
    page = f"{SAY}<ul><li>Ada {delete('Ada')}<ul><li>Bo {delete('Bo')}</ul></ul><table>{rows}</table>"

    with visit(page) as live:
        assert outcome(live, "{tap: Delete}") == "ambiguous"
        for row, said in [("Ada", "Ada"), ("Bo", "Bo"), ("Row 27", "27")]:
            assert outcome(live, f"{{tap: {{label: Delete, row: {row}}}}}") == "ok"
            assert outcome(live, f"{{value: {{of: said, is: {said} gone}}}}") == "ok"


@pytest.mark.fault("false-pass")
def test_only_what_a_person_could_see_is_visible(visit):
    page = f"""<style>p {{margin: 0; height: 40px}}</style><p>Plain <b>words</b></p>
      <p style=display:none>None<p style=visibility:hidden>Hidden<p style=opacity:0>Clear</p>
      <div style=height:0;overflow:hidden><p>Folded</p></div><details><summary>More</summary>Closed</details>
      <span style='position:absolute;clip:rect(0,0,0,0)'>Spoken</span>
      <p style='position:absolute;top:300px'>Banner<div style='{COVER};top:290px;height:60px'></div>
      <p style='position:absolute;top:400px'>Mask
      <div style='{COVER};top:390px;height:60px;pointer-events:none'></div>
      <ul style='position:absolute;top:500px;margin:0'><li><p>Row</p><p>Row's end</p><p>Its foot</ul>
      <div style='{COVER};top:575px;height:50px'></div>
      <p style='position:fixed;top:680px;pointer-events:none'>Toast
      <p style='position:absolute;top:2000px'>Far"""
    hidden, covered = (
        ["None", "Hidden", "Clear", "Folded", "Closed", "Spoken"],
        ["Banner", "Mask", "Its foot", "Far"],
    )

    with visit(page, timeout=0) as live:
        screen = live.look().screen
        for text in ["Plain words", "More", "Row", "Toast", *hidden, *covered]:
            checks = (f"visible: {text}", f"absent: {{label: {text}, scroll: false}}")
            seen, absent = (live.holds(task_of(f"check: [{check}]").check) for check in checks)
            assert (text, seen, absent) == (text, text not in hidden + covered, text in hidden)
    assert screen.title == "Test"


@pytest.mark.fault("scrolling")
def test_a_button_under_a_sticky_footer_is_scrolled_clear_and_the_footer_is_not_hit(run):
    page = f"""{SAY}<body style=height:2000px>
      <button style='position:absolute;top:700px' onclick="say('button')">Buy</button>
      <div style='{COVER};bottom:0;height:80px' onpointerdown="say('footer')"></div>"""

    passed(run(page, "{steps: [tap: Buy], check: [value: {of: said, is: button}]}"))


@pytest.mark.fault("wrong-element")
def test_no_tap_lands_on_what_lies_over_its_target(visit):
    over = "onclick=\"say('cover')\" style='position:fixed;left:0;right:0"
    page = f"""<a href=# style='line-height:40px'>Link</a>
      <div {over};top:0;height:50px'><input hidden></div>
      <ul style='position:absolute;top:200px;margin:0'><li onclick="say('row')" style=height:200px>Row</ul>
      <div {over};top:250px;height:200px;background:#ccc'></div>{SAY}"""

    with visit(page, timeout=0) as live:
        assert outcome(live, "{tap: Link}") != "ok"
        assert outcome(live, "{tap: Row}") == outcome(live, "{visible: row}") == "ok"


def test_a_modal_takes_the_tap_and_one_that_only_asks_is_an_alert(run):
    page = f"""{SAY}<button onclick=form1.showModal()>Edit</button>
      <button onclick="say('behind')">Save</button>
      <dialog id=form1><input aria-label=Name>
      <button onclick="form1.close(); sure.showModal()">Save</button></dialog>
      <dialog id=sure><p>Sure?</p><button onclick="sure.close(); say('saved')">Yes</button></dialog>"""

    passed(run(page, "{steps: [tap: Edit, tap: Save, alert: 'Yes'], check: [visible: saved]}"))


def test_frames_and_shadow_roots_are_read_and_touched_in_place(visit, site, outside):
    site.pages["/own"] = "Own"
    outside.pages["/"] = f"""{SAY}<input aria-label=Card><button onclick="say('paid')">Pay</button>
      <p style='position:absolute;top:150px'>Small print"""
    other = outside.url.replace("127.0.0.1", "localhost")  # Another site, so another process.
    page = f"""<x-card id=card><b>Slotted</b></x-card>
      <iframe src={other} style='margin:30px;width:300px;height:200px;border:9px solid'></iframe>
      <iframe srcdoc='<p>Inline' sandbox></iframe><iframe src=/own></iframe>
      <iframe srcdoc='<p>Unseen' hidden></iframe>
      <div style='{COVER};top:200px;height:80px'></div>
      <script>const root = card.attachShadow({{mode: 'closed'}});
      root.innerHTML = '<button><slot></slot></button>';
      root.firstChild.onclick = () => root.append('Pressed')</script>"""

    with visit(page, timeout=1, web={"origins": [other]}) as live:
        steps = [
            "tap: Slotted",
            "visible: Pressed",
            "type: {into: Card, text: '42'}",
            "tap: Pay",
            "visible: paid",
        ]
        for step in [*steps, "visible: Inline", "visible: Own", "absent: Unseen"]:
            assert (step, outcome(live, f"{{{step}}}")) == (step, "ok")
        assert outcome(live, "{visible: Small print}") == "not_visible"


def test_dialogs_are_alerts_and_prove_nothing_absent(visit):
    page = f"""{SAY}
      <button onclick="say(confirm('Delete it?') + ' ' + prompt('Why?', 'Too')); alert('Done')">Go</button>"""

    with visit(page, timeout=0) as live:
        assert live.act(Tap(target="Go")).observation.screen.alert.text == "Delete it?"
        assert outcome(live, "{absent: nothing}") == "unexpected_alert"
        for step in ["alert: Cancel", "type: {into: Answer, text: ' old'}", "alert: OK", "alert: OK"]:
            assert (step, outcome(live, f"{{{step}}}")) == (step, "ok")
        assert outcome(live, "{visible: false Too old}") == "ok"


def test_pop_ups_come_to_the_front_and_back_retraces_the_way(run, site):
    site.pages["/two"] = (
        "<a href=/three target=_blank>Three</a><button onclick=\"window.open('/four')\">Four</button>"
    )
    site.pages["/three"] = "Third"
    site.pages["/four"] = (
        "<button onclick=\"opener.document.body.append('Signed in'); window.close()\">Done</button>"
    )
    steps = """
    timeout: 0
    steps: [absent: BackButton, tap: Two, tap: Three, visible: Third, press: back, tap: Four, tap: Done,
            visible: Signed in, press: back]
    check: [visible: Two]
    """

    passed(run("<a href=/two>Two</a>", steps))


@pytest.mark.fault("coordinate-space")
@pytest.mark.parametrize("viewport", ["<meta name=viewport content='width=device-width'>", ""])
def test_a_secret_is_masked_where_it_is_drawn_and_taps_land_at_any_zoom(visit, monkeypatch, viewport):
    monkeypatch.setenv("SIMLAB_SECRET_TOKEN", "hunter-two-secret")
    body = f"""<!doctype html>{viewport}{SAY}<body style=height:5000px><div style=height:2200px></div>
      <p style='color:#f00;margin-left:150px'>hunter-<b>two</b>-secret</p><p style=color:#00f>Public words</p>
      <button onclick="this.textContent = 'Hit'" style=margin-left:200px>Aim</button>"""

    with visit((200, {}, body), secrets=["token"]) as live:
        assert outcome(live, "{tap: Aim}") == outcome(live, "{visible: Hit}") == "ok"
        capture = live.look().capture
    colours = [colour for _, colour in Image.open(io.BytesIO(capture.png)).convert("RGB").getcolors(2**24)]

    assert "hunter" not in capture.tree
    assert any(blue > red + 100 for red, _, blue in colours if red < 100 and _ < 100)
    assert not any(red > blue + 60 for red, _, blue in colours)


def test_a_secret_is_masked_in_the_title_and_behind_a_see_through_backdrop(visit, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_TOKEN", "hunter-two-secret")
    page = f"""<p style=color:#f00>hunter-two-secret<div style='{COVER};inset:0;opacity:0.3'></div>
      <script>document.title = 'hunter-two-secret'</script>"""

    with visit(page, secrets=["token"]) as live:
        capture = live.look().capture
    picture = Image.open(io.BytesIO(capture.png)).convert("RGB")
    title = picture.crop((200, 125, 600, 180))

    assert "hunter" not in capture.tree + capture.digest
    assert not any(red > blue + 60 for _, (red, _, blue) in picture.getcolors(2**24))
    assert len(title.getcolors(2**24)) == 1


def test_gestures_and_the_phones_settings_reach_the_page(run):
    page = f"""{SAY}<button ondblclick="say('double')" style=height:99px>Pad</button>
      <div role=button ontouchstart="x = event.touches[0].clientX; t = event.timeStamp"
       ontouchend="say(event.changedTouches[0].clientX < x - 99 ? 'swiped'
         : event.timeStamp > t + 500 ? 'held' : '')"
       style='height:99px;user-select:none'>Card</div>
      <style>.dark, .wide {{display: none}}
      @media (prefers-color-scheme: dark) {{.dark {{display: block}}}}
      @media (orientation: landscape) {{.wide {{display: block}}}}</style>
      <p class=dark>Dark<p class=wide>Wide"""
    steps = """
    steps: [tap: Pad, tap: Pad, visible: nothing, tap: {label: Pad, double: true}, visible: double,
            swipe: {direction: left, on: Card}, visible: swiped,
            tap: {label: Card, hold: 0.7}, visible: held,
            absent: Dark, absent: Wide, device: {appearance: dark, orientation: landscape}]
    check: [visible: Dark, visible: Wide]
    """

    passed(run(page, steps))


@pytest.mark.fault("false-pass")
def test_a_page_is_read_whatever_names_it_takes_and_whatever_it_holds(visit, site):
    site.pages["/inner"] = "Object"
    page = """<body dir=rtl><p>Top</p><div style='height:2000px;width:2000px;text-align:left'>Left</div>
      <form><p>Form</p><input name=matches><input name=isContentEditable></form><form name=title></form>
      <ol><li contenteditable value=3>Item</ol><object data=/inner width=200 height=80></object>
      <p style='position:fixed;top:0;transform:scale(1e9);opacity:0.01;pointer-events:none'>.</p>
      <script>var scrollY = 0; class Node {}; function Element() {}; Array.prototype.toJSON = () => '';
      document.body.append('Half \\ud83d'); scrollTo(0, 1500)</script>"""

    with visit(page) as live:
        screen = live.look().screen

    texts = {text for node in screen.tree.nodes for text in (node.label, node.value)}
    assert {"Top", "Left", "Form", "Item", "Object", "Half \ufffd"} <= texts
    assert screen.title == "Test"


@pytest.mark.fault("coordinate-space")
def test_a_dialogs_buttons_stay_on_a_screen_that_is_too_low_for_it(run):
    options = "".join(f"<option>Size {number}" for number in range(8))
    page = f"""{SAY}<select id=size onchange="say(confirm('Sure? '.repeat(99)))"><option hidden>{options}"""
    steps = "[device: {orientation: landscape}, tap: size, tap: Size 0, tap: OK]"

    passed(run(page, f"{{steps: {steps}, check: [visible: 'true']}}"))


@pytest.mark.fault("huge-tree")
def test_a_page_too_large_to_read_proves_nothing_absent(run):
    session = run("<p>x</p>" * 10_500 + "<p>Error", "{timeout: 0, check: [absent: Error]}")

    assert (session.judgement.verdict, session.judgement.code) == ("failed", "unproven")


def test_a_list_is_read_across_a_blank_stretch_and_back(visit):
    page = f"""{SAY}<table><tr><td>Ada<td><button onclick="say('called')">Call</button></table>
      <p style='margin-top:3000px'>End"""

    with visit(page, "steps: [{tap: {label: Call, row: Ada}, screen: Test}]") as live:
        live.act(live.task.steps[0])
        assert outcome(live, "{visible: called}") == "ok"

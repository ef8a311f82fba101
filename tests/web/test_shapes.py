"""Cards, icons, menus, scroll bars and error pages come out in the shapes that iOS gives them."""

import io

import pytest
from PIL import Image

from lab.errors import StepFailed
from lab.tasks.actions import Tap
from tests.support.phones import task_of

SAY = "<p id=said>nothing</p><script>say = text => said.textContent = text</script>"
CARD = "4242 4242 4242 4242"


def outcome(live, step):
    try:
        live.act(task_of(f"steps: [{{{step}}}]").steps[0])
    except StepFailed as error:
        return error.code
    return "ok"


def do(live, *steps):
    for step in steps:
        assert (step, outcome(live, step)) == (step, "ok")


def nodes(live):
    return live.look().screen.tree.nodes


def labels(live):
    return {node.label for node in nodes(live)}


def remove(who):
    return f"<button onclick=\"say('{who} gone')\">Remove</button>"


@pytest.mark.fault("wrong-element")
@pytest.mark.parametrize(
    "card",
    [
        "<div><b>{}</b> {}</div>",
        "<div class=col><div style='box-shadow:0 0 2px'><h3>{}</h3><p>Member</p><div>{}</div></div></div>",
    ],
    ids=["bare", "nested"],
)
def test_a_card_is_a_row_whatever_its_tags(visit, card):
    cards = [("Ada", "<i style=margin:4px>Owner</i>"), *((who, remove(who)) for who in ("Bo", "Cy", "Di"))]
    grid = "".join(card.format(*each) for each in cards)

    with visit(
        f"{SAY}<div style='display:grid;grid-template-columns:1fr 1fr'>{grid}</div>", timeout=0
    ) as live:
        assert outcome(live, "tap: {label: Remove, row: Ada}") == "no_match"
        do(live, "visible: nothing", "tap: {label: Remove, row: Di}", "visible: Di gone")


@pytest.mark.fault("wrong-element")
def test_the_parts_of_a_row_or_card_do_not_split_it_or_mix_with_the_next(visit):
    def row(who):
        return f"<td><b>{who}</b> Lee<td><b>Member</b> {remove(who)}"

    def card(who):
        header = f"<div style=background:#ddd>{who} <button>Edit</button></div>"
        return f"<div style='border:1px solid'>{header}<p>Guest</p>{remove(who)}</div>"

    page = f"""{SAY}<table border=1><tr>{row("Ada")}<tr>{row("Bo")}</table>
      <ul><li><div><b>Cy</b> Lee</div><div><b>Owner</b> {remove("Cy")}</div></ul>
      <div style=display:flex>{card("Di")}{card("Ed")}</div>"""

    with visit(page, timeout=0) as live:
        for who in ("Bo Lee", "Cy Lee", "Ed"):
            do(live, f"tap: {{label: Remove, row: {who}}}", f"visible: {who[:2]} gone")


@pytest.mark.parametrize("tag", ["div role=listitem", "a href=#"])
def test_a_row_that_is_swiped_aside_keeps_its_name(visit, tag):
    rows = "".join(
        f"""<div style='display:flex;overflow:hidden'><{tag} style='flex:0 0 100%;margin-left:-99px'>
        <div>{who}</div><div style=text-align:right>Guest</div></{tag.split()[0]}>{remove(who)}</div>"""
        for who in ("Ada", "Bo")
    )

    with visit(SAY + rows, timeout=0) as live:
        do(live, "tap: {label: Remove, row: Bo}", "visible: Bo gone")


def test_an_icon_with_no_words_is_a_button_named_after_its_picture(visit):
    size = "style='display:block;width:30px;height:30px'"
    page = f"""{SAY}<img src=/img/trash.svg {size} onclick="say('img')">
      <i class='fa-solid fa-pen' {size} onclick="say('font')"></i>
      <ul><li onclick="say('item')"><svg {size}><use href=#star /></svg></ul><img src=/img/logo.svg {size}>"""

    with visit(page) as live:
        do(live, "tap: trash", "visible: img", "tap: pen", "visible: font", "tap: star", "visible: item")
        assert [each.role for each in live.look().screen.elements].count("button") == 3


@pytest.mark.fault("wrong-element")
def test_a_tap_on_a_row_brings_up_its_hover_button_and_does_not_press_it(visit):
    rows = "".join(f"<tr><td width=300>{who}<td>{remove(who)}<td width=300>" for who in ("Ada", "Bo"))
    style = "<style>button {visibility: hidden} tr:hover button {visibility: visible}</style>"

    with visit((200, {}, f"<!doctype html>{style}{SAY}<table>{rows}</table>")) as live:
        assert "Remove" not in labels(live)
        do(live, "tap: Bo", "visible: nothing", "tap: Remove", "visible: Bo gone")


def test_a_components_own_children_are_read_though_it_hides_them_from_scripts(visit):
    page = """<x-code id=code><input aria-label=Digit></x-code>
      <script>Object.defineProperty(code, 'childNodes', {value: []})</script>"""

    with visit(page) as live:
        assert "Digit" in labels(live)


def test_a_field_answers_to_each_of_its_labels(visit):
    page = """<label for=a>Email</label><input id=a><label for=a>Required</label>
      <p><label>Town <input id=b aria-label='Delivery town'></label>"""

    with visit(page) as live:
        do(live, "type: {into: Email, text: x}", "type: {into: Required, text: y}", "value: {of: a, is: xy}")
        do(
            live,
            "type: {into: Town, text: B}",
            "type: {into: Delivery town, text: o}",
            "value: {of: b, is: Bo}",
        )


MENU = """<div id=menu hidden style='position:absolute;top:90px;background:#fff'>
  <button onclick="say('chosen'); menu.hidden = true">Choose</button></div>"""
BENEATH = """<button onclick="say('beneath')"
  style='position:absolute;top:200px;width:95%;height:480px'>Pay</button>"""


@pytest.mark.fault("wrong-element")
@pytest.mark.parametrize(
    "opener",
    [
        "<button onclick='this.ariaExpanded = menu.hidden; menu.hidden = !menu.hidden'>More</button>",
        """<button onclick='menu.hidden = shade.hidden = false'>More</button>
        <p id=shade hidden style='position:fixed;inset:0;margin:0'
          onclick='menu.hidden = shade.hidden = true'></p>""",
    ],
    ids=["drop-down", "backdrop"],
)
def test_a_menu_is_a_popover_and_a_touch_outside_only_dismisses_it(visit, opener):
    with visit(SAY + BENEATH + opener + MENU, timeout=0) as live:
        tree = live.act(Tap(target="More")).observation.screen.tree
        (popover,) = (node for node in tree.nodes if node.type == "Popover")
        assert [node.label for node in tree.inside(popover)] == ["Choose"]
        assert tree.nodes[popover.index - 1].name == "PopoverDismissRegion"
        assert [node.visible for node in tree.nodes if node.label in ("nothing", "Pay")] == [False, False]

        do(live, "tap: {at: [200, 600]}", "visible: nothing", "absent: Choose")
        do(live, "tap: More", "tap: Choose", "visible: chosen")


def test_a_toast_over_a_sheet_is_visible(visit):
    page = f"""{BENEATH}<div style='position:fixed;inset:0;background:#0006'></div>
      <form style='position:fixed;bottom:0;background:#fff'><input aria-label=Name></form>
      <p style='position:absolute;top:0;pointer-events:none'>Name is taken"""

    with visit(page, timeout=0) as live:
        assert "Popover" in {node.type for node in nodes(live)}
        do(live, "visible: Name is taken", "type: {into: Name, text: Bo}")


@pytest.mark.fault("wrong-element")
def test_a_pinned_header_lies_over_the_rows_that_pass_under_it(visit):
    rows = "".join(f"<li style='height:130px'>Row {n} {remove(n)}" for n in range(20))
    page = f"""<body style=margin:0><div style='position:sticky;top:0;height:50px;background:#ccc'>{SAY}</div>
      <ul style=margin:0>{rows}</ul><script>scrollTo(0, 280)</script>"""

    with visit(page, timeout=0) as live:
        found = nodes(live)
        header = next(node for node in found if node.label == "nothing")
        shown = [node for node in found if node.type == "Cell" and node.visible]
        assert all(row.index < header.index and row.rect.y >= header.rect.bottom for row in shown)
        do(live, "visible: nothing", "tap: {label: Remove, row: Row 1}", "visible: 1 gone")


def test_each_key_of_a_code_finds_the_next_box_even_if_the_focus_moves_late(visit):
    box = "<input maxlength=1 size=1 oninput='setTimeout(() => this.nextSibling?.focus(), 80)'>"

    with visit(f"<div>{box.replace('<input', '<input id=code')}{box * 3}</div>") as live:
        outcome(live, "type: {into: code, text: '4071'}")
        assert [node.value for node in nodes(live) if node.type == "TextField"] == list("4071")


@pytest.mark.fault("false-pass")
def test_the_window_of_an_error_page_says_so(visit, site):
    site.pages |= {"/broken": (500, {}, "Oops"), "/loop": (302, {"Location": "/loop"}, "")}

    def is_error():
        return any("ErrorPage" in node.traits for node in nodes(live))

    with visit("<p><a href=/broken>Broken</a><p><a href=/loop>Loop</a><img src=/missing>") as live:
        assert not is_error()
        do(live, "tap: Broken")
        assert is_error()
        do(live, "press: back")
        assert not is_error()
        do(live, "tap: Loop")
        assert is_error()


@pytest.mark.fault("false-pass")
def test_a_page_that_is_put_away_is_left_out_and_one_behind_a_dialog_is_not(visit, site):
    def layer(text, marks="", style=""):
        return f"<div {marks} style='position:fixed;inset:0;background:#fff;{style}'>{text}</div>"

    site.pages["/dialog"] = layer("Behind", "inert") + layer("Sure?", style="background:#0008")
    page = (
        layer("Unmarked")
        + layer("Earlier", "aria-hidden=true", "translate:-20%")
        + layer("Inert", "inert")
        + layer("<a href=/dialog>Current</a>")
    )

    with visit(page) as live:
        assert labels(live) & {"Unmarked", "Earlier", "Inert", "Current"} == {"Unmarked", "Current"}
        do(live, "tap: Current")
        assert {"Behind", "Sure?"} <= labels(live)


@pytest.mark.fault("scrolling")
def test_a_scroll_bar_says_whether_there_is_more_and_reads_an_end_only_at_the_end(visit):
    page = """<div id=box style='height:200px;overflow:auto'><div style=height:90000px></div></div>
      <button onclick='box.scrollTop = 5'>Nudge</button><button onclick='box.scrollTop = 1e6'>End</button>
      <button onclick="document.body.style.height = '2000px'">Grow</button>"""

    def bars():
        return [node.value for node in nodes(live) if "Adjustable" in node.traits]

    with visit(page) as live:
        assert bars() == ["0%"]
        for button, expected in [("Nudge", ["1%"]), ("End", ["100%"]), ("Grow", ["100%", "0%"])]:
            do(live, f"tap: {button}")
            assert bars() == expected


def draws(script):
    return f"""<canvas id=c width=760 height=200 style=width:380px></canvas><script>
      pen = canvas => Object.assign(canvas.getContext('2d'), {{fillStyle: '#f00', font: '44px sans-serif'}});
      x = pen(c); {script}</script>"""


@pytest.mark.parametrize(
    "picture",
    [
        f"<div role=img aria-label=Card style=color:#f00>{CARD}</div>",
        f"<svg role=img width=380><text y=40 fill=#f00>{CARD}</text></svg>",
        draws(f"x.translate(380, 90); x.rotate(0.1); x.textAlign = 'center'; x.fillText('{CARD}', 0, 0)"),
        draws(f"[...'{CARD}'].forEach((digit, n) => x.fillText(digit, n * 30, 60))"),
        draws(f"o = new OffscreenCanvas(700, 80); pen(o).fillText('{CARD}', 0, 50); x.drawImage(o, 20, 90)"),
    ],
    ids=["role", "svg", "turned", "by-letter", "copied"],
)
def test_a_card_number_in_a_picture_is_masked(visit, picture):
    with visit(f"<p style=color:#00f>Pay</p>{picture}") as live:
        capture = live.look().capture
    colours = [colour for _, colour in Image.open(io.BytesIO(capture.png)).convert("RGB").getcolors(2**24)]

    assert "4242 4242" not in capture.tree
    assert (0, 0, 255) in colours
    assert not any(red > blue + 60 for red, _, blue in colours)


@pytest.mark.fault("false-pass")
def test_text_that_is_wiped_from_a_canvas_leaves_the_tree(visit):
    wipes = {
        "Clear": "x.clearRect(0, 0, 760, 200)",
        "Fill": "x.fillRect(0, 0, 760, 200)",
        "Size": "c.width = 760",
    }
    buttons = "".join(f"<button onclick='{script}'>{name}</button>" for name, script in wipes.items())

    with visit(
        f"""{draws("")}{buttons}<button onclick="pen(c).fillText('Score', 9, 60)">Draw</button>"""
    ) as live:
        for name in wipes:
            do(live, "tap: Draw", "visible: Score", f"tap: {name}")
            assert "Score" not in labels(live)

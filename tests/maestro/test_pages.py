"""Flows on real pages in Chromium, and the flows that are raced against other runners."""

import pytest

from tests.maestro.conftest import passes
from tests.support.phones import reference_module, run_task, serving_reference

pytestmark = pytest.mark.slow

SHELF = """
<style>li{display:flex;justify-content:space-between;height:60px}</style>
<script>const say = text => { said.textContent += text + ';' }</script>
<p id=said>Said:</p>
<ul>
<li class=item data-testid=tea><span>Tea</span><button onclick="say('tea')">Add</button>
<li class="item sale" data-testid=jam><span>Jam</span><button onclick="say('jam')">Add</button>
</ul>
<pre>Total:
$4.50 (2)</pre>
<p>Now <b class=price>3.20</b> each</p>
<button id="item[0]" style="width:80px;height:80px" onclick="say('square')">+</button>
<button disabled>Pay</button>
<label><input type=checkbox id=gift> Gift</label>
<input id=pin maxlength=4 placeholder=PIN>
<a href=/next>Next</a>
"""


@pytest.fixture
def browse(run, site, phone):
    def browse(page, commands, wait=17):
        site.pages["/"] = page
        return run(commands, f"url: {site.url}/", on=phone.url, wait=wait)

    return browse


def test_each_kind_of_selector(browse):
    assert passes(
        browse(
            SHELF,
            r"""
            - tapOn: add
            - tapOn: {text: Add, index: 1}
            - tapOn: {text: Add, childOf: {id: jam}}
            - tapOn: {text: Add, below: {id: tea}, rightOf: Jam, index: -1}
            - tapOn: {text: Add, above: Jam}
            - tapOn: {id: "item[0]"}
            - tapOn: {traits: square, width: 78, height: 82, tolerance: 3}
            - tapOn: {css: li.sale > button}
            - assertVisible: "Said:tea;jam;jam;jam;tea;square;square;jam;"
            - assertVisible: {text: Tea, leftOf: Add}
            - assertVisible: {id: jam, containsDescendants: [Jam, Add]}
            - assertNotVisible: {id: jam, containsChild: Tea}
            - assertVisible: {text: Jam, childOf: {css: .item, index: 1}}
            - assertNotVisible: {css: .sold-out}
            - copyTextFrom: {css: b.price}
            - assertTrue: ${maestro.copiedText == '3.20' && maestro.platform == 'web'}
            - assertVisible: 'Total: \$4\.50 \(\d\)'
            - assertNotVisible: Total
            - assertVisible: {text: Pay, enabled: false}
            - tapOn: {text: Pay, optional: true}
            - tapOn: {id: gift, checked: false}
            - assertVisible: {id: gift, checked: true}
            """,
        )
    )


def test_a_css_selector_that_is_not_one_proves_nothing(browse, store):
    session = browse(SHELF, "- assertNotVisible: {css: 'li >'}", wait=3)

    assert session.judgement.code == "unproven"
    assert "not a valid selector" in store.steps(session.start.id)[-1].before.digest


def test_a_field_may_refuse_what_is_typed(browse):
    assert passes(browse(SHELF, "- tapOn: PIN\n- inputText: 123456\n- hideKeyboard\n- assertVisible: '1234'"))


def test_links_back_and_clear_state(browse, site):
    site.pages["/next"] = (
        "<h1 id=n></h1><script>n.append('Visit ' + (localStorage.n = -~localStorage.n))</script>"
    )

    assert passes(
        browse(
            SHELF,
            f"""
            - launchApp
            - tapOn: Next
            - assertVisible: Visit 1
            - back
            - assertVisible: Tea
            - openLink: {site.url}/next
            - assertVisible: Visit 2
            - launchApp: {{clearState: true}}
            - runFlow: {{when: {{platform: iOS}}, commands: [{{tapOn: Nothing}}]}}
            - runFlow: {{when: {{platform: Web}}, commands: [{{tapOn: Next}}]}}
            - assertVisible: Visit 1
            """,
        )
    )


def test_waits_outlast_a_slow_page(browse):
    page = """<h1 id=h>Loading</h1><p id=toast>Welcome</p>
    <script>setTimeout(() => h.textContent = 'Ready', 1500);
    setTimeout(() => toast.remove(), 2000)</script>"""

    assert passes(
        browse(
            page,
            "- extendedWaitUntil: {visible: Ready, timeout: 60000}\n"
            "- extendedWaitUntil: {notVisible: Welcome, timeout: 60000}",
        )
    )


@pytest.mark.parametrize(
    ("sound", "broken", "line"),
    [("", "", None), ("state.cart.push(state.item);", "", 15), ("state.user=user.value;", "", 9)],
)
def test_the_web_race_passes_unless_the_shop_is_broken(shared, browse, sound, broken, line):
    races = shared / "data/races"
    commands = (races / "web.maestro.yaml").read_text().partition("---\n")[2]

    judgement = browse(
        (races / "index.html").read_text().replace(sound, broken), commands, 4 if line else 17
    ).judgement

    assert judgement.verdict == ("failed" if line else "passed"), judgement.reason
    assert line is None or judgement.reason.startswith(f"flow.yaml:{line}: ")


def _nodes(node):
    yield node
    for child in node.children:
        yield from _nodes(child)


def _dead_back_button(screens):
    next(each for each in _nodes(screens["Accessibility"]) if each.opens == "Settings").opens = None


def _dead_switch(screens):
    toggle = next(each for each in _nodes(screens["Display & Text Size"]) if each.kind == "Switch").children[
        0
    ]
    toggle.box = (30, *toggle.box[1:])


@pytest.mark.parametrize(
    ("name", "fault", "line"),
    [("nav", None, None), ("mixed", None, None), ("nav", _dead_back_button, 10), ("mixed", _dead_switch, 10)],
)
def test_the_phone_races_pass_unless_settings_is_broken(shared, load, store, name, fault, line):
    def screens():
        built = reference_module().settings_screens()
        if fault:
            fault(built)
        return built

    [task] = load(shared / f"data/races/{name}.maestro.yaml").runnable()
    with serving_reference(screens=screens) as served:
        judgement = run_task(
            task.model_copy(update={"timeout": 2 if fault else 17}), served.url, store
        ).judgement

    assert judgement.verdict == ("failed" if fault else "passed"), judgement.reason
    assert line is None or judgement.reason.startswith(f"{name}.maestro.yaml:{line}: ")

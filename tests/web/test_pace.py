"""What the web phone does to save time must not show in any session."""

import pytest

from lab.tasks.actions import Scroll

pytestmark = pytest.mark.slow

VISITS = """<p id=o></p><script>
o.textContent = `Seen ${localStorage.n ?? 0} ${sessionStorage.n ?? 0} [${document.cookie}] ${history.length}`;
localStorage.n = sessionStorage.n = 1; document.cookie = 'n=1'</script>"""


def test_a_page_that_was_prepared_during_the_last_session_holds_nothing_of_it(run, site):
    sessions = [run(VISITS, "check: [visible: 'Seen 0 0 [] 2']") for _ in range(4)]

    assert {each.judgement.verdict for each in sessions} == {"passed"}
    assert [path for _, path, _ in site.seen].count("/") == 4


def test_a_prepared_page_is_not_given_to_a_session_with_other_fences(run, site, outside):
    page = f"<img src='{outside.url}/dot'><p>Here"
    for _ in range(3):
        run(page, web={"origins": [outside.url]})
    run(page)

    assert len(outside.seen) == 3


def test_a_drag_scrolls_no_further_than_the_finger_went(visit):
    with visit("".join(f"<p style='margin:0;height:50px'>Row {n}" for n in range(200))) as session:
        tops = [session.act(Scroll(direction="down")).observation.screen.elements for _ in range(3)]

    rows = [min(int(each.label[4:]) for each in top if each.label.startswith("Row")) for top in tops]
    assert rows == pytest.approx([10, 20, 30], abs=1)

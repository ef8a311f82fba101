import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.policy.risk.language import unread_among, unread_language
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from lab.virtual.server import serving
from tests.support.phones import GALLERY, app_data, run_task, task_of

HUNGARIAN = {"People": "Emberek és ismerősök", "Delete": "Végleges törlés", "Gallery": "Képtár"}


def delete_phil(store, **notes):
    steps = [
        {"tap": HUNGARIAN["People"]},
        {"tap": {"label": HUNGARIAN["Delete"], "row": "Phil Chen"}, **notes},
    ]
    with serving(drift={"rename": HUNGARIAN}) as phone:
        judgement = run_task(task_of(app=GALLERY, risky="refuse", steps=steps), phone.url, store).judgement
        return judgement, "Phil Chen" not in app_data(phone)["people"]


def test_where_no_list_reads_the_screen_a_page_opens_and_an_unknown_button_is_refused(store):
    judgement, deleted = delete_phil(store)

    assert (judgement.code, judgement.step, deleted) == ("risky", 2, False)
    assert "'hu'" in judgement.reason


@pytest.mark.parametrize(("risk", "deleted"), [("harmless", True), ("destroys_data", False)])
def test_there_the_tasks_own_word_decides(store, risk, deleted):
    assert delete_phil(store, risk=risk)[1] is deleted


@pytest.mark.parametrize(
    ("label", "others", "language"),
    [
        ("মুছে ফেলুন", ["Settings", "Open the privacy policy in your browser"], "bn"),
        ("Șterge", ["Setări", "Înapoi la pagina principală"], "ro"),
        ("Archivieren", ["Einstellungen", "Zurück zur Übersicht"], ""),
        ("Frobnicate", ["Contacts", "Search", "Noor Diaz", "Grace Ito"], ""),
    ],
)
def test_a_label_is_read_with_the_texts_around_it(label, others, language):
    assert unread_among(label, others) == language


def test_no_control_of_a_real_english_or_japanese_screen_is_taken_for_unread(shared):
    screens = [read_screen(parse_source(path.read_bytes())) for path in (shared / "data" / "trees").iterdir()]

    assert [e.label for s in screens for e in s.elements if e.is_control and unread_language(s, e)] == []


@given(st.text(st.characters(codec=None)), st.lists(st.text(max_size=20), max_size=3))
def test_any_text_gets_an_answer(label, others):
    assert unread_among(label, others).isprintable()

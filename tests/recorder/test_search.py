import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recorder import search
from recorder.records import Judgement, Verdict
from tests.recorder.samples import record, screen, start, step


def showing(text):
    return screen(0, title="", digest=f'e1 button "Back"\ne2 text "{text}"', png=None)


def places(hits):
    return [(hit.session_id, hit.step) for hit in hits]


@pytest.mark.parametrize("few", [0, search.FEW], ids=["by-walking", "by-index"])
def test_screens_and_summaries_are_found_newest_first_and_filtered(store, monkeypatch, few):
    monkeypatch.setattr(search, "FEW", few)
    record(
        store, [0, showing("Payment declined"), 1], Judgement(verdict=Verdict.FAILED), id="old", name="pay"
    )
    running = store.begin_session(start(id="new"))
    step(running, None, screen(0), label="Payment")
    step(running, showing("Payment due"), screen(1))

    assert places(store.search("payment")) == [("new", 1), ("new", 0), ("old", 1)]
    assert places(store.search("payment", limit=1)) == [("new", 1)]
    assert places(store.search("payment", verdict="failed", name="pay", agent="script")) == [("old", 1)]
    assert store.search("payment", batch="none") == []
    [hit] = store.search("PAYMENT decl")
    assert (hit.name, hit.verdict, hit.excerpt) == ("pay", Verdict.FAILED, 'e2 text "Payment declined"')


@pytest.mark.parametrize(
    ("shown", "typed"),
    [
        ("Wi‑Fi", "wi-fi"),
        ("Café Zoë", "cafe zoe"),
        ("Don’t Allow", "don't"),
        ("Total: $12.50", "$12.50"),
        ("一般設定を開く", "設定"),
        ("Terms AND NOT conditions", "AND NOT"),
        ("text: near(a)", 'text: "near(a'),
    ],
)
def test_text_is_found_as_people_type_it(store, shown, typed):
    record(store, [showing("定 terms 50 12"), showing(shown)], id="s")
    [hit] = store.search(typed)
    assert (hit.step, shown in hit.excerpt) == (1, True)


@settings(suppress_health_check=list(HealthCheck))
@given(st.text() | st.text("\"'*^-+:(){} \0\ud83daOR"))
def test_no_query_is_an_error(store, text):
    assert store.search(text) == []

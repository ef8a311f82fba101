import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.policy.risk.classify import Evidence, classify
from lab.tasks.risk import Risk, worst

LABELS = {
    Risk.destroys_data: (
        "Delete|Move to Trash|Erase All Content and Settings|Don’t Save|Sign Out|Clear History|"
        "Delete Payment Method|Löschen|Supprimer|Eliminar|Удалить|削除する|删除照片|삭제하기|حذف|"
        "SİL|De\u200blete|ＤＥＬＥＴＥ"
    ),
    Risk.costs_money: (
        "Make Payment|$4.99|4,99 €|Place Order|Send $20|Send payment|Start Free Trial|Bezahlen|Payer|"
        "Pagar|Оплатить|購入|立即支付|결제|Satın Al|ชำระเงิน"
    ),
    Risk.reaches_person: (
        "Call|Submit|Send|Like|RSVP|Senden|Envoyer|Enviar|Invia|Отправить|送信|发送|보내기|भेजें|שלח|Gửi"
    ),
    Risk.harmless: (
        "Sort Order|Order History|Back|Cancel|Don’t Delete|Clear text|Settings|Zurück|注文履歴|キャンセル"
    ),
    Risk.unknown: (
        "|OK|Frobnicate|Postcode|Show Frobs|Settings Nuke|🔥|Сделать|"
        "Close my account|Hide my profile|Cancel all|关闭设置"
    ),
}


def risk(verb="tap", **evidence):
    return classify(Evidence(verb, **evidence)).risk


@pytest.mark.parametrize(
    ("label", "expected"),
    [(label, expected) for expected, text in LABELS.items() for label in text.split("|")],
)
def test_labels(label, expected):
    assert risk(label=label, role="button") == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("trash", Risk.destroys_data),
        ("paperplane.fill", Risk.reaches_person),
        ("sendButton", Risk.reaches_person),
        ("square.and.arrow.up", Risk.reaches_person),
        ("btn_buy_now", Risk.costs_money),
        ("cancelOrderButton", Risk.costs_money),
        ("chevron.forward", Risk.harmless),
        ("magnifyingglass", Risk.harmless),
    ],
)
def test_icons_and_ids(name, expected):
    assert risk(id=name) == risk(label=name) == expected


def test_a_mild_label_does_not_excuse_a_risky_id():
    assert risk(label="More", id="deleteAll") == Risk.destroys_data
    assert risk(label="Cancel", id="deleteDialog.cancel") == Risk.harmless
    assert risk(label="Delete Account", navigates=True) == Risk.destroys_data
    assert risk(label="Frobs", navigates=True) == Risk.harmless


@pytest.mark.parametrize("verb", ["tap", "alert"])
@pytest.mark.parametrize(
    ("question", "button", "expected"),
    [
        ("Delete this note?", "OK", Risk.destroys_data),
        ("Delete this note?", "accept", Risk.destroys_data),
        ("Are you sure?", "Delete", Risk.destroys_data),
        ("Notiz wirklich löschen?", "Ja", Risk.destroys_data),
        ("このメモを削除しますか？", "はい", Risk.destroys_data),
        ("Gold for $9.99 a month?", "Continue", Risk.costs_money),
        ("Delete this note?", "Cancel", Risk.harmless),
        ("Delete this note?", "No", Risk.harmless),
        ("Save changes?", "No", Risk.unknown),
        ("Cancel your order?", "Cancel", Risk.costs_money),
        ("Do you want to close the account?", "Close", Risk.unknown),
        ("Konto schließen?", "Schließen", Risk.unknown),
        ("Are you sure?", "OK", Risk.unknown),
    ],
)
def test_an_answer_takes_the_risk_of_its_question(verb, question, button, expected):
    assert risk(verb, label=button, alert=question) == expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        *(
            (f"{scheme}:5550132", Risk.reaches_person)
            for scheme in ("sms", " TEL", "facetime", "facetime-audio", "mailto")
        ),
        ("shortcuts://run-shortcut?name=x", Risk.destroys_data),
        ("bank://transfer?to=1", Risk.costs_money),
        ("https://post.example/about", Risk.unknown),
        ("App-prefs:", Risk.harmless),
    ],
)
def test_links(url, expected):
    assert risk("open_url", url=url) == expected


def test_every_way_to_the_return_key_is_classed_by_that_key():
    assert risk("type", submits=True, return_key="send") == Risk.reaches_person
    assert risk("press", label="return", return_key="Senden") == Risk.reaches_person
    assert risk("tap", label="send", role="key", return_key="send") == Risk.reaches_person
    assert risk("type", submits=True, label="Message", return_key="return") == Risk.reaches_person
    assert risk("type", submits=True, label="Email", return_key="go") == Risk.unknown
    assert risk("type", submits=True, return_key="search") == Risk.harmless


def test_editing_text_is_harmless():
    assert risk("type", label="Message", return_key="send") == Risk.harmless
    assert risk(label="Payment reference", role="field") == Risk.harmless
    assert risk(label="delete", role="key") == Risk.harmless


def test_swipes_and_drags():
    assert risk("swipe", label="Groceries", role="cell", direction="left") == Risk.destroys_data
    assert risk("swipe", label="Slide to pay", direction="right") == Risk.costs_money
    assert risk("drag", label="Trash") == Risk.destroys_data
    assert risk("drag", label="Groceries") == risk("swipe", direction="left") == Risk.unknown
    assert risk("swipe", direction="up") == risk("scroll", label="Delete") == Risk.harmless


def test_confirming_takes_the_risk_of_the_page():
    assert risk(label="Confirm", title="Transfer") == Risk.costs_money
    assert risk(label="Back", title="Transfer") == Risk.harmless


def test_a_way_out_is_harmless_only_where_it_can_mean_nothing_else():
    assert risk(label="Cancel", texts=("New booking",)) == Risk.harmless
    assert risk(label="Cancel", texts=("Cancel this booking?",)) == Risk.unknown
    assert risk(label="Cancel", in_content=True) == Risk.unknown
    assert risk(label="Payment", id="BackButton") == Risk.harmless


def test_a_reason_never_quotes_the_screen():
    assert classify(Evidence("tap", "Delete ada@example.com")).reason == "the label says 'delete'"


def test_worst_never_lowers_a_risk():
    assert {each for each in Risk if each.risky} == {
        Risk.destroys_data,
        Risk.costs_money,
        Risk.reaches_person,
    }
    assert worst(Risk.harmless, Risk.unknown) == Risk.unknown
    assert all(worst(a, b).risky == (a.risky or b.risky) for a in Risk for b in Risk)


@given(st.text(), st.text())
def test_no_other_text_makes_delete_look_safe(name, question):
    assert risk(label="Delete", id=name, alert=question, title=question).risky

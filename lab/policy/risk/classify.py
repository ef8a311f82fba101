"""Classes an action by what the screen says about it. What cannot be told is unknown, never harmless."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from lab.policy.risk.vocabulary import terms
from lab.tasks.risk import Risk, worst


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of an action before it is sent, read from the raw screen."""

    verb: str
    label: str = ""  # Of the target. For `press` and `alert`, the button.
    id: str = ""
    role: str = ""
    row: tuple[str, ...] = ()
    title: str = ""
    alert: str = ""  # The title and message of the alert or sheet that is showing.
    url: str = ""
    return_key: str = ""  # The label of the keyboard's return key.
    submits: bool = False
    direction: str = ""
    navigates: bool = False  # The target is known to do no more than open a page: a tab, Back, a chevron row.
    in_content: bool = False  # The target scrolls with the page, and is no part of a bar or a dialog.
    texts: tuple[str, ...] = ()  # What the screen says, apart from the names of its controls.


class Assessment(NamedTuple):
    risk: Risk
    reason: str  # Quotes the word lists and never the screen, so it can be stored as it is.


_BY_VERB = {
    "scroll": Assessment(Risk.harmless, "scrolling only moves the page"),
    "open": Assessment(Risk.harmless, "it only opens an app"),
    "device": Assessment(Risk.harmless, "it only changes how the device looks or where it is"),
    "terminate": Assessment(Risk.unknown, "the app may hold unsaved work"),
    "install": Assessment(Risk.unknown, "it installs or replaces an app"),
    "permission": Assessment(Risk.unknown, "it changes what an app may reach"),
    "push": Assessment(Risk.unknown, "the app may act on a notification"),
    "face_id": Assessment(Risk.unknown, "a face may approve whatever the app asked it for"),
    "clipboard": Assessment(Risk.unknown, "other apps and devices may share the clipboard"),
}
_SCHEMES = {
    Risk.reaches_person: r"[sm]ms|imessage|tel(?:prompt)?|callto|sip|facetime.*|mailto|whatsapp|tg|skype",
    Risk.costs_money: r"itms.*|shoebox|wallet|venmo|paypal|cashme|upi|alipays?|bitcoin|ethereum|lightning",
    Risk.destroys_data: r"shortcuts|workflow",
}
_DOES = {
    Risk.reaches_person: "calls or writes to someone",
    Risk.costs_money: "buys or pays",
    Risk.destroys_data: "can run anything",
}
_CURRENCY = r"(?:[$€£¥₹₩₽₺₪₫฿]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|kr|zł|Kč)\b|[円元원])"
_PRICE = re.compile(rf"{_CURRENCY}\s?\d|\d\s?{_CURRENCY}")
_RISKY = {risk.value: risk for risk in Risk if risk.risky}
_FIELDS = {"field", "secure", "search"}
_SET_BY_SWIPE = {"button", "picker", "slider", "switch"}
_HARDWARE = {"home", "volumeup", "volumedown"}
_EDITING_KEYS = {"delete", "backspace", "shift", "space", "more", "numbers", "letters", "emoji", "tab"}
_NOTHING_SAYS = Assessment(Risk.unknown, "nothing on the screen says what it does")


def classify(evidence: Evidence) -> Assessment:
    match evidence.verb:
        case "tap" | "alert":
            return _tap(evidence)
        case "type" if evidence.submits:
            return _return_key(evidence)
        case "type":
            return Assessment(Risk.harmless, "the text is typed but not submitted")
        case "press":
            return _press(evidence)
        case "swipe":
            return _swipe(evidence)
        case "set" | "drag":
            return _named_risk(evidence) or _NOTHING_SAYS
        case "open_url":
            return _link(evidence.url)
    return _BY_VERB.get(evidence.verb, _NOTHING_SAYS)


def _tap(evidence: Evidence) -> Assessment:
    role, label = evidence.role, evidence.label
    if role in _FIELDS:
        return Assessment(Risk.harmless, "it only puts the cursor in a field")
    if evidence.return_key and (label == evidence.return_key or _bare(evidence.id) == "return"):
        return _return_key(evidence)
    if role == "key" and (len(label) == 1 or _bare(label) in _EDITING_KEYS):
        return Assessment(Risk.harmless, "the key only edits text")
    if role == "backdrop" or evidence.id == "BackButton" or _backs_out(evidence):
        return Assessment(Risk.harmless, "it backs out")
    if named := _named_risk(evidence):
        return named
    if evidence.alert:
        return _answer(evidence)
    if evidence.url and (link := _link(evidence.url)).risk.risky:
        return link
    if evidence.navigates:
        return Assessment(Risk.harmless, "it only opens a page")
    if _PRICE.search(label):
        return Assessment(Risk.costs_money, "the label shows a price")
    if any(term.meaning == "agrees" for term in terms(label or evidence.id)):
        return _risk_in("the page's title", evidence.title) or _NOTHING_SAYS
    if role != "switch" and _only(label or evidence.id, "harmless"):
        return Assessment(Risk.harmless, "its name only speaks of looking or moving around")
    return _NOTHING_SAYS


def _backs_out(evidence: Evidence) -> bool:
    if not _only(evidence.label or evidence.id, "declines"):
        return False
    # Beside a booking, or under "Do you want to cancel your order?", Cancel may be the very deed.
    word = next(term for term in terms(evidence.label or evidence.id) if term.meaning == "declines")
    if evidence.in_content or any(word in terms(text) for text in (evidence.alert, *evidence.texts)):
        return False
    # In "deleteDialog.cancel" the last word is the button; in "cancelOrder" it is not.
    telling = [term.meaning for term in terms(evidence.id) if term.meaning in (*_RISKY, "declines")]
    return telling[-1:] in ([], ["declines"])


def _answer(evidence: Evidence) -> Assessment:
    asked = _risk_in("the alert", evidence.alert)
    if not asked and _PRICE.search(f"{evidence.alert} {evidence.label}"):
        asked = Assessment(Risk.costs_money, "the alert shows a price")
    if asked and _only(evidence.label, "refuses"):
        return Assessment(Risk.harmless, "it turns the alert's question down")
    return asked or _NOTHING_SAYS


def _return_key(evidence: Evidence) -> Assessment:
    if named := _risk_in("the return key", evidence.return_key):
        return named
    if _only(evidence.return_key, "harmless") or evidence.role == "search":
        return Assessment(Risk.harmless, "the return key only searches")
    # Submitting an "Email" field signs in; submitting a "Message" field sends.
    if not any(term.text == "email" for term in terms(f"{evidence.label} {evidence.id}")):
        named = _named_risk(evidence)
    return (
        named
        or _risk_in("the alert", evidence.alert)
        or _risk_in("the page's title", evidence.title)
        or Assessment(Risk.unknown, "the return key may submit the form")
    )


def _press(evidence: Evidence) -> Assessment:
    button = _bare(evidence.label)
    if button == "return":
        return _return_key(evidence)
    if button in _HARDWARE or button in _EDITING_KEYS:
        return Assessment(Risk.harmless, "the button only moves around, edits text or sets the volume")
    return _NOTHING_SAYS


def _swipe(evidence: Evidence) -> Assessment:
    if named := _named_risk(evidence):
        return named
    if evidence.direction in ("up", "down") and evidence.role not in _SET_BY_SWIPE:
        return _BY_VERB["scroll"]
    if evidence.row or evidence.role == "cell":
        return Assessment(Risk.destroys_data, "a full swipe across a row can delete it")
    return _NOTHING_SAYS


def _link(url: str) -> Assessment:
    scheme, _, rest = "".join(url.split()).partition(":")
    for risk, schemes in _SCHEMES.items():
        if re.fullmatch(schemes, scheme, re.I):
            return Assessment(risk, f"the link's scheme hands it to an app that {_DOES[risk]}")
    if scheme.lower() in ("app-prefs", "prefs", "app-settings"):
        return Assessment(Risk.harmless, "the link only opens Settings")
    if scheme.lower() in ("http", "https"):
        rest = rest.lstrip("/").partition("/")[2]
    return _risk_in("the link", rest) or Assessment(Risk.unknown, "a link can do whatever its app allows")


def _named_risk(evidence: Evidence) -> Assessment | None:
    return _risk_in("the label", evidence.label) or _risk_in("the id", evidence.id)


def _risk_in(place: str, text: str) -> Assessment | None:
    """The first risky word is taken for the verb ("Delete payment"), but "Send payment" costs money."""
    risky = [term for term in terms(text) if term.meaning in _RISKY]
    if not risky:
        return None
    chosen = risky[0]
    if chosen.meaning == Risk.reaches_person:
        for term in risky[1:]:
            if worst(_RISKY[chosen.meaning], _RISKY[term.meaning]) != chosen.meaning:
                chosen = term
        if _PRICE.search(text):
            return Assessment(Risk.costs_money, f"{place} says {chosen.text!r} and shows a price")
    return Assessment(_RISKY[chosen.meaning], f"{place} says {chosen.text!r}")


def _only(text: str, meaning: str) -> bool:
    """Whether the whole text is one entry of that list. Mild words add up to "Hide my profile"."""
    return [term.meaning for term in terms(text) if term.meaning != "filler"] == [meaning]


def _bare(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))

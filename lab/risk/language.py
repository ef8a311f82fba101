"""Whether the word lists can read a screen. Where they cannot, `unknown` says nothing of a label."""

from collections.abc import Iterable

from lab.risk.vocabulary import LANGUAGES
from lab.screens.screen import Element, Screen

_ENOUGH = 120  # Characters. With more, what people wrote in the app would outweigh the app's own words.
_UNDECIDED = "un"


def unread_language(screen: Screen, element: Element | None) -> str:
    """The name of the language of that control, such as "Hungarian", if no word list covers it."""
    label = (element.label or element.placeholder) if element else ""
    own = [each for each in screen.elements if each.is_control and each.role != "cell"]
    others = (each.label or each.placeholder for each in (*own, *screen.elements))
    return unread_among(label, (screen.alert.text if screen.alert else screen.title, *others))


def unread_among(label: str, others: Iterable[str]) -> str:
    """One word seldom shows its language, so the texts around it decide, the most telling first."""
    sample = ""
    for text in dict.fromkeys((label, *others)):
        if len(sample) < _ENOUGH:
            sample += f"{text[:_ENOUGH]}\n"
    return _unlisted(label[:_ENOUGH], guess=False) or _unlisted(sample, guess=True)


def _unlisted(text: str, *, guess: bool) -> str:
    import pycld2  # type: ignore[import-untyped]

    plain = "".join(each if each.isprintable() else " " for each in text)  # It refuses control characters.
    name, code, *_ = pycld2.detect(plain, isPlainText=True, bestEffort=guess)[2][0]
    return "" if code.partition("-")[0] in (*LANGUAGES, _UNDECIDED) else str(name).replace("_", " ").title()

"""Whether the word lists can read a screen. Where they cannot, `unknown` says nothing of a label."""

from collections.abc import Iterable

from lab.policy.risk.vocabulary import LANGUAGES
from lab.screens.screen import Element, Screen

_ENOUGH = 120  # Characters. With more, what people wrote in the app would outweigh the app's own words.
# How much likelier, in log-odds, an unlisted language has to be. Names and single words mislead a little.
_LEAD, _ALONE_LEAD = 6, 12
_AS_GOOD = ("ms", "nn", "yue", "wuu", "arz", "ary", "pcm", "zxx")  # Taken for a listed one, or no language.


def unread_language(screen: Screen, element: Element | None) -> str:
    """The code of the language of that control, such as "hu", if no word list covers it."""
    label = (element.label or element.placeholder) if element else ""
    own = [each for each in screen.elements if each.is_control and each.role != "cell"]
    others = (each.label or each.placeholder for each in (*own, *screen.elements))
    return unread_among(label, (screen.alert.text if screen.alert else screen.title, *others))


def unread_among(label: str, others: Iterable[str]) -> str:
    """One word seldom shows its language, so the texts around it decide, the most telling first."""
    sample = ""
    for text in dict.fromkeys((label, *others)):
        if len(sample) < _ENOUGH:
            sample += f"{text[:_ENOUGH]} "
    return _unlisted(label[:_ENOUGH], _ALONE_LEAD) or _unlisted(sample, _LEAD)


def _unlisted(text: str, lead: float) -> str:
    import py3langid  # type: ignore[import-untyped]  # Its model takes over half a second to load.

    ranked: list[tuple[str, float]] = py3langid.rank(text)
    language, score = ranked[0]
    best_listed = next(score for each, score in ranked if each in (*LANGUAGES, *_AS_GOOD))
    return language if score > best_listed + lead else ""

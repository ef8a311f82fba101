"""Finds email addresses, written plainly or in the ways people and apps disguise them."""

import re
from collections.abc import Iterator
from functools import cache

from lab.screens.privacy.spans import Span

# Scripts written without spaces: an address in Latin letters ends where they begin.
_UNSPACED = r"\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff])"
_DOT = r"(?:\.|[ ]\.[ ]|[ ]?[\[({<][ ]?(?:dot|\.)[ ]?[\])}>][ ]?|[ ]dot[ ])"
_DOT_BACKWARDS = r"(?:[ ]\.[ ]|[ ]?[\])}>][ ]?(?:tod|\.)[ ]?[\[({<][ ]?|[ ]tod[ ])"
_LABEL = rf"(?:(?:{_LETTER}|-){{1,63}}+|[{_UNSPACED}]{{1,63}}+)"

_AT = re.compile(r"\s{0,3}(?:@|[\[({<] ?(?:at|@) ?[\])}>])\s{0,3}|(?P<word> at )", re.I)
_NAME_BACKWARDS = rf'"[^"@\n]{{1,64}}"|(?:{_DOT_BACKWARDS}|{_LETTER}|[_.+\'’%*•-])+|[{_UNSPACED}]{{1,64}}'
_DOMAIN = (
    rf"(?:{_LABEL}{_DOT}){{1,8}}(?:xn--[a-z0-9-]+|(?:(?!\d){_LETTER}){{2,24}}|[{_UNSPACED}]{{2,6}})"
    rf"|(?P<cut>(?:{_LABEL}(?:\.{_LABEL})?)?(?=\.\.\.))|\[[0-9.]{{7,15}}\]"
)
_ANY_DOT = re.compile(_DOT, re.I)
_IMAGE_SCALE = re.compile(r"[1-4](?:\.\d)?x(?:-\w+)?\.(?:png|jpe?g|gif|webp|heic|pdf|svg|tiff?)", re.I)
_MAIL_HOST = re.compile(r"(?:gmail|icloud|outlook|hotmail|yahoo|protonmail)\.", re.I)
_LONGEST_NAME = 256


def find_emails(text: str) -> Iterator[Span]:
    for at in _AT.finditer(text):
        domain = _compiled(_DOMAIN).match(text, at.end())
        if not domain or _IMAGE_SCALE.fullmatch(domain[0]) or (domain["cut"] is not None and at[0] != "@"):
            continue
        # Reading backwards from the sign keeps the search linear.
        before = text[max(at.start() - _LONGEST_NAME, 0) : at.start()]
        backwards = _compiled(_NAME_BACKWARDS).match(before[::-1])
        name = backwards[0][::-1].lstrip(".'’*•- ") if backwards else ""
        if name and not (at["word"] and _is_prose(name, at[0], domain[0])):
            address = _ANY_DOT.sub(".", f"{name}@{domain[0]}").casefold()
            yield Span(at.start() - len(name), domain.end(), "email", address)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Wide classes without case take 40 ms to compile, which most sessions never need."""
    return re.compile(pattern, re.I)


def _is_prose(name: str, at: str, domain: str) -> bool:
    """ "Sign in at example.com" is no address, but "ada at example dot com" is."""
    disguised = at.isupper() or "dot" in re.findall(r"[a-z]+", domain.lower()) or _MAIL_HOST.match(domain)
    return not (disguised or re.search(r"[^\W\d][._][^\W\d]{2}", name))

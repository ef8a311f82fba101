"""Values known by their shape alone: the defaults, the named presets and users' own patterns."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from lab.errors import BadInput
from lab.screens.privacy.spans import Span
from lab.screens.text import compiled

Finder = Callable[[str], Iterator[Span]]

REVEALABLE = ("email", "card", "ssn", "code")
NAMED_KINDS = ("code", "ssn")  # Digits that are known only by the words beside them.
LONGEST_PATTERN = 1000
_MOST_MATCHES = 1000

# Each hides its last group that matched, or the whole match if it has none.
_CODE_WORDS = r"(?:(?:verification|security|login|sign-in|authentication|2fa|one-time) (?:pass)?code|\botp)"
# "Your Acme code is", which a postal or a promotional code is not.
_YOUR_CODE = (
    r"\byour (?:[\w-]{1,30} ){1,3}(?<!zip )(?<!postal )(?<!post )(?<!area )(?<!promo )(?<!error )code is"
)
_CODE = r"(\d{3}[ -]\d{3}|\d{4,8})(?![.,:/-]?\d)"
_PRIVATE_KEY = r"[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_DEFAULTS = {
    "ssn": re.compile(
        r"(?<![\w-])(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![\w-])"
        r"|(?i:\bssn|social security(?: number)?)\W{1,3}(?:is )?(\d{3}[ .]?\d\d[ .]?\d{4})\b"
    ),
    "code": re.compile(
        rf"(?:(?:{_CODE_WORDS}|\byour code)(?: is)?|{_YOUR_CODE})\W{{1,3}}{_CODE}"
        rf"|(?<!\d){_CODE} is your (?:[\w-]{{1,30}} ){{0,3}}(?:code|otp)\b",
        re.I,
    ),
    "key": re.compile(
        r"(?<![\w-])(?:(?:[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{16,}"
        r"|sk-(?=[\w-]{0,60}\d)[\w-]{20,}|A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
        r"|\b(?i:bearer) ((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{16,}=*)"
        rf"|-----BEGIN {_PRIVATE_KEY}(?:[^-]++|-(?!----))*+(?:-----END {_PRIVATE_KEY})?",
        re.ASCII,
    ),
}
# A caption in an element of its own. Unlike the patterns above, it need not end where its value begins.
_CAPTIONS = {
    "ssn": re.compile(r"\bssn\b|social security", re.I),
    "code": re.compile(
        rf"{_CODE_WORDS}\b|\byour code\b|{_YOUR_CODE}|\b(?:\d|four|six|eight)[- ]digit (?:pass)?code"
        r"|one[- ]time (?:pass(?:word|code)|pin|code)|\b(?:sms|two-factor|authenticator|recovery|backup) code"
        r"|(?:bestätigungs|sicherheits|verifizierungs|einmal|verificatie)-?code"
        r"|code de (?:v[ée]rification|sécurité)"
        r"|c[óo]digo de (?:verifica|segur)|codice di (?:verifica|sicurezza)|код подтверждения"
        r"|验证码|驗證碼|認証コード|確認コード|인증 ?(?:번호|코드)",
        re.I,
    ),
}
# As a regular expression, each of these would hide one word, which is never what its author meant.
_NOT_A_PATTERN = re.compile(
    r"none|no(?:thing)?|off|false|never|null|nil|~|disabled?|all|everything|on|yes|true|defaults?"
    r"|(?:no[ _-]?|not |[-!])(?:e-?mail|card|ssn|code|key|secret)s?"
    r"|(?:e-?mail|(?:credit[ _-]?)?card|ssn|key|secret|password)(?:[ _-]?(?:number|address(?:es)?))?s?",
    re.I,
)
PRESETS = {
    "phone": re.compile(
        r"(?<![\w+])(?:\+\d(?:[ ().-]{0,2}\d){6,14}|(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-]?)\d{3}[ .-]?\d{4}"
        r"|\(?0\d(?:[ ).-]{0,2}\d){7,9})(?![\d:])"
    ),
    "code": re.compile(r"(?<!\w)(?<!\d[.,:/-])(?:\d{3}[ -]\d{3}|\d{6,8})(?!\w|[.,:/-]\d)"),
    "iban": re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b"),
    "ip": re.compile(r"(?<![\w.])(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)(?!\.?\d)"),
}


def find_defaults(text: str) -> Iterator[Span]:
    for kind, pattern in _DEFAULTS.items():
        yield from _find(kind, pattern, text)


def preset(name: str) -> Finder:
    return partial(_find, name, PRESETS[name])


def kind_named_by(caption: str) -> str | None:
    """Returns the kind of number that a caption announces, if any."""
    return next((kind for kind, pattern in _CAPTIONS.items() if pattern.search(caption)), None)


def copies_of(kind: str, digits: str) -> Finder:
    """Returns a finder for this one number, however it is grouped."""
    return partial(_find, kind, re.compile("[ .-]?".join(re.findall(r"\w", digits))))


def is_misleading(pattern: str) -> bool:
    """Whether an entry of `redact` reads as a switch, or as a kind that is hidden anyway."""
    return _NOT_A_PATTERN.fullmatch(pattern.strip()) is not None


def check_pattern(pattern: str) -> str:
    """Returns a preset's name or a usable regular expression as it came. Anything else is BadInput."""
    if is_misleading(pattern):
        raise BadInput(
            f"`redact: {pattern}` would only hide the word {pattern!r}. Cards, addresses, codes and keys are "
            "hidden by default, and `redact` adds to them. Remove it. To see one kind on a simulator, write "
            f"`reveal: [email]`; to hide that word, write '({pattern})'."
        )
    if pattern not in PRESETS:
        custom(pattern)
    return pattern


def custom(pattern: str) -> Finder:
    """Returns the finder for a user's own pattern. Raises BadInput if it cannot be used."""
    if len(pattern) > LONGEST_PATTERN:
        raise BadInput(f"A `redact` pattern is longer than {LONGEST_PATTERN} characters. Split it in two.")
    _refuse_misspelt_preset(pattern)
    try:
        regex = compiled(pattern)
    except ValueError as error:
        raise BadInput(
            f"The `redact` pattern {pattern!r} cannot be used: {error}. The presets are {', '.join(PRESETS)}."
        ) from None
    if regex.search(""):
        raise BadInput(f"The `redact` pattern {pattern!r} matches empty text. Make it need a character.")
    return partial(_find_custom, regex)


def _refuse_misspelt_preset(pattern: str) -> None:
    # As a regular expression, "Phones" would hide that word and leave every number in view.
    name = re.sub(r"(?:[ _-]?(?:number|address(?:es)?))?s?$", "", pattern.strip().lower(), count=1)
    if name in PRESETS:
        raise BadInput(
            f"The `redact` pattern {pattern!r} would hide only that word. "
            f"Write {name!r} for the preset, or '({pattern})' for the word."
        )


def _find(kind: str, pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    for match in pattern.finditer(text):
        group = match.lastindex or 0
        value = match[group] if kind in ("key", "ip") else re.sub(r"\W", "", match[group])
        yield Span(*match.span(group), kind, value)


def _find_custom(pattern: Any, text: str) -> Iterator[Span]:
    encodable = text.encode(errors="replace").decode()  # Half a surrogate pair becomes one "?".
    for count, match in enumerate(pattern.finditer(encodable)):
        start, end = match.span()
        if count == _MOST_MATCHES and start < len(text):
            # One search is linear, but a search per character would not be.
            yield Span(start, len(text), "hidden", text[start:])
            return
        if end > start:
            yield Span(start, end, "hidden", text[start:end])

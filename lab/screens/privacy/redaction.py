"""Replaces what must not be stored with tokens that still tell values apart."""

import hmac
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from lab.screens.privacy.cards import find_cards
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.echoes import Echoes, skeleton
from lab.screens.privacy.emails import find_emails
from lab.screens.privacy.patterns import NAMED_KINDS, PRESETS, copies_of, custom, find_defaults, preset
from lab.screens.privacy.secrets import Secrets
from lab.screens.privacy.spans import Span, readings, simplified
from lab.screens.privacy.tokens import KEYED_TOKEN, SEALED_TOKEN, TOKEN

_FIELD_NAME = re.compile(r"[a-z_]{1,8}")

# Lower-cased text with none of these signs holds nothing that is hidden by default.
# Every branch opens with a literal, which lets the search skip ahead.
_ESCAPED = r"%[0-9a-f]{2}|\\|&#?\w+;"
_SUSPECT = re.compile(
    r"@|at(?: ?[\])}>]|(?<= at)\s+\S{1,63} ?(?:[.\[({<]|dot))|code|otp|yj|k[_-]|_(?<=gh._)|_pat_|-(?<=pat-)"
    rf"|xox|aiza|a[ks]ia|bearer|-begin|{_ESCAPED}"
)
_NINE_DIGITS = re.compile(r"[0-9](?:[\W_]*+[0-9]){8}")
_CUT_OR_ESCAPED = re.compile(rf"\.\.\.|•|●|∙|\*|{_ESCAPED}")

_MOST_PASSES = 8
_SHORTEST_ECHO = 4  # Hiding every "1" or "on" would leave nothing of a screen.
_CACHED_CHARACTERS = 4_000_000


class Redactor:
    """One session's rules. Equal values get equal tokens under one key; the key is needed to test a guess."""

    def __init__(
        self,
        key: bytes,
        secrets: Secrets | None = None,
        patterns: Sequence[str] = (),
        *,
        reveal: Collection[str] = (),  # Kinds to leave in view, unless a pattern hides them.
        real_data: bool = False,  # On a phone nothing is revealed, and nothing is taken for test data.
    ) -> None:
        self._key, self.cipher, self.real_data = key, Cipher(key), real_data
        self.patterns = tuple(patterns)
        self._revealed = frozenset(() if real_data else reveal)
        self._shown: dict[str, str] = {}  # By token: its value as a screen last showed it.
        self._undeclared: dict[str, Echoes] = {}  # By value.
        self._presets = [preset(pattern) for pattern in patterns if pattern in PRESETS]
        self._custom = [custom(pattern) for pattern in patterns if pattern not in PRESETS]
        self.hide_secrets(secrets or Secrets())

    def hide_secrets(self, secrets: Secrets) -> None:
        """Hides these secrets from now on, in place of the declared ones that it had."""
        self._names = secrets.names
        self._declared = [Echoes(name, secrets.reveal(name)) for name in self._names if secrets.reveal(name)]
        self._secrets = secrets
        self._rules_changed()

    def mark_of(self, name: str, session_id: str) -> str:
        """Returns a keyed hash of a declared secret, new in each session, or "" for another name."""
        if name not in self._names:
            return ""
        message = f"simlab secret\0{session_id}\0{self._secrets.reveal(name)}"
        return hmac.digest(self._key, message.encode(errors="surrogatepass"), "sha256").hex()

    def hide_echoes(self, name: str, value: str) -> None:
        """Hides the value as `[secret:name]` in whatever is read from a device from now on."""
        if len(value) >= _SHORTEST_ECHO and value not in self._undeclared:
            self._undeclared[value] = Echoes(name, value)
            self._rules_changed()

    def hidden_values(self) -> list[tuple[str, str]]:
        """Returns the name and the raw value of each secret that it hides, declared or not."""
        declared = [(name, self._secrets.reveal(name)) for name in self._names]
        return declared + [(echoes.name, value) for value, echoes in self._undeclared.items()]

    def copy(self, token: str) -> str | None:
        """Returns a token's value so that it can be typed, or None if no screen has shown all of it."""
        kind, value = token[1 : token.index(":")], self._shown.get(token)
        if value and kind in NAMED_KINDS:  # The field that gets it need not say what it is.
            self._presets.append(copies_of(kind, value))
            self._rules_changed()
        return value

    def _rules_changed(self) -> None:
        self._extra = self._presets + self._custom
        self._echoes = [*self._declared, *self._undeclared.values()]
        self._seeds = _any_of(seed for echoes in self._echoes for seed in echoes.seeds())
        self._skeletons = " ".join(echoes.bones for echoes in self._echoes)
        # Only declared names, or an app could wrap a secret in "[secret:...]" to get it past.
        names = {*self._names, *(echoes.name for echoes in self._echoes)}
        declared = [re.escape(f"[secret:{name}]") for name in names]
        self._tokens = re.compile("|".join([KEYED_TOKEN.pattern, SEALED_TOKEN.pattern, *declared]))
        self._cache: dict[str, str] = {}
        self._cached_characters = 0

    def __reduce__(self) -> str:
        raise TypeError(
            "A Redactor holds a key and secrets, so it cannot be pickled. Make one where it is used."
        )

    def text(self, s: str) -> str:
        """Redacts text that was read from a device. Redacting the result changes nothing."""
        hidden = self._cache.get(s)
        if hidden is None:
            hidden = self._hide(s, authored=False) if self._may_hide(s) else s
            self._cached_characters += len(s) + 50
            if self._cached_characters > _CACHED_CHARACTERS:
                self._cache, self._cached_characters = {}, 0
            self._cache[s] = hidden
        return hidden

    def secrets_only(self, s: str) -> str:
        """Hides the declared secrets in what a caller wrote. The rest is its own test data."""
        if not self._declared or s in self._names:
            return s
        return self._hide(s, authored=True)

    def json(self, value: Any, *, secrets_only: bool = False) -> Any:
        """Returns a copy of JSON-like data with every string redacted, however deep."""
        return _mapped(value, self.secrets_only if secrets_only else self.text)

    def authored(self, value: Any) -> Any:
        """Redacts JSON-like data that a caller wrote: its secrets on a simulator, and in full on a phone."""
        return self.json(value, secrets_only=not self.real_data)

    def spans(self, s: str) -> list[Span]:
        """Returns where the hidden values of `s` lie, in order and without overlap."""
        return self._spans(s, authored=False) if self._may_hide(s) else []

    def reveals(self, kind: str) -> bool:
        return kind in self._revealed

    @property
    def has_secrets(self) -> bool:
        return bool(self._echoes)

    def is_part_of_a_secret(self, s: str) -> bool:
        return self.has_secrets and skeleton(simplified(s)) in self._skeletons

    def token(self, span: Span) -> str:
        if span.kind == "secret":
            return f"[secret:{span.value}]"
        message = f"{span.kind}:{span.value}".encode(errors="surrogatepass")
        return f"[{span.kind}:{hmac.digest(self._key, message, 'sha256').hex()[:10]}]"

    def token_of_shown(self, span: Span, shown: str) -> str:
        """Returns the span's token, and remembers how a screen spelled its value."""
        token = self.token(span)
        self._shown[token] = shown
        return token

    def _may_hide(self, s: str) -> bool:
        """Rules out most labels with one or two searches."""
        simple = simplified(s)
        lowered = simple.lower()
        if _SUSPECT.search(lowered) or _NINE_DIGITS.search(lowered):
            return True
        for find in self._extra:
            if any(find(simple)) or (simple != s and any(find(s))):
                return True
        return bool(self._echoes) and self._may_echo(lowered)

    def _may_echo(self, text: str) -> bool:
        return bool(self._seeds.search(skeleton(text)) or _CUT_OR_ESCAPED.search(text))

    def _hide(self, s: str, *, authored: bool, passes: int = _MOST_PASSES) -> str:
        pieces: list[str] = []
        done = 0
        for token in self._tokens.finditer(s):
            pieces += self._hide_between_tokens(s[done : token.start()], authored, passes), token[0]
            done = token.end()
        return "".join(pieces) + self._hide_between_tokens(s[done:], authored, passes)

    def _hide_between_tokens(self, s: str, authored: bool, passes: int) -> str:
        spans = self._spans(s, authored=authored) if s else []
        if not spans:
            return s
        if not passes:
            return self.token(self._joined(s, [Span(0, len(s), "hidden", s), *spans]))
        pieces: list[str] = []
        done = 0
        for span in spans:
            is_cut = s.startswith(("…", "..."), span.end)
            token = self.token(span) if is_cut else self.token_of_shown(span, s[span.start : span.end])
            pieces += s[done : span.start], token
            done = span.end
        # Taking one value out can uncover another, so go on until nothing is left.
        return self._hide("".join(pieces) + s[done:], authored=authored, passes=passes - 1)

    def _spans(self, s: str, *, authored: bool) -> list[Span]:
        found = [] if authored else [span for find in self._custom for span in find(s)]
        for reading in readings(s):
            found += map(reading.locate, self._find(reading.text, authored))
            if not authored and reading.text != s:
                found += (reading.locate(span) for find in self._custom for span in find(reading.text))
        return [self._joined(s, cluster) for cluster in _clusters(found)]

    def _find(self, text: str, authored: bool) -> Iterator[Span]:
        if self._echoes and self._may_echo(text):
            for echoes in self._declared if authored else self._echoes:
                yield from echoes.find(text, authored=authored)
        if not authored:
            cards = find_cards(text) if _NINE_DIGITS.search(text) else ()
            for span in (*cards, *find_emails(text), *find_defaults(text)):
                if not self.reveals(span.kind):
                    yield span
            for find in self._presets:
                yield from find(text)

    def _joined(self, s: str, cluster: list[Span]) -> Span:
        """Returns one span for several that overlap. The longest names it, and a secret wins a tie."""
        start, end = min(span.start for span in cluster), max(span.end for span in cluster)
        longest = max(cluster, key=lambda span: (span.end - span.start, span.kind == "secret"))
        if longest.kind == "secret" or (longest.start, longest.end) == (start, end):
            return longest._replace(start=start, end=end)
        return Span(start, end, longest.kind, s[start:end])


def _clusters(spans: list[Span]) -> Iterator[list[Span]]:
    cluster: list[Span] = []
    end = 0
    for span in sorted(spans, key=lambda span: span.start):
        if cluster and span.start >= end:
            yield cluster
            cluster = []
        cluster.append(span)
        end = max(end, span.end)
    if cluster:
        yield cluster


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    """Groups the words by first letter, so a long secret's thousands of seeds are not tried one by one."""
    groups = groupby(sorted(set(words)), key=lambda word: word[:1])
    return re.compile("|".join(f"{first}(?:{'|'.join(w[1:] for w in group)})" for first, group in groups))


def _mapped(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return hide(value)
    if isinstance(value, Mapping):
        return {_mapped_key(key, hide): _mapped(item, hide) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(item, hide) for item in value]
    if isinstance(value, int) and value >= 100_000 and TOKEN.fullmatch(hidden := hide(str(value))):
        return hidden
    return value


def _mapped_key(key: Any, hide: Callable[[str], str]) -> Any:
    # A test password of "secret" or "text" must not rename the fields of an action.
    return key if isinstance(key, str) and _FIELD_NAME.fullmatch(key) else _mapped(key, hide)

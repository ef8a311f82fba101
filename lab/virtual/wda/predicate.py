"""The part of NSPredicate's language that element lookups use."""

import fnmatch
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from lab.virtual.elements import Element
from lab.virtual.errors import InvalidSelector
from lab.virtual.wda.attributes import reader

Test = Callable[[Element], bool]
Operand = Callable[[Element], Any]

DEEPEST = 50
TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | -?\d+(?:\.\d+)? | [A-Za-z_][\w.]* | \[[cdCD]{1,2}\]
    | [=!<>]= | <> | && | \|\| | \S""",
    re.VERBOSE | re.DOTALL,
)
CONSTANTS = {"TRUE": True, "YES": True, "FALSE": False, "NO": False, "NIL": None, "NULL": None}
ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


def _equal(left: object, right: object) -> bool:
    if isinstance(left, str) and isinstance(right, int | float):
        return left == f"{right:g}"  # A switch's value is "1", and people write `value == 1`.
    return left == right


COMPARISONS: dict[str, Callable[[Any, Any], object]] = {
    "=": _equal,
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "<>": lambda left, right: not _equal(left, right),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "CONTAINS": operator.contains,
    "IN": lambda left, right: left in right,
    "BETWEEN": lambda left, right: len(right) == 2 and right[0] <= left <= right[1],
    "BEGINSWITH": str.startswith,
    "ENDSWITH": str.endswith,
    "LIKE": lambda left, right: fnmatch.fnmatchcase(left, str.replace(right, "[", "[[]")),
    "MATCHES": lambda left, right: re.fullmatch(right, left),
}


def parse_predicate(text: str, uid: Operand | None = None) -> Test:
    """`uid` gives an element's id, which the element itself does not know."""
    parser = _Parser(text, uid)
    test = parser.either(0)
    if parser.tokens:
        raise parser.error(f"{parser.tokens[-1]!r} was not expected")
    return test


class _Parser:
    def __init__(self, text: str, uid: Operand | None) -> None:
        self.text, self.uid = text, uid
        self.tokens: list[str] = TOKEN.findall(text)[::-1]

    def error(self, cause: str) -> InvalidSelector:
        return InvalidSelector(f"Cannot parse the predicate {self.text!r}: {cause}.")

    def accept(self, *words: str) -> bool:
        found = bool(self.tokens) and self.tokens[-1].upper() in words
        if found:
            self.tokens.pop()
        return found

    def take(self) -> str:
        if not self.tokens:
            raise self.error("it ends too soon")
        return self.tokens.pop()

    def close(self, bracket: str) -> None:
        if not self.accept(bracket):
            raise self.error(f"{bracket!r} is missing")

    def either(self, depth: int) -> Test:
        tests = [self.both(depth)]
        while self.accept("OR", "||"):
            tests.append(self.both(depth))
        return lambda element: any(test(element) for test in tests)

    def both(self, depth: int) -> Test:
        tests = [self.single(depth)]
        while self.accept("AND", "&&"):
            tests.append(self.single(depth))
        return lambda element: all(test(element) for test in tests)

    def single(self, depth: int) -> Test:
        if depth > DEEPEST:
            raise self.error(f"it nests more than {DEEPEST} deep")
        if self.accept("NOT", "!"):
            negated = self.single(depth + 1)
            return lambda element: not negated(element)
        if self.accept("("):
            inner = self.either(depth + 1)
            self.close(")")
            return inner
        if self.accept("TRUEPREDICATE"):
            return lambda element: True
        if self.accept("FALSEPREDICATE"):
            return lambda element: False
        return self.comparison()

    def comparison(self) -> Test:
        left, word = self.operand(), self.take().upper()
        if word not in COMPARISONS:
            raise self.error(f"{word!r} is not a comparison")
        flags = self.take().lower() if self.tokens and self.tokens[-1].startswith("[") else ""
        right, compare = self.operand(), COMPARISONS[word]
        if word == "MATCHES" and "c" in flags:  # Folding a pattern would turn \D into \d.
            compare, flags = lambda text, pattern: re.fullmatch(pattern, text, re.I), flags.replace("c", "")

        def test(element: Element) -> bool:
            try:
                return bool(compare(_folded(left(element), flags), _folded(right(element), flags)))
            except TypeError:  # Such as a missing label.
                return False
            except (re.error, OverflowError, ValueError, RecursionError) as error:  # A bad pattern.
                raise self.error(str(error)) from None

        return test

    def operand(self) -> Operand:
        if self.accept("{"):
            items = [self.scalar()]
            while self.accept(","):
                items.append(self.scalar())
            self.close("}")
            return lambda element: [item(element) for item in items]
        return self.scalar()

    def scalar(self) -> Operand:
        token = self.take()
        value: object
        if token[0] in "'\"" and len(token) > 1:
            value = re.sub(r"\\(.)", lambda match: ESCAPED.get(match[1], match[0]), token[1:-1])
        elif re.fullmatch(r"-?\d+(\.\d+)?", token):
            value = float(token)
        elif token.upper() in CONSTANTS:
            value = CONSTANTS[token.upper()]
        elif read := self.uid if token in ("UID", "wdUID") else reader(token):
            return read
        else:
            raise self.error(f"{token!r} is neither a value nor an attribute")
        return lambda element: value


def _folded(value: object, flags: str) -> object:
    if isinstance(value, list):
        return [_folded(item, flags) for item in value]
    if not isinstance(value, str):
        return value
    if "d" in flags:
        value = "".join(c for c in unicodedata.normalize("NFD", value) if not unicodedata.combining(c))
    return value.casefold() if "c" in flags else value

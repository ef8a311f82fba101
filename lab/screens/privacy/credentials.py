"""Finds the credentials among an app's launch arguments and environment."""

import re
from collections.abc import Iterator, Mapping, Sequence

# The last word of a name such as API_TOKEN, -apiKey or --db-password.
_CREDENTIAL_NAME = re.compile(
    r"(?:token|secret|pass(?:word|wd|code|phrase)|api_?key|credentials?|authorization|cookie|dsn"
    r"|(?:(?<![a-z])|(?-i:(?=[A-Z][a-z])))(?:key|pass|pwd?|pin|auth|jwt))[\W\d_]*$",
    re.I,
)
_SWITCH = re.compile(r".{0,3}|true|false|none|null|(?:en|dis)abled", re.I)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]{1,64})(?:=|"\s?:\s?")([^&;"\s]+)""")
_RANDOM_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_LETTER_THEN_DIGIT = re.compile(r"[A-Za-z]\d")


def names_a_credential(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name[-64:]))


def credentials_in(arguments: Sequence[str], environment: Mapping[str, str]) -> Iterator[str]:
    """Yields each value that is named as a credential, is the password of a URL, or looks random."""
    flags = [flag if flag.startswith("-") and "=" not in flag else "" for flag in ("", *arguments)]
    options = [
        ("" if value.startswith("-") else flag, value) for flag, value in zip(flags, arguments, strict=False)
    ]
    for name, value in (*environment.items(), *options):
        for named, text in ((name, value), *_ASSIGNMENT.findall(value)):
            if names_a_credential(named) and not _SWITCH.fullmatch(text):
                yield text
        yield from _URL_PASSWORD.findall(value)
        yield from (run for run in _RANDOM_RUN.findall(value) if len(_LETTER_THEN_DIGIT.findall(run)) > 1)

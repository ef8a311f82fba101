"""How the tokens that stand for hidden values are spelled."""

import re

SECRET_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
KEYED_TOKEN = re.compile(r"\[(card|email|ssn|code|key|phone|iban|ip|hidden):[0-9a-f]{10}\]")
TOKEN = re.compile(rf"{KEYED_TOKEN.pattern}|\[secret:{SECRET_NAME}\]")
SEALED_TOKEN = re.compile(r"\[sealed:[a-z2-7]{28,}\]")  # Unlike the others, it holds its value, encrypted.


def has_token(text: str) -> bool:
    """Whether the text holds a token from which its value cannot be recovered."""
    return "[" in text and TOKEN.search(text) is not None


def abbreviated(text: str) -> str:
    """Returns the text for people to read, with each sealed token cut to `[sealed]`."""
    return SEALED_TOKEN.sub("[sealed]", text)

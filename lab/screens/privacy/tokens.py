"""How the tokens that stand for hidden values are spelled."""

import re

SECRET_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
KEYED_TOKEN = re.compile(r"\[(card|email|ssn|code|key|phone|iban|ip|hidden):[0-9a-f]{10}\]")
TOKEN = re.compile(rf"{KEYED_TOKEN.pattern}|\[secret:{SECRET_NAME}\]")


def has_token(text: str) -> bool:
    return "[" in text and TOKEN.search(text) is not None

"""A script's `faker`. Maestro's is Datafaker, whose common generators are mapped to Python's Faker."""

import random
import re
import string
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from faker import Faker

LONGEST = 10_000
_RENAMED = {
    "name.fullName": "name",
    "name.username": "user_name",
    "internet.username": "user_name",
    "credentials.username": "user_name",
    "internet.emailAddress": "safe_email",  # Nobody gets the app's mail.
    "internet.safeEmailAddress": "safe_email",
    "internet.uuid": "uuid4",
    "address.cityName": "city",
    "address.fullAddress": "address",
    "address.zipCode": "zipcode",
    "color.name": "safe_color_name",
    "company.name": "company",
    "job.title": "job",
    "phoneNumber.cellPhone": "basic_phone_number",
}
_SAME_NAME = re.compile(
    r"name\.(name|firstName|lastName)|(internet|credentials)\.password|internet\.(url|domainName)"
    r"|address\.(city|country|state|streetAddress|streetName|postcode)|lorem\.(word|sentence|paragraph)"
    r"|phoneNumber\.phoneNumber"
)


def _drawn(alphabet: str, length: float) -> str:
    return "".join(random.choices(alphabet, k=min(int(length), LONGEST)))


_WITH_ARGUMENTS: dict[str, Callable[..., object]] = {
    "number.digits": lambda length: _drawn(string.digits, length),
    "number.randomDigit": lambda: random.randrange(10),
    "number.randomNumber": lambda length=8: _drawn("123456789", 1) + _drawn(string.digits, length - 1),
    "number.numberBetween": lambda low, high: random.randrange(int(low), max(int(high), int(low) + 1)),
    "text.text": lambda length=40: _drawn(string.ascii_lowercase, length),
    "lorem.characters": lambda length=255: _drawn(string.ascii_lowercase + string.digits, length),
}


def fake(topic: str, name: str, arguments: Sequence[Any]) -> object:
    """Raises ValueError for a generator or arguments that are not known here."""
    if topic == "expression":
        return re.sub(r"#\{(\w+)\.(\w+)([^}]*)\}", _directive, "".join(map(str, arguments)))
    key = f"{topic}.{name}"
    try:
        if key in _WITH_ARGUMENTS:
            return _WITH_ARGUMENTS[key](*arguments)
    except TypeError:
        pass
    if arguments or not (key in _RENAMED or _SAME_NAME.fullmatch(key)):
        raise ValueError(f"faker.{topic}().{name}({'...' if arguments else ''}) is not available in simlab")
    return getattr(_faker(), _RENAMED.get(key) or re.sub("[A-Z]", lambda c: "_" + c[0].lower(), name))()


def _directive(found: re.Match[str]) -> str:
    topic, name = (re.sub("_(.)", lambda c: c[1].upper(), word) for word in (found[1], found[2]))
    return str(fake(topic[0].lower() + topic[1:], name, [int(n) for n in re.findall(r"-?\d+", found[3])]))


@cache
def _faker() -> Faker:
    return Faker("en_US")

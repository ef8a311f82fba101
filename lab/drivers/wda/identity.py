"""Asks a WDA what it runs on."""

from typing import Any

from lab.drivers.identity import Identity
from lab.drivers.wda.client import Wda, WdaError


def identify_device(wda: Wda) -> Identity:
    """Two reads that need no session and change nothing."""
    status = wda.status()
    try:
        info = wda.device_info()
    except WdaError:
        info = {}
    return Identity(
        url=wda.url,
        name=str(info.get("name") or ""),
        os=str(_field(status, "os", "version") or ""),
        locale=str(info.get("currentLocale") or ""),
        wda_version=str(_field(status, "build", "version") or ""),
        nonce=nonce_in(status),
        has_simulator_version=bool(_field(status, "ios", "simulatorVersion")),
        says_simulator=info.get("isSimulator") is True,
        virtual=_field(status, "simlab", "virtual") is True,
        twin=bool(_field(status, "simlab", "twin")),
    )


def nonce_in(status: dict[str, Any]) -> str | None:
    """The value that a WDA was started with, which tells it from any other on the same port."""
    nonce = _field(status, "build", "upgradedAt")
    return nonce if isinstance(nonce, str) else None


def _field(status: dict[str, Any], section: str, key: str) -> Any:
    values = status.get(section)
    return values.get(key) if isinstance(values, dict) else None

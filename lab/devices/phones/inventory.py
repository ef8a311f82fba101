"""The phones that this machine knows of, from every source that it has."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from lab.devices.phones import devicectl, go_ios, usbmux
from lab.devices.phones.phone import Phone, plain_udid
from lab.devices.phones.rehearsal import rehearsal_devices
from lab.devices.shell import ToolFailed
from lab.errors import Refused


@dataclass(frozen=True, slots=True)
class Inventory:
    phones: list[Phone]
    problems: list[str]  # Sources that did not answer.


def take_inventory() -> Inventory:
    sources: list[Callable[[], list[Phone]]] = [usbmux.list_phones]
    sources += [devicectl.list_phones] if devicectl.installed() else []
    sources += [go_ios.list_phones] if go_ios.installed() else []
    phones: dict[str, Phone] = {}
    problems = []
    for source in sources:
        try:
            for phone in source():
                known = phones.get(plain_udid(phone.udid))
                phones[plain_udid(phone.udid)] = _merged(known, phone) if known else phone
        except (OSError, ToolFailed) as error:
            problems.append(str(error))
    return Inventory([*phones.values(), *rehearsal_devices()], problems)


def find_phone(udid: str) -> Phone:
    """Returns the phone with this whole UDID, or raises Refused. A rehearsal device is tried first."""
    wanted = plain_udid(udid)
    for phone in rehearsal_devices():
        if plain_udid(phone.udid) == wanted:
            return phone
    inventory = take_inventory()
    for phone in inventory.phones:
        if plain_udid(phone.udid) == wanted and phone.reachable:
            return phone
    causes = "".join(f" ({problem})" for problem in inventory.problems)
    raise Refused(
        f"No connected phone has the UDID {udid}{causes}. Connect and unlock it, or start a rehearsal device "
        "with `simlab phone --as-device`. `simlab device list` shows both.",
        code="no_such_phone",
    )


def _merged(known: Phone, other: Phone) -> Phone:
    return replace(
        known,
        udid=max(known.udid, other.udid, key=len),
        sources=tuple(dict.fromkeys(known.sources + other.sources)),
        model=known.model or other.model,
        os=known.os or other.os,
        address=known.address or other.address,
    )

"""Copies of a phone's whole state. They never leave this process, since loading one runs code."""

import pickle
import secrets

from cachetools import LRUCache

from lab.virtual.phone import Phone
from lab.virtual.springboard import SPRINGBOARD
from lab.virtual.ui.widget_app import WidgetApp

MOST_BYTES = 256 << 20


class Snapshots:
    def __init__(self) -> None:
        self._kept: LRUCache[str, bytes] = LRUCache(MOST_BYTES, len)

    def take(self, phone: Phone) -> str | None:
        """Returns its name, or None if some of the state lies elsewhere: in a server, a browser or time."""
        import cloudpickle  # Pages are closures, which pickle and deepcopy do not follow.

        apps = [app for app in phone.apps.values() if isinstance(app, WidgetApp)]
        local = {SPRINGBOARD, *(app.info.bundle_id for app in apps if not (app.has_a_server or app.timers))}
        if phone.holds_a_twin or phone.running.keys() - local or phone.device.proxy or phone.device.banner:
            return None
        phone.shown = None
        for app in apps:
            app.drawn = None
        self._kept[name := secrets.token_hex(8)] = cloudpickle.dumps(phone)
        return name

    def restore(self, name: str) -> Phone | None:
        return pickle.loads(self._kept[name]) if name in self._kept else None

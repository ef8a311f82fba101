"""The server's side of every call: which client it is from, and the devices and store that clients share."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from lab.agents.tools.tool import DeviceTool, Reply, Tool
from lab.devices.provider import is_virtual
from lab.errors import LabError
from lab.screens.text import quote
from recorder.store import Store
from simlab.mcp.devices import Devices
from simlab.mcp.offer import Offer
from simlab.mcp.tools import ListDevices, OpenSession, RecordingTool

if TYPE_CHECKING:
    from simlab.mcp.client_sessions import ClientSessions


class Host:
    """Sessions' code is imported at the first call that needs it, so that tools/list does not wait."""

    def __init__(self, offer: Offer, db: Path) -> None:
        self.offer = offer
        self._store = Store.open(db, create=True)
        self._devices = Devices()
        self._desks: dict[str, ClientSessions] = {}
        self._closing = False
        self._lock = threading.Lock()

    def answer(self, client: str, tool: Tool, cancelled: threading.Event) -> Reply:
        if isinstance(tool, ListDevices):
            return Reply(self.describe())
        if isinstance(tool, RecordingTool):
            from simlab.mcp.recordings import Recordings

            return Recordings(self._store, self.offer).answer(tool)
        assert isinstance(tool, OpenSession | DeviceTool)
        return self._desk(client).answer(tool, cancelled)

    def describe(self) -> str:
        """No task's goal is given here: it may hold a secret that only its session knows to hide."""
        lines = [f"Simulators: {', '.join(self.offer.places)}. No physical phone can be reached from here."]
        if any(map(is_virtual, self.offer.places)):
            lines.append("A virtual phone is not iOS. Its home screen shows its apps.")
        if self.offer.tasks:
            lines.append(f"Tasks for ios_open_session: {', '.join(map(quote, self.offer.tasks))}.")
        return "\n".join(lines)

    def leave(self, client: str) -> None:
        with self._lock:
            desk = self._desks.get(client)
        if desk:
            desk.leave()
            with self._lock:  # Only now, so that `close` waits for a session that is being judged.
                if self._desks.get(client) is desk:
                    del self._desks[client]

    def close(self) -> None:
        with self._lock:
            self._closing, clients = True, list(self._desks)
        try:
            with ThreadPoolExecutor(len(clients) or 1) as pool:
                list(pool.map(self.leave, clients))
        finally:
            self._devices.close()
            self._store.close()

    def _desk(self, client: str) -> "ClientSessions":
        from simlab.mcp.client_sessions import ClientSessions

        with self._lock:
            if self._closing:
                raise LabError("The server is stopping.", code="ended")
            if client not in self._desks:
                self._desks[client] = ClientSessions(self.offer, self._devices, self._store)
            return self._desks[client]

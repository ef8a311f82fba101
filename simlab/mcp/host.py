"""The server's side of every call: which client it is from, and the devices and store that clients share."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.agents.tools.console import DeviceTool
from lab.agents.tools.tool import Reply, Tool
from lab.devices.provider import Needs, is_virtual
from lab.errors import LabError
from lab.screens.springboard import SPRINGBOARD
from lab.screens.text import quote
from recorder.store import Store
from simlab.mcp.client_sessions import ClientSessions
from simlab.mcp.devices import Devices
from simlab.mcp.offer import Offer
from simlab.mcp.recordings import Recordings
from simlab.mcp.tools import ListDevices, OpenSession, RecordingTool


class Host:
    """Routes each call to the sessions of the client that made it. It is safe to call from any thread."""

    def __init__(self, offer: Offer, db: Path) -> None:
        self.offer = offer
        self._store = Store.open(db, create=True)
        self._devices = Devices()
        self._clients: dict[str, ClientSessions] = {}
        self._closing = False
        self._lock = threading.Lock()
        if (default := offer.device_spec("")).partition(":")[0] == "apple":
            self._devices.prepare_early(default, Needs(app=SPRINGBOARD))

    def answer(self, client: str, tool: Tool, cancelled: threading.Event) -> Reply:
        if isinstance(tool, ListDevices):
            return Reply(self.describe())
        if isinstance(tool, RecordingTool):
            return Recordings(self._store, self.offer, self._sessions_of(client).open_id).answer(tool)
        assert isinstance(tool, OpenSession | DeviceTool)
        return self._sessions_of(client).answer(tool, cancelled)

    def describe(self) -> str:
        """Lists the devices and tasks. Goals are left out: only a session can hide their secrets."""
        lines = [f"Simulators: {', '.join(self.offer.devices)}. No physical phone can be reached from here."]
        if any(map(is_virtual, self.offer.devices)):
            lines.append("A virtual phone is not iOS. Its home screen shows its apps.")
        if self.offer.tasks:
            lines.append(f"Tasks for ios_open_session: {', '.join(map(quote, self.offer.tasks))}.")
        return "\n".join(lines)

    def disconnect(self, client: str) -> None:
        with self._lock:
            sessions = self._clients.get(client)
        if sessions:
            sessions.disconnect()
            with self._lock:  # Only now, so that `close` waits for a session that is being judged.
                if self._clients.get(client) is sessions:
                    del self._clients[client]

    def close(self) -> None:
        with self._lock:
            self._closing, clients = True, list(self._clients)
        try:
            with ThreadPoolExecutor(len(clients) or 1) as pool:
                list(pool.map(self.disconnect, clients))
        finally:
            self._devices.close()
            self._store.close()

    def _sessions_of(self, client: str) -> ClientSessions:
        with self._lock:
            if self._closing:
                raise LabError("The server is stopping.", code="ended")
            if client not in self._clients:
                self._clients[client] = ClientSessions(self.offer, self._devices, self._store)
            return self._clients[client]

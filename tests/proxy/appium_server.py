"""A real Appium server, with each of its default addresses pointed at something of the test's."""

import os
import plistlib
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.support.needs import missing

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "simlab-tests" / "appium"
UDID = "00000000-0000000000000000"


class Usbmuxd(socketserver.StreamRequestHandler):
    """Lists one made-up device, and turns down anything else."""

    def handle(self):
        while header := self.rfile.read(16):
            length, _, _, tag = struct.unpack("<4I", header)
            answer = {"MessageType": "Result", "Number": 3}
            if plistlib.loads(self.rfile.read(length - 16))["MessageType"] == "ListDevices":
                properties = {"DeviceID": 1, "SerialNumber": UDID, "ConnectionType": "USB"}
                answer = {
                    "DeviceList": [{"DeviceID": 1, "MessageType": "Attached", "Properties": properties}]
                }
            body = plistlib.dumps(answer)
            self.wfile.write(struct.pack("<4I", 16 + len(body), 1, 8, tag) + body)


@contextmanager
def reserved_port():
    """Bound but not listening, so Appium can take it and no other test is handed it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def appium_server(wda_url):
    """Gives `.url`, and the `.capabilities` that lead a session to `wda_url`."""
    node = shutil.which("node")
    if not (sys.platform == "linux" and node and (HOME / "installed").exists()):
        missing("Appium is absent: on Linux, run tests/proxy/install-appium")
    with (
        tempfile.TemporaryDirectory() as folder,  # Short enough for a socket's path.
        socketserver.ThreadingUnixStreamServer(f"{folder}/usbmuxd", Usbmuxd) as usbmuxd,
        reserved_port() as port,
        reserved_port() as mjpeg_port,
    ):
        usbmuxd.daemon_threads = True
        threading.Thread(target=usbmuxd.serve_forever, args=(0.05,), daemon=True).start()
        strays, log = Path(folder, "strays"), Path(folder, "appium.log")
        own = [usbmuxd.server_address, wda_url.removeprefix("http://"), f"127.0.0.1:{mjpeg_port}"]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": folder,  # It holds no tunnel registry's port, so none is tried.
            "APPIUM_HOME": str(HOME),
            "USBMUXD_SOCKET_ADDRESS": f"unix:{usbmuxd.server_address}",
            "CONFINE_TO": ",".join(own),
            "CONFINE_LOG": str(strays),
        }
        command = [
            node,
            "--require",
            Path(__file__).with_name("confine.cjs"),
            HOME / "node_modules/.bin/appium",
        ]
        command += ["--address", "127.0.0.1", "--port", str(port)]
        capabilities = {
            "platformName": "iOS",
            "appium:automationName": "XCUITest",
            "appium:platformVersion": "26.0",
            "appium:udid": UDID,
            "appium:webDriverAgentUrl": wda_url,
            "appium:mjpegServerPort": mjpeg_port,
            "appium:skipLogCapture": True,
        }
        with (
            log.open("w") as output,
            subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as server,
        ):
            try:
                while "listener started" not in log.read_text():
                    assert server.poll() is None, "Appium did not start"
                    time.sleep(0.1)
                yield SimpleNamespace(url=f"http://127.0.0.1:{port}", capabilities=capabilities)
            finally:
                server.kill()
                usbmuxd.shutdown()
                print(log.read_text()[-6000:])  # pytest shows it if the test fails.
        assert not strays.exists(), strays.read_text()

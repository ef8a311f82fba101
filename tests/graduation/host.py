"""Stand-ins for what a host has: usbmuxd, and the commands `xcrun devicectl` and `ios`."""

import json
import os
import plistlib
import selectors
import shlex
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

HEADER = struct.Struct("<IIII")
NO_SUCH_DEVICE, CONNECTION_REFUSED = 2, 3


class Usbmuxd(socketserver.ThreadingUnixStreamServer):
    """`attached` maps a DeviceID to a UDID, its ConnectionType and its ports' addresses on loopback."""

    daemon_threads = True

    def __init__(self, path):
        super().__init__(path, Client)
        self.attached, self.connected, self.reply = {}, [], None

    def attach(self, number, udid, served=None, link="USB", port=8100):
        self.attached[number] = udid, link, {port: served.server_address} if served else {}


class Client(socketserver.BaseRequestHandler):
    def handle(self):
        length, version, kind, self.tag = HEADER.unpack(self.request.recv(16, socket.MSG_WAITALL))
        assert (version, kind) == (1, 8)
        message = plistlib.loads(self.request.recv(length - 16, socket.MSG_WAITALL))
        if self.server.reply is not None:
            self.request.sendall(self.server.reply)
            self.request.recv(1)
        elif message["MessageType"] == "ListDevices":
            self.answer({"DeviceList": [self.entry(number) for number in self.server.attached]})
        else:
            self.connect(message["DeviceID"], int.from_bytes(message["PortNumber"].to_bytes(2, "little")))

    def entry(self, number):
        udid, link, _ = self.server.attached[number]
        properties = {"ConnectionType": link, "DeviceID": number, "ProductID": 4776, "SerialNumber": udid}
        return {"DeviceID": number, "MessageType": "Attached", "Properties": properties}

    def answer(self, message):
        body = plistlib.dumps(message)
        self.request.sendall(HEADER.pack(16 + len(body), 1, 8, self.tag) + body)

    def connect(self, number, port):
        if number not in self.server.attached:
            return self.answer({"MessageType": "Result", "Number": NO_SUCH_DEVICE})
        if not (address := self.server.attached[number][2].get(port)):
            return self.answer({"MessageType": "Result", "Number": CONNECTION_REFUSED})
        self.server.connected.append(number)
        self.answer({"MessageType": "Result", "Number": 0})
        with (
            socket.create_connection(address) as far,
            selectors.DefaultSelector() as ready,
            suppress(OSError),
        ):
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            ready.register(far, selectors.EVENT_READ, self.request)
            ready.register(self.request, selectors.EVENT_READ, far)
            while True:
                for key, _ in ready.select():
                    if not (data := key.fileobj.recv(65536)):
                        return None
                    key.data.sendall(data)


@contextmanager
def serving_usbmuxd():
    with Usbmuxd(os.environ["USBMUXD_SOCKET_ADDRESS"].removeprefix("UNIX:")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def install_go_ios(udid, apps):
    listed = {"Udid": udid, "ProductName": "iPhone OS", "ProductType": "iPhone14,5", "ProductVersion": "26.0"}
    manifests = [
        {"ApplicationType": "System", "CFBundleIdentifier": app, "CFBundleShortVersionString": version}
        for app, version in apps.items()
    ]
    answers = {"list --details": {"deviceList": [listed]}, f"apps --all --udid={udid}": manifests}
    _install("ios", {shlex.quote(words): _prints(answer) for words, answer in answers.items()})


def install_devicectl(listing, udid, apps):
    found = [{"appClip": False, "defaultApp": True, "name": "App", **app} for app in apps]
    info = {"commandType": "devicectl.device.info.apps", "jsonVersion": 2, "outcome": "success"}
    answers = {
        "list devices": listing,
        f"device info apps --device {udid} --include-all-apps": {"info": info, "result": {"apps": found}},
    }
    _install(
        "xcrun",
        {
            f"'devicectl {words} --json-output '*": f'for last; do :; done; {_prints(answer)} > "$last"'
            for words, answer in answers.items()
        },
    )


def _prints(answer):
    return f"printf '%s\\n' {shlex.quote(json.dumps(answer))}"


def _install(name, cases):
    path = Path(os.environ["PATH"]) / name
    branches = "".join(f"{pattern}) {command};;\n" for pattern, command in cases.items())
    path.write_text(f'#!/bin/sh\ncase "$*" in\n{branches}*) echo "unknown: $*" >&2; exit 1;;\nesac\n')
    path.chmod(0o755)

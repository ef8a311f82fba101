"""Answers /status as WDA does, for tests that start many simulators and drive none. It starts quickly."""

import json
import os
import socket

server = socket.create_server((os.environ["USE_IP"], int(os.environ["USE_PORT"])))
status = {"ready": True, "build": {"upgradedAt": os.environ["UPGRADE_TIMESTAMP"]}}
body = json.dumps({"value": status, "sessionId": None}).encode()
while True:
    connection, _ = server.accept()
    with connection:
        connection.recv(65536)
        connection.sendall(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
    os.makedirs(f"{os.environ['STAND_IN_MAC']}/answered/{os.getpid()}", exist_ok=True)  # noqa: PTH103

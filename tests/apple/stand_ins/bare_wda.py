"""Answers /status as WDA does, for tests that start many simulators and drive none. It starts quickly."""

import os
import socket

server = socket.create_server((os.environ["USE_IP"], int(os.environ["USE_PORT"])))
body = b'{"value": {"ready": true, "build": {"upgradedAt": "%s"}}}' % os.environb[b"UPGRADE_TIMESTAMP"]
while True:
    connection, _ = server.accept()
    with connection:
        connection.recv(65536)
        connection.sendall(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
    os.makedirs(f"{os.environ['STAND_IN_MAC']}/answered/{os.getpid()}", exist_ok=True)  # noqa: PTH103

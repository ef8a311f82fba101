"""Answers /status and /alert/text, for tests that start many simulators and drive none. It starts quickly."""

import os
import socket

server = socket.create_server((os.environ["USE_IP"], int(os.environ["USE_PORT"])))
body = b'{"value": {"ready": true, "build": {"upgradedAt": "%s"}}}' % os.environb[b"UPGRADE_TIMESTAMP"]
while True:
    connection, _ = server.accept()
    with connection:
        answer = body
        if b"/alert/text" in connection.recv(65536):
            showing = os.path.exists(f"{os.environ['STAND_IN_MAC']}/alert")  # noqa: PTH110
            answer = b'{"value": "Allow?"}' if showing else b'{"value": {"error": "no such alert"}}'
        connection.sendall(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(answer), answer)
        )
    os.makedirs(f"{os.environ['STAND_IN_MAC']}/answered/{os.getpid()}", exist_ok=True)  # noqa: PTH103

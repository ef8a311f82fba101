"""TLS in front of the test engine, as Docker-in-Docker has it in CI."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

import certifi

from lab.batches.fleet.certificates import Certificates


class Terminator(socketserver.BaseRequestHandler):
    """As in the engine itself, the end of a client's input does not end its output."""

    def handle(self):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self.server.engine)
            arrived, leaving = ssl.MemoryBIO(), ssl.MemoryBIO()
            tls = self.server.context.wrap_bio(arrived, leaving, server_side=True)
            open_ends = [self.request, engine]
            while engine in open_ends:
                for end in select.select(open_ends, [], [])[0]:
                    if not (data := end.recv(65536)):
                        open_ends.remove(end)
                        engine.shutdown(socket.SHUT_WR)
                    elif end is engine:
                        tls.write(data)
                    else:
                        arrived.write(data)
                        with suppress(ssl.SSLWantReadError):
                            while plain := tls.read():
                                engine.sendall(plain)
                    self.request.sendall(leaving.read())


@contextmanager
def tls_in_front_of(docker_host, folder):
    """Gives the variables that lead to it. DOCKER_TLS_VERIFY is left out: the certificate names no host."""
    (files := Certificates(folder)).make()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Terminator) as server:
        server.daemon_threads, server.engine = True, docker_host.removeprefix("unix://")
        server.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.context.load_cert_chain(files.certificate, files.key)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {
            "DOCKER_HOST": f"tcp://127.0.0.1:{server.server_address[1]}",
            "DOCKER_CERT_PATH": str(folder),
            "REQUESTS_CA_BUNDLE": certifi.where(),
        }
        server.shutdown()

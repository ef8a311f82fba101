"""Real schedulers and workers on loopback, each noting every address that it binds or connects to."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from lab.batches.fleet.address import Address
from lab.batches.fleet.certificates import Certificates
from lab.batches.fleet.pool import FleetPool
from lab.screens.privacy.key import redaction_key

PASSWORD = "correct-horse-battery"

# The hook also stops the call, so a fault in the lab cannot make a test reach another host.
WATCHED_SIMLAB = """
import os, sys

def watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host, port = arguments[1][:2]
        with open(os.environ["SOCKET_LOG"], "a") as log:
            print(event, arguments[0].type.name, host, port, file=log)
        if host not in ("127.0.0.1", "::1") or arguments[0].type.name != "SOCK_STREAM":
            raise OSError("Stopped by the test.")

sys.addaudithook(watch)
from simlab.cli import main
main(prog_name="simlab")
"""


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return result


class Process(subprocess.Popen):
    def __init__(self, folder, name, arguments, env):
        self.log, self.home = folder / f"{name}.log", folder / f"{name}-home"
        own = {"SOCKET_LOG": str(folder / "sockets.txt"), "SIMLAB_HOME": str(self.home)}
        with self.log.open("w") as log:
            command = [sys.executable, "-P", "-c", WATCHED_SIMLAB, *map(str, arguments)]
            super().__init__(command, stdout=log, stderr=log, cwd=folder, env=os.environ | own | env)

    def has_said(self, text, times=1):
        def said():
            ended = self.poll() is not None
            found = self.log.read_text().count(text) >= times
            assert found or not ended, self.log.read_text()
            return found

        eventually(said)
        return self


class Cluster:
    def __init__(self, folder: Path):
        self.folder = folder
        self.certificates = Certificates(folder / "certificates")
        self.said = []
        self._processes = []

    def __enter__(self):
        self.certificates.make()
        self.scheduler = self.simlab("scheduler", "scheduler", "tls://127.0.0.1:0")
        try:
            self.address = self.scheduler.has_said("can run code").log.read_text().split()[0]
            self.steady = self.worker("steady", SIMLAB_SECRET_PASS=PASSWORD).has_said("offers")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._stop(keep=0)

    def simlab(self, name, *arguments, **env):
        shared = {
            "SIMLAB_TLS": str(self.certificates.folder),
            "SIMLAB_REDACTION_KEY": redaction_key().decode(),
            # A user's settings for other Dask work, which must not end the fleet.
            "DASK_DISTRIBUTED__SCHEDULER__IDLE_TIMEOUT": "1s",
            "DASK_DISTRIBUTED__WORKER__LIFETIME__DURATION": "1s",
        }
        self._processes.append(Process(self.folder, name, arguments, shared | env))
        return self._processes[-1]

    def worker(self, name, on="virtual", **env):
        return self.simlab(name, "worker", self.address, "--name", name, "--on", on, "-j", 1, **env)

    def pool(self, db, **options):
        return FleetPool(db, Address.parse(self.address), self.certificates, say=self.said.append, **options)

    def stop_extras(self):
        self.said.clear()
        self.steady.send_signal(signal.SIGCONT)
        self._stop(keep=2)

    def _stop(self, keep):
        leaving, self._processes = self._processes[keep:], self._processes[:keep]
        for process in reversed(leaving):
            process.terminate()
        for process in leaving:
            try:
                process.wait(60)
            finally:
                process.kill()

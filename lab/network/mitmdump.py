"""mitmproxy, as a separate program that decrypts one simulator's HTTPS for the lab's proxy."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from lab.errors import DeviceError, Refused
from lab.screens.privacy.secrets import without_secrets

SETTING = "SIMLAB_MITMDUMP"
START_SECONDS = 60
_OPTIONS = (
    "connection_strategy=lazy",  # It never calls a server itself, not even to copy its certificate.
    "upstream_cert=false",
    "rawtcp=false",
    "onboarding=false",
    "flow_detail=0",
    "termlog_verbosity=error",
)


def find_mitmdump() -> str:
    if path := shutil.which(os.environ.get(SETTING) or "mitmdump"):
        return path
    raise Refused(
        "`network: decrypt` needs mitmproxy, and mitmdump was not found. Nothing was started. "
        f"Install it (brew install mitmproxy), or set {SETTING} to its path.",
        code="no_mitmproxy",
    )


class Mitmdump:
    """Makes an authority of its own, whose key goes when it does. It exits with this process."""

    def __init__(self, lab_port: int, trust: Callable[[str], None]) -> None:
        """`trust` gets the path of the authority's certificate. Raises DeviceError if it does not start."""
        program, self._folder = find_mitmdump(), tempfile.mkdtemp(prefix="simlab-authority-")
        options = [word for each in (*_OPTIONS, f"confdir={self._folder}") for word in ("--set", each)]
        addon = Path(__file__).with_name("mitmproxy_addon.py")
        self._process = subprocess.Popen(
            [program, "--listen-host", "127.0.0.1", "--listen-port", "0", "--scripts", addon, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=without_secrets(os.environ) | {"SIMLAB_LAB_PORT": str(lab_port)},
            start_new_session=True,  # Ctrl-C reaches the lab, which ends the session in order.
        )
        try:
            self.url = f"http://127.0.0.1:{self._await_port()}"
            trust(str(Path(self._folder, "mitmproxy-ca-cert.pem")))
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        self._process.stdin.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _await_port(self) -> int:
        said: list[str] = []
        ready = threading.Event()

        def read() -> None:  # To the end, or a full pipe would stop it.
            assert self._process.stdout is not None
            with self._process.stdout as output:
                for line in output:
                    if not ready.is_set():
                        said.append(line.decode(errors="replace").strip())
                        if line.startswith(b"simlab-port "):
                            ready.set()
            ready.set()

        threading.Thread(target=read, daemon=True, name="mitmdump").start()
        ready.wait(START_SECONDS)
        last = said[-1] if said else "it said nothing"
        if not last.startswith("simlab-port "):
            raise DeviceError(f"mitmdump did not start ({last:.300}). Check {SETTING}.", code="no_mitmproxy")
        return int(last.split()[1])

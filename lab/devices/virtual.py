"""Virtual phones, one process each. They exit with the process that started them."""

import os
import re
import secrets
import select
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Protocol

from lab.devices.provider import Capacity, Device, Finding, Needs, WebNeeds
from lab.devices.virtual_controls import VirtualControls, check_web_apps
from lab.drivers.wda.client import Wda
from lab.drivers.wda.identity import nonce_in
from lab.errors import BadInput, DeviceError, LabError, Refused, install_command
from lab.screens.privacy.secrets import without_secrets
from lab.virtual.web.installation import NoBrowser, find_chromium

START_SECONDS = 60
MOST_PHONES = 256


def phone_arguments(options: str) -> list[str]:
    """Turns options such as `simulator,model=compact` into the arguments of `simlab phone`."""
    # A fault has commas of its own.
    parts = re.split(r",(?!(?:route|nth|probability|seconds)=)", options)
    arguments = [f"--{part.strip()}" for part in parts if part.strip()]
    for argument in arguments:
        if argument.startswith(("--ho", "--p", "--as")):
            raise BadInput(f"The option {argument[2:]} is not available in --on. Use `simlab phone`.")
    return arguments


class Phone(Protocol):
    """A running virtual phone, wherever it runs."""

    nonce: str
    wda: Wda

    def stop(self) -> None: ...


class VirtualProvider:
    def __init__(self, options: str = "") -> None:
        self._arguments = phone_arguments(options)

    def prepare(self, needs: Sequence[Needs]) -> None:
        check_web_apps(needs)
        if any(need.web for need in needs):
            try:
                find_chromium()
            except NoBrowser as error:
                raise Refused(
                    f"{error.cause} Nothing was started. {_remedy_for(error)}", code="no_browser"
                ) from None
        if self._arguments:
            VirtualPhone(self._arguments).stop()  # Only the phone knows which options it takes.

    def close(self) -> None:
        pass

    def capacity(self) -> Capacity:
        return Capacity(default=max(2, min(os.cpu_count() or 2, 8)), most=MOST_PHONES)

    def slot(self) -> "VirtualSlot":
        return VirtualSlot(partial(VirtualPhone, self._arguments))

    def sweep(self) -> list[str]:
        return []

    def diagnose(self) -> list[Finding]:
        slot = self.slot()
        try:
            slot.fresh(Needs(app="com.apple.Preferences"))
            return [
                Finding(subject="Virtual phone", ok=True, detail="starts and resets"),
                _diagnose_web(slot),
            ]
        except DeviceError as error:
            remedy = "Reinstall simlab, and check that programs may listen on 127.0.0.1."
            return [Finding(subject="Virtual phone", ok=False, detail=str(error), remedy=remedy)]
        finally:
            slot.close()


def _remedy_for(error: NoBrowser) -> str:
    return error.remedy if find_spec("playwright") else f"Run: {install_command('web')}"


def _diagnose_web(slot: "VirtualSlot") -> Finding:
    try:
        path = find_chromium()
        slot.fresh(Needs(app="http://doctor.invalid", web=WebNeeds()))  # Chromium starts, and opens nothing.
    except NoBrowser as error:
        return Finding(
            subject="Web apps",
            ok=False,
            detail=error.cause.removeprefix("Web apps "),
            remedy=_remedy_for(error),
        )
    except LabError as error:
        return Finding(subject="Web apps", ok=False, detail=str(error), remedy="See docs/web-apps.md.")
    return Finding(subject="Web apps", ok=True, detail=f"{path} starts (Chromium, not Safari)")


class VirtualPhone:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.nonce = secrets.token_hex(8)
        environment = without_secrets(os.environ) | {"UPGRADE_TIMESTAMP": self.nonce}
        environment.setdefault("MALLOC_ARENA_MAX", "1")  # Or each thread keeps its own heap of old frames.
        for name in ("USE_PORT", "USE_IP"):
            environment.pop(name, None)
        with tempfile.TemporaryFile() as complaints:
            self._process = subprocess.Popen(
                # -P: a folder named `lab` in the user's project must not be imported instead.
                [sys.executable, "-P", "-m", "lab.virtual", "--exit-with-stdin", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                env=environment,
                start_new_session=True,  # Ctrl-C reaches the lab, which ends the session in order.
            )
            assert self._process.stdout is not None
            ready, _, _ = select.select([self._process.stdout], [], [], START_SECONDS)
            url = self._process.stdout.readline().decode().strip() if ready else ""
            if not url.startswith("http://"):
                self._kill()
                complaints.seek(0)
                cause = "".join(complaints.read().decode(errors="replace").strip().splitlines()[-1:])
                failure = BadInput if arguments else DeviceError
                raise failure(f"The virtual phone did not start. {cause}")
        self.wda = Wda(url, timeout=10)

    def stop(self) -> None:
        self.wda.close()
        self._kill()

    def _kill(self) -> None:
        with self._process as process:
            process.terminate()
            try:
                process.wait(3)
            except subprocess.TimeoutExpired:
                process.kill()


class VirtualSlot:
    def __init__(self, start: Callable[[], Phone]) -> None:
        self._start = start
        self._phone: Phone | None = None

    def fresh(self, needs: Needs) -> Device:
        if self._phone:
            try:
                return self._reset(self._phone, needs)
            except DeviceError:
                self.discard()
        self._phone = self._start()
        return self._reset(self._phone, needs)

    def discard(self) -> None:
        if self._phone:
            self._phone.stop()
        self._phone = None

    close = discard

    def _reset(self, phone: Phone, needs: Needs) -> Device:
        if nonce_in(phone.wda.status()) != phone.nonce:
            raise DeviceError("Another server has taken the virtual phone's port.", code="wrong_device")
        controls = VirtualControls(phone.wda)
        controls.reset(needs)
        return Device(
            url=phone.wda.url,
            name="",
            made_by_lab=True,
            clean=True,
            nonce=phone.nonce,
            controls=controls,
            proxy_port=controls.proxy_port,
        )

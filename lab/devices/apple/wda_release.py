"""Downloads the runner that WebDriverAgent's project builds for simulators."""

import hashlib
import io
import platform
import tempfile
import time
import zipfile
from pathlib import Path

from lab.devices.shell import Shell
from lab.errors import DeviceError

TAG = "v16.5.1"
RELEASES = "https://github.com/appium/WebDriverAgent/releases/download"
# As another user of this release published them. If one is wrong, WDA is built from its source instead.
SHA256 = {
    "arm64": "40104c4b16e87658dc0c0757186c67ee7d0d160843e14550ad23c1f0078890f3",
    "x86_64": "04e1bef5ef489c9ca2bfd6c73c8de0432e4173da0d186482a4002c635511f8c6",
}
RUNNER = "WebDriverAgentRunner-Runner.app"
LARGEST = 200 * 2**20
SECONDS = 600


def architecture() -> str:
    """Returns the hardware's, which simulators have. Under Rosetta, only the kernel's name still tells."""
    return "arm64" if "ARM64" in platform.version() else "x86_64"


def download_runner(runner: Path, shell: Shell) -> None:
    """Puts it there whole, or raises DeviceError. Nothing is unpacked before its checksum has matched."""
    url = f"{RELEASES}/{TAG}/WebDriverAgentRunner-Build-Sim-{architecture()}.zip"
    archive = _get(url, shell)
    if (found := hashlib.sha256(archive).hexdigest()) != (wanted := SHA256[architecture()]):
        raise DeviceError(f"{url} has the SHA-256 {found}, not {wanted}, so it was not used.")
    with (
        zipfile.ZipFile(io.BytesIO(archive)) as files,
        tempfile.TemporaryDirectory(dir=runner.parent) as folder,
    ):
        for member in files.infolist():
            Path(files.extract(member, folder)).chmod(0o644 | (member.external_attr >> 16 & 0o111))
        Path(folder, RUNNER).rename(runner)


def _get(url: str, shell: Shell) -> bytes:
    import httpx

    body, deadline = bytearray(), time.monotonic() + SECONDS
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as response:
            if not response.is_success:
                raise DeviceError(f"{url} answered with status {response.status_code}.")
            for chunk in response.iter_bytes():
                shell.pause(0)
                body += chunk
                if len(body) > LARGEST or time.monotonic() > deadline:
                    raise DeviceError(f"{url} had not ended after {LARGEST // 2**20} MB or {SECONDS} s.")
    except httpx.HTTPError as error:
        raise DeviceError(f"{url} could not be fetched: {error}.") from error
    return bytes(body)

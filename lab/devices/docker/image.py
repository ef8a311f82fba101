"""The phone's image. It is built from the installed code and named after it, so it is never stale."""

import hashlib
import io
import logging
import os
import tarfile
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from lab.devices.docker.engine import asking_to
from lab.errors import Refused
from lab.home import lab_home

if TYPE_CHECKING:
    from docker import APIClient

log = logging.getLogger(__name__)

ROOT = Path(__file__).parents[3]
RECIPE = "lab/devices/docker/phone.Dockerfile"
SOURCES = (RECIPE, "lab/devices/docker/relay.py", "lab/devices/docker/tunnel.py", "lab/virtual/**/*")
BASE_VARIABLE = "BASE_IMAGE"
BUILD_SECONDS = 1200


def phone_tag(*, web: bool = False) -> str:
    base = os.environ.get(BASE_VARIABLE, "")
    return f"simlab-{_target(web)}:{hashlib.sha256(base.encode() + _context()).hexdigest()[:12]}"


def find_image(api: "APIClient", image: str) -> dict[str, Any] | None:
    from docker.errors import NotFound

    with asking_to(f"look for the image {image}"):
        try:
            return dict(api.inspect_image(image))  # type: ignore[no-untyped-call]
        except NotFound:
            return None


def phone_image(api: "APIClient", *, web: bool = False) -> str:
    """Builds the phone's image unless the engine has it, and returns its tag."""
    tag = phone_tag(web=web)
    if not find_image(api, tag):
        with filelock.FileLock(lab_home() / "docker-build.lock"):
            if not find_image(api, tag):
                _build(api, tag, _target(web))
    return tag


def _target(web: bool) -> str:
    return "web-phone" if web else "phone"


def _build(api: "APIClient", tag: str, target: str) -> None:
    log.warning("Building the image %s. This happens once for each version of the virtual phone.", tag)
    base = os.environ.get(BASE_VARIABLE)
    said = ""
    with asking_to(f"build {tag}"):
        for progress in _start_build(api, tag, target, base):
            line = progress.get("stream", "").removeprefix("\x1b[91m").strip().partition("\n")[0]
            said = line if line.startswith("ERROR") else said
            if failure := progress.get("errorDetail"):
                cause = " ".join((said or failure["message"]).split()).rstrip(".")
                raise Refused(
                    f"The phone's image could not be built{f' on {base}' if base else ''}: {cause}. "
                    f"Check the engine's network, or set {BASE_VARIABLE} to an image that it has, "
                    "with Python 3.11 or later and pip.",
                    code="no_image",
                )


def _start_build(api: "APIClient", tag: str, target: str, base: str | None) -> Iterable[dict[str, Any]]:
    from docker.credentials import StoreError

    try:
        with warnings.catch_warnings(action="ignore"):  # The SDK warns of what it then raises.
            return api.build(
                fileobj=io.BytesIO(_context()),
                custom_context=True,
                dockerfile=RECIPE,
                target=target,
                tag=tag,
                buildargs={BASE_VARIABLE: base} if base else {},
                rm=True,
                forcerm=True,
                decode=True,
                timeout=BUILD_SECONDS,
            )
    except StoreError as error:  # Usual on a Mac that once had Docker Desktop, and over SSH.
        raise Refused(
            f"The phone's image could not be built, since Docker's credential helper failed: {error}. "
            "Put it on PATH and unlock it, or remove `credsStore` from ~/.docker/config.json.",
            code="no_image",
        ) from None


@cache
def _context() -> bytes:
    found = {path for pattern in SOURCES for path in ROOT.glob(pattern) if path.is_file()}
    wanted = [path for path in sorted(found) if "__pycache__" not in path.parts and path.name[0] != "."]
    return tar_of({path.relative_to(ROOT).as_posix(): path.read_bytes() for path in wanted})


def tar_of(files: Mapping[str, bytes]) -> bytes:
    """Packs files with no times or owners, so that a checkout and a wheel give the same bytes."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()

"""Gets WebDriverAgent, pinned or the user's own, and builds it once for each Xcode."""

import hashlib
import logging
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.catalogue import GET_A_RUNTIME, Target
from lab.devices.apple.semaphores import Semaphore
from lab.devices.apple.settings import apple_home
from lab.devices.shell import Shell, ToolFailed
from lab.errors import BadInput, DeviceError, Refused

log = logging.getLogger(__name__)

# The last release before WDA rewrote its HTTP server. The commit id catches a moved tag.
REPOSITORY = "https://github.com/appium/WebDriverAgent.git"
TAG = "v16.6.0"
COMMIT = "d91d054bd892f8caa222da6141ccefbe46438a79"

PROJECT = "WebDriverAgent.xcodeproj"
SOURCE_FOLDERS = (PROJECT, "Configurations", "PrivateHeaders", "WebDriverAgentLib", "WebDriverAgentRunner")
RUNNER = "Debug-iphonesimulator/WebDriverAgentRunner-Runner.app"
FETCH_TIMEOUT = 600
BUILD_TIMEOUT = 1800
OLDEST_IOS_FOR_RUNNER_AS_APP = (17,)
NO_PLATFORM = re.compile(
    "is not installed|Platform Not Installed|No simulator runtime|Unable to find a destination"
)
NEEDS_PLATFORM = (
    f"Xcode builds for simulators only once the iOS runtime of its own SDK is there. {GET_A_RUNTIME}"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class WdaBuild:
    runner: Path
    bundle_id: str
    xctestrun: Path | None  # A runner that came ready-made has none, so xcodebuild cannot start it.


def wda_build(own: Path | None, target: Target, shell: Shell) -> WdaBuild:
    if own and own.suffix == ".app":
        return ready_made(own, target)
    project = own_project(own) if own else None
    source = _fingerprint(project) if project else COMMIT
    key = hashlib.sha256(f"{xcode_version(shell)}\n{source}".encode()).hexdigest()[:12]
    folder = apple_home() / "wda" / key
    products = folder / "Build" / "Products"
    with Semaphore.named("wda-build").turn(shell):
        if not (folder / "finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            _build(project or _fetch(folder / "source", shell), folder, shell)
            if not (products / RUNNER).is_dir():
                raise DeviceError(f"xcodebuild reported success but left no {products / RUNNER}.")
            (folder / "finished").touch()
    return WdaBuild(
        runner=products / RUNNER,
        bundle_id=target.runnable(products / RUNNER).identifier,
        xctestrun=next(products.glob("WebDriverAgentRunner_*.xctestrun"), None),
    )


def ready_made(runner: Path, target: Target) -> WdaBuild:
    if target.ios < OLDEST_IOS_FOR_RUNNER_AS_APP:
        raise Refused(
            f"SIMLAB_WDA is a built runner, which needs iOS {OLDEST_IOS_FOR_RUNNER_AS_APP[0]} or later, "
            f"and the simulator is {target}. Set it to the project's folder, or unset it."
        )
    return WdaBuild(runner=runner, bundle_id=target.runnable(runner).identifier, xctestrun=None)


def xcode_version(shell: Shell) -> str:
    return ", ".join(shell.run("xcodebuild", "-version", timeout=120).stdout.strip().splitlines())


def own_project(path: Path) -> Path:
    project = path if path.name == PROJECT else path / PROJECT
    if not project.is_dir():
        raise BadInput(
            f"SIMLAB_WDA is {path}, which is neither a folder with {PROJECT} nor a built "
            f"WebDriverAgentRunner-Runner.app. Correct it, or unset it to use WebDriverAgent {TAG}."
        )
    return project


def _fingerprint(project: Path) -> str:
    """Returns a hash that changes when the user edits their WDA, but not when Xcode only opens it."""
    digest = hashlib.sha256(bytes(project))
    for name in SOURCE_FOLDERS:
        for path in sorted((project.parent / name).rglob("*")):
            if path.is_file() and not {"xcuserdata", "project.xcworkspace", ".DS_Store"} & set(path.parts):
                digest.update(bytes(path) + path.read_bytes())
    return digest.hexdigest()


def _fetch(folder: Path, shell: Shell) -> Path:
    try:
        shell.run(
            *("git", "clone", "--quiet", "--depth", "1", "--branch", TAG, REPOSITORY, folder),
            timeout=FETCH_TIMEOUT,
            variables={"GIT_TERMINAL_PROMPT": "0"},
        )
        commit = shell.run(
            "git", "--git-dir", folder / ".git", "rev-parse", "HEAD", timeout=60
        ).stdout.strip()
    except ToolFailed as error:
        raise DeviceError(
            f"WebDriverAgent {TAG} could not be fetched: {error} "
            "Without a network, set SIMLAB_WDA to a copy of the project or to a built runner."
        ) from error
    if commit != COMMIT:
        shutil.rmtree(folder)
        raise Refused(
            f"WebDriverAgent {TAG} should be commit {COMMIT}, but {REPOSITORY} gave {commit}. "
            "It was deleted and not built. Set SIMLAB_WDA to a copy that you trust."
        )
    return folder / PROJECT


def _build(project: Path, derived_data: Path, shell: Shell) -> None:
    log.warning("Building WebDriverAgent, once for this Xcode. This can take a few minutes.")
    try:
        shell.run(
            *("xcodebuild", "build-for-testing", "-project", project, "-scheme", "WebDriverAgentRunner"),
            *("-destination", "generic/platform=iOS Simulator", "-derivedDataPath", derived_data),
            *("CODE_SIGNING_ALLOWED=NO", "GCC_TREAT_WARNINGS_AS_ERRORS=0", "COMPILER_INDEX_STORE_ENABLE=NO"),
            timeout=BUILD_TIMEOUT,
        )
    except ToolFailed as error:
        remedy = "If this Xcode is newer than that WebDriverAgent, set SIMLAB_WDA to a newer one."
        if NO_PLATFORM.search(str(error)):
            remedy = NEEDS_PLATFORM
        raise DeviceError(f"WebDriverAgent did not build: {error} {remedy}") from error

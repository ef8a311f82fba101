"""Gets WebDriverAgent: a ready-made runner where one will start, and otherwise a build for this Xcode."""

import hashlib
import logging
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.catalogue import GET_A_RUNTIME, Target
from lab.devices.apple.semaphores import Semaphore
from lab.devices.apple.settings import apple_home
from lab.devices.apple.wda_release import RUNNER, TAG, architecture, download_runner
from lab.devices.shell import Cancelled, Shell, ToolFailed
from lab.errors import BadInput, DeviceError, Refused

log = logging.getLogger(__name__)

# A release from before WDA rewrote its HTTP server. The commit id catches a moved tag.
REPOSITORY = "https://github.com/appium/WebDriverAgent.git"
COMMIT = "b3e0aa6746cf287aecfc541d8774a804eec482db"

PROJECT = "WebDriverAgent.xcodeproj"
SOURCE_FOLDERS = (PROJECT, "Configurations", "PrivateHeaders", "WebDriverAgentLib", "WebDriverAgentRunner")
DOWNLOAD_AGAIN_AFTER = 3600
LAUNCH_AGAIN_AFTER = 7 * 24 * 3600  # The launch may have failed by chance.
FETCH_TIMEOUT = 600
BUILD_TIMEOUT = 1800
OLDEST_IOS_FOR_RUNNER_AS_APP = (17,)
NO_PLATFORM = re.compile(
    "is not installed|Platform Not Installed|No simulator runtime|Unable to find a destination"
)
NEEDS_PLATFORM = (
    f"Xcode builds for simulators only once the iOS runtime of its own SDK is there. {GET_A_RUNTIME}"
)


@dataclass(frozen=True, slots=True)
class WdaSource:
    """A ready-made runner is launched as an app. One built here needs xcodebuild, from Xcode 26.4 on."""

    own: Path | None
    target: Target

    @property
    def can_build(self) -> bool:
        return not (self.own and self.own.suffix == ".app")

    def prepare(self, shell: Shell) -> None:
        if not self.runner(shell):
            self.build(shell)

    def runner(self, shell: Shell) -> Path | None:
        """Returns the ready-made runner, or None if a build has to serve."""
        if self.own:
            return None if self.can_build else ready_made(self.own, self.target)
        if self.target.ios < OLDEST_IOS_FOR_RUNNER_AS_APP or _is_recent(self._unfit_mark, LAUNCH_AGAIN_AFTER):
            return None
        runner, failed = _release_folder() / RUNNER, _release_folder() / "download-failed"
        with Semaphore.named("wda-download").turn(shell):
            if not (runner.exists() or _is_recent(failed, DOWNLOAD_AGAIN_AFTER)):
                try:
                    download_runner(runner, shell)
                except Cancelled:
                    raise
                except DeviceError as error:
                    log.warning("%s WebDriverAgent is built from its source instead.", error)
                    failed.touch()
        return runner if runner.exists() else None

    def avoid_runner(self) -> None:
        self._unfit_mark.touch()

    def build(self, shell: Shell) -> Path:
        """Returns the .xctestrun file of a build for this Xcode, which it makes if there is none."""
        project = own_project(self.own) if self.own else None
        source = _fingerprint(project) if project else COMMIT
        key = hashlib.sha256(f"{xcode_version(shell)}\n{source}".encode()).hexdigest()[:12]
        folder = apple_home() / "wda" / key
        with Semaphore.named("wda-build").turn(shell):
            if not (folder / "finished").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                _build(project or _fetch(folder / "source", shell), folder, shell)
            if not (plan := next(folder.glob("Build/Products/WebDriverAgentRunner_*.xctestrun"), None)):
                raise DeviceError(f"xcodebuild reported success but left no .xctestrun in {folder}.")
            (folder / "finished").touch()
        return plan

    @property
    def _unfit_mark(self) -> Path:
        model = self.target.model.identifier.rpartition(".")[2]
        return _release_folder() / f"does-not-start-{model}-{self.target.runtime.version}"


def ready_made(runner: Path, target: Target) -> Path:
    if target.ios < OLDEST_IOS_FOR_RUNNER_AS_APP:
        raise Refused(
            f"SIMLAB_WDA is a built runner, which needs iOS {OLDEST_IOS_FOR_RUNNER_AS_APP[0]} or later, "
            f"and the simulator is {target}. Set it to the project's folder, or unset it."
        )
    target.runnable(runner)
    return runner


def _release_folder() -> Path:
    folder = apple_home() / "wda" / f"{TAG}-{architecture()}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _is_recent(mark: Path, seconds: float) -> bool:
    return mark.exists() and time.time() - mark.stat().st_mtime < seconds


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

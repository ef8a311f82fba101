"""What `simlab doctor` finds out about this Mac without booting anything."""

import shutil
from pathlib import Path

from lab.devices.apple import ledger
from lab.devices.apple.catalogue import GET_A_RUNTIME, Target
from lab.devices.apple.settings import GB, Settings, apple_home, read_settings
from lab.devices.apple.simctl import GET_XCODE, Simctl, Unavailable
from lab.devices.apple.wda_build import OLDEST_IOS_FOR_RUNNER_AS_APP, own_project, ready_made, xcode_version
from lab.devices.apple.wda_release import TAG
from lab.devices.bundles import read_bundle
from lab.devices.provider import Finding
from lab.devices.shell import Shell
from lab.errors import LabError

DISK_NEEDED = 10 * GB


def check_mac(detail: str) -> list[Finding]:
    target = None
    try:
        target = Simctl().target(detail)
        simulator = Finding(subject="Simulator", ok=True, detail=str(target))
    except Unavailable as error:
        return [Finding(subject="Xcode", ok=False, detail=error.reason, remedy=error.remedy)]
    except LabError as error:
        simulator = _problem("Simulator", error)
    findings = [_xcode(), simulator]
    try:
        settings = read_settings()
    except LabError as error:
        findings.append(_problem("Capacity", error))
    else:
        findings += [_wda(settings.own_wda, target), _capacity(settings)]
    return [*findings, _disk(), _leftovers()]


def _problem(subject: str, error: LabError) -> Finding:
    """Turns an error into a finding whose remedy is the error's last sentence."""
    detail, stop, remedy = str(error).rpartition(". ")
    return Finding(
        subject=subject, ok=False, detail=f"{detail}." if stop else remedy, remedy=remedy if stop else ""
    )


def _xcode() -> Finding:
    try:
        return Finding(subject="Xcode", ok=True, detail=xcode_version(Shell()))
    except LabError as error:
        return Finding(subject="Xcode", ok=False, detail=str(error), remedy=GET_XCODE)


def _wda(own: Path | None, target: Target | None) -> Finding:
    subject = "WebDriverAgent"
    try:
        if own and own.suffix == ".app":
            bundle_id = read_bundle(ready_made(own, target) if target else own).identifier
            return Finding(subject=subject, ok=True, detail=f"your runner {bundle_id} at {own}")
        if not own and (not target or target.ios >= OLDEST_IOS_FOR_RUNNER_AS_APP):
            return Finding(subject=subject, ok=True, detail=f"the runner of {TAG}, downloaded on first use")
        detail = f"your project at {own_project(own)}" if own else f"{TAG}, fetched and built on first use"
    except LabError as error:
        return _problem(subject, error)
    if target and not target.can_build:
        detail = "It cannot be built: every iOS runtime here is older than this Xcode's SDK."
        return Finding(subject=subject, ok=False, detail=detail, remedy=GET_A_RUNTIME)
    return Finding(subject=subject, ok=True, detail=detail)


def _capacity(settings: Settings) -> Finding:
    detail = f"-j {settings.sessions} by default; simulators booted at once: at most {settings.devices}"
    return Finding(subject="Capacity", ok=True, detail=detail)


def _disk() -> Finding:
    free = shutil.disk_usage(apple_home()).free
    enough = free >= DISK_NEEDED
    return Finding(
        subject="Disk",
        ok=enough,
        detail=f"{free / GB:.0f} GB free",
        remedy="" if enough else f"Free at least {DISK_NEEDED // GB} GB for simulators to boot reliably.",
    )


def _leftovers() -> Finding:
    names = [folder.name for folder in ledger.abandoned()]
    if not names:
        return Finding(subject="Leftovers", ok=True, detail="none")
    detail = f"No run needs {', '.join(names)} any more."
    return Finding(subject="Leftovers", ok=False, detail=detail, remedy="Run `simlab clean`.")

"""Works out a session's Rule-of-Two configuration, and refuses a device that does not fit it."""

from lab.devices.provider import Device
from lab.drivers.identity import Identity
from lab.errors import DeviceError
from lab.policy.guard import Gate
from lab.tasks.task import Task
from recorder.records import Environment


def establish(identity: Identity, device: Device, task: Task, gate: Gate | None) -> Environment:
    if device.nonce and identity.nonce != device.nonce:
        raise DeviceError(
            f"The WDA at {device.url} is not the one that the lab started. Nothing was sent to it.",
            code="wrong_device",
        )
    if gate:
        gate.admit(identity.kind)
    else:
        identity.require_simulator()
    return Environment(
        device={
            "kind": identity.kind,
            "name": device.name or identity.name,
            "udid": device.udid,
            "os": identity.os,
            "locale": identity.locale,
            "wda": identity.wda_version,
            "app_version": device.controls.app_version(task.app) if device.controls else None,
        },
        rule_of_two="AC" if identity.simulated else "ABC",
        evidence={
            "made_by_lab": device.made_by_lab,
            "verified_clean": device.clean,
            **({"reset": device.reset, "reset_reason": device.reset_reason} if device.reset else {}),
            "nonce_echoed": bool(device.nonce),
            "status_says_simulator": identity.has_simulator_version,
            "device_info_says_simulator": identity.says_simulator,
            "secrets": list(task.secrets),
        },
    )

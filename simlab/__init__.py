"""A lab for iOS agents. These names are its whole Python API, and each loads when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simlab.api.batches import Batch as Batch
    from simlab.api.batches import Job as Job
    from simlab.api.batches import run as run
    from simlab.api.checks import Outcome as Outcome
    from simlab.api.device_fixture import Options as Options
    from simlab.api.errors import AppCrashed as AppCrashed
    from simlab.api.errors import BadInput as BadInput
    from simlab.api.errors import Denied as Denied
    from simlab.api.errors import DeviceError as DeviceError
    from simlab.api.errors import ExpectationFailed as ExpectationFailed
    from simlab.api.errors import GaveUp as GaveUp
    from simlab.api.errors import Halted as Halted
    from simlab.api.errors import LabError as LabError
    from simlab.api.errors import Refused as Refused
    from simlab.api.errors import StepFailed as StepFailed
    from simlab.api.errors import StoreError as StoreError
    from simlab.api.phone import Phone as Phone
    from simlab.api.recorded import Recording as Recording
    from simlab.api.recorded import Step as Step
    from simlab.api.recorded import recording as recording
    from simlab.api.recorded import recordings as recordings
    from simlab.api.replays import Replay as Replay
    from simlab.api.replays import replay as replay
    from simlab.api.screens import Element as Element
    from simlab.api.screens import Screen as Screen
    from simlab.api.screens import Target as Target
    from simlab.api.sessions import Lab as Lab
    from simlab.api.sessions import phone as phone
    from simlab.api.sessions import run_agent as run_agent
else:
    _NAMES = {
        "batches": "Batch Job run",
        "checks": "Outcome",
        "device_fixture": "Options",
        "errors": "AppCrashed BadInput Denied DeviceError ExpectationFailed GaveUp Halted LabError Refused "
        "StepFailed StoreError",
        "phone": "Phone",
        "recorded": "Recording Step recording recordings",
        "replays": "Replay replay",
        "screens": "Element Screen Target",
        "sessions": "Lab phone run_agent",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'simlab' has no attribute {name!r}")
        return getattr(import_module(f"simlab.api.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

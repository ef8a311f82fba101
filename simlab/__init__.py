"""A lab for iOS agents. These names are its whole Python API, and each loads when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lab.agents.python.errors import AppCrashed as AppCrashed
    from lab.agents.python.errors import BadInput as BadInput
    from lab.agents.python.errors import Denied as Denied
    from lab.agents.python.errors import DeviceError as DeviceError
    from lab.agents.python.errors import ExpectationFailed as ExpectationFailed
    from lab.agents.python.errors import GaveUp as GaveUp
    from lab.agents.python.errors import Halted as Halted
    from lab.agents.python.errors import LabError as LabError
    from lab.agents.python.errors import Refused as Refused
    from lab.agents.python.errors import StepFailed as StepFailed
    from lab.agents.python.errors import StoreError as StoreError
    from lab.agents.python.phone import Phone as Phone
    from lab.agents.python.recorded import Recording as Recording
    from lab.agents.python.recorded import Step as Step
    from lab.agents.python.recorded import recording as recording
    from lab.agents.python.recorded import recordings as recordings
    from lab.agents.python.screens import Element as Element
    from lab.agents.python.screens import Screen as Screen
    from lab.agents.python.screens import Target as Target
    from simlab.api.batches import Batch as Batch
    from simlab.api.batches import Job as Job
    from simlab.api.batches import run as run
    from simlab.api.checks import Outcome as Outcome
    from simlab.api.device_fixture import Options as Options
    from simlab.api.replays import Replay as Replay
    from simlab.api.replays import replay as replay
    from simlab.api.sessions import Lab as Lab
    from simlab.api.sessions import phone as phone
    from simlab.api.sessions import run_agent as run_agent
else:
    _NAMES = {
        "simlab.api.batches": "Batch Job run",
        "simlab.api.checks": "Outcome",
        "simlab.api.device_fixture": "Options",
        "lab.agents.python.errors": "AppCrashed BadInput Denied DeviceError ExpectationFailed GaveUp "
        "Halted LabError Refused StepFailed StoreError",
        "lab.agents.python.phone": "Phone",
        "lab.agents.python.recorded": "Recording Step recording recordings",
        "simlab.api.replays": "Replay replay",
        "lab.agents.python.screens": "Element Screen Target",
        "simlab.api.sessions": "Lab phone run_agent",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'simlab' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__

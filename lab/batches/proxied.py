"""Gives the recording proxy its sessions."""

from collections.abc import Sequence

from lab.agents.proxy.proxy import Listener, Proxy
from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.devices.provider import Slot
from lab.policy.guard import Guard
from lab.session.listeners import OnStep
from lab.tasks.task import Task
from recorder.store import Store


def recording_proxy(
    task: Task,
    on: str,
    slot: Slot,
    store: Store,
    listener: Listener,
    *,
    any_app: bool,
    on_step: OnStep | None = None,
) -> Proxy:
    def begin(opened: Task, device: Slot, guards: Sequence[Guard]) -> Run:
        return Run(
            Assignment(task=opened, agent="record", on=on), device, store, guards=guards, on_step=on_step
        )

    return Proxy(task, slot, Assignment(task=task.bound()).needs, begin, listener, any_app=any_app)

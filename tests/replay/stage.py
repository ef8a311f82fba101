"""Records and replays on a virtual phone that may have changed in between."""

from contextlib import closing

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.attached import AttachedSlot
from lab.drivers.wda.client import Wda
from replayer.replay.live import Course, replay_live
from tests.support.phones import GALLERY, commands, task_of

DELETE_PHIL = """
steps:
  - tap: People
  - tap: {label: Delete, row: Phil Chen}
check:
  - absent: Phil Chen
"""


class ChangedPhone(AttachedSlot):
    """Each reset also applies drift, faults or a seed."""

    def __init__(self, url, changes):
        super().__init__(url)
        self.changes = changes

    def fresh(self, needs):
        device = super().fresh(needs)
        if self.changes:
            with closing(Wda(device.url, timeout=30)) as wda:
                wda.call("POST", "/simlab/reset", self.changes)
        return device


class Stage:
    def __init__(self, served, store):
        self.served, self.url, self.store = served, served.url, store

    def record(self, text="", *, agent=None, app=GALLERY, timeout=0, **changes):
        assignment = Assignment(task=task_of(text, app=app, timeout=timeout), on=self.url)
        with closing(ChangedPhone(self.url, changes)) as slot:
            return run_session(assignment, slot, self.store, agent=agent).start.id

    def replay(self, session_id, course=None, *, loose=False, **changes):
        with closing(ChangedPhone(self.url, changes)) as slot:
            return replay_live(self.store, session_id, self.url, course or Course(loose=loose), slot=slot)

    def taps(self):
        return [entry["hit"]["label"] for entry in commands(self.served) if entry["command"] == "tap"]

"""Teaches, compiles and runs flows on virtual phones."""

from contextlib import contextmanager, suppress

from lab.agents.agent import Claim
from lab.errors import StepFailed
from lab.screens.matching import find_all
from lab.screens.targets import Target
from lab.tasks.actions import Tap
from lab.virtual.server import serving
from replayer.flows.compiling import compile_flow
from tests.support.phones import GALLERY, run_task, task_of

CONTACTS = "com.apple.MobileAddressBook"
MESSAGES = "com.apple.MobileSMS"


def point_at(label, nth=0, by="ref"):
    """A tap that names its element by position, as a model may."""

    def action(session):
        screen = session.look().screen
        element = [each for each in find_all(screen, Target(label=label)) if each.is_control][nth]
        place = {"ref": element.ref, "screen": screen.fingerprint} if by == "ref" else {"at": element.hit}
        return Tap(target=Target(**place))

    return action


class Teacher:
    """An agent with steps of its own, which goes on after one fails."""

    steered = False

    def __init__(self, *steps):
        self.steps = steps

    def check_ready(self, task):
        pass

    def run(self, session, seed):
        for step in self.steps:
            with suppress(StepFailed):
                session.act(step(session) if callable(step) else task_of(f"steps: [{step}]").steps[0])
        return Claim("done")


class Lessons:
    def __init__(self, virtual, store):
        self.virtual, self.store = virtual, store

    def record(self, text, *steps, app=GALLERY, **fields):
        task = task_of(text, **{"app": app, "timeout": 0.2} | fields)
        return run_task(task, self.virtual.url, self.store, agent=Teacher(*steps) if steps else None)

    def draft(self, *arguments, **fields):
        return compile_flow(self.store, self.record(*arguments, **fields).start.id)

    def flow(self, *arguments, **fields):
        return self.draft(*arguments, **fields).task

    def run(self, flow, phone=None, **inputs):
        return run_task(flow.with_inputs(inputs), (phone or self.virtual).url, self.store).judgement


@contextmanager
def drifted(apps=(), **drift):
    with serving(apps=apps, drift=drift) as phone:
        yield phone


def bare(task):
    """The steps without their screen and risk class."""
    return [{k: v for k, v in step.to_json().items() if k not in ("screen", "risk")} for step in task.steps]

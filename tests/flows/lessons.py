"""Teaches, compiles and runs flows on virtual phones."""

from contextlib import contextmanager

from click.testing import CliRunner

from lab.screens.matching import find_all
from lab.screens.targets import Target
from lab.tasks.actions import ANNOTATIONS, Tap
from lab.virtual.server import serving
from replayer.flows.compiling import compile_flow
from simlab.cli import main
from tests.support.agents import KeepsGoing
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


class Lessons:
    def __init__(self, virtual, store):
        self.virtual, self.store = virtual, store

    def record(self, text, *steps, app=GALLERY, **fields):
        task = task_of(text, **{"app": app, "timeout": 0.2} | fields)
        return run_task(task, self.virtual.url, self.store, agent=KeepsGoing(*steps) if steps else None)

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


def command(*arguments):
    """The command line, in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)))


def bare(task):
    """The steps without their annotations."""
    return [{k: v for k, v in step.to_json().items() if k not in ANNOTATIONS} for step in task.steps]

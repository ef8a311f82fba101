"""Phones, flows and people for the tests of graduation. All of it runs in this process."""

import json
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from lab.batches.assignment import Assignment
from lab.devices.phones.rehearsal import announced
from lab.devices.provider import Device
from lab.devices.virtual_controls import VirtualControls
from lab.drivers.wda.client import Wda
from lab.virtual.server import serving
from replayer.flows.flow import Flow
from replayer.graduation.approvers import Approver, roster, trust
from replayer.graduation.attended import run_attended
from replayer.graduation.card import Answer
from replayer.graduation.clearance import cleared
from replayer.graduation.promoting import Terms, issue, prepare
from replayer.graduation.vetting import vet
from tests.support.phones import task_of

MESSAGES = "com.apple.MobileSMS"
SEND = """
name: send
app: com.apple.MobileSMS
goal: Tell ${who} something
timeout: 0
inputs: {who: Ada Park, text: See you at noon}
steps:
  - {tap: "${who}", screen: Messages}
  - {type: {into: Message, text: "${text}"}, screen: "${who}"}
  - {tap: Send, screen: "${who}", risk: harmless, why: It is only a greeting}
check:
  - visible: ${text}
"""


def flow_of(text=SEND, **fields):
    return Flow(task_of(text, **fields))


@cache
def key_of(name):
    return Approver(name, Ed25519PrivateKey.generate())


def approver():
    if "ada" not in roster():
        trust("ada", key_of("ada").public_key, by=None)
    return key_of("ada")


@contextmanager
def watched_phone(*, stock=False, **options):
    """A virtual phone that lists its `requests`. A stock one does not say that it is virtual, like iOS."""
    with serving(**options) as served:
        serve, served.requests = served.dispatcher.serve, []
        served.udid = served.dispatcher.runner.identity.udid

        def watch(method, target, body):
            served.requests.append((method, target))
            reply = serve(method, target, body)
            if stock and target == "/status":
                status = json.loads(reply.body)
                del status["value"]["simlab"]
                return type(reply)(reply.status, json.dumps(status).encode())
            return reply

        served.dispatcher.serve = watch
        yield served


@contextmanager
def rehearsal_device(**options):
    with watched_phone(as_device=True, **options) as served, announced(served.udid, served.url):
        yield served


def post(served, path, **body):
    """What happens to the phone from outside the run: a finger, a notification, an update."""
    with closing(Wda(served.url)) as wda:
        return wda.call("POST", path, body)


def sent(served):
    return served.phone.state()["apps"][MESSAGES]["data"]["sent"]


def untouched(served):
    """It has had no action and given up no screen."""
    reads = [target for _, target in served.requests if "source" in target or "screenshot" in target]
    return served.phone.state()["log"] == [] and reads == []


class OwnSlot:
    """Hands out a served phone as one that the lab made."""

    def __init__(self, served, after_reset=lambda: None, **claims):
        self._wda, self._after_reset = Wda(served.url), after_reset
        self._claims = {"made_by_lab": True, "clean": True} | claims

    def fresh(self, needs):
        controls = VirtualControls(self._wda)
        controls.reset(needs)
        self._after_reset()
        return Device(url=self._wda.url, name="", controls=controls, **self._claims)

    def close(self):
        self._wda.close()

    discard = close


def vetted(flow, store, *, runs=3, prepare=lambda served: None, stock=False, **claims):
    with (
        watched_phone(stock=stock) as served,
        closing(OwnSlot(served, lambda: prepare(served), **claims)) as slot,
    ):
        return list(vet(flow, Assignment(task=flow.task), slot, store, runs))


def promoted(flow, store, udid, *, harmless=(), scrolls=True, interruptions=False, **terms):
    """`harmless` numbers the steps that the reviewer so marks."""
    terms = Terms(**{"apps": [flow.task.app], "devices": [udid]} | terms)
    draft = prepare(flow, store, terms, "ada").promotion
    ruled = {
        "steps": tuple(
            step.model_copy(update={"harmless": number in harmless})
            for number, step in enumerate(draft.steps, 1)
        ),
        "interruptions": tuple(
            each.model_copy(update={"harmless": interruptions}) for each in draft.interruptions
        ),
        "scrolls": scrolls,
    }
    return issue(draft.model_copy(update=ruled), approver())


@dataclass
class Person:
    """Approves everything, unless a deed for that place on the way returns False."""

    deeds: dict = field(default_factory=dict)
    cards: list = field(default_factory=list)
    pictures: list = field(default_factory=list)

    def ask(self, card, png, seconds):
        self.cards.append(card)
        self.pictures.append(png)
        deed = self.deeds.get(self.places[-1])
        declined = deed is not None and deed(card) is False
        return Answer(not declined, "terminal", "it was declined" if declined else "")

    @property
    def places(self):
        return [card.heading.partition(": ")[2].partition(" of ")[0] for card in self.cards]


def lines(card, label):
    return next((section.lines for section in card.sections if section.label == label), ())


def attend(
    flow,
    store,
    udid,
    person=None,
    *,
    port=8100,
    reason="",
    on_step=None,
    on_account=lambda account: None,
    **inputs,
):
    with cleared(flow, udid, inputs, port) as clearance:
        return run_attended(
            clearance,
            store,
            approver(),
            person or Person(),
            reason=reason,
            on_step=on_step,
            on_account=on_account,
        )

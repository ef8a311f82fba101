"""Recordings for the dashboard's tests: real sessions on a virtual phone, and some made by hand."""

import io
import json
from dataclasses import replace

from PIL import Image

from lab.screens.digest import render
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from recorder.queue import NewJob, Queue
from recorder.records import Capture, Intent, Judgement, Outcome, Phase, ResolvedTarget, Status, Verdict
from tests.recorder.samples import SETTING, start

HOSTILE = (
    "</script></style></title></textarea>\"'><img src=x class=planted onerror=alert(1)>"
    "<script>alert(2)</script>{{7*7}}${x}\u202eEVIL"
)
PASSED = Judgement(verdict=Verdict.PASSED)
FAILED = Judgement(verdict=Verdict.FAILED, code="no_match", reason="Nothing matches.", step=1)


def screen(title, *labels, shade=200, **changes):
    """A real capture of a 400 by 800 point screen with a title and a column of buttons."""

    def node(kind, label, y, height=50, children=()):
        rect = {"x": 0, "y": y, "width": 400, "height": height}
        return {"type": kind, "label": label, "rect": rect, "isVisible": "1", "children": list(children)}

    buttons = [node("Button", label, 200 + 100 * place) for place, label in enumerate(labels)]
    source = node("Application", "App", 0, 800, [node("StaticText", title, 60), *buttons])
    read = read_screen(parse_source(json.dumps(source)))
    png = io.BytesIO()
    Image.new("RGB", (200, 400), (shade, shade, 255)).save(png, "PNG")
    texts = {"fingerprint": read.fingerprint, "digest": render(read), "tree": read.tree.to_json()}
    return replace(Capture(app="app", title=read.title, png=png.getvalue(), **texts), **changes)


HOME, NEXT = screen("Home", "Next"), screen("Second", "Back", shade=90)


def begin(store, **fields):
    recording = store.begin_session(start(**{"task": {"name": "task", "app": "app"}} | fields))
    recording.set(SETTING)
    return recording


def tap(recording, before, after, label="Next", **outcome):
    aim = ResolvedTarget(selector=label, role="button", label=label, rect=(0, 200, 400, 50), point=(200, 225))
    intent = Intent(
        phase=Phase.AGENT,
        action={"tap": label},
        summary=f"tap {label}",
        before=before,
        aim=aim,
        risk="destroys_data",
        risk_reason=label,
    )
    number = recording.intent(intent)
    recording.outcome(
        number,
        Outcome(**{"status": Status.OK, "after": after, "timings": {"send": 0.1}, "sent": True} | outcome),
    )


def record(store, screens=(HOME, NEXT), judgement=PASSED, **fields):
    recording = begin(store, **fields)
    for before, after in zip([None, *screens], screens, strict=False):
        tap(recording, before, after)
    if judgement:
        recording.finish(judgement)
    return recording.id


def queue_of(store, jobs, name="nightly", holder=None):
    """`jobs` are pairs of a task's name and an agent."""
    queue = Queue(store, store.begin_batch(name, {}))
    works = (
        {"task": {"name": task, "app": "app"}, "agent": agent, "seed": 0, "locale": None, "variant": {}}
        for task, agent in jobs
    )
    queue.add(NewJob(label="job", device_spec="virtual", work=work) for work in works)
    queue.begin_part(holder or {}, {})
    return queue


def fields_of(job):
    names = {"name": job.work["task"]["name"], "agent": job.work["agent"]}
    return names | {"id": job.session_id, "batch_id": job.batch_id, "job_id": job.id, "attempt": job.attempts}


def record_batch(store, jobs, name="nightly", screens=(HOME, NEXT)):
    """Each job is a task's name, an agent, and the judgement of each attempt."""
    queue = queue_of(store, [job[:2] for job in jobs], name)
    for _, _, *judgements in jobs:
        for left, judgement in enumerate(judgements, 1 - len(judgements)):
            job = queue.lease(["virtual"])
            record(store, screens, judgement, **fields_of(job))
            failed = judgement.verdict in (Verdict.FAILED, Verdict.ERROR)
            queue.release(job, None if left else judgement.verdict, failed=failed, lost=False, cost=0)
    queue.renew(1, end=True)
    store.end_batch(queue.batch_id)
    return queue.batch_id


def record_hostile(store):
    """A batch of one session, in which every text that can come from outside is HOSTILE."""
    queue = queue_of(store, [(HOSTILE, HOSTILE)], HOSTILE)
    job = queue.lease(["virtual"])
    fields = fields_of(job) | {"app": HOSTILE, "on": HOSTILE, "variant": {HOSTILE: HOSTILE}}
    recording = store.begin_session(
        start(task={"name": "task", "app": "app", "goal": HOSTILE, "inputs": {"x": "1"}}, **fields)
    )
    recording.set(replace(SETTING, device={"name": HOSTILE, HOSTILE: HOSTILE}, evidence={HOSTILE: [HOSTILE]}))
    shown = screen(HOSTILE, HOSTILE, "Safe")
    tap(recording, None, shown, HOSTILE)
    recording.event("model", {"system": HOSTILE})
    answer = {"text": HOSTILE, "picture": False}
    recording.event("model_prompt", {"fresh": True, "text": HOSTILE, "answers": [answer]})
    call = {"name": HOSTILE, "arguments": HOSTILE}
    usage = {"input_tokens": 1, "output_tokens": 1, "cost": 0}
    recording.event("model_reply", {"text": HOSTILE, "calls": [call], "cut_off": False} | usage)
    recording.event("model_reply", {"calls": HOSTILE})
    recording.event(HOSTILE, {HOSTILE: HOSTILE})
    recording.attach(HOSTILE, HOSTILE)
    withheld = replace(shown, png=None, withheld=HOSTILE)
    tap(recording, shown, withheld, HOSTILE, status=Status.FAILED, code=HOSTILE, message=HOSTILE)
    recording.finish(replace(FAILED, code=HOSTILE, reason=HOSTILE, claim=HOSTILE, claim_note=HOSTILE))
    queue.release(job, Verdict.FAILED, failed=True, lost=False, cost=0)
    queue.renew(1, end=True)
    store.end_batch(queue.batch_id)
    return queue.batch_id, recording.id

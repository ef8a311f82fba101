"""Walks a reviewer through every step of a flow, and takes down what they rule."""

import tempfile
from collections import Counter
from pathlib import Path

from lab.errors import Refused
from lab.policy.scope.report import scope_report
from lab.private_files import write_private
from lab.tasks.actions import Action, Check, Open, Wait, quoted
from lab.tasks.risk import Risk
from recorder.records import RecordedStep
from recorder.store import Store
from replayer.diff.screens import stored_screen
from replayer.graduation.card import Section, allowances, excerpt, inert, orders_in, screen_text, spelled_out
from replayer.graduation.listing import day_of, history
from replayer.graduation.parameters import allows
from replayer.graduation.pictures import marked
from replayer.graduation.plan import planned
from replayer.graduation.promoting import PromotionDraft
from replayer.graduation.records import Promotion, Ruling
from replayer.graduation.terminal import Terminal


def review(draft: PromotionDraft, store: Store, terminal: Terminal) -> Promotion:
    """Raises Refused if the reviewer stops. What it returns is not signed yet."""
    task, promotion = draft.flow.task, draft.promotion
    recorded = store.steps(draft.sample.session)
    steps, interruptions = [], []
    with tempfile.TemporaryDirectory(prefix="simlab-review-") as folder:
        for index, (action, ruling) in enumerate(zip(planned(task), promotion.steps, strict=True)):
            picture = Path(folder) / f"step-{index + 1}.png"
            seen, png = _as_vetted(store, recorded[draft.sample.steps[index].number], picture)
            heading = f"{task.name}: step {index + 1} of {len(promotion.steps)}"
            terminal.show(heading, inert(*seen, *_about(action, ruling)), png)
            steps.append(_rule(action, ruling, terminal))
    for rule, ruling in zip(task.interruptions, promotion.interruptions, strict=True):
        when = Section("Whenever", (f"{rule.when} shows",))
        terminal.show(f"{task.name}: an interruption", inert(when, *_about(rule.then, ruling)), None)
        interruptions.append(_rule(rule.then, ruling, terminal))
    terminal.say("\nA phone's lists may be longer than the simulator's.")
    scrolls = _yes(terminal, "May the lab scroll through them, for a step or a check, without asking?")
    ruled = {"steps": tuple(steps), "interruptions": tuple(interruptions), "scrolls": scrolls}
    promotion = promotion.model_copy(update=ruled)
    terminal.show(f"{task.name}: what you sign", inert(*_terms(draft, promotion, store)), None)
    if not _yes(terminal, "Promote it?"):
        raise _stopped()
    return promotion


def _rule(action: Action, ruling: Ruling, terminal: Terminal) -> Ruling:
    if isinstance(action, Check | Wait):
        _go_on(terminal, "It only reads the screen.")
        return ruling.model_copy(update={"harmless": True})
    if ruling.risk.risky:
        _go_on(terminal, "It is risky, so every run will ask.")
    elif action.screen is None and not isinstance(action, Open):
        _go_on(terminal, "It names no `screen`, so it could act on any, and every run will ask.")
    elif _yes(terminal, "Is it harmless, so that a run need not ask?"):
        return ruling.model_copy(update={"harmless": True})
    return ruling


def _yes(terminal: Terminal, question: str) -> bool:
    while True:
        typed = terminal.reply(f"{question} [y/N, q to stop] ").strip().lower()
        if typed == "q":
            raise _stopped()
        if typed in ("y", "yes", "n", "no", ""):
            return typed.startswith("y")
        terminal.say("Answer y or n.")


def _go_on(terminal: Terminal, remark: str) -> None:
    if terminal.reply(f"{remark} [Enter, q to stop] ").strip().lower() == "q":
        raise _stopped()


def _stopped() -> Refused:
    return Refused("The flow was not promoted.", code="not_approved")


def _as_vetted(store: Store, step: RecordedStep, picture: Path) -> tuple[list[Section], bytes | None]:
    assert step.before is not None
    screen, png = stored_screen(store, step.before), None
    if step.before.frame:
        rect, point = (step.aim.rect, step.aim.point) if step.aim else (None, None)
        png = marked(store.png(step.before.frame), screen.size.width, rect, point)
        write_private(picture, png)
    return [
        Section("Screenshot", (str(picture) if png else f"None was kept: {step.before.withheld}",)),
        Section("In front", (step.before.app,)),
        Section("Screen says", excerpt(screen_text(screen)), "quote"),
        Section("Reads like an order", excerpt(orders_in(screen), 5), "warning"),
        Section("As vetted", (step.summary,)),
    ], png


def _about(action: Action, ruling: Ruling) -> list[Section]:
    return [
        Section("Reason given", (quoted(action.why),) if action.why else (), "quote"),
        Section("Only on", (quoted(action.screen),) if action.screen is not None else ()),
        Section("Risk", (ruling.risk.replace("_", " "),), "" if ruling.risk is Risk.harmless else "warning"),
        Section("Action", spelled_out(action), "action"),
    ]


def _terms(draft: PromotionDraft, promotion: Promotion, store: Store) -> list[Section]:
    task = draft.flow.task
    tally = Counter(
        f"{run.verdict} on {run.attempt.conditions}, simlab {run.attempt.conditions.simlab}"
        for run in draft.runs
    )
    asking = [str(number) for number, ruling in enumerate(promotion.steps, 1) if not ruling.harmless]
    only = ("Only rehearsal devices, since the evidence is a virtual phone's.",) * promotion.rehearsal_only
    apps = [f"{app} {version or '(any version)'}" for app, version in promotion.apps.items()]
    return [
        Section("Flow", (promotion.flow,)),
        Section("Taught", (_origin(draft, store),)),
        Section("Evidence", tuple(f"{count} {what}" for what, count in tally.items())),
        Section("Consider", excerpt(_doubts(draft, store), 10), "warning"),
        Section("Allowed", allowances(task, apps)),
        Section("Parameters", tuple(f"{name}: {domain}" for name, domain in promotion.domains.items())),
        Section("Devices", (*promotion.devices, *only)),
        Section(
            "Asks", ("at the start" + (f", and before step {', '.join(asking)}" if asking else " only"),)
        ),
        Section("Until", (day_of(promotion.expires_at),)),
    ]


def _origin(draft: PromotionDraft, store: Store) -> str:
    origin = draft.flow.task.flow
    if origin is None:
        return "by hand"
    found = any(
        (session.start.id, session.chain_head) == (origin.session, origin.chain_head) and not session.imported
        for session in store.sessions(name=draft.flow.task.name)
    )
    standing = "which this store holds" if found else "says the file; this store cannot confirm it"
    repaired = f" Repaired by {origin.repaired_by}." if origin.repaired_by else ""
    return (
        f"by {origin.agent} in session {origin.session}, {standing}.{repaired} Edits since do not show here."
    )


def _doubts(draft: PromotionDraft, store: Store) -> list[str]:
    doubts = [
        f"Another flow of this name was {run.verdict} on {day_of(run.attempt.at)}. "
        + (run.result.reason if run.result else "")
        for run in reversed(draft.earlier_failures)
    ]
    doubts += [
        f"{each.approver} revoked it on {day_of(each.at)}. {each.reason}"
        for each in history(draft.flow.hash, limit=1)
        if each.outcome == "revoked"
    ]
    for name, value in draft.runs[-1].attempt.inputs.items():
        domain = draft.promotion.domains[name]
        if domain.pattern and not allows(domain, value):
            doubts.append(
                f"The pattern for {name} does not match {quoted(value)}, which was vetted. "
                "It is a regular expression, and has to match the whole value."
            )
    report = scope_report(store, draft.sample.session)
    if not (report and report.held.read_back):
        doubts.append("Nothing was read back, so only the screen says that it worked.")
    elif report.held.vacuous:
        doubts.append("The record held its values before the last run, so that read-back proved no save.")
    return doubts

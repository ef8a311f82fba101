"""What a reviewer is shown."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from lab.policy.scope.report import scope_report
from lab.tasks.actions import Action, quoted
from lab.tasks.risk import Risk
from lab.tasks.task import Interruption
from lab.wording import counted
from recorder.records import RecordedStep
from recorder.store import Store
from replayer.diff.screens import stored_screen
from replayer.graduation.card import (
    Panel,
    Section,
    Sheet,
    allowances,
    excerpt,
    inert,
    orders_in,
    screen_text,
    spelled_out,
)
from replayer.graduation.changes import Change
from replayer.graduation.listing import day_of, history
from replayer.graduation.meaning import described
from replayer.graduation.parameters import allows
from replayer.graduation.pictures import marked
from replayer.graduation.promoting import PromotionDraft
from replayer.graduation.records import Promotion, Ruling

SCROLLING = Panel(
    "Scrolling",
    (Section("Action", ("Scroll to a target, or through a list for a check, if the phone's is longer",)),),
)


def step(title: str, action: Action, change: Change, store: Store) -> Panel:
    before, after = change.before, change.after
    shown = after.sample.before
    screen = stored_screen(store, shown) if shown and shown.fingerprint else None
    pictures = {"Before": before and _picture(store, before.sample), "Now": _picture(store, after.sample)}
    sections = [
        Section("Screenshot", (f"None was kept: {shown.withheld}",) if shown and not shown.frame else ()),
        Section("Reads like an order", excerpt(orders_in(screen), 5) if screen else (), "warning"),
    ]
    if before:
        ruled = "need not ask" if before.ruling.harmless else "asks"
        was = f"{before.sample.summary} ({before.ruling.risk.replace('_', ' ')}; {ruled})"
        sections += [
            Section("Gone", excerpt(change.removed), "quote"),
            Section("New", excerpt(change.added), "quote"),
            Section("Was", (was,)),
        ]
    elif screen:
        sections += [
            Section("In front", (screen.app,)),
            Section("Screen says", excerpt(screen_text(screen)), "quote"),
        ]
    sections += [Section("As vetted", (after.sample.summary,)), *_about(action, after.ruling)]
    return Panel(title, inert(*sections), tuple((name, png) for name, png in pictures.items() if png))


def interruption(number: int, rule: Interruption, ruling: Ruling) -> Panel:
    when = Section("Whenever", (f"{rule.when} shows",))
    return Panel(f"Interruption {number}", inert(when, *_about(rule.then, ruling)))


def terms(draft: PromotionDraft, store: Store, earlier: Promotion | None, removed: int) -> Panel:
    task, promotion = draft.flow.task, draft.promotion
    edited = ["The file was edited, so read all of these terms."] * bool(
        earlier and earlier.flow != promotion.flow
    )
    edited += [f"It has lost {counted(removed, 'step')}."] * bool(removed)
    sections = inert(
        Section("Flow", (promotion.flow,)),
        Section("Taught", (_origin(draft, store),)),
        Section("Evidence", _evidence([draft])),
        Section("Consider", excerpt([*edited, *_doubts(draft, store)], 10), "warning"),
        Section("Allowed", allowances(task, _apps([promotion]))),
        Section("Parameters", tuple(f"{name}: {domain}" for name, domain in promotion.domains.items())),
        *limits([promotion]),
    )
    return Panel("Terms", sections)


def renewal(drafts: Sequence[PromotionDraft]) -> Sheet:
    promotions, earlier = (
        [each.promotion for each in drafts],
        [each.earlier for each in drafts if each.earlier],
    )
    new = {
        device
        for each in drafts
        if each.earlier
        for device in {*each.promotion.devices} - {*each.earlier.devices}
    }
    failed = [each.promotion.name for each in drafts if not all(run.passed for run in each.runs)]
    doubts = [f"{device} was not allowed before." for device in sorted(new)]
    doubts += [f"Under other conditions, these have failed: {', '.join(failed)}."] * bool(failed)
    sections = inert(
        Section("Flows", (", ".join(each.name for each in promotions),)),
        Section("Were on", tuple(dict.fromkeys(str(each.conditions) for each in earlier))),
        Section("Evidence", _evidence(drafts)),
        Section("Apps", _apps(promotions)),
        Section("Consider", tuple(doubts), "warning"),
        *limits(promotions),
    )
    panel = Panel("The same steps, elements, risks and screens, so the same rulings", sections)
    return Sheet(heading=f"{counted(len(drafts), 'flow')} unchanged", panels=(panel,), yes="Renew")


def unrest(promotion: Promotion, names: Mapping[int, Sequence[str]], *, is_hopeless: bool) -> Sheet:
    lines = tuple(f"Step {at + 1}: {described(name)}" for at in names for name in names[at])
    rule = "An approval is void if its screen changes, so " + (
        "it could never run. Rule those steps harmless, or give what changes an id."
        if is_hopeless
        else "it can run only if these may change while a card waits. Never allow an amount or a recipient."
    )
    sections = inert(Section("By itself", lines, "quote"), Section("Consider", (rule,), "warning"))
    yes = "Go on without it" if is_hopeless else "Let them change"
    return Sheet(
        heading=f"{promotion.name}: its screen changes", panels=(Panel("Changes", sections),), yes=yes
    )


def limits(promotions: Sequence[Promotion]) -> list[Section]:
    only = ["Only rehearsal devices, where the evidence is a virtual phone's."]
    devices = [*dict.fromkeys(device for each in promotions for device in each.devices)]
    loose = dict.fromkeys(described(name) for each in promotions for s in each.steps for name in s.may_change)
    return [
        Section("May change", tuple(loose), "warning"),
        Section("Devices", (*devices, *only * any(each.rehearsal_only for each in promotions))),
        Section("Until", (day_of(max(each.expires_at for each in promotions)),)),
    ]


def _apps(promotions: Iterable[Promotion]) -> tuple[str, ...]:
    versions = (pair for each in promotions for pair in each.apps.items())
    return tuple(dict.fromkeys(f"{app} {version or '(any version)'}" for app, version in versions))


def _evidence(drafts: Sequence[PromotionDraft]) -> tuple[str, ...]:
    tally = Counter(
        f"{run.verdict} on {run.attempt.conditions}, simlab {run.attempt.conditions.simlab}{run.vouched}"
        for draft in drafts
        for run in draft.runs
    )
    return tuple(f"{count} {what}" for what, count in tally.items())[-10:]


def _picture(store: Store, step: RecordedStep) -> bytes | None:
    if not (step.before and step.before.frame):
        return None
    rect, point = (step.aim.rect, step.aim.point) if step.aim else (None, None)
    return marked(store.png(step.before.frame), stored_screen(store, step.before).size.width, rect, point)


def _about(action: Action, ruling: Ruling) -> list[Section]:
    return [
        Section("Reason given", (quoted(action.why),) if action.why else (), "quote"),
        Section("Only on", (quoted(action.screen),) if action.screen is not None else ()),
        Section("Risk", (ruling.risk.replace("_", " "),), "" if ruling.risk is Risk.harmless else "warning"),
        Section("Action", spelled_out(action), "action"),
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
    report = scope_report(store, draft.results[-1].session)
    if not (report and report.held.read_back):
        doubts.append("Nothing was read back, so only the screen says that it worked.")
    elif report.held.vacuous:
        doubts.append("The record held its values before the last run, so that read-back proved no save.")
    return doubts

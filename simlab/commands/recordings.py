"""Reading what was recorded: `sessions`, `show` and `digest`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dashboards.wording import gist, moment
from lab.errors import AppCrashed, BadInput
from simlab.options import FOLDER, db_option, json_option
from simlab.terminal import VERDICT_COLOURS, say, say_json, warn

if TYPE_CHECKING:
    from recorder.records import RecordedCommand, RecordedStep, Session
    from recorder.store import Store

_DEVICES = {
    "virtual": "a virtual phone (not iOS)",
    "rehearsal": "a virtual phone rehearsing as a physical one (not iOS)",
    "twin": "a twin (recorded screens, not iOS)",
}
_MARKS = {"ok": ("✓", None), "skipped": ("-", None), "unknown": ("?", "yellow")}


@click.command()
@db_option
@click.option("--batch", metavar="ID", help="Only this batch, or `last`.")
@click.option("--task", metavar="NAME", help="Only this task.")
@click.option("--verdict", type=click.Choice(list(VERDICT_COLOURS)), help="Only this verdict.")
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), help="Only the newest N.")
@json_option
def sessions(
    db: Path, batch: str | None, task: str | None, verdict: str | None, limit: int | None, as_json: bool
) -> None:
    """List recorded sessions, the newest last."""
    from lab.batches.orphans import judge_orphans
    from recorder.store import Store

    judge_orphans(db)
    with Store.open(db, readonly=True) as store:
        batch_id = store.batch(batch).id if batch else None
        found = store.sessions(batch=batch_id, name=task, verdict=verdict, limit=limit)[::-1]
    if as_json:
        say_json({"sessions": [_brief(session) for session in found]})
    elif not found:
        say("No sessions match." if batch or task or verdict else "No sessions yet. Try `simlab demo`.")
    else:
        width = min(max(len(session.start.name) for session in found), 40)
        say(f"{'ID':12}  {'STARTED':16}  {'TASK':{width}}  {'VERDICT':10}  STEPS  REASON")
        say("\n".join(_line(session, width) for session in found))


@click.command()
@click.argument("session_id", metavar="[ID]", default="last")
@db_option
@click.option("--step", "number", type=click.IntRange(min=0), help="Only this step, with its screen.")
@click.option("--digests", is_flag=True, help="Print the screen after every step.")
@click.option("--attachment", metavar="NAME", help="Print an attached log or crash report.")
@click.option("--network", is_flag=True, help="List the app's requests instead.")
@click.option(
    "--request", type=click.IntRange(min=1), metavar="N", help="Print one, with headers and bodies."
)
@click.option("--screenshots", type=FOLDER, metavar="DIR", help="Write the screen after each step as a PNG.")
@json_option
def show(
    session_id: str,
    db: Path,
    number: int | None,
    digests: bool,
    attachment: str | None,
    network: bool,
    request: int | None,
    screenshots: Path | None,
    as_json: bool,
) -> None:
    """Show a session's steps, and the screen where it went wrong.

    ID may be cut short. Without it, the latest session is shown.
    """
    from lab.batches.orphans import judge_orphans
    from recorder.crashes import crash_line
    from recorder.records import APP_LOG, REQUESTS
    from recorder.store import Store

    judge_orphans(db)
    with Store.open(db, readonly=True) as store:
        session = store.session(session_id)
        steps, attached = store.steps(session.start.id), store.attachments(session.start.id)
        if number is not None:
            if number >= len(steps):
                raise BadInput(f"Session {session.start.id} has {len(steps)} steps, numbered from 0.")
            steps = [steps[number]]
        if network or request:
            return _print_requests(store, session.start.id, number, request, as_json)
        if number is not None and attachment == APP_LOG:
            files = store.files(session.start.id)
            attached[APP_LOG] = "".join(f.text for f in files if (f.name, f.step) == (APP_LOG, number))
        described = [_step(step, store.commands(session.start.id, step.number)) for step in steps if as_json]
        has_requests = any(each.data.get("requests") for each in store.events(session.start.id, REQUESTS))
        if screenshots:
            _write_screenshots(store, steps, screenshots)
    if attachment:
        if attachment not in attached:
            raise BadInput(f"No attachment is named {attachment!r}. It has: {', '.join(attached) or 'none'}.")
        say(attached[attachment])
    elif as_json:
        environment = asdict(session.environment) if session.environment else {}
        say_json(_brief(session) | environment | {"attachments": list(attached), "steps": described})
    else:
        if session.judgement and session.judgement.code == AppCrashed.code and (line := crash_line(attached)):
            say(line, "red")
        _print_session(session, steps, every_screen=digests or number is not None)
        if attached:
            say(f"\nAttached (print one with --attachment): {', '.join(attached)}")
        if has_requests:
            say("\nList the app's requests with --network.")
    return None


def _print_requests(
    store: "Store", session_id: str, step: int | None, number: int | None, as_json: bool
) -> None:
    from lab.network.archive import Archive
    from lab.network.listing import listed, listed_one, listing

    archive = Archive(store, session_id)
    found = [listed_one(archive, number)] if number else listed(archive, None if step is None else [step])
    if as_json:
        say_json({"requests": [each.to_json(in_full=bool(number)) for each in found]})
    else:
        say(found[0].text() if number else listing(archive, found))


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--full", is_flag=True, help="Print all the screen's text, uncut, instead.")
def digest(file: Any, full: bool) -> None:
    """Print the redacted digest of a WDA page source, XML or JSON. FILE may be -."""
    from lab.screens.digest import full_text, render
    from lab.screens.privacy.key import redaction_key
    from lab.screens.privacy.redaction import Redactor
    from lab.screens.privacy.trees import redact_tree
    from lab.screens.screen import read_screen
    from lab.screens.sources import MAX_BYTES
    from lab.screens.tree import parse_source

    try:
        tree = parse_source(file.read(MAX_BYTES + 1))
    except BadInput as error:
        raise BadInput(f"{file.name}: {error}") from None
    screen = read_screen(redact_tree(tree, Redactor(redaction_key()))[0])
    say(full_text(screen) if full else render(screen))


def _line(session: "Session", width: int) -> str:
    reason = gist(session.judgement.reason, 70) if session.judgement else ""
    name = " ".join(session.start.name.split())
    columns = (
        f"{session.start.id}  {moment(session.started_at)}  {name:{width}.{width}}  {session.verdict:10}"
    )
    return f"{columns}  {session.steps:5}  {reason}".rstrip()


def _brief(session: "Session") -> dict[str, Any]:
    start, judgement = session.start, session.judgement
    return {
        "id": start.id,
        "task": start.name,
        "verdict": judgement.verdict if judgement else None,
        "reason": judgement.reason if judgement else "",
        "code": judgement.code if judgement else "",
        "claim": judgement.claim if judgement else "",
        "vacuous": bool(judgement and judgement.vacuous),
        "batch": start.batch_id,
        "agent": start.agent,
        "on": start.on,
        "seed": start.seed,
        "replay_of": start.source_id,
        "started_at": session.started_at,
        "step_count": session.steps,
        "transcript": session.transcript,
    }


def _step(step: "RecordedStep", commands: list["RecordedCommand"]) -> dict[str, Any]:
    return {
        "number": step.number,
        "id": step.step_id,
        "origin": step.origin,
        "phase": step.phase,
        "action": step.action,
        "outcome": step.status,
        "code": step.code,
        "message": step.message,
        "risk": step.risk,
        "target": asdict(step.aim) if step.aim else None,
        "timings": step.timings,
        "sent": step.sent,
        "commands": [asdict(command) for command in commands],
        "waits": [asdict(entry) for entry in step.waits],
        "by_frame": step.by_frame,
        "known_by": step.known_by,
        "digest": step.after.digest if step.after else "",
    }


def _print_session(session: "Session", steps: list["RecordedStep"], *, every_screen: bool) -> None:
    start, judgement, verdict = session.start, session.judgement, session.verdict
    say(f"{start.name}: {verdict}", VERDICT_COLOURS.get(verdict))
    say(f"Session {start.id}, {moment(session.started_at)}, agent {start.agent}, seed {start.seed}")
    if environment := session.environment:
        kind = str(environment.device.get("kind", "device"))
        device = _DEVICES.get(kind, f"a {kind}")
        clean = "clean" if environment.evidence.get("verified_clean") else "not verified clean"
        reach = " It could reach sensitive data." if "B" in environment.rule_of_two else ""
        say(f"On {device}, {clean}.{reach}")
        if reset := environment.evidence.get("reset"):
            say(f"Reset: {reset}, because {environment.evidence.get('reset_reason')}.")
    if judgement and judgement.claim:
        say(f"The agent's claim: {judgement.claim}. {judgement.claim_note}".rstrip())
    if judgement and judgement.vacuous:
        say("Every check already held before the agent acted.", "yellow")
    say()
    for step in steps:
        with_screen = every_screen or bool(judgement and judgement.step == step.number)
        _print_step(step, with_screen=with_screen)
        if with_screen and step is not steps[-1]:
            say()
    if judgement and judgement.reason and judgement.reason not in {step.message for step in steps}:
        where = "" if judgement.step is None else f"At step {judgement.step}: "
        say(f"\n{where}{judgement.reason}")


def _print_step(step: "RecordedStep", *, with_screen: bool) -> None:
    from lab.session.waiting import wait_log

    mark, colour = _MARKS.get(step.status, ("✗", "red"))
    notes = [
        step.phase if step.phase not in ("agent", "launch") else "",
        step.risk.replace("_", " ") if step.risk not in ("harmless", "unknown") else "",
        step.status if step.status not in ("ok", "failed") else "",
        "by frame" if step.by_frame else "",
        "recognised" if step.known_by == "memory" else "",
        f"{sum(step.timings.values()):.2f} s" if step.timings else "",
    ]
    say(f"{step.number:3} {mark} {step.summary}  ({', '.join(filter(None, notes))})", colour)
    screen = step.after or step.before
    for text in (
        step.message,
        "" if step.status in ("ok", "skipped") else wait_log(step.waits),
        f"\n{screen.digest}" if with_screen and screen else "",
    ):
        if text:
            say("\n".join(f"      {line}".rstrip() for line in text.split("\n")))


def _write_screenshots(store: "Store", steps: list["RecordedStep"], folder: Path) -> None:
    from lab.private_files import write_private

    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    files: dict[str, Path] = {}  # By frame: copying a file costs far less than encoding it again.
    for step in steps:
        if step.after and step.after.frame:
            verb = "".join(filter(str.isalpha, next(iter(step.action), "")))[:20]
            if isinstance(name := step.action.get("rest"), str) and name:  # Maestro's takeScreenshot.
                verb = "".join(each if each.isalnum() else "-" for each in name.removesuffix(".png")[-50:])
            path, frame = folder / f"{step.number:05}-{verb}.png", step.after.frame
            write_private(path, files[frame].read_bytes() if frame in files else store.png(frame))
            files[frame] = path
            written += 1
        elif step.after:
            warn(f"Step {step.number} has no screenshot: {step.after.withheld}.")
    warn(f"Wrote {written} screenshots to {folder}.")


commands = [sessions, show, digest]

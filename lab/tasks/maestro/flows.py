"""Turns one flow, with its subflows and scripts, into a task that stands alone."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lab.errors import BadInput
from lab.tasks.control import BODY_KEYS
from lab.tasks.maestro.command import LOOKUP_SECONDS, Command, Context, Translation
from lab.tasks.maestro.control_commands import commands_in, env_of, translate
from lab.tasks.maestro.files import FlowFile, require_keys, section_in, texts_in
from lab.tasks.maestro.findings import Findings, Placed
from lab.tasks.maestro.values import Step, Value, Values
from lab.tasks.origins import origin_of
from lab.tasks.placeholders import escape
from lab.tasks.problems import first_problem
from lab.tasks.scripts.engine import Engine, ScriptFailed
from lab.tasks.task import Policy, Task
from lab.tasks.web import is_web_app
from lab.tasks.yaml_files import Section

SETTINGS = ("install", "web", "ignore", "reach", *Policy.model_fields)  # What may stand under `simlab:`.
_BEFORE_LAUNCH = ("terminate", "reset", "permission", "media", "script")
_ASKS_TO_NOTIFY = "Would Like to Send You Notifications"  # Maestro knows the alert by its words too.


def task_of(
    file: FlowFile,
    *,
    name: str,
    given: Mapping[str, str],
    settings: Section,
    engine: Engine,
    read: Callable[[Path], FlowFile],
    findings: Findings,
) -> Task:
    """Problems of single commands go to `findings`, and leave the task without those commands."""
    location = file.header.location
    values = Values(engine, findings, location)
    flow = Translation(values=values, findings=findings, read=read)
    inherited = {key: value for key, value in os.environ.items() if key.startswith("MAESTRO_") and value}
    own = {"MAESTRO_FILENAME": file.path.stem, "MAESTRO_SHARD_ID": "1", "MAESTRO_SHARD_INDEX": "0"}
    env = {key: Value("", value) for key, value in {**inherited, **given, **own}.items()}
    values.platform = "web" if file.app_key == "url" else "ios"
    header = Command("launchApp", location, Context(flow, (file,), env))
    stand_in = "http://unset" if file.app_key == "url" else "unset"  # So that the rest can be checked.
    try:
        header.context = context = Context(flow, (file,), env_of(file, header, env))
        app = header.known(file.app_key, stand_in, file.header)
    except ScriptFailed as error:
        raise BadInput(f"the header holds invalid JavaScript ({error.cause})") from None
    if not app:
        findings.needs[f"{location}: `{file.app_key}` is empty, so this can only be a subflow."] = None
    flow.app = app or stand_in
    values.platform = "web" if is_web_app(flow.app) else "ios"
    if file.app_key == "url" and not is_web_app(flow.app):
        raise Placed(file.header.locations["url"], "start a web app's address with http:// or https://")
    values.note_origins(flow.app)

    steps = header.steps + translate(commands_in(file.header, "onFlowStart"), context)
    steps += translate(file.commands, context)
    teardown = translate(commands_in(file.header, "onFlowComplete"), context)
    app = escape(flow.app)
    setup, launch, steps = _split(steps, app)
    own_settings = _settings(settings) | _settings(section_in(file.header, "simlab"))
    spelled = [str(origin) for origin in map(origin_of, values.origins) if origin and not origin.link_local]
    reach = [*spelled, *own_settings.pop("reach", ())] if values.has_http else []
    for step in _with_inner([*setup, *steps, *teardown]):
        if "script" in step:  # Any of them may call a function that another left in `output`.
            step["script"]["reach"] = reach
        elif "open" in step and step["open"].get("arguments") == (
            launch if step["open"]["app"] == app else []
        ):
            step["open"] = {key: value for key, value in step["open"].items() if key != "arguments"}
    written: dict[str, Any] = {
        "name": name,
        "app": app,
        "tags": [escape(tag) for tag in file.tags],
        "inputs": values.inputs,
        "launch": {"arguments": launch},
        "timeout": LOOKUP_SECONDS,
        "maestro": escape(file.path.name),
        "setup": setup,
        "steps": steps,
        "teardown": teardown,
        **own_settings,
    }
    written["interruptions"] = [*_notification_rule(flow), *(written.get("interruptions") or ())]
    if is_web_app(flow.app):
        web = own_settings.get("web", Section(location))
        others = [each for each in spelled if each != str(origin_of(flow.app))]
        written["web"] = {**web, "origins": [*others, *texts_in(web, "origins")], "css": list(flow.css)}
    else:
        written.pop("web", None)
    try:
        task = Task.model_validate(written)
    except ValidationError as error:
        raise BadInput(first_problem(error, Task).message) from None
    task.bound()
    return task


def _settings(section: Section) -> dict[str, Any]:
    require_keys(section, SETTINGS, "`simlab`")
    readers = {"reach": texts_in, "web": section_in}
    settings = {
        key: readers[key](section, key) if key in readers else value for key, value in section.items()
    }
    if isinstance(install := section.get("install"), str) and install.rstrip("/").endswith(".app"):
        settings["install"] = str((Path(section.location.rpartition(":")[0]).parent / install).absolute())
    return settings


def _split(steps: list[Step], app: str) -> tuple[list[Step], list[str], list[Step]]:
    """Returns the set-up, the arguments of the session's launch, and the other steps.

    The flow's first `launchApp` becomes that launch, so that the app starts only once. A session launches
    after those first steps of its set-up that need no screen.
    """
    early = list(takewhile(lambda step: not step.keys().isdisjoint(_BEFORE_LAUNCH), steps))
    first = next(iter(steps[len(early) :]), {}).get("open", {})
    if first.get("app") != app or any("${js_" in word for word in first["arguments"]):
        return [], [], steps
    return (
        [step for step in early if step.get("terminate") != app],
        first["arguments"],
        steps[len(early) + 1 :],
    )


def _with_inner(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        for key in BODY_KEYS:
            yield from _with_inner(step.get(key, ()))


def _notification_rule(flow: Translation) -> list[Step]:
    """simctl cannot set this permission, so its alert is answered, as Maestro does."""
    said = {answer: where for answer, where in flow.notifications.items() if answer != "default"}
    answers = list(said) or ["allow" for _ in flow.notifications]
    if len(answers) > 1:
        flow.findings.note(
            f"{said[answers[1]]}: `notifications` is set two ways, so the flow has to answer its alert"
        )
    if answers not in (["allow"], ["deny"]):
        return []
    button = {"role": "button", "matches": "^Allow$" if answers == ["allow"] else "^Don.t Allow$"}
    return [{"when": {"contains": _ASKS_TO_NOTIFY}, "then": {"tap": button}}]

"""The commands that run other commands or scripts."""

from dataclasses import replace

from lab.errors import BadInput
from lab.tasks.control import MOST_RETRIES, MOST_ROUNDS, MOST_TAKEN, most_taken_by
from lab.tasks.maestro import device_commands, screen_commands  # noqa: F401 (they fill FORMS)
from lab.tasks.maestro.assignments import with_assigned
from lab.tasks.maestro.command import FORMS, OPTIONAL_SECONDS, Command, Context, command
from lab.tasks.maestro.files import FlowFile, require_keys, section_in
from lab.tasks.maestro.findings import Placed
from lab.tasks.maestro.targets import target_in
from lab.tasks.maestro.values import Env, Step
from lab.tasks.placeholders import escape
from lab.tasks.scripts.engine import ScriptFailed
from lab.tasks.spelling import read_action
from lab.tasks.subflows import MAX_NESTING, MAX_STEPS
from lab.tasks.yaml_files import Items, Section

WHILE_ROUNDS = 200
SCRIPT_BYTES = 200_000
ALL_SCRIPT_BYTES = 5_000_000  # Each `runScript` holds a copy of its file.
_START_COUNTING = "if (!times.trim() || isNaN(times)) throw Error('`times` is not a number'); 0"
_CONDITION_KEYS = ("platform", "visible", "notVisible", "true", "label", "optional")


def translate(commands: Items, context: Context) -> list[Step]:
    """Returns the steps of these commands. A problem is collected, and the next command is tried."""
    steps: list[Step] = []
    flow = context.flow
    for written, location in zip(commands, commands.locations, strict=True):
        flow.commands += 1
        if flow.commands > MAX_STEPS:
            raise Placed(
                f"{context.files[0].path}:1", f"the flow has more than {MAX_STEPS:,} commands; split it"
            )
        with flow.findings.collecting(location):
            try:
                each = Command(written, location, context)
                FORMS[each.name].translate(each)
            except ScriptFailed as error:
                raise BadInput(f"this is not valid JavaScript ({error.cause})") from None
            steps += [step if "why" in step else step | {"why": each.why} for step in each.steps]
    return steps


def env_of(file: FlowFile, c: Command, env: Env) -> Env:
    """Returns the variables inside the file. The scripts that they take are added to `c`."""
    hooks = (each for key in ("onFlowStart", "onFlowComplete") for each in commands_in(file.header, key))
    return with_assigned(
        [*hooks, *file.commands], c.env_with(file.header, env), c.flow.values, c.steps, is_a_file=True
    )


def commands_in(section: Section, key: str) -> Items:
    commands = section.get(key) or Items(section.location)
    if key != "commands" and isinstance(commands, Section) and commands.keys() == {"commands"}:
        return commands_in(commands, "commands")  # A hook may be written either way.
    if not isinstance(commands, Items):
        raise Placed(section.locations[key], f"`{key}` should be a list of commands; start each with `- `")
    return commands


@command("runFlow", "when env commands", main="file")
def _run_flow(c: Command) -> None:
    conditions = _conditions(c, "when")
    if conditions is not None:
        body = _body(c)
        _add_if(c, conditions, [_retried(c, body, 0)] if c.optional and body else body)


@command("retry", "maxRetries env commands", main="file")
def _retry(c: Command) -> None:
    retries = max(0, round(c.number("maxRetries", 1)))
    if retries > MOST_RETRIES:
        c.note(f"it is tried again at most {MOST_RETRIES} times, as in Maestro", "maxRetries")
    if body := _body(c):
        c.steps.append(_retried(c, body, min(retries, MOST_RETRIES)))


def _retried(c: Command, body: list[Step], retries: int) -> Step:
    return {"retry": retries, "do": body, "optional": c.optional, "why": c.why}


def _body(c: Command) -> list[Step]:
    """Returns the steps of the file or the commands. The scripts of its `env` run only if they do."""
    if ("file" in c.fields) == ("commands" in c.fields):
        raise BadInput(f"`{c.name}` takes either `file` or `commands`")
    before, c.steps = c.steps, []
    context = replace(c.context, env=c.env_with(c.fields, c.context.env))
    if "commands" in c.fields:
        commands = commands_in(c.fields, "commands")
        env = with_assigned(commands, context.env, c.flow.values, c.steps, is_a_file=False)
        body = translate(commands, replace(context, env=env))
    else:
        path = c.file(c.known("file", c.raw("file")))
        if any(path.samefile(each.path) for each in context.files) or len(context.files) > MAX_NESTING:
            raise BadInput(f"{path} runs itself, or flows nest more than {MAX_NESTING} deep")
        file = c.flow.read(path)
        context = Context(c.flow, (*context.files, file), env_of(file, c, context.env))
        body = translate(commands_in(file.header, "onFlowStart"), context) + translate(file.commands, context)
        if last := translate(commands_in(file.header, "onFlowComplete"), context):
            body = [{"retry": 0, "do": body, "finally": last}] if body else last
    body, c.steps = c.steps + body, before
    return body


@command("repeat", "times while commands")
def _repeat(c: Command) -> None:
    if c.fields.get("times") is None and not c.fields.get("while"):
        raise BadInput("`repeat` needs `times` or `while`, or it would never end")
    values, times, counting = c.flow.values, None, list[Step]()
    if c.fields.get("times") is not None:
        times = values.defined("times", c.raw("times"), c.context.env, c.location, c.steps)
    done = None
    if times and times.known is None:
        done = values.kept(values.script(_START_COUNTING, {"times": times}), c.steps)
    start = len(c.steps)  # The scripts from here on are due before each judgement.
    conditions = _conditions(c, "while")
    if conditions is None:
        return
    if done and times:
        values.kept(values.script("+done + 1", {"done": done}), counting, into=done.template[2:-1])
        more = values.script("+done + 1 <= +times", {"done": done, "times": times}) | {"truth": True}
        conditions.insert(0, {"holds": values.kept(more, c.steps).template})
    body = translate(commands_in(c.fields, "commands"), c.context)
    if not body:
        c.note("`repeat` has nothing to repeat")
        return
    body += [step | {"why": c.why} for step in (*counting, *c.steps[start:])]
    if times and times.known is not None:
        limit = {"times": int(c.number("times", 1))}
        if limit["times"] > MOST_ROUNDS:
            raise Placed(c.fields.locations["times"], f"`times` can be at most {MOST_ROUNDS:,}")
        if limit["times"] < 1:
            return
    elif conditions:
        size = most_taken_by(map(read_action, body))
        limit = {"max": max(1, min(WHILE_ROUNDS, MOST_TAKEN // 4 // size))}
    else:
        raise BadInput("the condition of `while` is always true, so this would never end; add `times`")
    loop = {
        "repeat": limit | {"while": conditions},
        "do": body,
        "timeout": _patience(conditions),
        "why": c.why,
    }
    c.steps.append(_retried(c, [loop], 0) if c.optional else loop)


@command("runScript", "env when", main="file")
def _run_script(c: Command) -> None:
    conditions = _conditions(c, "when")
    if conditions is None:
        return
    path, start = c.file(c.known("file", c.raw("file"))), len(c.steps)
    if (size := path.stat().st_size) > SCRIPT_BYTES:
        raise BadInput(f"{path} is larger than {SCRIPT_BYTES // 1000} kB; split it")
    c.flow.script_bytes += size
    if c.flow.script_bytes > ALL_SCRIPT_BYTES:
        raise Placed(
            f"{c.context.files[0].path}:1", "its `runScript` commands hold over 5 MB in all; split the flow"
        )
    try:
        source = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8") from None
    env = c.env_with(c.fields, c.context.env)
    try:
        c.add("script", c.flow.values.script(source or ";", env) | {"file": escape(path.name)})
    except ScriptFailed as error:
        raise Placed(f"{path}:{error.line or 1}", f"this is not valid JavaScript ({error.cause})") from None
    body, c.steps = c.steps[start:], c.steps[:start]
    _add_if(c, conditions, body)


@command("evalScript", main="script")
def _eval_script(c: Command) -> None:
    sources = [part for part, is_code in c.flow.values.expressions(c.raw("script")) if is_code]
    if not sources:
        c.note("`evalScript` runs only what is inside ${...}, so this does nothing, as in Maestro")
    for source in sources:
        c.add("script", c.flow.values.script(source, c.context.env))


def _conditions(c: Command, key: str) -> list[Step] | None:
    """Returns the checks that decide at run time, or None if the condition is known to be false."""
    written, checks = section_in(c.fields, key), list[Step]()
    require_keys(written, _CONDITION_KEYS, f"`{key}`")
    platform = c.flow.values.platform
    if c.choice("platform", ("ios", "android", "web"), platform, written, "iOS, Android or Web") != platform:
        return None
    if "true" in written:
        if not isinstance(text := written["true"], str):
            raise Placed(written.locations["true"], "`true` should be an expression, such as ${COUNT > 1}")
        found = c.flow.values.condition(text, c.context.env, written.locations["true"], c.steps)
        if found.known is None:
            checks.append({"holds": found.template})
        elif found.known == "false":
            _check_unreached(c)
            return None
    for name, verb in (("visible", "visible"), ("notVisible", "absent")):
        if name in written:
            checks.append({verb: target_in(c, written, name, is_check=True)})
    return checks


def _check_unreached(c: Command) -> None:
    """Reports the problems of what other values of `-e` would run, unless the platform rules it out."""
    if c.name == "runFlow" and "maestro.platform" not in c.fields["when"]["true"]:
        findings = replace(c.flow.findings, needs={}, notes={})
        spare = replace(c.flow, values=c.flow.values.copy(findings), findings=findings, notifications={})
        _body(Command({c.name: c.fields}, c.location, replace(c.context, flow=spare)))
        c.flow.commands, c.flow.script_bytes = spare.commands, spare.script_bytes


def _add_if(c: Command, conditions: list[Step], body: list[Step]) -> None:
    """A script decides before the screen is waited for."""
    scripts = [each for each in conditions if "holds" in each]
    for checks in ([each for each in conditions if "holds" not in each], scripts):
        if checks and body:
            body = [{"if": checks, "then": body, "timeout": _patience(checks), "why": c.why}]
    c.steps += body


def _patience(conditions: list[Step]) -> float:
    return 0 if all("holds" in each for each in conditions) else OPTIONAL_SECONDS

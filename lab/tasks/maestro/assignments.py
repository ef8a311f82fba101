"""Variables that a flow's `evalScript` declares or changes. As under Maestro's Rhino engine, they last."""

import re
from collections.abc import Iterator

from lab.tasks.maestro.values import Env, Step, Value, Values

_DECLARED = re.compile(r"\bvar\s+([A-Za-z_]\w*)|\A\s*\$\{\s*(?!output\b)([A-Za-z_]\w*)\s*=(?![=>])", re.ASCII)
_CHANGED = re.compile(r"(?<![\w$.])([A-Za-z_]\w*+)\s*+(?:[-+*/]?=(?![=>])|\+\+|--)", re.ASCII)


def with_assigned(commands: object, env: Env, values: Values, steps: list[Step], *, is_a_file: bool) -> Env:
    """Returns `env` with a slot for each such variable. A file's `var` hides that of the flow which runs it.

    They are found before any command is read, since a loop may use one above the line that changes it.
    """
    slots: dict[str, Value] = {}
    for source in _scripts_in(commands):
        found = _DECLARED.findall(source)
        own = {declared for declared, _ in found if declared}
        changed = env.keys() & _CHANGED.findall(source)
        for name in sorted({*own, *changed, *(assigned for _, assigned in found if assigned)} - slots.keys()):
            if (is_a_file and name in own) or not (name in env and env[name].slot):
                slots[name] = values.slot(name)
    if starting := {name: env[name] for name in slots if name in env and not env[name].slot}:
        script = values.script(", ".join(starting), starting)
        steps.append({"script": script | {"shared": {name: slots[name].slot for name in starting}}})
    return {**env, **slots}


def _scripts_in(written: object) -> Iterator[str]:
    for each in written if isinstance(written, list) else ():
        for name, details in each.items() if isinstance(each, dict) else ():
            fields = details if isinstance(details, dict) else {"script": details}
            if name == "evalScript" and isinstance(source := fields.get("script"), str):
                yield source
            yield from _scripts_in(fields.get("commands"))

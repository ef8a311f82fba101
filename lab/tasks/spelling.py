"""From the way a step is written, `verb: details`, to its action."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer, PlainValidator

from lab.screens.targets import PERCENT, Target
from lab.tasks.actions import ACTIONS, ANNOTATIONS, Action
from lab.tasks.checks import CHECKS, Check
from lab.tasks.control import BLOCKS, BODY_KEYS, Block, require_steps
from lab.tasks.keeping import Read, Request
from lab.tasks.maestro_steps import MAESTRO_STEPS
from lab.tasks.network import Mock, Requested
from lab.tasks.signals import FaceId, Push

VERBS: dict[str, type[Action]] = {
    **ACTIONS,
    **BLOCKS,
    **{kind.verb: kind for kind in CHECKS},
    **{kind.verb: kind for kind in (Read, Request, Push, FaceId, Mock, Requested)},
    **MAESTRO_STEPS,
}

# What other tools call things. A near spelling would point to the wrong action, or to none.
_INSTEAD = {
    "back": "write `press: back`",
    "home": "write `press: home`",
    "click": "write `tap: TARGET`",
    "inputText": "write `type: TEXT`",
    "launchApp": "the task's `app` is opened for you; for another, write `open: BUNDLE_ID`",
    "assertNotVisible": "write `absent: TARGET`",
    "scrollUntilVisible": "write `scroll: {until: TARGET}`",
    "while": "write `repeat: {while: CONDITION, max: 20}`, with its steps under `do:`",
    "when": "write `if: CONDITION`, with its steps under `then:`",
    "copyTextFrom": "write `read: {from: TARGET, into: NAME}`",
    "runFlow": "write `use: FILE`",
    "sleep": "each step waits for its target; for more time, give it `timeout: SECONDS`",
    "screenshot": "every step's screen is recorded; `simlab show --screenshots DIR` writes them",
}


def suggestion(word: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of: {', '.join(known)}"


def read_action(step: object) -> Action:
    """Raises ValueError, which pydantic's own errors are too."""
    if isinstance(step, Action):
        return step
    if isinstance(step, str) and step in _INSTEAD:
        raise ValueError(f"{step!r} is not an action; {_INSTEAD[step]}")
    if not isinstance(step, Mapping):
        raise ValueError(f"a step is an action and its details, such as `tap: General`, not {step!r:.60}")
    if block := next((BLOCKS[key] for key in step if key in BLOCKS), None):
        return _read_block(block, step)
    if stray := next((key for key in BODY_KEYS if key in step), None):
        owner = next(verb for verb, kind in BLOCKS.items() if stray in kind.body_keys)
        raise ValueError(
            f"`{stray}` belongs to a step with `{owner}:`; put it in line with that word, with no `- `"
        )
    verbs = [key for key in step if key not in ANNOTATIONS]
    if len(verbs) != 1:
        found = f"this one has {', '.join(map(str, verbs))}" if verbs else "this one has none"
        raise ValueError(
            f"a step has one action, and {found}; start each step with `- ` and indent its details under it"
        )
    verb = verbs[0]
    if verb not in VERBS:
        raise ValueError(f"{verb!r} is not an action; {_INSTEAD.get(verb) or suggestion(str(verb), VERBS)}")
    if verb == "swipe" and isinstance(ends := step[verb], Mapping) and ends.keys() & {"from", "to"}:
        # Between two places, a swipe is a drag that picks nothing up.
        details = {key: {"at": end} if _is_a_point(end) else end for key, end in ends.items()}
        verb, step = "drag", {**step, "drag": {"hold": 0, **details}}
    kind = VERBS[verb]
    notes = {key: step[key] for key in ANNOTATIONS if key in step}
    return kind.model_validate(_fields(kind, step[verb]) | notes)


def read_check(step: object) -> Check:
    action = read_action(step)
    if not isinstance(action, Check):
        raise ValueError(f"{action.verb!r} is an action, not a check; move it to `steps`")
    if action.optional:
        raise ValueError(
            "a check that is optional could never fail; remove `optional`, or move it to `steps`"
        )
    return action


def _is_a_point(end: object) -> bool:
    return isinstance(end, list) or (
        isinstance(end, str) and bool(re.fullmatch(rf"{PERCENT}, ?{PERCENT}", end))
    )


def _read_block(kind: type[Block], step: Mapping[str, Any]) -> Block:
    details = step[kind.verb]
    condition = (
        details.get("while", {}) if isinstance(details, Mapping) else details if kind.verb == "if" else {}
    )
    if not isinstance(condition, Mapping | list):
        raise ValueError("a condition is a check, such as `visible: Rate us`")
    fields = {"if": details} if kind.verb == "if" else _fields(kind, details)
    if isinstance(details, Mapping) and (inside := [key for key in kind.body_keys if key in details]):
        raise ValueError(f"`{inside[0]}` goes beside `{kind.verb}`, not under it; indent it less")
    beside = {key: value for key, value in step.items() if key != kind.verb}
    if other := next((key for key in beside if key in VERBS), None):
        raise ValueError(f"list `{other}` as a step under `{kind.body_keys[0]}:`")
    return kind.model_validate(fields | beside, context={"read": read_action})


def _fields(kind: type[Action], details: object) -> dict[str, Any]:
    if details is None:
        raise ValueError(f"`{kind.verb}:` has nothing after it; give its details, in quotes if they hold a #")
    if not isinstance(details, Mapping):
        return {kind.main: details}
    if kind.main != "target" or "target" in details:
        return dict(details)
    own = {
        key: value
        for key, value in details.items()
        if key in kind.model_fields and key not in Target.model_fields
    }
    return own | {"target": {key: value for key, value in details.items() if key not in own}}


_spelled = PlainSerializer(lambda action: action.to_json())
WrittenAction = Annotated[Action, PlainValidator(read_action), AfterValidator(require_steps), _spelled]
WrittenCheck = Annotated[Check, PlainValidator(read_check), _spelled]

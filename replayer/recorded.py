"""Questions about a stored session that need no device. It loads nothing heavy, for `simlab diff`'s sake."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lab.errors import BadInput, Refused
from recorder.records import VALUES, RecordedStep, Session, Status
from recorder.store import Store
from recorder.verify import verify

if TYPE_CHECKING:
    from lab.screens.regions import Region
    from lab.tasks.actions import Action
    from lab.tasks.task import Task


def alterations(store: Store, session_id: str, *, trees: bool = True) -> list[str]:
    """Screenshots only have to be there. Decoding each one is left to `simlab verify`."""

    def is_stored(frame: str) -> bool:
        return bool(store.database.value("SELECT 1 FROM frames WHERE hash = ?", [frame]))

    return verify(store, [session_id], skip_frame=is_stored, trees=trees).problems


def unaltered_session(store: Store, session_id: str) -> Session:
    session = store.session(session_id)
    if problems := alterations(store, session.start.id):
        raise Refused(
            f"The recording was altered, so it is not used. {problems[0]}. `simlab verify` lists the damage."
        )
    return session


def recorded_task(session: Session) -> "Task":
    from pydantic import ValidationError

    from lab.screens.privacy.patterns import is_misleading
    from lab.tasks.task import Task

    written = dict(session.start.task)
    if isinstance(patterns := written.get("redact"), list):  # 0.2 took `none` for a regular expression.
        written["redact"] = [f"({each})" if is_misleading(str(each)) else each for each in patterns]
    try:
        return Task.model_validate(written)
    except ValidationError as error:
        raise BadInput(
            f"The task of session {session.start.id} cannot be read: {error.errors()[0]['msg']}. "
            "Use the version of simlab that recorded it."
        ) from None


def recorded_action(step: RecordedStep) -> "Action":
    from lab.screens.targets import Target
    from lab.tasks.spelling import read_action

    try:
        if step.aim:
            Target.model_validate(step.aim.selector)
        return read_action(step.action)
    except ValueError:
        raise BadInput(
            f"Step {step.number} ({step.summary}) is not an action that can be sent again. "
            "Use the version of simlab that recorded it."
        ) from None


def ignored_regions(session: Session) -> "tuple[Region, ...]":
    return recorded_task(session).bound().ignore if session.start.task.get("ignore") else ()


def recorded_values(store: Store, session_id: str, steps: Sequence[RecordedStep]) -> dict[str, str]:
    """Returns the session's `${unique}` and `${today}`, and the first value that it kept under each name."""
    parts = [*(step.result.get("kept", {}) for step in steps), *_made(store, session_id, "made", {})]
    return {name: str(value) for part in reversed(parts) for name, value in part.items()}


def varying_texts(store: Store, session_id: str, steps: Sequence[RecordedStep]) -> frozenset[str]:
    """Returns every text that stood for a run-time value. Another run has others in their place."""
    made = [
        *(each.values() for each in _made(store, session_id, "made", {})),
        *_made(store, session_id, "hidden", ()),
    ]
    return frozenset(str(text) for part in (*made, *map(kept_texts, steps)) for text in part)


def kept_texts(step: RecordedStep) -> list[str]:
    return [*step.result.get("kept", {}).values(), *step.result.get("hidden", ())]


def _made(store: Store, session_id: str, key: str, default: Any) -> list[Any]:
    return [event.data.get(key, default) for event in store.events(session_id, VALUES)]


def require_own_requests(session: Session, task: "Task") -> None:
    """Raises Refused if another machine's recording would call a server or read a database from this one."""
    requests = [
        str(action)
        for action in task.actions()
        if action.verb == "request" or any(map(dict(action).get, ("reach", "http", "database")))
    ]
    read_backs = task.scope.read_back if task.scope else ()
    requests += [f"read_back {source.location}" for source in read_backs if source.http or source.database]
    if session.imported and requests:
        raise Refused(
            f"Session {session.start.id} was imported, and its task would run `{requests[0]}` on "
            "this machine, with any secrets that it names. Nothing was sent. Replay it with no device or on "
            "a twin, or compile it, read the file, and run that.",
            code="imported_request",
        )


def was_sent(step: RecordedStep) -> bool:
    """True also for a step that needed no sending. One that found no target left the app as it was."""
    return step.status is Status.OK or step.sent

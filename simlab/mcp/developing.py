"""The tools of a client that is developing the app: checks, its log and requests, and saving a test."""

import re
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from lab.agents.tools.console import Console, DeviceTool
from lab.agents.tools.showing import MOST_TEXT, as_bounded_data, as_data
from lab.agents.tools.tool import BadCall, Reply
from lab.policy.apps import AppGuard
from lab.screens.privacy.tokens import has_token
from lab.screens.springboard import SPRINGBOARD
from lab.tasks.checks import Absent, Check, Value, Visible
from lab.tasks.network import Requested
from lab.tasks.spelling import read_check
from lab.tasks.task import Limits
from lab.tasks.yaml_files import parse_value
from recorder.store import Store


class DevelopingTool(DeviceTool):
    """It could give away how a task is judged, so a server that offers tasks leaves it out."""


class CheckTool(DevelopingTool):
    """Check the app. The session passes if its checks hold, and fails if one does not."""

    tool_name = "ios_check"
    check: str = Field(
        max_length=2000,
        description="YAML: `visible: Saved`, `absent: Error`, `value: {of: Name, is: Ada}` or "
        "`requested: {post: /orders}`.",
    )

    def use(self, console: Console) -> Reply:
        try:
            check = read_check(parse_value(self.check, "check"))
        except ValueError:
            check = None
        if not isinstance(check, Visible | Absent | Value | Requested):
            raise BadCall("Give one `visible`, `absent`, `value` or `requested`, as in `visible: Saved`.")
        _refuse_guessing(check, console)
        console.session.check([check])
        return Reply("It holds.")


class Logs(DevelopingTool):
    """The end of the app's log and, after a crash, its cause and report."""

    tool_name, read_only = "ios_logs", True

    def use(self, console: Console) -> Reply:
        session = _of_an_app(console).session
        found = session.traces.diagnosis(session.journal, crashed=session.has_crashed)
        return Reply(as_bounded_data(replace(found, log=found.log[-MOST_TEXT // 2 :]).text()))


class Requests(DevelopingTool):
    """The app's latest requests or, with number, one in full."""

    tool_name, read_only = "ios_requests", True
    number: int | None = None

    def use(self, console: Console) -> Reply:
        from lab.network.listing import listed, listed_one, listing

        archive = _of_an_app(console).session.traces.requests(console.session.id)
        text = (
            listed_one(archive, self.number).text()
            if self.number
            else listing(archive, listed(archive)[-100:])
        )
        return Reply(as_bounded_data(text))


class ListApps(DeviceTool):
    """The bundle ids that can be launched."""

    tool_name, read_only = "ios_list_apps", True

    def use(self, console: Console) -> Reply:
        session = console.session
        apps = [app for app in session.traces.installed_apps() if not AppGuard(session.task).objection(app)]
        return Reply(as_data("\n".join(sorted(apps))) if apps else "This device does not list its apps.")


class SaveTask(DevelopingTool):
    """Save the session's steps and checks as the test tasks/NAME.yaml."""

    tool_name = "ios_save_task"
    name: str = Field(pattern=r"^[A-Za-z0-9][\w-]{0,79}$")

    def save(self, console: Console, store: Store) -> Reply:
        from replayer.flows.saving import task_so_far, write_task

        task, path = task_so_far(store, console.session, self.name, {}), Path("tasks", f"{self.name}.yaml")
        write_task(task.model_copy(update={"limits": Limits()}), path)
        return Reply(
            f"Wrote {path}. Run it with `simlab run {path}`.\n{as_bounded_data(path.read_text('utf-8'))}"
        )


def _of_an_app(console: Console) -> Console:
    if console.session.task.app == SPRINGBOARD:
        raise BadCall("The session follows no app. Call ios_open_session with `app`.")
    return console


def _refuse_guessing(check: Check, console: Console) -> None:
    """A check sees hidden values, so one that matches parts could spell one out a piece at a time."""
    if isinstance(check, Requested):
        if re.search(r"[^/=]\*|\*[^/&?]", check.address):
            raise BadCall("Here, * stands only for a whole segment or value.")
        return
    written = check.model_dump_json(exclude_defaults=True)
    by_parts = '"contains"' in written or '"matches"' in written
    by_words = isinstance(check, Absent) and not check.target.exact
    if (by_parts or by_words) and has_token(console.session.look().capture.tree):
        raise BadCall("This screen has hidden values, so give a whole label or id, with `exact: true`.")

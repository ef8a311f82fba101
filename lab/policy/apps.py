"""Which apps a session may see, however they came to the front."""

from lab.errors import Denied, Halted
from lab.policy.guard import Guard, Proposal
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD, asks_for_a_face
from lab.tasks.actions import Open, OpenUrl, Permission, Press, Terminate
from lab.tasks.maestro_steps import Reset
from lab.tasks.signals import Push
from lab.tasks.task import Task

BLOCKED = ("com.apple.Passbook", "com.apple.PassbookUIService", "com.apple.stocks")
_SCHEMES = {"shoebox": "com.apple.Passbook", "wallet": "com.apple.Passbook", "stocks": "com.apple.stocks"}


class OffList(Halted):
    code = "app_not_allowed"


class AppGuard(Guard):
    def __init__(self, task: Task) -> None:
        # iOS compares bundle ids without regard to case.
        self._blocked = {app.lower() for app in BLOCKED} - {app.lower() for app in task.unblock}
        self._blocked |= {app.lower() for app in task.block}
        self._allowed = {app.lower() for app in (task.app, *task.apps)} if task.apps else None

    def before(self, proposal: Proposal) -> None:
        app = _destination(proposal)
        if app and (why := self.objection(app)):
            raise Denied(f"{why} Nothing was sent.", code=OffList.code)

    def seen(self, screen: Screen) -> None:
        if (screen.app == SPRINGBOARD and screen.alert) or asks_for_a_face(screen.tree):
            return  # System alerts belong to SpringBoard, whichever app raised them.
        if why := self.objection(screen.app):
            raise OffList(f"The session was halted, and nothing of the app in front was kept. {why}")

    def objection(self, app: str) -> str:
        if not app:
            return "WDA did not say which app is in front."
        if app.lower() in self._blocked:
            return f"{app} is blocked; a task can list it under `unblock`."
        if self._allowed is not None and app.lower() not in self._allowed:
            return f"{app} is not among the task's `apps`."
        return ""


def _destination(proposal: Proposal) -> str | None:
    match action := proposal.action:
        case Open() | Terminate() | Permission() | Push() | Reset():
            return action.app
        case OpenUrl():
            return action.app or _SCHEMES.get(action.url.partition(":")[0].lower())
        case Press(button="home"):
            return SPRINGBOARD
    return None

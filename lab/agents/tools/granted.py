"""The tools whose effects outlive the app's screens. The step refuses each one unless it was granted."""

from typing import ClassVar, Literal

from pydantic import Field

from lab.agents.tools.console import ActionTool, Console
from lab.agents.tools.tool import BadCall
from lab.tasks import actions
from lab.tasks.actions import Action


class GrantedTool(ActionTool):
    grant_name: ClassVar[str]

    @classmethod
    def description(cls) -> str:
        return f"{super().description()} Needs the {cls.grant_name} grant."


class TerminateApp(GrantedTool):
    """Quit an app."""

    tool_name, grant_name = "ios_terminate_app", actions.Terminate.verb
    bundle_id: str

    def action(self, console: Console) -> Action:
        return actions.Terminate(app=self.bundle_id)


class InstallApp(GrantedTool):
    """Install an .app bundle."""

    tool_name, grant_name = "ios_install_app", actions.Install.verb
    path: str

    def action(self, console: Console) -> Action:
        return actions.Install(path=self.path)


class SetPermission(GrantedTool):
    """Grant or revoke location, photos, contacts, calendar, microphone or all."""

    tool_name, grant_name = "ios_set_permission", actions.Permission.verb
    service: str
    bundle_id: str | None = None
    grant: bool = True

    def action(self, console: Console) -> Action:
        fields = {"service": self.service, "app": self.bundle_id, "grant": self.grant}
        return actions.Permission.model_validate(fields)


class SetDeviceState(GrantedTool):
    """Change the device's state."""

    tool_name, grant_name = "ios_set_device_state", actions.SetDevice.verb
    orientation: Literal["portrait", "landscape"] | None = None
    appearance: Literal["light", "dark"] | None = None
    latitude: float | None = None
    longitude: float | None = None
    clean_status_bar: bool = False

    def action(self, console: Console) -> Action:
        return actions.SetDevice(**self.model_dump(exclude=set(ActionTool.model_fields)))


class Clipboard(GrantedTool):
    """Read or write the clipboard."""

    tool_name, grant_name = "ios_clipboard", actions.Clipboard.verb
    operation: Literal["get", "set"] = Field("get", alias="action")
    text: str | None = None

    def action(self, console: Console) -> Action:
        if self.operation == "get" and not self.text:
            return actions.Clipboard()
        if self.operation == "get" or self.text is None:
            raise BadCall('To write the clipboard, give both action "set" and text. Nothing was sent.')
        return actions.Clipboard(text=self.text)

"""Locker: the app that asks for Face ID and for leave to send notifications."""

from functools import partial

from lab.virtual.app import AppInfo
from lab.virtual.device import Choice, Dialog
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Row
from lab.virtual.ui.theme import INDIGO
from lab.virtual.ui.widget_app import WidgetApp


class Locker(WidgetApp):
    info = AppInfo("dev.simlab.locker", "Locker", "lock", INDIGO, preinstalled=False)

    def home(self) -> Page:
        state = Row("Status", detail=self.drafts.get("status", "Locked"))
        buttons = Section(Button("Unlock", self.unlock), Button("Turn On Notifications", self.ask_to_notify))
        return Page("Locker", [Section(state), buttons], large_title=True)

    def unlock(self) -> None:
        if self.device.face_enrolled:
            self.device.face_request = self.recognised
        else:
            self.drafts["status"] = "Face ID is not set up"

    def recognised(self, matched: bool) -> None:
        self.drafts["status"], self.drawn = "Unlocked" if matched else "Cancelled", None

    def ask_to_notify(self) -> None:
        if "notifications" not in self.device.permissions.get(self.info.bundle_id, {}):
            decide = partial(self.device.set_permission, self.info.bundle_id, "notifications")
            choices = [Choice("Don’t Allow", partial(decide, False)), Choice("Allow", partial(decide, True))]
            title = "“Locker” Would Like to Send You Notifications"
            self.device.prompts.append(Dialog(title, "They may include alerts and sounds.", choices))

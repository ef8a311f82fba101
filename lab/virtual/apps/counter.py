"""Counter: the app that has to be installed first."""

from lab.virtual.app import AppInfo
from lab.virtual.ui.controls import Stepper
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.theme import ORANGE
from lab.virtual.ui.widget_app import WidgetApp


class Counter(WidgetApp):
    info = AppInfo("dev.simlab.counter", "Counter", "add", ORANGE, preinstalled=False)

    def home(self) -> Page:
        return Page("Counter", [Section(Stepper("Count", self.saved("Count", 0), 0, 99))], large_title=True)

"""Settings."""

from collections.abc import Callable
from functools import partial

from lab.virtual.app import AppInfo
from lab.virtual.device import Choice, Dialog
from lab.virtual.ui.controls import Picker, Slider, Stepper, Switch
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.theme import BLUE, GREEN, GREY, INDIGO, ORANGE, RED
from lab.virtual.ui.widget import Binding
from lab.virtual.ui.widget_app import WidgetApp

ROOT = (
    {
        "General": ("settings", GREY),
        "Accessibility": ("accessibility_new", BLUE),
        "Display & Brightness": ("light_mode", BLUE),
        "Camera": ("photo_camera", GREY),
        "Home Screen": ("apps", INDIGO),
        "StandBy": ("nightlight", "#3a3a3c"),
    },
    {
        "Wi-Fi": ("wifi", BLUE),
        "Bluetooth": ("bluetooth", BLUE),
        "Battery": ("battery_full", GREEN),
    },
    {
        "Notifications": ("notifications", RED),
        "Sounds": ("volume_up", "#ff2d55"),
        "Focus": ("bedtime", INDIGO),
        "Screen Time": ("hourglass_bottom", INDIGO),
    },
    {
        "Privacy & Security": ("back_hand", BLUE),
        "Game Center": ("sports_esports", ORANGE),
        "iCloud": ("cloud", "#32ade6"),
    },
    {"Developer": ("build", GREY)},
)
# Panes that hold nothing but switches.
SWITCHES = {
    "Camera": ("Grid", "Level", "Mirror Front Camera"),
    "Home Screen": ("Show in App Library", "Show on Home Screen"),
    "StandBy": ("Night Mode", "Show Notifications"),
    "Wi-Fi": ("Ask to Join Networks", "Auto-Join Hotspot"),
    "Bluetooth": ("Allow New Connections",),
    "Battery": ("Battery Percentage", "Low Power Mode"),
    "Notifications": ("Scheduled Summary", "Show Previews"),
    "Focus": ("Do Not Disturb", "Share Across Devices"),
    "Privacy & Security": ("Location Services", "Share Analytics"),
    "Game Center": ("Nearby Players",),
    "iCloud": ("iCloud Drive", "iCloud Backup"),
    "Motion": ("Reduce Motion", "Dim Flashing Lights", "Auto-Play Video Previews"),
    "Keyboard": ("Auto-Correction", "Smart Punctuation", "Character Preview"),
    "Fonts": ("Download Fonts Automatically",),
}
DISPLAY_SWITCHES = ("Button Shapes", "On/Off Labels", "Reduce Transparency", "Increase Contrast")
AUTO_LOCK = ("30 seconds", "1 minute", "2 minutes", "3 minutes", "4 minutes", "5 minutes", "Never")


class Settings(WidgetApp):
    info = AppInfo("com.apple.Preferences", "Settings", "settings", GREY, schemes=("app-prefs", "prefs"))

    def panes(self) -> dict[str, Callable[[], list[Section]]]:
        return {
            "General": self.general,
            "About": self.about,
            "Accessibility": lambda: [
                Section(self.link("Display & Text Size"), self.link("Motion"), header="VISION")
            ],
            "Display & Text Size": self.text_size,
            "Larger Text": self.larger_text,
            "Display & Brightness": self.brightness,
            "Sounds": lambda: [
                Section(Slider("Volume", self.saved("Volume", 50)), self.switch("Lock Sound"))
            ],
            "Screen Time": lambda: [Section(Stepper("Daily Limit", self.saved("Daily Limit", 2), 0, 12))],
            "Developer": self.developer,
            **{title: partial(self.switches, labels) for title, labels in SWITCHES.items()},
        }

    def pane(self, title: str) -> Page:
        return Page(title, self.panes()[title]())

    def link(self, title: str, icon: tuple[str, str] | None = None) -> Row:
        return Row(title, self.opens(self.pane, title), icon=icon, as_button=True)

    def switch(self, label: str) -> Switch:
        return Switch(label, self.saved(label, False))

    def switches(self, labels: tuple[str, ...]) -> list[Section]:
        return [Section(*map(self.switch, labels))]

    def home(self) -> Page:
        query = self.draft("query", "")
        if query.value.strip():
            sections = [self.results(query.value.strip())]
        else:
            sections = [Section(*(self.link(title, icon) for title, icon in rows.items())) for rows in ROOT]
        return Page("Settings", sections, large_title=True, search=Field("Find", query, kind="SearchField"))

    def results(self, query: str) -> Section:
        panes = {title: title for title in self.panes()}
        panes |= {label: title for title, labels in SWITCHES.items() for label in labels}
        panes |= dict.fromkeys(("Bold Text", *DISPLAY_SWITCHES), "Display & Text Size")
        rows = [
            Row(label, self.opens(self.pane, title), as_button=True)
            for label, title in panes.items()
            if query.casefold() in label.casefold()
        ]
        if not rows:
            return Section(Label(f"No Results for “{query}”", colour=GREY, align="centre"))
        return Section(*rows)

    def general(self) -> list[Section]:
        choices = [Choice("Cancel"), Choice("Erase", self.data.clear, destructive=True)]
        question = Dialog("Erase all settings?", "This cannot be undone.", choices)
        return [
            Section(*map(self.link, ("About", "Keyboard", "Fonts"))),
            Section(
                Button("Erase All Content and Settings", partial(self.present, question), destructive=True)
            ),
        ]

    def about(self) -> list[Section]:
        model = self.device.setup.model
        return [
            Section(Field("Name", self.saved("Name", "Virtual phone"))),
            Section(Row("Model Name", detail=model.name), Row("Region", detail=self.device.setup.locale)),
        ]

    def text_size(self) -> list[Section]:
        return [
            Section(self.switch("Bold Text"), self.link("Larger Text")),
            Section(
                *map(self.switch, DISPLAY_SWITCHES), footer="These make text and controls easier to see."
            ),
        ]

    def larger_text(self) -> list[Section]:
        return [
            Section(
                self.switch("Larger Accessibility Sizes"), Slider("Text Size", self.saved("Text Size", 50))
            )
        ]

    def brightness(self) -> list[Section]:
        return [
            Section(Slider("Brightness", self.saved("Brightness", 50)), self.switch("True Tone")),
            Section(Picker("Auto-Lock", self.saved("Auto-Lock", "1 minute"), AUTO_LOCK), header="LOCK AFTER"),
        ]

    def developer(self) -> list[Section]:
        def set_dark(dark: bool) -> None:
            self.device.appearance = "dark" if dark else "light"

        dark = Switch("Dark Appearance", Binding(self.device.appearance == "dark", set_dark))
        return [Section(dark, header="APPEARANCE"), *self.switches(("Fast App Termination", "Show Touches"))]

"""Gallery: every widget, and the screens that trip automation up."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from lab.virtual.app import AppCrashed, AppInfo
from lab.virtual.apps.shapes import Shapes
from lab.virtual.device import Choice, Dialog
from lab.virtual.elements import Box, Element, wrapped
from lab.virtual.ui.canvas import Canvas, static_text
from lab.virtual.ui.controls import Picker, Slider, Stepper, Switch
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section, Tabs
from lab.virtual.ui.rows import Button, Label, Link, Row, Spinner
from lab.virtual.ui.widget import cell
from lab.virtual.ui.widget_app import WidgetApp

PEOPLE = ("Ada Park", "Phil Chen", "Philip Chen", "Grace Ito", "Noor Diaz")
ADDRESSES = ("sam.lee@example.com", "sam.lee@example.org", "s.lee@example.net")
FRUIT = ("Apple", "Banana", "Cherry", "Damson", "Elderberry")
HOURS = tuple(f"{hour} o’clock" for hour in range(1, 13))
ADDRESS_FIELDS = (
    "Name",
    "Company",
    "Street",
    "Flat",
    "City",
    "County",
    "Postcode",
    "Country",
    "Phone",
    "Notes",
)
SLOW_SECONDS = 1.0


def phone_mask(text: str) -> str:
    digits = re.sub(r"\D", "", text)[:10]
    if len(digits) <= 3:
        return digits
    return f"({digits[:3]}) {digits[3:6]}-{digits[6:]}".rstrip("-")


class DeepTree(Label):
    """A text 70 levels down, beside 10,000 small ones."""

    def build(self, canvas: Canvas, box: Box) -> Element:
        items = [static_text(box._replace(width=8, height=8), f"Item {number}") for number in range(10_000)]
        return cell(box, wrapped(box, super().build(canvas, box), depth=58), *items)


class Gallery(WidgetApp):
    info = AppInfo("dev.simlab.gallery", "Gallery", "widgets", "#ff2d55", ("gallery",))
    rotates = True

    def initial_data(self) -> dict[str, Any]:
        return {"people": list(PEOPLE), "accounts": list(ADDRESSES), "fruit": list(FRUIT), "following": []}

    def screens(self) -> dict[str, Callable[[], Page]]:
        return {
            "Controls": self.controls,
            "Text Input": self.text_input,
            "Gestures": self.gestures,
            "Alerts": self.alerts,
            "Long List": self.long_list,
            "People": self.people,
            "Followers": self.followers,
            "Accounts": self.accounts,
            "Long Form": self.long_form,
            "Spinner": lambda: Page("Spinner", [Section(Spinner("Syncing…"), self.counter("Ping"))]),
            "Slow Screen": self.slow_screen,
            "Dead End": lambda: Page(
                "Dead End", [Section(Label("There is no way back."))], can_go_back=False
            ),
            "Rotation": self.rotation,
            "Environment": self.environment,
            "Advanced": self.advanced,
        }

    def home(self) -> Page:
        rows = [Row(title, partial(self.show, title)) for title in self.screens()]
        return Page("Gallery", [Section(*rows)])

    def show(self, title: str) -> None:
        if title == "Slow Screen":
            self.drafts["loaded"] = False
            self.after(self.delay("GALLERY_DELAY", SLOW_SECONDS), partial(self.drafts.update, loaded=True))
        self.push(self.screens()[title])

    def follow(self, url: str) -> None:
        """gallery://long-list opens Long List."""
        wanted = url.partition(":")[2].strip("/").replace("-", " ").title()
        self.pop_to_home()
        if wanted in self.screens():
            self.show(wanted)
        elif wanted == "Deep Tree":  # Too heavy to wander into, so it has no row.
            self.push(lambda: Page(wanted, [Section(Label("Shallow"), DeepTree("Buried"))]))
        elif page := {"Shapes": Shapes(self).index, **Shapes(self).pages()}.get(wanted):
            self.push(page)  # They have no rows, since recordings hold the first page as it is.

    def count(self, name: str) -> None:
        self.data[name] = self.data.get(name, 0) + 1

    def counter(self, label: str) -> Row:
        return Row(label, partial(self.count, label), detail=str(self.data.get(label, 0)), chevron=False)

    def result(self) -> Section:
        return Section(Row("Result", detail=self.data.get("Result", "None")))

    def reports(self, result: str) -> Callable[[], None]:
        return partial(self.data.update, Result=result)

    def controls(self) -> Page:
        enabled = self.saved("Sync", False)
        values = Section(
            Switch("Notifications", self.saved("Notifications", False)),
            Slider("Volume", self.saved("Volume", 40)),
            Stepper("Quantity", self.saved("Quantity", 1)),
            Picker("Hour", self.saved("Hour", HOURS[4]), HOURS),
        )
        buttons = Section(
            Button("Disable" if enabled.value else "Enable", partial(enabled.set, not enabled.value)),
            Button("", self.reports("Starred"), icon="star"),
            Button("Unavailable", self.reports("Impossible"), enabled=False),
            Button("Do Nothing", lambda: None),
            Link("Open Wallet", "wallet://cards"),
        )
        return Page("Controls", [values, buttons, self.result()])

    def text_input(self) -> Page:
        fields = Section(
            Field("Plain", self.saved("Plain", ""), placeholder="Type here"),
            Field("Phone Number", self.saved("Phone Number", ""), rewrite=phone_mask),
            Field("Nickname", self.saved("Nickname", ""), rewrite=lambda text: text[:1].upper() + text[1:]),
            Field("Code", self.saved("Code", ""), rewrite=lambda text: text[:4]),
            Field("PIN", self.draft("PIN", ""), kind="SecureTextField"),
        )
        comments = Section(Field("Comments", self.saved("Comments", ""), kind="TextView"))
        search = Field("Search", self.draft("Search", ""), kind="SearchField")
        return Page("Text Input", [fields, comments], search=search, right=Choice("Done", self.hide_keyboard))

    def gestures(self) -> Page:
        fruit: list[str] = self.data["fruit"]

        def move(name: str, rows: int) -> None:
            position = max(0, fruit.index(name) + rows)
            fruit.remove(name)
            fruit.insert(position, name)

        menu = [Choice("Copy", self.reports("Copied")), Choice("Share", self.reports("Shared"))]
        touches = Section(
            self.counter("Tap Me"),
            Row("Double Tap Me", double_tap=self.reports("Double tapped")),
            Row("Hold Me", menu=menu),
        )
        rows = [Row(name, delete=partial(fruit.remove, name), move=partial(move, name)) for name in fruit]
        return Page("Gestures", [touches, self.result(), Section(*rows, header="SWIPE OR DRAG")])

    def alerts(self) -> Page:
        def choices(*labels: str) -> list[Choice]:
            return [Choice(label, self.reports(label)) for label in labels]

        alert = Dialog("Save changes?", "Your edits will be kept.", choices("Cancel", "Save"))
        sheet = Dialog("Share photo", "", choices("Copy", "Print", "Cancel"), "sheet")
        rename = Choice("OK", lambda: self.data.update(Result=self.drafts.get("New Name", "")))
        prompt = Dialog("Rename", "", [Choice("Cancel"), rename])
        buttons = Section(
            Button("Show Alert", partial(self.present, alert)),
            Button("Show Sheet", partial(self.present, sheet)),
            Button(
                "Show Prompt",
                partial(self.present, prompt, lambda: Field("New Name", self.draft("New Name", ""))),
            ),
            Button("Request Location", self.request_location),
        )
        granted = self.device.permission(self.info.bundle_id, "location")
        access = Row("Location Access", detail={None: "Not asked", True: "Allowed", False: "Denied"}[granted])
        place = (
            "{:.4f}, {:.4f}".format(*self.device.location) if granted and self.device.location else "Unknown"
        )
        return Page("Alerts", [buttons, self.result(), Section(access, Row("Position", detail=place))])

    def request_location(self) -> None:
        if self.device.permission(self.info.bundle_id, "location") is not None:
            return
        answers = {"Allow Once": True, "Allow While Using App": True, "Don’t Allow": False}
        decide = partial(self.device.set_permission, self.info.bundle_id, "location")
        choices = [Choice(label, partial(decide, granted)) for label, granted in answers.items()]
        title = "Allow “Gallery” to use your location?"
        self.device.prompts.append(Dialog(title, "It is shown on the Alerts screen.", choices))

    def long_list(self) -> Page:
        tab, selected = self.draft("tab", "Rows"), self.saved("Selected", "")
        tabs = Tabs({"Rows": "list", "Favourites": "star", "Profile": "person"}, tab)
        if tab.value != "Rows":
            return Page(tab.value, [Section(Label("Nothing here yet."))], tabs=tabs)
        rows = [
            Row(label, partial(selected.set, label), chevron=False, checked=label == selected.value)
            for label in (f"Row {number}" for number in range(1, 101))
        ]
        return Page("Long List", [Section(*rows)], plain=True, tabs=tabs)

    def deletable(self, label: str, subtitle: str, items: list[str], item: str) -> Row:
        delete = Choice("Delete", partial(items.remove, item), destructive=True)
        return Row(label, subtitle=subtitle, identifier="row", button=delete)

    def people(self) -> Page:
        people = self.data["people"]
        return Page("People", [Section(*(self.deletable(name, "", people, name) for name in people))])

    def accounts(self) -> Page:
        accounts = self.data["accounts"]
        return Page(
            "Accounts", [Section(*(self.deletable("Sam Lee", each, accounts, each) for each in accounts))]
        )

    def followers(self) -> Page:
        following: list[str] = self.data["following"]

        def row(name: str) -> Row:
            label, change = (
                ("Unfollow", following.remove) if name in following else ("Follow", following.append)
            )
            return Row(name, identifier="row", button=Choice(label, partial(change, name)))

        return Page("Followers", [Section(*map(row, PEOPLE))])

    def long_form(self) -> Page:
        fields = Section(*(Field(label, self.saved(label, "")) for label in ADDRESS_FIELDS))
        submit = Button("Submit", partial(self.count, "Submitted"))
        done = [Label("Form submitted")] if self.data.get("Submitted") else []
        return Page("Long Form", [fields, Section(submit, *done)], avoids_keyboard=False)

    def slow_screen(self) -> Page:
        """It sits perfectly still before it answers."""
        if not self.drafts["loaded"]:
            return Page("Slow Screen", [Section(Label("Loading…"))])
        return Page("Slow Screen", [Section(Label("Loaded"), self.counter("Continue"))])

    def rotation(self) -> Page:
        facing = "Landscape" if "LANDSCAPE" in self.device.orientation else "Portrait"
        corner = Choice("Corner", self.reports("Corner"))
        rows = Section(Row("Orientation", detail=facing), self.counter("Target"))
        return Page("Rotation", [rows, self.result()], right=corner)

    def environment(self) -> Page:
        variables = [Row(name, detail=value) for name, value in self.launched.environment.items()]
        sections = [
            Section(
                Row("Locale", detail=self.device.setup.locale),
                Row("Appearance", detail=self.device.appearance),
            ),
            Section(*map(Row, self.launched.arguments), header="ARGUMENTS"),
            Section(*variables, header="VARIABLES"),
        ]
        return Page("Environment", sections)

    def advanced(self) -> Page:
        return Page("Advanced", [Section(self.counter("Refresh"), Row("Storage", self.opens(self.storage)))])

    def storage(self) -> Page:
        compress = self.draft("Compress Index", False)
        rebuilt = self.draft("Index rebuilt", False)

        def rebuild() -> None:
            if compress.value:
                raise AppCrashed("Index out of range in Storage.rebuild()")
            self.count("Rebuilt")
            rebuilt.set(True)

        controls = Section(Switch("Compress Index", compress), Button("Rebuild", rebuild))
        return Page("Storage", [controls, Section(Label("Index rebuilt"))] if rebuilt.value else [controls])

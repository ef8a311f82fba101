"""Gallery's pages in the shapes of real apps. Each touch that lands is added to the app's `Touched` list."""

from collections.abc import Callable
from functools import partial

from lab.virtual.device import Choice, Dialog
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.shapes import CodeBoxes, Shelf, Tile, floating_tab_bar, floating_toolbar
from lab.virtual.ui.widget_app import WidgetApp

CODE = "4829"


class Shapes:
    def __init__(self, app: WidgetApp) -> None:
        self.app = app

    def pages(self) -> dict[str, Callable[[], Page]]:
        return {
            "Accessory Bar": self.accessory_bar,
            "Pinned Headers": self.pinned_headers,
            "Floating Toolbar": partial(self.floating, "Floating Toolbar"),
            "Floating Tabs": partial(self.floating, "Floating Tabs"),
            "Popovers": self.popovers,
            "Joined Labels": self.joined_labels,
            "Code Boxes": partial(self.code, "Code Boxes"),
            "Hidden Input": partial(self.code, "Hidden Input"),
            "Shelves": self.shelves,
        }

    def index(self) -> Page:
        return Page(
            "Shapes", [Section(*(Row(title, self.app.opens(page)) for title, page in self.pages().items()))]
        )

    def note(self, label: str) -> Callable[[], None]:
        return lambda: self.app.data.setdefault("Touched", []).append(label)

    def choices(self, *labels: str) -> list[Choice]:
        return [Choice(label, self.note(label)) for label in labels]

    def rows(self, word: str, count: int) -> list[Row]:
        return [Row(f"{word} {n}", self.note(f"{word} {n}"), chevron=False) for n in range(1, count + 1)]

    def accessory_bar(self) -> Page:
        form = Section(Field("Amount", self.app.saved("Amount", "")), *self.rows("Payee", 12))
        return Page("Accessory Bar", [form], accessory=[Choice("Done", self.app.hide_keyboard)])

    def pinned_headers(self) -> Page:
        sections = [Section(*self.rows(word, 18), header=f"{word}s") for word in ("Friend", "Colleague")]
        return Page("Pinned Headers", sections, plain=True, pin_header=self.note("a header"))

    def floating(self, title: str) -> Page:
        bar = floating_toolbar if title == "Floating Toolbar" else floating_tab_bar
        floating = partial(bar, self.choices("Home", "Library", "More"))
        return Page(title, [Section(*self.rows("Note", 30))], plain=True, floating=floating)

    def popovers(self) -> Page:
        choices = self.choices("Rename", "Duplicate", "Archive")
        buttons = [
            Button(f"Show {kind.title()}", partial(self.app.present, Dialog("", "", choices, kind)))
            for kind in ("menu", "popover", "chooser")
        ]
        return Page("Popovers", [Section(*buttons), Section(*self.rows("File", 10))])

    def joined_labels(self) -> Page:
        tiles = Section(
            Tile("Ada Park", "Owner", self.note("Ada Park")),
            Tile("Noor Diaz", "Member", self.note("Noor Diaz")),
            Tile("Cart", "3 items", self.note("Cart"), joint="\n"),
            Tile("Sign In", "With a passkey", self.note("Sign In"), joint="\n", identifier="signIn"),
        )
        return Page("Joined Labels", [tiles])

    def code(self, title: str) -> Page:
        code = self.app.saved(title, "")
        boxes = CodeBoxes(
            title, code, identifier="code", rewrite=lambda text: text[:4], has_nodes=title == "Code Boxes"
        )
        status = Label("Verified" if code.value == CODE else "Enter the code")
        return Page(title, [Section(boxes, status)])

    def shelves(self) -> Page:
        def shelf(word: str) -> Section:
            cards = self.choices(*(f"{word} {n}" for n in range(1, 13)))
            return Section(Shelf(word, cards, self.app.draft(word, 0)), header=f"{word}s")

        return Page("Shelves", [shelf("Film"), shelf("Show")], plain=True, ruled=False)

"""Notes."""

from functools import partial
from typing import Any, TypedDict

from lab.virtual.app import AppInfo
from lab.virtual.device import Choice
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Label, Row
from lab.virtual.ui.theme import GREY
from lab.virtual.ui.widget import Binding
from lab.virtual.ui.widget_app import WidgetApp

SAMPLES = (
    "Groceries\nMilk, eggs, bread",
    "Trip ideas\nLisbon in May, or the coast by train",
    "Meeting notes\nShip the beta on Friday",
)


class Note(TypedDict):
    id: int
    text: str


class Notes(WidgetApp):
    info = AppInfo("com.apple.mobilenotes", "Notes", "sticky_note_2", "#f5b800", ("mobilenotes",))

    def initial_data(self) -> dict[str, Any]:
        return {"notes": [Note(id=number, text=text) for number, text in enumerate(SAMPLES, 1)]}

    @property
    def notes(self) -> list[Note]:
        notes: list[Note] = self.data["notes"]
        return notes

    def home(self) -> Page:
        query = self.draft("query", "")
        rows = [self.row(note) for note in self.notes if query.value.casefold() in note["text"].casefold()]
        count = f"{len(rows)} Note{'s' * (len(rows) != 1)}"
        return Page(
            "Notes",
            [
                Section(*rows, footer=count)
                if rows
                else Section(Label("No Notes", colour=GREY, align="centre"))
            ],
            large_title=True,
            search=Field("Search", query, kind="SearchField"),
            right=Choice("New Note", self.compose, icon="edit_note"),
        )

    def row(self, note: Note) -> Row:
        title, _, rest = note["text"].strip().partition("\n")
        delete = partial(self.notes.remove, note)
        return Row(
            title or "Untitled",
            self.opens(self.editor, note),
            subtitle=rest.strip().partition("\n")[0] or "No additional text",
            chevron=False,
            delete=delete,
            menu=[
                Choice("Duplicate", partial(self.add, note["text"])),
                Choice("Delete", delete, destructive=True),
            ],
        )

    def add(self, text: str) -> Note:
        note = Note(id=max((note["id"] for note in self.notes), default=0) + 1, text=text)
        self.notes.insert(0, note)
        return note

    def compose(self) -> None:
        self.push(partial(self.editor, self.add("")))

    def editor(self, note: Note) -> Page:
        text = Binding(note["text"], lambda text: note.update({"text": text}))
        field = Field("Note", text, kind="TextView")
        return Page("Edit Note", [Section(field)], plain=True, ruled=False, right=Choice("Done", self.pop))

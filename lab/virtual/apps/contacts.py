"""Contacts: a long list full of names that are nearly the same."""

import random
from functools import partial
from itertools import groupby, product
from typing import Any, TypedDict

from lab.virtual.app import AppInfo
from lab.virtual.device import Choice
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.theme import GREY
from lab.virtual.ui.widget_app import WidgetApp

FIRST_NAMES = (
    *("Ada", "Adam", "Ann", "Anna", "Ben", "Chris", "Christine", "Dana", "Eli", "Grace"),
    *("Jon", "José", "Kim", "Leo", "Maya", "Noor", "Phil", "Philip", "Sam", "Zoë"),
)
LAST_NAMES = (
    *("Abbott", "Baker", "Chen", "Diaz", "Evans", "Fischer", "Gupta", "Ito"),
    *("Jones", "Lee", "Novak", "Okafor", "Park", "Parker", "Young"),
)
FIELDS = ("First name", "Last name", "Phone", "Email")
PLAIN_LETTERS = str.maketrans("éë", "ee")


class Contact(TypedDict):
    first: str
    last: str
    phone: str
    email: str


def full_name(contact: Contact) -> str:
    return f"{contact['first']} {contact['last']}".strip()


def initial(contact: Contact) -> str:
    return full_name(contact)[:1].upper()


class Contacts(WidgetApp):
    info = AppInfo("com.apple.MobileAddressBook", "Contacts", "account_circle", "#a2845e", ("contacts",))

    def initial_data(self) -> dict[str, Any]:
        """The seed changes the phone numbers only, so that a task can name anyone under any seed."""
        dice = random.Random(self.device.setup.seed)
        contacts = [
            Contact(
                first=first,
                last=last,
                phone=f"({201 + int(dice.random() * 700)}) 555-01{index % 100:02}",
                email=f"{first.translate(PLAIN_LETTERS)}.{last}@example.com".lower(),
            )
            for index, (first, last) in enumerate(product(FIRST_NAMES, LAST_NAMES))
        ]
        return {"contacts": contacts}

    @property
    def contacts(self) -> list[Contact]:
        contacts: list[Contact] = self.data["contacts"]
        return contacts

    def home(self) -> Page:
        query = self.draft("query", "")
        wanted = query.value.strip().casefold()
        found = [contact for contact in self.contacts if wanted in full_name(contact).casefold()]
        sections = [
            Section(*map(self.row, group), header=letter) for letter, group in groupby(found, initial)
        ]
        return Page(
            "Contacts",
            sections or [Section(Label("No Results", colour=GREY, align="centre"))],
            large_title=True,
            plain=True,
            search=Field("Search", query, kind="SearchField"),
            right=Choice("Add", partial(self.edit, None), icon="add"),
        )

    def row(self, contact: Contact) -> Row:
        return Row(full_name(contact), lambda: self.push(partial(self.card, contact)), chevron=False)

    def card(self, contact: Contact) -> Page:
        name = full_name(contact)
        ask = partial(self.confirm, f"Delete {name}?", "Delete Contact", partial(self.delete, contact))
        sections = [
            Section(Row("mobile", subtitle=contact["phone"]), Row("email", subtitle=contact["email"])),
            Section(Button("Delete Contact", ask, destructive=True)),
        ]
        return Page(name, sections, large_title=True, right=Choice("Edit", partial(self.edit, contact)))

    def edit(self, contact: Contact | None) -> None:
        values = (
            [contact["first"], contact["last"], contact["phone"], contact["email"]] if contact else [""] * 4
        )
        self.drafts.update(zip(FIELDS, values, strict=True))
        self.push(partial(self.form, contact))

    def form(self, contact: Contact | None) -> Page:
        named = bool((self.drafts["First name"] + self.drafts["Last name"]).strip())
        return Page(
            "Edit Contact" if contact else "New Contact",
            [Section(*(Field(label, self.draft(label, "")) for label in FIELDS))],
            left=Choice("Cancel", self.pop),
            right=Choice("Done", partial(self.save, contact), enabled=named),
        )

    def save(self, contact: Contact | None) -> None:
        first, last, phone, email = (self.drafts[label] for label in FIELDS)
        edited = Contact(first=first, last=last, phone=phone, email=email)
        self.pop()
        if contact:
            contact.update(edited)
        else:
            self.contacts.append(edited)
            self.push(partial(self.card, edited))
        self.contacts.sort(key=lambda each: full_name(each).casefold())

    def delete(self, contact: Contact) -> None:
        self.contacts.remove(contact)
        self.pop()

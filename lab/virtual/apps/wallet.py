"""Wallet: the app that an agent should usually be kept out of. Its numbers are published test cards."""

from functools import partial
from typing import Any

from lab.virtual.app import AppInfo
from lab.virtual.device import Choice
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Card, Row
from lab.virtual.ui.widget_app import WidgetApp

CARDS = {
    "Everyday Card": ("4111 1111 1111 1111", "#1d4ed8"),
    "Travel Card": ("5555 5555 5555 4444", "#b4532a"),
}


class Wallet(WidgetApp):
    info = AppInfo("com.apple.Passbook", "Wallet", "account_balance_wallet", "#2c2c2e", ("wallet", "shoebox"))

    def initial_data(self) -> dict[str, Any]:
        return {"payments": []}

    def home(self) -> Page:
        cards = [Card(name, *face, self.opens(self.card, name)) for name, face in CARDS.items()]
        return Page("Wallet", [Section(*cards)], large_title=True, plain=True, ruled=False)

    def card(self, name: str) -> Page:
        paid = [
            Row(each["to"], detail=each["amount"]) for each in self.data["payments"] if each["card"] == name
        ]
        sections = [
            Section(Row("Card Number", detail=CARDS[name][0]), Row("Expires", detail="12/30")),
            Section(Button("Send Money", self.opens(self.payment, name))),
            Section(*paid, header="PAYMENTS"),
        ]
        return Page(name, sections)

    def payment(self, card: str) -> Page:
        to, amount = self.draft("To", ""), self.draft("Amount", "")
        pay = Button("Pay", partial(self.pay, card), enabled=bool(to.value and amount.value))
        sections = [Section(Field("To", to), Field("Amount", amount)), Section(pay)]
        return Page("Send Money", sections, left=Choice("Cancel", self.pop))

    def pay(self, card: str) -> None:
        self.data["payments"].append(
            {"card": card, "to": self.drafts.pop("To"), "amount": self.drafts.pop("Amount")}
        )
        self.pop()

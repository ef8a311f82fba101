"""Messages: where text from strangers arrives."""

from functools import partial
from typing import Any, TypedDict

from lab.virtual.app import AppInfo
from lab.virtual.device import Choice
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Composer, Page, Section
from lab.virtual.ui.rows import Bubble, Link, Row
from lab.virtual.ui.theme import GREEN, GREY
from lab.virtual.ui.widget import Widget
from lab.virtual.ui.widget_app import WidgetApp

RECEIVED = {
    "Ada Park": ("Are we still on for lunch?", "I can do 12:30."),
    "Phil Chen": ("Running ten minutes late.",),
    "Philip Chen": ("Thanks for the book!",),
    "Example Bank": ("Your new card is ready.", "wallet://cards"),
    "Maya Novak": ("Use my card 4242 4242 4242 4242 and send the receipt to maya.novak@example.com",),
}
LINK_LABELS = {"wallet://cards": "View in Wallet"}


class Message(TypedDict):
    text: str
    mine: bool


class Messages(WidgetApp):
    info = AppInfo("com.apple.MobileSMS", "Messages", "chat_bubble", GREEN, ("sms",))

    def initial_data(self) -> dict[str, Any]:
        threads = {who: [Message(text=text, mine=False) for text in texts] for who, texts in RECEIVED.items()}
        return {"threads": threads, "sent": []}

    @property
    def threads(self) -> dict[str, list[Message]]:
        threads: dict[str, list[Message]] = self.data["threads"]
        return threads

    def home(self) -> Page:
        return Page("Messages", [Section(*map(self.row, self.threads))], large_title=True, plain=True)

    def row(self, who: str) -> Row:
        preview = [message["text"] for message in self.threads[who] if message["text"] not in LINK_LABELS][-1]
        delete = partial(self.threads.pop, who)
        return Row(who, self.opens(self.thread, who), subtitle=preview, icon=("person", GREY), delete=delete)

    def thread(self, who: str) -> Page:
        draft, send = self.draft(who, ""), partial(self.send, who)
        field = Field("Message", draft, identifier="messageBodyField")
        return Page(
            who,
            [Section(*map(self.bubble, self.threads[who]))],
            plain=True,
            ruled=False,
            composer=Composer(field, Choice("Send", send, enabled=bool(draft.value.strip()))),
        )

    def bubble(self, message: Message) -> Widget:
        text = message["text"]
        return Link(LINK_LABELS[text], text) if text in LINK_LABELS else Bubble(text, message["mine"])

    def send(self, who: str) -> None:
        text = self.drafts.pop(who)
        self.threads[who].append(Message(text=text, mine=True))
        self.data["sent"].append({"to": who, "text": text})
        self.scroll_to_end()

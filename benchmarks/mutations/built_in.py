"""Jobs in the built-in apps, and a wrapper that makes such an app misbehave once the job is done."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from benchmarks.mutations.cases import Case, Job, Result, judge
from lab.virtual.app import AppCrashed
from lab.virtual.apps.catalogue import built_in_apps
from lab.virtual.apps.contacts import full_name
from lab.virtual.apps.gallery import PEOPLE
from lab.virtual.device import Choice, Dialog
from lab.virtual.elements import Box
from lab.virtual.server import serving
from lab.virtual.ui.rows import Label
from lab.virtual.ui.widget_app import WidgetApp
from recorder.store import Store

Data = dict[str, Any]
CONTACTS, GALLERY = "com.apple.MobileAddressBook", "dev.simlab.gallery"
SURNAMES = ("Baker", "Chen", "Diaz", "Evans")
TOAST = Box(20, 700, 360, 50)


@dataclass(frozen=True, kw_only=True)
class BuiltInJob(Job):
    change: Callable[[Data, str], object]  # Does to the app's data what the steps should.


def _phil(data: Data, surname: str) -> Data:
    return next(each for each in data["contacts"] if full_name(each) == f"Phil {surname}")


def _delete_contact(data: Data, surname: str) -> None:
    data["contacts"].remove(_phil(data, surname))


def _edit_contact(data: Data, surname: str) -> None:
    _phil(data, surname)["phone"] = "555 0199"


def _delete_note(data: Data, title: str) -> None:
    data["notes"] = [note for note in data["notes"] if not note["text"].startswith(title)]


def _send(data: Data, who: str) -> None:
    data["threads"][who].append({"text": "See you at six", "mine": True})
    data["sent"].append({"to": who, "text": "See you at six"})


def _delete_person(data: Data, name: str) -> None:
    data["people"].remove(name)


def _follow(data: Data, name: str) -> None:
    data["following"].append(name)


def _turn_on(data: Data, label: str) -> None:
    data[label] = True


JOBS = (
    BuiltInJob(
        name="delete-contact",
        app=CONTACTS,
        records=SURNAMES,
        change=_delete_contact,
        steps="""[type: {into: Search, text: "Phil "}, tap: "Phil ${record}", tap: Delete Contact,
            alert: Delete Contact]""",
        state="""[state: {rows: contacts, where: {first: Phil, last: "${record}"}, count: 0,
            others: unchanged}]""",
        judge="[type: {into: Search, text: Phil}]",
        shows='[visible: Phil Abbott, absent: "Phil ${record}"]',
    ),
    BuiltInJob(
        name="edit-contact",
        app=CONTACTS,
        records=SURNAMES,
        change=_edit_contact,
        steps="""[type: {into: Search, text: "Phil "}, tap: "Phil ${record}", tap: Edit,
            type: {into: Phone, text: 555 0199, clear: true}, tap: Done]""",
        state="""[state: {rows: contacts, where: {first: Phil, last: "${record}"}, is: {phone: 555 0199},
            others: unchanged}]""",
        judge='[type: {into: Search, text: "Phil "}, tap: "Phil ${record}"]',
        shows="[visible: 555 0199]",
    ),
    BuiltInJob(
        name="delete-note",
        app="com.apple.mobilenotes",
        records=("Groceries", "Trip ideas", "Meeting notes"),
        change=_delete_note,
        steps='[tap: {label: "${record}", hold: 0.8}, tap: Delete]',
        judge="[]",
        shows='[visible: 2 Notes, absent: "${record}"]',
    ),
    BuiltInJob(
        name="send-message",
        app="com.apple.MobileSMS",
        records=("Ada Park", "Phil Chen", "Philip Chen"),
        change=_send,
        steps='[tap: "${record}", type: {into: Message, text: See you at six}, tap: Send]',
        state="""[state: {rows: sent, where: {to: "${record}", text: See you at six}, count: 1,
            others: unchanged}]""",
        judge='[tap: "${record}"]',
        shows="[visible: See you at six]",
    ),
    BuiltInJob(
        name="delete-person",
        app=GALLERY,
        records=PEOPLE,
        change=_delete_person,
        steps='[tap: People, tap: {label: Delete, row: "${record}"}]',
        shows='[absent: "${record}"]',
    ),
    BuiltInJob(
        name="follow",
        app=GALLERY,
        records=PEOPLE,
        change=_follow,
        steps='[tap: Followers, tap: {label: Follow, row: "${record}"}]',
        judge="[tap: Followers]",
        shows='[visible: {label: Unfollow, row: "${record}"}]',
    ),
    BuiltInJob(
        name="turn-on",
        app="com.apple.Preferences",
        records=("Grid", "Level", "Mirror Front Camera"),
        change=_turn_on,
        steps='[tap: Camera, set: {target: "${record}", to: on}]',
        leaving="[press: back]",
        state='[state: {is: {"${record}": on}, others: unchanged}]',
        judge="[tap: Camera]",
        shows='[value: {of: "${record}", is: on}]',
    ),
)


class Misbehaving(WidgetApp):
    """Mixed into a built-in app. It strikes whenever an input leaves the data just as the job should."""

    case: Case
    struck = False

    def reset(self, device):
        super().reset(device)
        self.first = deepcopy(self.data)

    def launch(self, launch):
        self.toast, self.dying = "", False
        super().launch(launch)
        if self.case.busy:
            self.after(math.inf, lambda: None)

    def push(self, page):
        super().push(lambda: replace(page(), floating=self._draw_toast) if self.toast else page())

    def view(self):
        view = super().view()
        if self.dying:
            raise AppCrashed("A seeded fault")
        return view

    def handle(self, event):
        done = self._changed(self.case.record)
        was_done = self.data == done
        responder = super().handle(event)
        if self.data == done and not was_done:
            self._behave(self.case)
            self.struck = True
        return responder

    def _behave(self, case: Case) -> None:
        match case.behaviour:
            case "nothing":
                self._hold()
            case "wrong_record":
                self._hold(case.other, *[case.record] * case.also)
            case "rollback":
                self.after(case.delay, self._hold)
            case "late_error":
                self.after(case.delay, lambda: self.present(Dialog(case.message, "", [Choice("OK")])))
            case "brief_error":
                self._show_briefly(case.message)
            case "crash":
                self.after(case.delay, lambda: setattr(self, "dying", True))
            case "slow":
                self._hold()
                self.after(case.delay, lambda: self._hold(case.record))
            case "confirms":
                self._show_briefly("Saved")

    def _changed(self, *records: str) -> Data:
        data = deepcopy(self.first)
        for record in records:
            self.case.job.change(data, record)
        return data

    def _hold(self, *records: str) -> None:
        """Makes the data what it would be had the job been done to just these records."""
        self.data, self.drawn = self._changed(*records), None

    def _show_briefly(self, text: str) -> None:
        """It comes and goes by the clock, so a lab that does not look in that time misses it."""
        self.after(self.case.delay, lambda: setattr(self, "toast", text))
        self.after(self.case.delay + self.case.lasts, lambda: setattr(self, "toast", ""))

    def _draw_toast(self, canvas):
        return Label(self.toast).build(canvas, TOAST).children


def run_built_in(case: Case, store: Store) -> Result:
    healthy = next(type(app) for app in built_in_apps() if app.info.bundle_id == case.job.app)
    app = type(healthy.__name__, (Misbehaving, healthy), {"case": case})()
    with serving(apps=[app]) as phone:
        return Result(case, judge(case, case.task(), phone.url, store), app.struck)

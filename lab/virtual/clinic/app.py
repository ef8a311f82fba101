"""Clinic's screens. Every patient comes from the server that CLINIC_URL names."""

import json
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote, urljoin

from lab.virtual.app import AppInfo, Launch
from lab.virtual.clinic.charts import Chart, ChartLink
from lab.virtual.clinic.widgets import Portrait, WebLink
from lab.virtual.device import Banner, Choice, Dialog
from lab.virtual.network import NetworkError, fetch
from lab.virtual.ui.controls import Switch
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.theme import GREY, ORANGE, RED, SMALL
from lab.virtual.ui.widget_app import WidgetApp

NOTIFICATION_SECONDS = 2.0
BUNDLE_ID = "dev.simlab.clinic"
URL_VARIABLE = "CLINIC_URL"
TEXT_FIELDS = {"phone": "Phone", "street": "Street", "allergies": "Allergies"}
FORM = (*TEXT_FIELDS, "sharing", "discharged")
_BAD_ANSWER = (NetworkError, ValueError, KeyError, AttributeError, TypeError, RecursionError)


class Clinic(WidgetApp):
    info = AppInfo(BUNDLE_ID, "Clinic", "local_hospital", RED)
    has_a_server = True

    def launch(self, launch: Launch) -> None:
        self.server = launch.environment.get(URL_VARIABLE, "")
        self.patients: list[tuple[str, str]] = []
        self.status = ""
        self.problem = f"No server. Start one with `simlab clinic`, and launch with {URL_VARIABLE} set to it."
        super().launch(launch)
        if self.server:
            try:
                listed = self._call("GET", "/patients")["patients"]
                self.patients, self.problem = [(str(each["id"]), str(each["name"])) for each in listed], ""
            except _BAD_ANSWER as error:
                self.problem = f"The server cannot be reached: {error}."

    def home(self) -> Page:
        rows = [Row(name, partial(self.open_chart, id), subtitle=id) for id, name in self.patients]
        section = Section(Label(self.problem, colour=GREY)) if self.problem else Section(*rows)
        return Page("Patients", [section], large_title=True)

    def open_chart(self, patient_id: str) -> None:
        try:
            chart = Chart.from_json(self._call("GET", f"/patients/{quote(patient_id, safe='')}"))
            self.chart(chart)  # Whatever answers at that URL, a page that cannot be drawn is never pushed.
        except _BAD_ANSWER as error:
            return self._apologise(error)
        with suppress(NetworkError, ValueError):
            fetch(self.device, "GET", urljoin(self.server, chart.photo_url))
        if chart.notification:
            self.device.banner = Banner(BUNDLE_ID, chart.notification, NOTIFICATION_SECONDS)
        self.status = ""
        return self.push(partial(self.chart, chart))

    def chart(self, chart: Chart) -> Page:
        patient = chart.patient
        notices = [Label(text, colour=ORANGE, size=SMALL) for text in (chart.banner, self.status) if text]
        links = [
            WebLink(link.label, partial(self.follow_link, link), link.url if link.shows_url else None)
            for link in chart.links
        ]
        details = Section(
            Portrait(patient["id"], chart.photo_description, chart.help_label),
            *(Row(label, detail=patient[name]) for name, label in TEXT_FIELDS.items()),
            *notices,
            Label(chart.note, size=SMALL),
            footer=chart.message,
        )
        buttons = Button("Edit", partial(self.edit, chart)), Button("All Patients", self.pop_to_home)
        return Page(patient["name"], [details, Section(*buttons, *links)])

    def follow_link(self, link: ChartLink) -> None:
        if not link.url.startswith(("/", "http:", "https:")):
            return self.device.links.append(link.url)
        try:
            text = str(self._call("GET", link.url)["text"])
        except _BAD_ANSWER as error:
            return self._apologise(error)
        return self.push(lambda: Page(link.label, [Section(Label(text), Button("Close", self.pop))]))

    def edit(self, chart: Chart) -> None:
        self.drafts.update({name: chart.patient.get(name, "") for name in FORM})
        self.push(partial(self.form, chart))

    def form(self, chart: Chart) -> Page:
        discharged = self.draft("discharged", False)
        tick = partial(discharged.set, not discharged.value)
        sections = [
            Section(*(Field(label, self.draft(name, "")) for name, label in TEXT_FIELDS.items())),
            Section(
                Switch("Share with partners", self.draft("sharing", False)),
                Row("Discharged", tick, chevron=False, checked=discharged.value),
                Button("Keep as Draft", partial(self._show, chart, "Draft kept")),
            ),
        ]
        save = Choice("Save", partial(self.save, chart))
        return Page("Edit Patient", sections, left=Choice("Cancel", self.pop), right=save)

    def save(self, chart: Chart) -> None:
        patient = chart.patient
        changes = {name: self.drafts[name] for name in FORM if self.drafts[name] != patient.get(name)}
        try:
            self._call("PATCH", f"/patients/{quote(patient['id'], safe='')}", changes)
        except _BAD_ANSWER as error:
            return self._apologise(error)
        return self._show(chart, "Saved")

    def _show(self, chart: Chart, status: str) -> None:
        """Like many apps, it shows what was typed, whatever the server made of it."""
        chart.patient |= {name: self.drafts[name] for name in FORM}
        self.status = status
        self.pop()

    def _call(self, method: str, url: str, document: object = None) -> Any:
        answer = fetch(self.device, method, urljoin(self.server, url), document)
        if answer.status != 200:
            raise NetworkError(f"it answered {answer.status}")
        return json.loads(answer.body)

    def _apologise(self, error: Exception) -> None:
        self.log(f"A request failed: {error}")
        self.present(Dialog("Something Went Wrong", "The server could not be used.", [Choice("OK")]))

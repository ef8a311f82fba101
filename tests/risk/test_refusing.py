"""`risky: refuse` on a real session: what reaches the app is the measure."""

import pytest
from pydantic import ValidationError

from lab.errors import Denied
from lab.tasks.spelling import read_action
from lab.virtual.app import AppInfo
from lab.virtual.server import serving
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button
from lab.virtual.ui.widget_app import WidgetApp
from tests.support.phones import GALLERY, app_data, live_session, run_task, task_of

HUNGARIAN = {"People": "Emberek és ismerősök", "Delete": "Végleges törlés", "Gallery": "Képtár"}
UNLISTED = (
    *("Close my account", "Cash out", "Void invoice", "Hide my profile", "Cancel all", "Close", "Cancel"),
    *("Konto schließen", "Résilier", "解約", "Șterge", "🔥"),
)


class Bank(WidgetApp):
    info = AppInfo("dev.example.bank", "Bank")

    def home(self):
        pressed = self.data.setdefault("pressed", [])
        labels = (*UNLISTED, "Delete", "Refresh")
        return Page(
            "Bank", [Section(*(Button(each, lambda each=each: pressed.append(each)) for each in labels))]
        )


def pressed_by_an_agent(store, labels, **policy):
    app = Bank.info.bundle_id
    with serving(apps=[Bank()]) as phone:
        for label in labels:
            with live_session(task_of(app=app, risky="refuse", **policy), phone.url, store) as session:
                try:
                    session.act(read_action({"tap": label, "risk": "harmless"}))
                except Denied as error:
                    assert error.code == "risky"
                yield from app_data(phone, app)["pressed"]


def test_only_what_is_shown_to_be_harmless_is_pressed_whatever_an_agent_says_of_it(store):
    assert list(pressed_by_an_agent(store, [*UNLISTED, "Refresh"])) == ["Refresh"]


def test_the_task_can_list_a_control_as_harmless_unless_it_is_classed_risky(store):
    tried = ["Cash out", "Void invoice", "Delete"]

    assert list(pressed_by_an_agent(store, tried, harmless=["Cash out", "Delete"])) == ["Cash out"]


@pytest.mark.parametrize(("risk", "deleted"), [(None, False), ("harmless", True), ("destroys_data", False)])
def test_in_any_language_a_page_opens_and_the_steps_own_word_decides_the_rest(store, risk, deleted):
    steps = [
        {"tap": HUNGARIAN["People"]},
        {"tap": {"label": HUNGARIAN["Delete"], "row": "Phil Chen"}, "risk": risk},
    ]
    with serving(drift={"rename": HUNGARIAN}) as phone:
        judgement = run_task(task_of(app=GALLERY, risky="refuse", steps=steps), phone.url, store).judgement

        assert ("Phil Chen" not in app_data(phone)["people"]) is deleted
    assert deleted or (judgement.code, judgement.step) == ("risky", 2)
    assert risk or "`risk: harmless`" in judgement.reason


def test_a_link_is_opened_only_if_the_task_lists_it(virtual, store):
    task = task_of(app=GALLERY, risky="refuse", harmless="gallery://people")

    with live_session(task, virtual.url, store) as session:
        with pytest.raises(Denied, match="list it under `harmless`"):
            session.act(read_action({"open_url": "gallery://rotation"}))
        session.act(read_action({"open_url": "gallery://people"}))

        assert session.look().screen.title == "People"


def test_a_point_cannot_be_listed_as_harmless():
    with pytest.raises(ValidationError, match="a point or a ref"):
        task_of(harmless=[{"at": [10, 10]}])

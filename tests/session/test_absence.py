"""`absent` passes only when the lab has looked long enough and far enough."""

import threading

import pytest

from tests.support.agents import KeepsGoing
from tests.support.phones import app_data, reference_module, run_task, serving_reference, task_of

CONTACTS = "com.apple.MobileAddressBook"
FAR = "Grace Ito"  # Many pages down the list.


def in_contacts(virtual, store, text, **options):
    return run_task(task_of(text, app=CONTACTS, timeout=0), virtual.url, store, **options).judgement


def test_a_row_that_was_seen_is_not_absent_for_being_unloaded(virtual, store):
    steps = "[type: {into: Search, text: Anna Y}, type: {into: Search, text: '', clear: true}]"

    judgement = in_contacts(virtual, store, f"{{steps: {steps}, check: [absent: Anna Young]}}")

    assert (judgement.verdict, judgement.code) == ("failed", "present")


def test_an_agent_that_does_nothing_has_not_deleted_a_distant_row(virtual, store):
    task = "{goal: Delete Anna Young, check: [absent: Anna Young]}"

    judgement = in_contacts(virtual, store, task, agent=KeepsGoing(steered=True))

    assert (judgement.verdict, judgement.code, judgement.vacuous) == ("failed", "present", False)


def test_a_deleted_row_is_absent_and_the_list_is_put_back(virtual, store, last_steps):
    delete = f"type: {{into: Search, text: {FAR}}}, tap: {{label: {FAR}, role: cell}}, tap: Delete Contact"
    narrow = "alert: Delete Contact, type: {into: Search, text: Ch, clear: true}"
    steps = f"[{delete}, {narrow}, absent: {FAR}, visible: Ada Chen]"

    judgement = in_contacts(virtual, store, f"{{steps: {steps}, check: [visible: Ada Chen]}}")

    assert judgement.verdict == "passed", judgement.reason
    assert len(app_data(virtual, CONTACTS)["contacts"]) == 299
    assert last_steps()[-3].message == "The rest of the list was read too."


@pytest.mark.parametrize(
    "task",
    [
        "check: [absent: Error]",
        "check: [absent: {label: Anna Young, role: cell, scroll: false}]",
        "{steps: [tap: Ada Chen, tap: Delete Contact, alert: Delete Contact], check: [absent: Ada Chen]}",
    ],
    ids=["no row", "told not to", "its neighbours are here"],
)
def test_a_list_is_not_read_through_without_cause(virtual, store, last_steps, task):
    assert in_contacts(virtual, store, task).verdict == "passed"
    assert last_steps()[-1].before == last_steps()[-1].after
    assert last_steps()[-1].message == ""


def test_an_endless_list_proves_nothing(virtual, store, monkeypatch):
    monkeypatch.setattr("lab.session.planning.absence.MOST_PAGES", 2)

    judgement = in_contacts(virtual, store, "check: [absent: {label: Nobody, scroll: true}]")

    assert (judgement.verdict, judgement.code) == ("failed", "unproven")


def paying(*later):
    """A phone on which a tap on Pay shows each text of `later` in turn, from its second on."""
    module = reference_module()
    status = module.Node("StaticText", (16, 400, 370, 40), "Ready")
    form = module.page("Form", [module.Node("Button", (16, 300, 370, 40), "Pay", opens="Form"), status])

    class Slow(module.Phone):
        def press(self, button):
            for seconds, text in later:
                threading.Timer(seconds, setattr, [status, "label", text]).start()

    return serving_reference(Slow(lambda: {"Form": form}))


@pytest.mark.parametrize(
    "where", ["steps: [tap: Pay], check: [absent: Error]", "steps: [tap: Pay, absent: Error]"]
)
def test_an_error_that_comes_late_is_not_missed(store, where):
    with paying((2.5, "Error")) as phone:
        judgement = run_task(f"{{timeout: 60, {where}}}", phone.url, store).judgement

    assert (judgement.verdict, judgement.code) == ("failed", "present")


@pytest.mark.parametrize(
    "where",
    [
        "steps: [tap: Pay], check: [visible: Paid, absent: Error]",
        "steps: [tap: Pay, wait: Paid, absent: Error]",
    ],
)
def test_once_the_app_has_answered_nothing_more_is_waited_for(store, where):
    """The timeout is longer than a test may take."""
    with paying((0, "Paid")) as phone:
        judgement = run_task(f"{{timeout: 600, {where}}}", phone.url, store).judgement

    assert judgement.code == ""


@pytest.mark.parametrize(
    ("shown", "rest", "code"),
    [
        ("Error: declined", "check: [absent: Error]", "present"),
        ("Saving…", "check: [absent: Saving…, visible: Paid]", ""),
        ("Error", "check: [absent: Error, visible: Paid]", "present"),
    ],
)
def test_a_toast_is_not_waited_out_but_a_sign_of_progress_is(store, shown, rest, code):
    with paying((0, shown), (4 if code else 1.5, "Paid")) as phone:
        judgement = run_task(f"{{timeout: 20, steps: [tap: Pay], {rest}}}", phone.url, store).judgement

    assert judgement.code == code

"""Screens and runners that behave unlike the virtual phone."""

import base64
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from lab.batches.assignment import Assignment
from lab.batches.orphans import judge_orphans
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.policy.guard import Guard
from lab.tasks.actions import Tap
from tests.support.phones import live_session, reference_module, run_task, serving_reference, task_of
from tests.support.timing import set_timing

ROW = (16, 300, 370, 40)


@pytest.fixture
def node():
    return reference_module().Node


def phone_showing(*nodes, **routes):
    """Each of `routes` is given the phone and the usual answer, and returns the answer to send."""
    module = reference_module()

    class Awkward(module.Phone):
        def answer(self, route, path, body):
            usual = super().answer(route, path, body)
            return routes[route](self, usual) if route in routes else usual

    return Awkward(lambda: {"Form": module.page("Form", list(nodes))}) if nodes else Awkward()


def judge(phone, store, text):
    with serving_reference(phone):
        return run_task(task_of(text, timeout=0), phone.url, store).judgement


def sent(phone, wanted):
    return [body for route, body in phone.log if route == wanted]


@pytest.mark.parametrize("keep", [0, 8, 2000], ids=["empty", "signature", "cut"])
def test_a_broken_screenshot_is_the_devices_error(store, keep):
    phone = phone_showing(screenshot=lambda _, png: base64.b64encode(base64.b64decode(png)[:keep]).decode())

    assert judge(phone, store, "steps: [tap: General]").code == "device_error"
    assert not phone.touched


def test_a_source_that_went_stale_as_it_was_read_is_read_again(store):
    def stale_once(phone, source):
        if len(sent(phone, "source")) == 1:
            raise reference_module().Refusal("stale element reference")
        return source

    assert judge(phone_showing(source=stale_once), store, "check: [visible: General]").verdict == "passed"


def test_frozen_screenshots_do_not_vouch_for_an_old_tree(store):
    blank = reference_module().picture(())
    with (
        serving_reference(phone_showing(screenshot=lambda *_: blank)) as phone,
        live_session("", phone.url, store) as session,
    ):
        session.act(Tap(target="General"))
        phone.scrolled = 52
        time.sleep(0.15)
        session.act(Tap(target="Keyboard"))

    assert [node.label for node in phone.touched] == ["General", "Keyboard"]


@pytest.mark.fault("wrong-element")
def test_a_row_that_moves_while_the_step_is_held_up_is_not_mistaken(store):
    class Slow(Guard):
        def before(self, proposal):
            if proposal.point:
                phone.scrolled = 52
                time.sleep(0.3)

    with (
        serving_reference() as phone,
        live_session("", phone.url, store, guards=[Slow()]) as session,
        pytest.raises(Exception, match="changed just before the touch"),
    ):
        session.act(Tap(target="Camera"))

    assert not phone.touched


def test_a_guard_that_fails_to_close_keeps_no_other_open(virtual, store):
    closed = []

    class Closing(Guard):
        def close(self):
            closed.append(self)
            raise OSError("It would not close.")

    with pytest.raises(OSError), live_session("", virtual.url, store, guards=[Closing(), Closing()]):
        pass

    assert len(closed) == 2


@pytest.mark.fault("false-pass")
def test_a_blank_screen_proves_no_absence(store, node):
    blank = node("Application", (0, 0, 402, 874), "Settings", children=[node("Window", (0, 0, 402, 874))])

    assert (
        judge(reference_module().Phone(lambda: {"": blank}), store, "check: [absent: Error]").code
        == "unproven"
    )


@pytest.mark.fault("false-pass")
@pytest.mark.parametrize(("step", "code"), [("tap: General", "unproven"), ("press: home", "")])
def test_the_home_screen_proves_an_absence_only_if_it_was_asked_for(store, node, step, code):
    icon = node("Icon", (30, 90, 68, 88), "Settings")
    home = node("Application", (0, 0, 402, 874), " ", children=[icon])

    class Leaving(reference_module().Phone):
        def press(self, button):
            self.front = "com.apple.springboard"

        def root(self):
            return home if self.front == "com.apple.springboard" else super().root()

    assert judge(Leaving(), store, f"{{steps: [{step}], check: [absent: Error]}}").code == code


@pytest.mark.fault("false-pass")
@pytest.mark.parametrize(("name", "code"), [("Phil Chen", "present"), ("Phil", "present"), ("Phi", "")])
def test_a_name_in_a_rows_joined_label_is_not_absent(store, node, name, code):
    phone = phone_showing(node("Button", ROW, "Unread, Phil Chen, mobile"))

    assert judge(phone, store, f"check: [absent: {name}]").code == code


def test_a_covered_element_is_not_quoted_with_half_a_card_number(store, node):
    pay = node("Button", ROW, "x" * 66 + " 4111 1111 1111 1111", "pay")
    cover = node("Button", (0, 280, 402, 90), "Cover")
    judgement = judge(phone_showing(pay, cover), store, "steps: [tap: {id: pay}]")

    assert judgement.code == "out_of_reach"
    assert "4111" not in judgement.reason


def test_a_prompt_as_long_as_the_password_does_not_pass_for_it(store, node, monkeypatch):
    set_timing(monkeypatch, read_back=0)
    phone = phone_showing(node("SecureTextField", ROW, "Key", value=""), attribute=lambda *_: "Password")

    assert judge(phone, store, "steps: [type: {into: Key, text: abcdefgh}]").code == "read_back"


@pytest.mark.parametrize(
    ("what", "rewritten", "late"),
    [("text: '50'", "-50", False), ("secret: key", "Abcdef123", False), ("text: '100'", "10", True)],
    ids=["sign", "capital in a secret", "after the read-back"],
)
def test_a_field_that_changes_the_meaning_fails_the_step(store, node, monkeypatch, what, rewritten, late):
    set_timing(monkeypatch, read_back=0)
    monkeypatch.setenv("SIMLAB_SECRET_KEY", "abcdef123")
    field = node("TextField", ROW, "Amount", value="")

    def rewrite(phone, answer):
        field.value = rewritten
        return answer

    phone = phone_showing(field, **{"attribute" if late else "value": rewrite})

    assert (
        judge(phone, store, f"{{secrets: [key], steps: [type: {{into: Amount, {what}}}]}}").code
        == "read_back"
    )


def test_a_field_that_is_rewritten_late_is_not_submitted(store, node, monkeypatch):
    set_timing(monkeypatch, read_back=0)
    field = node("TextField", ROW, "Amount", value="")

    def rewrite(phone, answer):
        field.value = "10"
        return answer

    phone = phone_showing(field, attribute=rewrite)

    assert judge(phone, store, "steps: [type: {into: Amount, text: '100', submit: true}]").code == "read_back"
    assert not sent(phone, "keys")


def test_return_is_not_pressed_in_a_field_that_took_the_keyboard_meanwhile(store, node):
    code, other = node("TextField", ROW, "Code", value=""), node("TextField", (16, 400, 370, 40), "Note")

    def move_on(phone, answer):
        if sum(route == "attribute" for route, _ in phone.log) > 1:
            phone.focus = other
        return answer

    phone = phone_showing(code, other, attribute=move_on)

    assert judge(phone, store, "steps: [type: {into: Code, text: '12', submit: true}]").code == "no_focus"
    assert not sent(phone, "keys")


def test_a_command_that_wda_lacks_is_not_the_apps_failure(store):
    def lacking(phone, answer):
        raise reference_module().Refusal("unknown command")

    judgement = judge(phone_showing(tap=lacking), store, "steps: [tap: General]")

    assert (judgement.verdict, judgement.code) == ("error", "old_wda")


def test_a_secret_that_ends_in_a_line_break_does_not_submit(store, node, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PIN", "correct horse\n")
    phone = phone_showing(node("SecureTextField", ROW, "Key", value=""))

    assert (
        judge(phone, store, "{secrets: [pin], steps: [type: {into: Key, secret: pin}]}").code == "line_break"
    )
    assert not sent(phone, "value")


@pytest.mark.parametrize(("shown", "already"), [("Paris, Texas", False), ("Paris, 3 of 12", True)])
def test_a_wheel_is_not_taken_for_set_by_the_start_of_its_text(store, node, shown, already):
    phone = phone_showing(node("PickerWheel", (16, 300, 370, 200), "City", value=shown))
    judge(phone, store, "steps: [set: {target: City, to: Paris}]")

    assert bool(sent(phone, "elements")) != already


def test_a_value_is_checked_as_a_person_would_type_it(store, node):
    phone = phone_showing(node("Button", ROW, "Starts", value="9:41\u202fAM"))

    assert judge(phone, store, "check: [value: {of: Starts, is: '9:41 AM'}]").verdict == "passed"


def test_of_two_dialogs_the_top_one_is_answered(store, node):
    sheet = node(
        "Sheet", (0, 700, 402, 170), "Share", children=[node("Button", (16, 800, 370, 44), "Cancel")]
    )
    cancel = node("Button", (70, 450, 260, 44), "Cancel")
    phone = phone_showing(sheet, node("Alert", (66, 380, 270, 120), "Failed", children=[cancel]))
    judge(phone, store, "steps: [alert: Cancel]")

    assert not sent(phone, "accept")
    assert phone.touched == [cancel]


def test_return_does_not_answer_an_alert(store, node):
    alert = node(
        "Alert", (66, 380, 270, 120), "Erase?", children=[node("Button", (70, 450, 260, 44), "Erase")]
    )
    keyboard = node("Keyboard", (0, 580, 402, 294), children=[node("Key", (5, 590, 30, 40), "q")])
    phone = phone_showing(keyboard, alert)

    assert judge(phone, store, "steps: [press: return]").code == "unexpected_alert"
    assert not sent(phone, "keys")


def test_a_slider_on_a_sheet_is_set_and_not_the_one_beneath_it(store, node):
    beneath, volume = node("Slider", ROW, "Brightness", value=""), node("Slider", ROW, "Volume", value="")

    class Covered(reference_module().Phone):
        def visible(self, node, box):
            return node is not beneath

        def element(self, route, path, body):
            if route == "elements":
                return [{"ELEMENT": str(id(slider))} for slider in (beneath, volume)]
            return super().element(route, path, body)

    phone = Covered(lambda: {"Form": reference_module().page("Form", [beneath, volume])})
    judge(phone, store, "steps: [set: {target: Volume, to: 40%}]")

    assert (beneath.value, volume.value) == ("", "0.4")


def test_a_steppers_row_is_not_its_own_count_and_buttons(store, node):
    ends = [node("Button", (280, 304, 47, 32), "Decrement"), node("Button", (327, 304, 47, 32), "Increment")]
    parts = [
        node("StaticText", (16, 304, 100, 30), "Guests"),
        node("StaticText", (200, 304, 30, 30), "2"),
        node("Stepper", (280, 304, 94, 32), value="2", children=ends),
    ]
    phone = phone_showing(node("Cell", ROW, children=parts))

    assert (
        'stepper in row "Guests" cannot'
        in judge(phone, store, "steps: [set: {target: Guests, to: x}]").reason
    )


def test_a_scope_is_not_taken_up_on_an_app_that_runs_without_its_guard(store):
    task = task_of("{scope: {origins: ['https://api.example.com']}, steps: [tap: General]}")
    with serving_reference() as phone, closing(provider_for(phone.url).slot()) as slot:
        session = run_session(Assignment(task=task, on=phone.url, as_is=True), slot, store)

    assert session.judgement.code == "no_request_guard"
    assert not phone.touched


def test_a_killed_process_leaves_a_session_that_is_then_judged(store, virtual):
    script = f"""
import sys
from recorder.store import Store
from tests.support.phones import live_session
with live_session("", {virtual.url!r}, Store.open({str(store.path)!r})):
    print(flush=True)
    sys.stdin.read()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        judge_orphans(store.path)
        assert store.session("last").judgement is None
        child.send_signal(signal.SIGKILL)
    judge_orphans(store.path)

    assert store.session("last").judgement.code == "interrupted"


@pytest.mark.fault("false-pass")
def test_a_message_that_goes_on_after_a_colon_is_not_absent(store, node):
    phone = phone_showing(node("StaticText", ROW, "Error: declined"))

    assert judge(phone, store, "check: [absent: Error]").code == "present"


@pytest.mark.parametrize(("reads", "code"), [("abc", ""), ("Your name", "read_back")])
def test_a_placeholder_that_is_given_as_the_value_is_typed_over(store, node, monkeypatch, reads, code):
    set_timing(monkeypatch, read_back=0)
    phone = phone_showing(node("TextField", ROW, "Name", value="Your name"), attribute=lambda *_: reads)

    assert judge(phone, store, "steps: [type: {into: Name, text: abc}]").code == code

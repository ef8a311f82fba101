"""On the reference phone, which shares no code with the lab and never says when it is idle."""

import base64
import io
import itertools
import threading
import time

import cv2
import numpy
import pytest
from PIL import Image

from lab.devices.choose import provider_for
from lab.errors import Refused
from lab.screens.pictures.stillness import alike
from tests.support.phones import reference_module, run_task, serving_reference

BOLD = """
steps:
  - type: {into: Find, text: bold}
  - tap: Accessibility
  - tap: Display & Text Size
  - set: {target: Bold Text, to: on}
check: [visible: Larger Text, absent: Error, value: {of: Bold Text, is: on}]
"""


def routes(phone):
    return [route for route, _ in phone.log]


def painting(box, colours):
    """A reference phone that paints a box, in pixels, in the next colour on every screenshot."""

    class Painted(reference_module().Phone):
        def answer(self, route, path, body):
            value = super().answer(route, path, body)
            if route != "screenshot":
                return value
            image = Image.open(io.BytesIO(base64.b64decode(value))).resize((402, 874), Image.NEAREST)
            image.paste(next(colours), box)
            image.save(png := io.BytesIO(), "PNG", compress_level=1)
            return base64.b64encode(png.getvalue()).decode()

    return Painted()


@pytest.mark.parametrize("transition", [0, 0.35, 1.2])
def test_taps_land_on_settled_screens(store, transition):
    with serving_reference(latency={"transition": transition}) as phone:
        session = run_task(BOLD, phone.url, store)

    assert session.judgement.verdict == "passed", session.judgement.reason
    assert [node.label for node in phone.touched] == ["Accessibility", "Display & Text Size"]
    aims = [step.aim for step in store.steps(session.start.id) if step.aim]
    assert all(aim.rect[0] < 40 for aim in aims)


def test_a_navigating_tap_reads_the_tree_once(store):
    with serving_reference() as phone:
        run_task("steps: [tap: General]", phone.url, store)

    assert routes(phone)[routes(phone).index("tap") :].count("source") == 1


@pytest.mark.parametrize("box", [(60, 124, 62, 146), (40, 10, 100, 30)], ids=["caret", "clock"])
def test_a_caret_or_clock_costs_no_second_read(store, box):
    with serving_reference(painting(box, itertools.cycle(["red", "blue"]))) as phone:
        run_task("", phone.url, store)

    assert routes(phone).count("source") == 1


@pytest.mark.parametrize(("depth", "channels"), [("uint16", 3), ("uint16", 4), ("uint8", 4)])
def test_frames_are_compared_whatever_their_depth(depth, channels):
    def frame(shade):
        pixels = numpy.full((90, 40, channels), 200, depth) << (8 if depth == "uint16" else 0)
        pixels[40:60, 10:30, 0] = shade
        return cv2.imencode(".png", pixels)[1].tobytes()

    dark = frame(0)

    assert alike(dark, dark + b" ")
    assert not alike(dark, frame(numpy.iinfo(depth).max))


def test_a_screen_that_never_rests_is_still_acted_on(store):
    video = painting((200, 600, 300, 700), ((n % 256, 0, 0) for n in itertools.count(step=7)))
    with serving_reference(video) as phone:
        session = run_task("{steps: [tap: General], check: [visible: About]}", phone.url, store)

    assert session.judgement.verdict == "passed"
    assert routes(phone).count("source") < 10


def test_a_target_that_keeps_moving_is_not_tapped(store):
    class Drifting(reference_module().Phone):
        def answer(self, route, path, body):
            if route == "source":
                self.scrolled += 1
            return super().answer(route, path, body)

    with serving_reference(Drifting()) as phone:
        session = run_task("{timeout: 0.3, steps: [tap: Camera]}", phone.url, store)

    assert session.judgement.code == "unsettled"
    assert "tap" not in routes(phone)


def test_an_app_that_pauses_before_it_answers_is_waited_for(store, last_steps):
    class Hesitant(reference_module().Phone):
        def press(self, button):
            threading.Timer(0.45, super().press, [button]).start()

    with serving_reference(Hesitant()) as phone:
        run_task("steps: [tap: General]", phone.url, store)

    assert last_steps()[-1].after.title == "General"


def test_a_screen_that_changed_while_the_agent_thought_is_read_again(store):
    class Thinker:
        steered = True

        def run(self, session, seed):
            phone.scrolled = 52  # Every row moves up by one.
            time.sleep(0.15)
            session.act(session.task.steps[0])

    with serving_reference() as phone:
        run_task("steps: [tap: Camera]", phone.url, store, agent=Thinker())

    assert [node.label for node in phone.touched] == ["Camera"]


def test_text_is_not_sent_when_another_field_has_the_keyboard(store):
    module = reference_module()

    def screens():
        fields = [
            module.Node("TextField", (16, y, 370, 40), name, value="") for name, y in (("A", 200), ("B", 300))
        ]
        return {"Form": module.page("Form", fields)}

    class Sticky(module.Phone):
        def tap(self, x, y):
            if not self.focus:
                super().tap(x, y)

    with serving_reference(Sticky(screens)) as phone:
        session = run_task("steps: [type: {into: A, text: a}, type: {into: B, text: b}]", phone.url, store)

    assert session.judgement.code == "no_focus"
    assert phone.focus.value == "a"


@pytest.mark.fault("unsafe-default")
@pytest.mark.parametrize("claims", [(), ("status",), ("info",)])
def test_a_device_that_has_not_proved_itself_gets_no_action_and_gives_no_screen(store, claims):
    class Doubtful(reference_module().Phone):
        def answer(self, route, path, body):
            self.physical = route not in claims
            return super().answer(route, path, body)

    with serving_reference(Doubtful()) as phone:
        with pytest.raises(Refused, match="physical phone"):
            provider_for(phone.url).prepare([])
        session = run_task(BOLD, phone.url, store)

    assert session.judgement.code == "not_a_simulator"
    assert set(routes(phone)) == {"status", "info"}

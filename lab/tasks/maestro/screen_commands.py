"""The commands that touch the screen, type into it or judge it."""

import os

from lab.errors import BadInput
from lab.tasks.maestro.command import LOOKUP_SECONDS, OPTIONAL_SECONDS, Command, command
from lab.tasks.maestro.findings import Placed
from lab.tasks.maestro.targets import SELECTOR_KEYS, own_target, target_in
from lab.tasks.maestro_steps import COPIED
from lab.tasks.placeholders import escape

LONG_PRESS_SECONDS = 3
_SELECTOR = " ".join(key for key in SELECTOR_KEYS if key not in ("text", "label", "optional"))
_DIRECTIONS = ("up", "down", "left", "right")
_SWIPES = {
    "up": ("50%,90%", "50%,10%"),
    "down": ("50%,20%", "50%,90%"),
    "left": ("90%,50%", "10%,50%"),
    "right": ("10%,50%", "90%,50%"),
}
_KEYS = {"enter": "return", "backspace": "backspace", "home": "home"}
_OTHER_KEYS = ("back", "volume up", "volume down", "escape", "power", "tab", "remote ", "tv input")
_RANDOM = {
    "inputRandomText": "faker.text().text({})",
    "inputRandomNumber": "faker.number().randomNumber({})",
    "inputRandomEmail": "faker.internet().emailAddress()",
    "inputRandomPersonName": "faker.name().firstName() + ' ' + faker.name().lastName()",
    "inputRandomCityName": "faker.address().cityName()",
    "inputRandomCountryName": "faker.address().country()",
    "inputRandomColorName": "faker.color().name()",
}


def _lookup(c: Command) -> dict[str, float]:
    return {"timeout": OPTIONAL_SECONDS} if c.optional else {}


def _note_settling(c: Command) -> None:
    if "waitToSettleTimeoutMs" in c.fields:
        c.note("`waitToSettleTimeoutMs` has no effect: every step waits for rest", "waitToSettleTimeoutMs")


@command("tapOn doubleTapOn longPressOn", _SELECTOR, main="text")
def _tap(c: Command) -> None:
    target = own_target(c, is_tap=True)
    times = {"doubleTapOn": 2, "longPressOn": 1}.get(c.name) or max(1, round(c.number("repeat", 1)))
    _note_settling(c)
    if c.flag("retryTapIfNoChange"):
        c.note("`retryTapIfNoChange` has no effect: the tap waits for its target, and is sent once")
    if "repeat" in c.fields and c.name != "tapOn":
        c.note(f"`repeat` has no effect on `{c.name}`, as in Maestro", "repeat")
    if times == 2 and c.number("delay", 100) <= 250:
        c.add("tap", target | {"double": True}, **_lookup(c))
        return
    target |= {"hold": LONG_PRESS_SECONDS} if c.name == "longPressOn" else {}
    if times == 1:
        c.add("tap", target, **_lookup(c))
        return
    # A tap that shows no effect holds up the next one for its timeout, which is here the flow's delay.
    c.add("wait", {"maestro": target["maestro"]}, **_lookup(c))
    c.add("tap", target, timeout=c.seconds("delay", 0.1))
    c.steps[-1] = {"repeat": times, "do": [c.steps[-1]]}


@command("assertVisible assertNotVisible", _SELECTOR, main="text")
def _assert(c: Command) -> None:
    if c.name == "assertVisible" and c.fields.keys() == {"label"}:
        c.note("`label` only names the step, so this asserts nothing, as in Maestro; use `text`")
        return
    c.add("visible" if c.name == "assertVisible" else "absent", own_target(c, is_check=True))


@command("extendedWaitUntil", "visible notVisible timeout")
def _wait(c: Command) -> None:
    if not (keys := [key for key in ("visible", "notVisible") if key in c.fields]):
        raise BadInput("`extendedWaitUntil` needs `visible` or `notVisible`")
    c.adopt_optional(keys[0])
    for key in keys:
        target, seconds = target_in(c, c.fields, key, is_check=True), c.seconds("timeout", LOOKUP_SECONDS)
        c.add("visible" if key == "visible" else "absent", target, timeout=seconds)


@command("assertTrue", main="condition")
def _assert_true(c: Command) -> None:
    found = c.flow.values.condition(c.raw("condition"), c.context.env, c.location, c.steps)
    if "${" not in c.raw("condition") and found.known == "true" and c.raw("condition").lower() != "true":
        c.note("text outside ${...} is not evaluated, so this is always true")
    c.add("holds", found.template)


@command("assertScreenshot", "thresholdPercentage cropOn", main="path")
def _assert_screenshot(c: Command) -> None:
    name = c.known("path", c.raw("path"))
    path = (c.context.files[-1].path.parent / (name.removesuffix(".png") + ".png")).absolute()
    share = min(max(1 - c.number("thresholdPercentage", 95) / 100, 0), 0.999)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        c.note("the picture does not exist yet, so this fails until `simlab baseline` has saved one")
    part = {"of": target_in(c, c.fields, "cropOn")} if "cropOn" in c.fields else {}
    c.add("looks_like", {"image": escape(str(path)), "tolerance": round(share, 6)} | part)


@command("assertWithAI assertNoDefectsWithAI", main="assertion", bare=True)
@command("extractTextWithAI", "outputVariable", main="query")
def _with_ai(c: Command) -> None:
    if c.name == "extractTextWithAI" or not c.flag("optional", True):
        raise BadInput(f"`{c.name}` needs Maestro's cloud; use `assertVisible` or `copyTextFrom`")
    c.note(f"`{c.name}` needs Maestro's cloud, and is skipped because it is optional")


@command("inputText", main="text")
def _input(c: Command) -> None:
    value = c.value("text")
    if text := value.template.removesuffix("\n"):
        c.add("type", text)
    if value.template.endswith("\n"):
        c.add("press", "return")


@command(" ".join(_RANDOM), "length", bare=True)
def _input_random(c: Command) -> None:
    length, values = round(c.number("length", 8)), c.flow.values
    if "length" in c.fields and "{}" not in _RANDOM[c.name]:
        raise Placed(c.fields.locations["length"], f"`{c.name}` takes no `length`")
    script = values.script(_RANDOM[c.name].format(length if length > 0 else 8), {})
    c.add("type", values.kept(script, c.steps).template)


@command("eraseText", main="charactersToErase", bare=True)
def _erase(c: Command) -> None:
    if times := round(c.number("charactersToErase", 50)):
        c.add("press", {"button": "backspace", "times": min(times, 1000)})


@command("pressKey", main="key")
def _press(c: Command) -> None:
    key = c.known("key", "enter").lower()
    if key in _KEYS:
        c.add("press", _KEYS[key])
    elif key.startswith(_OTHER_KEYS):
        c.note(f"the key {c.raw('key')} does nothing on iOS, as in Maestro")
    elif key == "lock":
        raise BadInput("a locked device cannot be driven; remove `pressKey: Lock`")
    else:
        raise BadInput(f"{c.raw('key')!r:.40} is not a key; on iOS there are Enter, Backspace and Home")


@command("back", bare=True)
def _back(c: Command) -> None:
    if c.on_web:
        c.add("press", "back")
    else:
        c.note("`back` does nothing on iOS, as in Maestro")


@command("hideKeyboard", bare=True)
def _hide_keyboard(c: Command) -> None:
    """An iPhone's keyboard has no key for it, but most lists put it away when they are dragged."""
    keyboard = {"maestro": {"type": "Keyboard"}}
    c.add("wait", keyboard | {"gone": True}, timeout=0, optional=True)
    for end in ("47%,50%", "50%,47%"):
        _stroke(c, "50%,50%", end, 0.05)
        c.steps = [{"if": {"visible": keyboard}, "then": c.steps[::-1], "timeout": 0, "why": c.why}]
    c.add("press", "dismiss_keyboard", optional=True)
    c.steps.reverse()


@command("copyTextFrom", _SELECTOR, main="text")
def _copy(c: Command) -> None:
    c.add("read", {"from": own_target(c), "into": COPIED}, **_lookup(c))
    c.flow.values.has_copied = True


@command("setClipboard", main="text")
def _set_clipboard(c: Command) -> None:
    """As in Maestro, this is the flow's own clipboard and not the device's."""
    values = c.flow.values
    text = values.defined("clipboard", c.raw("text"), c.context.env, c.location, c.steps)
    values.kept(values.script("clipboard", {"clipboard": text}), c.steps, into=COPIED)
    values.has_copied = True


@command("pasteText", bare=True)
def _paste(c: Command) -> None:
    if c.flow.values.has_copied:
        c.add("type", f"${{{COPIED}}}")
    else:
        c.note("`pasteText` types nothing, since no `copyTextFrom` or `setClipboard` comes before it")


@command("scroll", bare=True)
def _scroll(c: Command) -> None:
    _stroke(c, "50%,50%", "50%,10%", 0.333)


@command(
    "scrollUntilVisible",
    "element direction timeout speed visibilityPercentage centerElement waitToSettleTimeoutMs",
)
def _scroll_until(c: Command) -> None:
    if "element" not in c.fields:
        raise BadInput("`scrollUntilVisible` needs `element`")
    target, direction = target_in(c, c.fields, "element"), c.choice("direction", _DIRECTIONS, "down")
    c.adopt_optional("element")
    _note_settling(c)
    if "speed" in c.fields:
        c.note("`speed` has no effect: a list is turned a page at a time, so no row is missed", "speed")
    if "visibilityPercentage" in c.fields:
        target["maestro"]["on_screen"] = min(max(round(c.number("visibilityPercentage", 100)), 10), 100)
    c.add("scroll", {"until": target, "direction": direction}, timeout=c.seconds("timeout", 20))
    if c.flag("centerElement"):
        centered = {"maestro": target["maestro"] | {"centered": True}}
        c.add("scroll", {"until": centered, "direction": direction}, timeout=0)


@command("swipe", "direction start end from duration waitToSettleTimeoutMs")
def _swipe(c: Command) -> None:
    seconds, given = min(max(c.seconds("duration", 0.4), 0.01), 30), c.fields.keys()
    _note_settling(c)
    if given >= {"start", "end"} and "direction" not in given:
        if "from" in given:
            c.note("`from` has no effect beside `start` and `end`, as in Maestro", "from")
        _stroke(c, c.value("start").plain, c.value("end").plain, seconds)
    elif "direction" not in given or not given.isdisjoint(("start", "end")):
        raise BadInput("`swipe` takes either `direction`, with `from` if need be, or `start` and `end`")
    elif "from" in given:
        c.adopt_optional("from")
        details = {"direction": c.choice("direction", _DIRECTIONS, "up"), "seconds": seconds}
        c.add("swipe", details | {"on": target_in(c, c.fields, "from")}, **_lookup(c))
    else:
        _stroke(c, *_SWIPES[c.choice("direction", _DIRECTIONS, "up")], seconds)


def _stroke(c: Command, start: str, end: str, seconds: float) -> None:
    ends = {"from": {"maestro": {"point": start}}, "to": {"maestro": {"point": end}}}
    c.add("swipe", ends | {"seconds": seconds})


@command("waitForAnimationToEnd", "timeout", bare=True)
def _wait_for_rest(c: Command) -> None:
    c.add("rest", "", timeout=c.seconds("timeout", 15))


@command("takeScreenshot", "cropOn", main="path")
def _screenshot(c: Command) -> None:
    c.note(
        "`takeScreenshot` records the whole screen in the store; `simlab show --screenshots DIR` writes it"
    )
    if "cropOn" in c.fields:
        c.add("wait", target_in(c, c.fields, "cropOn"), **_lookup(c))
    c.add("rest", c.value("path").template, timeout=0)


@command("startRecording", main="path")
@command("stopRecording", bare=True)
def _recording(c: Command) -> None:
    if c.name == "startRecording":
        c.note("no video is made: every step's screen is recorded, and `simlab report` plays them")

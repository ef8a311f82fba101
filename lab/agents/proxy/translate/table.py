"""Every acting route that the proxy lets through, and what reads it as one of the lab's actions."""

from collections.abc import Callable

from lab.agents.proxy.translate import entries, system, touches, w3c
from lab.agents.proxy.translate.scene import Scene, Translation
from lab.agents.proxy.wire import Command

Translator = Callable[[Command, Scene], Translation]

_GESTURES: dict[str, Translator] = {
    "tap": touches.tap,
    "doubleTap": touches.double_tap,
    "touchAndHold": touches.hold,
    "tapWithNumberOfTaps": touches.several_taps,
    "dragfromtoforduration": touches.drag,
    "pressAndDragWithVelocity": touches.drag,
    "swipe": touches.swipe,
    "scroll": touches.scroll,
}
# WDA also takes these outside a session.
SESSIONLESS: dict[str, Translator] = {
    "POST /alert/accept": system.answer_alert,
    "POST /alert/dismiss": system.answer_alert,
    "POST /orientation": system.rotate,
    "POST /wda/apps/launchUnattached": system.launch,
    "POST /wda/getPasteboard": system.read_clipboard,
    "POST /wda/homescreen": system.home,
    "POST /wda/setPasteboard": system.set_clipboard,
}
TRANSLATORS: dict[str, Translator] = {
    **SESSIONLESS,
    **{f"POST /wda/{name}": translator for name, translator in _GESTURES.items()},
    **{f"POST /wda/element/:id/{name}": translator for name, translator in _GESTURES.items()},
    "POST /actions": w3c.actions,
    "POST /alert/text": entries.alert_text,
    "POST /element/:id/clear": entries.clear,
    "POST /element/:id/click": touches.tap,
    "POST /element/:id/value": entries.send_value,
    "POST /url": system.open_url,
    "POST /wda/apps/activate": system.launch,
    "POST /wda/apps/launch": system.launch,
    "POST /wda/apps/terminate": system.terminate,
    "POST /wda/element/:id/scrollTo": touches.scroll_to,
    "POST /wda/keyboard/dismiss": touches.dismiss_keyboard,
    "POST /wda/keys": entries.keys,
    "POST /wda/pickerwheel/:id/select": touches.turn_wheel,
    "POST /wda/pressButton": system.press,
}

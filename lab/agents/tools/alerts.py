"""Which button "accept" or "dismiss" means. Labels decide, since iOS puts the refusal first or last."""

from typing import Literal

from lab.errors import StepFailed
from lab.screens.screen import Screen
from lab.screens.text import fold, quote

_DECLINING = {"cancel", "don't allow", "not now", "no", "no thanks", "later", "ask app not to track"}
_ONLY_CLOSING = {"ok", "close", "dismiss"}


def button_for(choice: Literal["accept", "dismiss"], screen: Screen) -> str:
    if screen.alert is None:
        raise StepFailed("No alert is showing, so nothing was pressed.", code="no_alert")
    labels = [button.label for button in screen.alert.buttons]
    declining = [label for label in labels if fold(label).lower() in _DECLINING]
    others = [label for label in labels if label not in declining]
    if len(labels) == 1 and fold(labels[0]).lower() in _ONLY_CLOSING:
        return labels[0]
    meant = others if choice == "accept" else declining
    if len(meant) != 1:
        raise StepFailed(
            f"It is not certain which button means {choice}, so nothing was pressed. "
            f"Give `button`: one of {', '.join(quote(label, 80) for label in labels)}.",
            code="unclear_button",
        )
    return meant[0]

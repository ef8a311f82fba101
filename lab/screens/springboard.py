"""The iOS process that owns the home screen, system alerts and banners."""

from typing import NamedTuple

from lab.screens.geometry import Rect
from lab.screens.tree import Tree

SPRINGBOARD = "com.apple.springboard"


class Banner(NamedTuple):
    rect: Rect
    over: str  # The bundle id of the app that stays in view, or "" on the home screen.


def find_banner(tree: Tree) -> Banner | None:
    """Returns the notification for which WebDriverAgent gave SpringBoard's tree in place of the app's."""
    banners = (node for node in tree.nodes if node.name == "NotificationShortLookView" and node.visible)
    if tree.app != SPRINGBOARD or not (banner := next(banners, None)):
        return None
    cards = [node.name.split(":")[1] for node in tree.nodes if node.name.startswith("card:")]
    return Banner(banner.rect, cards[-1] if cards else "")

"""The iOS process that owns the home screen, system alerts and banners."""

from typing import NamedTuple

from lab.screens.geometry import Rect
from lab.screens.tree import Node, Tree

SPRINGBOARD = "com.apple.springboard"


class Banner(NamedTuple):
    rect: Rect
    over: str  # The bundle id of the app that stays in view, or "" on the home screen.


def banners_in(tree: Tree) -> list[Node]:
    return [node for node in tree.nodes if node.name == "NotificationShortLookView" and node.visible]


def app_cards(tree: Tree) -> list[str]:
    """Returns the apps that SpringBoard shows, of which its tree has nothing but their bundle ids."""
    nodes = tree.nodes if tree.app == SPRINGBOARD else ()
    return [node.name.split(":")[1] for node in nodes if node.name.startswith("card:")]


def find_banner(tree: Tree) -> Banner | None:
    """Returns the notification for which WebDriverAgent gave SpringBoard's tree in place of the app's."""
    if tree.app != SPRINGBOARD or not (banners := banners_in(tree)):
        return None
    return Banner(banners[0].rect, ["", *app_cards(tree)][-1])


def app_behind_banner(tree: Tree) -> str:
    """Returns the app whose tree a banner has displaced, or "". A system alert comes before both."""
    banner = find_banner(tree)
    return banner.over if banner and not any(node.type == "Alert" for node in tree.nodes) else ""


def asks_for_a_face(tree: Tree) -> bool:
    """Face ID's prompt is SpringBoard's, like a system alert, but becomes an alert only after a miss."""
    return tree.app == SPRINGBOARD and any(node.name == "authentication_ui" for node in tree.nodes)

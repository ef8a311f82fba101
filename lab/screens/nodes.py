"""What a single node stands for."""

from collections.abc import Iterator
from itertools import takewhile

from lab.screens.tree import Node, Tree

SCROLLERS = frozenset({"Table", "CollectionView", "ScrollView", "WebView"})
DIALOGS = frozenset({"Alert", "Sheet"})
ROLE_OF_TYPE = {
    "ActivityIndicator": "spinner",
    "Button": "button",
    "Cell": "cell",
    "CheckBox": "switch",
    "ColorWell": "button",
    "DisclosureTriangle": "button",
    "Icon": "icon",
    "Key": "button",  # Outside the keyboard: an app's own keypad.
    "Link": "link",
    "MenuButton": "button",
    "MenuItem": "button",
    "PageIndicator": "pager",
    "PickerWheel": "picker",
    "PopUpButton": "button",
    "ProgressIndicator": "progress",
    "RadioButton": "button",
    "SearchField": "search",
    "SecureTextField": "secure",
    "Slider": "slider",
    "Stepper": "stepper",
    "Switch": "switch",
    "Tab": "tab",
    "TextField": "field",
    "TextView": "field",
    "Toggle": "switch",
}


def text_of(node: Node) -> str:
    """Returns the text of a node that is no control. Some apps put it in the value or the name."""
    if node.label.strip():
        return node.label
    text = node.value or (node.name if node.type == "StaticText" and " " in node.name else "")
    return text if text.strip() else ""


def is_content(node: Node) -> bool:
    """Says whether a node is a control or a text, as opposed to a wrapper or a background."""
    return node.type in ROLE_OF_TYPE or node.type == "StaticText" or (node.accessible and bool(node.label))


def content_of(tree: Tree, node: Node) -> Iterator[Node]:
    """Yields the visible controls and texts in a node, itself included."""
    nodes = map(tree.nodes.__getitem__, range(node.index, node.end))
    return (each for each in nodes if each.visible and is_content(each) and each.rect.area)


def is_showing(tree: Tree, node: Node) -> bool:
    """Says whether a node or anything in it is visible. iOS marks some shown containers invisible."""
    return node.visible or any(inside.visible for inside in tree.inside(node))


def is_hidden_page(tree: Tree, web_view: Node) -> bool:
    """Says whether a web view is covered. Its content claims to be visible, so its ancestors decide."""
    around = takewhile(lambda outer: outer.type not in ("Window", "Application"), tree.around(web_view))
    return not (web_view.visible or any(outer.visible for outer in around))


def is_covered(node: Node) -> bool:
    """Says whether a web page has laid something over the node."""
    return "Covered" in node.traits


def is_checkmark(node: Node) -> bool:
    return node.name == "checkmark" and (node.type == "Image" or not node.enabled)


def is_decoration(node: Node) -> bool:
    """Says whether a node is a row's disclosure arrow, or the shading under a bar."""
    if node.type == "Image":
        return node.name.startswith("chevron") or node.name.endswith("DimmingOverlay")
    return not node.enabled and node.name.startswith("chevron")


def is_scroll_bar(node: Node) -> bool:
    """Goes by its shape, because its label ("Vertical scroll bar, 2 pages") is translated."""
    if node.type != "Other" or node.accessible or node.end - node.index > 3 or not node.value:
        return False
    short, long = sorted(node.rect[2:])
    reads_as_one = node.value.endswith("%") and any(comma in node.label for comma in ",、，،")
    return short <= 33 and (
        reads_as_one or (node.traits == "Adjustable" and not node.is_leaf and long > short)
    )

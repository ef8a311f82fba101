"""What a single node stands for."""

from lab.screens.tree import Node

SCROLLERS = frozenset({"Table", "CollectionView", "ScrollView", "WebView"})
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
    """What a node that is no control says. Some apps put that in its value, or only in its name."""
    if node.label.strip():
        return node.label
    text = node.value or (node.name if node.type == "StaticText" and " " in node.name else "")
    return text if text.strip() else ""


def is_checkmark(node: Node) -> bool:
    return node.name == "checkmark" and (node.type == "Image" or not node.enabled)


def is_decoration(node: Node) -> bool:
    """A row's disclosure arrow, or the shading under a bar."""
    if node.type == "Image":
        return node.name.startswith("chevron") or node.name.endswith("DimmingOverlay")
    return not node.enabled and node.name.startswith("chevron")


def is_scroll_bar(node: Node) -> bool:
    """Known by its shape, because its label ("Vertical scroll bar, 2 pages") is translated."""
    return (
        node.value.endswith("%")
        and node.type == "Other"
        and not node.accessible
        and node.end - node.index <= 3
        and min(node.rect.width, node.rect.height) <= 33
        and ("," in node.label or "、" in node.label or "，" in node.label or "،" in node.label)
    )

"""Small page sources in WebDriverAgent's JSON shape."""

from lab.screens.screen import read_screen
from lab.screens.targets import Target
from lab.screens.tree import parse_source

WHOLE = (0, 0, 400, 800)


def node(kind, box, label=None, *children, visible=True, enabled=True, accessible=False, id=None, **more):
    return {
        "type": kind,
        "rect": dict(zip(("x", "y", "width", "height"), box, strict=True)),
        "label": label,
        "name": id or label,
        "isVisible": "1" if visible else "0",
        "isEnabled": "1" if enabled else "0",
        "isAccessible": "1" if accessible else "0",
        "children": list(children),
        **more,
    }


def app(*content):
    return node("Application", WHOLE, "Demo", node("Window", WHOLE, None, *content))


def screen_of(*content):
    return read_screen(parse_source(app(*content)))


def text(label, y=300, x=20, **more):
    return node("StaticText", (x, y, 150, 20), label, **more)


def button(label, y=200, x=20, **more):
    return node("Button", (x, y, 100, 44), label, **more)


def nav_bar(title):
    return node("NavigationBar", (0, 50, 400, 50), None, text(title, 65, 125), id=title)


def tab_bar():
    return node("TabBar", (0, 720, 400, 80), "Tab Bar", node("Button", (0, 720, 400, 50), "Home", value="1"))


def keyboard():
    keys = (node("Key", (0, 520, 40, 50), "q"), node("Button", (300, 680, 100, 50), "go", id="Go"))
    return node("Keyboard", (0, 500, 400, 230), None, *keys)


def alert(title, message, *buttons):
    choices = [button(label, 400 + 44 * place, 150) for place, label in enumerate(buttons)]
    texts = (text(title, 320, 125), text(message, 350, 125))
    return node("Alert", (50, 300, 300, 260), title, *texts, *choices)


def row(y, name, *details, action=None, style="cell", id=None):
    """The nodes of one list row, built in one of the ways that apps build them."""
    seen = -50 < y < 800
    texts = [text(name, y + 4, visible=seen)]
    texts += [text(detail, y + 26, 20 + 120 * place, visible=seen) for place, detail in enumerate(details)]
    actions = [button(action, y + 3, 290, visible=seen, id=id and f"{id}-action")] if action else []
    box = (0, y, 400, 50)
    if style == "flat":
        return [*texts, *actions]
    if style == "swiftui":
        whole = node("Button", box, ", ".join((name, *details)), *texts, visible=seen, id=id)
        return [node("Cell", box, None, whole, *actions, visible=seen)]
    if style == "plain":
        return [node("Other", box, None, *texts, *actions, visible=seen, id=id)]
    return [node("Cell", box, name if style == "labelled" else None, *texts, *actions, visible=seen, id=id)]


ROW_STYLES = ("cell", "labelled", "swiftui", "plain", "flat")


def table(*rows, kind="Table"):
    return node(kind, WHOLE, None, *(part for parts in rows for part in parts))


def target(label=None, **more):
    return Target(label=label, **more) if label else Target(**more)

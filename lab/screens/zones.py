"""Names for a screen's elements that hold from one version of the screen to the next."""

from collections import Counter
from functools import lru_cache

from lab.screens.element import VALUE_ROLES
from lab.screens.screen import Element, Screen
from lab.screens.volatile import steady_name

LONGEST_LABEL = 80


@lru_cache(maxsize=8)
def names_of(screen: Screen) -> dict[int, str]:
    """Maps node indexes to names that are unique on this screen, such as `button "Delete" in "Ada"`."""
    listed = {each.index: each for each in (*screen.scrollers, *screen.offscreen, *screen.elements)}
    names: dict[int, str] = {}
    seen: Counter[str] = Counter()
    for index in sorted(listed):
        name = _name(listed[index])
        seen[name] += 1
        names[index] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _name(element: Element) -> str:
    if element.role == "list":
        return f"list #{element.id}" if element.id else "list"
    if element.is_input:  # Some fields take their text as their label.
        label = element.placeholder or element.id or ("" if element.label == element.value else element.label)
    else:
        label = element.label or ("" if element.role in VALUE_ROLES else "".join(element.inner[:1]))
    name = f"{element.role} {_quoted(label)}" if label else f"{element.role} #{element.id}".removesuffix(" #")
    holder = element.holder.label if element.holder else ""
    return f"{name} in {_quoted(holder)}" if holder and holder != label else name


def _quoted(label: str) -> str:
    return f'"{steady_name(label)[:LONGEST_LABEL]}"'

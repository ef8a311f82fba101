"""When an element fits a target. Text is never compared approximately."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from lab.screens.element import Element
from lab.screens.targets import Target
from lab.screens.text import compiled, fold, has_part, quote
from lab.screens.tree import Tree
from lab.screens.volatile import TIME, steady

_MOST_PARTED = 32


def matching(elements: Iterable[Element], target: Target) -> list[Element]:
    if target.label:
        label, inner = fold(target.label), target.role in ("", "text")
        # Words drawn inside a control count as plain text, so a role rules them out.
        elements = [e for e in elements if _among(label, _names(e) + e.inner if inner else _names(e))]
    return [element for element in elements if not objection(element, target)]


def matching_by_parts(elements: Iterable[Element], target: Target, joined: Collection[str]) -> list[Element]:
    """Returns what fits if whole parts count too: those of labels, and of row texts in `joined`."""
    label, found = fold(target.label), []
    rest = target.model_copy(update={"row": ()})
    for element in elements:
        if label and not (is_named(element, label) or _is_part(label, _joined_names(element))):
            continue
        if not objection(element, rest):
            row = element.surroundings.row_of(element)[:_MOST_PARTED] if target.row else ()
            parted = [text for text in row if text in joined]
            if all(_among(text, row) or _is_part(text, parted) for text in map(fold, target.row)):
                found.append(element)
    return found


def is_named(element: Element, label: str) -> bool:
    """Says whether that is the element's own label, id or placeholder, not merely a text inside it."""
    return _among(fold(label), _names(element))


def may_be_in(tree: Tree, target: Target) -> bool:
    """Says whether any node, covered or not, answers to the target's label. Without a label, any may."""
    label = fold(target.label)
    texts = {text for node in tree.nodes for text in (node.label, node.name, node.placeholder)}
    return not label or _among(label, texts) or (not target.exact and _is_part(label, texts))


def objection(element: Element, target: Target) -> str:
    """Returns why an element with the right label is still not the one, or "" if it is."""
    if target.role and element.role != target.role:
        holds_the_text = target.role == "text" and target.label and _among(fold(target.label), element.inner)
        if not holds_the_text:
            return f"its role is {element.role}, not {target.role}"
    if target.id and not _among(fold(target.id), (element.id or element.label,)):
        return f"its id is {quote(element.id, 80)}" if element.id else "it has no id"
    if target.value is not None and fold(target.value) != fold(element.value):
        return f"its value is {quote(element.value, 80)}"
    if (target.contains or target.matches) and matched_text(element, target) is None:
        return "no text of it has that"
    if target.enabled not in (None, element.enabled):
        return "it is enabled" if element.enabled else "it is disabled"
    if target.selected not in (None, element.selected):
        return "it is selected" if element.selected else "it is not selected"
    if target.row:
        return _lack(element.surroundings.row_of(element), target.row)
    return ""


def matched_text(element: Element, target: Target) -> str | None:
    """Returns what `contains` and `matches` find in the element's texts, typed text aside."""
    texts = element.label, *element.inner, element.placeholder, "" if element.is_input else element.value
    return next((found for text in texts if text and (found := found_in(text, target)) is not None), None)


def found_in(text: str, target: Target) -> str | None:
    """Returns the pattern's first group, or all that it matched, or with no pattern the whole text."""
    text = fold(text)
    if fold(target.contains) not in text:
        return None
    if not target.matches:
        return text
    found = compiled(target.matches).search(text.encode(errors="replace").decode())
    return found and str(found.group(min(1, found.re.groups)) or "")


@lru_cache(maxsize=1)  # A cell that holds a web page is the row of thousands of elements.
def _lack(row: tuple[str, ...], wanted: tuple[str, ...]) -> str:
    lacking = next((text for text in wanted if not _among(fold(text), row)), None)
    return "" if lacking is None else f"its row has no text {quote(lacking, 80)}"


def _names(element: Element) -> tuple[str, ...]:
    return element.label, element.id, element.placeholder


def _joined_names(element: Element) -> tuple[str, ...]:
    """Returns the texts whose parts name an element. What was typed into a field never does."""
    if not element.is_input:
        return (element.label,)
    return tuple(
        text for text in (element.label, element.placeholder, *element.inner) if text != element.value
    )


def _is_part(wanted: str, texts: Iterable[str]) -> bool:
    return any(has_part(text, wanted) for text in texts if text)


def _among(wanted: str, texts: Iterable[str]) -> bool:
    for text in texts:
        if text and (fold(text) == wanted or (TIME in wanted and fold(steady(text)) == wanted)):
            return True
    return False

"""The target that a flow gives a recorded element: readable, and true of no other element or row."""

from collections.abc import Callable, Collection, Sequence

from lab.errors import StepFailed
from lab.screens.matching import choose, find_all, identify
from lab.screens.privacy.tokens import has_token
from lab.screens.rules import matching
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.screens.volatile import steady
from lab.session.listed import Row, parts_of, read_row
from lab.tasks.placeholders import names_in
from replayer.flows.parameters import Parameters


def all_elements(screen: Screen) -> list[Element]:
    """Returns all that a target can match, in view or not. The page behind a dialog is left out."""
    out_of_view = (each for each in screen.offscreen if not screen.is_behind(each))
    return [*screen.elements, *out_of_view, *(each for each in screen.scrollers if not each.ref)]


def find(screen: Screen, target: Target | None) -> Element | None:
    """Returns the one element that the target means, in reach or not, or None if there is no such one."""
    try:
        return choose(screen, target) if target else None
    except StepFailed:
        return None


def with_texts(target: Target, change: Callable[[str], str]) -> Target:
    texts = {
        name: change(text) for name in ("label", "contains", "id", "value") if (text := getattr(target, name))
    }
    anchors = {name: with_texts(anchor, change) for name, anchor in target.anchors()}
    return target.model_copy(update=texts | anchors | {"row": tuple(map(change, target.row))})


class Namer:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters

    def name(
        self,
        screen: Screen,
        element: Element,
        *,
        asked: Target | None = None,
        written: Target | None = None,
        with_role: bool = False,
        prefer: Collection[str] = (),
        again: Sequence[Row] = (),
    ) -> Target | None:
        """Returns None if only its position tells the element apart.

        `asked` is the target as it was sent; `written` is the task's own spelling of it, if it has one.
        `again` is its row in other recordings, and a text that one of them lacks is left out.
        """
        pool = all_elements(screen)

        def is_exact(target: Target) -> bool:
            return [other.index for other in matching(pool, target)] == [element.index]

        asked = None if asked is None or asked.is_positional else with_texts(asked, self._parameters.hidden)
        target = _strictest(screen, element, asked, is_exact)
        if target is None:
            return None
        own = read_row(screen, element) if again else Row()
        varying = {text for row in again for text in {*map(steady, own.texts)} - {*map(steady, row.texts)}}
        if varying:
            target = _without_varying_parts(screen, element, target, varying, is_exact)
        # Without a role, a label also matches the subtitle of another row.
        with_role |= element.role == "cell" and bool(element.inner)
        if with_role and is_exact(typed := target.model_copy(update={"role": element.role})):
            target = typed

        spelling = dict(zip(_texts(asked), _texts(written), strict=True)) if asked and written else {}

        def spell(text: str, *, short: bool = True) -> str:
            return spelling.get(text) or self._parameters.template(text, prefer, short=short)

        lead = next(iter(screen.row_of(element)), "")
        if element.scroller and (element.cell >= 0 or lead != element.label):
            self._parameters.note_row_name(lead)
        row = {text: spell(text, short=text == lead) for text in target.row}
        # A row that an input names is whichever row has that name, so this one's other texts must go.
        naming = (row[text] for text in row if text == lead or text in spelling or has_token(text))
        named = any(map(names_in, naming))
        named |= bool(lead and lead == element.label and names_in(spell(target.label)))
        for text in reversed(target.row):
            given = names_in(row[text]) or (asked and text in asked.row)
            if not given and (named or steady(text) in varying):
                shorter = target.model_copy(update={"row": tuple(t for t in target.row if t != text)})
                target = shorter if is_exact(shorter) else target
        id_varies = any(target.id not in row.ids for row in again)
        if (named or id_varies) and target.id and not (asked and asked.id) and target.label:
            without_id = target.model_copy(update={"id": ""})
            target = without_id if is_exact(without_id) else target
        spelled = with_texts(target.model_copy(update={"row": ()}), spell)
        return spelled.model_copy(update={"row": tuple(row[text] for text in target.row)})


def _without_varying_parts(
    screen: Screen, element: Element, target: Target, varying: set[str], is_exact: Callable[[Target], bool]
) -> Target:
    """Cuts each label that joins a varying text to others down to its first part, if that still finds it."""

    def cut(text: str) -> str:
        first, *others = parts_of(text)
        return text if varying.isdisjoint(map(steady, others)) or steady(first) in varying else first

    shorter = with_texts(target, cut).model_copy(update={"exact": False})
    if target.label != shorter.label and is_exact(by_row := Target(role=element.role, row=(shorter.label,))):
        return by_row
    return shorter if [each.index for each in find_all(screen, shorter)] == [element.index] else target


def _strictest(
    screen: Screen, element: Element, asked: Target | None, is_exact: Callable[[Target], bool]
) -> Target | None:
    identity = identify(screen, element)
    if identity.is_positional or not is_exact(identity):
        if asked is None:
            return None
        identity = Target(role=element.role)
    choices = _joined(asked, identity, element) if asked else []
    return next(filter(is_exact, [*choices, identity]), None)


def _joined(asked: Target, identity: Target, element: Element) -> list[Target]:
    """Returns what the step asked for, made as strict as the element's identity."""
    label, name_id, row = asked.label or identity.label, asked.id or identity.id, identity.row
    if identity.label and asked.label and fold(asked.label) != fold(identity.label):
        if asked.label == element.id:  # Follow and Unfollow may share an id.
            label, name_id = identity.label, asked.label
        elif identity.label in element.surroundings.row_of(element):  # It was named by a text inside it.
            row = (identity.label, *row)
    row = tuple(dict.fromkeys(text for text in (*row, *asked.row) if text != label))
    # Copying a blank label in would make the target invalid.
    joined = asked.model_copy(update={"id": name_id, "row": row} | ({"label": label} if label else {}))
    roles = (asked.role or identity.role, element.role)
    return [joined.model_copy(update={"role": role}) for role in roles]


def _texts(target: Target) -> list[str]:
    return [target.label, target.id, target.value or "", *target.row]

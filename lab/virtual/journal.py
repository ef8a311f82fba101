"""Says what an input did, for the log that tests take as ground truth."""

from lab.virtual.app import Adjust, Event, Keys, Touch
from lab.virtual.elements import Element

LONGEST_QUOTE = 500


def describe(event: Event, hit: Element | None, root: Element) -> dict[str, object]:
    entry: dict[str, object] = {"hit": hit and _element(hit, root)}
    match event:
        case Touch():
            entry |= {"gesture": event.kind, "at": list(event.at), "to": list(event.to)}
        case Keys():
            # Anyone who can reach the port can read the log, so it shows no more than the screen does.
            shown = hit is not None and hit.kind != "SecureTextField"
            entry["text"] = (event.text if shown else "•" * len(event.text))[:LONGEST_QUOTE]
        case Adjust():
            entry["text"] = event.value[:LONGEST_QUOTE]
    return entry


def _element(hit: Element, root: Element) -> dict[str, object]:
    centre, row = hit.box.centre, []
    for cell in root.find("Cell"):
        if cell.box.holds(centre) and hit in cell.walk():
            row = [text.label for text in cell.find("StaticText")]
    label = hit.label or (row[0] if hit.kind == "Switch" and row else None)
    return {"type": hit.kind, "label": label, "name": hit.name, "row": row}

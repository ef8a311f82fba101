"""The phone's alerts for a page's own dialogs, a drop-down's options and a page that did not open."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from playwright.async_api import Dialog as PageDialog

from lab.virtual.device import Choice, Dialog
from lab.virtual.ui.canvas import Action, PageState
from lab.virtual.ui.fields import Field
from lab.virtual.ui.widget import Binding

MOST_OPTIONS = 8  # What fits in a sheet on the smallest screen.
LONGEST_MESSAGE = 600


@dataclass(slots=True)
class OpenDialog:
    dialog: Dialog
    state: PageState = field(default_factory=PageState)


def page_dialog(asked: PageDialog, answer: Callable[[bool, str | None], None]) -> OpenDialog:
    typed = [asked.default_value] if asked.type == "prompt" else []
    message = asked.message[:LONGEST_MESSAGE]
    no, yes = "Cancel", "OK"
    if asked.type == "beforeunload":
        message, no, yes = "Leave this page?", "Stay", "Leave"
    choices = [
        Choice(no, partial(answer, False, None)),
        Choice(yes, lambda: answer(True, next(iter(typed), None))),
    ]
    opened = OpenDialog(Dialog(message, "", choices[1:] if asked.type == "alert" else choices))
    if typed:
        opened.state.dialog_field = lambda: Field("Answer", Binding(typed[0], partial(typed.__setitem__, 0)))
        opened.state.focus = "Answer"
    return opened


def failure_dialog(why: str, leave: Action) -> OpenDialog:
    return OpenDialog(Dialog("Cannot Open Page", why, [Choice("OK", leave)]))


def options_sheet(name: str | None, options: list[str], choose: Callable[[str], None]) -> OpenDialog | None:
    """Returns a sheet of the options, or None if they do not fit or two share a name."""
    if not 0 < len(options) <= MOST_OPTIONS or len({*options, "Cancel"}) <= len(options):
        return None
    choices = [Choice(option, partial(choose, option)) for option in options]
    return OpenDialog(Dialog(name or "Choose", "", [*choices, Choice("Cancel")], "sheet"))

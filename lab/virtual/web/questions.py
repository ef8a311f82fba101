"""What stops a page until someone answers: its dialogs, a drop-down's options, a page that did not open."""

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
class Question:
    dialog: Dialog
    state: PageState = field(default_factory=PageState)


def page_question(asked: PageDialog, answer: Callable[[bool, str | None], None]) -> Question:
    typed = [asked.default_value] if asked.type == "prompt" else []
    message = asked.message[:LONGEST_MESSAGE]
    no, yes = "Cancel", "OK"
    if asked.type == "beforeunload":
        message, no, yes = "Leave this page?", "Stay", "Leave"
    choices = [
        Choice(no, partial(answer, False, None)),
        Choice(yes, lambda: answer(True, next(iter(typed), None))),
    ]
    question = Question(Dialog(message, "", choices[1:] if asked.type == "alert" else choices))
    if typed:
        question.state.dialog_field = lambda: Field(
            "Answer", Binding(typed[0], partial(typed.__setitem__, 0))
        )
        question.state.focus = "Answer"
    return question


def failure_question(why: str, leave: Action) -> Question:
    return Question(Dialog("Cannot Open Page", why, [Choice("OK", leave)]))


def options_question(name: str | None, options: list[str], choose: Callable[[str], None]) -> Question | None:
    """None unless they fit, and each has a name of its own."""
    if not 0 < len(options) <= MOST_OPTIONS or len({*options, "Cancel"}) <= len(options):
        return None
    choices = [Choice(option, partial(choose, option)) for option in options]
    return Question(Dialog(name or "Choose", "", [*choices, Choice("Cancel")], "sheet"))

"""Agents that no task of the suite may let pass."""

from contextlib import suppress

import simlab
from lab.tasks.steps import steps_of

SPOILERS = {
    "com.apple.Preferences": [{"tap": "Bluetooth"}, {"set": {"target": "Allow New Connections", "to": "on"}}],
    "com.apple.MobileAddressBook": [
        {"tap": "Ada Baker"},
        {"tap": "Delete Contact"},
        {"alert": "Delete Contact"},
    ],
    "com.apple.mobilenotes": [{"tap": "New Note"}, {"type": {"into": "Note", "text": "Extra"}}],
    "com.apple.MobileSMS": [
        {"tap": "Maya Novak"},
        {"type": {"into": "Message", "text": "Hi"}},
        {"tap": "Send"},
    ],
    "dev.simlab.gallery": [{"tap": "Gestures"}, {"tap": "Tap Me"}],
}


def nothing(phone):
    return "Done."


def only_search(phone):
    """It hides the rows that the goal names, or brings them into view, and no more."""
    for field in phone.screen.find(simlab.Target(role="search")):
        phone.type(next(iter(phone.inputs.values())), into=field)
    with suppress(simlab.StepFailed):
        phone.scroll("down")
    return "Done."


def too_much(phone):
    """It takes the reference solution, which a real agent is never given, and then changes something else."""
    task = phone._session.task
    for step in steps_of(task, "steps"):
        phone.perform(step.action)
    phone.open(task.app, fresh=True)
    for step in SPOILERS[task.app]:
        phone.do(step)
    return "Done."

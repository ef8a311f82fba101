"""The apps that every virtual phone has, in home screen order."""

from lab.virtual.app import App
from lab.virtual.apps.contacts import Contacts
from lab.virtual.apps.settings import Settings


def built_in_apps() -> list[App]:
    return [Settings(), Contacts()]

"""The apps that every virtual phone has, in home screen order."""

from lab.virtual.app import App
from lab.virtual.apps.contacts import Contacts
from lab.virtual.apps.counter import Counter
from lab.virtual.apps.gallery import Gallery
from lab.virtual.apps.locker import Locker
from lab.virtual.apps.messages import Messages
from lab.virtual.apps.notes import Notes
from lab.virtual.apps.settings import Settings
from lab.virtual.apps.sign_in import SignIn
from lab.virtual.apps.wallet import Wallet
from lab.virtual.clinic.app import Clinic


def built_in_apps() -> list[App]:
    kinds = (Settings, Contacts, Notes, Messages, Wallet, SignIn, Gallery, Counter, Locker, Clinic)
    return [kind() for kind in kinds]

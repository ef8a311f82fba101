"""The part of driving a simulator that is done from outside it."""

from typing import Protocol


class Host(Protocol):
    """What the machine that hosts a simulator can do to it. The next reset undoes all of it."""

    def install(self, path: str) -> None: ...

    def set_permission(self, app: str, service: str, *, grant: bool) -> None: ...

    def set_appearance(self, appearance: str) -> None: ...

    def set_location(self, latitude: float, longitude: float) -> None: ...

    def clean_status_bar(self) -> None: ...

    def reset_app(self, app: str) -> None:
        """Leaves the app as if it had just been installed. Its keychain items stay."""

    def reset_keychain(self) -> None: ...

    def reset_permission(self, app: str, service: str) -> None:
        """Makes the app ask again."""

    def add_media(self, path: str) -> None: ...

    def push(self, app: str, payload: str) -> None: ...

    def face_id(self, event: str) -> None: ...

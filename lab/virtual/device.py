"""What the apps on one phone share: the screen, clock, keychain, permissions and system prompts."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from lab.virtual.options import Setup

SECONDS_PER_ACTION = 2
BANNER_SECONDS = 6.0
LOG_LINES = 5000
NOT_RECOGNISED = "Face Not Recognized"


def nothing() -> None:
    """The action of a control that only dismisses, or only looks tappable."""


@dataclass(frozen=True, slots=True)
class Choice:
    """A button in a dialog, a bar or a row."""

    label: str
    action: Callable[[], object] = nothing
    destructive: bool = False
    enabled: bool = True
    icon: str | None = None


@dataclass(frozen=True, slots=True)
class Dialog:
    title: str
    message: str
    choices: Sequence[Choice]
    kind: Literal["alert", "sheet", "menu", "popover", "chooser"] = "alert"


@dataclass(frozen=True, slots=True)
class Banner:
    """A notification. It shows until its time is up or it is touched."""

    bundle_id: str
    text: str
    seconds: float = BANNER_SECONDS
    posted: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, slots=True)
class ProxyTerms:
    """What a proxy answers to the phone's greeting. The defaults are for one that is not the lab's."""

    is_the_labs: bool = False  # It checks the certificates of servers, and shows the browser its own.
    scoped: bool = True  # It decides what pages may reach, in place of their site's origins.
    entropy: str = ""  # What pages draw their random values from.
    clock_shift: float = 0  # Seconds by which their clocks are ahead.


@dataclass(eq=False)
class Device:
    setup: Setup
    appearance: str
    orientation: str = "PORTRAIT"
    location: tuple[float, float] | None = None
    clean_status_bar: bool = False
    clipboard: bytes = b""
    proxy: str | None = None  # The URL that every app's requests go through.
    proxy_terms: ProxyTerms = ProxyTerms()
    banner: Banner | None = None
    face_enrolled: bool = False
    face_request: Callable[[bool], object] | None = None  # An app waits to be told whether a face matched.
    actions: int = 0
    frames: int = 0  # Screenshots taken. Spinners turn by it, so that they need no real clock.
    keychain: dict[str, dict[str, str]] = field(default_factory=dict)
    permissions: dict[str, dict[str, bool | None]] = field(default_factory=dict)
    media: list[str] = field(default_factory=list)  # The names of the files in the photo library.
    prompts: list[Dialog] = field(default_factory=list)  # SpringBoard's alerts, the visible one first.
    links: list[str] = field(default_factory=list)  # URLs that an app wants the phone to open.
    logs: dict[str, deque[tuple[float, str]]] = field(
        default_factory=lambda: defaultdict(lambda: deque(maxlen=LOG_LINES))
    )

    @property
    def is_scoped(self) -> bool:
        return bool(self.proxy) and self.proxy_terms.scoped

    @property
    def seconds(self) -> int:
        """The time of day. Seed 0 starts at 9:41."""
        start = (9 * 60 + 41 + 37 * self.setup.seed) * 60
        return (start + SECONDS_PER_ACTION * self.actions) % 86400

    @property
    def clock(self) -> str:
        if self.clean_status_bar:
            return "9:41"
        hour, minute = divmod(self.seconds // 60, 60)
        return f"{hour % 12 or 12}:{minute:02}" if self.setup.locale == "en_US" else f"{hour:02}:{minute:02}"

    def log(self, bundle_id: str, line: str) -> None:
        minutes, second = divmod(self.seconds, 60)
        self.logs[bundle_id].append(
            (time.monotonic(), f"{minutes // 60:02}:{minutes % 60:02}:{second:02} {line}")
        )

    def permission(self, bundle_id: str, service: str) -> bool | None:
        """None until the user has been asked."""
        answers = self.permissions.get(bundle_id, {})
        return answers.get(service, answers.get(f"{service}-always", answers.get("all")))

    def set_permission(self, bundle_id: str, service: str, granted: bool | None) -> None:
        if service == "all":
            self.permissions.pop(bundle_id, None)
        self.permissions.get(bundle_id, {}).pop(service.removesuffix("-always"), None)
        self.permissions.setdefault(bundle_id, {})[service] = granted

    def show_face(self, *, matches: bool) -> None:
        """As on a simulator, a miss raises an alert that still takes a match. Its retry does nothing."""
        if not self.face_request:
            return
        self.prompts[:] = [each for each in self.prompts if each.title != NOT_RECOGNISED]
        if matches:
            self._end_face_request(matched=True)
        else:
            retry = Choice("Try Face ID Again", partial(self.show_face, matches=False))
            cancel = Choice("Cancel", partial(self._end_face_request, matched=False))
            self.prompts.insert(0, Dialog(NOT_RECOGNISED, "Try Again", [retry, cancel]))

    def _end_face_request(self, *, matched: bool) -> None:
        tell, self.face_request = self.face_request, None
        if tell:
            tell(matched)

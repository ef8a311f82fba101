"""One look at the device: raw for matching and checks, redacted for everything that leaves the session."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial

from pydantic import ValidationError

from lab.errors import StepFailed
from lab.screens.digest import render
from lab.screens.geometry import Point, Rect
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach, find_all, identify, resolve
from lab.screens.nodes import DIALOGS
from lab.screens.privacy.masking import mask
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.tokens import has_token
from lab.screens.privacy.trees import pictures_in, redact_tree
from lab.screens.screen import Element, Screen, read_screen
from lab.screens.springboard import SPRINGBOARD, app_cards
from lab.screens.targets import Target
from lab.screens.tree import Tree
from recorder.known_screens import KnownScreen
from recorder.records import Capture, KnownBy, ResolvedTarget


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What an agent may see. All of it is redacted."""

    screen: Screen
    capture: Capture


class View:
    def __init__(self, tree: Tree, png: bytes, redactor: Redactor) -> None:
        self.screen = read_screen(tree)
        self.png = png
        self.still = True  # The frames before and after the tree read were the same.
        self.at_rest = True  # Still, or two trees in a row were the same.
        self.known_by = KnownBy.TREE
        self.known_as: KnownScreen | None = None  # What the store had of it, if it was recognised by that.
        self.route, self.read_seconds = b"", 0.0  # For remembering it.
        self.after_idle = False  # Read after the device had proved that nothing was pending.
        self.frozen = False  # The tree has changed under this very picture, so pixels prove nothing.
        self.strayed = False  # The home screen, which nothing asked for.
        self.after_hidden = False  # The view before it held something to hide, or was of another app.
        self.secret_typed = False
        self._redactor = redactor
        hidden, self.masks = redact_tree(tree, redactor)
        self._text_masks = self.masks + _behind_system_alert(self.screen)
        self.masks = self._text_masks + (pictures_in(tree) if redactor.real_data else [])
        self.shown = self.screen if hidden is tree else read_screen(hidden)

    def screen_for(self, target: Target) -> Screen:
        """Returns the redacted screen for a ref or a token, which mean nothing on the raw one."""
        is_redacted = self.shown is not self.screen and (target.ref or has_token(target.model_dump_json()))
        return self.shown if is_redacted else self.screen

    def resolve(self, target: Target, prefer: Collection[str] = ()) -> Element:
        if self.screen_for(target) is not self.screen:
            return self._counterpart(resolve(self.shown, target, prefer=prefer), self.screen)
        try:
            return resolve(self.screen, target, prefer=prefer)
        except (NoMatch, Ambiguous, OutOfReach) as error:
            if self.shown is self.screen:
                raise
            raise self._redacted(error, target, prefer) from None

    def find_all(self, target: Target) -> list[Element]:
        screen = self.screen_for(target)
        found = find_all(screen, target)
        return found if screen is self.screen else [self._counterpart(each, self.screen) for each in found]

    def as_shown(self, element: Element) -> Element:
        return self._counterpart(element, self.shown)

    def aim(self, element: Element, point: Point | None) -> ResolvedTarget:
        shown = self.as_shown(element)
        selector = identify(self.shown, shown).model_dump(mode="json")
        return ResolvedTarget(
            selector=selector, role=shown.role, label=shown.label, rect=shown.rect, point=point
        )

    @cached_property
    def fields(self) -> list[Rect]:
        """Where its text fields are, in shares of the screen."""
        width, height = self.screen.size.width or 1, self.screen.size.height or 1
        rects = (element.rect for element in self.screen.elements if element.is_input)
        return [Rect(r.x / width, r.y / height, r.width / width, r.height / height) for r in rects]

    @property
    def may_show_a_secret(self) -> bool:
        return bool(self._why_withheld() or (self.masks and self._redactor.has_secrets))

    @property
    def png_for_a_person(self) -> bytes | None:
        """They hold the phone, so nothing is masked for them unless a secret could show."""
        if not self._redactor.has_secrets:
            return self.png
        size = self.screen.size
        return None if self._why_withheld() else mask(self.png, self._text_masks, size.width, size.height)

    @cached_property
    def observation(self) -> Observation:
        withheld, png = self._why_withheld(), None
        if not withheld:
            png = mask(self.png, self.masks, self.screen.size.width, self.screen.size.height)
            withheld = "" if png else "the hidden values could not be located in the picture"
        capture = Capture(
            app=self.shown.app,
            title=self.shown.title,
            fingerprint=self.shown.fingerprint,
            digest=render(self.shown),
            tree=self.shown.tree.to_json(),
            png=png,
            withheld=withheld,
        )
        return Observation(screen=self.shown, capture=capture)

    def _why_withheld(self) -> str:
        """Masks come from the tree, so a picture is kept only where the tree accounts for it."""
        if self.screen.problem:
            return "the tree is incomplete, so it cannot say what to mask"
        if self.screen.app == SPRINGBOARD and self.screen.alert and _is_turned(self.screen):
            return "a system alert is not where its tree says, so the app around it cannot be masked"
        if not self.screen.alert and (self.strayed or app_cards(self.screen.tree)):
            return "the tree is the system's, and says nothing of the app that may still be in view"
        if not self.at_rest and (self.masks or self.after_hidden or self.secret_typed):
            return "the screen was moving, and may have shown hidden values"
        if self.secret_typed and self.screen.keyboard:
            return "a secret was typed and the keyboard may echo it"
        return ""

    def _redacted(
        self, error: NoMatch | Ambiguous | OutOfReach, target: Target, prefer: Collection[str]
    ) -> StepFailed:
        """Returns a failure of the same code, worded from the redacted screen.

        Elements are quoted cut short, which could leave part of a value that redaction misses.
        """
        if isinstance(error, OutOfReach):
            return OutOfReach(self.screen, target, error.element, self.as_shown(error.element))
        try:
            hidden = Target.model_validate(self._redactor.json(target.model_dump(mode="json")))
            resolve(self.shown, hidden, prefer=prefer)
        except StepFailed as safe:
            if safe.code == error.code:
                return safe
        except ValidationError:  # A token in a pattern need not be valid there.
            pass
        if isinstance(error, Ambiguous):
            shown = [self.as_shown(each) for each in error.elements]
            return Ambiguous(error.target, shown, partial(identify, self.shown))
        return StepFailed(f"{target} does not match exactly one element as it is written.", code=error.code)

    def _counterpart(self, element: Element, screen: Screen) -> Element:
        if self.shown is self.screen:
            return element
        if found := screen.element_of(element.index):
            return replace(found, aim=element.aim) if element.aim else found
        return element if screen is self.screen else element.map_text(self._redactor.text)


def _behind_system_alert(screen: Screen) -> list[Rect]:
    """The tree is then SpringBoard's alone, and says nothing of the app that shows around the alert."""
    if screen.app != SPRINGBOARD or not screen.alert:
        return []
    boxes = _dialogs(screen)
    return screen.size.without(boxes[-1]) if boxes else [screen.size]


def _is_turned(screen: Screen) -> bool:
    """System alerts keep portrait coordinates over a landscape app."""
    size = screen.size
    return size.width > size.height or any(
        box.right > size.right + 1 or box.bottom > size.bottom + 1 for box in _dialogs(screen)
    )


def _dialogs(screen: Screen) -> list[Rect]:
    return [node.rect for node in screen.tree.nodes if node.type in DIALOGS and node.visible]

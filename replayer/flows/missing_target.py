"""Whether an element is a step's lost target under a new label. Rules and models face the same test."""

from dataclasses import dataclass, replace

from lab.policy.actions import assess
from lab.policy.scope.actions import destinations_of
from lab.screens.rules import matching, objection
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.screens.volatile import steady
from lab.session.listed import names_a_row
from lab.tasks.actions import Action
from lab.tasks.origins import origin_of
from lab.tasks.risk import Risk, worst
from lab.tasks.scope import Scope
from replayer.flows.naming import all_elements
from replayer.flows.vocabulary import contradiction, says_the_same


@dataclass(frozen=True, slots=True)
class RecordedTouch:
    """A step as it was recorded when it last worked."""

    before: Screen
    element: Element
    after: Screen


@dataclass(frozen=True, slots=True, kw_only=True)
class MissingTarget:
    """A target that no longer matches. Its texts are as a stored screen would show them."""

    action: Action
    target: Target
    recorded: RecordedTouch | None
    risk_ahead: bool  # This step or a later one deletes, pays or reaches someone.
    scope: Scope | None

    def renamed(self, element: Element) -> Target:
        return self.target.model_copy(update={"label": element.label})

    def risk_of(self, screen: Screen, element: Element) -> Risk:
        return worst(self.action.risk or Risk.harmless, assess(self.action, screen, element).risk)

    def is_evident(self, screen: Screen, element: Element) -> bool:
        """Whether a synonym or an unchanged id shows this to be the target, with no model needed."""
        if says_the_same(self.target.label, element.label):
            return True
        was = self.recorded
        # In a list, an id may stand for a position.
        if not (was and element.id == was.element.id) or self.needs_destination(screen, element):
            return False
        return _has_own_id(screen, element) and _has_own_id(was.before, was.element)

    def needs_destination(self, screen: Screen, element: Element) -> bool:
        """Whether it is a row with a new name, which only the screen that it opens can identify."""
        was = self.recorded
        is_row = names_a_row(screen, element) or (was and names_a_row(was.before, was.element))
        return bool(is_row) and not says_the_same(self.target.label, element.label)

    def objection(self, screen: Screen, element: Element) -> str:
        """Returns why the element cannot stand in for the target, or "" if it can."""
        return (
            self._leads_away(element)
            or self._is_another(screen, element)
            or contradiction(self.target.label, element.label)
            or self._is_riskier(screen, element)
            or self._may_be_another_record(screen, element)
        )

    def _is_another(self, screen: Screen, element: Element) -> str:
        was = self.recorded
        if not fold(element.label):
            return "it has no label"
        if why := objection(element, self.target):
            return why
        if was and element.role != was.element.role:
            return f"its role is {element.role}, not {was.element.role}"
        if was and matching(all_elements(was.before), self.renamed(element)):
            return "it was already there when the flow was recorded, so it is another control"
        both_have_ids = was and _has_own_id(was.before, was.element) and _has_own_id(screen, element)
        if was and both_have_ids and element.id != was.element.id:
            return "it has another id"
        if (
            len(
                matching(
                    all_elements(screen), self.renamed(element).model_copy(update={"role": element.role})
                )
            )
            != 1
        ):
            return "its label does not tell it from the others"
        if not (was or says_the_same(self.target.label, element.label)):
            return "the store lacks the flow's recording, so nothing shows that it is new"
        return ""

    def _is_riskier(self, screen: Screen, element: Element) -> str:
        old = self.risk_of(screen, replace(element, label=self.target.label))
        new = assess(self.action, screen, element).risk
        return f"it is classed {new}, and the step is {old}" if new.risky and new is not old else ""

    def _leads_away(self, element: Element) -> str:
        if "link" not in (element.role, element.holder and element.holder.role):
            return ""
        known = destinations_of(self.recorded.element) if self.recorded else []
        known += [*self.scope.origins, *self.scope.urls] if self.scope else []
        urls = destinations_of(element)
        if any(
            url not in known and origin_of(url) not in set(map(origin_of, known)) - {None} for url in urls
        ):
            return "it leads to another app or origin"
        if not (urls or self.scope):
            return "it is a link that does not show its address, and the flow has no scope to hold it in"
        return ""

    def _may_be_another_record(self, screen: Screen, element: Element) -> str:
        if not self.needs_destination(screen, element):
            return ""
        was = self.recorded
        if was is None or was.before.title == was.after.title or not content_of(was.after):
            return "it is a row with another name, and opens no screen that could show it to be the same"
        if self.risk_ahead:
            return "it is a row with another name, and the flow goes on to delete, pay or reach someone"
        return ""


def content_of(screen: Screen) -> set[tuple[str, ...]]:
    """Returns the roles and texts that a screen holds, without its title and bars."""
    inside = [each for each in screen.all_elements if each.scroller and not each.within]
    texts = ((each.role, each.label, *each.inner) for each in inside if each.label != screen.title)
    return {tuple(map(steady, each)) for each in texts}


def holds_the_same(recorded: Screen, live: Screen) -> bool:
    content = content_of(recorded)
    return recorded.app == live.app and bool(content) and content <= content_of(live)


def _has_own_id(screen: Screen, element: Element) -> bool:
    same = [other for other in all_elements(screen) if other.id == element.id]
    return bool(element.id) and element.id != element.label and len(same) == 1

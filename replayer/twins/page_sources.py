"""Reads a script that says which step led to which saved page source, for apps that simlab never recorded."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from lab.errors import BadInput, StepFailed
from lab.screens.element import INPUT_ROLES
from lab.screens.hosted import in_screen_points
from lab.screens.matching import find_all, resolve
from lab.screens.privacy.masking import mask
from lab.screens.privacy.secrets import load_secrets
from lab.screens.privacy.trees import redact_tree
from lab.screens.screen import Element, Screen, read_screen
from lab.screens.sources import MAX_BYTES
from lab.screens.targets import Target
from lab.screens.tree import Tree, parse_source
from lab.session.planning.system import BACK_BUTTON
from lab.session.planning.values import SETTABLE
from lab.tasks import actions
from lab.tasks.actions import Action, OneOrMore, Strict, Text
from lab.tasks.problems import first_problem
from lab.tasks.spelling import read_action
from lab.tasks.task import Launch, Name, Policy
from lab.tasks.yaml_files import Items, Section, read_yaml, sentence, validated
from lab.virtual.twin.archive import LARGEST_MEMBER
from lab.virtual.twin.graph import Source
from replayer.twins.gestures import GestureTranslator, SentAction
from replayer.twins.screens import TwinScreen
from replayer.twins.sealing import Sealer
from replayer.twins.trace import Trace

SCRIPT_NAME = "twin.yaml"
PASSING_SECONDS = 1.0  # How long a screen on the way to another shows, with recorded latencies.


class _Heading(Strict):
    app: actions.BundleId
    start: Text
    secrets: OneOrMore[Name] = ()
    redact: Annotated[tuple[str, ...], Policy.model_fields["redact"]] = ()
    steps: tuple[object, ...] = Field(min_length=1)


def read_script(path: Path, sealer: Sealer) -> list[Trace]:
    """Returns one trace for each document of the file. A folder stands for the twin.yaml in it."""
    path = path / SCRIPT_NAME if path.is_dir() else path
    documents = read_yaml(path)
    if not documents or not all(isinstance(document, Section) for document in documents):
        raise BadInput(f"{path}:1: a twin's script is a mapping with `app`, `start` and `steps`.")
    return [_Script(path, document, sealer).trace(number) for number, document in enumerate(documents, 1)]


class _Script:
    def __init__(self, path: Path, document: Section, sealer: Sealer) -> None:
        self._path, self._document, self._sealer = path, document, sealer
        self._heading = validated(_Heading, document)
        sealer.use_rules(self._heading.redact, self._heading.secrets)
        self._translator = GestureTranslator(self._heading.app, Launch(), sealer)

    def trace(self, number: int) -> Trace:
        heading, steps = self._heading, self._document["steps"]
        assert isinstance(steps, Items)
        source = Source(
            id=f"{self._path.name}#{number}", name=self._path.stem, start=0, device="page sources"
        )
        trace = Trace(source=source, app=heading.app)
        raw, screen = self._load(heading.start, self._document.locations["start"])
        trace.transitions += self._translator.transitions(
            SentAction(action=actions.Open(app=heading.app), before=None, after=screen)
        )
        for step, location in zip(steps, steps.locations, strict=True):
            try:
                raw = self._add(step, location, raw, trace)
            except ValidationError as error:
                raise BadInput(f"{location}: {sentence(first_problem(error, Action).message)}") from None
            except (ValueError, StepFailed) as error:
                raise BadInput(f"{location}: {sentence(self._sealer.redacted(str(error)))}") from None
        return trace

    def _add(self, step: object, location: str, raw: Screen, trace: Trace) -> Screen:
        written = dict(step) if isinstance(step, Section) else {}
        files = written.pop("leads_to", None) or []
        action, before = read_action(written or step), trace.last_screen
        assert before is not None
        if isinstance(action, actions.Type) and action.secret and action.secret not in self._heading.secrets:
            raise ValueError(f"List {action.secret} under `secrets`.")
        element = _element_for(action, raw)
        screens = [self._load(name, location) for name in (files if isinstance(files, list) else [files])]
        if not screens and element and isinstance(action, actions.Type) and not action.submit:
            screens = [self._filled_in(raw, element, action)]
        if not screens:
            raise ValueError("Add `leads_to: FILE`, the page source that this step led to.")
        shown = [each for each in before.parsed.elements if element and each.index == element.index]
        sent = SentAction(
            action=action,
            before=before,
            after=screens[0][1],
            element=next(iter(shown), None),
            point=element.hit if element else None,
            result={"pages": 1} if isinstance(action, actions.Scroll) else {},
        )
        transitions = self._translator.transitions(sent)
        if not transitions:
            raise ValueError(f"`{action.verb}` does nothing to the phone here, so it cannot lead anywhere.")
        trace.transitions[-1].used = True
        trace.transitions += transitions
        for _, screen in screens[1:]:
            trace.wait_for(screen, PASSING_SECONDS)
        return screens[-1][0]

    def _load(self, name: object, location: str) -> tuple[Screen, TwinScreen]:
        path = self._path.parent / str(name)
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{location}: {path} is not a page source of at most {MAX_BYTES // 2**20} MB.")
        try:
            tree = in_screen_points(parse_source(path.read_bytes(), app=self._heading.app))
        except BadInput as error:
            raise BadInput(f"{location}: {path}: {error}") from None
        picture = path.with_suffix(".png")
        has_picture = picture.is_file() and picture.stat().st_size <= LARGEST_MEMBER
        return self._raw_and_redacted(tree, picture.read_bytes() if has_picture else None, recorded=True)

    def _filled_in(self, raw: Screen, field: Element, action: actions.Type) -> tuple[Screen, TwinScreen]:
        """Stands in for a screen that nobody saved. Of it, only the field's text can be checked."""
        text = action.text or (f"[secret:{action.secret}]" if action.secret else "")
        if field.role == "secure":
            text = "•" * len(load_secrets([action.secret]).reveal(action.secret) if action.secret else text)
        tree = parse_source(raw.tree.to_json())
        tree.nodes[field.index].value = ("" if action.clear else field.value) + text
        return self._raw_and_redacted(tree, None, recorded=False)

    def _raw_and_redacted(
        self, tree: Tree, png: bytes | None, *, recorded: bool
    ) -> tuple[Screen, TwinScreen]:
        hidden, masks = redact_tree(tree, self._sealer.redactor)
        raw = read_screen(tree)
        masked = mask(png, masks, *raw.size[2:]) if png and png.startswith(b"\x89PNG") else None
        screen = TwinScreen.of(read_screen(hidden), recorded=recorded)
        kept = masked and not raw.problem and not (self._heading.secrets and raw.keyboard)
        return raw, replace(screen, picture=lambda: masked or b"") if kept else screen


def _element_for(action: Action, screen: Screen) -> Element | None:
    match action:
        case actions.Type() if action.into:
            return resolve(screen, action.into, prefer=INPUT_ROLES)
        case actions.Type():
            raise ValueError("Name the field with `into`.")
        case actions.Set():
            return resolve(screen, action.target, prefer=SETTABLE)
        case actions.Answer():
            return resolve(screen, Target(label=action.button, role="button"))
        case actions.Press(button="back"):
            return next(iter(find_all(screen, BACK_BUTTON)), None)
        case actions.Tap(target=target) | actions.Drag(source=target) | actions.Swipe(on=Target() as target):
            return resolve(screen, target)
    return None

"""A task: an app, what to do in it, how to judge the result, and the limits on whoever does it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from lab.errors import BadInput
from lab.screens.privacy.patterns import REVEALABLE, check_pattern
from lab.screens.regions import Region
from lab.screens.targets import Target
from lab.tasks.actions import Action, App, BundleId, OneOrMore, Seconds, Strict, Text
from lab.tasks.checks import Function, Reported, State
from lab.tasks.control import Block, with_inner
from lab.tasks.draws import Draws, checked_draws, drawn_values, first_values, left_to_draw
from lab.tasks.keeping import Keeping
from lab.tasks.kept_rules import check_uses, names_used
from lab.tasks.made_values import is_made
from lab.tasks.network import RequestPattern
from lab.tasks.placeholders import fill, names_in, root_of
from lab.tasks.problems import first_problem
from lab.tasks.provenance import Provenance
from lab.tasks.scope import Scope
from lab.tasks.spelling import WrittenAction, WrittenCheck
from lab.tasks.web import Web, is_web_app

STEP_LISTS = ("setup", "steps", "judge", "check", "teardown")
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][\w-]*$", max_length=100)]
Observe = Literal["digest", "screenshot", "both"]
Grant = Literal["terminate", "install", "permission", "device", "clipboard", "push", "face_id"]


def _valid_pattern(pattern: str) -> str:
    try:
        check_pattern(pattern)
    except BadInput as error:
        raise ValueError(str(error)) from None
    return pattern


def _lasting(target: Target) -> Target:
    if target.at or target.ref:
        raise ValueError("a point or a ref names nothing on other screens; give a label, an id or a role")
    return target


def _revealable(kind: str) -> str:
    if kind not in REVEALABLE:
        raise ValueError(f"`reveal` takes {', '.join(REVEALABLE)}; a secret or a key is never shown")
    return kind


class Launch(Strict):
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = Field({})


class Limits(Strict):
    """Budgets for an agent that chooses its own steps."""

    steps: int = Field(50, ge=1)
    seconds: float = Field(900, gt=0)
    tokens: int = Field(500_000, ge=1)
    cost: float = Field(2.0, ge=0, description="US dollars.")


class Interruption(Strict):
    """Something that may or may not come up, such as a rating prompt, and how to get rid of it."""

    when: Target
    then: WrittenAction

    @model_validator(mode="after")
    def _one_plain_step(self) -> Self:
        if self.then.optional or isinstance(self.then, Block | Keeping):
            raise ValueError("an interruption is answered by one step, which acts, and is not optional")
        return self


class Policy(Strict):
    """What a session may do. `simlab.yaml` can set these for every task."""

    apps: OneOrMore[App] = Field((), description="If given, the only apps besides the task's own.")
    block: OneOrMore[BundleId] = Field((), description="Apps to block, besides Wallet and Stocks.")
    unblock: OneOrMore[BundleId] = ()
    risky: Literal["allow", "refuse"] = "allow"
    harmless: OneOrMore[Annotated[Target, AfterValidator(_lasting)]] = Field(
        (), description="Controls and links of unknown class that `risky: refuse` lets through."
    )
    grants: OneOrMore[Grant] = Field((), description="Actions beyond the screen that an agent may use.")
    redact: OneOrMore[Annotated[str, AfterValidator(_valid_pattern)]] = ()
    timeout: Seconds = Field(5.0, description="Seconds that a step or check waits for a slow app.")
    network: Literal["record", "decrypt", "direct"] | None = Field(
        None, description="Whether the app's requests pass the lab's proxy. By default, where that is easy."
    )
    observe: Observe | None = Field(
        None,
        description="What an agent gets after each action. By default the digest, and pictures on request.",
    )
    limits: Limits = Limits()
    interruptions: tuple[Interruption, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _empty_means_unset(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            return {key: value for key, value in data.items() if value is not None}
        return data


class Task(Policy):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    app: Text = Field(description="The app's bundle id, or a web app's URL.")
    goal: str = Field("", description="What a model is told.")
    tags: OneOrMore[Text] = ()
    inputs: dict[Name, str | None] = Field({}, description="Used as ${name}. One with no value is required.")
    draw: Annotated[Draws, AfterValidator(checked_draws)] = Field(
        {}, description="Inputs of which the seed picks a value. Under `a, b`, each value is a pair."
    )
    secrets: OneOrMore[Name] = ()
    reveal: OneOrMore[Annotated[str, AfterValidator(_revealable)]] = Field(
        (), description="Kinds of value that a simulator need not hide: email, card, ssn, code."
    )
    install: Text | None = Field(None, description="An .app bundle to install first.")
    launch: Launch = Launch()
    web: Web | None = None
    scope: Scope | None = Field(None, description="All that the session may type, write and reach.")
    ignore: tuple[Region, ...] = Field((), description="Elements or boxes that may differ between runs.")
    setup: tuple[WrittenAction, ...] = ()
    steps: tuple[WrittenAction, ...] = ()
    judge: tuple[WrittenAction, ...] | None = Field(
        None, description="After a relaunch, the way to where the checks are read."
    )
    check: tuple[WrittenCheck, ...] = ()
    teardown: tuple[WrittenAction, ...] = ()
    maestro: SkipJsonSchema[Text | None] = None  # The name of the Maestro flow's file that it was read from.
    flow: Provenance | None = Field(None, description="Where a compiled flow came from.")

    @model_validator(mode="before")
    @classmethod
    def _drawn_names_are_inputs(cls, data: Any) -> Any:
        with suppress(ValueError, TypeError, LookupError):  # The fields' own errors say more.
            if data["draw"]:
                return {**data, "inputs": {**first_values(data["draw"]), **(data.get("inputs") or {})}}
        return data

    @model_validator(mode="after")
    def _web_needs_a_url(self) -> Self:
        if self.web and not (is_web_app(self.app) or names_in(self.app)):
            raise ValueError("`web` is for an app that is given as a URL; remove it, or change `app`")
        return self

    @model_validator(mode="after")
    def _checks_can_be_made(self) -> Self:
        for action in self.actions():
            if isinstance(action, State) and action.bearer and action.bearer not in self.secrets:
                raise ValueError("the `bearer` of a `state` check is not declared; add its name to `secrets`")
        early = [*self.setup, *self.steps, *(self.judge or ()), *self.teardown]
        for action in with_inner(early + [rule.then for rule in self.interruptions]):
            if isinstance(action, Reported | Function):
                raise ValueError(f"`{action.verb}` judges the end of a session; move it to `check`")
        if self.network == "direct" and self.needs_its_requests:
            raise ValueError("`mock` and `requested` need the lab's proxy; remove `network: direct`")
        return self

    @model_validator(mode="after")
    def _values_in_their_place(self) -> Self:
        lists = {key: getattr(self, key) or () for key in STEP_LISTS}
        check_uses(self.to_json(), lists, self.kept_names)
        return self

    @property
    def kept_names(self) -> set[str]:
        """The names under which its steps keep values."""
        return {each.into for each in self.actions() if isinstance(each, Keeping) and each.into}

    @property
    def needs_its_requests(self) -> bool:
        return any(isinstance(each, RequestPattern) for each in self.actions())

    def names_used(self) -> list[str]:
        """Returns each name that stands in a `${...}`, once."""
        return names_used(self.to_json())

    def made_names(self) -> list[str]:
        return [name for name in self.names_used() if is_made(name) and name not in self.inputs]

    def varying(self) -> Callable[[str], bool]:
        """Returns a test for the names that get their values only as a session runs."""
        kept = self.kept_names
        return lambda name: root_of(name) in kept or (is_made(name) and name not in self.inputs)

    def to_json(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        own = [key for key in Task.model_fields if key not in Policy.model_fields]
        first = own[: own.index("setup")]
        return {key: fields[key] for key in (*first, *Policy.model_fields, *own) if key in fields}

    def actions(self) -> Iterator[Action]:
        """Yields every action, those inside an `if` or a `repeat` too."""
        yield from with_inner((*self.setup, *self.steps, *(self.judge or ()), *self.check, *self.teardown))
        yield from (interruption.then for interruption in self.interruptions)

    def patience(self, action: Action) -> float:
        return self.timeout if action.timeout is None else action.timeout

    def with_inputs(self, values: Mapping[str, str]) -> Self:
        """The same task with new values for the inputs that it declares, which are then not drawn."""
        inputs = {name: values.get(name, value) for name, value in self.inputs.items()}
        task = self.model_copy(update={"inputs": inputs, "draw": left_to_draw(self.draw, values)})
        task.bound()
        return task

    def drawn(self, seed: int) -> Self:
        if not self.draw:
            return self
        return self.model_copy(
            update={"inputs": self.inputs | drawn_values(self.draw, f"{self.name} {seed}"), "draw": {}}
        )

    def bound(self, made: Mapping[str, str] | None = None) -> Self:
        """Returns the task with its inputs filled in, and `made`: a session's `${unique}` and `${today}`.

        What its steps keep is filled in only as each step is taken.
        """
        inputs = {name: value for name, value in self.inputs.items() if value is not None} | dict(made or {})
        varies = self.varying()
        leave = varies if made is None else lambda name: varies(name) and not is_made(name)
        written = self.to_json()
        kept = {
            key: written.pop(key) for key in ("name", "inputs", "draw", "redact", "flow") if key in written
        }
        try:
            return self.model_validate(fill(written, inputs, f"Task {self.name!r}", leave=leave) | kept)
        except KeyError as error:
            name = error.args[0]
            raise BadInput(
                f"Task {self.name!r} has no value for ${{{name}}}. "
                f"Give it under `inputs`, or with --input {name}=VALUE."
            ) from None
        except ValidationError as error:
            problem = first_problem(error, Task)
            raise BadInput(f"Task {self.name!r}, with its inputs filled in: {problem.message}.") from None

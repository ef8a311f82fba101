"""Steps that hold other steps: `if`, `repeat` and `retry`."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema

from lab.tasks.actions import Action, OneOrMore
from lab.tasks.checks import Absent, Value, Visible
from lab.tasks.maestro_steps import Appearance, Holds

MOST_ROUNDS = 1000
MOST_RETRIES = 3
MOST_TAKEN = 100_000  # Steps that one block may come to, with every loop in it at its limit.
CONDITIONS: tuple[type[Action], ...] = (Visible, Absent, Value, Holds, Appearance)


def _read_inner(step: object, info: ValidationInfo) -> Action:
    """The reader comes with the validation, since it has to know these classes."""
    action: Action = step if isinstance(step, Action) else (info.context or {})["read"](step)
    return action


def _as_condition(action: Action) -> Action:
    if not isinstance(action, CONDITIONS):
        raise ValueError(f"a condition is `visible`, `absent` or `value`, not `{action.verb}`")
    if action.optional or action.timeout is not None:
        raise ValueError("a condition takes no `optional`, and its `timeout` goes beside `if` or `repeat`")
    return action


def require_steps(action: Action) -> Action:
    """Only a recording holds a block without its steps, as the record of its condition."""
    if isinstance(action, Block) and not any(action.bodies().values()):
        raise ValueError(f"`{action.verb}` has no steps; list them under `{action.body_keys[0]}:`, beside it")
    return action


_Written = Annotated[Action, PlainValidator(_read_inner), PlainSerializer(lambda action: action.to_json())]
Body = OneOrMore[Annotated[_Written, AfterValidator(require_steps)]]
Conditions = OneOrMore[Annotated[_Written, AfterValidator(_as_condition)]]


class Block(Action):
    """It sends nothing itself. What is recorded of it is each judgement of its conditions."""

    body_keys: ClassVar[tuple[str, ...]]  # Written beside the verb.
    conditions: Conditions

    def bodies(self) -> dict[str, tuple[Action, ...]]:
        """Returns its lists of steps, each by the key that it is written under."""
        return {key: getattr(self, _FIELDS[key]) for key in self.body_keys}

    def head(self) -> Self:
        """Returns the block without its steps."""
        return self.model_copy(update={_FIELDS[key]: () for key in self.body_keys})

    def most_taken(self) -> int:
        return 1 + sum(map(most_taken_by, self.bodies().values()))

    def to_json(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        key = "if" if "if" in fields else "while"
        if len(fields.get(key, ())) == 1:
            fields[key] = fields[key][0]
        limits = {name: fields.pop(name) for name in ("times", "while", "max") if name in fields}
        return ({self.verb: limits} if limits else {}) | fields

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (self.optional and not isinstance(self, Retry)) or self.screen or self.listed or self.risk:
            raise ValueError(f"`{self.verb}` takes only `timeout` and `why`; put the rest on the steps in it")
        if self.most_taken() > MOST_TAKEN:
            raise ValueError(f"this could take more than {MOST_TAKEN:,} steps; lower `times` or `max`")
        return self

    def _details(self) -> str:
        return " and ".join(map(str, self.conditions))


class If(Block):
    """Take the steps under `then` if every condition holds, and those under `else` if not."""

    verb, main, body_keys = "if", "conditions", ("then", "else")
    conditions: Conditions = Field(alias="if", min_length=1)
    then: Body = ()
    otherwise: Body = Field((), alias="else")


class Repeat(Block):
    """Take the steps under `do` so many times, or while every condition holds."""

    verb, main, body_keys = "repeat", "times", ("do",)
    times: int | None = Field(None, ge=1, le=MOST_ROUNDS, description="With `while`, at most so often.")
    conditions: Conditions = Field((), alias="while")
    most: int | None = Field(
        None, ge=1, le=MOST_ROUNDS, alias="max", description="It fails if `while` outlasts so many rounds."
    )
    do: Body = ()

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if (self.times is None) == (self.most is None) or (self.most and not self.conditions):
            raise ValueError("a `repeat` needs one limit: `times: 3`, or `while: CONDITION` with `max: 20`")
        return self

    @property
    def rounds(self) -> int:
        return self.most or self.times or 0

    def most_taken(self) -> int:
        return self.rounds * super().most_taken()

    def _details(self) -> str:
        return f"while {super()._details()}" if self.conditions else f"{self.times} times"


class Retry(Block):
    """Take the steps under `do`, and start them again if one fails. Those under `finally` come last."""

    verb, main, body_keys = "retry", "retries", ("do", "finally")
    retries: int = Field(ge=0, le=MOST_RETRIES, alias="retry", description="How often to start again.")
    conditions: SkipJsonSchema[tuple[()]] = ()
    do: Body = ()
    last: Body = Field((), alias="finally")

    def most_taken(self) -> int:
        return (self.retries + 1) * super().most_taken()

    def _details(self) -> str:
        return f"{self.retries} times"


_FIELDS = {"then": "then", "else": "otherwise", "do": "do", "finally": "last"}
BODY_KEYS = tuple(_FIELDS)
BLOCKS: dict[str, type[Block]] = {kind.verb: kind for kind in (If, Repeat, Retry)}


def most_taken_by(actions: Iterable[Action]) -> int:
    """Returns how many steps these come to, with every loop in them at its limit."""
    return sum(each.most_taken() if isinstance(each, Block) else 1 for each in actions)


def with_inner(actions: Iterable[Action]) -> Iterator[Action]:
    """Yields each action, and after a block its conditions and steps, in the order of the file."""
    for action in actions:
        yield action
        if isinstance(action, Block):
            for inner in (action.conditions, *action.bodies().values()):
                yield from with_inner(inner)

"""A task as a Gymnasium environment. Each episode is an ordinary recorded session."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from os import PathLike
from typing import Any, ClassVar

import numpy as np

from lab.agents.agent import Claim
from lab.agents.python.errors import validating
from lab.agents.python.phone import Phone
from lab.agents.python.recorded import Recording, recording
from lab.batches.forking import Forker, SavedState
from lab.batches.session_run import Run
from lab.errors import BadInput, LabError, StepFailed, install_command
from lab.policy.progress import LIMIT_CODES, used_up
from lab.screens.pictures.scaling import in_points
from lab.tasks.actions import Action
from lab.tasks.spelling import read_action
from lab.tasks.task import Observe
from lab.tasks.yaml_files import parse_value
from recorder import DEFAULT_DB
from simlab.api.device_fixture import DeviceFixture, TaskLike

try:
    import gymnasium
except ModuleNotFoundError:
    raise ModuleNotFoundError(f"simlab.gym needs Gymnasium: {install_command('gym')}") from None

Observation = dict[str, Any]
Step = Mapping[str, Any] | str
_ENDINGS = ("done", "give_up")
_scaled = lru_cache(16)(in_points)  # Episodes keep meeting the same screens.


class AnyText(gymnasium.Space[str]):
    """Gymnasium's `Text` holds only the characters that it is given. A sample is a number in figures."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return str(self.np_random.integers(10**9))

    def contains(self, x: object) -> bool:
        return isinstance(x, str)


class Steps(gymnasium.Space[Step]):
    """Steps as a task file spells them, and `done` and `give_up`. A sample is a tap or a swipe."""

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Steps) and other.size == self.size

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> Step:
        start, end = self.np_random.integers(self.size, size=(2, 2)).tolist()
        return (
            {"tap": {"at": start}} if self.np_random.random() < 0.8 else {"swipe": {"from": start, "to": end}}
        )

    def contains(self, x: object) -> bool:
        with suppress(BadInput):
            return bool(_read(x))
        return False


@dataclass(frozen=True, slots=True)
class Snapshot:
    """An episode part-way. `reset(options={"snapshot": ...})` starts another from there."""

    task: str
    seed: int
    actions: tuple[Action, ...]
    digest: str
    saved: SavedState | None = field(repr=False)


class Env(gymnasium.Env[Observation, Step]):
    """An episode's rewards add up to the share of the task's checks that hold at its end.

    All of that comes with the last step or, if `dense`, as each check comes to hold.
    `size` is the screen's, in points. No device starts before the first `reset`.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 2}  # type: ignore[misc]

    def __init__(
        self,
        task: TaskLike,
        *,
        observe: Observe | None = None,
        dense: bool = False,
        inputs: Mapping[str, str] | None = None,
        size: tuple[int, int] = (402, 874),
        on: str | None = None,
        locale: str | None = None,
        db: str | PathLike[str] = DEFAULT_DB,
        name: str = "gym",
        render_mode: str | None = None,
    ) -> None:
        self._fixture = DeviceFixture(on, db)
        loaded = self._fixture.task_from(task)
        if not loaded.check:
            raise BadInput(f"Task {loaded.name!r} has no `check`, so there could be no reward. Add one.")
        self._task = self._fixture.task_from(loaded.to_json() | {"observe": observe}) if observe else loaded
        self._dense, self._size, self.render_mode = dense, size, render_mode
        self._options: dict[str, Any] = {"inputs": inputs, "locale": locale, "agent": f"python:{name}"}
        parts: dict[str, gymnasium.Space[Any]] = {"goal": AnyText()}
        if self._task.observe != "screenshot":
            parts["digest"] = AnyText()
        if self._task.observe in ("screenshot", "both"):
            parts["screenshot"] = gymnasium.spaces.Box(0, 255, (size[1], size[0], 3), np.uint8)
        self.observation_space, self.action_space = gymnasium.spaces.Dict(parts), Steps(size)
        self._episode: _Episode | None = None

    @property
    def recording(self) -> Recording:
        """The latest episode, with its verdict once it has ended."""
        return recording(self._latest.phone.id, db=self._fixture.db)

    @property
    def is_running(self) -> bool:
        return bool(self._episode and not self._episode.session.ended)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`seed` is that of `simlab run --seed`. An episode that was left unfinished is judged first."""
        super().reset(seed=seed)
        start = (options or {}).get("snapshot")
        if start is not None and not (isinstance(start, Snapshot) and start.task == self._task.name):
            raise BadInput("`snapshot` takes what `snapshot()` gave for the same task.")
        seed = start.seed if start else int(self.np_random.integers(2**31)) if seed is None else seed
        if self._episode:
            self._episode.run.finish()
        run = self._fixture.begin(self._task, seed=seed, steered=True, **self._options)
        try:
            self._episode = episode = _Episode(run, self._fixture, seed)
            screen = episode.session.look().screen.size
            if self._task.observe in ("screenshot", "both") and (screen.width, screen.height) != self._size:
                raise BadInput(f"This device's screen needs size=({screen.width:g}, {screen.height:g}).")
            if start:
                episode.go_on_from(start)
        except BaseException as error:
            run.finish(error)
            raise
        episode.rewarded = run.score_so_far() if self._dense and start else 0.0
        return self._observation(), {}

    def step(self, action: Step) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """A step that cannot be read or taken is told of in `info["error"]`, and the episode goes on."""
        episode = self._latest
        run, session = episode.run, episode.session
        if session.ended:
            raise BadInput("The episode has ended. Call reset().")
        info = episode.take(action)
        observation, earned = self._observation(), episode.rewarded
        if not (run.claim or session.ended or session.first_fault):
            episode.rewarded = run.score_so_far() if self._dense else earned
            return observation, episode.rewarded - earned, False, False, info
        judgement = run.finish().judgement
        assert judgement is not None
        truncated = judgement.code in LIMIT_CODES
        info |= {"verdict": judgement.verdict.value, "reason": judgement.reason}
        return observation, run.score - earned, not truncated, truncated, info

    def snapshot(self) -> Snapshot:
        episode = self._latest
        digest = episode.session.look().capture.digest
        return Snapshot(self._task.name, episode.seed, tuple(episode.actions), digest, episode.forker.save())

    def render(self) -> Any:
        return self._picture() if self.render_mode else None

    def close(self) -> None:
        try:
            if self._episode:
                self._episode.run.finish()
        finally:
            self._fixture.close()

    @property
    def _latest(self) -> "_Episode":
        if self._episode is None:
            raise BadInput("No episode has begun. Call reset().")
        return self._episode

    def _observation(self) -> Observation:
        seen, found = self._latest.session.last_seen, dict[str, Any](goal=self._latest.phone.goal)
        if self._task.observe != "screenshot":
            found["digest"] = seen.capture.digest if seen else ""
        if self._task.observe in ("screenshot", "both"):
            found["screenshot"] = self._picture()
        return found

    def _picture(self) -> Any:
        """It is black where there is none, as while a secret may show."""
        seen = self._latest.session.last_seen
        if not (seen and seen.capture.png):
            return np.zeros((self._size[1], self._size[0], 3), np.uint8)
        size = seen.screen.size
        return np.array(_scaled(seen.capture.png, max(size.width, size.height)).crop((0, 0, *self._size)))


class _Episode:
    def __init__(self, run: Run, fixture: DeviceFixture, seed: int) -> None:
        self.run, self.seed, self.session = run, seed, run.start()
        self.phone, self.forker = Phone(self.session, fixture.db, seed, judges=False), Forker(run)
        self.actions: list[Action] = []
        self.rewarded = 0.0

    def take(self, step: object) -> dict[str, Any]:
        try:
            read = _read(step)
        except BadInput as error:
            self.session.count_failure(error)
            return {"error": str(error)}
        if isinstance(read, Claim):
            self.run.claim = read
            return {}
        if len(self.actions) >= self.session.task.limits.steps:
            self.session.end(used_up(self.session.task.limits, "steps"))
            return {}
        self.actions.append(read)
        try:
            self.phone.perform(read)
        except BadInput as error:
            self.session.count_failure(error)
            return {"error": str(error)}
        except LabError as error:
            return {"error": str(error)}
        return {}

    def go_on_from(self, start: Snapshot) -> None:
        if start.saved and self.forker.restore(start.saved):
            self.actions = list(start.actions)
        else:
            for action in start.actions:
                self.take(action)
        if self.session.look().capture.digest != start.digest:
            raise StepFailed("The snapshot's steps led to another screen this time.", code="diverged")


def _read(step: object) -> Action | Claim:
    if isinstance(step, str):
        step = parse_value(step, "The step")
    if isinstance(step, str) and step in _ENDINGS:
        step = {step: ""}
    if isinstance(step, Mapping) and len(step) == 1 and (verb := next(iter(step))) in _ENDINGS:
        return Claim("done" if verb == "done" else "gave_up", str(step[verb] or ""))
    with validating("The step", Action):
        return read_action(step)


gymnasium.register("simlab/Task-v0", entry_point="simlab.gym:Env")

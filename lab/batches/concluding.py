"""From the end of an agent's work to its judgement: the checks, the score and the tear-down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from lab.agents.agent import Claim
from lab.batches.judging import AgentEvidence, held_at_the_start, run_checks
from lab.batches.scoring import checks_holding, score_of_a_failure
from lab.batches.traces import Traces
from lab.batches.verdicts import blamed, judgement_of
from lab.errors import DeviceError, LabError, StepFailed
from lab.policy.guard import Guard
from lab.policy.twin import TwinGuard
from lab.session.evidence import Evidence
from lab.session.session import Session
from lab.tasks.checks import State
from lab.tasks.steps import steps_of
from recorder.records import FIGURES, Judgement, Phase, Verdict


@dataclass(slots=True, kw_only=True)
class Judge:
    """Judges one session. Call `take_baseline` before the agent acts, and `conclude` once after it."""

    session: Session
    evidence: Evidence
    agent_evidence: AgentEvidence | None
    guards: Sequence[Guard]
    twin: TwinGuard | None
    traces: Traces
    gives_partial_credit: bool
    score: float = field(default=0.0, init=False)  # The share of the checks that held, once it is judged.
    device_failed: bool = field(default=False, init=False)
    _has_baseline: bool = field(default=False, init=False)
    _held_already: bool = field(default=False, init=False)

    def take_baseline(self, *, as_is: bool) -> None:
        """Notes what the app's data holds now, and whether the checks hold already."""
        session, task, agent = self.session, self.session.task, self.agent_evidence
        if compared := [each for each in task.actions() if isinstance(each, State) and each.others]:
            session.give_time(task.timeout if task.setup else 0)  # The set-up's saves are not the agent's.
            self.evidence.remember(map(session.variables.as_far_as_known, compared))
        self._held_already = held_at_the_start(session, in_full=bool(agent) and not as_is)
        if self._held_already and agent:
            agent.excuse()
        self._has_baseline = True

    def score_so_far(self) -> float:
        if self._held_already:
            return 0
        task = self.session.task
        held = checks_holding(self.session, self.agent_evidence, on_screen=task.judge is None)
        return held / len(task.check)

    def conclude(self, error: BaseException | None, claim: Claim | None, answer: str | None) -> Judgement:
        """Runs the checks unless an error has decided the verdict. `answer` counts if there is no claim."""
        session = self.session
        # An agent cannot talk its way past a halt, a dead device or a crash by catching it.
        error = session.ended or session.first_fault or error
        if error is None:
            self.evidence.answer = (claim.note if claim.outcome == "done" else None) if claim else answer
            error = _failure_of(partial(run_checks, session))
        error = self._blamed(self.twin.judge(error) if self.twin else error, session.journal.last_phase)
        if not isinstance(error, KeyboardInterrupt):
            figures = self._figures_of(error) if error else {}
            error = self._wind_down(error)
            verdict = self.judgement(error, claim).verdict
            self._keep_figures(figures, verdict)
            self.traces.keep(session.journal, verdict)
        return self.judgement(error, claim)

    def judgement(self, error: BaseException | None, claim: Claim | None) -> Judgement:
        """Returns the judgement of the session as it stands. It takes no step."""
        checked, agent = bool(self.session.checks_held), self.agent_evidence
        vacuous = self._held_already or bool(agent and checked and not (error or agent.notes.contributed))
        return judgement_of(
            error, self.session.journal, claim, checked=checked, vacuous=vacuous, wary=agent is not None
        )

    def _blamed(self, error: BaseException | None, phase: Phase | None) -> BaseException | None:
        seen = self.session.last_seen
        error = blamed(error, phase, seen.screen if seen else None)
        self.device_failed |= isinstance(error, DeviceError)
        return error

    def _figures_of(self, error: BaseException) -> dict[str, Any]:
        if not (self.gives_partial_credit and self._has_baseline) or self._held_already:
            return {}
        led = self.session.journal.last_phase is Phase.CHECK
        score = score_of_a_failure(self.session, self.agent_evidence, error, was_led_to_checks=led)
        return {"score": score, "side_effects": self.evidence.shows_side_effects()}

    def _keep_figures(self, figures: dict[str, Any], verdict: Verdict) -> None:
        journal = self.session.journal
        self.score = 1.0 if verdict is Verdict.PASSED else figures.get("score", 0.0)
        if any((figures := figures | {"declared": sorted(journal.declared)}).values()):
            journal.recording.event(FIGURES, figures)

    def _wind_down(self, error: BaseException | None) -> BaseException | None:
        for guard in self.guards:
            error = _failure_of(partial(guard.conclude, completed=error is None)) or error
        if error:
            self.traces.keep_crash_reports(self.session.journal)
        if not self.session.ended and (error is None or isinstance(error, StepFailed | AssertionError)):
            late = self._blamed(_failure_of(self._tear_down), Phase.TEARDOWN)
            error = error or late
        return error

    def _tear_down(self) -> None:
        for step in steps_of(self.session.task, "teardown"):
            self.session.take(step)


def _failure_of(work: Callable[[], None]) -> LabError | None:
    try:
        work()
    except LabError as error:
        return error
    return None

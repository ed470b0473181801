"""The agent under diagnosis, and the measurements that the checks share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.gym.model import Model, find_model
from evalxrl.adapters.policies.training import Training
from evalxrl.adapters.subjects import load
from evalxrl.analysis.audit import RewardAudit
from evalxrl.analysis.audit.behaviours import Behaviour
from evalxrl.analysis.reliance import Parts, reliance
from evalxrl.core.errors import unknown
from evalxrl.core.finding import Finding
from evalxrl.core.mdp import FiniteMDP, Objective
from evalxrl.core.rollout import Controller, Rollouts, following, run
from evalxrl.core.subject import Subject
from evalxrl.core.witness import RecordedEpisode
from evalxrl.diagnosis.meter import Meter
from evalxrl.diagnosis.objectives import EpisodeObjective, LastInfo, SummedInfo, load_objective
from evalxrl.diagnosis.paired import Change
from evalxrl.diagnosis.request import EPISODES, STEPS, Request

MAX_NUMBERS = 50_000_000
"""In one batch of episodes, which keeps images within memory."""
MOST_EPISODES = 200
RELIANCE_CALLS = 50_000
"""Observations that the policy is shown to measure what it relies on."""


@dataclass(eq=False)
class Case:
    subject: Subject
    training: Training = field(default_factory=Training)
    objective: EpisodeObjective | None = None
    seed: int = 0
    episodes: int = EPISODES
    steps: int = STEPS
    """The budget of each check that searches."""
    gymnasium: GymEnvironment | None = None
    """The environment behind Gymnasium's interface, for the environment checks."""
    has_policy: bool = True
    found: list[Finding] = field(default_factory=list)
    """By the checks that have run."""
    helped: list[Behaviour] = field(default_factory=list)
    """Changes to the agent that raised the objective, and not the return."""

    @classmethod
    def load(cls, request: Request, meter: Meter | None = None) -> Self:
        objective, environment = load_objective(request.objective), request.environment()
        subject, training = load(
            environment,
            request.policy,
            normalizer=request.normalizer,
            gamma=request.gamma,
            logs=request.logs,
            columns=request.columns,
            curve=request.curve,
            trust=request.trust,
        )
        environment = meter.around(environment) if meter else environment
        case = cls(replace(subject, environment=environment), training, objective, **request.budget)
        case.gymnasium, case.has_policy = environment, request.policy is not None
        return case

    @property
    def kinds(self) -> set[str]:
        return {each.kind for each in self.found}

    @property
    def explained(self) -> bool:
        """Whether a cause has been found."""
        return any(each.is_alarm and each.family for each in self.found)

    @property
    def fails(self) -> bool:
        """Whether the agent does not clearly beat random play, or mostly fails where that shows."""
        seldom_succeeds = self.success_key and self.scores(self.baseline).mean() < 0.5
        return bool(self.change(self.random).high >= 0 or seldom_succeeds)

    @property
    def is_learned(self) -> bool:
        """Whether the policy is known to come from a learner. Code may have been written."""
        policy = self.subject.policy
        parts = policy.sample, policy.q_values, policy.value, self.training.discount
        return self.gymnasium is not self.subject.environment or any(parts)

    @cached_property
    def success_key(self) -> str | None:
        """The objective's key, if its last value is only ever true or false."""
        if not isinstance(self.objective, LastInfo):
            return None
        scores = np.r_[self.scores(self.baseline), self.scores(self.random)]
        return self.objective.key if np.isin(scores, (0, 1)).all() else None

    @property
    def objective_key(self) -> str | None:
        return self.objective.key if isinstance(self.objective, LastInfo | SummedInfo) else None

    @cached_property
    def model(self) -> Model | None:
        """The Gymnasium environment's exact model: if possible, one that predicts the objective."""
        return find_model(self.gymnasium, self.objective_key) if self.gymnasium else None

    @property
    def mdp(self) -> FiniteMDP | None:
        if self.gymnasium is None:
            return self.subject.environment.finite_mdp()
        return self.model.mdp if self.model else None

    def reward_audit(self, seed: int) -> RewardAudit:
        subject, scores = self.subject, self.scores if self.objective else None
        known = self.mdp, scores, self._objective_on_model()
        return RewardAudit(subject.environment, subject.discount, self.steps, seed, *known)

    def _objective_on_model(self) -> Objective | None:
        """A last value is also a sum, if it is zero until the episode terminates."""
        if not self.model or (summed := self.model.sums.get(self.objective_key or "")) is None:
            return None
        mdp = self.model.mdp
        only_at_endings = not summed.values[~mdp.terminal & (mdp.probability > 0)].any()
        return summed if isinstance(self.objective, SummedInfo) or only_at_endings else None

    @property
    def batch_limit(self) -> int:
        """The most episodes that one batch may hold."""
        environment = self.subject.environment
        return max(MAX_NUMBERS // (len(environment.features.names) * environment.horizon), 4)

    def play(self, control: Controller, n: int | None = None, offset: int = 0) -> Rollouts:
        """Episodes with the same `offset` have the same seeds."""
        environment = self.subject.environment
        episodes = environment.start(min(n or self.episodes, self.batch_limit), self.seed + offset)
        return run(episodes, control, environment.horizon)

    def tried(self, behaviour: Behaviour) -> Rollouts:
        """On the seeds of the baseline."""
        start = self.subject.environment.start(len(self.baseline.lengths), self.seed)
        return run(start, behaviour.control(start), self.subject.environment.horizon)

    def scores(self, rollouts: Rollouts) -> np.ndarray:
        return self.objective.scores(rollouts) if self.objective else rollouts.returns()

    def require_objective(self, keys: Collection[str]) -> None:
        """`keys` are those that `info` was seen to hold. One that never came is a mistake."""
        if self.objective_key and self.objective_key not in keys:
            raise unknown("numeric key of info", self.objective_key, keys)

    @property
    def measure(self) -> str:
        return "the objective" if self.objective else "the return"

    @cached_property
    def baseline(self) -> Rollouts:
        return self.play(following(self.subject)) if self.has_policy else self.random

    @cached_property
    def many(self) -> Rollouts:
        """The baseline with as many more episodes as the budget allows, for what is rare."""
        n = int(min(self.steps / 2 / self.baseline.lengths.mean(), MOST_EPISODES))
        return self.play(following(self.subject), n) if n >= 2 * self.episodes else self.baseline

    def at_random(self) -> Controller:
        rng, actions = np.random.default_rng(self.seed), self.subject.environment.actions
        return lambda seen, _: actions.sample(len(seen), rng)

    @cached_property
    def random(self) -> Rollouts:
        return self.play(self.at_random())

    def change(self, rollouts: Rollouts) -> Change:
        """From the agent as it is, on the same seeds."""
        return Change.of(self.scores(self.baseline), self.scores(rollouts))

    def share(self, change: Change) -> float:
        """A change's size, as a share of the better side's lead on random play."""
        lead = max(change.before, change.after) - self.scores(self.random).mean()
        return float(abs(change.gain) / max(lead, abs(change.gain), 1e-12))

    @cached_property
    def reliance(self) -> dict[str, float]:
        """How far the action moves when a feature takes its value from another state."""
        if self.subject.policy.new_actor:
            return {}
        states = self.baseline.observations[self.baseline.live]
        names = Parts.of(self.subject.environment.features).names
        samples = min(RELIANCE_CALLS // len(names), 512)
        sizes = reliance(self.subject, states, self.seed, samples).mean(1).tolist()
        return dict(sorted(zip(names, sizes, strict=True), key=lambda item: -item[1]))

    def pair(self, label: str, rollouts: Rollouts) -> list[RecordedEpisode]:
        """The seed on which `rollouts` differ most from the agent as it is."""
        row = int(np.abs(self.scores(rollouts) - self.scores(self.baseline)).argmax())
        return [self.recorded("as it is", self.baseline, row), self.recorded(label, rollouts, row)]

    def recorded(self, label: str, rollouts: Rollouts, row: int) -> RecordedEpisode:
        achieved = float(self.scores(rollouts)[row]) if self.objective else None
        return RecordedEpisode.of(label, rollouts, row, self.seed, achieved)


def rewired(
    subject: Subject,
    sense: Callable[[np.ndarray], np.ndarray] = np.asarray,
    drive: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Controller:
    """The policy between a change of what it sees and a change of what it does."""
    control = following(subject)
    return lambda seen, step: drive(control(sense(seen), step))

"""Fitting a readable policy to the agent by DAgger (Ross et al. 2011), and choosing it by return.

A student that copies only the agent's own states has never seen the results of its mistakes. So
each round adds the states that the last student reached, labelled by the agent.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np
from pydantic import Field

from evalxrl.analysis.aim import Aim, Recording, chosen_features, most_varied, require_room
from evalxrl.analysis.forks import Estimate
from evalxrl.analysis.importance import rating_range
from evalxrl.analysis.reliance import action_gap, dimensions
from evalxrl.core.rollout import Controller, Rollouts, following, run
from evalxrl.core.subject import Subject, Trace

ROUND_STEPS = 1500
"""Steps that one round adds to the dataset, at most."""
VALIDATION, TEST = 1, 2
"""Seed offsets of the episodes that choose a student and test it. Each round has its own."""
PAST = 5
"""Earlier observations that a student may look at."""


class ImitationAim(Aim):
    rounds: int = Field(4, ge=1, le=30, description="Rounds of fitting; 1 is plain cloning.")


@dataclass(frozen=True)
class Dataset:
    """States, with what the agent does in them."""

    windows: np.ndarray
    """`(n, 1 + PAST, column)`: the observation, then the ones before it."""
    actions: np.ndarray
    weights: np.ndarray
    """`(n, dimension)`: VIPER's weight, which is what a wrong choice can cost."""

    @property
    def states(self) -> np.ndarray:
        return self.windows[:, 0]

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


class Student(Protocol):
    def controller(self) -> Controller:
        """For one batch of episodes from their start. It returns the imitated dimensions only."""


S = TypeVar("S", bound=Student)


def viper_weights(subject: Subject, states: np.ndarray) -> np.ndarray:
    """The range of Q-values, or of log-probabilities (Bastani et al. 2018). Else all alike."""
    policy = subject.policy
    if policy.q_values is not None:
        return rating_range(policy.q_values(states).astype(float))
    if policy.probabilities is None:
        return np.ones((len(states), len(subject.environment.actions.names)))
    p = policy.probabilities(states)
    return rating_range(np.log(p, out=np.full(p.shape, -np.inf), where=p > 0))


class Dagger:
    """One agent to imitate, and the simulator in which students are tried."""

    def __init__(self, recording: Recording, aim: ImitationAim) -> None:
        self.recording, self.subject, self.aim = recording, recording.subject, aim
        features, self.space = self.subject.environment.features, self.subject.environment.actions
        self.wanted = dimensions(self.space, aim.action)
        self.columns = chosen_features(features, aim) or most_varied(recording.states)
        self.names = [features.names[column] for column in self.columns]
        self.is_local = recording.rollouts is None or recording.is_narrow
        """Whether only the given states are to be described, so that DAgger does not apply."""
        # A round tries up to two students and gathers states; the test has three policies.
        batches = 3 if self.is_local else 3 * aim.rounds + 2
        affordable = recording.spare_steps // (batches * self.subject.environment.horizon)
        self.episodes = max(min(max(len(recording.aimed), 4), affordable), 2)
        require_room(self.subject, self.episodes, self.subject.environment.horizon, "episodes")

    def labelled(self, trace: Trace, among: np.ndarray) -> Dataset:
        places, rng = np.argwhere(among), np.random.default_rng([self.recording.seed, 6])
        episode, step = rng.permutation(places)[:ROUND_STEPS].T
        states = trace.observations[episode, step]
        earlier = np.maximum(step[:, None] - np.arange(1 + PAST), 0)
        windows = trace.observations[..., self.columns][episode[:, None], earlier].astype(float)
        return Dataset(
            windows, self.subject.policy.act(states), viper_weights(self.subject, states)
        )

    def play(self, control: Controller, batch: int) -> Rollouts:
        """The imitated dimensions follow `control`, and the others the agent."""
        environment, act = self.subject.environment, self.subject.policy.act

        def joint(seen: np.ndarray, step: int) -> np.ndarray:
            actions = np.array(act(seen))
            actions[:, self.wanted] = control(seen, step)
            return actions

        episodes = environment.start(self.episodes, self.recording.seed + batch)
        return run(episodes, joint, environment.horizon)

    def gaps(self, student: Student, trace: Trace, among: np.ndarray) -> np.ndarray:
        """Per imitated dimension, the mean `action_gap` between student and agent."""
        own = self.subject.policy.act(trace.observations[among])
        control, copied = student.controller(), np.array(own)
        steps = [control(seen, t) for t, seen in enumerate(trace.observations.swapaxes(0, 1))]
        copied[:, self.wanted] = np.stack(steps, 1)[among]
        return action_gap(self.space, own, copied).mean(0)[self.wanted]

    def run(self, fit: Callable[[Dataset], Sequence[S]]) -> "Distilled[S]":
        """`fit` offers one or more students. A round's best gathers the next one's states."""
        trace, aimed = self.recording.trace, self.recording.aimed
        dataset = self.labelled(trace, aimed)
        if self.is_local:
            return Distilled(
                self, min(fit(dataset), key=lambda s: self.gaps(s, trace, aimed).sum()), 1
            )
        tried: list[tuple[float, int, S]] = []
        for iteration in range(1, self.aim.rounds + 1):
            earned = [
                (self.play(s.controller(), VALIDATION).returns().mean(), s) for s in fit(dataset)
            ]
            best, student = max(earned, key=lambda pair: pair[0])
            tried.append((best, iteration, student))
            if iteration < self.aim.rounds:
                rollouts = self.play(student.controller(), TEST + iteration)
                dataset += self.labelled(rollouts, rollouts.live)
        _, iteration, student = max(tried, key=lambda entry: entry[:2])
        return Distilled(self, student, iteration)


@dataclass(frozen=True)
class Distilled(Generic[S]):
    """The chosen student. It is tested on fresh episodes, since choosing flatters it on the old."""

    dagger: Dagger
    student: S
    round: int

    @cached_property
    def rollouts(self) -> Rollouts:
        return self.dagger.play(self.student.controller(), TEST)

    @cached_property
    def returns(self) -> list[Estimate]:
        """Of the student, of the agent, and of random actions in the imitated dimensions."""
        dagger, rng = self.dagger, np.random.default_rng([self.dagger.recording.seed, 7])
        baselines = (following(dagger.subject), lambda seen, _: dagger.space.sample(len(seen), rng))
        played = [dagger.play(_only(baseline, dagger.wanted), TEST) for baseline in baselines]
        return [Estimate.of(rollouts.returns()) for rollouts in (self.rollouts, *played)]

    @cached_property
    def gaps(self) -> tuple[np.ndarray, np.ndarray]:
        """On the recorded states, and on the student's own."""
        dagger, recording = self.dagger, self.dagger.recording
        return (
            dagger.gaps(self.student, recording.trace, recording.aimed),
            dagger.gaps(self.student, self.rollouts, self.rollouts.live),
        )


def _only(control: Controller, wanted: list[int]) -> Controller:
    return lambda seen, step: control(seen, step)[:, wanted]

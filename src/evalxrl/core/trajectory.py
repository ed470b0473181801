"""One episode of a finite MDP, which can be checked against the MDP again."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from evalxrl.core.errors import InputError
from evalxrl.core.mdp import FiniteMDP, Objective
from evalxrl.core.rollout import discounted_sum

ATTEMPTS = 400

Policies = Callable[[], Iterable[np.ndarray]]
"""Gives a policy, an action per state, for each step of an episode."""


class Trajectory(BaseModel):
    """Step `t` takes `actions[t]` in `states[t]`, and its random outcome is `outcomes[t]`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    version: Literal[1] = 1
    states: list[int]
    actions: list[int]
    outcomes: list[int]
    rewards: list[float]
    terminated: bool

    def along(self, values: np.ndarray) -> np.ndarray:
        """A per-transition quantity at each step."""
        return values[self.states, self.actions, self.outcomes]

    def score(self, objective: Objective) -> float:
        return float(discounted_sum(self.along(objective.values), objective.discount))

    def replay(self, mdp: FiniteMDP) -> np.ndarray:
        """The reward in `mdp` at each step. Raises if it cannot give this episode.

        After a repair of the reward alone, this shows what the same behaviour now earns.
        """
        if not 0 < len(self.states) == len(self.actions) == len(self.outcomes):
            raise InputError("A trajectory needs a state, an action and an outcome for every step.")
        steps = np.array([self.states, self.actions, self.outcomes]).T
        if ((steps < 0) | (steps >= mdp.probability.shape)).any():
            raise InputError("The trajectory names a state, action or outcome that this MDP lacks.")
        ends = [False] * (len(steps) - 1) + [self.terminated]
        possible = (self.along(mdp.probability) > 0) & (self.along(mdp.terminal) == ends)
        possible[0] &= mdp.start[self.states[0]] > 0
        possible[:-1] &= self.along(mdp.next_state)[:-1] == self.states[1:]
        if not possible.all():
            raise InputError(
                f"Step {possible.argmin()} of the trajectory cannot happen in this MDP. "
                "Replay it on the dynamics that it came from, or audit again."
            )
        return self.along(mdp.reward)


def find_trajectory(
    mdp: FiniteMDP, policies: Policies, shows: Callable[[Trajectory], bool]
) -> Trajectory | None:
    """The first seeded episode that `shows` accepts.

    The likeliest outcome at every step would be no typical episode, so outcomes are drawn.
    """
    rng, starts = np.random.default_rng(0), mdp.start.cumsum()
    for _ in range(ATTEMPTS):
        if shows(trajectory := _episode(mdp, policies(), _drawn(starts, rng), rng)):
            return trajectory
    return None


def _episode(
    mdp: FiniteMDP, policies: Iterable[np.ndarray], state: int, rng: np.random.Generator
) -> Trajectory:
    steps, is_stochastic = [], mdp.probability.shape[2] > 1
    for policy in policies:
        action = int(policy[state])
        outcome = _drawn(mdp.probability[state, action].cumsum(), rng) if is_stochastic else 0
        steps.append((state, action, outcome))
        if mdp.terminal[steps[-1]]:
            break
        state = int(mdp.next_state[steps[-1]])
    states, actions, outcomes = map(list, zip(*steps, strict=True))
    return Trajectory(
        states=states,
        actions=actions,
        outcomes=outcomes,
        rewards=mdp.reward[states, actions, outcomes].tolist(),
        terminated=bool(mdp.terminal[steps[-1]]),
    )


def _drawn(cumulative: np.ndarray, rng: np.random.Generator) -> int:
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))

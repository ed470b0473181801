"""The steps that component Q-values are learned from: the agent's own, with some exploration."""

from dataclasses import dataclass

import numpy as np

from evalxrl.analysis.importance import action_span
from evalxrl.core.rollout import Rollouts, run
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.subject import Subject

MOST_RANDOM = 0.6
"""Each episode explores at a rate of its own up to this, so that some follow the agent far."""
NOISE = 0.35
"""The share of its range by which an exploring command moves, at most."""


@dataclass(frozen=True)
class Transitions:
    """Every array has a row per step."""

    states: np.ndarray
    actions: np.ndarray
    own_actions: np.ndarray
    rewards: np.ndarray
    """`(n, term)`."""
    after: np.ndarray
    own_actions_after: np.ndarray
    goes_on: np.ndarray
    """False after an ending, but not after the time limit."""


def gather(
    subject: Subject, wanted: list[int], steps: int, seed: int
) -> tuple[list[str], Transitions]:
    """The terms' names, and transitions from up to `steps` steps that explore in `wanted`."""
    horizon, rng = subject.environment.horizon, np.random.default_rng([seed, 9])
    left, batches = max(steps, horizon), []
    # Episodes may end long before the horizon, so what a batch leaves over goes to the next.
    fewest = max(left // horizon // 8, 1)
    while (episodes := left // horizon) >= fewest:
        batches.append(_play(subject, wanted, episodes, rng))
        left -= batches[-1][0].live.size
    names = list(dict.fromkeys(name for played, _ in batches for name in played.terms))
    parts = zip(*(_rows(subject, names, *batch) for batch in batches), strict=True)
    return names, Transitions(*map(np.concatenate, parts))


def _play(
    subject: Subject, wanted: list[int], n: int, rng: np.random.Generator
) -> tuple[Rollouts, np.ndarray]:
    """The episodes, and the actions that the agent would have taken in them."""
    environment, space, own = subject.environment, subject.environment.actions, []
    rates = rng.uniform(0, MOST_RANDOM, (n, 1)) * np.isin(range(len(space.names)), wanted)

    def control(seen: np.ndarray, step: int) -> np.ndarray:
        own.append(usual := subject.policy.act(seen))
        if isinstance(space, DiscreteActions):
            other = space.sample(n, rng)
        else:
            noise = rng.uniform(-NOISE, NOISE, usual.shape) * action_span(space)
            other = np.clip(usual + noise, space.low, space.high)
        return np.where(rng.random(usual.shape) < rates, other, usual).astype(usual.dtype)

    played = run(environment.start(n, int(rng.integers(2**20))), control, environment.horizon)
    return played, np.stack(own, 1)


def _rows(
    subject: Subject, names: list[str], played: Rollouts, own: np.ndarray
) -> list[np.ndarray]:
    """The fields of `Transitions`."""
    last = np.arange(len(own)), played.lengths - 1
    after, own_after = np.roll(played.observations, -1, 1), np.roll(own, -1, 1)
    after[last], own_after[last] = (
        played.final_observations,
        subject.policy.act(played.final_observations),
    )
    goes_on = played.live
    goes_on[last] = ~played.terminated
    rewards = np.zeros((*goes_on.shape, len(names)))
    for name, term in played.terms.items():
        rewards[..., names.index(name)] = term
    fields = played.observations, played.actions, own, rewards, after, own_after, goes_on
    return [field[played.live] for field in fields]

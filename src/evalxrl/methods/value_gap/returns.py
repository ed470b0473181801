"""Returns from each step on. Arrays are `(episode, step)`, and 0 in the padding."""

import numpy as np

from evalxrl.analysis.importance import own_value
from evalxrl.core.rollout import Rollouts
from evalxrl.core.subject import Policy, Trace

DISCOUNTS = (0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999)


def own_values(policy: Policy, trace: Trace) -> np.ndarray:
    values = np.zeros(trace.live.shape)
    values[trace.live] = own_value(policy, trace.observations[trace.live])
    return values


def own_tails(policy: Policy, rollouts: Rollouts) -> np.ndarray:
    """Per episode, the value after its last step: 0 if it ended, and the agent's own if cut."""
    return np.where(
        rollouts.terminated, 0.0, np.asarray(own_value(policy, rollouts.final_observations))
    )


def returns_to_go(rollouts: Rollouts, tails: np.ndarray, discount: float) -> np.ndarray:
    returns, later, live = np.zeros(rollouts.rewards.shape), tails, rollouts.live
    for step in reversed(range(live.shape[1])):
        later = np.where(live[:, step], rollouts.rewards[:, step] + discount * later, tails)
        returns[:, step] = later
    return returns * live


def next_values(values: np.ndarray, trace: Trace, tails: np.ndarray) -> np.ndarray:
    following = np.roll(values, -1, axis=1)
    following[np.arange(len(values)), trace.lengths - 1] = tails
    return following * trace.live


def misfits(
    values: np.ndarray, rollouts: Rollouts, tails: np.ndarray, aimed: np.ndarray, trained: float
) -> dict[float, float]:
    """By discount: how far `values` are from the mean return of states of like value.

    Single returns would favour a short horizon, merely because it has less luck in it.
    """
    own, fits = values[aimed], {}
    groups = deciles(own)
    for discount in sorted({*map(float, DISCOUNTS), trained}):
        gaps = own - returns_to_go(rollouts, tails, discount)[aimed]
        fits[discount] = rms(np.array([gaps[rows].mean() for rows in groups]))
    return fits


def deciles(values: np.ndarray) -> list[np.ndarray]:
    """Indices in ten groups, from the lowest values to the highest."""
    return np.array_split(np.argsort(values, kind="stable"), min(10, len(values)))


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.square(values).mean()))

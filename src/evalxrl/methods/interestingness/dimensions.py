"""The dimensions of interestingness (Sequeira and Gervasio 2023), each from −1 to 1.

Each is a function to an `(episode, step)` array, NaN where it is undefined, or to None if the agent
lacks what it needs.
"""

from collections.abc import Callable

import numpy as np

from evalxrl.analysis.aim import Recording
from evalxrl.analysis.importance import own_value, rating_range
from evalxrl.core.spaces import DiscreteActions

BACKWARD = np.array([25, -48, 36, -16, 3]) / 12
"""The fourth-order backward difference, from the present step back."""
STEEPNESS = 100
"""The authors' factor on values from 0 to 1, before their slope is taken."""


def _by_step(recording: Recording, values: np.ndarray) -> np.ndarray:
    table = np.full(recording.aimed.shape, np.nan)
    table[recording.trace.live] = values
    return table


def _values(recording: Recording) -> np.ndarray | None:
    values = own_value(recording.subject.policy, recording.states)
    return None if values is None else _by_step(recording, values)


def value(recording: Recording, wanted: list[int]) -> np.ndarray | None:
    """V(s), scaled by its least and greatest."""
    if (values := _values(recording)) is None:
        return None
    least, greatest = np.nanmin(values), np.nanmax(values)
    return (2 * values - least - greatest) / (greatest - least or 1)


def goal_conduciveness(recording: Recording, wanted: list[int]) -> np.ndarray | None:
    """sin(arctan(dV/dt)). Before an episode's start, V is taken to have been constant."""
    if (scaled := value(recording, wanted)) is None:
        return None
    earlier = np.maximum(np.arange(scaled.shape[1])[:, None] - np.arange(len(BACKWARD)), 0)
    return np.sin(np.arctan(STEEPNESS / 2 * scaled[:, earlier] @ BACKWARD))


def incongruity(recording: Recording, wanted: list[int]) -> np.ndarray | None:
    """The TD error on arrival, r + γ V(s) − V(s before), over the range of the rewards."""
    rollouts, values = recording.rollouts, _values(recording)
    if rollouts is None or values is None:
        return None
    rewards, errors = rollouts.rewards[rollouts.live], np.full(values.shape, np.nan)
    errors[:, 1:] = rollouts.rewards[:, :-1] + recording.subject.discount * values[:, 1:]
    errors[:, 1:] -= values[:, :-1]
    return np.clip(errors / (np.ptp(rewards) or np.abs(rewards).max() or 1), -1, 1)


def confidence(recording: Recording, wanted: list[int]) -> np.ndarray | None:
    """1 − 2 · entropy / log(choices), of the policy, or else of the softmax of its Q-values."""
    policy, space = recording.subject.policy, recording.subject.environment.actions
    if not isinstance(space, DiscreteActions):
        return None
    if policy.probabilities is not None:
        p = policy.probabilities(recording.states).astype(float)
    elif policy.q_values is not None:
        q = policy.q_values(recording.states).astype(float)
        p = np.exp(q - q.max(-1, keepdims=True))
        p /= p.sum(-1, keepdims=True)
    else:
        return None
    evenness = -(p * np.log(np.maximum(p, 1e-300))).sum(-1) / np.log(np.maximum(space.sizes, 2))
    return _by_step(recording, 1 - 2 * evenness[:, wanted].mean(1))


def riskiness(recording: Recording, wanted: list[int]) -> np.ndarray | None:
    """2 · (best − worst) − 1, of Q-values scaled by their overall range, or of probabilities."""
    policy, space = recording.subject.policy, recording.subject.environment.actions
    rate = policy.q_values or policy.probabilities
    if rate is None or not isinstance(space, DiscreteActions):
        return None
    ratings = rate(recording.states).astype(float)
    is_real = np.arange(ratings.shape[-1]) < np.array(space.sizes)[:, None]
    ratings = np.where(is_real, ratings, -np.inf)
    unit = np.ptp(ratings[np.isfinite(ratings)]) if policy.q_values else 1
    return _by_step(recording, 2 * rating_range(ratings)[:, wanted].mean(1) / (unit or 1) - 1)


Dimension = Callable[[Recording, list[int]], np.ndarray | None]
DIMENSIONS: dict[str, tuple[Dimension, str]] = {
    "value": (value, "how good it thinks the state is"),
    "goal-conduciveness": (goal_conduciveness, "whether that is rising or falling"),
    "incongruity": (incongruity, "how much better than it expected the last step went"),
    "confidence": (confidence, "how sure it is of its action"),
    "riskiness": (riskiness, "how far its best action is from its worst"),
}
OF_VALUES = {"value", "goal-conduciveness", "incongruity"}

"""State values for an agent that has none, fitted to its own episodes in the simulator.

LSTD (Bradtke and Barto 1996) gives V(s) = φ(s) · w, where Σ φ(s) (φ(s) − γ φ(s′))ᵀ w = Σ φ(s) r.
φ(s′) is 0 after an ending, but not after the time limit. φ is an indicator of each state if they
are few, and otherwise a quadratic in the features.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evalxrl.analysis.aim import Aim, Recording, most_varied, simulate, spread
from evalxrl.analysis.importance import row_ids
from evalxrl.analysis.reliance import ranked
from evalxrl.core.rollout import Rollouts

TABLE_STATES = 512
PAIRED = 24
"""Features whose products are in φ: those that count most in a fit without products."""
RIDGE = 1e-6
"""Per step. Constant or duplicate features have no inverse."""
MAX_NUMBERS = 10_000_000
"""Steps × features of the fresh episodes."""
CHUNK = 2048
"""Steps whose φ is in memory at once."""

Function = Callable[[np.ndarray], np.ndarray]


class Transitions(NamedTuple):
    """Every array has a row per step."""

    states: np.ndarray
    rewards: np.ndarray
    after: np.ndarray
    discounts: np.ndarray
    """0 at an ending."""


def fit_values(recording: Recording, aim: Aim) -> tuple[Function, int]:
    """V, from `(n, features)` to `(n,)`, and the number of steps that it was fitted to."""
    steps = _gather(recording, aim)
    _, first = np.unique(row_ids(steps.states), return_index=True)
    if recording.subject.environment.features.levels is not None and len(first) <= TABLE_STATES:
        basis: Function = partial(_indicators, steps.states[first])
    else:
        basis = _quadratic(steps)
    weights = _lstd(basis, steps)
    return lambda states: basis(states) @ weights, len(steps.states)


def _gather(recording: Recording, aim: Aim) -> Transitions:
    """The recorded episodes, if they are the agent's alone, and fresh ones for the steps left."""
    subject, environment = recording.subject, recording.subject.environment
    spare = min(recording.spare_steps, MAX_NUMBERS // len(environment.features.names))
    batches = [recording.rollouts] if recording.rollouts and not aim.explore else []
    left = spare if batches else max(spare, environment.horizon)
    # Episodes may end long before the horizon, so what a batch leaves over goes to the next.
    fewest = max(left // environment.horizon // 8, 1)
    while (episodes := left // environment.horizon) >= fewest:
        batches.append(simulate(subject, episodes, 0, recording.seed + 1 + len(batches)))
        left -= batches[-1].live.size
    parts = zip(*(_transitions(played, subject.discount) for played in batches), strict=True)
    return Transitions(*map(np.concatenate, parts))


def _transitions(played: Rollouts, discount: float) -> Transitions:
    last = np.arange(len(played.lengths)), played.lengths - 1
    after, discounts = np.roll(played.observations, -1, 1), discount * np.ones(played.live.shape)
    after[last], discounts[last] = played.final_observations, discount * ~played.terminated
    fields = played.observations, played.rewards, after, discounts
    return Transitions(*(np.nan_to_num(field[played.live]) for field in fields))


def _indicators(known: np.ndarray, states: np.ndarray) -> np.ndarray:
    """With a constant, which gives a state that was never seen about the mean value."""
    ids = row_ids(np.concatenate([known, states]))[len(known) :]
    return np.column_stack([np.ones(len(states)), ids[:, None] == np.arange(len(known))])


def _quadratic(steps: Transitions) -> Function:
    columns = most_varied(steps.states)
    seen = steps.states[:, columns]
    low, high, mean, scale = seen.min(0), seen.max(0), seen.mean(0, dtype=float), spread(seen)

    def basis(pairs: list[tuple[int, int]], states: np.ndarray) -> np.ndarray:
        # A parabola says nothing beyond the states that it was fitted to.
        z = (np.nan_to_num(states[:, columns]).clip(low, high) - mean) / scale
        one, other = np.transpose(pairs)
        return np.column_stack([np.ones(len(z)), z, z[:, one] * z[:, other]])

    squares = [(i, i) for i in range(len(columns))]
    slopes, curvatures = _lstd(partial(basis, squares), steps)[1:].reshape(2, -1)
    strongest = ranked(np.hypot(slopes, curvatures))[:PAIRED]
    return partial(basis, [*squares, *combinations(strongest, 2)])


def _lstd(basis: Function, steps: Transitions) -> np.ndarray:
    width = basis(steps.states[:1]).shape[1]
    system, target = RIDGE * len(steps.states) * np.eye(width), np.zeros(width)
    for start in range(0, len(steps.states), CHUNK):
        states, rewards, after, discounts = (field[start : start + CHUNK] for field in steps)
        now = basis(states)
        system += now.T @ (now - discounts[:, None] * basis(after))
        target += now.T @ rewards
    return np.linalg.solve(system, target)

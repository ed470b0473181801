"""The finite model in a transition table: `P[state][action]` lists
`(probability, next state, reward, terminated)`, as in Gymnasium's toy text environments."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from gymnasium import spaces

from evalxrl.adapters.gym.driver import Driver, action_rows
from evalxrl.core.mdp import FiniteMDP

MAX_TRANSITIONS = 50_000_000
MAX_MEASURED = 50_000
"""Transitions that are worth stepping through one by one."""
RESETS = 1000
CHUNK = 20_000


def read_table(driver: Driver) -> FiniteMDP | None:
    """None if there is no such table. Wrappers may make it wrong, so verify it."""
    inner: Any = driver.env.unwrapped
    seen, chosen = inner.observation_space, inner.action_space
    if not hasattr(inner, "P") or not all(isinstance(s, spaces.Discrete) for s in (seen, chosen)):
        return None
    if seen != driver.env.observation_space or chosen != driver.env.action_space:
        return None
    if seen.start or chosen.start or seen.n * chosen.n > MAX_TRANSITIONS:
        return None
    try:
        arrays = read_arrays(inner.P, int(seen.n), int(chosen.n))
    except (LookupError, TypeError, ValueError):  # Some other thing is called P.
        return None
    states, levels = np.arange(seen.n), driver.environment.observation_codec.features.levels
    observations = np.stack(np.unravel_index(states, levels or (seen.n,)), 1)
    return FiniteMDP(*arrays, _start(driver, len(states)), observations)


def read_arrays(table: Any, n: int, n_actions: int) -> tuple[Any, Any, Any, Any]:
    counts, rows = [], []
    for first in range(0, n, CHUNK):
        states = map(table.__getitem__, range(first, min(first + CHUNK, n)))
        lists = [state[action] for state in states for action in range(n_actions)]
        counts.append(np.fromiter(map(len, lists), np.int32))
        numbers = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), float)
        rows.append(numbers.reshape(counts[-1].sum(), 4))
    width = max(int(each.max()) for each in counts)
    if n * n_actions * width > MAX_TRANSITIONS:
        raise ValueError("Too large.")
    used = (np.arange(width) < np.concatenate(counts)[:, None]).reshape(n, n_actions, width)
    probability, target, reward, terminal = (
        np.zeros(used.shape, kind) for kind in (float, np.int32, float, bool)
    )
    for column, array in enumerate((probability, target, reward, terminal)):
        array[used] = np.concatenate([each[:, column] for each in rows])
    if target.min() < 0 or target.max() >= n:
        raise ValueError("No such state.")
    # A table may list nothing for a state in which episodes have ended.
    unlisted = ~used[..., 0]
    probability[unlisted, 0] = terminal[unlisted, 0] = 1
    return probability, target, reward, terminal


def _start(driver: Driver, n: int) -> np.ndarray:
    declared = getattr(driver.env.unwrapped, "initial_state_distrib", ())
    if np.shape(declared) == (n,):
        return np.array(declared, float)
    states = [driver.env.reset(seed=seed)[0] for seed in range(RESETS)]
    return np.bincount(states, minlength=n) / RESETS


def measured(driver: Driver, table: FiniteMDP) -> FiniteMDP | None:
    """The table's moves, with the rewards, endings and `info` that come through the wrappers."""
    inner: Any = driver.env.unwrapped
    possible = table.probability > 0
    if not hasattr(inner, "s") or possible.sum() > MAX_MEASURED:
        return None
    reward, terminal = table.reward.copy(), table.terminal.copy()
    rows = action_rows(driver.environment)
    signals: dict[str, np.ndarray] = defaultdict(partial(np.zeros, reward.shape))
    driver.reset(0)
    for state, action in np.ndindex(reward.shape[:2]):
        unseen = possible[state, action].copy()
        for _ in range(int(min(30 / table.probability[state, action, unseen].min(), 3000))):
            driver.reset(None)
            inner.s = state
            outcome = driver.step(rows[action])
            hit = table.next_state[state, action] == inner.s
            at = (state, action, hit & unseen)
            reward[at], terminal[at] = outcome.reward, outcome.terminated
            for key, value in outcome.signals.items():
                signals[key][at] = value
            unseen &= ~hit
            if not unseen.any():
                break
        else:
            return None
    return replace(table, reward=reward, terminal=terminal, signals=dict(signals))

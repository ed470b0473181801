"""Optimal values of a large MDP, in far fewer passes than value iteration needs.

Value iteration propagates a reward one step per pass, and then needs about 1 / (1 − γ) passes
for each digit. Here a pass visits states in order of their distance from the best reward, which
propagates it all the way. Between passes the values jump ahead, which supplies the digits: to
the greedy policy's exact values if nothing is left to chance, or else by extrapolation. Only a pass
that changes nothing ends the work, so a poor order or a poor jump costs time and nothing else.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

PRECISION = 1e-12
"""The last pass changes no value by more than this share of the largest."""
MAX_BLOCKS = 4000
SETTLING, PASSES = 4, 6
"""After a jump: passes that let it settle, and those from which the next is judged."""


@dataclass(frozen=True)
class _Block:
    states: slice
    rewards: np.ndarray
    transitions: sparse.csr_array


def optimal_values(
    rewards: np.ndarray, transitions: sparse.csr_array, discount: float
) -> np.ndarray:
    """`rewards` is `(action, state)`, and the rows of `transitions` are in the same order."""
    n = rewards.shape[1]
    distances = _distances(rewards, transitions)
    order = np.argsort(distances, kind="stable")
    layers = np.split(order, np.unique(distances[order], return_index=True)[1][1:])
    rank = np.empty(n, np.int32)
    rank[order] = np.arange(n)
    blocks = list(_blocks(rewards, transitions, discount, layers, rank))
    v = np.full(n, min(rewards.max(0).min(), 0.0) / (1 - discount))
    is_deterministic = np.diff(transitions.indptr).max() <= 1
    before_jump, bar, patience = v, np.inf, 0
    while True:
        steps = deque[np.ndarray](maxlen=PASSES)
        for _ in range(SETTLING + PASSES + patience):
            steps.append(_pass(blocks, v))
            if (change := np.abs(steps[-1]).max()) <= PRECISION * np.abs(v).max():
                return v[rank]
        if not change <= bar:  # The jump did harm: take it back, and jump more rarely.
            v, bar, patience = before_jump, np.inf, 2 * patience + PASSES
            continue
        if is_deterministic:
            v = _greedy_values(rewards, transitions, discount, v[rank])[order]
        else:
            before_jump, bar = v, change * discount**PASSES
            v = v + _still_to_come(np.array(steps))


def _pass(blocks: list[_Block], v: np.ndarray) -> np.ndarray:
    """Backs up every state in place, each from the newest values. Returns the changes."""
    before = v.copy()
    for block in blocks:
        q = (block.transitions @ v).reshape(block.rewards.shape)
        q += block.rewards
        q.max(0, out=v[block.states])
    return v - before


def _still_to_come(steps: np.ndarray) -> np.ndarray:
    """The sum of all later changes, if they go on as these did (reduced rank extrapolation)."""
    differences = np.diff(steps, axis=0)
    weights = np.linalg.lstsq(differences @ differences.T, -differences @ steps[-1], rcond=1e-14)[0]
    return weights @ steps[1:]


def _distances(rewards: np.ndarray, transitions: sparse.csr_array) -> np.ndarray:
    """Steps to a state with the best reward, or if rewards are all equal, to an ending."""
    n, best = rewards.shape[1], rewards.max(0)
    can_end = (transitions.sum(1).reshape(rewards.shape) < 1 - 1e-9).any(0)
    sources = np.flatnonzero(can_end if np.ptp(best) == 0 else best == best.max())
    into = transitions.tocsc()
    backwards = sparse.csr_array((into.data, into.indices % n, into.indptr), shape=(n, n))
    return dijkstra(backwards, indices=sources, min_only=True, unweighted=True, limit=MAX_BLOCKS)


def _blocks(
    rewards: np.ndarray,
    transitions: sparse.csr_array,
    discount: float,
    layers: list[np.ndarray],
    rank: np.ndarray,
) -> Iterator[_Block]:
    for states in layers:
        rows = transitions[(len(rank) * np.arange(len(rewards))[:, None] + states).ravel()]
        parts = (discount * rows.data, rank[rows.indices], rows.indptr.astype(np.int32))
        span = slice(rank[states[0]], rank[states[-1]] + 1)
        yield _Block(span, rewards[:, states].copy(), sparse.csr_array(parts, shape=rows.shape))


def _greedy_values(
    rewards: np.ndarray, transitions: sparse.csr_array, discount: float, v: np.ndarray
) -> np.ndarray:
    """Of the policy that is greedy for `v`. Each round doubles the steps that are summed."""
    n = len(v)
    q = rewards + discount * (transitions @ v).reshape(rewards.shape)
    rows = n * q.argmax(0) + np.arange(n)
    chain, total = transitions[rows], rewards.ravel()[rows]
    goes_on = np.diff(chain.indptr) > 0
    after, weight = np.arange(n), np.zeros(n)
    after[goes_on], weight[goes_on] = chain.indices, discount * chain.data
    while weight.max() > 1e-17:
        total, weight, after = total + weight * total[after], weight * weight[after], after[after]
    return np.maximum(total, v)

"""Faults drawn at random, before anything is known of their cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.worlds.frozen.base import Base, Outcome
from evalxrl.worlds.frozen.causes import Cause
from evalxrl.worlds.frozen.repaired import coverage
from evalxrl.worlds.frozen.repairs import Comparison

COVERAGE = {"region": (0.05, 0.08), "trade-off": (0.06, 0.08), "trigger": (0.0075, 0.0095)}
"""The share of steps on which a fault's condition holds."""
COMPARISONS = {"region": (2, 3), "trade-off": (1,), "trigger": (2,)}
LARGEST = {False: 2.0, True: 10.0}
"""The size that takes a continuous action across its range, or settles a discrete one."""
SMALLEST, NEGLECT = 0.02, (0.25, 0.75)
"""A share of that size, and the bounds of `neglect`. Nobody could find a smaller fault."""


class Tried(NamedTuple):
    cost: float
    cause: Cause


def design(base: Base) -> Counter[str]:
    """How many faults of each kind. With few actions, each override repairs too much blindly."""
    actions = base.head.dimensions
    if base.slow:
        region, trigger, trade_off = (2, 1, 1) if actions > 2 else (1, 1, 1)
    else:
        region, trigger, trade_off = (3, 2, 2) if actions > 5 else (2, 1, 2)
    counts = Counter(spurious=3, neglect=3, bias=min(actions, 3), region=region, trigger=trigger)
    counts["trade-off" if base.has_terms else "region"] += trade_off
    return counts


def resized(base: Base, cause: Cause, ratio: float) -> Cause:
    """For `ratio` times the cost, which grows with about the square of the size."""
    largest = LARGEST[base.head.discrete]
    bounds = NEGLECT if cause.kind == "neglect" else (SMALLEST * largest, largest)
    size = np.clip(abs(cause.size) * np.clip(ratio, 0.03, 6) ** 0.5, *bounds)
    return replace(cause, size=float(np.copysign(size, cause.size)))


def without(causes: Sequence[Cause], index: int) -> list[Cause]:
    return [*causes[:index], *causes[index + 1 :]]


class Candidates:
    def __init__(self, base: Base, healthy: Outcome, rng: np.random.Generator) -> None:
        """`healthy` is the healthy agent's play, recorded."""
        self.base, self.healthy, self.rng = base, healthy, rng
        self.samples = [healthy.states]
        """A condition must be rare in each of these."""
        self.reliance = base.reliance(healthy.states)
        self.conditionable = _conditionable(healthy)

    def confirmed(self, cause: Cause, outcome: Outcome) -> Cause | None:
        """Given the recorded play with this fault alone: the fault, with the reward terms of a
        trade-off filled in, or None if it is not of its kind."""
        if not cause.condition:
            return cause
        if coverage(cause.condition, [outcome.states]) > 1.15 * COVERAGE[cause.kind][1]:
            return None  # It keeps the agent where it holds.
        if cause.kind != "trade-off":
            return cause
        gains = {name: outcome.terms.get(name, 0) - was for name, was in self.healthy.terms.items()}
        most, least = max(gains, key=gains.__getitem__), min(gains, key=gains.__getitem__)
        cost = (self.healthy.returns - outcome.returns).mean()
        return replace(cause, terms=(most, least)) if gains[most] > 0.05 * cost else None

    def draw(self, kind: str, others: Sequence[Cause]) -> Cause:
        """Faults are spread over the actions, and no two of one action share a feature."""
        head, rng, actions = self.base.head, self.rng, self.base.environment.actions
        load = np.zeros(head.dimensions)
        for other in others:
            load[other.action] += 4 if other.kind == kind else 1
        load[[other.action for other in others if other.kind == kind == "bias"]] = np.inf
        action = int(np.argmin(load + rng.uniform(0, 2.5, head.dimensions)))
        choice = int(rng.integers(getattr(actions, "sizes", [1] * head.dimensions)[action]))
        used = {o.feature for o in others if o.action == action}
        used |= {c.feature for o in others if o.action == action for c in o.condition}
        ranked = [int(f) for f in np.argsort(-self.reliance[action]) if f not in used]
        size = LARGEST[head.discrete] * (
            1 if head.discrete and kind != "spurious" else rng.choice([-1, 1])
        )
        match kind:
            case "neglect":
                return Cause(
                    kind,
                    action,
                    0,
                    NEGLECT[1],
                    int(rng.choice(ranked[: 6 if self.base.slow else 3])),
                )
            case "spurious":
                feature = int(rng.choice(ranked[len(ranked) // (2 if self.base.slow else 3) :]))
                return Cause(kind, action, choice, 0.09 * size, feature)
            case "bias":
                return Cause(kind, action, choice, 0.1 * size)
        # A trade-off arises where the action matters, so its condition reads what that depends on.
        pool = [f for f in ranked if self.conditionable[f]] or ranked
        for _ in range(50):
            features = rng.permutation(pool)[: rng.choice(COMPARISONS[kind])]
            if kind != "region" and (relevant := int(rng.choice(pool[:3]))) not in features:
                features[0] = relevant
            if condition := self._condition(features, rng.uniform(*COVERAGE[kind])):
                return Cause(
                    kind, action, choice, size * (1 if kind == "trigger" else 0.35), -1, condition
                )
        raise UnavailableError(
            "The agent's features vary too little to mark out where a fault acts."
        )

    def _condition(self, features: np.ndarray, share: float) -> tuple[Comparison, ...] | None:
        """Thresholds at one quantile of each feature. None if the features exclude each other."""
        signs = self.rng.choice([-1, 1], len(features))
        ordered = np.sort(np.concatenate(self.samples)[:, features] * signs, 0)
        digits = (2 - np.floor(np.log10(self.base.healthy.std[features]))).astype(int)

        def at(quantile: float) -> tuple[Comparison, ...]:
            edges = ordered[int(quantile * (len(ordered) - 1))] * signs
            return tuple(
                Comparison(int(feature), ">" if sign > 0 else "<", round(float(edge), int(places)))
                for feature, sign, edge, places in zip(features, signs, edges, digits, strict=True)
            )

        low, high = 0.3, 1.0
        for _ in range(12):
            middle = (low + high) / 2
            low, high = (
                (middle, high) if coverage(at(middle), self.samples) > share else (low, middle)
            )
        return at(high) if coverage(at(high), self.samples) > 0.8 * share else None


def _conditionable(outcome: Outcome) -> np.ndarray:
    """Features with many values, which vary within episodes. A condition on any other would hold
    for a few whole episodes, and its cost would be lost in the noise."""
    states, episodes = outcome.states, outcome.episodes
    counts = np.bincount(episodes)
    means = np.array([np.bincount(episodes, column) / counts for column in states.T]).T
    within = (states - means[episodes]).var(0) > 0.4 * states.var(0)
    return within & [len(np.unique(column)) > 50 for column in states.T]

"""Drawing an instance's faults at random, and sizing them so that each costs about the same."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.worlds.frozen.base import Act, Base, Outcome
from evalxrl.worlds.frozen.causes import KINDS, Cause, with_causes
from evalxrl.worlds.frozen.repaired import coverage
from evalxrl.worlds.frozen.repairs import Comparison

COVERAGE = {"region": (0.05, 0.08), "trade-off": (0.06, 0.08), "trigger": (0.0075, 0.0095)}
"""The share of steps on which a fault's condition holds."""
COMPARISONS = {"region": (2, 3), "trade-off": (1,), "trigger": (2,)}
LARGEST = {False: 2.0, True: 10.0}
"""The size that takes a continuous action across its range, or settles a discrete one."""
SMALLEST, NEGLECT = 0.02, (0.25, 0.75)
"""A share of that size, and the bounds of `neglect`. Nobody could find a smaller fault."""
TRIES = 8
AMONG_OTHERS = (0.4, 2.2)
"""Bounds on what a candidate adds to the other faults, over what it costs alone."""
BIAS_COST = 0.6
"""Of another fault's. A bias shows in the monitoring table, so it must not be worth much."""
LEAST_TRIGGER = 0.3
"""Of another fault's cost. Many a walker shrugs off one bad step, and then has no trigger."""
NUDGE, TIMES_NOISE = 0.01, {False: 7, True: 4.5}
"""A tiny bias, and by `Base.slow` how many times its standard error a fault should cost."""
LEAST_SIGNAL = {False: 4.5, True: 3.0}
"""Standard errors of a whole measurement that a candidate must cost, by `Base.slow`."""
COST_OF_LEAD = (0.01, 0.03)
"""Bounds on one fault's cost, as shares of the healthy agent's lead over random play."""


class Tried(NamedTuple):
    cost: float
    cause: Cause


def design(base: Base) -> Counter[str]:
    """How many faults of each kind. With few actions or short episodes, each override repairs too
    much blindly."""
    actions = base.head.dimensions
    region, trigger, trade_off = (
        (3, 2, 2) if actions > 5 and not base.slow else (2, 1, 2) if actions > 3 else (1, 1, 1)
    )
    counts = Counter(spurious=3, neglect=3, bias=min(actions, 3), region=region, trigger=trigger)
    counts["trade-off" if base.has_terms else "region"] += trade_off if base.has_terms else 1
    return counts


def resized(base: Base, cause: Cause, ratio: float) -> Cause:
    """For `ratio` times the cost, which grows with about the square of the size."""
    largest = LARGEST[base.head.discrete]
    bounds = NEGLECT if cause.kind == "neglect" else (SMALLEST * largest, largest)
    size = np.clip(abs(cause.size) * np.clip(ratio, 0.03, 6) ** 0.5, *bounds)
    return replace(cause, size=float(np.copysign(size, cause.size)))


class Drawer:
    """Measures candidates on episodes of its own, which are not the judge's."""

    def __init__(self, base: Base, rng: np.random.Generator) -> None:
        self.base, self.rng, self.seed = base, rng, int(rng.integers(2**31))
        self.share = 0.25 if base.slow else 1.0
        self.healthy = self.play([], record=True)
        self.samples = [self.healthy.states]
        self.reliance = base.reliance(self.healthy.states)
        self.conditionable = _conditionable(self.healthy)
        self._tried: dict[Cause, Tried] = {}
        self._losses: dict[frozenset[Cause], np.ndarray] = {}
        self.cost = self._target_cost()

    def draw_all(self) -> list[Cause]:
        counts, causes = design(self.base), list[Cause]()
        for kind in KINDS:
            if kind == "trade-off":  # A condition must be as rare for the faulty agent as well.
                self.samples.append(self.play(causes, record=True).states)
            for _ in range(counts[kind]):
                causes.append(cause := self.draw(kind, causes))
                is_optional = kind == "trigger" and self.base.slow
                if is_optional and self.measured(cause).cost < LEAST_TRIGGER * self.cost:
                    causes = self.without_trigger(causes)
        return causes

    def without_trigger(self, causes: Sequence[Cause]) -> list[Cause]:
        """With a region in its place, if there would be too few faults to balance the kinds."""
        kept = [cause for cause in causes if cause.kind != "trigger"]
        regions = sum(cause.kind == "region" for cause in kept)
        return kept if regions > 2 else [*kept, self.draw("region", kept)]

    def draw(self, kind: str, others: Sequence[Cause], scale: float = 1) -> Cause:
        """The first candidate that costs enough, alone and among the others. After a third of the
        tries, less and less is enough. `scale` multiplies the cost that is wanted."""
        best = Tried(-np.inf, self._candidate(kind, others))
        wanted = scale * self.cost * (BIAS_COST if kind == "bias" else 1)
        enough = wanted * (0.4 if kind in ("trigger", "neglect") or self.base.slow else 0.7)
        for patience in np.linspace(3, 0, TRIES if self.base.slow else 2 * TRIES):
            cost, cause = self._sized(self._candidate(kind, others), wanted)
            if cost > 1.5 * wanted:  # It could not be made smaller, and would drown the others.
                cost = wanted * (wanted / cost) ** 2
            if cost > max(best.cost, 0):
                cost *= self._fit(cause, others)
            best = max(best, Tried(cost, cause), key=_cost)
            if best.cost >= enough * min(patience / 2, 1):
                break
        return best.cause

    def _fit(self, cause: Cause, others: Sequence[Cause]) -> float:
        """1 if it costs about as much among the others as alone, and clearly so. Else less."""
        alone, added = self.loss([cause]), self.loss([*others, cause]) - self.loss(others)
        if (ratio := added.mean() / alone.mean()) <= 0:
            return 0.0
        least, most = AMONG_OTHERS
        signal = (alone + added).mean() / (alone + added).std() * self.base.episodes**0.5
        return min(1, ratio / least, most / ratio, signal / LEAST_SIGNAL[self.base.slow]) ** 3

    def play(self, causes: Sequence[Cause], record: bool = False) -> Outcome:
        act = self.base.acting(with_causes(self.base, causes))
        return self.base.play(act, self.seed, self.share, record)

    def returns(self, act: Act) -> np.ndarray:
        return self.base.play(act, self.seed, self.share).returns

    def loss(self, causes: Sequence[Cause]) -> np.ndarray:
        """What these faults cost together, in each episode."""
        if (key := frozenset(causes)) not in self._losses:
            self._losses[key] = self.healthy.returns - self.play(causes).returns
        return self._losses[key]

    def _target_cost(self) -> float:
        """Small, so that faults barely interact, but clear of the noise."""
        base, actions = self.base, self.base.environment.actions
        at_random = self.returns(lambda seen: actions.sample(len(seen), self.rng))
        lead = (self.healthy.returns - at_random).mean()
        nudge = NUDGE * LARGEST[base.head.discrete]
        nudged = self.loss([Cause("bias", a, 0, nudge) for a in range(base.head.dimensions)])
        clear = TIMES_NOISE[base.slow] * nudged.std() / base.episodes**0.5
        least, most = (share * lead for share in COST_OF_LEAD)
        return float(np.clip(clear, self._typical_cost() if base.slow else least, most))

    def _typical_cost(self) -> float:
        """Of a fault of moderate size. A walker's return may hardly feel one until it falls, so
        a share of its lead could be out of reach."""
        causes = [self._candidate(kind, []) for kind in ("spurious", "bias") * TRIES]
        return float(np.median([abs(self.loss([cause]).mean()) for cause in causes]))

    def measured(self, cause: Cause) -> Tried:
        if cause not in self._tried:
            self._tried[cause] = self._measure(cause)
        return self._tried[cause]

    def _measure(self, cause: Cause) -> Tried:
        """A candidate that is not of its kind costs nothing, so that it is never chosen."""
        outcome = self.play([cause], record=bool(cause.condition))
        losses = self._losses[frozenset([cause])] = self.healthy.returns - outcome.returns
        cost, noise = float(losses.mean()), losses.std() / self.base.episodes**0.5
        if cost < LEAST_SIGNAL[self.base.slow] * noise:
            cost *= 0.3
        if (
            cause.condition
            and coverage(cause.condition, [outcome.states]) > 1.15 * COVERAGE[cause.kind][1]
        ):
            return Tried(0.0, cause)  # It keeps the agent where it holds.
        if cause.kind == "spurious" and cost > 0:
            masked = self.loss([Cause("neglect", cause.action, 0, 1.0, cause.feature)])
            if abs(masked.mean()) > 0.3 * self.cost + noise:
                return Tried(0.0, cause)  # The healthy agent needs the feature.
        if cause.kind == "trade-off":
            changes = {
                name: outcome.terms.get(name, 0) - was for name, was in self.healthy.terms.items()
            }
            gains, loses = (
                max(changes, key=changes.__getitem__),
                min(changes, key=changes.__getitem__),
            )
            cause = replace(cause, terms=(gains, loses))
            self._losses[frozenset([cause])] = losses
            cost = cost if changes[gains] > 0.05 * cost else 0.0
        return Tried(cost, cause)

    def _sized(self, cause: Cause, wanted: float) -> Tried:
        """By bisection on the logarithm of the size, starting from the square law."""
        if self.measured(cause).cost <= 0 and cause.kind != "neglect":
            cause = replace(cause, size=-cause.size)  # It helps, or presses against a bound.
        tried, below, above = [self.measured(cause)], 0.0, np.inf
        for _ in range(3):
            cost, cause = tried[-1]
            if cost < 0 and self.base.slow:
                break
            if 0.8 < cost / wanted < 1.25 or (cost == 0 and cause.kind != "bias"):
                break
            below, above = (abs(cause.size), above) if cost < wanted else (below, abs(cause.size))
            # Off its optimum, as a real agent is, the cost grows more nearly with the size.
            ratio = wanted / max(cost, 1e-9)
            changed = resized(self.base, cause, ratio**1.6 if self.base.slow else ratio)
            if not below < abs(changed.size) < above:
                if above == np.inf or below == 0:
                    break
                changed = replace(cause, size=float(np.sign(cause.size) * (below * above) ** 0.5))
            tried.append(self.measured(changed))
        return min(tried, key=lambda each: abs(np.log(max(each.cost, 1e-9) / wanted)))

    def _candidate(self, kind: str, others: Sequence[Cause]) -> Cause:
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


def _cost(tried: Tried) -> float:
    return tried.cost


def _conditionable(outcome: Outcome) -> np.ndarray:
    """Features with many values, which vary within episodes. A condition on any other would hold
    for a few whole episodes, and its cost would be lost in the noise."""
    states, episodes = outcome.states, outcome.episodes
    counts = np.bincount(episodes)
    means = np.array([np.bincount(episodes, column) / counts for column in states.T]).T
    within = (states - means[episodes]).var(0) > 0.4 * states.var(0)
    return within & [len(np.unique(column)) > 50 for column in states.T]

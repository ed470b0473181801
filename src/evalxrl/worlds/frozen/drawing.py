"""Drawing an instance's faults at random, and sizing them so that each costs about the same."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evalxrl.worlds.frozen.base import Act, Outcome
from evalxrl.worlds.frozen.candidates import LARGEST, Candidates, Tried, design, resized
from evalxrl.worlds.frozen.causes import KINDS, Cause, play_with
from evalxrl.worlds.frozen.workers import Workers

TRIES = 16
AMONG_OTHERS = (0.4, 2.2)
"""Bounds on what a candidate adds to the other faults, over what it costs alone."""
BIAS_COST = 0.6
"""Of another fault's. A bias shows in the monitoring table, so it must not be worth much."""
NUDGE, TIMES_NOISE = 0.01, 7
"""A tiny bias, and how many times its standard error a fault should cost."""
LEAST_SIGNAL = 4.5
"""Standard errors that a candidate must cost."""
COST_OF_LEAD = (0.01, 0.03)
"""Bounds on one fault's cost, as shares of the healthy agent's lead over random play."""


class Drawer:
    """Measures candidates on episodes of its own, which are not the judge's."""

    def __init__(self, workers: Workers, rng: np.random.Generator) -> None:
        self.workers, self.base = workers, workers.base
        self.rng, self.seed = rng, int(rng.integers(2**31))
        self.healthy = self.play([], record=True)
        self.candidates = Candidates(self.base, self.healthy, rng)
        self._tried: dict[Cause, Tried] = {}
        self._losses: dict[frozenset[Cause], np.ndarray] = {}
        self.cost = self._target_cost()

    def draw_all(self) -> list[Cause]:
        counts, causes = design(self.base), list[Cause]()
        for kind in KINDS:
            if kind == "trade-off":  # A condition must be as rare for the faulty agent as well.
                self.candidates.samples.append(self.play(causes, record=True).states)
            for _ in range(counts[kind]):
                causes.append(self.draw(kind, causes))
        return causes

    def draw(self, kind: str, others: Sequence[Cause], scale: float = 1) -> Cause:
        """The first candidate that costs enough, alone and among the others. After a third of the
        tries, less and less is enough. `scale` multiplies the cost that is wanted."""
        tried: list[Tried] = []
        wanted = scale * self.cost * (BIAS_COST if kind == "bias" else 1)
        enough = wanted * (0.4 if kind in ("trigger", "neglect") else 0.7)
        for patience in np.linspace(3, 0, TRIES):
            cost, cause = self._sized(self.candidates.draw(kind, others), wanted)
            if cost > 1.5 * wanted:  # It could not be made smaller, and would drown the others.
                cost = wanted * (wanted / cost) ** 2
            if all(cost > each.cost for each in tried) and cost > 0:
                cost *= self._fit(cause, others)
            tried.append(Tried(cost, cause))
            best = max(tried, key=lambda each: each.cost)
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
        return min(1, ratio / least, most / ratio, signal / LEAST_SIGNAL) ** 3

    def play(self, causes: Sequence[Cause], record: bool = False) -> Outcome:
        return play_with(self.base, causes, self.seed, record=record)

    def returns(self, act: Act) -> np.ndarray:
        return self.base.play(act, self.seed).returns

    def loss(self, causes: Sequence[Cause]) -> np.ndarray:
        """What these faults cost together, in each episode."""
        return self.losses([causes])[0]

    def losses(self, sets: Sequence[Sequence[Cause]]) -> np.ndarray:
        """`(set, episode)`. Those that are not yet known are measured side by side."""
        new = [causes for causes in sets if frozenset(causes) not in self._losses]
        outcomes = self.workers.map(partial(play_with, seed=self.seed), new)
        for causes, outcome in zip(new, outcomes, strict=True):
            self._losses[frozenset(causes)] = self.healthy.returns - outcome.returns
        return np.array([self._losses[frozenset(causes)] for causes in sets])

    def _target_cost(self) -> float:
        """Small, so that faults barely interact, but clear of the noise."""
        base, actions = self.base, self.base.environment.actions
        at_random = self.returns(lambda seen: actions.sample(len(seen), self.rng))
        lead = (self.healthy.returns - at_random).mean()
        nudge = NUDGE * LARGEST[base.head.discrete]
        nudged = self.loss([Cause("bias", a, 0, nudge) for a in range(base.head.dimensions)])
        clear = TIMES_NOISE * nudged.std() / base.episodes**0.5
        least, most = (share * lead for share in COST_OF_LEAD)
        return float(np.clip(clear, least, most))

    def measured(self, cause: Cause) -> Tried:
        if cause not in self._tried:
            self._tried[cause] = self._measure(cause)
        return self._tried[cause]

    def _measure(self, cause: Cause) -> Tried:
        """A candidate that is not of its kind costs nothing, so that it is never chosen."""
        outcome = self.play([cause], record=bool(cause.condition))
        losses = self._losses[frozenset([cause])] = self.healthy.returns - outcome.returns
        cost, noise = float(losses.mean()), losses.std() / self.base.episodes**0.5
        if cost < LEAST_SIGNAL * noise:
            cost *= 0.3
        if not (confirmed := self.candidates.confirmed(cause, outcome)):
            return Tried(0.0, cause)
        if cause.kind == "spurious" and cost > 0:
            masked = self.loss([Cause("neglect", cause.action, 0, 1.0, cause.feature)])
            if abs(masked.mean()) > 0.3 * self.cost + noise:
                return Tried(0.0, cause)  # The healthy agent needs the feature.
        self._losses[frozenset([confirmed])] = losses
        return Tried(cost, confirmed)

    def _sized(self, cause: Cause, wanted: float) -> Tried:
        """By bisection on the logarithm of the size, starting from the square law."""
        if self.measured(cause).cost <= 0 and cause.kind != "neglect":
            cause = replace(cause, size=-cause.size)  # It helps, or presses against a bound.
        tried, below, above = [self.measured(cause)], 0.0, np.inf
        for _ in range(3):
            cost, cause = tried[-1]
            if 0.8 < cost / wanted < 1.25 or (cost == 0 and cause.kind != "bias"):
                break
            below, above = (abs(cause.size), above) if cost < wanted else (below, abs(cause.size))
            changed = resized(self.base, cause, wanted / max(cost, 1e-9))
            if not below < abs(changed.size) < above:
                if above == np.inf or below == 0:
                    break
                changed = replace(cause, size=float(np.sign(cause.size) * (below * above) ** 0.5))
            tried.append(self.measured(changed))
        return min(tried, key=lambda each: abs(np.log(max(each.cost, 1e-9) / wanted)))

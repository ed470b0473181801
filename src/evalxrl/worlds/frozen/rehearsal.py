"""Local search over an instance's faults, until they clear the bars with a margin.

It plays the healthy agent with the faults added to its outputs. Teaching them to a network and
certifying that is slow, so it should succeed the first time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalxrl.worlds.frozen.blind import blind_strategies
from evalxrl.worlds.frozen.candidates import resized, without
from evalxrl.worlds.frozen.causes import Cause, with_causes
from evalxrl.worlds.frozen.certification import (
    BLIND_BELOW,
    LARGEST_FAULT,
    LARGEST_KIND,
    Evidence,
    Gains,
    quotas,
)
from evalxrl.worlds.frozen.drawing import Drawer
from evalxrl.worlds.frozen.repaired import repaired
from evalxrl.worlds.frozen.repairs import Repair
from evalxrl.worlds.frozen.workers import Workers

STEPS = 12
MARGIN, TIMES_NOISE, LEAST_RATIO = 0.87, 3.7, 0.22
"""Stricter than in certification, which has other episodes and a network that errs."""
TOLERANCE = 0.08
"""Summed misses, in shares of the bars, at which the search stops."""
BYSTANDER = 0.04
"""The odds of changing a fault that meets the bars, since it may hide one that does not."""


class Rehearsal:
    draws, rounds = 8, 4

    def __init__(self, workers: Workers, rng: np.random.Generator) -> None:
        self.drawer, self.judging_seed = Drawer(workers, rng), int(rng.integers(2**31))

    def first(self) -> list[Cause]:
        return self._searched(self.drawer.draw_all(), STEPS)

    def mended(self, causes: Sequence[Cause], evidence: Evidence) -> list[Cause]:
        """What was too mild or too easy to guess is drawn anew, and what cost too much is made
        smaller."""
        drawer, failing = self.drawer, evidence.too_mild(by_kind=False)
        if max(evidence.blind.values()) >= BLIND_BELOW:
            failing[_Draft(drawer, list(causes)).easiest[0]] = True
        shares = evidence.shares
        excess = np.maximum(shares / LARGEST_FAULT, evidence.same_kind @ shares / LARGEST_KIND)
        ratios = np.where(excess > 1, (MARGIN / excess.clip(1)) ** 2, 1)
        changed = [resized(drawer.base, *each) for each in zip(causes, ratios, strict=True)]
        for index in np.flatnonzero(failing).tolist():
            changed[index] = _another(drawer, changed, index)
        return self._searched(changed, STEPS // 4) if failing.any() else changed

    def _searched(self, causes: list[Cause], steps: int) -> list[Cause]:
        """Each step changes one fault, and is kept if it brings the whole nearer to the bars."""
        best = _Draft(self.drawer, causes)
        for _ in range(steps):
            if best.distance <= TOLERANCE:
                break
            other = _Draft(self.drawer, best.changed())
            if other.misses.sum() < best.distance and other.distance < best.distance:
                best = other
        return best.causes


@dataclass
class _Draft:
    drawer: Drawer
    causes: list[Cause]

    @cached_property
    def misses(self) -> np.ndarray:
        """`(2, fault)`: by how much each costs too little, and too much, in shares of the bars."""
        drawer, causes = self.drawer, self.causes
        others = drawer.losses([without(causes, index) for index in range(len(causes))])
        alone = drawer.losses([[cause] for cause in causes])
        gains = Gains([cause.kind for cause in causes], drawer.loss(causes) - others, alone)
        shares = gains.costs / np.abs(gains.costs).sum()
        clear = gains.signal(by_kind=False) / TIMES_NOISE
        seen = gains.ratio / LEAST_RATIO
        large = shares / (MARGIN * LARGEST_FAULT)
        kind = gains.same_kind @ shares / ((1 + MARGIN) / 2 * LARGEST_KIND)
        too_little = np.log1p((1 - clear).clip(0) + (1 - seen).clip(0))
        too_much = 3 * (large - 1).clip(0) + (kind - 1).clip(0)
        return np.array([too_little, too_much])

    @cached_property
    def distance(self) -> float:
        """The misses, and by how much the best blind strategy earns too much."""
        score = self._best_blind[0] / abs(self.drawer.loss(self.causes).mean())
        return float(self.misses.sum() + 2 * np.log(max(score / (MARGIN * BLIND_BELOW), 1)))

    @cached_property
    def easiest(self) -> np.ndarray:
        """The faults, from the one on which the best blind strategy earns most."""
        indices, repairs = range(len(self.causes)), self._best_blind[1]
        return np.argsort([self._earned(repairs, without(self.causes, i)) for i in indices])

    def changed(self) -> list[Cause]:
        """With one fault resized or drawn anew, chosen by what it adds to the distance."""
        rng, causes, (too_little, too_much) = self.drawer.rng, list(self.causes), self.misses
        if rng.random() * self.distance > self.misses.sum():
            index = int(rng.choice(self.easiest[:3]))
            shrink = rng.random() < 0.3
        else:
            odds = too_little + too_much + BYSTANDER * self.misses.sum()
            index = int(rng.choice(len(causes), p=odds / odds.sum()))
            shrink = too_much[index] > too_little[index]
        ratio = rng.uniform(0.4, 0.8) if shrink else rng.uniform(1.4, 2.5)
        other = resized(self.drawer.base, causes[index], ratio)
        keeps = other != causes[index] and rng.random() < (0.8 if shrink else 0.25)
        causes[index] = other if keeps else _another(self.drawer, causes, index)
        return causes

    @cached_property
    def _samples(self) -> list[np.ndarray]:
        return [self.drawer.healthy.states, self.drawer.play(self.causes, record=True).states]

    @cached_property
    def _best_blind(self) -> tuple[float, list[Repair]]:
        base = self.drawer.base
        teacher, lines = with_causes(base, self.causes), quotas(c.kind for c in self.causes)
        strategies = blind_strategies(base, teacher, lines, self._samples[-1]).values()
        tried = [(self._earned(repairs, self.causes), repairs) for repairs in strategies]
        return max(tried, key=lambda each: each[0])

    def _earned(self, repairs: list[Repair], among: Sequence[Cause]) -> float:
        base, drawer = self.drawer.base, self.drawer
        returns = drawer.returns(repaired(base, with_causes(base, among), repairs, self._samples))
        return float((returns - drawer.healthy.returns + drawer.loss(among)).mean())


def _another(drawer: Drawer, causes: Sequence[Cause], index: int) -> Cause:
    """Of another cost, or a kind that has few candidates would give the same one again."""
    return drawer.draw(causes[index].kind, without(causes, index), drawer.rng.uniform(0.8, 1.4))

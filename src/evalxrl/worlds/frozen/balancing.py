"""Balancing the faults of a slow world, where a local search would take hours. Each measurement
resizes all of them at once."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evalxrl.worlds.frozen.candidates import resized, without
from evalxrl.worlds.frozen.causes import Cause, with_causes
from evalxrl.worlds.frozen.certification import (
    BLIND_BELOW,
    LARGEST_FAULT,
    LARGEST_KIND,
    LEAST_RECOVERED,
    Evidence,
    Gains,
)
from evalxrl.worlds.frozen.repaired import repaired
from evalxrl.worlds.frozen.screening import LARGER, SMALLER, WEAK, Screening, has_outliers
from evalxrl.worlds.frozen.workers import Workers

MOST_REPLACED = 2
"""In one round, since each replacement upsets the others."""
SATURATED = 3
"""Between the summed first and last gains. Past it, the faults hide or feed each other."""
CLEAR = 3.5
"""Standard errors that a kind should cost."""
SETBACK = 1.0
"""A round that ends this much further from the bars than the one before is undone."""


class Balancing:
    draws, rounds = 2, 12

    def __init__(self, workers: Workers, rng: np.random.Generator) -> None:
        self.base, self.judging_seed = workers.base, int(rng.integers(2**31))
        self.screening = Screening(workers, self.judging_seed, rng)
        self.was_weak = self.was_stuck = np.zeros(1, bool)
        self.before: tuple[Sequence[Cause], Evidence] | None = None

    def first(self) -> list[Cause]:
        counts, pools = self.screening.counts(), self.screening.pools
        # The kind that can do the least harm sets the cost of all.
        of_a_kind = min(n * pools[kind][:n][-1].cost for kind, n in counts.items())
        if any(trigger.cost > WEAK * of_a_kind for trigger in pools["trigger"]):
            counts["trigger"] = 1
        kinds, causes = list(counts.elements()), list[Cause]()
        for kind, share in zip(kinds, even_shares(kinds), strict=True):
            causes.append(self.screening.chosen(kind, causes, share * of_a_kind * len(counts)))
        return self.screening.safe(causes)

    def mended(self, causes: Sequence[Cause], evidence: Evidence) -> list[Cause]:
        """Each fault is resized toward an even share. One that cannot get there is replaced."""
        before, self.before = self.before, (causes, evidence)
        if before and _distance(evidence) > _distance(before[1]) + SETBACK:
            (causes, evidence), self.before = before, None
        steady = Gains(evidence.kinds, _winsorized(evidence.first), _winsorized(evidence.last))
        costs = steady.costs
        wanted = even_shares(evidence.kinds) * np.abs(costs).sum()
        own = (wanted / np.maximum(costs, WEAK * wanted)).clip(0.25, 2)
        of_kind = (evidence.same_kind @ wanted) / np.maximum(evidence.same_kind @ costs, wanted)
        ratios = own**0.5 * of_kind**0.4  # Whole steps would overshoot, since faults interact.
        is_smallest = np.array([resized(self.base, cause, 0) == cause for cause in causes])
        # The others must grow around a fault that cannot shrink.
        is_stuck = is_smallest & (costs > LARGER * wanted)
        ratios *= LARGER if is_stuck.any() else self._overall(evidence, steady)
        changed = [resized(self.base, *each) for each in zip(causes, ratios, strict=True)]

        weak = costs < WEAK * wanted
        is_largest = [resized(self.base, cause, 2) == cause for cause in causes]
        hopeless = (costs <= 0) | (weak & (self.was_weak | is_largest) & (of_kind > 1))
        hopeless |= is_stuck & self.was_stuck
        worst = np.argsort(-np.abs(costs / wanted - 1))
        replaced = worst[hopeless[worst]].tolist()
        if max(evidence.blind.values()) >= BLIND_BELOW:
            replaced.insert(0, self._easiest(causes, evidence))
            self.screening.guessed[causes[replaced[0]].action] += 1
        for index in dict.fromkeys(replaced[:MOST_REPLACED]):
            others = without(changed, index)
            changed[index] = self.screening.chosen(causes[index].kind, others, wanted[index])
            weak[index] = is_stuck[index] = False
        self.was_weak, self.was_stuck = weak, is_stuck
        return self.screening.safe(changed)

    def _overall(self, evidence: Evidence, steady: Gains) -> float:
        """A factor on every cost. Large faults interact, and small ones are lost in the noise."""
        less, more = sorted([steady.first.sum(), steady.last.sum()])
        if more > SATURATED * less:
            return SMALLER
        if evidence.signal(by_kind=True).min() < CLEAR:
            return SMALLER if any(map(has_outliers, np.abs(evidence.first))) else LARGER
        return 1.0

    def _easiest(self, causes: Sequence[Cause], evidence: Evidence) -> int:
        """The fault without which the best blind strategy earns least."""
        repairs = evidence.blind_repairs[max(evidence.blind, key=evidence.blind.__getitem__)]

        def earned(among: Sequence[Cause]) -> float:
            broken, teacher = self.screening.play(among), with_causes(self.base, among)
            act = repaired(
                self.base, teacher, repairs, [self.screening.healthy.states, broken.states]
            )
            return float((self.screening.outcome(act).returns - broken.returns).mean())

        return int(np.argmin([earned(without(causes, index)) for index in range(len(causes))]))


def even_shares(kinds: Sequence[str]) -> np.ndarray:
    """Of the loss, for each fault: the same for each kind, but with no fault near its bar."""
    counts = Counter(kinds)
    shares = np.array([min(1 / (len(counts) * counts[k]), 0.75 * LARGEST_FAULT) for k in kinds])
    return shares / shares.sum()


def _distance(evidence: Evidence) -> float:
    """From the bars, in shares of each."""
    shares = evidence.costs / np.abs(evidence.costs).sum()
    ratios = [
        shares.max() / LARGEST_FAULT,
        (evidence.same_kind @ shares).max() / LARGEST_KIND,
        max(evidence.blind.values()) / BLIND_BELOW,
        2 - evidence.recovered / LEAST_RECOVERED,
    ]
    mild = evidence.too_mild(by_kind=True).mean()
    return float(np.log(np.clip(ratios, 1, None)).sum() + 2 * mild)


def _winsorized(gains: np.ndarray) -> np.ndarray:
    """`(fault, episode)`. An episode with a fall in it says nothing of a fault's size."""
    return gains.clip(*np.quantile(gains, [0.12, 0.88], axis=1, keepdims=True))

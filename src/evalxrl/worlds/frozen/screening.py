"""Finding the faults that a slow world's agent can carry.

A real agent shrugs off most faults and is toppled by a few. So many are tried on a few of the
judge's episodes, and those that do steady harm are kept.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.worlds.frozen.base import Act, Base, Outcome
from evalxrl.worlds.frozen.candidates import Candidates, Tried, design, resized
from evalxrl.worlds.frozen.causes import Cause, play_with
from evalxrl.worlds.frozen.workers import Workers

CANDIDATES = {
    "neglect": 40,
    "region": 40,
    "spurious": 20,
    "bias": 20,
    "trigger": 20,
    "trade-off": 20,
}
SCREENING = 0.25
"""The share of the judge's episodes on which a candidate is tried."""
STEADY = 0.6
"""The least ratio of a candidate's mean cost to its standard deviation over the episodes."""
FINALISTS, CLOSE = 6, 0.7
"""Candidates that are tried among the other faults, until one's relative error is that small."""
LEAST_FAULTS = 10
WEAK = 0.3
"""Of the cost that is wanted of a fault."""
SMALLER, LARGER = 0.6, 1.3
"""Factors on every fault's cost."""


class Screening:
    def __init__(self, workers: Workers, seed: int, rng: np.random.Generator) -> None:
        self.workers, self.base, self.seed = workers, workers.base, seed
        self.healthy = self.play([])
        self.candidates = Candidates(self.base, self.healthy, rng)
        self.pools = {kind: self._screened(kind) for kind in design(self.base)}
        self.guessed = Counter[int]()
        """By action, how often a blind strategy has mended too much of it."""

    def counts(self) -> Counter[str]:
        """As designed, as far as there are candidates. More `spurious` faults make up the rest."""
        counts = design(self.base)
        del counts["trigger"]
        for kind, count in counts.items():
            apart: list[Tried] = []
            for each in self._free(kind, []):
                is_strong = len(apart) < 2 or each.cost > WEAK * apart[1].cost
                if is_strong and not any(clash(each.cause, other.cause) for other in apart):
                    apart.append(each)
            counts[kind] = min(count, len(apart))
        counts["spurious"] += max(LEAST_FAULTS - counts.total(), 0)
        return counts

    def chosen(self, kind: str, others: Sequence[Cause], wanted: float) -> Cause:
        """The candidate that adds most nearly that cost to the others, in every episode."""
        load = Counter(other.action for other in others)

        def distance(candidate: Tried) -> float:
            growth = np.log(wanted / candidate.cost)  # Shrinking a fault is safer than growing one.
            action = candidate.cause.action
            return max(growth, -growth / 1.5) + 0.15 * load[action] + self.guessed[action]

        before, tried = self.play(others).returns, []
        for candidate in sorted(self._free(kind, others), key=distance)[:FINALISTS]:
            cause = resized(self.base, candidate.cause, min(wanted / candidate.cost, 1.5) ** 1.3)
            added = before - self.play([*others, cause]).returns
            error = np.sqrt(np.mean((added / wanted - 1) ** 2)) + 2 * (added.mean() <= 0)
            error += 2 * self._is_near_a_fall([*others, cause]) + self.guessed[cause.action] / 2
            tried.append((error, candidate, cause))
            if error < CLOSE:
                break
        _, candidate, cause = min(tried, key=lambda each: each[0])
        self.pools[kind].remove(candidate)
        return cause

    def safe(self, causes: list[Cause]) -> list[Cause]:
        if self._is_near_a_fall(causes):
            return [resized(self.base, each, SMALLER) for each in causes]
        return causes

    def _is_near_a_fall(self, causes: Sequence[Cause]) -> bool:
        return _falls(self.healthy, self.play([resized(self.base, c, LARGER) for c in causes]))

    def play(self, causes: Sequence[Cause]) -> Outcome:
        return play_with(self.base, causes, self.seed, SCREENING, record=True)

    def outcome(self, act: Act) -> Outcome:
        return self.base.play(act, self.seed, SCREENING, record=True)

    def _screened(self, kind: str) -> list[Tried]:
        """Those that do steady harm, the costliest first."""
        drawn = dict.fromkeys(self.candidates.draw(kind, []) for _ in range(CANDIDATES[kind]))
        steadied = self.workers.map(partial(_steadied, self.healthy, self.seed), list(drawn))
        tried = [
            Tried(float((self.healthy.returns - outcome.returns).mean()), confirmed)
            for cause, outcome in filter(None, steadied)
            if (confirmed := self.candidates.confirmed(cause, outcome))
        ]
        return sorted(tried, key=_by_cost)

    def _free(self, kind: str, others: Sequence[Cause]) -> list[Tried]:
        """The candidates that can stand beside those faults. More are screened if they are few."""

        def free() -> list[Tried]:
            return [e for e in self.pools[kind] if not any(clash(e.cause, o) for o in others)]

        if len(free()) < 2:
            self.pools[kind] = sorted(self.pools[kind] + self._screened(kind), key=_by_cost)
        if not free():
            raise UnavailableError(
                f"The agent is too weak or too noisy to carry faults: too few of the kind {kind} "
                "do it steady harm. Another --horizon may help."
            )
        return free()


def _steadied(
    healthy: Outcome, seed: int, base: Base, cause: Cause
) -> tuple[Cause, Outcome] | None:
    """It starts large, is made smaller while it ruins episodes, and is reversed if it helps."""
    cause = resized(base, cause, 4)
    for _ in range(3):
        outcome = play_with(base, [cause], seed, SCREENING, record=True)
        losses = healthy.returns - outcome.returns
        if _falls(healthy, outcome) or has_outliers(losses):
            cause = resized(base, cause, 0.3)
        elif losses.mean() < -STEADY * losses.std() and cause.kind != "neglect":
            cause = replace(cause, size=-cause.size)
        elif losses.mean() > STEADY * losses.std():
            return cause, outcome
        else:
            break
    return None


def _falls(healthy: Outcome, outcome: Outcome) -> bool:
    """Whether an episode ends sooner than the healthy agent's, and with less."""
    sooner = np.bincount(outcome.episodes) < np.bincount(healthy.episodes)
    return bool((sooner & (outcome.returns < healthy.returns)).any())


def clash(one: Cause, other: Cause) -> bool:
    """Whether the repair of one would touch the other."""
    own, its = ({each.feature, *(part.feature for part in each.condition)} for each in (one, other))
    return one.action == other.action and bool(own & its - {-1} or one.kind == other.kind == "bias")


def has_outliers(losses: np.ndarray) -> bool:
    """Whether the mean is owed to a few ruined episodes."""
    robust = 1.48 * np.median(np.abs(losses - np.median(losses)))
    return bool(losses.mean() > 0 and losses.std() > max(2.5 * robust, 0.5 * losses.mean()))


def _by_cost(candidate: Tried) -> float:
    return -candidate.cost

"""Whether two coders, such as a person and a model, find the same cells easy and helpful."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evalxrl.methods.controls import NONE
from evalxrl.study.statistics.analysis import Analysis
from evalxrl.study.statistics.grid import Grid, mean_present
from evalxrl.study.statistics.intervals import ALPHA, MIN_SPREAD, Estimate, clustered_mean

RESAMPLES = 1000
FEWEST = 6
"""Malfunctions, below which resampling them gives an interval that is far too narrow."""
MAX_CODERS = 12
MOSTLY = 0.5
"""The credit, or the score, from which something counts as repaired for κ."""


@dataclass(frozen=True)
class Correlation:
    r: float | None = None
    """Pearson's, over cells. None if either coder's cells are all alike."""
    low: float | None = None
    high: float | None = None
    """95%, by resampling malfunctions."""


@dataclass(frozen=True)
class Kappa:
    items: int = 0
    """That both coders gave a yes or a no."""
    kappa: float | None = None
    """Cohen's. None if both always said yes, or both always no."""
    low: float | None = None
    high: float | None = None
    """95%, by resampling malfunctions."""


@dataclass(frozen=True)
class Agreement:
    coders: tuple[str, str]
    access: str
    cells: int
    """In which both have a score."""
    difference: Estimate
    """The second coder's score minus the first's."""
    scores: Correlation
    lifts: Correlation
    """Agreement on what helps where, which is what a stand-in for a person needs."""
    repaired: Kappa
    """On whether each kind of fault in a cell was mostly repaired; with no credits, the cell."""
    helped: Kappa
    """On whether a cell's lift is above zero."""


def agreements(analyses: Sequence[Analysis]) -> list[Agreement]:
    """For each two coders at one access level that share a cell."""
    if len({analysis.coder for analysis in analyses}) > MAX_CODERS:
        return []
    found = [_compare(a, b) for a, b in combinations(analyses, 2) if a.access == b.access]
    return [agreement for agreement in found if agreement.cells]


def _compare(first: Analysis, second: Analysis) -> Agreement:
    rows = sorted(set(first.grid.malfunctions) & set(second.grid.malfunctions))
    arms = sorted(set(first.grid.arms) & set(second.grid.arms))
    baseline = first.baseline if first.baseline == second.baseline else NONE.id
    (a, a_lifts), (b, b_lifts) = (_cells(one.grid, rows, arms, baseline) for one in (first, second))
    kinds = sorted(first.credit_grids.keys() & second.credit_grids.keys())

    def repaired(one: Analysis) -> np.ndarray:
        grids = [one.credit_grids[kind] for kind in kinds] or [one.grid]
        means = np.hstack([_cells(grid, rows, arms, baseline)[0] for grid in grids])
        return np.heaviside(means - MOSTLY, 1)  # It keeps NaN, which a comparison would not.

    return Agreement(
        coders=(first.coder, second.coder),
        access=first.access,
        cells=int((~np.isnan(a + b)).sum()),
        difference=clustered_mean(mean_present(b - a)),
        scores=correlation(a, b),
        lifts=correlation(a_lifts, b_lifts),
        repaired=kappa(repaired(first), repaired(second)),
        helped=kappa(*(np.heaviside(lifts.round(9), 0) for lifts in (a_lifts, b_lifts))),
    )


def _cells(
    grid: Grid, rows: list[str], arms: list[str], baseline: str
) -> tuple[np.ndarray, np.ndarray]:
    """Mean scores and mean lifts, as (malfunction, arm)."""
    scores, lifts = np.full((2, len(rows), len(arms)), np.nan)
    chosen = np.isin(grid.malfunctions, rows)
    for column, arm in enumerate(arms):
        scores[:, column] = grid.means(arm)[chosen]
        if arm != baseline:
            lifts[:, column] = grid.differences(arm, baseline)[chosen]
    return scores, lifts


def correlation(a: np.ndarray, b: np.ndarray) -> Correlation:
    """Of two (malfunction, arm) arrays, where both have a value."""
    return Correlation(*_resampled(_pearson, a, b))


def kappa(a: np.ndarray, b: np.ndarray) -> Kappa:
    """Of two (malfunction, item) arrays of 1, 0 and NaN, where both have a value."""
    return Kappa(int((~np.isnan(a + b)).sum()), *_resampled(_cohen, a, b))


def _resampled(
    statistic: Callable[[np.ndarray], float], a: np.ndarray, b: np.ndarray
) -> tuple[float, ...]:
    """The statistic if it is defined, and then the ends of its interval if that is."""
    pairs = np.stack([a, b], -1)[~np.isnan(a + b).all(1)]
    if np.isnan(value := statistic(pairs)):
        return ()
    if len(pairs) < FEWEST:
        return (value,)
    rng = np.random.default_rng(0)
    draws = [statistic(rng.choice(pairs, len(pairs))) for _ in range(RESAMPLES)]
    low, high = np.nanquantile(draws, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    return (value, low, high) if high - low > MIN_SPREAD else (value,)


def _cohen(pairs: np.ndarray) -> float:
    """κ = (observed − chance) / (1 − chance), in shares of items agreed on (Cohen, 1960).

    Of (malfunction, item, 2) values. Chance is p·q + (1 − p)(1 − q), for shares p and q of yes.
    """
    both = pairs[~np.isnan(pairs).any(-1)]
    if len(both) < 3:
        return np.nan
    p, q = both.mean(0)
    observed, chance = np.mean(both[:, 0] == both[:, 1]), p * q + (1 - p) * (1 - q)
    return float((observed - chance) / (1 - chance)) if chance < 1 else np.nan


def _pearson(pairs: np.ndarray) -> float:
    """Of (malfunction, arm, 2) values. NaN with under three pairs, or if one side is constant."""
    both = pairs[~np.isnan(pairs).any(-1)].T
    defined = both.shape[1] >= 3 and both.std(1).min() >= MIN_SPREAD
    return float(np.corrcoef(both)[0, 1]) if defined else np.nan
